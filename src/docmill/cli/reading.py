"""What `extract` and `inspect` share: a reader from flags and settings, and lines on stderr."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from docmill.extraction import ExtractionPool, Options
from docmill.extraction.pool import MEMORY_LIMIT_MB
from docmill.settings.extraction import split_languages


def open_reader(
    config: Path | None = None, jobs: int | None = None, *, lang: str | None = None, **flags: Any
) -> ExtractionPool:
    """Flags win over `DOCMILL_*` variables, and those over the file. No broker waits, so a file may take any time."""
    options, memory_limit_mb = Options(), MEMORY_LIMIT_MB
    if config or any(name.startswith("DOCMILL_") for name in os.environ):
        from docmill.settings import load
        from docmill.settings.extractor import ExtractorSettings
        from docmill.text_extractor.parts import reading_options

        loaded = load(config)
        for warning in loaded.warnings:
            tell(config or "settings", warning)
        options, memory_limit_mb = reading_options(loaded.parse(ExtractorSettings)), loaded.settings.memory_limit_mb
    chosen = {name: value for name, value in flags.items() if value not in (None, False)}
    if lang is not None:
        chosen["languages"] = split_languages(lang)
    return ExtractionPool(replace(options, document_timeout_seconds=None, **chosen), jobs, memory_limit_mb)


def tell(file: Path | str, message: object) -> None:
    """One line, in which no name can move the terminal's cursor."""
    line = f"docmill: {file}: {message}"
    print("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line), file=sys.stderr)
