"""The files that a PDF holds: in its list of attachments, and in the annotations of its pages."""

import ctypes
import io
import re
from collections.abc import Iterator
from typing import Any

import pypdfium2_raw as pdfium

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.base import EmbeddedFile, link_not_followed
from docmill.extraction.formats.pdf.document import Pdf
from docmill.settings.extraction import Options

# PDFium writes a dictionary's keys in order, with no spaces but those that it needs.
_PORTFOLIO_KEY = re.compile(rb"/Collection(?:<<| \d+ 0 R)")
_CATALOG = re.compile(rb"/Type/Catalog\b")
_MAX_CATALOG_BYTES = 1 << 18  # A catalog may list a thousand attachments in itself.


def document_files(pdf: Pdf) -> Iterator[EmbeddedFile]:
    """Yield the attachments. Each is decompressed only if its stream is read."""
    count = pdfium.FPDFDoc_GetAttachmentCount(pdf.handle)
    is_portfolio = count > 0 and pdf.access.may_hold_name(b"/Collection") and _is_portfolio(pdf.handle)
    for index in range(count):
        handle = pdfium.FPDFDoc_GetAttachment(pdf.handle, index)
        yield EmbeddedFile(_name_of(handle), io.BufferedReader(_LazyContent(handle)), is_content=is_portfolio)


def annotation_files(page: Any, options: Options) -> list[EmbeddedFile]:
    """Return the files that are pinned to a page. Call this before the page is flattened, which removes them."""
    files = []
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        if handle := pdfium.FPDFAnnot_GetFileAttachment(annotation):
            content = _content_of(handle) if options.attachments else b""
            files.append(EmbeddedFile(_name_of(handle), io.BytesIO(content) if isinstance(content, bytes) else content))
        pdfium.FPDFPage_CloseAnnot(annotation)
    return files


class _LazyContent(io.RawIOBase):
    """An attachment's bytes, which PDFium can only give all at once."""

    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._content: io.BytesIO | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        if self._content is None:
            content = _content_of(self._handle)
            if isinstance(content, ExtractionError):
                raise content
            self._content = io.BytesIO(content)
        return self._content.readinto(target)


def _name_of(handle: Any) -> str:
    size = pdfium.FPDFAttachment_GetName(handle, None, 0)
    buffer = ctypes.create_string_buffer(size)
    pdfium.FPDFAttachment_GetName(handle, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")


def _content_of(handle: Any) -> bytes | ExtractionError:
    size = ctypes.c_ulong()
    if not pdfium.FPDFAttachment_GetFile(handle, None, 0, size):
        return link_not_followed()
    buffer = ctypes.create_string_buffer(size.value)
    pdfium.FPDFAttachment_GetFile(handle, buffer, len(buffer), size)
    return buffer.raw


def _is_portfolio(document: Any) -> bool:
    """PDFium cannot be asked, and the catalog may be compressed. So the file is written out, up to its catalog."""
    unfinished = b""
    catalogs: list[bytes] = []

    def write(_: Any, data: int, size: int) -> bool:
        nonlocal unfinished
        *objects, last = (unfinished + ctypes.string_at(data, size)).split(b"endobj")
        unfinished = last[-_MAX_CATALOG_BYTES:]
        catalogs.extend(text for text in objects if _CATALOG.search(text) and b">>stream" not in text)
        return not catalogs

    writer = pdfium.FPDF_FILEWRITE(version=1, WriteBlock=dict(pdfium.FPDF_FILEWRITE._fields_)["WriteBlock"](write))
    pdfium.FPDF_SaveAsCopy(document, writer, pdfium.FPDF_NO_INCREMENTAL)
    return bool(catalogs and _PORTFOLIO_KEY.search(catalogs[0]))
