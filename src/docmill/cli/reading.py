"""What `extract` and `inspect` share: a reader from flags and settings, and lines on stderr."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from docmill.extraction import Options, Reader
from docmill.extraction.options import split_languages


def open_reader(
    config: Path | None = None, jobs: int | None = None, *, lang: str | None = None, **flags: Any
) -> Reader:
    """A flag that was given wins over the settings."""
    options = Options(document_timeout_seconds=None)
    chosen = {name: value for name, value in flags.items() if value not in (None, False)}
    if lang is not None:
        chosen["languages"] = split_languages(lang)
    return Reader(replace(options, **chosen), jobs)


def tell(file: Path, message: object) -> None:
    """One line, in which no name can move the terminal's cursor."""
    line = f"docmill: {file}: {message}"
    print("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line), file=sys.stderr)
