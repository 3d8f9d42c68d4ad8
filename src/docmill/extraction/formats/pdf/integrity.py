"""Tells whether a page's content or images are damaged. PDFium draws what it can, and reports nothing."""

import ctypes
import re
from typing import Any

import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf.document import Pdf, PdfPage, damaged_page
from docmill.extraction.formats.pdf.drawings import Drawings
from docmill.extraction.formats.pdf.streams import Damage, content_streams, damage_in


def check_content(pdf: Pdf, page: PdfPage, warnings: list[str]) -> None:
    """Raise or warn if the content is damaged. This copies the page, so use it only if the file may be damaged."""
    if pdf.access.is_large and pdfium.FPDF_GetSecurityHandlerRevision(pdf.handle) >= 0 and not _is_empty(page):
        return  # Every encrypted file seems damaged, and each page's resources can be nearly the whole file.
    copy = _copy_page(pdf.handle, page.index)
    own = _content_numbers(copy)
    for stream in content_streams(copy):
        is_own = any(number in own for number in re.findall(rb"(\d+) 0 obj", stream.head))
        if (is_own or stream.is_form) and (damage := stream.damage):
            # Pages can share their list of forms, so a damaged one may be another page's.
            if damage is Damage.CERTAIN and (is_own or _is_empty(page)):
                raise damaged_page("its content is damaged")
            if (warning := "The page's content seems damaged, so its text may be incomplete or wrong.") not in warnings:
                warnings.append(warning)


def check_images(drawings: Drawings, warnings: list[str]) -> None:
    """Raise if the largest image is damaged, since that is the scan. The others may be logos, so they only warn."""
    damaged = [(image, damage) for image in drawings.images if (damage := _image_damage(image))]
    if not damaged:
        return
    largest = drawings.largest_image()
    if largest and any(image is largest.handle and damage is Damage.CERTAIN for image, damage in damaged):
        raise damaged_page("its image is damaged")
    warnings.append("An image seems damaged or cut off, so its text may be incomplete or wrong.")


def _is_empty(page: PdfPage) -> bool:
    return pdfium.FPDFText_CountChars(page.text) <= 0 and not Drawings(page).may_hold_text


def _content_numbers(copy: bytes) -> list[bytes]:
    """Return the content streams' object numbers. /Contents is a stream, a list, or a reference to a list."""
    contents = re.search(rb"/Contents\s*(\[[^\]]*|\d+ 0 R)", copy)
    numbers: list[bytes] = re.findall(rb"(\d+) 0 R", contents[1]) if contents else []
    if len(numbers) == 1 and (listed := re.search(rb"\n%s 0 obj\s*\[([^\]]*)" % numbers[0], copy)):
        return re.findall(rb"(\d+) 0 R", listed[1])
    return numbers


def _image_damage(image: Any) -> Damage:
    count = pdfium.FPDFImageObj_GetImageFilterCount(image)
    filters = [_get_bytes(pdfium.FPDFImageObj_GetImageFilter, image, n).rstrip(b"\0") for n in range(count)]
    return damage_in(_get_bytes(pdfium.FPDFImageObj_GetImageDataRaw, image), filters)


def _get_bytes(function: Any, *arguments: object) -> bytes:
    """Call a PDFium function once for the length of its result, and again for the bytes."""
    buffer = ctypes.create_string_buffer(function(*arguments, None, 0))
    function(*arguments, buffer, len(buffer))
    return buffer.raw


def _copy_page(document: Any, index: int) -> bytes:
    """Save the page as a PDF with no encryption and no object streams. Its streams keep their bytes."""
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
