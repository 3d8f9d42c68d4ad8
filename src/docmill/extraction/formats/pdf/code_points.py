"""Classifies code points, and normalizes text to the letters that a reader would type."""

import re
import sys
import unicodedata

import numpy as np
from numpy.typing import NDArray

ORDINARY, WHITE_SPACE, INVISIBLE, MEANINGLESS, MARK, RIGHT_TO_LEFT = range(6)

# Programs such as TeX draw these accents over a letter as glyphs of their own. Each maps to its combining form.
ACCENTS = dict(
    zip("`¨¯´¸ˆˇ˘˙˚˛˜˝", "\u0300\u0308\u0304\u0301\u0327\u0302\u030c\u0306\u0307\u030a\u0328\u0303\u030b", strict=True)
)

_INVALID = sys.maxunicode + 1  # The table's last entry stands for every number that is no code point.
# A later range overrides an earlier one.
_RANGES = {
    MEANINGLESS: [(0, 0x1F), (0x7F, 0x9F), (0xE000, 0xF8FF), (0xFFFD, 0xFFFD)],
    WHITE_SPACE: [
        *[(9, 10), (13, 13), (32, 32), (0xA0, 0xA0), (0x1680, 0x1680), (0x2000, 0x200A), (0x2028, 0x2029)],
        *[(0x202F, 0x202F), (0x205F, 0x205F), (0x3000, 0x3000), (0xF020, 0xF020)],
    ],
    INVISIBLE: [(0x200B, 0x200B), (0x200E, 0x200F), (0x202A, 0x202E), (0x2060, 0x2069), (0xFEFF, 0xFEFF)],
    RIGHT_TO_LEFT: [(0x5D0, 0x5FF), (0x620, 0x64A), (0x66E, 0x6EF), (0x6FA, 0x8FF), (0xFB1D, 0xFDFF), (0xFE70, 0xFEFC)],
    MARK: [(0x300, 0x36F), (0x591, 0x5BD), (0x5C1, 0x5C2), (0x64B, 0x65F), *((ord(a), ord(a)) for a in ACCENTS)],
    # PDFium gives a hyphen at the end of a line as the code 2. Symbol fonts have their bullets in the range.
    ORDINARY: [(2, 2), (0xF030, 0xF0FF)],
}
KINDS = np.zeros(_INVALID + 1, np.uint8)
KINDS[_INVALID] = INVISIBLE
for _kind, _ranges in _RANGES.items():
    for _first, _last in _ranges:
        KINDS[_first : _last + 1] = _kind

_SPECIAL = re.compile("[\0-\t\v-\x1f\x7f-\x9f\xad\ud800-\udfff\uf0a7\uf0b7\ufb00-\ufdff\ufe70-\ufefc\ufffe\uffff]+")
_HYPHENS = "\u2010\u2011\u2212"  # The hyphen, the non-breaking hyphen and the minus sign. Users' patterns expect "-".
_EVERY_HYPHEN = "-\xad\u2010"  # macOS names one glyph by all the characters that it stands for.
_PLAIN_BYTES = b"\n" + bytes(range(ord(" "), ord("~") + 1))
# Symbol and Wingdings have their bullets among the private codes.
_REPLACEMENTS = {"\xad": "-", "\ufffe": "-", "\uffff": "\ufffd", "\uf0a7": "▪", "\uf0b7": "•"}


def kinds(codes: NDArray[np.uint32]) -> NDArray[np.uint8]:
    return KINDS.take(codes, mode="clip")


def normalize(text: str) -> str:
    """Expand ligatures, compose accents, and replace every control character but the line feed."""
    text = text.replace("\x02", "-")
    # Most characters are printable ASCII, and need none of the slower checks.
    others = text.encode(errors="surrogatepass").translate(None, _PLAIN_BYTES).decode(errors="surrogatepass")
    if not others:
        return text
    if "\xad" in others:
        text = text.replace(_EVERY_HYPHEN, "-")
    for hyphen in _HYPHENS:
        if hyphen in others:
            text = text.replace(hyphen, "-")
    if _SPECIAL.search(others):
        text = _SPECIAL.sub(_replace_special, text)
    return unicodedata.normalize("NFC", text)


def _replace_special(match: re.Match[str]) -> str:
    with_surrogates_joined = match[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return "".join(map(_replacement, with_surrogates_joined))


def _replacement(character: str) -> str:
    if character in _REPLACEMENTS:
        return _REPLACEMENTS[character]
    if character < "\xa0":
        return "\ufffd"
    return unicodedata.normalize("NFKC", character).replace(" ", "") if character < "\uffff" else character
