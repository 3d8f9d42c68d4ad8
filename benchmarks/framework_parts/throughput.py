"""Times one worker as it drains a full queue, and checks its results."""

import os
import queue
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil

from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from tests.support import PROJECT
from tests.support.servers import kill_group, spawn

_POLL_SECONDS = 0.05
_SILENCE_SECONDS = 120


@dataclass(frozen=True)
class Runner:
    name: str
    tuning: str
    command: list[str]
    documents: int
    message: Callable[[int, str], Message]
    """The task with that number, for that queue."""
    check: Callable[[bytes], int]
    """The number of the task that a result answers. Raises if the result is wrong."""
    variables: dict[str, str] = field(default_factory=dict)


class Pace(NamedTuple):
    per_second: float
    cpu_ms: float
    """For each document, in all of the worker's processes."""


def race(runner, rabbitmq, broker):
    source, results = (f"{end}-{uuid.uuid4().hex}" for end in ("in", "out"))
    broker.declare(source)
    broker.declare(results)
    for start in range(0, runner.documents, 1000):
        numbers = range(start, min(start + 1000, runner.documents))
        for sent in [publish_future(broker, source, runner.message(number, source)) for number in numbers]:
            sent.result()
    environment = {
        **os.environ,
        "PYTHONPATH": str(PROJECT),
        "AMQP_URL": rabbitmq.url,
        "DOCMILL_BROKER_URL": rabbitmq.url_091,
        "DOCMILL_INPUT_QUEUE": source,
        "DOCMILL_OUTPUT_QUEUE": results,
        "DOCMILL_LOG_LEVEL": "warning",
        **runner.variables,
    }
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        process = spawn(runner.command, environment, log, Path(folder))
        try:
            # From a fifth to nine tenths, so that neither start-up nor the last, part-filled batch counts.
            first, last, _ = [_mark(broker, results, runner.documents * share, process, log) for share in (0.2, 0.9, 1)]
        finally:
            kill_group(process)
    _check(runner, broker, results)
    documents, seconds, cpu_seconds = (after - before for before, after in zip(first, last, strict=True))
    return Pace(documents / seconds, 1000 * cpu_seconds / documents)


def _mark(broker, results, count, process, log):
    deadline = time.monotonic() + _SILENCE_SECONDS
    while (depth := broker.depth(results)) < count:
        if process.poll() is not None or time.monotonic() > deadline:
            raise SystemExit(f"The worker stopped after {depth} results:\n{log.read_text()[-3000:]}")
        time.sleep(_POLL_SECONDS)
    now, parent = time.monotonic(), psutil.Process(process.pid)
    return depth, now, sum(sum(each.cpu_times()[:2]) for each in (parent, *parent.children(recursive=True)))


def _check(runner, broker, results):
    bodies = queue.SimpleQueue()

    def take(delivery):
        bodies.put(delivery.message.body)
        delivery.ack()

    consumer = broker.consume(results, take, prefetch=2000)
    answered = {runner.check(bodies.get(timeout=_SILENCE_SECONDS)) for _ in range(runner.documents)}
    consumer.close()
    if answered != set(range(runner.documents)):
        raise SystemExit(f"{runner.name} did not answer every task once.")
