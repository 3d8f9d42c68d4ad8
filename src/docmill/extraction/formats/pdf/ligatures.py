"""Mends the ligatures that PDFium gets wrong."""

from collections import defaultdict
from ctypes import c_double
from typing import Any

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf import batch_calls, code_points
from docmill.extraction.formats.pdf.glyphs import Glyphs
from docmill.extraction.formats.pdf.oriented_words import mirrored
from docmill.extraction.layout.direction import RIGHT_TO_LEFT

_ALEFS = "اآأإ"


def infer_ligatures(text_page: Any, glyphs: Glyphs) -> bool:
    """Give a code point to each of fi, fl, ff and ffi that has none. Returns whether there were any.

    Layout programs name these glyphs `f_i` and so on, which PDFium neither understands nor tells us. They come as
    control codes inside words, and are told apart by their shape and by the letters that follow them.
    """
    lost = (glyphs.kinds == code_points.MEANINGLESS).nonzero()[0]
    if not 0 < len(lost) < 0.05 * len(glyphs.codes):
        return False
    places = defaultdict(list)
    for place in lost[(glyphs.codes[lost] < 32) & (lost < len(glyphs.codes) - 1)].tolist():
        after = "" if glyphs.spaces[place] else chr(glyphs.codes[place + 1])
        before = "" if not place or glyphs.spaces[place - 1] else chr(glyphs.codes[place - 1])
        if (after.islower() or before.islower()) and (shape := _shape(text_page, glyphs, place)):
            places[int(glyphs.codes[place]), shape].append((place, after))
    inferred = False
    for (_, shape), found in places.items():
        following = {after for _, after in found}
        if shape == "ﬁ" and following <= set("aeiouy"):  # "fl" needs a vowel, and "fie" is as likely as "fle"
            shape = "ﬂ" if following != {"e"} else ""
        if shape:
            chosen = [place for place, _ in found]
            glyphs.codes[chosen], glyphs.kinds[chosen], inferred = ord(shape), 0, True
    return inferred


def _shape(text_page: Any, glyphs: Glyphs, place: int) -> str:
    """The ligature that is as tall and as wide as the glyph, with "fi" for "fl" too, or none."""
    origins, matrices, sizes = batch_calls.styles(text_page, glyphs.index[place : place + 1])
    size = float(np.hypot(*matrices[0, 2:4]) * sizes[0]) or 1.0
    left, right, bottom, top = sides = c_double(), c_double(), c_double(), c_double()
    pdfium.FPDFText_GetCharBox(text_page, int(glyphs.index[place]), *sides)
    boxes = np.array([[left.value, bottom.value, right.value, top.value], glyphs.boxes[[0, 3, 2, 1], place]])
    upright = mirrored((boxes - np.tile(origins[0], 2)).T, float(np.arctan2(matrices[0, 1], matrices[0, 0]))) / size
    (start, summit, end, _), (_, _, advance, _) = upright.T.tolist()
    if not (0.67 < -summit < 0.82 and 0.4 < end - start < 0.9):
        return ""
    if end - start > 0.7:
        return "ﬃ"
    return "ﬀ" if end >= advance - 0.01 else "ﬁ"  # a last f reaches out over the next letter


def in_reading_order(glyph: str) -> str:
    """The letters of one right-to-left glyph. PDFium reverses them with the line, unless it spelt them out itself."""
    marks = "".join(letter for letter in glyph if not letter.isalpha())
    spelt = "".join(filter(str.isalpha, glyph))
    if len(spelt) < 2 or not RIGHT_TO_LEFT.match(spelt):
        return glyph
    is_right = spelt == "الله" or (spelt[0] == "ل" and spelt[1] in _ALEFS)
    return (spelt if is_right else spelt[::-1]) + marks
