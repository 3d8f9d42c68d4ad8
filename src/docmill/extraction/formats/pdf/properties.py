"""Reads a PDF's title, author and dates from its information dictionary."""

import ctypes
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import pypdfium2_raw as pdfium

from docmill.extraction.model import FileProperties

_MAX_TEXT_BYTES = 4096  # A longer value is no title, and is left out.
_UTF16_TERMINATOR_BYTES = 2
_DATE = re.compile(r"(?:D:)?(?P<digits>(?:\d\d){2,7})(?:(?P<sign>[+-])(?P<hours>\d\d)'?(?P<minutes>\d\d)?)?")
_DAY_DIGITS = len("YYYYMMDD")
_EARLIEST_DIGITS = "00000101000000"  # A date may end after any of its parts, and these fill in the rest.


def read_properties(document: Any) -> FileProperties:
    """Return the properties of a PDFium document."""
    return FileProperties(
        title=_text(document, b"Title"),
        author=_text(document, b"Author"),
        created=_date(_text(document, b"CreationDate")),
        modified=_date(_text(document, b"ModDate")),
    )


def _text(document: Any, key: bytes) -> str:
    buffer = ctypes.create_string_buffer(_MAX_TEXT_BYTES)
    length = pdfium.FPDF_GetMetaText(document, key, buffer, len(buffer))
    if not _UTF16_TERMINATOR_BYTES < length <= len(buffer):
        return ""
    return buffer.raw[: length - _UTF16_TERMINATOR_BYTES].decode("utf-16-le", "replace")


def _date(text: str) -> str:
    """Return a PDF date in ISO 8601 and UTC, or nothing if it is no date."""
    if match := _DATE.match(text):
        digits = match["digits"] + _EARLIEST_DIGITS[len(match["digits"]) :]
        zone = f"{match['sign'] or '+'}{match['hours'] or '00'}{match['minutes'] or '00'}"
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(f"{digits[:_DAY_DIGITS]}T{digits[_DAY_DIGITS:]}{zone}").astimezone(UTC)
            return moment.isoformat().replace("+00:00", "Z")
    return ""
