"""`docmill run` as a process of its own, in a folder with its settings."""

import json
import os
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from docmill.brokers import open_broker
from docmill.brokers.base import Message
from tests.support import PROJECT
from tests.support.servers import free_port, kill_group, spawn

DOCMILL = str(Path(sys.executable).with_name("docmill"))


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return found


def docmill(folder, *arguments, **variables):
    environment = {**os.environ, "PYTHONPATH": str(PROJECT), **variables}
    return subprocess.run([DOCMILL, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


class Site:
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
        for sent in [self.broker.publish(self.input, Message(body.encode(), properties)) for body in bodies]:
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
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://127.0.0.1:{self.port}{path}", timeout=30) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def metric(self, name, **labels):
        samples = [s for family in text_string_to_metric_families(self.get("/metrics")[1]) for s in family.samples]
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())
