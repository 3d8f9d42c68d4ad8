"""`docmill dead`"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from docmill.app.dead_letters import DeadLetter, Route, queues_of, scan_dead_letters
from docmill.app.service import connect
from docmill.app.wires import WireName, candidate_wires
from docmill.cli.options import ConfigOption, OptionalWireOption
from docmill.cli.output import print_lines, print_warnings
from docmill.core.errors import ConfigError, DocmillError
from docmill.core.escaping import escape_controls
from docmill.wire.base import ERROR_CODE, REASON, SEEN, Outgoing

command = typer.Typer(help="List, show, retry or delete dead letters.", no_args_is_help=True)

_Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Ids from `docmill dead list`.")]
_All = Annotated[bool, typer.Option("--all", help="Select every message.")]
_Code = Annotated[str | None, typer.Option("--code", metavar="CODE", help="Select the messages with this error code.")]


@command.command("list")
def list_(config: ConfigOption = None, wire: OptionalWireOption = None) -> None:
    """Show each message's id, error code, document and reason."""

    def print_row(letter: DeadLetter) -> Outgoing:
        properties = letter.message.properties
        cells = [letter.id, properties.get(ERROR_CODE, "-"), letter.document_name() or "-", properties.get(REASON, "-")]
        print("\t".join(escape_controls(str(cell)) for cell in cells))
        return letter.keep()

    _scan(config, wire, print_row, verb="listed")


@command.command()
def show(
    id: Annotated[str, typer.Argument(metavar="ID")],
    config: ConfigOption = None,
    wire: OptionalWireOption = None,
    raw: Annotated[bool, typer.Option("--raw", help="Print only the body, byte for byte.")] = False,
) -> None:
    """Show one message's properties and body."""
    found: list[DeadLetter] = []

    def collect(letter: DeadLetter) -> Outgoing:
        found[:] = [letter]  # Duplicates share an id, and one of them is enough.
        return letter.keep()

    _scan(config, wire, collect, ids=[id])
    message = found[0].message
    if raw:
        sys.stdout.buffer.write(message.body)
        return
    properties = [
        f"{name}: {json.dumps(value, ensure_ascii=False, default=str)}"
        for name, value in message.properties.items()
        if name != SEEN
    ]
    print_lines([*properties, "", *message.body.decode(errors="backslashreplace").split("\n")])


@command.command()
def retry(
    ids: _Ids = None,
    all: _All = False,
    code: _Code = None,
    config: ConfigOption = None,
    wire: OptionalWireOption = None,
) -> None:
    """Replay messages to the input queue, with their retry counts reset."""
    _require_selection(ids, all, code)
    _scan(config, wire, DeadLetter.replay, verb="replayed", ids=ids or (), code=code)


@command.command()
def drop(
    ids: _Ids = None,
    all: _All = False,
    code: _Code = None,
    config: ConfigOption = None,
    wire: OptionalWireOption = None,
) -> None:
    """Delete messages permanently."""
    _require_selection(ids, all, code)
    _scan(config, wire, lambda _: None, verb="dropped", ids=ids or (), code=code)


def _require_selection(ids: list[str] | None, everything: bool, code: str | None) -> None:
    if bool(ids or code) == everything:
        raise ConfigError("Say which messages: their ids or --code CODE, or else --all.")


def _scan(
    path: Path | None,
    wire: WireName | None,
    route: Route,
    *,
    verb: str | None = None,
    ids: Sequence[str] = (),
    code: str | None = None,
) -> None:
    config, wires = candidate_wires(wire, path)
    print_warnings(config.warnings)
    with connect(config) as broker:
        matched = scan_dead_letters(broker, wires, route, ids=ids, code=code)
    queues = " and ".join(queues_of(wires))
    if verb:
        print(f"{len(matched)} {verb} from {queues}", file=sys.stderr)
    if missing := ", ".join(id for id in ids if id not in matched):
        raise DocmillError(f"There is no message {escape_controls(missing)} in {queues}. See `docmill dead list`.")
