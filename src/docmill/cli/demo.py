"""`docmill demo`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from docmill.app.demo import Demo
from docmill.app.producer import Event, Producer
from docmill.cli.output import print_lines, print_problem
from docmill.core.escaping import escape_controls
from docmill.samples import write_samples

_MAX_TEXT_LINES = 40  # This is about one screen.


def command(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE...]", help="By default, four samples.")] = None,
) -> None:
    """Run the real service on an embedded queue and store, send it files, and show what comes back."""
    demo = Demo()
    inputs = files or write_samples(demo.folder)
    print_lines([f"The service runs on an embedded queue and store in {demo.folder}"])
    succeeded = 0
    for event in demo.run(inputs, print_problem):
        _print_event(event, demo.producer)
        succeeded += event.body["success"]
    typer.echo(
        "\nNext: run `docmill serve`, and `docmill send FILE` beside it. Or, with no queue, `docmill extract FILE`."
    )
    expected = len(files) if files else len(inputs) - 1  # One of the samples demonstrates a refusal.
    raise typer.Exit(0 if succeeded >= expected else 1)


def _print_event(event: Event, producer: Producer) -> None:
    name = escape_controls(event.file.name)
    if event.body["success"]:
        typer.secho(f"\n{name}: read by {event.properties['engine']}", bold=True, fg="green")
    else:
        typer.secho(f"\n{name}: refused ({event.properties['errorCode']})", bold=True, fg="yellow")
    _print_section("Event", json.dumps(event.body, ensure_ascii=False, indent=2).split("\n"))
    if event.body["success"]:
        _print_section(f"Text, in {producer.locate_text(event)}", _first_lines(producer.read_text(event)))
        for path, text in producer.read_attachments(event):
            _print_section(f"Attachment {path}", _first_lines(text))


def _first_lines(text: str) -> list[str]:
    lines = text.splitlines()
    if len(lines) > _MAX_TEXT_LINES:
        return [*lines[:_MAX_TEXT_LINES], f"... and {len(lines) - _MAX_TEXT_LINES} more lines"]
    return lines


def _print_section(heading: str, lines: list[str]) -> None:
    typer.secho(escape_controls(heading), bold=True)
    print_lines(f"  {line}".rstrip(" ") for line in lines)
