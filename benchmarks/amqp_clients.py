"""The CPU that our AMQP clients spend on a message, beside pika's own connection and Proton's Container.

Each client does what the runtime does: it receives a message, publishes it to another queue, and acknowledges it once
the broker has confirmed that. The stock clients run on one thread, with no reconnection, which favours them.

    python -m benchmarks.amqp_clients
"""

import threading
import time
import uuid
from collections import deque
from functools import partial
from statistics import median

import pika
from proton.handlers import MessagingHandler
from proton.reactor import Container

from benchmarks import choosing
from benchmarks.machine import processor
from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from tests.support.servers import RabbitMQ

COUNT = 3000
ROUNDS = choosing.rounds(3)
PREFETCH = 200
MAX_BYTES = 64 << 20
TIMEOUT_SECONDS = 120
MESSAGE = Message(b"x" * 500, {"tenantUUID": "tenant-1"})


def with_docmill(url, source, target):
    confirmed = []
    done = threading.Event()

    def on_confirmed(delivery, error):
        delivery.ack()
        confirmed.append(error)
        if len(confirmed) == COUNT:
            done.set()

    def on_delivery(delivery):
        broker.publish(target, delivery.message, partial(on_confirmed, delivery))

    with open_broker(url) as broker:
        broker.connect(TIMEOUT_SECONDS)
        broker.consume(source, on_delivery, prefetch=PREFETCH, max_bytes=MAX_BYTES)
        assert done.wait(TIMEOUT_SECONDS)
    assert not any(confirmed)


def with_pika(url, source, target):
    unconfirmed = {}  # Messages are received and published in the same order, so both have the same tag.

    def on_message(channel, method, properties, body):
        unconfirmed[method.delivery_tag] = None
        channel.basic_publish("", target, body, properties, mandatory=True)

    def on_confirmed(channel, frame):
        last = frame.method.delivery_tag
        for tag in [each for each in unconfirmed if each <= last] if frame.method.multiple else [last]:
            del unconfirmed[tag]
        channel.basic_ack(last, multiple=frame.method.multiple)
        if last == COUNT:
            connection.close()

    def on_channel(channel):
        channel.confirm_delivery(partial(on_confirmed, channel))
        channel.basic_qos(prefetch_count=PREFETCH)
        channel.basic_consume(source, on_message)

    connection = pika.SelectConnection(
        pika.URLParameters(url),
        on_open_callback=lambda opened: opened.channel(on_open_callback=on_channel),
        on_close_callback=lambda closed, _: closed.ioloop.stop(),
    )
    connection.ioloop.start()


class ProtonForwarder(MessagingHandler):
    """Forwards COUNT messages from one queue to another."""

    def __init__(self, url, source, target):
        super().__init__(prefetch=PREFETCH, auto_accept=False)
        self._url = url
        self._source = source
        self._target = target
        self._unconfirmed = deque()
        self._left = COUNT

    def on_start(self, event):
        connection = event.container.connect(self._url, allowed_mechs="PLAIN", allow_insecure_mechs=True)
        self._sender = event.container.create_sender(connection, f"/queues/{self._target}")
        event.container.create_receiver(connection, f"/queues/{self._source}")

    def on_message(self, event):
        self._unconfirmed.append(event.delivery)
        self._sender.send(event.message)

    def on_accepted(self, event):
        self.accept(self._unconfirmed.popleft())
        self._left -= 1
        if not self._left:
            event.connection.close()


def with_proton(url, source, target):
    Container(ProtonForwarder(url, source, target)).run()


def microseconds_per_message(broker, forward):
    source = uuid.uuid4().hex
    target = uuid.uuid4().hex
    broker.declare(target)
    for future in [publish_future(broker, source, MESSAGE) for _ in range(COUNT)]:
        future.result(TIMEOUT_SECONDS)
    started = time.process_time()
    forward(source, target)
    seconds = time.process_time() - started
    assert broker.depth(target) == COUNT
    return seconds / COUNT * 1e6


def main():
    with RabbitMQ() as server, open_broker(server.url_091, queue_type="classic") as broker:
        broker.connect(TIMEOUT_SECONDS)
        clients = {
            "AMQP 0-9-1, docmill": partial(with_docmill, server.url_091),
            "AMQP 0-9-1, pika's SelectConnection": partial(with_pika, server.url),
            "AMQP 1.0, docmill": partial(with_docmill, server.url),
            "AMQP 1.0, Proton's Container": partial(with_proton, server.url),
        }
        rounds = [
            {name: microseconds_per_message(broker, forward) for name, forward in clients.items()}
            for _ in range(ROUNDS)
        ]
    print(f"CPU to receive, publish and acknowledge one message ({processor()}):")
    for name in clients:
        print(f"  {name:<38}{median(each[name] for each in rounds):6.0f} µs")


if __name__ == "__main__":
    main()
