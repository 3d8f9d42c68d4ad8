"""Builds the command line from the commands' modules, and turns our errors into one line each."""

import importlib
import io
import keyword
import sys
from collections.abc import Sequence

import typer

from docmill.core.errors import ConfigError, DocmillError


def run(names: Sequence[str]) -> None:
    """Each module offers `command`: a function, or a Typer if it has subcommands."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_docmill)
    for name in names:
        command = importlib.import_module(f"docmill.cli.{name}{'_' * keyword.iskeyword(name)}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks a letter
    try:
        app(prog_name="docmill")
    except DocmillError as error:
        print(f"docmill: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, ConfigError) else 1)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"docmill {version('docmill')}")
        raise typer.Exit


def _docmill(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    """Document workers on a queue, and text extraction from PDFs and scans."""
