"""Finds the words whose font does not say which letters they are."""

import ctypes
import re
from typing import Any

import numpy as np
import pypdfium2_raw as pdfium
from numpy.typing import NDArray

from docmill.extraction.layout.lines import Flags
from docmill.extraction.pdf import bulk, letters
from docmill.extraction.pdf.pieces import Glyphs
from docmill.extraction.pdf.sheets import Sheet

_MEANINGLESS = re.compile("[\ue000-\uf8ff\ufffd]")
_SHORTEST = 3  # bullets, ticks and mathematical signs stand alone, and are seldom mapped


def _among(characters: str) -> Flags:
    chosen = np.zeros(129, np.bool_)
    chosen[list(characters.encode())] = True
    return chosen


_LETTERS = _among("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
_VOWELS = _among("aeiouyAEIOUY")
_RARE_SIGNS = _among("!\"#&';<>?@[\\]^`{}~")


def garbage_words(text_page: Any, glyphs: Glyphs, sheets: list[Sheet]) -> list[Flags] | None:
    """A flag for each word of each sheet, or None if the layer is sound. A font is judged as a whole."""
    characters = np.concatenate([sheet.characters for sheet in sheets])
    unmapped = bulk.unmapped(text_page, characters)
    meaningless = np.count_nonzero(glyphs.kinds == letters.MEANINGLESS)
    if meaningless < _SHORTEST and not unmapped.any() and not _is_gibberish(glyphs.codes):
        return None
    texts = [text for sheet in sheets for text in sheet.texts]
    signs = zip(texts, unmapped.tolist(), strict=True)
    if not _is_gibberish(glyphs.codes) and not any(
        len(text) >= _SHORTEST and (lost or _MEANINGLESS.search(text)) for text, lost in signs
    ):
        return None
    fonts = np.array([_font(text_page, index) for index in characters.tolist()])
    garbage = np.zeros(len(texts), np.bool_)
    for font in set(fonts.tolist()):
        words = (fonts == font).nonzero()[0]
        garbage[words] = _is_garbage([texts[i] for i in words.tolist()], unmapped[words].tolist())
    return np.split(garbage, np.cumsum([len(sheet.texts) for sheet in sheets])[:-1]) if garbage.any() else None


def _font(text_page: Any, index: int) -> int:
    font = pdfium.FPDFTextObj_GetFont(pdfium.FPDFText_GetTextObject(text_page, index))
    return ctypes.cast(font, ctypes.c_void_p).value or 0


def _is_garbage(texts: list[str], unmapped: list[bool]) -> bool:
    joined = "".join(texts)
    codes = np.frombuffer(joined.encode("utf-32-le"), np.uint32)
    if _is_gibberish(codes):
        return True
    # With no map, PDFium gives the font's own codes. In old files those are often plain ASCII, and right.
    plain = sum(letter.isascii() and (letter.isalnum() or letter in ".,-") for letter in joined) > 0.8 * len(joined)
    tainted = [
        text
        for text, lost in zip(texts, unmapped, strict=True)
        if len(text) >= _SHORTEST and ((lost and not plain) or _MEANINGLESS.search(text))
    ]
    return sum(map(len, tainted)) > max(0.2 * len(joined), 2 * _SHORTEST - 1)


def _is_gibberish(codes: NDArray[np.uint32]) -> bool:
    """Latin letters with hardly a vowel, or a jumble of rare signs."""
    counts = np.bincount(np.minimum(codes, 128), minlength=129)
    latin, signs = counts[_LETTERS], counts[_RARE_SIGNS]
    if signs.sum() > 0.2 * len(codes) and np.count_nonzero(signs) >= 5:
        return True
    total = latin.sum()
    vowels = counts[_VOWELS].sum() + counts[128]
    return bool(vowels < 0.2 * total and total > max(80, len(codes) / 2) and np.count_nonzero(latin) >= 18)
