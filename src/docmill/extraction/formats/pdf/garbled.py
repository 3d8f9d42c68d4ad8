"""Finds garbled words: those whose font does not say which letters they are."""

import ctypes
import re
import string
from typing import Any

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf import batch_calls
from docmill.extraction.formats.pdf.oriented_words import OrientedWords
from docmill.extraction.layout.arrays import Flags

_MIN_WORD_LENGTH = 3  # Bullets, ticks and mathematical signs stand alone, and are seldom mapped.
_MAX_HARMLESS_LENGTH = 6  # A couple of short unmapped words do not justify OCR.
_MAX_HARMLESS_SHARE = 0.2  # Nor does a font whose text is mostly mapped.
_MAX_HARMLESS_WORDS = 3  # Nor do a few odd signs, however often they come, unless they exceed the next share.
_MAX_MEANINGLESS_SHARE = 0.4
_MIN_ASCII_SHARE = 0.6  # With no map, PDFium gives the font's own codes. In old files those are often correct ASCII.
_MAX_SIGN_SHARE = 0.2  # Real text has fewer rare signs than this share, or else few different ones.
_MIN_DIFFERENT_SIGNS = 5
_MIN_BRACKETS = 10  # Source code has many rare signs too, but it has this many brackets, and most are in pairs.
_MIN_PAIRED_SHARE = 0.8
_MIN_VOWEL_SHARE = 0.2  # Languages in Latin script have about twice this share of vowels.
_MIN_LETTERS = 80  # Fewer letters, or fewer different ones, may be abbreviations or codes.
_MIN_DIFFERENT_LETTERS = 18


def _all_but(characters: str) -> bytes:
    return bytes(set(range(256)).difference(characters.encode()))


_MEANINGLESS = re.compile("[\ue000-\uf8ff\ufffd]")
_NOT_LETTERS = _all_but(string.ascii_letters)
_NOT_VOWELS = _all_but("aeiouyAEIOUY")
_NOT_COMMON = _all_but(string.ascii_letters + string.digits + ".,-")
_NOT_RARE = _all_but("!\"#&';<>?@[\\]^`{}~")


def find_garbled(text_page: Any, groups: list[OrientedWords], text: str) -> list[Flags] | None:
    """Return a flag for each word of each group, or None if no word is garbled. `text` is all the words, joined.

    A font is judged as a whole.
    """
    characters = np.concatenate([group.characters for group in groups])
    unmapped = batch_calls.unmapped(text_page, characters)
    gibberish = _is_gibberish(text)
    if not (gibberish or np.count_nonzero(unmapped) or _has_meaningless(text)):
        return None
    texts = [word for group in groups for word in group.texts]
    if not gibberish and sum(map(len, _suspect_words(texts, unmapped))) <= _MAX_HARMLESS_LENGTH:
        return None
    fonts = np.array([_font_address(text_page, index) for index in characters.tolist()])
    garbled = np.zeros(len(texts), np.bool_)
    for font in set(fonts.tolist()):
        words = (fonts == font).nonzero()[0]
        garbled[words] = _is_font_garbled([texts[i] for i in words.tolist()], unmapped[words])
    return np.split(garbled, np.cumsum([len(group.texts) for group in groups])[:-1]) if garbled.any() else None


def _font_address(text_page: Any, index: int) -> int:
    font = pdfium.FPDFTextObj_GetFont(pdfium.FPDFText_GetTextObject(text_page, index))
    return ctypes.cast(font, ctypes.c_void_p).value or 0


def _has_meaningless(text: str) -> bool:
    return not text.isascii() and _MEANINGLESS.search(text) is not None


def _suspect_words(texts: list[str], unmapped: Flags) -> list[str]:
    pairs = zip(texts, unmapped.tolist(), strict=True)
    return [word for word, no_map in pairs if len(word) >= _MIN_WORD_LENGTH and (no_map or _has_meaningless(word))]


def _is_font_garbled(texts: list[str], unmapped: Flags) -> bool:
    text = "".join(texts)
    if _is_gibberish(text):
        return True
    is_ascii = len(text.encode().translate(None, _NOT_COMMON)) > _MIN_ASCII_SHARE * len(text)
    suspects = _suspect_words(texts, unmapped & (not is_ascii))
    if sum(map(len, suspects)) <= max(_MAX_HARMLESS_SHARE * len(text), _MAX_HARMLESS_LENGTH):
        return False
    meaningless = len(_MEANINGLESS.findall(text))
    return len(set(suspects)) > _MAX_HARMLESS_WORDS or meaningless > _MAX_MEANINGLESS_SHARE * len(text)


def _is_gibberish(text: str) -> bool:
    """Tell whether the text is a jumble of rare signs, or mostly Latin letters with hardly a vowel."""
    data = text.encode("ascii", "ignore")
    letters = data.translate(None, _NOT_LETTERS)
    signs = data.translate(None, _NOT_RARE)
    if len(signs) > max(_MAX_SIGN_SHARE * len(text), len(letters) / 2) and len(set(signs)) >= _MIN_DIFFERENT_SIGNS:
        opened, closed = (sum(map(signs.count, brackets)) for brackets in (b"{[<", b"}]>"))
        return min(opened, closed) <= _MIN_PAIRED_SHARE * max(opened, closed, _MIN_BRACKETS)
    vowels = len(letters.translate(None, _NOT_VOWELS)) + len(text) - len(data)  # A letter outside ASCII may be one.
    if vowels >= _MIN_VOWEL_SHARE * len(letters):
        return False
    return len(letters) > max(_MIN_LETTERS, len(text) / 2) and len(set(letters)) >= _MIN_DIFFERENT_LETTERS
