"""Extracts files on this machine, with no broker, for `docmill extract` and `docmill inspect`."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from docmill.app.input_files import STDIN
from docmill.app.read_ahead import read_ahead
from docmill.core.errors import ExtractionError
from docmill.extraction import Extraction, ExtractionPool, Options
from docmill.extraction.searchable.model import PdfOptions, SearchablePdf

if TYPE_CHECKING:
    from docmill.settings.extractor import ExtractorSettings

_FILES_AHEAD_PER_PROCESS = 8  # With this many, one long file rarely leaves the other processes idle.
_PDFS_AHEAD_PER_PROCESS = 2  # A finished PDF waits in memory, and is as large as its source.
# A further process takes as much CPU to start as 50 pages do to read, which a short run never gains back.
_SERIAL_SECONDS = 2.0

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
    if settings := _load_settings(config, on_warning):
        options = Options.from_settings(settings)
    # No broker waits for an acknowledgement, so a file may take any time unless the caller gives a limit.
    return ExtractionPool(replace(options, **overrides).with_timeout(timeout_seconds))


def label_files(config: Path | None, named: Sequence[Path] | None) -> list[str | Path]:
    """Return the invoice label files of the setting `invoice_labels`, and then those that the command line names."""
    settings = _load_settings(config, lambda _: None)  # `open_pool` gives the warnings.
    return [*(settings.invoice_label_files if settings else ()), *(named or ())]


def _load_settings(config: Path | None, on_warning: Callable[[str], object]) -> "ExtractorSettings | None":
    """Return None if nothing is set. The loader imports pydantic, which takes longer than extracting an invoice."""
    if not config and not any(name.startswith("DOCMILL_") for name in os.environ):
        return None
    from docmill.settings.extractor import ExtractorSettings
    from docmill.settings.loading import load

    loaded = load(config or Path(os.devnull))
    for warning in loaded.warnings:
        on_warning(warning)
    return loaded.parse(ExtractorSettings)


def extract_in_order(
    pool: ExtractionPool,
    files: Sequence[Path],
    on_page: OnPage,
    pdf_options: PdfOptions | None = None,
    *,
    is_parallel_at_once: bool = False,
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
    serial_seconds = 0 if is_parallel_at_once else _SERIAL_SECONDS
    return read_ahead(extract, range(len(files)), threads=threads, ahead=ahead * threads, serial_seconds=serial_seconds)
