"""Runs docmill on an embedded queue and store, in ways that work with every release."""

import json
import os
import queue
from contextlib import contextmanager

from docmill.brokers import open_broker
from docmill.brokers.base import Message
from tests.support.running import DOCMILL, fetch, wait_for
from tests.support.servers import free_port, kill_group, spawn

INPUT_QUEUE = "cmd.document.extractText"
OUTPUT_QUEUE = "evt.document.text.extracted"
ERROR_QUEUE = "evt.document.text.error"
DEAD_LETTER_QUEUE = f"{INPUT_QUEUE}.dead"
QUEUES = (INPUT_QUEUE, OUTPUT_QUEUE, ERROR_QUEUE, DEAD_LETTER_QUEUE)
BUCKET = "boost.app.acme"
TIMEOUT_SECONDS = 60


@contextmanager
def running(folder, *arguments, **settings):
    """Run a command of docmill with its data in `folder`/data. Yield its HTTP port once it is ready."""
    port = free_port()
    settings |= {"data_dir": folder / "data", "http_port": port, "log_file": "none", "processes": 1}
    variables = {f"DOCMILL_{key.upper()}": str(value).format(port=port) for key, value in settings.items()}
    log = folder / "log"
    process = spawn([DOCMILL, *arguments], os.environ | variables, log, folder)
    try:
        wait_for(lambda: process.poll() is not None or fetch(port, "/health/ready")[0] == 200)
        assert process.poll() is None, log.read_text()
        yield port
        process.terminate()
        process.wait(TIMEOUT_SECONDS)
    finally:
        kill_group(process)


@contextmanager
def connected(folder):
    (folder / "data").mkdir(exist_ok=True)
    with open_broker(f"sqlite://{folder / 'data/queue.db'}") as broker:
        broker.connect(TIMEOUT_SECONDS)
        yield broker


def bucket_folder(folder):
    return folder / "data/store" / BUCKET


def command(document, key):
    body = {"UUID": document, "organizationId": "acme", "serverFilename": key, "location": BUCKET}
    return Message(json.dumps(body).encode(), {"origin": "Malmö", "attempt": 2}, correlation_id=document)


def publish(broker, *messages):
    errors = queue.SimpleQueue()
    send = getattr(broker, "send", broker.publish)  # In 0.1.0, the method that takes a callback is `send`.
    for message in messages:
        send(INPUT_QUEUE, message, errors.put)
        assert errors.get(timeout=TIMEOUT_SECONDS) is None


def take(broker, name, count):
    """Remove `count` messages from a queue, and return them as plain data."""
    deliveries = queue.SimpleQueue()
    consumer = broker.consume(name, deliveries.put, prefetch=count)
    messages = []
    for _ in range(count):
        delivery = deliveries.get(timeout=TIMEOUT_SECONDS)
        messages.append(as_data(delivery.message))
        delivery.ack()
    consumer.close()
    return messages


def take_all(folder):
    with connected(folder) as broker:
        return {name: take(broker, name, depth) for name in QUEUES if (depth := broker.depth(name))}


def as_data(message):
    return {
        "body": message.body.decode(errors="backslashreplace"),
        "properties": dict(message.properties),
        "text": message.text,
        "correlation_id": message.correlation_id,
    }
