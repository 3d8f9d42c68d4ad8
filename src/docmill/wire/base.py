"""The interface of a wire: a message format, which turns messages into tasks and outcomes into messages.

A wire's methods are called from several threads, and must not block. A wire stores the retry counters in its
messages, and `runtime/retries.py` decides what they mean.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from docmill.brokers.base import Message
from docmill.core.document import Data, Response
from docmill.core.errors import DocmillError
from docmill.core.execution import failure_change
from docmill.core.middleware import Middleware
from docmill.core.queue_names import REPLY_PREFIX

# Our own message properties. They are Java identifiers, because JMS allows no other names.
PROPERTY_PREFIX = "docmill"
RETRIES = "docmillRetries"
CRASHES = "docmillCrashes"
REDELIVERIES = "docmillRedeliveries"
UNBATCHED = "docmillAlone"
NOT_BEFORE = "docmillNotBefore"
SEEN = "docmillSeen"
ERROR_CODE = "docmillErrorCode"
REASON = "docmillReason"

_MAX_REASON_CHARACTERS = 1000  # All properties must fit in one frame of the protocol.
_MAX_COUNTER_DIGITS = 18  # A longer number does not fit in a 64-bit property.


class Outgoing(NamedTuple):
    """A message to publish, with its queue."""

    queue: str
    message: Message


@dataclass(slots=True)
class Task:
    """A decoded message that a worker should see."""

    document: Data
    custom_data: Mapping[str, str] = field(default_factory=dict)
    tenant: str = ""
    """Tenants take turns. Tasks without one share a turn, and never move to the backlog queue."""
    name: str | None = None
    """What log lines call the document."""
    envelope: Any = None
    """Whatever the wire needs for its reply."""
    middleware: Middleware | None = None
    """Hooks around the worker's calls for this task."""


@dataclass(frozen=True, slots=True)
class ImmediateReply:
    """The reply to a message that needs no worker. `code` is for logs and metrics."""

    code: str
    outgoing: Sequence[Outgoing] = ()
    reason: str = ""


@dataclass(frozen=True, slots=True)
class DeferredDecode:
    """Decoding needs I/O. The runtime calls `resolve` on a thread that may block."""

    resolve: Callable[[], Task | ImmediateReply]


class BadMessage(DocmillError):
    """A message cannot be decoded. It goes to the dead-letter queue, and `outgoing` is published too.

    A `retryable` one is first published again until its retries are exhausted, since another instance may read it.
    """

    def __init__(
        self, reason: str, *, code: str = "BAD_MESSAGE", outgoing: Sequence[Outgoing] = (), retryable: bool = False
    ) -> None:
        super().__init__(reason)
        self.code = code
        self.outgoing = outgoing
        self.retryable = retryable


class RuntimeFailure(NamedTuple):
    """A failure that the runtime found, as opposed to one that the worker added."""

    code: str
    message: str
    stack: str | None = None
    raised: bool = False
    """True if the worker raised, and its changes so far are kept. Otherwise the runtime ended the task."""

    def as_change(self) -> Data:
        """Return the change that adds this failure to a document."""
        return failure_change(self.code, self.message, self.stack)


class Outcome(NamedTuple):
    """What became of a task."""

    changes: Sequence[Data] = ()
    """To be applied in order. Those of a chain's actions follow each other, so a field may appear twice."""
    response: Response | None = None
    failure: RuntimeFailure | None = None
    """It is not among `changes`, because each wire has its own way to report it."""
    seconds: float = 0.0
    middleware: Middleware | None = None
    """The task's middleware as the last action left it."""

    def all_changes(self) -> list[Data]:
        """Return the changes, with the runtime's failure as the last one."""
        return [*self.changes, self.failure.as_change()] if self.failure else list(self.changes)


class Wire(ABC):
    """A message format, bound to the queues of one service."""

    def __init__(self, input_queue: str, dead_letter_queue: str) -> None:
        self.input_queue = input_queue
        self.dead_letter_queue = dead_letter_queue

    @property
    @abstractmethod
    def output_queues(self) -> Sequence[str]:
        """The output queues that are known beforehand. They are declared at the start."""

    @abstractmethod
    def decode(self, message: Message) -> Task | ImmediateReply | DeferredDecode:
        """Decode a message, or raise BadMessage."""

    @abstractmethod
    def encode(self, message: Message, task: Task, outcome: Outcome) -> Sequence[Outgoing]:
        """Return the reply to a task. The runtime adds the trace context."""

    def retries(self, message: Message) -> int:
        """Return how often the message has been retried so far."""
        return read_counter(message, RETRIES)

    def retry(self, message: Message) -> Outgoing:
        """Return the message for one more try."""
        return Outgoing(self.input_queue, with_properties(message, {RETRIES: self.retries(message) + 1}))

    def dead_letter(self, message: Message, task: Task | None, code: str, reason: str) -> Outgoing:
        """Return the message, byte for byte, for the dead-letter queue. `task` is None if it was not decoded."""
        reason = reason[:_MAX_REASON_CHARACTERS].encode(errors="backslashreplace").decode()
        return Outgoing(self.dead_letter_queue, with_properties(message, {ERROR_CODE: code, REASON: reason}))

    def replay(self, message: Message) -> Outgoing:
        """Return a dead letter as a new message, with its counters reset."""
        properties = {name: value for name, value in message.properties.items() if not name.startswith(PROPERTY_PREFIX)}
        # Whoever waited on a private reply queue has left by now.
        reply_to = None if private_reply_queue(message) else message.reply_to
        return Outgoing(self.input_queue, replace(message, properties=properties, reply_to=reply_to))


def with_properties(message: Message, properties: Mapping[str, object]) -> Message:
    """Return a copy of the message with these properties added."""
    return replace(message, properties={**message.properties, **properties})


def read_counter(message: Message, name: str) -> int:
    """Return a counter from the properties. Anyone may have written it, so a value that is no number counts as 0."""
    value = str(message.properties.get(name, ""))
    return int(value) if value.isdecimal() and len(value) <= _MAX_COUNTER_DIGITS else 0


def private_reply_queue(message: Message) -> str | None:
    """Return the queue where `docmill send` or `docmill submit` waits. Other reply addresses are ignored."""
    return message.reply_to if message.reply_to and message.reply_to.startswith(REPLY_PREFIX) else None
