"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from docmill.app.wires import WireName

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="The settings file. By default ./config.properties, if it exists."),
]
WireOption = Annotated[WireName, typer.Option("--wire", case_sensitive=False, help="The format of the messages.")]
OptionalWireOption = Annotated[
    WireName | None,
    typer.Option(
        "--wire", case_sensitive=False, help="Needed for a CAF worker, whose environment variables name its queues."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one line of JSON for each result.")]
WorkerArgument = Annotated[
    str, typer.Argument(metavar="MODULE:CLASS", help="A worker or a Chain, or the path of a chain's .toml file.")
]
DocumentFilesArgument = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="JSON, JSON Lines or YAML: a document, or a list of them.")
]
