"""`docmill doctor`"""

from typing import Annotated

import typer

from docmill.app.diagnostics import diagnose
from docmill.cli.options import ConfigOption
from docmill.core.escaping import escape_controls

_COLOURS = {"ok": "green", "warn": "yellow", "FAIL": "red"}


def command(
    config: ConfigOption = None,
    bucket: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where to try a write. By default the first allowed bucket.")
    ] = None,
) -> None:
    """Check the settings, broker, store, engines and languages, and say how to fix each fault."""
    failed = False
    for subject, finding in diagnose(config, bucket):
        level = typer.style(f"{finding.level:4}", fg=_COLOURS[finding.level])
        typer.echo(f"{level}  {subject:8}  {escape_controls(finding.text)}")
        failed |= finding.level == "FAIL"
    raise typer.Exit(failed)
