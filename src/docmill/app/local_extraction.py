"""Extracts files on this machine, with no broker, for `docmill extract` and `docmill inspect`."""

import itertools
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from docmill.app.read_ahead import read_ahead
from docmill.extraction import Extraction, ExtractionPool, Options

_FILES_AHEAD_PER_PROCESS = 8  # With this many, one long file rarely leaves the other processes idle.

OnPage = Callable[[int, int, int], object]
"""Gets a file's index, the number of its pages that are done, and its page count."""


def open_pool(config: Path | None, overrides: Mapping[str, Any], on_warning: Callable[[str], object]) -> ExtractionPool:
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
    # No broker waits for an acknowledgement, so a file may take any time.
    return ExtractionPool(replace(options, document_timeout_seconds=math.inf, **overrides))


def extract_in_order(
    pool: ExtractionPool, files: Sequence[Path], on_page: OnPage
) -> Iterator[tuple[int, Callable[[], Extraction]]]:
    """Yield each file's index with a call that returns its result or raises its error."""

    def extract(index: int) -> Extraction:
        return pool.read(files[index], on_page=partial(on_page, index))

    threads = min(pool.options.processes, len(files))
    return read_ahead(extract, range(len(files)), threads=threads, ahead=_FILES_AHEAD_PER_PROCESS * threads)


def output_paths(files: Sequence[Path], folder: Path, suffix: str) -> list[Path]:
    """Name each output after its file's stem, unless it would replace an earlier output or an input."""
    resolved = folder.resolve()
    inputs = (Path(os.path.realpath(file)) for file in files if file.name.casefold().endswith(suffix))
    taken = {file.name.casefold() for file in inputs if file.parent == resolved}
    paths = []
    for file in files:
        name = next(name for name in _candidate_names(file, suffix) if name.casefold() not in taken)
        taken.add(name.casefold())
        paths.append(folder / name)
    return paths


def _candidate_names(file: Path, suffix: str) -> Iterator[str]:
    yield file.stem + suffix
    yield file.name + suffix
    yield from (f"{file.name}.{number}{suffix}" for number in itertools.count(2))
