"""The output of `docmill extract`, whichever parser read its arguments: results, warnings and progress."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from docmill.app.atomic_file import write_atomically
from docmill.app.input_files import STDIN, find_files, is_done, output_paths
from docmill.app.local_extraction import OnPage, extract_in_order, open_pool
from docmill.cli.extract_flags import setting_overrides
from docmill.cli.output import print_problem
from docmill.core.errors import ConfigError, DocmillError
from docmill.extraction import Extraction, Options
from docmill.extraction.model import embedded_files, pages_by_warning
from docmill.extraction.render.registry import RENDERERS, Renderer
from docmill.extraction.searchable.model import PdfOptions, SearchablePdf
from docmill.settings.page_ranges import parse_page_ranges


def extract_files(paths: list[Path], flags: Mapping[str, Any]) -> int:
    """Print or save each file's result. Return the exit status, which is 1 if any file failed."""
    pdf_options = PdfOptions(**{name: bool(flags.get(name)) for name in PdfOptions._fields})
    if flags.get("format") == "pdf":
        # Viewers copy and read aloud in the order in which the words are stored.
        return render_files(paths, flags, pdf_options, {"layout": flags.get("layout") or "reading"})
    if any(pdf_options):
        raise ConfigError(
            "--redo-ocr, --straighten and --invalidate-signatures change a PDF, so they need --format pdf."
        )
    renderer = RENDERERS[flags.get("format") or "text"]
    return render_files(paths, flags, renderer, {"words": renderer.needs_words, "blocks": renderer.needs_blocks})


def render_files(
    paths: list[Path],
    flags: Mapping[str, Any],
    output: Renderer | PdfOptions,
    options: Mapping[str, Any],
    *,
    prints_warnings: bool = True,
) -> int:
    """`options` are those that the output needs. They win over the flags and the settings."""
    overrides = {**setting_overrides(flags), **options}
    overrides["password"] = _password(flags)
    if flags.get("pages") is not None:
        overrides["page_ranges"] = parse_page_ranges(flags["pages"])
    config = flags.get("config")
    folder = flags.get("out")
    if not folder and sys.stdout is None:
        raise ConfigError("There is nowhere to print the text, because stdout is closed. Use --out FOLDER.")
    if flags.get("skip_done") and not folder:
        raise ConfigError("--skip-done compares each file with its output, so it needs --out FOLDER.")
    separator = b""
    with open_pool(config, overrides, partial(print_problem, config or "settings"), flags.get("timeout")) as pool:
        pdf_options = None if isinstance(output, Renderer) else output
        suffix = output.suffix if isinstance(output, Renderer) else _pdf_suffix(paths, folder)
        files, targets, status = _plan(paths, folder, suffix, skip_done=bool(flags.get("skip_done")))
        if pdf_options is not None:
            _check_pdf_run(pool.options, files, targets)
        with _progress_bar(len(files), visible=bool(folder) and sys.stderr.isatty()) as on_page:
            results = extract_in_order(pool, files, on_page, pdf_options, is_parallel_at_once=bool(flags.get("jobs")))
            for index, extract in results:
                file = files[index]
                try:
                    chunks, result, warnings = _rendered(extract(), output, file)
                    if targets:
                        targets[index].parent.mkdir(parents=True, exist_ok=True)
                        write_atomically(targets[index], chunks)
                    else:
                        sys.stdout.buffer.writelines(chain([separator], chunks))
                        sys.stdout.buffer.flush()
                        separator = output.separator if isinstance(output, Renderer) else b""
                    if prints_warnings:
                        _print_result_warnings(file, result)
                    for warning in warnings:
                        print_problem(file, warning)
                except BrokenPipeError:  # The reader, such as `head`, has left. The flush at exit must not fail too.
                    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                    return 1
                except (DocmillError, OSError) as error:
                    is_ours = isinstance(error, DocmillError)
                    print_problem(file, error if is_ours else f"Its text cannot be written: {error}.")
                    status = 1
                on_page(index, 1, 1)
    return status


def _rendered(
    result: Extraction | SearchablePdf, output: Renderer | PdfOptions, file: Path
) -> tuple[Iterable[bytes], Extraction, list[str]]:
    """Return the bytes to write, what was read from the file, and the warnings about the output itself."""
    if isinstance(result, SearchablePdf):
        return result.chunks, result.extraction, result.warnings
    assert isinstance(output, Renderer)
    chunks = output.render(result, str(file))
    if output.empty_warning and not (chunks := list(chunks)):
        return chunks, result, [output.empty_warning]
    return chunks, result, []


def _pdf_suffix(paths: list[Path], folder: Path | None) -> str:
    """A PDF among the sources is likely an original, so an output that goes to their folder gets another name."""
    named = (path if os.path.isdir(path) else path.parent for path in paths if path != STDIN)  # noqa: PTH112
    source_folders = set(map(os.path.realpath, named))
    is_beside_sources = folder and os.path.realpath(os.path.expanduser(folder)) in source_folders  # noqa: PTH111
    return ".ocr.pdf" if is_beside_sources else ".pdf"


def _check_pdf_run(options: Options, files: list[Path], targets: list[Path]) -> None:
    if options.ocr_mode == "never":
        raise ConfigError("A searchable PDF needs OCR, which is off. Set ocr_mode (--ocr) to auto.")
    if not targets and (len(files) > 1 or (files and sys.stdout is not None and sys.stdout.isatty())):
        raise ConfigError("A PDF cannot go to a terminal, nor share stdout with another. Use --out FOLDER.")
    if replaced := set(map(os.path.realpath, files)) & set(map(os.path.realpath, targets)):
        raise ConfigError(f"An output would replace the source {min(replaced)}. Name another folder with --out.")


def _password(flags: Mapping[str, Any]) -> str | None:
    file: Path | None = flags.get("password_file")
    if file is None:
        return flags.get("password")
    try:
        return file.expanduser().read_text("utf-8-sig").partition("\n")[0]
    except (OSError, ValueError, RuntimeError):
        raise ConfigError(f"--password-file: {file} cannot be read. Save the password in it as UTF-8.") from None


def _plan(
    paths: list[Path], folder: Path | None, suffix: str, *, skip_done: bool
) -> tuple[list[Path], list[Path], int]:
    """Return the files to read, their outputs if there is a folder for them, and the exit status so far."""
    folder = folder and _create_folder(folder)
    errors: list[OSError] = []
    files = find_files(paths, folder, suffix, errors.append)
    for error in errors:
        print_problem(error.filename, f"The folder cannot be read: {error.strerror}.")
    if not files:
        print_problem(paths[0], "There is no file in the folder.")
    status = 1 if errors or not files else 0
    if folder is None:
        return [file.path for file in files], [], status
    pairs = list(zip(files, output_paths(files, folder, suffix, repeatable=skip_done), strict=True))
    pairs = [(file, target) for file, target in pairs if not (skip_done and is_done(file, target))]
    for file, target in pairs:
        if target.name != file.stem + suffix:
            print_problem(file.path, f"Another file has the same stem, so its text goes to {target}.")
    return [file.path for file, _ in pairs], [target for _, target in pairs], status


def _create_folder(folder: Path) -> Path:
    try:
        folder = folder.expanduser()
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:
        raise ConfigError(f"--out must be a folder that can be written to: {error}.") from error
    return folder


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
