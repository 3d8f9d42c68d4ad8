"""`docmill dead`"""

import hashlib
import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from docmill.app.service import connect
from docmill.app.wires import WireName
from docmill.brokers.base import Message
from docmill.cli.browsing import AnyWireOption, go_through, wires_of
from docmill.cli.options import ConfigOption
from docmill.core.errors import ConfigError, DocmillError
from docmill.core.escaping import escape_controls
from docmill.wire.base import ERROR_CODE, REASON, SEEN, BadMessage, Outgoing, Task, Wire

command = typer.Typer(help="Work the dead-letter queue.", no_args_is_help=True)

_Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="As `docmill dead list` shows them.")]
_All = Annotated[bool, typer.Option("--all", help="Every message.")]
_Code = Annotated[str | None, typer.Option("--code", metavar="CODE", help="The messages with this error code.")]


@command.command("list")
def list_(config: ConfigOption = None, wire: AnyWireOption = None) -> None:
    """Show each message's id, error code, document and reason."""

    def row(wires: Sequence[Wire], message: Message) -> Outgoing:
        code, reason = (str(message.properties.get(name, "-")) for name in (ERROR_CODE, REASON))
        print("\t".join(map(escape_controls, [_id(message), code, _document(wires, message), reason])))
        return Outgoing(wires[0].dead_letter_queue, message)

    _work(config, wire, row, "listed")


@command.command()
def show(
    id: Annotated[str, typer.Argument(metavar="ID")],
    config: ConfigOption = None,
    wire: AnyWireOption = None,
    raw: Annotated[bool, typer.Option("--raw", help="Only the body, byte for byte.")] = False,
) -> None:
    """Show one message's properties and body."""
    found: list[Message] = []

    def keep(wires: Sequence[Wire], message: Message) -> Outgoing:
        found[:] = [message]
        return Outgoing(wires[0].dead_letter_queue, message)

    _work(config, wire, keep, None, ids=[id])
    if raw:
        sys.stdout.buffer.write(found[0].body)
        return
    for name, value in found[0].properties.items():
        if name != SEEN:
            print(escape_controls(f"{name}: {json.dumps(value, ensure_ascii=False, default=str)}"))
    print("", *map(escape_controls, found[0].body.decode(errors="backslashreplace").split("\n")), sep="\n")


@command.command()
def retry(
    ids: _Ids = None, all: _All = False, code: _Code = None, config: ConfigOption = None, wire: AnyWireOption = None
) -> None:
    """Put messages back on the input queue, with all their tries."""
    _require_a_choice(ids, all, code)
    _work(config, wire, lambda wires, message: wires[0].replay(message), "put back", ids=ids or (), code=code)


@command.command()
def drop(
    ids: _Ids = None, all: _All = False, code: _Code = None, config: ConfigOption = None, wire: AnyWireOption = None
) -> None:
    """Delete messages for good."""
    _require_a_choice(ids, all, code)
    _work(config, wire, lambda *_: None, "dropped", ids=ids or (), code=code)


def _require_a_choice(ids: list[str] | None, everything: bool, code: str | None) -> None:
    if bool(ids or code) == everything:
        raise ConfigError("Say which messages: their ids or --code CODE, or else --all.")


def _work(
    path: Path | None,
    name: WireName | None,
    act: Callable[[Sequence[Wire], Message], Outgoing | None],
    done: str | None,
    *,
    ids: Sequence[str] = (),
    code: str | None = None,
) -> None:
    """`act` gets the wires that may have set the message aside."""
    config, wires = wires_of(name, path)
    queues = list(dict.fromkeys(wire.dead_letter_queue for wire in wires))
    found: list[str] = []
    with connect(config) as broker:
        for queue in queues:

            def place(message: Message, queue: str = queue) -> Outgoing | None:
                if (ids and _id(message) not in ids) or (code and message.properties.get(ERROR_CODE) != code):
                    return Outgoing(queue, message)
                found.append(_id(message))
                return act([wire for wire in wires if wire.dead_letter_queue == queue], message)

            go_through(broker, queue, place)
    where = " and ".join(queues)
    if done:
        print(f"{len(found)} {done} from {where}", file=sys.stderr)
    if missing := [each for each in ids if each not in found]:
        raise DocmillError(
            f"There is no message {escape_controls(', '.join(missing))} in {where}. See `docmill dead list`."
        )


def _id(message: Message) -> str:
    """Made from the content, so it lasts while the message moves, and duplicates share it."""
    about = repr((message.correlation_id, message.properties.get("tenantUUID")))
    return hashlib.sha256(about.encode() + message.body).hexdigest()[:12]


def _document(wires: Sequence[Wire], message: Message) -> str:
    for wire in wires:
        with suppress(BadMessage):
            if isinstance(task := wire.decode(wire.replay(message).message), Task) and task.name:
                return task.name
    return "-"
