"""Tells whether a page's content or pictures are damaged. PDFium draws what it can, and reports nothing."""

import ctypes
import re
from typing import Any

import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf.document import Pdf, PdfPage, damaged_page
from docmill.extraction.formats.pdf.drawings import Drawings
from docmill.extraction.formats.pdf.streams import Damage, damage_in, drawing_streams


def check_content(pdf: Pdf, page: PdfPage, warnings: list[str]) -> None:
    """It takes a copy of the page and its resources, so it is only for a file that is in doubt."""
    if pdf.access.is_large and pdfium.FPDF_GetSecurityHandlerRevision(pdf.handle) >= 0 and not _is_empty(page):
        return  # every encrypted file is in doubt, and each page's resources can be nearly the whole of it
    copy = _page_alone(pdf.handle, page.index)
    own = _content_numbers(copy)
    for stream in drawing_streams(copy):
        is_own = any(number in own for number in re.findall(rb"(\d+) 0 obj", stream.head))
        if (is_own or stream.is_form) and (damage := stream.damage):
            # Pages can share their list of forms, so a damaged one may be another page's.
            if damage is Damage.CERTAIN and (is_own or _is_empty(page)):
                raise damaged_page("its content is damaged")
            if (warning := "The page's content seems damaged, so its text may be incomplete or wrong.") not in warnings:
                warnings.append(warning)


def check_pictures(drawings: Drawings, warnings: list[str]) -> None:
    """Only the largest is taken for the scan: the others may be logos."""
    damaged = [(picture, damage) for picture, _ in drawings.pictures if (damage := _picture_damage(picture))]
    if not damaged:
        return
    largest = drawings.largest_picture()
    if largest and any(picture is largest[0] and damage is Damage.CERTAIN for picture, damage in damaged):
        raise damaged_page("its picture is damaged")
    warnings.append("A picture seems damaged or cut off, so its text may be incomplete or wrong.")


def _is_empty(page: PdfPage) -> bool:
    return pdfium.FPDFText_CountChars(page.text) <= 0 and not Drawings(page).may_hold_text


def _content_numbers(copy: bytes) -> list[bytes]:
    """/Contents is a stream, a list of streams, or a reference to such a list."""
    contents = re.search(rb"/Contents\s*(\[[^\]]*|\d+ 0 R)", copy)
    numbers: list[bytes] = re.findall(rb"(\d+) 0 R", contents[1]) if contents else []
    if len(numbers) == 1 and (listed := re.search(rb"\n%s 0 obj\s*\[([^\]]*)" % numbers[0], copy)):
        return re.findall(rb"(\d+) 0 R", listed[1])
    return numbers


def _picture_damage(picture: Any) -> Damage:
    count = pdfium.FPDFImageObj_GetImageFilterCount(picture)
    filters = [_fetched(pdfium.FPDFImageObj_GetImageFilter, picture, n).rstrip(b"\0") for n in range(count)]
    return damage_in(_fetched(pdfium.FPDFImageObj_GetImageDataRaw, picture), filters)


def _fetched(function: Any, *arguments: object) -> bytes:
    buffer = ctypes.create_string_buffer(function(*arguments, None, 0))
    function(*arguments, buffer, len(buffer))
    return buffer.raw


def _page_alone(document: Any, index: int) -> bytes:
    """As PDFium writes it: not encrypted, with each object in plain sight, and the streams' bytes as they were."""
    chunks = []

    def write(_: Any, data: int, size: int) -> int:
        chunks.append(ctypes.string_at(data, size))
        return 1

    writer = pdfium.FPDF_FILEWRITE(version=1, WriteBlock=dict(pdfium.FPDF_FILEWRITE._fields_)["WriteBlock"](write))
    copy = pdfium.FPDF_CreateNewDocument()
    pdfium.FPDF_ImportPagesByIndex(copy, document, ctypes.c_int(index), 1, 0)
    pdfium.FPDF_SaveAsCopy(copy, writer, 0)
    pdfium.FPDF_CloseDocument(copy)
    return b"".join(chunks)
