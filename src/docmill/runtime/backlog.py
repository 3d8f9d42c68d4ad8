"""Keeps one tenant's bulk import from hiding the other tenants' messages behind it in the input queue.

Turns among tenants help only those whose messages we hold. So when the prefetched messages are at their limit and
drain slowly, the heaviest tenant's overflow moves to a second queue, which has a prefetch limit of its own.
"""

import math
from collections import Counter, deque
from collections.abc import Callable, Collection
from typing import NamedTuple

from docmill.runtime.action_queue import ActionQueue
from docmill.runtime.in_flight import InFlightMessage
from docmill.runtime.outcomes import OutcomeHandler

# A move costs a publish, so quick work is first given the chance to drain by itself.
_SLOW_DRAIN_SECONDS = 2.0  # What is prefetched would take this long at the present rate.
_LONG_FULL_SECONDS = 10.0  # The prefetch has been full for this long, at any rate.
_RATE_PERIOD_SECONDS = 1.0
_MIN_RATE_PERIOD_SECONDS = 0.15  # A rate from a shorter time is noise.
_FULL_SHARE = 0.75  # Some messages are always on their way, so the limit itself is seldom reached.
_KEPT_SHARE = 1 / 16  # The heaviest tenant keeps this share of the prefetch, so that its work goes on.
_ROTATION_INTERVAL_SECONDS = 0.5  # This bounds the publishing that a failing tenant causes.


class Prefetch(NamedTuple):
    """A queue, and how much of it this instance may hold at once."""

    queue: str
    messages: int
    max_bytes: int

    def is_full(self, held: Collection[InFlightMessage]) -> bool:
        """Whether these messages, which came from this queue, leave little room for others."""
        held_bytes = sum(len(message.delivery.message.body) for message in held)
        return len(held) >= _FULL_SHARE * self.messages or held_bytes >= _FULL_SHARE * self.max_bytes


class Backlog:
    """Moves messages that wait for the first action. One that an action has finished is never moved."""

    def __init__(
        self,
        input_prefetch: Prefetch,
        backlog_prefetch: Prefetch,
        first_queue: ActionQueue,
        outcomes: OutcomeHandler,
        now: Callable[[], float],
    ) -> None:
        self._input = input_prefetch
        self._backlog = backlog_prefetch
        self._first_queue = first_queue
        self._outcomes = outcomes
        self._now = now
        self._completed_samples: deque[tuple[float, int]] = deque()
        self._full_since = -math.inf
        self._last_full = -math.inf
        self._last_rotation = -math.inf

    def tick(self, in_progress: Collection[InFlightMessage], failing_tenants: Collection[str]) -> None:
        """Move what has to move, given the messages that are queued or being processed."""
        if not in_progress:
            self._completed_samples.clear()
            return
        now = self._now()
        rate = self._measure_rate(now)

        from_input = [message for message in in_progress if message.queue == self._input.queue]
        if self._input.is_full(from_input):
            if now - self._last_full > _RATE_PERIOD_SECONDS:
                self._full_since = now
            self._last_full = now
            if len(from_input) > rate * _SLOW_DRAIN_SECONDS or now - self._full_since > _LONG_FULL_SECONDS:
                self._move_overflow([message for message in from_input if message.tenant])

        # A tenant whose bucket is silent would hold up the backlog for hours, so its messages go to the end of it.
        if failing_tenants and now - self._last_rotation >= _ROTATION_INTERVAL_SECONDS:
            self._last_rotation = now
            from_backlog = [message for message in in_progress if message.queue == self._backlog.queue]
            if self._backlog.is_full(from_backlog):
                self._move_overflow([message for message in from_backlog if message.tenant in failing_tenants])

    def _measure_rate(self, now: float) -> float:
        """Return how many messages a second have been completed lately."""
        samples = self._completed_samples
        samples.append((now, self._outcomes.completed))
        while len(samples) > 2 and now - samples[0][0] > _RATE_PERIOD_SECONDS:
            samples.popleft()
        sampled_at, completed_then = samples[0]
        if now - sampled_at < _MIN_RATE_PERIOD_SECONDS:
            return math.inf
        return (self._outcomes.completed - completed_then) / (now - sampled_at)

    def _move_overflow(self, candidates: list[InFlightMessage]) -> None:
        if not candidates:
            return
        [(heaviest, held)] = Counter(message.tenant for message in candidates).most_common(1)
        movable = {message for message in candidates if message.tenant == heaviest}
        # Large messages fill the prefetch while they are few, and then the tenant keeps fewer too.
        kept = max(int(_KEPT_SHARE * min(self._input.messages, 2 * held)), 1)
        for message in self._first_queue.remove(movable.__contains__, max(held - kept, 0)):
            self._outcomes.move_to_backlog(message, self._backlog.queue)
