"""The messages that wait for one action, and the rules for which of them a free slot may take."""

import threading
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from docmill.core.fair_queue import FairQueue
from docmill.runtime.in_flight import InFlightMessage

# A tenant may hold this many slots for each one that stays free, which is three quarters of them at most.
_SLOTS_PER_FREE_SLOT = 3
_WAITING_CALLS_PER_SLOT = 2  # This keeps the slots busy, and leaves little finished work waiting.


class HealthCheckDue:
    """What `take` returns to the slot that should run the worker's health check."""


class ActionQueue:
    """A thread-safe FairQueue that gives messages to an action's slots, which are its processes or threads.

    It applies backpressure: no message starts while `next_queue`, that of the next action, is full. With
    `limit_tenants`, no tenant takes all the slots, so that another tenant's message finds one free.
    """

    def __init__(
        self,
        slots: int,
        *,
        limit_tenants: bool,
        now: Callable[[], float],
        next_queue: "ActionQueue | None" = None,
    ) -> None:
        self.messages_per_call = 1
        """How many messages a slot takes at once. The queue is full when each slot has two calls waiting."""
        self._slots = slots
        self._limit_tenants = limit_tenants
        self._now = now
        self._waiting: FairQueue[InFlightMessage] = FairQueue()
        self._busy_slots = 0
        self._busy_slots_by_tenant: Counter[Hashable] = Counter()
        self._next = next_queue
        self._previous: ActionQueue | None = None
        if next_queue:
            next_queue._previous = self
        # The queues of a chain look at each other, so they share one lock.
        self._lock: threading.Lock = next_queue._lock if next_queue else threading.Lock()
        self._idle_slots = threading.Condition(self._lock)
        self._open_batches = threading.Condition(self._lock)
        self._open_batch_count = 0
        self._pause_reasons: set[str] = set()
        self._health_check_due = False
        self._batches_may_wait = True
        self._closed = False

    @property
    def length(self) -> int:
        """How many messages wait."""
        return len(self._waiting)

    def put(self, message: InFlightMessage) -> None:
        """Add a message behind its tenant's others."""
        with self._lock:
            self._waiting.put(message.tenant, message)
            self._wake_one()

    def put_back(self, messages: Sequence[InFlightMessage]) -> None:
        """Return messages that were taken and not run. They go ahead of all others."""
        with self._lock:
            for message in reversed(messages):
                self._waiting.put_first(message.tenant, message)
            self._wake_one()

    def take(self, *, as_batch: bool, block: bool) -> list[InFlightMessage] | HealthCheckDue | None:
        """Take the messages for one call, serving tenants in turn. Call `release` when they are done.

        Return None if the queue is closed, or if no message is ready and `block` is false.
        """
        with self._lock:
            while not self._closed:
                if self._health_check_due:
                    self._health_check_due = False
                    self._wake_one()
                    return HealthCheckDue()
                if messages := self._start_call(as_batch):
                    return messages
                if not block:
                    break
                self._idle_slots.wait()
            return None

    def release(self, tenant: str) -> None:
        """Free a slot. `tenant` is that of the first message that the slot took."""
        with self._lock:
            self._busy_slots -= 1
            self._busy_slots_by_tenant[tenant] -= 1
            if not self._busy_slots_by_tenant[tenant]:
                del self._busy_slots_by_tenant[tenant]
            if self._previous:
                self._previous._wake_one()

    def take_for_open_batch(self, limit: int, wait_until: float) -> list[InFlightMessage]:
        """Take further messages for a batch as soon as there are any, or none when the time is up."""
        with self._lock:
            self._open_batch_count += 1
            while self._batches_may_wait and not self._waiting and not self._pause_reasons:
                seconds_left = wait_until - self._now()
                if seconds_left <= 0:
                    break
                self._open_batches.wait(seconds_left)
            self._open_batch_count -= 1
            messages = [] if self._pause_reasons else self._take_batchable(limit)
            self._wake_after_removal()
            return messages

    def remove(self, matches: Callable[[InFlightMessage], bool], limit: int | None = None) -> list[InFlightMessage]:
        """Remove the matching messages, and return them in their order. A `limit` takes the last ones."""
        with self._lock:
            messages = self._waiting.remove(matches, limit)
            if messages:
                self._wake_after_removal()
            return messages

    def set_paused(self, reason: str, paused: bool) -> None:
        """Pause or resume for one reason. No message is given out while any reason holds."""
        with self._lock:
            if paused:
                self._pause_reasons.add(reason)
            else:
                self._pause_reasons.discard(reason)
            self._open_batches.notify_all()
            self._wake_one()

    def request_health_check(self) -> None:
        """Make the next free slot run a health check."""
        with self._lock:
            self._health_check_due = True
            self._idle_slots.notify()

    def stop_filling_batches(self) -> None:
        """From now on, no batch waits for more messages."""
        with self._lock:
            self._batches_may_wait = False
            self._open_batches.notify_all()

    def close(self) -> None:
        """Give out nothing more, and wake every slot that waits."""
        self.stop_filling_batches()
        with self._lock:
            self._closed = True
            self._idle_slots.notify_all()

    def _start_call(self, as_batch: bool) -> list[InFlightMessage]:
        if self._pause_reasons:
            return []
        tenant = next(filter(self._may_start, self._waiting.tenants()), None)
        if tenant is None:
            return []
        limit = self.messages_per_call
        # A batch that has started fills whatever the next action's room, or a slow action would undo the batching.
        if self._next and not as_batch:
            limit = min(limit, self._next._room())
        messages = [self._waiting.pop_from(tenant)]
        if not messages[0].unbatched:
            messages += self._take_batchable(limit - 1)
        self._busy_slots += 1
        self._busy_slots_by_tenant[tenant] += 1
        self._wake_after_removal()
        return messages

    def _may_start(self, tenant: Hashable) -> bool:
        if self._limit_tenants and tenant:
            free_slots = self._slots - self._busy_slots
            if self._busy_slots_by_tenant[tenant] >= _SLOTS_PER_FREE_SLOT * free_slots:
                return False
        return self._next is None or self._next._accepts(tenant)

    def _room(self) -> int:
        return _WAITING_CALLS_PER_SLOT * self._slots * self.messages_per_call - len(self._waiting)

    def _accepts(self, tenant: Hashable) -> bool:
        if self._room() > 0:
            return True
        # The queue may be full of one tenant's messages, while a slot is kept free for the other tenants.
        has_free_slot = self._limit_tenants and self._busy_slots < self._slots and not self._pause_reasons
        return has_free_slot and tenant not in self._waiting.tenants()

    def _take_batchable(self, limit: int) -> list[InFlightMessage]:
        messages: list[InFlightMessage] = []
        for _ in range(min(limit, len(self._waiting))):
            tenant = next(self._waiting.tenants())
            if self._waiting.peek(tenant).unbatched:
                break
            messages.append(self._waiting.pop_from(tenant))
        return messages

    def _wake_after_removal(self) -> None:
        self._wake_one()
        if self._previous:
            self._previous._wake_one()

    def _wake_one(self) -> None:
        """Wake one waiter, which wakes the next if it leaves anything. An open batch comes before a new one."""
        if self._waiting and not self._pause_reasons:
            (self._open_batches if self._open_batch_count else self._idle_slots).notify()
