"""Drops case and accents, so that labels are found however they are printed."""

import re
import unicodedata

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_LETTERS_WITHOUT_BASE = {"ø": "o", "æ": "a", "œ": "o", "ł": "l", "đ": "d", "ß": "s", "ı": "i", "º": "°", "№": "#"}
_PUNCTUATION = {"’": "'", "–": "-", "—": "-", "−": "-", "‑": "-", "\xa0": " ", "\u202f": " ", "：": ":"}


class _FoldedCharacters(dict[int, str]):
    """A table for `str.translate` that gives each character in lower case and without its accent."""

    def __missing__(self, code: int) -> str:
        lower = chr(code).lower()[0]
        self[code] = (
            _LETTERS_WITHOUT_BASE.get(lower) or _PUNCTUATION.get(lower) or unicodedata.normalize("NFD", lower)[0]
        )
        return self[code]


_FOLDED = _FoldedCharacters()


def fold(text: str) -> str:
    """Drop case and accents. The length stays, so a place in the result is the same place in the text."""
    # Most characters are ASCII, for which `lower` is many times quicker than the table.
    return _NOT_ASCII.sub(lambda match: match[0].translate(_FOLDED), text).replace("\t", " ").lower()
