"""Fixes the ligatures that PDFium gets wrong."""

import unicodedata
from collections import defaultdict
from ctypes import c_double, c_float
from functools import cache
from typing import Any

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf import batch_calls, code_points
from docmill.extraction.formats.pdf.glyphs import Glyphs
from docmill.extraction.formats.pdf.oriented_words import reflect
from docmill.extraction.layout.arrays import group_bounds, group_starts
from docmill.extraction.layout.direction import RIGHT_TO_LEFT

_MAX_LIGATURE_SHARE = 0.05  # If more glyphs than this have no letter, the whole font is at fault.
# These lengths are in font sizes.
_MIN_HEIGHT = 0.67  # A ligature is as tall as an f.
_MAX_HEIGHT = 0.82
_MIN_WIDTH = 0.4  # It is as wide as two or three narrow letters.
_MAX_WIDTH_OF_TWO = 0.7
_MAX_WIDTH = 0.9
_OVERHANG_TOLERANCE = 0.01  # A final f reaches the start of the next letter, or comes this close to it.

_ALEFS = "اآأإ"
_ARABIC_LIGATURES = range(0xFC00, 0xFDFC)
_NO_CHARACTER = 0xFDD0  # No font has a glyph for it.


def infer_ligatures(text_page: Any, glyphs: Glyphs) -> bool:
    """Give a code point to each of fi, fl, ff and ffi that has none. Return whether there were any.

    Layout programs name these glyphs `f_i` and so on, which PDFium neither understands nor tells us. They come as
    control codes inside words, and are told apart by their shape and by the letters that follow them.
    """
    unknown = (glyphs.kinds == code_points.MEANINGLESS).nonzero()[0]
    if not 0 < len(unknown) < _MAX_LIGATURE_SHARE * len(glyphs.codes):
        return False
    occurrences = defaultdict(list)
    for index in unknown[(glyphs.codes[unknown] < ord(" ")) & (unknown < len(glyphs.codes) - 1)].tolist():
        after = "" if glyphs.spaces[index] else chr(glyphs.codes[index + 1])
        before = "" if not index or glyphs.spaces[index - 1] else chr(glyphs.codes[index - 1])
        if (after.islower() or before.islower()) and (ligature := _ligature_by_shape(text_page, glyphs, index)):
            occurrences[int(glyphs.codes[index]), ligature].append((index, after))
    inferred = False
    for (_, ligature), found in occurrences.items():
        following = {after for _, after in found}
        if ligature == "ﬁ" and following <= set("aeiouy"):  # "fl" needs a vowel, and "fie" is as likely as "fle".
            ligature = "ﬂ" if following != {"e"} else ""
        if ligature:
            indices = [index for index, _ in found]
            glyphs.codes[indices] = ord(ligature)
            glyphs.kinds[indices] = code_points.ORDINARY
            inferred = True
    return inferred


def _ligature_by_shape(text_page: Any, glyphs: Glyphs, index: int) -> str:
    """Return the ligature that is as tall and as wide as the glyph, if any. "fi" stands for "fl" too."""
    origins, matrices, sizes = batch_calls.styles(text_page, glyphs.characters[index : index + 1])
    size = float(np.hypot(*matrices[0, 2:4]) * sizes[0]) or 1.0
    left, right, bottom, top = (c_double() for _ in range(4))
    pdfium.FPDFText_GetCharBox(text_page, int(glyphs.characters[index]), left, right, bottom, top)
    boxes = np.array([[left.value, bottom.value, right.value, top.value], glyphs.boxes[[0, 3, 2, 1], index]])
    upright = reflect((boxes - np.tile(origins[0], 2)).T, float(np.arctan2(matrices[0, 1], matrices[0, 0]))) / size
    (ink_left, ink_top, ink_right, _), (_, _, advance, _) = upright.T.tolist()
    width = ink_right - ink_left
    if not (_MIN_HEIGHT < -ink_top < _MAX_HEIGHT and _MIN_WIDTH < width < _MAX_WIDTH):
        return ""
    if width > _MAX_WIDTH_OF_TWO:
        return "ﬃ"
    return "ﬀ" if ink_right >= advance - _OVERHANG_TOLERANCE else "ﬁ"


def reverse_expanded_ligatures(text_page: Any, glyphs: Glyphs) -> None:
    """Reverse the letters of each Arabic ligature that PDFium expanded itself, so that all are reversed alike.

    It expands those that their font names by a presentation form, such as U+FCCB for lam and khah.
    """
    right_to_left = glyphs.kinds == code_points.RIGHT_TO_LEFT
    if not right_to_left.any():
        return
    same_glyph = (glyphs.boxes[:, 1:] == glyphs.boxes[:, :-1]).all(axis=0) & right_to_left[1:] & right_to_left[:-1]
    first, after = group_bounds(group_starts(~same_glyph))
    for start, end in zip(first[after - first > 1].tolist(), after[after - first > 1].tolist(), strict=True):
        letters = "".join(map(chr, glyphs.codes[start:end].tolist()))
        if in_logical_order(letters) == letters:
            continue
        font = pdfium.FPDFTextObj_GetFont(pdfium.FPDFText_GetTextObject(text_page, int(glyphs.characters[start])))
        if any(_width(font, form) != _width(font, _NO_CHARACTER) for form in _presentation_forms().get(letters, ())):
            glyphs.codes[start:end] = glyphs.codes[start:end][::-1]


@cache
def _presentation_forms() -> dict[str, list[int]]:
    forms = defaultdict(list)
    for code in _ARABIC_LIGATURES:
        forms[unicodedata.normalize("NFKC", chr(code))].append(code)
    return forms


def _width(font: Any, code: int) -> float:
    width = c_float()
    pdfium.FPDFFont_GetGlyphWidth(font, code, 1, width)
    return width.value


def in_logical_order(glyph: str) -> str:
    """Order the letters of a right-to-left ligature. PDFium reverses them, unless it expanded the ligature itself."""
    marks = "".join(letter for letter in glyph if not letter.isalpha())
    letters = "".join(filter(str.isalpha, glyph))
    if len(letters) <= 1 or not RIGHT_TO_LEFT.match(letters):
        return glyph
    is_in_order = letters == "الله" or (letters[0] == "ل" and letters[1] in _ALEFS)
    return (letters if is_in_order else letters[::-1]) + marks
