"""Extracts files on this machine, with no broker, for `docmill extract` and `docmill inspect`."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from docmill.app.input_files import STDIN
from docmill.app.read_ahead import read_ahead
from docmill.core.errors import ExtractionError
from docmill.extraction import Extraction, ExtractionPool, Options
from docmill.extraction.searchable.model import PdfOptions, SearchablePdf

_FILES_AHEAD_PER_PROCESS = 8  # With this many, one long file rarely leaves the other processes idle.
_PDFS_AHEAD_PER_PROCESS = 2  # A finished PDF waits in memory, and is as large as its source.

OnPage = Callable[[int, int, int], object]
"""Gets a file's index, the number of its pages that are done, and its page count."""


def open_pool(
    config: Path | None,
    overrides: Mapping[str, Any],
    on_warning: Callable[[str], object],
    timeout_seconds: float | None = None,
) -> ExtractionPool:
    """`overrides` win over `DOCMILL_*` environment variables, and those over the settings file, if one is named."""
    options = Options()
    if config or any(name.startswith("DOCMILL_") for name in os.environ):
        # The loader imports pydantic, which takes longer than extracting an invoice.
        from docmill.settings.extractor import ExtractorSettings
        from docmill.settings.loading import load

        loaded = load(config or Path(os.devnull))
        for warning in loaded.warnings:
            on_warning(warning)
        options = Options.from_settings(loaded.parse(ExtractorSettings))
    # No broker waits for an acknowledgement, so a file may take any time unless the caller gives a limit.
    return ExtractionPool(replace(options, **overrides).with_timeout(timeout_seconds))


def extract_in_order(
    pool: ExtractionPool, files: Sequence[Path], on_page: OnPage, pdf_options: PdfOptions | None = None
) -> Iterator[tuple[int, Callable[[], Extraction | SearchablePdf]]]:
    """Yield each file's index with a call that returns its result or raises its error.

    With `pdf_options`, the result is a searchable PDF.
    """

    def extract(index: int) -> Extraction | SearchablePdf:
        if files[index] == STDIN and sys.stdin is None:
            raise ExtractionError("FILE_UNREADABLE", "Standard input is closed. Name a file.")
        file = sys.stdin.buffer if files[index] == STDIN else files[index]
        if pdf_options is None:
            return pool.read(file, on_page=partial(on_page, index))
        return pool.searchable_pdf(file, pdf_options, on_page=partial(on_page, index))

    threads = max(min(pool.options.processes, len(files)), 1)
    ahead = _FILES_AHEAD_PER_PROCESS if pdf_options is None else _PDFS_AHEAD_PER_PROCESS
    return read_ahead(extract, range(len(files)), threads=threads, ahead=ahead * threads)
