"""PDF behind the Format interface."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import IO, TYPE_CHECKING

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.base import (
    EmbeddedFile,
    Format,
    NeedsOcr,
    PageCount,
    PageResult,
    Parsed,
    UnreadablePage,
    existing_pages,
)
from docmill.extraction.formats.pdf.attachments import annotation_files, document_files
from docmill.extraction.formats.pdf.barcode_areas import page_barcodes
from docmill.extraction.formats.pdf.document import Pdf, open_pdf
from docmill.extraction.formats.pdf.page_result import layer_page
from docmill.extraction.formats.pdf.properties import read_properties
from docmill.extraction.formats.pdf.text_layer import read_text_layer
from docmill.extraction.invoice_data import EInvoice
from docmill.extraction.model import NO_PROPERTIES, Page
from docmill.settings.extraction import Options

if TYPE_CHECKING:
    from PIL.Image import Image

    from docmill.extraction.ocr.engines import Engine

_DEFAULT_LONGEST_SIDE = 2400  # pixels, which is about 200 dpi for an A4 page


class PdfFormat(Format):
    """Reads a page's text layer, and leaves to OCR what that does not cover.

    Pillow and the OCR libraries are imported where they are used, because a digital PDF needs neither.
    """

    # PDFium keeps what it has parsed until the file is closed, and other files wait for the process meanwhile.
    pages_per_job = 100

    def parse(self, file: IO[bytes], pages: range, options: Options) -> Iterator[Parsed]:
        with _open(file, options) as pdf:
            e_invoices: list[EInvoice] = []
            for attached in document_files(pdf) if pages.start == 1 else ():
                yield _keep_e_invoices(attached, e_invoices) if options.invoice_data else attached
            properties = read_properties(pdf.handle) if options.properties else NO_PROPERTIES
            yield PageCount(pdf.page_count, properties, tuple(e_invoices))
            for number in existing_pages(pages, pdf.page_count):
                pinned_files: list[EmbeddedFile] = []
                result = _parse_page(pdf, number, options, pinned_files)
                yield from pinned_files
                yield result

    def rasterize(self, file: IO[bytes], number: int, options: Options, longest_side: int | None = None) -> "Image":
        from PIL.Image import fromarray

        with _open(file, options) as pdf, pdf.page(number - 1) as page:
            scale = (longest_side or _DEFAULT_LONGEST_SIDE) / max(page.width, page.height)
            return fromarray(page.render(scale, colour=True, annotations=True))

    def recognize(self, file: IO[bytes], number: int, options: Options, engine: "Engine") -> Page:
        from docmill.extraction.formats.pdf.recognition import recognize_page

        with _open(file, options) as pdf:
            return recognize_page(pdf, number - 1, options, engine)


def _open(file: IO[bytes], options: Options) -> AbstractContextManager[Pdf]:
    """PDFium reads bytes in memory faster than it reads a stream. `getvalue` makes no copy."""
    return open_pdf(file.getvalue() if isinstance(file, io.BytesIO) else file, options.password)


def _keep_e_invoices(attached: EmbeddedFile, e_invoices: list[EInvoice]) -> EmbeddedFile:
    """Add the attachment's values to `e_invoices` if it is invoice XML, and return it with an unread stream.

    The files in a portfolio are documents of their own, and not the data of its cover.
    """
    if attached.is_content or isinstance(attached.content, ExtractionError) or attached.name[-4:].lower() != ".xml":
        return attached
    from docmill.extraction.formats.e_invoice import embedded_e_invoices  # Other PDFs start sooner without lxml.

    try:
        data = attached.content.read()
    except ExtractionError as error:
        return attached._replace(content=error)
    e_invoices += embedded_e_invoices(data)
    return attached._replace(content=io.BytesIO(data))


def _parse_page(pdf: Pdf, number: int, options: Options, pinned_files: list[EmbeddedFile]) -> PageResult:
    """The files in the page's annotations are added to `pinned_files`."""

    def keep_files(handle: object) -> None:
        pinned_files.extend(annotation_files(handle, options))

    try:
        with pdf.page(number - 1, include_hidden=options.include_hidden_text, on_annotations=keep_files) as page:
            layer = read_text_layer(pdf, page, options)
            if layer.regions:
                return NeedsOcr(number)
            result = layer_page(page, number, layer, options)
            return replace(result, barcodes=page_barcodes(page)) if options.invoice_data else result
    except ExtractionError as error:
        return UnreadablePage(number, error)
