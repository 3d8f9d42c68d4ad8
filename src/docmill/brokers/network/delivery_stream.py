"""The messages that one subscription receives on one connection, within its limits on count and bytes."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from docmill.brokers.base import Delivery, Message
from docmill.brokers.callbacks import call_on_delivery
from docmill.brokers.network.dispatcher import Dispatcher
from docmill.brokers.network.spool import Spool

# Until messages show otherwise, they are expected to be as large as RabbitMQ allows by default.
_FIRST_EXPECTED_BYTES = 16 << 20


@dataclass(slots=True)
class ConsumerState:
    """What a consumer has asked for. It carries over from one connection to the next."""

    queue: str
    on_delivery: Callable[[Delivery], None]
    prefetch: int
    max_bytes: int | None
    dispatcher: Dispatcher
    paused: bool = False
    closed: bool = False


class DeliveryStream(ABC):
    """Decides how many messages to ask for, and passes them to the consumer. A protocol does the asking.

    Brokers limit a consumer by count only, so the count is estimated from the sizes seen lately. If large messages
    follow small ones, more than `max_bytes` is already on its way. That surplus waits in a temporary file, because
    not reading the socket would also hold up confirmations and heartbeats.
    """

    def __init__(self, state: ConsumerState, streams: list["DeliveryStream"]) -> None:
        self.state = state
        self.end_reason: str | None = None
        self._streams = streams
        self._active = 0  # Passed to the consumer, and not yet acknowledged or parked.
        self._waiting: deque[StreamDelivery] = deque()  # Received, and not yet passed to the consumer.
        self._delivered_bytes = 0
        self._waiting_bytes = 0
        self._expected_bytes = _FIRST_EXPECTED_BYTES
        self._spool = Spool()
        streams.append(self)

    @abstractmethod
    def _acknowledge(self, tag: int) -> None:
        """Acknowledge a message, now or in the next `_update_broker`."""

    @abstractmethod
    def _update_broker(self) -> None:
        """Send the pending acknowledgements, and tell the broker how many messages we want."""

    @abstractmethod
    async def close(self) -> None:
        """Requeue the unacknowledged messages, and wait until the broker knows."""

    @property
    def limit(self) -> int:
        """How many more messages should fit in `max_bytes`, up to `prefetch`. It is 0 while none is wanted."""
        state = self.state
        if state.paused or state.closed:
            return 0
        if state.max_bytes is None:
            return state.prefetch
        free_bytes = state.max_bytes - self._delivered_bytes - self._waiting_bytes
        return 0 if free_bytes < 0 else min(free_bytes // self._expected_bytes + 1, state.prefetch)

    @property
    def room(self) -> int:
        """How many more messages the consumer could take now."""
        return min(self.limit, self.state.prefetch - self._active - len(self._waiting))

    def on_received(self, tag: int, message: Message, redelivered: bool) -> None:
        delivery = StreamDelivery(self, tag, message, redelivered)
        if self._exceeds_max_bytes(self._delivered_bytes + self._waiting_bytes):
            delivery.spool_offset = self._spool.write(message.body)
            if delivery.spool_offset is not None:
                delivery.message = replace(message, body=b"")
        self._waiting.append(delivery)
        self._waiting_bytes += delivery.size
        # One large message raises the estimate at once, and each small one halves it.
        self._expected_bytes = max(delivery.size, self._expected_bytes // 2, 1)

    def flush(self) -> None:
        state = self.state
        while self._waiting and self._active < state.prefetch and not state.closed:
            if self._exceeds_max_bytes(self._delivered_bytes):
                break
            delivery = self._waiting.popleft()
            if delivery.spool_offset is not None:
                body = self._spool.read(delivery.spool_offset, delivery.size)
                delivery.message = replace(delivery.message, body=body)
            self._active += 1
            self._waiting_bytes -= delivery.size
            self._delivered_bytes += delivery.size
            call_on_delivery(state.on_delivery, delivery)
        self._update_broker()

    def end(self, reason: str) -> None:
        """Note that the broker has taken back all unacknowledged messages, and sends no more."""
        if self.end_reason is None:
            self.end_reason = reason
            self._waiting.clear()
            self._spool.clear()
            self._streams.remove(self)

    def park(self, delivery: "StreamDelivery") -> None:
        if delivery.active:
            delivery.active = False
            self._active -= 1

    def ack(self, delivery: "StreamDelivery") -> None:
        if not delivery.acknowledged and self.end_reason is None:
            delivery.acknowledged = True
            self.park(delivery)
            self._delivered_bytes -= delivery.size
            self._acknowledge(delivery.tag)

    def _exceeds_max_bytes(self, size: int) -> bool:
        return self.state.max_bytes is not None and size > self.state.max_bytes


class StreamDelivery(Delivery):
    """A delivery whose methods pass the work to the event loop."""

    def __init__(self, stream: DeliveryStream, tag: int, message: Message, redelivered: bool) -> None:
        self.message = message
        self.redelivered = redelivered
        self.tag = tag
        self.size = len(message.body)
        self.spool_offset: int | None = None
        self.active = True
        self.acknowledged = False
        self._stream = stream

    @property
    def lost(self) -> bool:
        return self._stream.end_reason is not None

    def ack(self) -> None:
        self._stream.state.dispatcher.call_soon(self._stream.ack, self)

    def park(self) -> None:
        self._stream.state.dispatcher.call_soon(self._stream.park, self)
