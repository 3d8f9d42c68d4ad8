"""Finds the words whose font does not say which letters they are."""

import ctypes
import re
import string
from typing import Any

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf import batch_calls
from docmill.extraction.formats.pdf.oriented_words import OrientedWords
from docmill.extraction.layout.lines import Flags

_MEANINGLESS = re.compile("[\ue000-\uf8ff\ufffd]")
_SHORTEST = 3  # bullets, ticks and mathematical signs stand alone, and are seldom mapped


def _all_but(characters: str) -> bytes:
    return bytes(set(range(256)).difference(characters.encode()))


_NOT_LETTERS = _all_but(string.ascii_letters)
_NOT_VOWELS = _all_but("aeiouyAEIOUY")
_NOT_PLAIN = _all_but(string.ascii_letters + string.digits + ".,-")
_NOT_RARE = _all_but("!\"#&';<>?@[\\]^`{}~")


def garbage_words(text_page: Any, sheets: list[OrientedWords], text: str) -> list[Flags] | None:
    """A flag for each word of each sheet, or None if the layer is sound. `text` is all the words, joined.

    A font is judged as a whole.
    """
    characters = np.concatenate([sheet.characters for sheet in sheets])
    unmapped = batch_calls.unmapped(text_page, characters)
    gibberish = _is_gibberish(text)
    if not (gibberish or np.count_nonzero(unmapped) or (not text.isascii() and _MEANINGLESS.search(text))):
        return None
    texts = [word for sheet in sheets for word in sheet.texts]
    if not gibberish and sum(map(len, _tainted(texts, unmapped))) <= 2 * _SHORTEST:
        return None
    fonts = np.array([_font(text_page, index) for index in characters.tolist()])
    garbage = np.zeros(len(texts), np.bool_)
    for font in set(fonts.tolist()):
        words = (fonts == font).nonzero()[0]
        garbage[words] = _is_garbage([texts[i] for i in words.tolist()], unmapped[words])
    return np.split(garbage, np.cumsum([len(sheet.texts) for sheet in sheets])[:-1]) if garbage.any() else None


def _font(text_page: Any, index: int) -> int:
    font = pdfium.FPDFTextObj_GetFont(pdfium.FPDFText_GetTextObject(text_page, index))
    return ctypes.cast(font, ctypes.c_void_p).value or 0


def _tainted(texts: list[str], unmapped: Flags) -> list[str]:
    pairs = zip(texts, unmapped.tolist(), strict=True)
    return [w for w, lost in pairs if len(w) >= _SHORTEST and (lost or (not w.isascii() and _MEANINGLESS.search(w)))]


def _is_garbage(texts: list[str], unmapped: Flags) -> bool:
    text = "".join(texts)
    if _is_gibberish(text):
        return True
    # With no map, PDFium gives the font's own codes. In old files those are often plain ASCII, and right.
    plain = len(text.encode().translate(None, _NOT_PLAIN)) > 0.6 * len(text)
    tainted = _tainted(texts, unmapped & (not plain))
    if sum(map(len, tainted)) <= max(0.2 * len(text), 2 * _SHORTEST):
        return False
    # One odd sign, however often it comes, does not spoil a font.
    return len(set(tainted)) > 3 or len(_MEANINGLESS.findall(text)) > 0.4 * len(text)


def _is_gibberish(text: str) -> bool:
    """Latin letters with hardly a vowel, or a jumble of rare signs."""
    data = text.encode("ascii", "ignore")
    letters, signs = data.translate(None, _NOT_LETTERS), data.translate(None, _NOT_RARE)
    if len(signs) > max(0.2 * len(text), len(letters) / 2) and len(set(signs)) >= 5:
        opened, closed = (sum(map(signs.count, brackets)) for brackets in (b"{[<", b"}]>"))
        return min(opened, closed) <= 0.8 * max(opened, closed, 10)  # source code has its brackets in pairs
    vowels = len(letters.translate(None, _NOT_VOWELS)) + len(text) - len(data)
    return vowels < 0.2 * len(letters) and len(letters) > max(80, len(text) / 2) and len(set(letters)) >= 18
