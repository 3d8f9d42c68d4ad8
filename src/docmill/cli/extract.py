"""`docmill extract`, as Typer parses it. Most command lines take the quick parser in `extract_flags` instead."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from docmill.cli.extract_flags import FLAGS, parameter_name
from docmill.cli.extract_output import extract_files
from docmill.extraction.formats.registry import type_names

Command = Callable[..., None]


def with_flags(*names: str) -> Callable[[Command], Command]:
    """Show Typer these entries of FLAGS in place of a command's `**flags`."""

    def decorate(function: Command) -> Command:
        *own, _ = inspect.signature(function).parameters.values()
        function.__signature__ = inspect.Signature([*own, *map(_parameter, names)])  # type: ignore[attr-defined]
        return function

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    flag = FLAGS[name]
    minimum = 1 if flag.kind is int else None
    kind: Any = flag.kind
    default: object = False if kind is bool else None
    if flag.choices:
        kind = _enum_of(flag.choices)
        default = kind(flag.default_text)
    option = typer.Option(name, help=flag.help, show_default=flag.default_text or False, min=minimum)
    annotation = Annotated[kind | None, option]
    keyword_only = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(parameter_name(name), keyword_only, default=default, annotation=annotation)


def _enum_of(choices: tuple[str, ...]) -> Any:
    return StrEnum("Choice", choices)


@with_flags(*FLAGS)
def command(
    files: Annotated[
        list[Path],
        typer.Argument(help=f"{type_names()} files, folders of them, or - for standard input.", readable=False),
    ],
    **flags: Any,
) -> None:
    """Print the text of documents and scans, with a form feed between pages."""
    raise typer.Exit(extract_files(files, flags))
