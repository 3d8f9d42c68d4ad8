"""The compiled shortcut to the words of a plain page, which four pages in five are."""

import ctypes

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction import compiled
from docmill.extraction.compiled import at
from docmill.extraction.formats.pdf import code_points
from docmill.extraction.formats.pdf.document import PdfPage
from docmill.extraction.formats.pdf.oriented_words import OrientedWords

_FUNCTIONS = ("GetUnicode", "GetLooseCharBox", "GetCharOrigin", "GetMatrix", "GetFontSize")
_CALLS = (ctypes.c_void_p * 6)(
    *(ctypes.cast(getattr(pdfium, f"FPDFText_{name}"), ctypes.c_void_p) for name in _FUNCTIONS),
    code_points.KINDS.ctypes.data,
)


def plain_sheet(page: PdfPage) -> OrientedWords | None:
    """None if the page is empty or not plain, or if nothing was compiled."""
    count = pdfium.FPDFText_CountChars(page.text)
    if not compiled.loops or count <= 0:
        return None
    text, boxes = ctypes.create_unicode_buffer(2 * count + 1), np.empty((count, 4))
    characters = np.empty(count, np.int32)
    left, bottom, right, top = page.box
    seen = (ctypes.c_float * 4)(left, top, right, bottom)
    words = compiled.loops.plain_words(_CALLS, page.text, count, seen, text, at(boxes), at(characters))
    if words <= 0:
        return None
    return OrientedWords(code_points.spelled(text.value).split("\n"), boxes[:words].T.copy(), 0.0, characters[:words])
