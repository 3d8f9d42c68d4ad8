"""Lists, replays and deletes dead letters."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from docmill.app.queue_scan import scan_queue
from docmill.brokers.base import Broker, Message
from docmill.wire.base import ERROR_CODE, BadMessage, Outgoing, Task, Wire

_ID_DIGITS = 12  # This is short enough to type, and a collision is unlikely among a million messages.


@dataclass(frozen=True)
class DeadLetter:
    """A message on a dead-letter queue, with the wires that may have put it there."""

    message: Message
    wires: Sequence[Wire]

    @property
    def id(self) -> str:
        """A hash of the content, which stays the same when the message moves. Duplicates share it."""
        origin = repr((self.message.correlation_id, self.message.properties.get("tenantUUID")))
        return hashlib.sha256(origin.encode() + self.message.body).hexdigest()[:_ID_DIGITS]

    def document_name(self) -> str | None:
        for wire in self.wires:
            with suppress(BadMessage):
                task = wire.decode(wire.replay(self.message).message)
                if isinstance(task, Task) and task.name:
                    return task.name
        return None

    def keep(self) -> Outgoing:
        return Outgoing(self.wires[0].dead_letter_queue, self.message)

    def replay(self) -> Outgoing:
        return self.wires[0].replay(self.message)


Route = Callable[[DeadLetter], Outgoing | None]
"""Says where a dead letter goes. None deletes it."""


def queues_of(wires: Sequence[Wire]) -> list[str]:
    return list(dict.fromkeys(wire.dead_letter_queue for wire in wires))


def scan_dead_letters(
    broker: Broker, wires: Sequence[Wire], route: Route, *, ids: Sequence[str], code: str | None
) -> list[str]:
    """Route the dead letters that match `ids` and `code`, where given, and return their ids. The others stay."""
    matched: list[str] = []

    def visit(queue: str, message: Message) -> Outgoing | None:
        letter = DeadLetter(message, [wire for wire in wires if wire.dead_letter_queue == queue])
        if (ids and letter.id not in ids) or (code and message.properties.get(ERROR_CODE) != code):
            return letter.keep()
        matched.append(letter.id)
        return route(letter)

    for queue in queues_of(wires):
        scan_queue(broker, queue, partial(visit, queue))
    return matched
