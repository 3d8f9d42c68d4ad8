"""The functions that ExtractionRun runs in child processes. Each finds the file's format, and calls it."""

import importlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import IO, TYPE_CHECKING, NamedTuple

from docmill.core.errors import ExtractionError
from docmill.core.importing import CollectorPaused
from docmill.extraction.budget_errors import BudgetExceeded, too_many_bytes
from docmill.extraction.formats.base import (
    DecompressedParts,
    EmbeddedFile,
    Format,
    PageCount,
    PageResult,
    Parsed,
    existing_pages,
)
from docmill.extraction.formats.detect import unsupported_type
from docmill.extraction.formats.registry import FILE_TYPES, FileType
from docmill.extraction.invoice_data import EInvoice
from docmill.extraction.model import FileProperties, Page, Unit
from docmill.extraction.sources import SourceHandle, open_handle
from docmill.isolation import report
from docmill.settings.extraction import Options

if TYPE_CHECKING:
    from docmill.extraction.ocr.engines import Engine

_JPEG_QUALITY = 80
_READ_BYTES = 1 << 16
_MAX_NAME_CHARACTERS = 500  # This is more than a path on Windows. A sender can write a name of any length.


class FileInfo(NamedTuple):
    """What a job learns by opening a file."""

    file_type: FileType
    page_count: int
    pages_per_job: int
    unit: Unit
    properties: FileProperties
    e_invoices: tuple[EInvoice, ...] = ()


class EmbeddedData(NamedTuple):
    """An EmbeddedFile whose stream has been read."""

    name: str
    content: bytes | ExtractionError


class SkippedFile(NamedTuple):
    """An EmbeddedFile that nobody asked for."""

    name: str


Progress = FileInfo | DecompressedParts | EmbeddedData | SkippedFile | PageResult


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
    embedded = _EmbeddedReader(max_embedded_bytes, options)
    while isinstance(item := next(items, None), EmbeddedFile | DecompressedParts):
        if pages is None:
            report([embedded.read(item) if isinstance(item, EmbeddedFile) else embedded.count(item)])
    if not isinstance(item, PageCount):
        raise TypeError(f"{file_type.format} must yield the PageCount before any page")
    if item.total > options.max_pages:
        raise ExtractionError(
            "TOO_MANY_PAGES", f"The file has more than {options.max_pages} pages. Split it, or raise max_pages."
        )
    info = FileInfo(file_type, item.total, pages_per_job, file_format.unit, item.properties, item.e_invoices)
    unsent: list[Progress] = [info]
    for number in existing_pages(wanted, item.total):
        if item.total > 1:  # Most files have one page, and those need no report.
            report(unsent, is_urgent=False)
            unsent = []
        files, result = _next_page(items, number, file_type)
        if result is None:
            raise TypeError(f"{file_type.format} yielded no result for page {number}")
        unsent += [*map(embedded.read, files), result]
    if _next_page(items, None, file_type)[0]:  # This lets the format finish, and close what it has opened.
        raise TypeError(f"{file_type.format} yielded an embedded file after its last page")
    return unsent


def detect(handle: SourceHandle, file_types: Sequence[FileType]) -> str:
    """Return the media type of the first of these types whose format accepts the file."""
    return _choose_format(open_handle(handle), file_types)[0].media_type


def recognize(
    handle: SourceHandle, file_types: Sequence[FileType], number: int, options: Options, engine: "Engine"
) -> Page:
    """Read one page by OCR."""
    file = open_handle(handle)
    _, file_format = _choose_format(file, file_types)
    page = file_format.recognize(file, number, options, engine)
    if not options.invoice_data:
        return page
    # Other jobs start sooner without these.
    import numpy as np

    from docmill.extraction.barcodes import read_barcodes

    file.seek(0)
    image = file_format.rasterize(file, number, options).convert("L")
    return replace(page, barcodes=tuple(read_barcodes(np.asarray(image), image.width / page.width)))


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
    with CollectorPaused():
        file_format: Format = getattr(importlib.import_module(module), name)()
    return file_format


def _next_page(
    items: Iterator[Parsed], number: int | None, file_type: FileType
) -> tuple[list[EmbeddedFile], PageResult | None]:
    """Skip to a page. Return the files that belong to it, and its result."""
    files: list[EmbeddedFile] = []
    for item in items:
        if isinstance(item, PageCount | DecompressedParts):
            raise TypeError(f"{file_type.format} must yield the PageCount only once, and after any DecompressedParts")
        if isinstance(item, EmbeddedFile):
            files.append(item)
        elif item.number == number:
            return files, item
        else:
            files = []
    return files, None


class _EmbeddedReader:
    """Reads the embedded files of one job, and stops at the first byte past the budget."""

    def __init__(self, max_bytes: int, options: Options) -> None:
        self._bytes_left = max_bytes
        self._options = options

    def read(self, embedded: EmbeddedFile) -> EmbeddedData | SkippedFile:
        # A name must be fit to be written as UTF-8, whatever its sender put in it.
        name = embedded.name[:_MAX_NAME_CHARACTERS].encode(errors="replace").decode().strip() or "attachment"
        if not (embedded.is_content or self._options.attachments):
            return SkippedFile(name)
        if isinstance(embedded.content, ExtractionError):
            return EmbeddedData(name, embedded.content)
        try:
            return EmbeddedData(name, self._read_stream(embedded.content))
        except (MemoryError, BudgetExceeded):
            raise
        except ExtractionError as error:
            return EmbeddedData(name, error)
        except Exception:  # Each decompressor has errors of its own.
            message = "The embedded file is damaged or cut off. Get a new copy of it."
            return EmbeddedData(name, ExtractionError("CORRUPT_FILE", message))

    def count(self, parts: DecompressedParts) -> DecompressedParts:
        self._count_bytes(parts.size)
        return parts

    def _count_bytes(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise too_many_bytes(self._options)

    def _read_stream(self, stream: IO[bytes]) -> bytes:
        data = io.BytesIO()
        while chunk := stream.read(_READ_BYTES):
            self._count_bytes(len(chunk))
            data.write(chunk)
        return data.getvalue()
