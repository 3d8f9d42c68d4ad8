"""The functions that ExtractionRun runs in child processes. Each finds the file's format, and calls it."""

import gc
import importlib
import io
from collections.abc import Iterator, Sequence
from functools import cache
from typing import IO, TYPE_CHECKING, NamedTuple

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.base import EmbeddedFile, Format, PageCount, PageResult, Parsed, existing_pages
from docmill.extraction.formats.detect import unsupported_type
from docmill.extraction.formats.registry import FILE_TYPES, FileType
from docmill.extraction.model import Page, Unit
from docmill.extraction.sources import SourceHandle, open_handle
from docmill.isolation import report
from docmill.settings.extraction import Options

if TYPE_CHECKING:
    from docmill.extraction.ocr.engines import Engine

_JPEG_QUALITY = 80


class FileInfo(NamedTuple):
    """What a job learns by opening a file."""

    file_type: FileType
    page_count: int
    pages_per_job: int
    unit: Unit


class EmbeddedData(NamedTuple):
    """An EmbeddedFile whose stream has been read."""

    name: str
    content: bytes | ExtractionError


Progress = FileInfo | EmbeddedData | PageResult


def parse(
    handle: SourceHandle, file_types: Sequence[FileType], pages: range | None, max_embedded_bytes: int, options: Options
) -> list[Progress]:
    """Parse some pages. A file's first job has None for `pages`, and reads the embedded files and the first pages.
    If only some pages are asked for, it reads none.

    Each result is reported before the next page is begun, so the parent knows on which page a process died. The
    last results are returned.
    """
    file = open_handle(handle)
    file_type, file_format = _choose_format(file, file_types)
    pages_per_job = file_format.pages_per_job or options.max_pages
    first_pages = range(1, 1 if options.page_ranges else 1 + pages_per_job)
    wanted = first_pages if pages is None else pages
    items = file_format.parse(file, wanted, options)
    while isinstance(item := next(items, None), EmbeddedFile):
        if pages is None:
            report([_read_embedded(item, max_embedded_bytes)])
    if not isinstance(item, PageCount):
        raise TypeError(f"{file_type.format} must yield the PageCount before any page")
    if item.total > options.max_pages:
        raise ExtractionError(
            "TOO_MANY_PAGES", f"The file has more than {options.max_pages} pages. Split it, or raise max_pages."
        )
    unsent: list[Progress] = [FileInfo(file_type, item.total, pages_per_job, file_format.unit)]
    results = _page_results(items, file_type)
    for number in existing_pages(wanted, item.total):
        if item.total > 1:  # Most files have one page, and those need no report.
            report(unsent)
            unsent = []
        result = next((result for result in results if result.number == number), None)
        if result is None:
            raise TypeError(f"{file_type.format} yielded no result for page {number}")
        unsent.append(result)
    for _ in results:  # Let the format finish, and close what it has opened.
        pass
    return unsent


def recognize(
    handle: SourceHandle, file_types: Sequence[FileType], number: int, options: Options, engine: "Engine"
) -> Page:
    """Read one page by OCR."""
    file = open_handle(handle)
    _, file_format = _choose_format(file, file_types)
    return file_format.recognize(file, number, options, engine)


def draw_page(
    handle: SourceHandle, file_types: Sequence[FileType], number: int, options: Options, longest_side: int
) -> bytes:
    """Return one page as a JPEG."""
    file = open_handle(handle)
    _, file_format = _choose_format(file, file_types)
    jpeg = io.BytesIO()
    file_format.rasterize(file, number, options, longest_side).save(jpeg, "JPEG", quality=_JPEG_QUALITY)
    return jpeg.getvalue()


def _choose_format(file: IO[bytes], file_types: Sequence[FileType]) -> tuple[FileType, Format]:
    for file_type in file_types:
        file_format = _load_format(file_type.format)
        is_accepted = file_format.accepts(file)
        file.seek(0)
        if is_accepted:
            return file_type, file_format
    raise unsupported_type(FILE_TYPES)


@cache
def _load_format(path: str) -> Format:
    module, _, name = path.partition(":")
    # Modules are never garbage, so the collector need not go through them, as they load or later.
    gc.disable()
    try:
        file_format: Format = getattr(importlib.import_module(module), name)()
        gc.freeze()
    finally:
        gc.enable()
    return file_format


def _read_embedded(embedded: EmbeddedFile, max_bytes: int) -> EmbeddedData:
    """Read at most one byte too many, which tells the parent that the budget is spent."""
    if isinstance(embedded.content, ExtractionError):
        return EmbeddedData(embedded.name, embedded.content)
    try:
        return EmbeddedData(embedded.name, embedded.content.read(max_bytes + 1))
    except MemoryError:
        raise
    except Exception:  # Each decompressor has errors of its own.
        error = ExtractionError("CORRUPT_FILE", "The embedded file is damaged or cut off. Get a new copy of it.")
        return EmbeddedData(embedded.name, error)


def _page_results(items: Iterator[Parsed], file_type: FileType) -> Iterator[PageResult]:
    for item in items:
        if isinstance(item, EmbeddedFile | PageCount):
            raise TypeError(f"{file_type.format} must yield only pages after the PageCount")
        yield item
