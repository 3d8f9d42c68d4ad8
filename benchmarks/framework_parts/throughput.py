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
_TIMEOUT_SECONDS = 120
# The clock runs between these shares of the results, so neither start-up nor the last, partial batch counts.
_START_SHARE = 0.2
_END_SHARE = 0.9


@dataclass(frozen=True)
class Contender:
    """A worker's command, with the messages that it is timed on."""

    name: str
    tuning: str
    command: list[str]
    documents: int
    message: Callable[[int, str], Message]
    """The task with that number, for that queue."""
    check: Callable[[bytes], int]
    """The number of the task that a result belongs to. Raises if the result is wrong."""
    variables: dict[str, str] = field(default_factory=dict)


class Throughput(NamedTuple):
    """The result of one timed run."""

    per_second: float
    cpu_ms: float
    """For each document, in all of the worker's processes."""


def measure_throughput(contender, rabbitmq, broker):
    source = f"in-{uuid.uuid4().hex}"
    results = f"out-{uuid.uuid4().hex}"
    broker.declare(source)
    broker.declare(results)
    for start in range(0, contender.documents, 1000):
        numbers = range(start, min(start + 1000, contender.documents))
        for sent in [publish_future(broker, source, contender.message(number, source)) for number in numbers]:
            sent.result()
    environment = {
        **os.environ,
        "PYTHONPATH": str(PROJECT),
        "AMQP_URL": rabbitmq.url,
        "DOCMILL_BROKER_URL": rabbitmq.url_091,
        "DOCMILL_INPUT_QUEUE": source,
        "DOCMILL_OUTPUT_QUEUE": results,
        "DOCMILL_LOG_LEVEL": "warning",
        **contender.variables,
    }
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        process = spawn(contender.command, environment, log, Path(folder))
        try:
            first = _wait_for_results(broker, results, contender.documents * _START_SHARE, process, log)
            last = _wait_for_results(broker, results, contender.documents * _END_SHARE, process, log)
            _wait_for_results(broker, results, contender.documents, process, log)
        finally:
            kill_group(process)
    _check(contender, broker, results)
    documents, seconds, cpu_seconds = (after - before for before, after in zip(first, last, strict=True))
    if not documents:
        raise SystemExit(f"{contender.name} finished too quickly to be timed. Raise BENCH_SCALE.")
    return Throughput(documents / seconds, 1000 * cpu_seconds / documents)


def _wait_for_results(broker, results, count, process, log):
    """Wait for `count` results. Return how many there are, the time, and the worker's CPU seconds."""
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while (depth := broker.depth(results)) < count:
        if process.poll() is not None or time.monotonic() > deadline:
            raise SystemExit(f"The worker stopped after {depth} results:\n{log.read_text()[-3000:]}")
        time.sleep(_POLL_SECONDS)
    now = time.monotonic()
    parent = psutil.Process(process.pid)
    return depth, now, sum(sum(each.cpu_times()[:2]) for each in (parent, *parent.children(recursive=True)))


def _check(contender, broker, results):
    bodies = queue.SimpleQueue()

    def take(delivery):
        bodies.put(delivery.message.body)
        delivery.ack()

    consumer = broker.consume(results, take, prefetch=2000)
    completed = {contender.check(bodies.get(timeout=_TIMEOUT_SECONDS)) for _ in range(contender.documents)}
    consumer.close()
    if completed != set(range(contender.documents)):
        raise SystemExit(f"{contender.name} did not complete every task once.")
