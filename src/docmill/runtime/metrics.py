"""The runtime's Prometheus metrics. docs/operating.md lists them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from prometheus_client import REGISTRY, Counter, Histogram
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from docmill.isolation import JobError, JobOutOfMemory, JobTimedOut

_SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300, 1200)
_MOST_CODES = 200  # a worker may make up its failure ids, and each label value is kept for ever

_outcomes = Counter("docmill_outcomes", "Messages that reached their end, by code", ["code"])
_restarts = Counter("docmill_restarts", "Workers' processes that were lost", ["cause"])
_message_seconds = Histogram("docmill_message_seconds", "From a message's arrival here to its result", buckets=_SECONDS)
retries = Counter("docmill_retries", "Messages sent back for another try", ["cause"])
redeliveries = Counter("docmill_redeliveries", "Messages that the broker had handed out before")
dead_letters = Counter("docmill_dead_letters", "Messages set aside")
moved_to_backlog = Counter("docmill_moved_to_backlog", "Messages moved to the backlog queue")
batch_fallbacks = Counter("docmill_batch_fallbacks", "Batches whose documents had to go singly")
batch_messages = Histogram("docmill_batch_messages", "Messages in a batch", buckets=(1, 3, 10, 30, 100, 300, 1000))
action_seconds = Histogram("docmill_action_seconds", "A document's time in a worker", ["action"], buckets=_SECONDS)

_by_code: dict[str, Counter] = {}


def count_outcome(code: str, seconds: float) -> None:
    if (counter := _by_code.get(code)) is None:
        label = code if len(_by_code) < _MOST_CODES and len(code) <= 100 and code.isprintable() else "OTHER"
        counter = _by_code[label] = _outcomes.labels(label)
    counter.inc()
    _message_seconds.observe(seconds)


def count_restart(error: JobError) -> None:
    causes: dict[type, str] = {JobTimedOut: "timeout", JobOutOfMemory: "memory"}
    _restarts.labels(causes.get(type(error), "crash")).inc()


class Gauges(NamedTuple):
    in_flight: int
    waiting: int
    connected: bool
    paused: bool
    depths: Mapping[str, int]


@contextmanager
def watching(read: Callable[[], Gauges]) -> Iterator[None]:
    """Offer gauges that are read when someone asks, so that they cost nothing otherwise."""

    class Reader(Collector):
        def describe(self) -> list[Metric]:
            return []

        def collect(self) -> Iterator[Metric]:
            now = read()
            yield GaugeMetricFamily("docmill_in_flight", "Messages held and not settled", now.in_flight)
            yield GaugeMetricFamily("docmill_waiting_for_retry", "Of those, the ones that wait", now.waiting)
            yield GaugeMetricFamily("docmill_broker_connected", "1 while connected", now.connected)
            yield GaugeMetricFamily("docmill_paused", "1 during an outage", now.paused)
            depths = GaugeMetricFamily("docmill_queue_messages", "Messages that wait in a queue", labels=["queue"])
            for queue, depth in now.depths.items():
                depths.add_metric([queue], depth)
            yield depths

    reader = Reader()
    REGISTRY.register(reader)
    try:
        yield
    finally:
        REGISTRY.unregister(reader)
