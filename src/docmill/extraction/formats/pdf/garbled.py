"""Finds garbled words: those whose font does not say which letters they are."""

import re
import string
from itertools import compress
from typing import NamedTuple

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf import batch_calls, code_points
from docmill.extraction.formats.pdf.batch_calls import FONT_BYTES, TYPE, Addresses
from docmill.extraction.formats.pdf.document import PdfPage
from docmill.extraction.formats.pdf.oriented_words import OrientedWords
from docmill.extraction.layout.arrays import Flags, Ints

_MIN_WORD_LENGTH = 3  # Bullets, ticks and mathematical signs stand alone, and are seldom mapped.
_MAX_HARMLESS_LENGTH = 6  # A couple of short unmapped words do not condemn their whole font.
_MAX_HARMLESS_SHARE = 0.2  # Nor does a font whose text is mostly mapped.
_MAX_HARMLESS_WORDS = 3  # Nor do a few odd signs, however often they come, unless they exceed the next share.
_MAX_MEANINGLESS_SHARE = 0.4
_MIN_ASCII_SHARE = 0.6  # With no map, PDFium gives the font's own codes. In old files those are often correct ASCII.
_MIN_LOWER_CASE_SHARE = 0.3  # Codes that only number the glyphs can pass for capitals and digits, but not for prose.
_MIN_PITCH = 0.17  # In font sizes. Even an i is wider, so the letters of a narrower word are not of that size.
_MAX_SIGN_SHARE = 0.2  # Real text has fewer rare signs than this share, or else few different ones.
_MIN_DIFFERENT_SIGNS = 5
_MIN_BRACKETS = 10  # Source code has many rare signs too, but it has this many brackets, and most are in pairs.
_MIN_PAIRED_SHARE = 0.8
_MIN_VOWEL_SHARE = 0.2  # Languages in Latin script have about twice this share of vowels.
_MIN_LETTERS = 80  # Fewer letters, or fewer different ones, may be abbreviations or codes.
_MIN_DIFFERENT_LETTERS = 18


def _all_but(characters: str) -> bytes:
    return bytes(set(range(256)).difference(characters.encode()))


_MEANINGLESS = re.compile("[\ue000-\uf8ff\ufffd\U000f0000-\U0010fffd]")
_MEANINGLESS_IN_WORD = re.compile(_MEANINGLESS.pattern + "(?:[^ ]|(?<=[^ ].))")
_SWAPPED = re.compile("[" + "".join(chr(code << 8) for code in range(ord("!"), ord("~"))) + "]{4,}")
_NOT_LOWER_CASE = _all_but(string.ascii_lowercase)
_NOT_LETTERS = _all_but(string.ascii_letters)
_NOT_VOWELS = _all_but("aeiouyAEIOUY")
_NOT_COMMON = _all_but(string.ascii_letters + string.digits + ".,-")
_NOT_RARE = _all_but("!\"#&';<>?@[\\]^`{}~")


class Garbled(NamedTuple):
    """The words of a page that cannot be trusted."""

    flags: list[Flags]  # For each word of each group.
    is_certain: bool  # If not, the words only look odd, and OCR may confirm them.


def find_garbled(page: PdfPage, groups: list[OrientedWords], text: str, *, is_repaired: bool) -> Garbled | None:
    """Return None if no word is garbled. `text` is all the words, joined.

    `is_repaired` says that the page's codes were found to be Windows-1252, which is right for unmapped ones too.
    """
    text_page = page.text
    unmapped_characters = np.empty(0, np.intp) if is_repaired else batch_calls.unmapped(text_page)
    is_odd = _is_gibberish(text) or _has_swapped_bytes(text) or len(_type_3_objects(page)) > 0
    has_meaningless = _has_meaningless(text)
    if not (is_odd or has_meaningless or len(unmapped_characters)):
        return None
    texts = [word for group in groups for word in group.texts]
    if not (is_odd or len(unmapped_characters) or _MEANINGLESS_IN_WORD.search(" ".join(texts))):
        return None  # There are only bullets.
    characters = np.concatenate([group.characters for group in groups]).astype(np.intp)
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    unmapped = np.isin(characters, unmapped_characters)
    # With no map, PDFium gives a glyph's number as its code, and that can pass for a letter.
    codes = np.array([pdfium.FPDFText_GetUnicode(text_page, i) for i in unmapped_characters.tolist()], np.uint32)
    misnamed = unmapped_characters[np.isin(code_points.kinds(codes), (code_points.ORDINARY, code_points.MARK))]
    # A word's characters nearly always follow its first one in the text page.
    has_misnamed = misnamed.searchsorted(characters + lengths) > misnamed.searchsorted(characters)
    # Unnamed glyphs all become U+FFFD, but their codes tell a number from a row of dots.
    changes = unmapped_characters[1:][(np.diff(unmapped_characters) == 1) & (codes[1:] != codes[:-1])]
    is_varied = (
        changes.searchsorted(characters + lengths) - changes.searchsorted(characters + 1) >= _MIN_WORD_LENGTH - 1
    )
    lacking = _may_lack_letters(page, groups, characters, lengths)
    fonts = batch_calls.fonts(text_page, characters)
    garbled = np.zeros(len(texts), np.bool_)
    is_certain = False
    is_suspect = unmapped | has_misnamed | is_odd
    if has_meaningless:
        is_suspect[[i for i, word in enumerate(texts) if not word.isascii() and _MEANINGLESS.search(word)]] = True
    for font in set(fonts[is_suspect].tolist()):
        words = (fonts == font).nonzero()[0]
        own = [texts[i] for i in words.tolist()]
        if _has_swapped_bytes("".join(own)) or lengths[words][lacking[words]].sum() > lengths[words].sum() / 2:
            garbled[words] = True
            is_certain = True
        elif _is_font_garbled(own, unmapped[words], has_misnamed[words]):
            garbled[words] = True
        elif (broken := _find_broken_words(own, has_misnamed[words], is_varied[words])).any():
            garbled[words] = broken
            is_certain = True
    if not garbled.any():
        return None
    is_certain = is_certain or any(_has_meaningless(texts[i]) for i in garbled.nonzero()[0].tolist())
    return Garbled(np.split(garbled, np.cumsum([len(group.texts) for group in groups])[:-1]), is_certain)


def mark_unknown(word: str) -> str:
    """Write the characters of a garbled word that mean nothing as U+FFFD, or all of it if none can be told apart."""
    return _MEANINGLESS.sub("\ufffd", word) if _has_meaningless(word) else "\ufffd"


def _has_meaningless(text: str) -> bool:
    return not text.isascii() and _MEANINGLESS.search(text) is not None


def _has_swapped_bytes(text: str) -> bool:
    """Tell whether Latin letters have their two bytes the wrong way round, which makes most of them Chinese."""
    is_mostly_latin_1 = len(text) - len(text.encode("latin-1", "ignore")) <= _MIN_WORD_LENGTH
    return not is_mostly_latin_1 and any(len(set(run)) >= _MIN_WORD_LENGTH for run in _SWAPPED.findall(text))


def _type_3_objects(page: PdfPage) -> Addresses:
    columns = page.objects.columns
    is_type_3: Flags = (columns[TYPE] == pdfium.FPDF_PAGEOBJ_TEXT) & (columns[FONT_BYTES] == 0)
    return page.objects.addresses[is_type_3]


def _may_lack_letters(page: PdfPage, groups: list[OrientedWords], characters: Ints, lengths: Ints) -> Flags:
    """Flag the words in a Type 3 font whose letters are far smaller than the size that it is set in.

    PDFium drops a letter that repeats another within 7% of that size, so that 600 becomes 60.
    """
    if not len(type_3 := _type_3_objects(page)):
        return np.zeros(len(characters), np.bool_)
    _, matrices, sizes = batch_calls.styles(page.text, characters)
    widths = np.concatenate([group.boxes[2] - group.boxes[0] for group in groups])
    is_small: Flags = widths < _MIN_PITCH * lengths * sizes * np.hypot(matrices[:, 0], matrices[:, 1])
    return is_small & np.isin(batch_calls.owners(page.text, characters), type_3)


def _find_broken_words(texts: list[str], unmapped: Flags, is_varied: Flags) -> Flags:
    """Flag the words with an unnamed letter or digit, in a font that is otherwise right."""
    is_mostly_mapped = int(unmapped.sum()) <= len(texts) / 2
    pairs = zip(texts, unmapped.tolist(), strict=True)
    broken = np.array([_is_broken(word, no_map and is_mostly_mapped) for word, no_map in pairs])
    broken |= is_varied & np.array([set(word) == {"\ufffd"} for word in texts])
    if broken.any():  # Then the same glyphs are no bullets in other words either.
        unnamed = set(_MEANINGLESS.findall("".join(compress(texts, broken))))
        broken |= np.array([not unnamed.isdisjoint(word) for word in texts])
    return broken


def _is_broken(word: str, has_unmapped: bool) -> bool:
    if not _has_meaningless(word):
        return has_unmapped and len(word) >= _MIN_WORD_LENGTH and any(map(str.isalnum, word))
    if _MEANINGLESS.match(word) and word[1:2].isalpha() and not _has_meaningless(word[1:]):
        return False  # This may be a bullet or a sign with no space after it.
    return any(map(str.isalnum, word)) or len(set(word)) > 1


def _suspect_words(texts: list[str], unmapped: Flags) -> list[str]:
    pairs = zip(texts, unmapped.tolist(), strict=True)
    return [word for word, no_map in pairs if len(word) >= _MIN_WORD_LENGTH and (no_map or _has_meaningless(word))]


def _is_font_garbled(texts: list[str], unmapped: Flags, has_misnamed: Flags) -> bool:
    text = "".join(texts)
    if _is_gibberish(text):
        return True
    data = text.encode()
    is_ascii = len(data.translate(None, _NOT_COMMON)) > _MIN_ASCII_SHARE * len(text)
    is_prose = is_ascii and len(data.translate(None, _NOT_LOWER_CASE)) > _MIN_LOWER_CASE_SHARE * len(text)
    if (
        not is_prose
        and unmapped.all()
        and any(len(set(word)) >= _MIN_WORD_LENGTH for word in compress(texts, has_misnamed))
    ):
        return True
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
