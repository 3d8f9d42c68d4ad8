"""From the recogniser's probabilities to words, each with the columns that it covers."""

import unicodedata
from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from docmill.extraction.ocr.languages import ALPHABETS
from docmill.extraction.ocr.page import Array
from docmill.extraction.ocr.strips import Strip

_SPACE = 0.6  # in heights of the capitals
_OWN_LETTER, _FOREIGN = 5.0, 0.2
_OWN_RARE_LETTER = 100.0  # beyond Latin-1: the model has seen few of those


class Letter(NamedTuple):
    text: str
    column: float  # of the strip, somewhere within the letter
    confidence: float
    space: float  # the probability of a space before it
    missed: float  # that of a letter before it, which the best path left out
    digit: tuple[str, float]  # the likeliest digit in its place, and how likely that is
    capital: float  # how likely it is that, if the letter has two cases


class Span(NamedTuple):
    """A word, and the columns of the strip that it covers."""

    letters: Sequence[Letter]
    left: float
    right: float

    @property
    def text(self) -> str:
        return unicodedata.normalize("NFC", "".join(letter.text for letter in self.letters))


class Alphabet:
    """The recogniser's classes: CTC's blank, its characters, and the space.

    The model knows no language, and wavers between å, â and á. The configured languages tip such a balance, and
    no more: a foreign name that is clearly printed keeps its accents.
    """

    def __init__(self, characters: Sequence[str], languages: Sequence[str]) -> None:
        self._characters = characters
        self._digits = [index for index, character in enumerate(characters) if character in set("0123456789")] or [0]
        self._prior = np.ones(len(characters), np.float32)
        if all(code in ALPHABETS for code in languages):
            own = "".join(ALPHABETS[code] + ALPHABETS[code].upper() for code in languages)
            for index, character in enumerate(characters):
                if not character.isascii() and unicodedata.category(character) != "Sc":
                    weight = _OWN_LETTER if character <= "\xff" else _OWN_RARE_LETTER
                    self._prior[index] = weight if unicodedata.normalize("NFC", character) in own else _FOREIGN
        classes = {character: index for index, character in enumerate(characters)}
        self._cases = [(classes.get(c.lower(), i), classes.get(c.upper(), i)) for i, c in enumerate(characters)]

    def decode(self, probabilities: Array, left: int, right: int) -> list[Letter]:
        """CTC's best path through frames that cover the columns from `left` to `right`."""
        # The prior shares out what the characters have between them, and leaves the blank and the space alone.
        weighted = probabilities[:, 1:-1] * self._prior[1:-1]
        choice = weighted.argmax(axis=1) + 1
        something = 1 - probabilities[:, 0] - probabilities[:, -1]
        best = np.where(something > probabilities[:, [0, -1]].max(axis=1), choice, 0)
        sure = probabilities[np.arange(len(best)), choice].tolist()
        spaces, unwritten = probabilities[:, -1].tolist(), something.tolist()
        digits = probabilities[:, self._digits]
        digit_at, digit_sure = digits.argmax(axis=1).tolist(), digits.max(axis=1).tolist()
        edges = [0, *(np.flatnonzero(np.diff(best)) + 1).tolist(), len(best)]
        letters, since = [], 0
        for start, end in pairwise(edges):
            if best[start] and not (text := self._characters[best[start]]).isspace():
                column = left + (start + end) / 2 * (right - left) / len(best)
                space = max(spaces[since:start], default=0.0)
                missed = max(unwritten[since + 1 : start - 1] if since and start > 1 else (), default=0.0)
                peak = max(range(start, end), key=sure.__getitem__)
                digit = self._characters[self._digits[digit_at[peak]]], digit_sure[peak]
                small, capital = (float(probabilities[peak, case]) + 1e-9 for case in self._cases[best[start]])
                letters.append(Letter(text, column, sure[peak], space, missed, digit, capital / (small + capital)))
                since = end
        return letters


def confidence(letters: Sequence[Letter]) -> float:
    return sum(letter.confidence for letter in letters) / len(letters) if letters else 0.0


def words(letters: Sequence[Letter], strip: Strip) -> list[Span]:
    """Cut a line at its spaces. The recogniser often leaves one out, so the white between letters has a say."""
    if not letters:
        return []
    edges = np.flatnonzero(np.diff(strip.inked, prepend=False, append=False)).tolist() or [strip.left, strip.right]
    whites = list(zip(edges[1:-1:2], edges[2:-1:2], strict=True))
    passed = [bisect(whites, 2 * letter.column, key=sum) for letter in letters]  # by their middles
    gaps = [
        max(whites[first:last], key=lambda white: white[1] - white[0], default=((one.column + other.column) / 2,) * 2)
        for (one, first), (other, last) in pairwise(zip(letters, passed, strict=True))
    ]
    widths = [(end - start) / strip.size for start, end in gaps]
    usual = sorted(widths)[round(0.4 * (len(widths) - 1))] if len(widths) > 2 else 0.1
    spans, first, left = [], 0, float(strip.left)
    for index, (gap, width) in enumerate(zip(gaps, widths, strict=True), 1):
        if _is_space(letters[index - 1], letters[index], width - usual):
            spans.append(Span(letters[first:index], left, max(gap[0], left + 1)))
            first, left = index, gap[1]
    return [*spans, Span(letters[first:], left, max(strip.right, left + 1))]


def with_narrow_spaces(line: Sequence[Span], size: float) -> list[Span]:
    """A till's space is as wide as its letters, and would pass for a gap between cells. The words take it in."""
    spans = list(line)
    if (steps := sum(len(span.letters) - 1 for span in line)) < 3:
        return spans
    pitch = sum(span.letters[-1].column - span.letters[0].column for span in line) / steps
    for index, (before, after) in enumerate(pairwise(line)):
        white, stride = after.left - before.right, after.letters[0].column - before.letters[-1].column
        numbers = before.letters[-1].text.isdigit() and after.letters[0].text.isdigit()
        if stride < 2.5 * pitch and _SPACE * size < white < 2 * pitch and not numbers:
            excess = (white - _SPACE * size) / 2
            spans[index] = spans[index]._replace(right=before.right + excess)
            spans[index + 1] = after._replace(left=after.left - excess)
    return spans


def _is_space(before: Letter, after: Letter, white: float) -> bool:
    """`white` is how much wider than usual the gap is, in capitals' heights."""
    return after.space > 0.5 or (after.space > 0.02 and white > 0.35) or white > 0.8
