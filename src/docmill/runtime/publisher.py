"""Publishes what a message caused, and acknowledges the message last, when the broker has confirmed all of that."""

import heapq
import itertools
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import structlog

from docmill.brokers.base import Broker
from docmill.core.errors import BrokerUnavailableError, MessageTooLargeError, QueueGoneError
from docmill.runtime import metrics
from docmill.runtime.in_flight import InFlightMessage
from docmill.runtime.progress import ProgressMonitor
from docmill.runtime.retries import UNAVAILABLE_BROKER_WAIT_SECONDS, RetryPolicy, backoff_seconds
from docmill.wire.base import Outgoing, Wire

_log = structlog.get_logger()

MAX_PARKED = 1000
"""About this many messages may wait outside the prefetch limit. RabbitMQ's quorum queues hand out 2,000 at most."""


@dataclass(slots=True)
class Publication:
    """The messages to publish before one input message is acknowledged."""

    outgoing: Sequence[Outgoing]
    on_confirmed: Callable[[], None] | None = None
    """It is called when the broker has confirmed them all, so counters and log lines tell only what happened."""
    fallback: "Callable[[Outgoing, BaseException], Publication | None] | None" = None
    """It gives what to publish instead, if the broker will not take one of them. With None, the tries go on."""
    confirmed: int = 0
    refusals: int = 0


class ResultPublisher:
    """Tracks every message from its arrival to its acknowledgement.

    `on_backpressure` is told when the unconfirmed messages grow past `max_bytes`, and when they fall below it again.
    """

    def __init__(
        self,
        broker: Broker,
        wire: Wire,
        policy: RetryPolicy,
        progress: ProgressMonitor,
        *,
        max_bytes: int,
        on_backpressure: Callable[[bool], None],
        now: Callable[[], float],
    ) -> None:
        self.stopping = False
        self._broker = broker
        self._dead_letter_queue = wire.dead_letter_queue
        self._shared_queues = {wire.input_queue, wire.dead_letter_queue, *wire.output_queues}
        self._policy = policy
        self._progress = progress
        self._max_bytes = max_bytes
        self._on_backpressure = on_backpressure
        self._now = now
        self._lock = threading.Lock()
        self._held: set[InFlightMessage] = set()
        self._in_progress: set[InFlightMessage] = set()
        # Since when each has been unconfirmed, and its size. The oldest comes first.
        self._unconfirmed: dict[InFlightMessage, tuple[float, int]] = {}
        self._unconfirmed_bytes = 0
        self._timers: list[tuple[float, int, Callable[[], None]]] = []
        self._timer_sequence = itertools.count()

    @property
    def held(self) -> int:
        """How many messages are not acknowledged yet."""
        return len(self._held)

    @property
    def waiting(self) -> int:
        """How many of them wait for a retry, or for another try at publishing."""
        return len(self._timers)

    @property
    def unconfirmed_seconds(self) -> float:
        """How long the oldest publication has been without the broker's confirmation."""
        with self._lock:
            oldest = next(iter(self._unconfirmed.values()), None)
        return self._now() - oldest[0] if oldest else 0

    def in_progress(self) -> set[InFlightMessage]:
        """Return the held messages that are queued or being processed, and so neither wait nor have an outcome."""
        with self._lock:
            return self._in_progress.copy()

    def hold(self, message: InFlightMessage) -> None:
        """Begin to track a message that has arrived."""
        with self._lock:
            self._held.add(message)
            self._in_progress.add(message)

    def publish(self, message: InFlightMessage, publication: Publication) -> None:
        """Publish, and then acknowledge the message."""
        size = sum([len(each.message.body) for each in publication.outgoing])
        with self._lock:
            self._in_progress.discard(message)
            self._unconfirmed[message] = (self._now(), size)
            self._count_bytes(size)
        self._publish_next(message, publication)

    def wait(self, message: InFlightMessage, seconds: float, then: Callable[[], None]) -> None:
        """Keep the message unacknowledged for a time, and then call `then`. A stop ends the wait."""

        def end_wait() -> None:
            with self._lock:
                self._in_progress.add(message)
            self._progress.finish(message)
            self._progress.record_progress()
            then()

        with self._lock:
            self._in_progress.discard(message)
        self._progress.allow(message, seconds)
        self._start_timer(seconds, end_wait)

    def tick(self) -> None:
        """Run the timers that are due. During a stop, all are."""
        now = self._now()
        due = []
        with self._lock:
            while self._timers and (self.stopping or self._timers[0][0] <= now):
                due.append(heapq.heappop(self._timers)[2])
        for call in due:
            call()

    def _start_timer(self, seconds: float, call: Callable[[], None]) -> None:
        with self._lock:
            heapq.heappush(self._timers, (self._now() + seconds, next(self._timer_sequence), call))

    def _publish_next(self, message: InFlightMessage, publication: Publication) -> None:
        """Publish one at a time, so that they arrive in order, and a refusal repeats none of those before it."""
        if publication.confirmed == len(publication.outgoing):
            message.delivery.ack()
            self._forget(message)
            if publication.on_confirmed:
                publication.on_confirmed()
        elif message.delivery.lost:
            # The broker delivers it again, so publishing now would only make a duplicate.
            self._forget(message)
        else:
            queue, outgoing = publication.outgoing[publication.confirmed]
            self._broker.publish(queue, outgoing, partial(self._on_published, message, publication))

    def _on_published(self, message: InFlightMessage, publication: Publication, error: BaseException | None) -> None:
        outgoing = publication.outgoing[publication.confirmed]
        try_again = partial(self._publish_next, message, publication)
        if error is None or isinstance(error, QueueGoneError):
            if outgoing.queue == self._dead_letter_queue:
                metrics.dead_letters.inc()
            publication.confirmed += 1
            publication.refusals = 0
            try_again()
        elif isinstance(error, BrokerUnavailableError) or self.stopping or message.delivery.lost:
            # This says nothing about the message. If the process ends meanwhile, the broker still has the input.
            self._start_timer(UNAVAILABLE_BROKER_WAIT_SECONDS, try_again)
        else:
            self._on_refused(message, publication, outgoing, error)

    def _on_refused(
        self, message: InFlightMessage, publication: Publication, outgoing: Outgoing, error: BaseException
    ) -> None:
        _log.warning("The broker refused a message", queue=outgoing.queue, reason=str(error), **message.log_fields)
        wait_seconds = backoff_seconds(publication.refusals)
        publication.refusals += 1
        too_large = isinstance(error, MessageTooLargeError)
        final = too_large or not self._policy.allows_publishing_again(publication.refusals)
        if final and publication.fallback and (replacement := publication.fallback(outgoing, error)):
            self._publish_next(message, replacement)
            return
        # A full queue that all tenants share should slow the consuming down. One tenant's own queue should not.
        if outgoing.queue not in self._shared_queues and self.waiting < MAX_PARKED:
            message.delivery.park()
        self._start_timer(wait_seconds, partial(self._publish_next, message, publication))

    def _forget(self, message: InFlightMessage) -> None:
        with self._lock:
            self._held.discard(message)
            self._count_bytes(-self._unconfirmed.pop(message)[1])

    def _count_bytes(self, change: int) -> None:
        was_full = self._unconfirmed_bytes > self._max_bytes
        self._unconfirmed_bytes += change
        is_full = self._unconfirmed_bytes > self._max_bytes
        if is_full != was_full:
            self._on_backpressure(is_full)
