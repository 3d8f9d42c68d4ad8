"""What docmill asks of a broker. Every method may be called from any thread.

Callbacks, those of futures included, run on the adapter's own thread and must not block. They may
call `publish`, `ack`, `release`, `park`, `pause` and `resume`, none of which waits.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import TracebackType
from typing import Self

OnEnd = Callable[[BaseException | None], None]
"""Is told why a message was not sent, or None once it is safe with the broker."""


@dataclass(frozen=True, slots=True)
class Message:
    """A durable message. Publishing one that was received passes on all that is listed here."""

    body: bytes
    properties: Mapping[str, object] = field(default_factory=dict)
    """JMS properties on AMQP 1.0, headers on 0-9-1. Text, numbers and booleans work on every broker."""
    text: bool = True
    """Whether JMS clients see a TextMessage or a BytesMessage. A received text need not be valid UTF-8."""
    correlation_id: object = None
    """Text on every broker. AMQP 1.0 also has UUIDs, numbers and bytes, which keep their type."""
    reply_to: str | None = None
    """A plain queue name, without the broker's own address syntax."""
    content_type: str | None = None
    priority: int | None = None


class Delivery(ABC):
    """One message in our hands. Only the first `ack` or `release` counts."""

    message: Message
    redelivered: bool
    """Whether the broker has handed this message out before, to anyone."""

    @property
    @abstractmethod
    def lost(self) -> bool:
        """Whether its connection is gone. The broker then delivers it again, and settling does nothing."""

    @abstractmethod
    def ack(self) -> None:
        """Remove this message, and no other, from its queue."""

    @abstractmethod
    def release(self) -> None:
        """Give the message back to the broker."""

    @abstractmethod
    def park(self) -> None:
        """Stay unsettled, but stop counting against the consumer's prefetch."""


class Consumer(ABC):
    """A subscription, which outlives reconnections."""

    @abstractmethod
    def pause(self) -> None:
        """Ask for no more messages. Some already on their way may still arrive; all can still be settled."""

    @abstractmethod
    def resume(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """End the subscription, after the settlements made so far. What is unsettled goes back."""


class Broker(ABC):
    """A connection that mends itself. Missing queues are made; existing ones are used as they are."""

    @abstractmethod
    def connect(self, timeout_seconds: float) -> None:
        """Start connecting, unless started, and wait until connected.

        Raises ConfigError for what waiting cannot mend (a wrong password, an untrusted certificate), and
        BrokerError with the last cause when time runs out. Attempts go on until `close`.
        """

    @property
    @abstractmethod
    def connected(self) -> bool: ...

    @property
    @abstractmethod
    def product(self) -> str:
        """The broker's name for itself, such as "RabbitMQ". Known once connected."""

    @abstractmethod
    def declare(self, queue: str) -> None:
        """Make a durable queue if it is missing, and wait for that. Raises BrokerError."""

    @abstractmethod
    def publish(self, queue: str, message: Message, on_end: OnEnd) -> None:
        """Send a message. `on_end` gets None when the broker has it safe in that queue, or else a BrokerError.

        It fails, rather than waits, while there is no connection. A queue named `docmill.reply.*` is never
        made here: if it is gone, the error is QueueGoneError, or the broker drops the message.
        """

    @abstractmethod
    def consume(self, queue: str, on_delivery: Callable[[Delivery], None], *, prefetch: int) -> Consumer:
        """Receive messages, with at most `prefetch` that are neither settled nor parked.

        Returns once the broker has the subscription, if connected. A queue named `docmill.reply.*` is
        private: it is made here, and goes away, with its messages, some time after its consumer does.
        """

    @abstractmethod
    def depth(self, queue: str) -> int | None:
        """How many messages wait in a queue, or None if this broker does not say. Raises BrokerError."""

    @abstractmethod
    def close(self) -> None:
        """Send the settlements made so far, and disconnect. What is unsettled goes back."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        self.close()
