"""The output of `docmill extract`, whichever parser read its arguments: results, warnings and progress."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from docmill.app.atomic_file import write_atomically
from docmill.app.local_extraction import OnPage, extract_in_order, open_pool, output_paths
from docmill.cli.extract_flags import setting_overrides
from docmill.cli.output import print_problem
from docmill.core.errors import ConfigError, DocmillError
from docmill.extraction import Extraction
from docmill.extraction.model import embedded_files, pages_by_warning
from docmill.extraction.render.registry import RENDERERS


def extract_files(files: list[Path], flags: Mapping[str, Any]) -> int:
    """Print or save each file's result. Return the exit status, which is 1 if any file failed."""
    renderer = RENDERERS[flags.get("format") or "text"]
    overrides = setting_overrides(flags) | {"words": renderer.needs_words, "blocks": renderer.needs_blocks}
    config = flags.get("config")
    folder = flags.get("out")
    if not folder and sys.stdout is None:
        raise ConfigError("There is nowhere to print the text, because stdout is closed. Use --out FOLDER.")
    status = 0
    separator = b""
    with open_pool(config, overrides, partial(print_problem, config or "settings")) as pool:
        targets = _prepare_targets(files, folder, renderer.suffix) if folder else None
        with _progress_bar(len(files), visible=bool(folder) and sys.stderr.isatty()) as on_page:
            for index, extract in extract_in_order(pool, files, on_page):
                file = files[index]
                try:
                    result = extract()
                    chunks = renderer.render(result, str(file))
                    if targets:
                        write_atomically(targets[index], chunks)
                    else:
                        sys.stdout.buffer.writelines(chain([separator], chunks))
                        sys.stdout.buffer.flush()
                        separator = renderer.separator
                    _print_result_warnings(file, result)
                except BrokenPipeError:  # The reader, such as `head`, has left. The flush at exit must not fail too.
                    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                    return 1
                except (DocmillError, OSError) as error:
                    is_ours = isinstance(error, DocmillError)
                    print_problem(file, error if is_ours else f"Its text cannot be written: {error}.")
                    status = 1
                on_page(index, 1, 1)
    return status


def _prepare_targets(files: list[Path], folder: Path, suffix: str) -> list[Path]:
    try:
        folder = folder.expanduser()
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:
        raise ConfigError(f"--out must be a folder that can be written to: {error}.") from error
    targets = output_paths(files, folder, suffix)
    for file, target in zip(files, targets, strict=True):
        if target.name != file.stem + suffix:
            print_problem(file, f"Another file has the same stem, so its text goes to {target}.")
    return targets


def _print_result_warnings(file: Path, result: Extraction) -> None:
    embedded = [(f"{file}/{path}", child) for path, child in embedded_files(result)]
    for name, extraction in [(str(file), result), *embedded]:
        if extraction.error:
            print_problem(name, f"Not read: {extraction.error}")
        for warning, numbers in pages_by_warning(extraction).items():
            noun = "page" if len(numbers) == 1 else "pages"
            print_problem(name, f"{noun} {', '.join(map(str, numbers))}: {warning}")


@contextmanager
def _progress_bar(file_count: int, *, visible: bool) -> Iterator[OnPage]:
    if not visible:
        yield lambda *_: None
        return
    # Rich is slow to import, and only a terminal needs it.
    from rich.console import Console
    from rich.progress import Progress

    fractions_done = [0.0] * file_count
    with Progress(console=Console(stderr=True)) as bar:
        task = bar.add_task("Reading 1 file" if file_count == 1 else f"Reading {file_count} files", total=file_count)

        def on_page(index: int, done: int, page_count: int) -> None:
            bar.advance(task, done / page_count - fractions_done[index])
            fractions_done[index] = done / page_count

        yield on_page
