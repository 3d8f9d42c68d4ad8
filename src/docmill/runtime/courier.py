"""Holds messages, and settles each one last: only when all that it caused is safe with the broker."""

import heapq
import itertools
import random
import threading
from collections.abc import Callable, Sequence
from functools import partial

import structlog

from docmill.brokers.base import Broker
from docmill.core.errors import QueueGoneError
from docmill.runtime.job import Job
from docmill.wire.base import Outgoing

_log = structlog.get_logger()

_MOST_PARKED = 1000
_REFUSALS = 12  # about five minutes

Fallback = Callable[[str], Sequence[Outgoing]]


def backoff_seconds(attempt: int) -> float:
    """From 0.5 s, doubling to at most 60 s, less up to a quarter so that a crowd does not return as one."""
    return min(0.5 * 2.0 ** min(attempt, 10), 60) * random.uniform(0.75, 1)


class Courier:
    def __init__(self, broker: Broker, now: Callable[[], float]) -> None:
        self._broker, self._now = broker, now
        self._lock = threading.Lock()
        self._held: set[Job] = set()
        self._leaving: set[Job] = set()
        self._due: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()

    def hold(self, job: Job) -> None:
        with self._lock:
            self._held.add(job)

    @property
    def held(self) -> int:
        """Messages that are not settled yet."""
        return len(self._held)

    @property
    def waiting(self) -> int:
        """Messages that wait for a retry, or for the broker to take their result."""
        return len(self._due)

    def in_work(self) -> set[Job]:
        """Those whose fate is still open."""
        with self._lock:
            return self._held - self._leaving

    def send(self, job: Job, outgoing: Sequence[Outgoing], fallback: Fallback | None = None) -> None:
        """Publish, then settle. If the broker keeps refusing, `fallback(reason)` is published instead."""
        with self._lock:
            self._leaving.add(job)
        self._publish(job, outgoing, fallback, 0)

    def send_later(self, job: Job, outgoing: Sequence[Outgoing], seconds: float) -> None:
        """Meanwhile the message stays unsettled, but outside the window of work in hand."""
        with self._lock:
            self._leaving.add(job)
        if len(self._due) < _MOST_PARKED:
            job.delivery.park()
        self._after(seconds, partial(self._publish, job, outgoing, None, 0))

    def forget(self, job: Job) -> None:
        with self._lock:
            self._held.discard(job)
            self._leaving.discard(job)

    def tick(self, *, everything: bool = False) -> None:
        """Send what is due."""
        now, calls = self._now(), []
        with self._lock:
            while self._due and (everything or self._due[0][0] <= now):
                calls.append(heapq.heappop(self._due)[2])
        for call in calls:
            call()

    def _after(self, seconds: float, call: Callable[[], None]) -> None:
        with self._lock:
            heapq.heappush(self._due, (self._now() + seconds, next(self._order), call))

    def _publish(self, job: Job, outgoing: Sequence[Outgoing], fallback: Fallback | None, refusals: int) -> None:
        """One after another, so that they arrive in order, and a refusal repeats none of those before it."""
        if job.delivery.lost:  # it comes again, so publishing now would only make a duplicate
            self.forget(job)
        elif outgoing:
            self._broker.publish(*outgoing[0], partial(self._published, job, outgoing, fallback, refusals))
        else:
            job.delivery.ack()
            self.forget(job)

    def _published(
        self, job: Job, outgoing: Sequence[Outgoing], fallback: Fallback | None, refusals: int, error: object
    ) -> None:
        if error is None or isinstance(error, QueueGoneError):
            self._publish(job, outgoing[1:], fallback, 0)
            return
        if self._broker.connected and not job.delivery.lost:
            _log.warning("The broker refused a message", queue=outgoing[0].queue, reason=str(error), **job.labels)
        if fallback and refusals >= _REFUSALS:
            reason = f"The broker keeps refusing the result for the queue {outgoing[0].queue!r}: {error}"
            outgoing, fallback = fallback(reason), None
        self._after(backoff_seconds(refusals), partial(self._publish, job, outgoing, fallback, refusals + 1))
