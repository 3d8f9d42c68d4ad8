"""`docmill run` as a process of its own, in a folder with its settings."""

import json
import os
import uuid
from contextlib import contextmanager

from docmill.brokers import open_broker
from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from tests.support import PROJECT
from tests.support.running import DOCMILL, fetch, metric, wait_for
from tests.support.servers import free_port, kill_group, spawn


class WorkerService:
    """A folder, its queues, and a client of them."""

    def __init__(self, folder, url=None, **settings):
        self.folder, self.port = folder, free_port()
        self.input, self.output = (f"{uuid.uuid4().hex[:8]}-{end}" for end in ("in", "out"))
        url = url or f"sqlite://{folder / 'queue.db'}"
        queues = {"input_queue": self.input, "output_queue": self.output, "error_queue": self.output}
        settings = {"broker_url": url, "http_port": self.port, "processes": 1, **queues, **settings}
        (folder / "config.properties").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        self.broker = open_broker(url)
        self.results = []

    def __enter__(self):
        self.broker.connect(30)
        self.broker.consume(self.output, self._receive, prefetch=100)
        return self

    def __exit__(self, *_):
        self.broker.close()

    def _receive(self, delivery):
        delivery.ack()
        self.results.append(json.loads(delivery.message.body) | {"properties": delivery.message.properties})

    def send(self, orders, **properties):
        bodies = [json.dumps({"reference": name, "fields": {"DO": order}}) for name, order in orders.items()]
        for sent in [publish_future(self.broker, self.input, Message(body.encode(), properties)) for body in bodies]:
            sent.result(60)

    def codes(self, count):
        """Each document's failure id or None, once there are that many results."""
        wait_for(lambda: len(self.results) >= count)
        assert len(self.results) == count
        return {
            result["reference"]: next((f["failureId"] for f in result["failures"]), None) for result in self.results
        }

    @contextmanager
    def running(self, worker, ready=True, **variables):
        environment = {**os.environ, "PYTHONPATH": str(PROJECT), **variables}
        process = spawn(
            [DOCMILL, "run", f"tests.runtime.workers:{worker}"], environment, self.folder / "log", self.folder
        )
        try:
            wait_for(lambda: not ready or process.poll() is not None or self.get("/health/ready")[0] == 200)
            assert process.poll() is None, (self.folder / "log").read_text()
            yield process
        finally:
            kill_group(process)

    def log(self):
        return [json.loads(line) for line in (self.folder / "log").read_text().splitlines()]

    def get(self, path):
        return fetch(self.port, path)

    def metric(self, name, **labels):
        return metric(self.port, name, **labels)
