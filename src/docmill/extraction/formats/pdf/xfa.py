"""Reads the values of a dynamic XFA form, which are in its XML and not on its pages."""

import ctypes
import math
from typing import Any
from xml.parsers import expat

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf import code_points
from docmill.extraction.formats.pdf.document import PdfPage
from docmill.extraction.formats.pdf.oriented_words import NO_CHARACTER, OrientedWords, reflect, transform

_DATA_ELEMENT = "http://www.xfa.org/schema/xfa-data/1.0/ data"
_RICH_TEXT = "http://www.w3.org/1999/xhtml "
_MAX_WORD_LENGTH = 200  # A longer one is an image or an attachment in Base64.
_PITCH = 0.55  # In line heights. The values are set as in a monospaced font.
_CELL_GAP = 4  # In characters.


def xfa_words(document: Any, page: PdfPage) -> OrientedWords | None:
    """Return a line for each filled field: its name and its value. The boxes only fit that list onto the page."""
    values = _read_values(_xml(document))
    if not values:
        return None
    indent = max(len(name) for name, _ in values) + _CELL_GAP
    texts = []
    boxes = []
    for line, (name, words) in enumerate(values):
        column = 0
        for word in (name, *words):
            texts.append(word)
            boxes.append((column * _PITCH, line, (column + len(word)) * _PITCH, line + 1))
            column = max(column + len(word) + 1, indent)
    shown = np.array(boxes).T
    shown *= min(page.width / shown[2].max(), page.height / shown[3].max())
    angle = page.quarter_turns * math.pi / 2
    return OrientedWords(
        texts, reflect(transform(shown, page.from_shown), angle), angle, np.full(len(texts), NO_CHARACTER)
    )


def _xml(document: Any) -> bytes:
    """Return the packet with the data, or all the XML if the file does not divide it into packets."""
    for index in range(pdfium.FPDF_GetXFAPacketCount(document)):
        name = ctypes.create_string_buffer(pdfium.FPDF_GetXFAPacketName(document, index, None, 0))
        pdfium.FPDF_GetXFAPacketName(document, index, name, len(name))
        if name.value in (b"datasets", b""):
            size = ctypes.c_ulong()
            pdfium.FPDF_GetXFAPacketContent(document, index, None, 0, size)
            content = ctypes.create_string_buffer(size.value)
            pdfium.FPDF_GetXFAPacketContent(document, index, content, len(content), size)
            return content.raw.strip()
    return b""


def _read_values(xml: bytes) -> list[tuple[str, list[str]]]:
    """Return the name and the words of each data element with text. XML that is damaged or has a DTD gives none."""
    path: list[tuple[str, list[str]]] = []
    values = []

    def start(name: str, _: object) -> None:
        if path or name == _DATA_ELEMENT:
            path.append((name, path[-1][1] if name.startswith(_RICH_TEXT) else []))

    def add_text(text: str) -> None:
        if path:
            path[-1][1].append(text)

    def end(_: str) -> None:
        if not path:
            return
        name, parts = path.pop()
        if name.startswith(_RICH_TEXT):
            parts.append("" if name.endswith(" span") else " ")
            return
        words = code_points.normalize("\n".join("".join(parts).split())).split()
        if words and max(map(len, words)) <= _MAX_WORD_LENGTH:
            values.append((name.rpartition(" ")[2], words))

    def refuse(*_: object) -> None:
        raise ValueError("A form has no use for a DTD.")

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = start
    parser.CharacterDataHandler = add_text
    parser.EndElementHandler = end
    parser.StartDoctypeDeclHandler = refuse
    try:
        parser.Parse(xml, True)
    except (expat.ExpatError, ValueError, LookupError):
        return []
    return values
