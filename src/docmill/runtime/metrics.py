"""The runtime's Prometheus metrics."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from prometheus_client import REGISTRY, Counter, Histogram
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from docmill.isolation import JobError, JobOutOfMemory, JobTimedOut

_SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300, 1200)
_BATCH_SIZES = (1, 3, 10, 30, 100, 300, 1000)
# A worker may make up its failure ids, and each label value is kept for ever.
_MAX_CODES = 200
_MAX_CODE_LENGTH = 100

_outcomes = Counter("docmill_outcomes", "Messages that reached their end, by code", ["code"])
_restarts = Counter("docmill_restarts", "Workers' processes that were lost", ["cause"])
_message_seconds = Histogram("docmill_message_seconds", "From a message's arrival here to its result", buckets=_SECONDS)
retries = Counter("docmill_retries", "Messages published again for another try", ["cause"])
redeliveries = Counter("docmill_redeliveries", "Messages that the broker had delivered before")
dead_letters = Counter("docmill_dead_letters", "Messages published to the dead-letter queue")
moved_to_backlog = Counter("docmill_moved_to_backlog", "Messages moved to the backlog queue")
batch_fallbacks = Counter("docmill_batch_fallbacks", "Batches whose documents had to run one by one")
batch_messages = Histogram("docmill_batch_messages", "Messages in a batch", buckets=_BATCH_SIZES)
action_seconds = Histogram("docmill_action_seconds", "A document's time in a worker", ["action"], buckets=_SECONDS)

_outcomes_by_code: dict[str, Counter] = {}


def count_outcome(code: str, seconds: float) -> None:
    """Count a message that has reached its end, that long after its arrival."""
    counter = _outcomes_by_code.get(code)
    if counter is None:
        usable = len(_outcomes_by_code) < _MAX_CODES and len(code) <= _MAX_CODE_LENGTH and code.isprintable()
        label = code if usable else "OTHER"
        counter = _outcomes.labels(label)
        _outcomes_by_code[label] = counter
    counter.inc()
    _message_seconds.observe(seconds)


def count_restart(error: JobError) -> None:
    """Count a worker's process that was lost."""
    causes: dict[type, str] = {JobTimedOut: "timeout", JobOutOfMemory: "memory"}
    _restarts.labels(causes.get(type(error), "crash")).inc()


class Gauges(NamedTuple):
    """The service's state at one moment."""

    in_flight: int
    waiting: int
    connected: bool
    paused: bool
    stalled: bool
    queue_depths: Mapping[str, int]


class GaugeCollector(Collector):
    """Reads the gauges when someone asks for them, so that they cost nothing otherwise."""

    def __init__(self, read: Callable[[], Gauges]) -> None:
        self._read = read

    def describe(self) -> list[Metric]:
        return []  # Without this method, registering would call `collect`.

    def collect(self) -> Iterator[Metric]:
        gauges = self._read()
        yield GaugeMetricFamily("docmill_in_flight", "Messages held and not acknowledged", gauges.in_flight)
        yield GaugeMetricFamily("docmill_waiting_for_retry", "Of those, the ones that wait", gauges.waiting)
        yield GaugeMetricFamily("docmill_broker_connected", "1 while connected", gauges.connected)
        yield GaugeMetricFamily("docmill_paused", "1 during an outage", gauges.paused)
        yield GaugeMetricFamily("docmill_stalled", "1 while messages or results do not move", gauges.stalled)
        depths = GaugeMetricFamily("docmill_queue_messages", "Messages that wait in a queue", labels=["queue"])
        for queue, depth in gauges.queue_depths.items():
            depths.add_metric([queue], depth)
        yield depths


@contextmanager
def collecting(read: Callable[[], Gauges]) -> Iterator[None]:
    """Offer the gauges for as long as the block runs."""
    collector = GaugeCollector(read)
    REGISTRY.register(collector)
    try:
        yield
    finally:
        REGISTRY.unregister(collector)
