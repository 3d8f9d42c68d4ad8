"""What docmill asks of a broker. Every method may be called from any thread.

Only `connect`, `declare`, `consume`, `depth` and the two `close` methods wait, and each of those waits is bounded.
Callbacks run on the adapter's own thread and must not block. They may call all the other methods.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

CLOSE_SECONDS = 2
"""The longest that closing a broker or a consumer waits. What is cut short is delivered again, never lost."""
REQUEST_SECONDS = 30
"""The longest that `declare`, `consume` and `depth` wait. A busy cluster can take seconds to create a queue."""
_MAX_PRIORITY = 255  # Both versions of AMQP store a priority in one byte.

OnEnd = Callable[[BaseException | None], None]
"""Receives None when the broker has confirmed a message, or else the reason why it has not."""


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


def clamp_priority(priority: int) -> int:
    """Return the nearest priority that every broker can store."""
    return min(max(priority, 0), _MAX_PRIORITY)


class Delivery(ABC):
    """One received message. It goes back to its queue if its consumer closes before `ack`."""

    message: Message
    redelivered: bool
    """Whether the broker has delivered this message before, to any consumer."""

    @property
    @abstractmethod
    def lost(self) -> bool:
        """Whether its connection is gone. The broker then delivers it again, and `ack` does nothing."""

    @abstractmethod
    def ack(self) -> None:
        """Acknowledge this message, and no other, which removes it from its queue. A second call does nothing."""

    @abstractmethod
    def park(self) -> None:
        """Stay unacknowledged, but stop counting against the consumer's `prefetch`. The bytes still count."""


class Consumer(ABC):
    """A subscription, which outlives reconnections."""

    @abstractmethod
    def pause(self) -> None:
        """Ask for no more messages. Some already on their way may still arrive, and all can still be acknowledged."""

    @abstractmethod
    def resume(self) -> None:
        """Ask for messages again."""

    @abstractmethod
    def close(self) -> None:
        """Send the acknowledgements made so far, and end the subscription. The other messages are requeued."""


class Broker(ABC):
    """A connection that reconnects by itself. Missing queues are created, and existing ones are used as they are.

    BrokerUnavailableError means that the broker takes nothing just now. Any other BrokerError is about one message
    or one request.
    """

    @abstractmethod
    def connect(self, timeout_seconds: float) -> None:
        """Start connecting, unless started, and wait until connected.

        Raises ConfigError for what waiting cannot fix (a wrong password, an untrusted certificate), and
        BrokerUnavailableError with the last cause when time runs out. Attempts go on until `close`.
        """

    @property
    @abstractmethod
    def connected(self) -> bool:
        """Whether there is a connection. See also `problem`."""

    @property
    def problem(self) -> str | None:
        """Why messages cannot move although `connected` may be true.

        That is a resource alarm, a full disk, or a subscription that the broker has ended and refuses to open again.
        It goes back to None by itself when the trouble is over.
        """
        return None

    @property
    @abstractmethod
    def product(self) -> str:
        """The broker's name for itself, such as "RabbitMQ". Known once connected."""

    @abstractmethod
    def declare(self, queue: str, *, output: bool = False) -> None:
        """Create a durable queue if it is missing, and wait for that. Raises BrokerError.

        An `output` queue is one that other programs consume. Like a queue that `publish` creates, it gets no special
        arguments, so that they can declare it too. On the other queues, RabbitMQ's delivery limit is lifted.
        """

    @abstractmethod
    def publish(self, queue: str, message: Message, on_end: OnEnd) -> None:
        """Send a message. `on_end` gets None when the broker has stored it in that queue, or else a BrokerError.

        While there is no connection it fails at once, with BrokerUnavailableError. During a resource alarm it may
        instead stay unconfirmed until the alarm is over. A message over the size limit gets MessageTooLargeError.
        A queue named `docmill.reply.*` is never created here: if it is gone, the error is QueueGoneError, or the
        broker drops the message.
        """

    @abstractmethod
    def consume(
        self, queue: str, on_delivery: Callable[[Delivery], None], *, prefetch: int, max_bytes: int | None = None
    ) -> Consumer:
        """Receive messages, with at most `prefetch` that are neither acknowledged nor parked.

        No message is delivered while the unacknowledged bodies, parked ones included, have more than `max_bytes`.
        So a single message of any size still arrives.

        Returns once the broker has the subscription, if connected. Raises BrokerError. A queue named
        `docmill.reply.*` is private: it is created here, and deleted with its messages some time after its consumer.
        """

    @abstractmethod
    def depth(self, queue: str) -> int | None:
        """Return how many messages wait in a queue, or None if this broker does not say. Raises BrokerError."""

    @abstractmethod
    def close(self) -> None:
        """Send the acknowledgements made so far and disconnect, within CLOSE_SECONDS whatever the broker does.

        The other messages are requeued.
        """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
