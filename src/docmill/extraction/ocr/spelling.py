"""From the recogniser's probabilities to words, each with the columns that it covers."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from docmill.extraction.ocr.page import Array
from docmill.extraction.ocr.strips import Strip


class Letter(NamedTuple):
    text: str
    column: float  # of the strip, somewhere within the letter
    confidence: float
    space: float  # the probability of a space before it


class Span(NamedTuple):
    text: str
    left: float
    right: float
    confidence: float


def decode(probabilities: Array, characters: Sequence[str], width: int) -> list[Letter]:
    """CTC's best path. Class 0 is the blank and the last is the space; `width` is that of the strip."""
    best = probabilities.argmax(axis=1)
    sure = probabilities.max(axis=1).tolist()
    spaces = probabilities[:, -1].tolist()
    edges = [0, *(np.flatnonzero(np.diff(best)) + 1).tolist(), len(best)]
    letters, since = [], 0
    for start, end in pairwise(edges):
        if best[start] and not (text := characters[best[start]]).isspace():
            column = (start + end) / 2 * width / len(best)
            letters.append(Letter(text, column, max(sure[start:end]), max(spaces[since:start], default=0.0)))
            since = end
    return letters


def confidence(letters: Sequence[Letter]) -> float:
    return sum(letter.confidence for letter in letters) / len(letters) if letters else 0.0


def words(letters: Sequence[Letter], strip: Strip) -> list[Span]:
    size = strip.baseline - strip.top
    edges = np.flatnonzero(np.diff(strip.inked, prepend=False, append=False)).tolist() or [0, len(strip.inked)]
    gaps = list(zip(edges[1:-1:2], edges[2:-1:2], strict=True))
    spans, start, left = [], 0, float(edges[0])
    for index, (before, after) in enumerate(pairwise(letters), 1):
        if after.space > 0.45:
            gap = _gap(gaps, before.column, after.column)
            spans.append(_span(letters[start:index], left, gap[0]))
            start, left = index, gap[1]
    return [*spans, _span(letters[start:], left, edges[-1])]


def _gap(gaps: list[tuple[float, float]], start: float, end: float) -> tuple[float, float]:
    between = [gap for gap in gaps if start < (gap[0] + gap[1]) / 2 <= end]
    return max(between, key=lambda gap: gap[1] - gap[0], default=((start + end) / 2,) * 2)


def _span(letters: Sequence[Letter], left: float, right: float) -> Span:
    text = unicodedata.normalize("NFC", "".join(letter.text for letter in letters))
    return Span(text, left, max(right, left + 1), confidence(letters))
