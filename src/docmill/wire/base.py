"""What the runtime asks of a wire. Its methods are called from several threads, and must not block."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from docmill.brokers.base import Message
from docmill.core.document import Data, Response
from docmill.core.errors import DocmillError
from docmill.core.queue_names import REPLY_PREFIX

# Our own message properties. They are Java identifiers, because JMS allows no other names.
OURS = "docmill"
RETRIES = "docmillRetries"
CRASHES = "docmillCrashes"
REDELIVERIES = "docmillRedeliveries"
ALONE = "docmillAlone"
SEEN = "docmillSeen"
ERROR_CODE = "docmillErrorCode"
REASON = "docmillReason"

REDELIVERY_LIMIT = 50
_REASON_CHARACTERS = 1000  # properties must fit in one frame of the protocol


class Outgoing(NamedTuple):
    queue: str
    message: Message


@dataclass(slots=True)
class Task:
    """A message that a worker should see."""

    document: Data
    custom_data: Mapping[str, str] = field(default_factory=dict)
    tenant: str = ""
    """Tenants take turns. Tasks without one share a turn, and never move to the backlog queue."""
    name: str | None = None
    """What log lines call the document."""
    envelope: Any = None
    """Whatever the wire needs for its answer."""


@dataclass(frozen=True, slots=True)
class ImmediateReply:
    """A message that needs no worker: these are published, and it is settled. `code` is for logs and metrics."""

    code: str
    outgoing: Sequence[Outgoing] = ()
    reason: str = ""


@dataclass(frozen=True, slots=True)
class DeferredDecode:
    """Decoding needs I/O. The runtime calls `resolve` on a thread that may block."""

    resolve: Callable[[], Task | ImmediateReply]


class BadMessage(DocmillError):
    """A message cannot be decoded. It is set aside whole, and `outgoing` is published too."""

    def __init__(self, reason: str, *, code: str = "BAD_MESSAGE", outgoing: Sequence[Outgoing] = ()) -> None:
        super().__init__(reason)
        self.code = code
        self.outgoing = outgoing


class RuntimeFailure(NamedTuple):
    """A failure that the runtime found, as opposed to one that the worker added."""

    code: str
    message: str
    stack: str | None = None
    raised: bool = False
    """The worker raised, and its changes so far are kept. Otherwise the runtime gave up on the task."""

    def as_change(self) -> Data:
        failure = {"failureId": self.code, "failureMessage": self.message}
        return {"addFailure": failure | ({"failureStack": self.stack} if self.stack else {})}


class Outcome(NamedTuple):
    changes: Sequence[Data] = ()
    """To be applied in order. Those of a chain's actions follow each other, so a field may come up twice."""
    response: Response | None = None
    fault: RuntimeFailure | None = None
    """Not among `changes`: each wire has its own way to tell of it."""
    seconds: float = 0.0

    def all_changes(self) -> list[Data]:
        return [*self.changes, self.fault.as_change()] if self.fault else list(self.changes)


class Wire(ABC):
    def __init__(self, input_queue: str, dead_letter_queue: str) -> None:
        self.input_queue = input_queue
        self.dead_letter_queue = dead_letter_queue

    @property
    @abstractmethod
    def output_queues(self) -> Sequence[str]:
        """Those that are known beforehand. They are made at the start."""

    @abstractmethod
    def decode(self, message: Message) -> Task | ImmediateReply | DeferredDecode:
        """Raises BadMessage."""

    @abstractmethod
    def encode(self, message: Message, task: Task, outcome: Outcome) -> Sequence[Outgoing]:
        """The answer to a task. The runtime adds the trace context."""

    def retries(self, message: Message) -> int:
        """How often the message has been tried again so far."""
        return count(message, RETRIES)

    def retry(self, message: Message) -> Outgoing:
        """The message for one more try."""
        return Outgoing(self.input_queue, stamped(message, {RETRIES: self.retries(message) + 1}))

    def renew(self, message: Message) -> Outgoing | None:
        """A fresh copy of a redelivered message, so that the broker's own count never runs out. None gives up."""
        times = count(message, REDELIVERIES) + 1
        return (
            Outgoing(self.input_queue, stamped(message, {REDELIVERIES: times})) if times <= REDELIVERY_LIMIT else None
        )

    def set_aside(self, message: Message, task: Task | None, code: str, reason: str) -> Outgoing:
        """The message, byte for byte, for the dead-letter queue. There is no task if it could not be decoded."""
        why = {ERROR_CODE: code, REASON: reason[:_REASON_CHARACTERS].encode(errors="backslashreplace").decode()}
        return Outgoing(self.dead_letter_queue, stamped(message, why))

    def revive(self, message: Message) -> Outgoing:
        """A dead letter as a new message, with all its tries."""
        theirs = {name: value for name, value in message.properties.items() if not name.startswith(OURS)}
        reply_to = None if private_reply_queue(message) else message.reply_to  # whoever waited there has left
        return Outgoing(self.input_queue, replace(message, properties=theirs, reply_to=reply_to))


def stamped(message: Message, properties: Mapping[str, object]) -> Message:
    return replace(message, properties={**message.properties, **properties})


def count(message: Message, name: str) -> int:
    """A counter among the properties. Anyone may have written it, so what is no count is 0."""
    value = str(message.properties.get(name, ""))
    return int(value) if value.isdecimal() and len(value) < 19 else 0


def private_reply_queue(message: Message) -> str | None:
    """Where `docmill send` or `docmill submit` waits. Other reply addresses are ignored."""
    return message.reply_to if message.reply_to and message.reply_to.startswith(REPLY_PREFIX) else None
