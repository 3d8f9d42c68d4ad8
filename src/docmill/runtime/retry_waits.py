"""Where a message spends the wait before its retry, so that any number of them can wait without delaying others."""

import threading
from collections import Counter
from collections.abc import Callable

from docmill.runtime.in_flight import InFlightMessage
from docmill.runtime.publisher import MAX_PARKED, ResultPublisher
from docmill.runtime.retries import MAX_WAIT_SECONDS
from docmill.wire.base import NOT_BEFORE, Outgoing, read_counter, with_properties

# However many wait, a tenant may keep this many small messages here, so that its odd retry is not put behind others'.
_PARKED_FOR_ANY_TENANT = 8
_SMALL_MESSAGE_BYTES = 64 << 10
_MAX_FAILING_TENANTS = 10_000


class RetryWaits:
    """Parks a waiting message: it stays unacknowledged here, outside the prefetch limit.

    Parked messages cost memory, so past a limit a tenant's message waits in the backlog queue instead, marked with
    the time at which it is due. `wall_clock` gives that time, because another instance may be the one that reads it.
    """

    def __init__(
        self, input_queue: str, publisher: ResultPublisher, *, max_bytes: int, wall_clock: Callable[[], float]
    ) -> None:
        self.backlog_queue: str | None = None
        """It is set once that queue is declared."""
        self.failing_tenants: set[str] = set()
        """The tenants whose last try ended in a retry."""
        self._input_queue = input_queue
        self._publisher = publisher
        self._max_bytes = max_bytes
        self._wall_clock = wall_clock
        self._lock = threading.Lock()
        self._parked_by_tenant: Counter[str] = Counter()
        self._parked_bytes = 0

    def schedule(
        self, message: InFlightMessage, copy: Outgoing, seconds: float, publish: Callable[[Outgoing], None]
    ) -> None:
        """See to it that the copy is not worked on before the wait is over. `publish` is called once."""
        if len(self.failing_tenants) > _MAX_FAILING_TENANTS:
            self.failing_tenants.clear()
        self.failing_tenants.add(message.tenant)

        returns_here = copy.queue in (self._input_queue, self.backlog_queue)
        if self.backlog_queue and message.tenant and returns_here and not self._has_room(message):
            due_milliseconds = round(1000 * (self._wall_clock() + seconds))
            publish(Outgoing(self.backlog_queue, with_properties(copy.message, {NOT_BEFORE: str(due_milliseconds)})))
            return

        def end_wait() -> None:
            self._count(message, -1)
            publish(copy)

        self._count(message, 1)
        message.delivery.park()
        self._publisher.wait(message, seconds, end_wait)

    def record_result(self, tenant: str) -> None:
        """Record that one of a tenant's messages needed no further try."""
        self.failing_tenants.discard(tenant)

    def seconds_until_due(self, message: InFlightMessage) -> float:
        """Return what is left of the wait that a message is marked with. No clock's error makes that a long one."""
        due_milliseconds = read_counter(message.delivery.message, NOT_BEFORE)
        return min(due_milliseconds / 1000 - self._wall_clock(), MAX_WAIT_SECONDS)

    def _has_room(self, message: InFlightMessage) -> bool:
        size = len(message.delivery.message.body)
        with self._lock:
            if size <= _SMALL_MESSAGE_BYTES and self._parked_by_tenant[message.tenant] < _PARKED_FOR_ANY_TENANT:
                return True
            return self._publisher.waiting < MAX_PARKED and self._parked_bytes + size <= self._max_bytes

    def _count(self, message: InFlightMessage, change: int) -> None:
        with self._lock:
            self._parked_bytes += change * len(message.delivery.message.body)
            self._parked_by_tenant[message.tenant] += change
            if not self._parked_by_tenant[message.tenant]:
                del self._parked_by_tenant[message.tenant]
