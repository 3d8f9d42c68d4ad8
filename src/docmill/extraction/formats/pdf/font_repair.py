"""Repairs the letters that a font names wrongly or not at all, where that needs no OCR."""

import re
from typing import Any

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction import thresholds
from docmill.extraction.formats.pdf import batch_calls, code_points
from docmill.extraction.formats.pdf.glyphs import Characters, Glyphs
from docmill.extraction.formats.pdf.oriented_words import OrientedWords
from docmill.extraction.layout.arrays import Flags

# A hyphen or a minus sign is a low bar in the middle of the line. Lengths are in font sizes.
_MIN_DASH_HEIGHT = 0.01
_MAX_DASH_HEIGHT = 0.16
_MIN_DASH_WIDTH = 0.15
_MAX_DASH_WIDTH = 0.8
_MIN_DASH_ASPECT = 1.8
_MIN_DASH_RISE = 0.15  # An underscore lies lower, and a macron higher.
_MAX_DASH_RISE = 0.45
_MAX_UNNAMED_SHARE = 0.3  # If more glyphs have no letter, OCR has to read them anyway.

_SPACE = ord(" ")

# These are Windows' accented letters as Mac Roman reads them, in places where no language has them.
_MAC_SIGNS = "‰ˆ¸¯˘˙˚˝ÂÊÁËÈÍÓÔÒÚÛÙ≈÷∆ƒ"
_MAC_SIGN_CODES = frozenset(map(ord, _MAC_SIGNS))
_MISREAD_WORD = re.compile(
    "[a-z][ÂÊÁËÈÍÓÔÒÚÛÙ](?:[a-z.,]|$)|[A-Za-z][‰ˆ¸¯˘˙˚˝][a-z]|^[‰ˆ¯≈÷∆ƒ][a-z]{2}|[A-Z][≈÷∆ƒ][A-Z]{2}"
)
_MAC_LETTERS = re.compile("[åäöüéèàçøæáóú]")  # A font that gives one of these is read rightly.
_MAC_TO_WINDOWS = {
    ord(mac): windows
    for code in range(0x80, 0x100)
    if (windows := bytes([code]).decode("cp1252", "ignore").strip().replace("\xad", "-"))
    for mac in bytes([code]).decode("mac_roman")
    if mac not in "ÅÆÃ°·"  # PDFium has no Mac sign for these Windows codes, so they are right already.
}


def unname_false_spaces(
    text_page: Any, characters: Characters, chosen: Flags | None, warnings: list[str]
) -> Characters:
    """Mark as unnamed the glyphs that have a shape, stand in a word, and pass for white space.

    That is how "information" loses its ligature and becomes "informa on". The font must have a true space too, or else
    use control codes for other glyphs, since a tab or a space that a font lacks has the shape of its missing glyph.
    """
    codes, boxes, _ = characters
    left, top, right, bottom = boxes.T
    low = ((codes <= _SPACE) & (top > bottom)).nonzero()[0]  # These are drawn spaces and control codes.
    ink = batch_calls.ink_boxes(text_page, low)
    with np.errstate(invalid="ignore", over="ignore"):  # A broken matrix gives sides that are infinite or NaN.
        has_ink = np.minimum(*(ink[2:] - ink[:2])) > thresholds.MIN_INK_SIDE * (top[low] - bottom[low])
    if code_points.WHITE_SPACE not in code_points.kinds(codes[low[has_ink]]).tolist() or not np.isfinite(boxes).all():
        return characters
    kinds = code_points.kinds(codes)
    is_letter = (kinds == code_points.ORDINARY) & (True if chosen is None else chosen)
    touches_next = abs(left[1:] - right[:-1]) < thresholds.WORD_GAP * (top - bottom)[1:]
    in_word = np.append(touches_next & is_letter[1:], False) | np.append(False, touches_next & is_letter[:-1])
    fonts = batch_calls.fonts(text_page, low)
    is_space = codes[low] == _SPACE
    is_false = is_space & np.isin(fonts, fonts[is_space & ~has_ink])
    is_false |= np.isin(fonts, fonts[has_ink & (kinds[low] == code_points.MEANINGLESS)])
    # A space in ActualText has the box of the glyphs that it stands for, which is then its only box.
    is_false &= (ink[1] != bottom[low]) | (ink[3] != top[low])
    false = low[is_false & has_ink & in_word[low] & (kinds[low] == code_points.WHITE_SPACE)]
    false = false[batch_calls.styles(text_page, false)[1][:, 1] == 0]  # A rotated space has a box of some size.
    if (codes[false] == _SPACE).any():  # PDFium keeps only the first of several spaces in a row.
        warnings.append("A font names some characters as spaces, so some may be missing. --ocr always reads them all.")
    codes = codes.copy()
    codes[false] = 0
    return characters._replace(codes=codes)


def infer_dashes(text_page: Any, glyphs: Glyphs) -> bool:
    """Name each unnamed glyph that has the shape of a hyphen or a minus sign. Return whether there were any."""
    unnamed = (glyphs.kinds == code_points.MEANINGLESS).nonzero()[0]
    if not 0 < len(unnamed) < _MAX_UNNAMED_SHARE * len(glyphs.codes):
        return False
    left, bottom, right, top = batch_calls.ink_boxes(text_page, glyphs.characters[unnamed])
    origins, matrices, font_sizes = batch_calls.styles(text_page, glyphs.characters[unnamed])
    size = matrices[:, 3] * font_sizes
    width = right - left
    height = top - bottom
    rise = (top + bottom) / 2 - origins[:, 1]
    is_dash = (height < _MAX_DASH_HEIGHT * size) & (width > _MIN_DASH_ASPECT * height)
    is_dash &= height > _MIN_DASH_HEIGHT * size
    is_dash &= (width > _MIN_DASH_WIDTH * size) & (width < _MAX_DASH_WIDTH * size)
    is_dash &= (rise > _MIN_DASH_RISE * size) & (rise < _MAX_DASH_RISE * size)
    glyphs.codes[unnamed[is_dash]] = ord("-")
    glyphs.kinds[unnamed[is_dash]] = code_points.ORDINARY
    return bool(is_dash.any())


def repair_encoding(text_page: Any, groups: list[OrientedWords], text: str) -> bool:
    """Read a font's codes as Windows-1252 if they make no sense as Mac Roman. Return whether any were.

    PDFium assumes Mac Roman for a TrueType font that names no encoding. `text` is all the words, joined.
    """
    if text.isascii() or not any(sign in text for sign in _MAC_SIGNS):
        return False
    unmapped = batch_calls.unmapped(text_page).tolist()
    if any(pdfium.FPDFText_GetUnicode(text_page, index) in _MAC_SIGN_CODES for index in unmapped):
        return False  # That sign is only a glyph's number.
    repaired = False
    for group in groups:
        if not any(map(_MISREAD_WORD.search, group.texts)):
            continue
        fonts = batch_calls.fonts(text_page, group.characters)
        for font in np.unique(fonts):
            indices = (fonts == font).nonzero()[0].tolist()
            words = [group.texts[index] for index in indices]
            if any(map(_MISREAD_WORD.search, words)) and not any(map(_MAC_LETTERS.search, words)):
                repaired = True
                for index, word in zip(indices, words, strict=True):
                    group.texts[index] = word.translate(_MAC_TO_WINDOWS)
    return repaired
