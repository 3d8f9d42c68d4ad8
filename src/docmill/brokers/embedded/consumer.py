"""A subscription to the embedded queue. Its state is guarded by the broker's condition."""

import threading
import uuid
from collections.abc import Callable

from docmill.brokers.base import Consumer, Delivery, Message


class EmbeddedConsumer(Consumer):
    def __init__(
        self,
        queue: str,
        on_delivery: Callable[[Delivery], None],
        prefetch: int,
        changed: threading.Condition,
        on_close: Callable[[], None],
    ) -> None:
        self.id = uuid.uuid4().hex
        self.queue = queue
        self.on_delivery = on_delivery
        self.enrolled = self.closed = False
        self.news = False
        """Whether something happened here since the broker's thread last looked."""
        self.acked: list[int] = []
        self.released: list[int] = []
        self._prefetch = prefetch
        self._paused = False
        self._in_window: set[int] = set()
        self._changed = changed
        self._on_close = on_close

    @property
    def room(self) -> int:
        return 0 if self._paused or self.closed else self._prefetch - len(self._in_window)

    def admit(self, row: int, message: Message, redelivered: bool) -> Delivery:
        with self._changed:
            self._in_window.add(row)
        return _Delivery(self, row, message, redelivered)

    def settle(self, delivery: "_Delivery", *, ack: bool) -> None:
        with self._changed:
            if not (delivery.settled or self.closed):
                delivery.settled = True
                (self.acked if ack else self.released).append(delivery.row)
                self._in_window.discard(delivery.row)
                self._notify()

    def park(self, delivery: "_Delivery") -> None:
        with self._changed:
            if not delivery.settled:
                self._in_window.discard(delivery.row)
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
        self.news = True
        self._changed.notify()


class _Delivery(Delivery):
    def __init__(self, consumer: EmbeddedConsumer, row: int, message: Message, redelivered: bool) -> None:
        self.message = message
        self.redelivered = redelivered
        self.row = row
        self.settled = False
        self._consumer = consumer

    @property
    def lost(self) -> bool:
        return self._consumer.closed

    def ack(self) -> None:
        self._consumer.settle(self, ack=True)

    def release(self) -> None:
        self._consumer.settle(self, ack=False)

    def park(self) -> None:
        self._consumer.park(self)
