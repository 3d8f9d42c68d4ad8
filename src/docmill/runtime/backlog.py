"""Keeps one tenant's bulk import from hiding the other tenants' messages behind it in the input queue.

Turns among tenants help only those whose messages we hold. So when the window of prefetched messages is full and
drains slowly, the heaviest tenant's overflow moves to a second queue, which has a window of its own.
"""

from collections import Counter, deque
from collections.abc import Callable, Sequence

from docmill.core.queue_names import backlog_queue
from docmill.runtime import metrics
from docmill.runtime.job import Job
from docmill.runtime.lobby import Lobby
from docmill.runtime.verdicts import Verdicts

# A move costs a publish, so quick work is first given the chance to drain by itself.
_SLOW_SECONDS = 2.0  # for the window to drain, at the present rate
_LONG_SECONDS = 10.0  # of a full window, at any rate
_RATE_SECONDS = 1.0
_SETTLE_SECONDS = 0.15


class Backlog:
    def __init__(
        self, input_queue: str, window: int, lobbies: Sequence[Lobby], verdicts: Verdicts, now: Callable[[], float]
    ) -> None:
        self._input_queue, self._window = input_queue, window
        self._lobbies, self._verdicts, self._now = lobbies, verdicts, now
        self._answered: deque[tuple[float, int]] = deque()
        self._full_since = self._full_at = float("-inf")

    def tick(self, in_work: set[Job]) -> None:
        now = self._now()
        if not in_work:
            self._answered.clear()
            return
        self._answered.append((now, self._verdicts.answered))
        while len(self._answered) > 2 and now - self._answered[0][0] > _RATE_SECONDS:
            self._answered.popleft()
        tenants = Counter(job.tenant for job in in_work if job.queue == self._input_queue)
        if 4 * tenants.total() < 3 * self._window:
            return
        if now - self._full_at > _RATE_SECONDS:
            self._full_since = now
        self._full_at = now
        then, answered = self._answered[0]
        rate = (self._verdicts.answered - answered) / (now - then) if now - then >= _SETTLE_SECONDS else float("inf")
        if tenants.total() > rate * _SLOW_SECONDS or now - self._full_since > _LONG_SECONDS:
            del tenants[""]
            for tenant, held in tenants.most_common(1):
                self._move(tenant, held - max(self._window // 16, 1))

    def _move(self, tenant: str, count: int) -> None:
        for lobby in self._lobbies:
            for job in lobby.remove(lambda job: job.tenant == tenant and job.queue == self._input_queue, max(count, 0)):
                count -= 1
                metrics.moved_to_backlog.inc()
                self._verdicts.hand_back(job, backlog_queue(self._input_queue))
