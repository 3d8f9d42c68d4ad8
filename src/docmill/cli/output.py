"""Prints text from files and messages so that it cannot start a line or control the terminal."""

import sys
from collections.abc import Iterable
from pathlib import Path

from docmill.core.escaping import escape_controls


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(escape_controls(line))
    print(end="", flush=True)


def print_problem(file: Path | str, message: object) -> None:
    """Print an error or a warning about a file, as one line."""
    print_warnings([f"{file}: {message}"])


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"docmill: {escape_controls(warning)}", file=sys.stderr)
