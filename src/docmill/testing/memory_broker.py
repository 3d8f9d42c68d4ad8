"""A broker in memory, which hands out messages only when told to."""

from collections import defaultdict, deque
from collections.abc import Callable

from docmill.brokers.base import Broker, Consumer, Delivery, Message, OnEnd


class MemoryBroker(Broker):
    connected = True
    product = "memory"

    def __init__(self) -> None:
        self.queues: defaultdict[str, deque[tuple[Message, bool]]] = defaultdict(deque)
        self.consumers: list[MemoryConsumer] = []

    def connect(self, timeout_seconds: float) -> None:
        pass

    def declare(self, queue: str) -> None:
        self.queues.setdefault(queue, deque())

    def publish(self, queue: str, message: Message, on_end: OnEnd) -> None:
        self.queues[queue].append((message, False))
        on_end(None)

    def consume(self, queue: str, on_delivery: Callable[[Delivery], None], *, prefetch: int) -> Consumer:
        self.consumers.append(MemoryConsumer(self.queues[queue], on_delivery, prefetch))
        return self.consumers[-1]

    def depth(self, queue: str) -> int:
        return len(self.queues[queue])

    def deliver(self) -> bool:
        """As many as the consumers have room for. False if that is none."""
        return any([consumer.deliver() for consumer in self.consumers])  # noqa: C419

    def close(self) -> None:
        while self.consumers:
            self.consumers.pop().close()


class MemoryConsumer(Consumer):
    def __init__(self, queue: deque[tuple[Message, bool]], on_delivery: Callable[[Delivery], None], prefetch: int):
        self.queue = queue
        self.unsettled: dict[_Delivery, None] = {}
        self.parked: set[_Delivery] = set()
        self._on_delivery, self._prefetch = on_delivery, prefetch
        self._paused = False

    def deliver(self) -> bool:
        delivered = False
        while self.queue and not self._paused and len(self.unsettled) - len(self.parked) < self._prefetch:
            delivery = _Delivery(self, *self.queue.popleft())
            self.unsettled[delivery], delivered = None, True
            self._on_delivery(delivery)
        return delivered

    def pause(self) -> None:
        self._paused = True

    def resume(self) -> None:
        self._paused = False

    def close(self) -> None:
        for delivery in reversed(list(self.unsettled)):
            delivery.release()


class _Delivery(Delivery):
    def __init__(self, consumer: MemoryConsumer, message: Message, redelivered: bool) -> None:
        self._consumer, self.message, self.redelivered = consumer, message, redelivered

    @property
    def lost(self) -> bool:
        return self not in self._consumer.unsettled

    def ack(self) -> None:
        self._consumer.unsettled.pop(self, None)
        self._consumer.parked.discard(self)

    def release(self) -> None:
        if not self.lost:
            self.ack()
            self._consumer.queue.appendleft((self.message, True))

    def park(self) -> None:
        if not self.lost:
            self._consumer.parked.add(self)
