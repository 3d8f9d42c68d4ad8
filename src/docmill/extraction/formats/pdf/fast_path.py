"""Finds the words of a simple page in C. Four pages in five are simple: see fast_path.c."""

import ctypes

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction import compiled, thresholds
from docmill.extraction.compiled import address
from docmill.extraction.formats.pdf import code_points
from docmill.extraction.formats.pdf.document import PdfPage
from docmill.extraction.formats.pdf.oriented_words import OrientedWords

_FUNCTIONS = ("GetUnicode", "GetLooseCharBox", "GetCharOrigin", "GetMatrix", "GetFontSize", "GetCharBox")
_LOOKUPS = (ctypes.c_void_p * 8)(  # This is the struct `Lookups` in fast_path.c.
    *(ctypes.cast(getattr(pdfium, f"FPDFText_{name}"), ctypes.c_void_p) for name in _FUNCTIONS),
    code_points.KINDS.ctypes.data,
    len(code_points.KINDS) - 1,
)


def simple_page_words(page: PdfPage) -> OrientedWords | None:
    """Return None if the page is empty or not simple, or if there is no C library."""
    count = pdfium.FPDFText_CountChars(page.text)
    if not compiled.library or count <= 0:
        return None
    text = np.empty(2 * count + 1, np.uint32)
    boxes = np.empty((count, 4))
    characters = np.empty(count, np.int32)
    left, bottom, right, top = page.box
    visible = (ctypes.c_float * 4)(left, top, right, bottom)
    outputs = map(address, (text, boxes, characters))
    words = compiled.library.simple_page_words(
        thresholds.struct_pointer(), _LOOKUPS, page.text, count, visible, *outputs
    )
    if words <= 0:
        return None
    texts = code_points.normalize(ctypes.wstring_at(address(text))).split("\n")
    return OrientedWords(texts, boxes[:words].T.copy(), 0.0, characters[:words])
