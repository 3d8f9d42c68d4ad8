"""What `extract` and `inspect` share: a reader from flags and settings, and lines on stderr."""

import math
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from docmill.extraction import ExtractionPool, Options

_SETTING_OF_FLAG = {"lang": "tesseract_language", "engine": "ocr_engine", "ocr": "ocr_mode"}


def open_reader(config: Path | None = None, jobs: int | None = None, **flags: Any) -> ExtractionPool:
    """Flags win over `DOCMILL_*` variables, and those over the file. No broker waits, so a file may take any time."""
    options = Options()
    if config or any(name.startswith("DOCMILL_") for name in os.environ):
        from docmill.settings.extractor import ExtractorSettings
        from docmill.settings.loading import load
        from docmill.text_extractor.metered_pool import extraction_options

        loaded = load(config)
        for warning in loaded.warnings:
            tell(config or "settings", warning)
        options = extraction_options(loaded.parse(ExtractorSettings))
    chosen = {_SETTING_OF_FLAG.get(name, name): value for name, value in flags.items() if value not in (None, False)}
    if jobs:
        chosen["processes"] = jobs
    return ExtractionPool(replace(options, document_timeout_seconds=math.inf, **chosen))


def tell(file: Path | str, message: object) -> None:
    """One line, in which no name can move the terminal's cursor."""
    line = f"docmill: {file}: {message}"
    print("".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line), file=sys.stderr)
