"""The consumer of the embedded queue."""

import math
import threading
import uuid
from collections.abc import Callable

from docmill.brokers.base import Consumer, Delivery, Message


class EmbeddedConsumer(Consumer):
    """Collects acknowledgements for the broker's thread to commit. The broker's condition guards its state."""

    def __init__(
        self,
        queue: str,
        on_delivery: Callable[[Delivery], None],
        prefetch: int,
        max_bytes: int | None,
        changed: threading.Condition,
        on_close: Callable[[], None],
    ) -> None:
        self.id = uuid.uuid4().hex
        self.queue = queue
        self.on_delivery = on_delivery
        self.registered = False
        """Whether the queue file lists this consumer."""
        self.closed = False
        self.has_changes = False
        """Whether something happened here since the broker's thread last looked."""
        self.acked: list[int] = []
        self.free_bytes = math.inf if max_bytes is None else max_bytes
        """What the unacknowledged bodies leave of `max_bytes`. The last one may take it below zero."""
        self._prefetch = prefetch
        self._paused = False
        self._active: set[int] = set()  # The rows that count against the prefetch.
        self._changed = changed
        self._on_close = on_close

    @property
    def room(self) -> int:
        """How many more messages the consumer could take now."""
        if self._paused or self.closed or self.free_bytes < 0:
            return 0
        return self._prefetch - len(self._active)

    def new_delivery(self, row: int, message: Message, redelivered: bool) -> Delivery:
        with self._changed:
            self._active.add(row)
            self.free_bytes -= len(message.body)
        return _Delivery(self, row, message, redelivered)

    def ack(self, delivery: "_Delivery") -> None:
        with self._changed:
            if not (delivery.acknowledged or self.closed):
                delivery.acknowledged = True
                self.acked.append(delivery.row)
                self._active.discard(delivery.row)
                self.free_bytes += delivery.size
                self._notify()

    def park(self, delivery: "_Delivery") -> None:
        with self._changed:
            if not delivery.acknowledged:
                self._active.discard(delivery.row)
                self._notify()

    def pause(self) -> None:
        self._paused = True

    def resume(self) -> None:
        with self._changed:
            self._paused = False
            self._notify()

    def close(self) -> None:
        with self._changed:
            self.closed = True
        self._on_close()

    def _notify(self) -> None:
        self.has_changes = True
        self._changed.notify()


class _Delivery(Delivery):
    """A row of the queue file that a consumer holds."""

    def __init__(self, consumer: EmbeddedConsumer, row: int, message: Message, redelivered: bool) -> None:
        self.message = message
        self.redelivered = redelivered
        self.row = row
        self.size = len(message.body)
        self.acknowledged = False
        self._consumer = consumer

    @property
    def lost(self) -> bool:
        return self._consumer.closed

    def ack(self) -> None:
        self._consumer.ack(self)

    def park(self) -> None:
        self._consumer.park(self)
