"""A broker in memory, which delivers messages only when it is told to."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from typing import NamedTuple

from docmill.brokers.base import Broker, Consumer, Delivery, Message, OnEnd


class QueuedMessage(NamedTuple):
    """A message that waits in a queue."""

    message: Message
    redelivered: bool


class MemoryBroker(Broker):
    """Keeps its queues in deques, and confirms each message at once. It is for one thread."""

    connected = True
    product = "memory"

    def __init__(self) -> None:
        self.queues: defaultdict[str, deque[QueuedMessage]] = defaultdict(deque)
        self.consumers: list[MemoryConsumer] = []

    def connect(self, timeout_seconds: float) -> None:
        pass

    def declare(self, queue: str, *, output: bool = False) -> None:
        self.queues.setdefault(queue, deque())

    def publish(self, queue: str, message: Message, on_end: OnEnd) -> None:
        self.queues[queue].append(QueuedMessage(message, redelivered=False))
        on_end(None)

    def consume(
        self, queue: str, on_delivery: Callable[[Delivery], None], *, prefetch: int, max_bytes: int | None = None
    ) -> Consumer:
        consumer = MemoryConsumer(self.queues[queue], on_delivery, prefetch, max_bytes or math.inf)
        self.consumers.append(consumer)
        return consumer

    def depth(self, queue: str) -> int:
        return len(self.queues[queue])

    def deliver(self) -> bool:
        """Deliver as many messages as the consumers have room for. Return False if that is none."""
        delivered = [consumer.deliver() for consumer in self.consumers]
        return any(delivered)

    def close(self) -> None:
        while self.consumers:
            self.consumers.pop().close()


class MemoryConsumer(Consumer):
    """A subscription to one of a MemoryBroker's queues."""

    def __init__(
        self, queue: deque[QueuedMessage], on_delivery: Callable[[Delivery], None], prefetch: int, max_bytes: float
    ) -> None:
        self.queue = queue
        self.unacknowledged: dict[_MemoryDelivery, None] = {}  # A dict keeps their order, unlike a set.
        self.unacknowledged_bytes = 0
        self.parked: set[_MemoryDelivery] = set()
        self._on_delivery = on_delivery
        self._prefetch = prefetch
        self._max_bytes = max_bytes
        self._paused = False

    def deliver(self) -> bool:
        """Deliver as many messages as there is room for. Return False if that is none."""
        delivered = False
        while self.queue and not self._paused and self._has_room():
            delivery = _MemoryDelivery(self, *self.queue.popleft())
            self.unacknowledged[delivery] = None
            self.unacknowledged_bytes += len(delivery.message.body)
            delivered = True
            self._on_delivery(delivery)
        return delivered

    def pause(self) -> None:
        self._paused = True

    def resume(self) -> None:
        self._paused = False

    def close(self) -> None:
        for delivery in reversed(list(self.unacknowledged)):
            delivery.ack()
            self.queue.appendleft(QueuedMessage(delivery.message, redelivered=True))

    def _has_room(self) -> bool:
        counted = len(self.unacknowledged) - len(self.parked)
        return counted < self._prefetch and self.unacknowledged_bytes <= self._max_bytes


class _MemoryDelivery(Delivery):
    """A message that a MemoryConsumer has delivered."""

    def __init__(self, consumer: MemoryConsumer, message: Message, redelivered: bool) -> None:
        self.message = message
        self.redelivered = redelivered
        self._consumer = consumer

    @property
    def lost(self) -> bool:
        return self not in self._consumer.unacknowledged

    def ack(self) -> None:
        if not self.lost:
            del self._consumer.unacknowledged[self]
            self._consumer.unacknowledged_bytes -= len(self.message.body)
            self._consumer.parked.discard(self)

    def park(self) -> None:
        if not self.lost:
            self._consumer.parked.add(self)
