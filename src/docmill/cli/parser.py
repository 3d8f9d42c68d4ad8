"""Builds the command line from the commands' modules."""

import importlib
import keyword
from collections.abc import Sequence

import typer


def build_parser(names: Sequence[str]) -> typer.Typer:
    """Import the named commands. Each module offers `command`: a function, or a Typer if it has subcommands."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_docmill)
    for name in names:
        module = f"{name}_" if keyword.iskeyword(name) else name.replace("-", "_")
        command = importlib.import_module(f"docmill.cli.{module}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _print_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version  # Every other command starts faster without this import.

        print(f"docmill {version('docmill')}")
        raise typer.Exit


def _docmill(
    version: bool = typer.Option(False, "--version", callback=_print_version, is_eager=True, help="Show the version."),
) -> None:
    """Document workers on a queue, and text extraction from PDFs and scans."""
