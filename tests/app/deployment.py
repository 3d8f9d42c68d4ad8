"""Instances of `docmill serve`, and a producer and consumer around them."""

import json
import os
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.core.errors import BrokerError
from docmill.core.worker_settings import parse
from docmill.settings.extractor import ExtractorSettings
from docmill.stores.factory import open_store
from tests.support.files import raw_pdf, shown
from tests.support.running import DOCMILL, fetch, metric
from tests.support.servers import free_port, kill_group, spawn

FILLER = "The payment for this order is due within thirty days of the date above."


def digital(*phrases):
    """A PDF with a page for each phrase."""
    return raw_pdf(*(shown(phrase) + shown(FILLER, y=760) for phrase in phrases))


def write_config(path, settings):
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))


@dataclass
class Source:
    data: bytes | None
    key: str = field(default_factory=lambda: f"{uuid.uuid4()}/file.pdf")
    content_type: str = "application/pdf"
    tenant: str = "org-1"
    id: str = field(default_factory=lambda: str(uuid.uuid4()))


@dataclass
class Event:
    queue: str
    body: dict
    message: Message
    arrived: float

    @property
    def code(self):
        return self.message.properties.get("errorCode", "OK")


class Instance:
    def __init__(self, folder, number, settings):
        self.port = free_port()
        self.log = folder / f"instance-{number}.log"
        config = folder / f"instance-{number}.properties"
        write_config(config, settings | {"http_port": self.port})
        environment = os.environ | {"TMPDIR": str(folder / "temp")}
        self.process = spawn([DOCMILL, "serve", "--config", config], environment, self.log, cwd=folder)

    @property
    def ready(self):
        return fetch(self.port, "/health/ready")[0] == 200

    def metric(self, name, **labels):
        return metric(self.port, name, **labels)

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self):
        """As a container runtime does. Returns the exit status."""
        self.process.terminate()
        return self.process.wait(60)


class Deployment:
    """With no `servers` (see `connection_settings`), it uses the embedded queue and store."""

    def __init__(self, folder, servers=None):
        name = uuid.uuid4().hex[:12]
        self.folder, self.bucket = folder, f"boost.app.{name}"
        self.input, self.output, self.errors = (f"{name}.{queue}" for queue in ("in", "out", "errors"))
        self.dead, self.backlog = f"{self.input}.dead", f"{self.input}.backlog"
        self.settings = {
            **(servers or {}),
            "input_queue": self.input,
            "output_queue": self.output,
            "error_queue": self.errors,
            "data_dir": folder / "data",
            "temp_dir": folder / "temp",
        }
        self.store = open_store(parse(ExtractorSettings, self.settings))
        self.broker = open_broker(self.settings.get("broker_url", f"sqlite://{folder}/data/queue.db"))
        self.events = {}
        self.instances = []
        self._started = 0

    def __enter__(self):
        (self.folder / "temp").mkdir()
        write_config(self.folder / "config.properties", self.settings)
        self.store.make_bucket(self.bucket)
        self.broker.connect(60)
        self.broker.declare(self.input)
        self.listen(self.output, self.errors)
        return self

    def __exit__(self, *_):
        for instance in self.instances:
            kill_group(instance.process)
        self.broker.close()

    def start(self, *, wait=True, **settings):
        self._started += 1
        instance = Instance(self.folder, self._started, self.settings | settings)
        self.instances.append(instance)
        if wait:
            self.wait(lambda: instance.ready, "the service to be ready")
        return instance

    def stop(self, instance):
        self.instances.remove(instance)
        return instance.stop()

    def listen(self, *queues):
        for queue in queues:
            self.broker.declare(queue)
            self.broker.consume(queue, lambda delivery, queue=queue: self._file(queue, delivery), prefetch=500)

    def upload(self, *sources):
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda source: self.store.put(self.bucket, source.key, source.data), sources))

    def command(self, source, **changes):
        body = {
            "UUID": source.id,
            "entityUUID": f"entity-{source.id}",
            "organizationId": source.tenant,
            "serverFilename": source.key,
            "contentType": source.content_type,
            "location": f"https://s3.example.com/{self.bucket}",
        }
        return Message(json.dumps(body | changes).encode(), {"tenantUUID": source.tenant})

    def publish(self, *messages):
        self.wait(lambda: self.broker.connected, "a connection")
        for confirmation in [publish_future(self.broker, self.input, message) for message in messages]:
            confirmation.result(120)

    def send(self, *sources, **changes):
        self.upload(*(source for source in sources if source.data is not None))
        self.publish(*(self.command(source, **changes) for source in sources))

    def first_events(self, *sources):
        """Each source's first event."""
        for source in sources:
            self.wait(lambda source=source: source.id in self.events, f"an event for {source.key}")
        return [self.events[source.id][0] for source in sources]

    def text(self, event):
        return self.store.get(event.body["textBucket"], event.body["textRef"]).decode()

    def take(self, queue):
        """The next message on a queue."""
        deliveries = []
        consumer = self.broker.consume(queue, deliveries.append, prefetch=1)
        self.wait(lambda: deliveries, f"a message on {queue}")
        deliveries[0].ack()
        consumer.close()
        return deliveries[0].message

    def waiting(self):
        """How many commands are left anywhere. Those that an instance holds show once it has stopped."""
        with suppress(BrokerError):
            return sum(self.broker.depth(queue) for queue in (self.input, self.backlog, self.dead))

    def wait(self, condition, what, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition():
            ended = [instance for instance in self.instances if instance.process.poll() is not None]
            if ended or time.monotonic() > deadline:
                logs = "\n".join(instance.log.read_text()[-3000:] for instance in ended or self.instances)
                raise AssertionError(f"{'The service ended' if ended else 'Gave up'} while waiting for {what}:\n{logs}")
            time.sleep(0.02)

    def _file(self, queue, delivery):
        body = json.loads(delivery.message.body)
        if not (delivery.redelivered and body["documentUUID"] in self.events):  # that would be our own duplicate
            earlier = self.events.get(body["documentUUID"], [])
            self.events[body["documentUUID"]] = [*earlier, Event(queue, body, delivery.message, time.monotonic())]
        delivery.ack()
