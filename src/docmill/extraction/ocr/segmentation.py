"""Word segmentation: split a line's characters into words, each with the columns that it covers."""

import unicodedata
from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from docmill.extraction.ocr.ctc import Character
from docmill.extraction.ocr.line_crop import LineCrop

# Widths are in cap heights. A gap's excess is how much wider it is than the line's usual gap between letters.
_USUAL_GAP_QUANTILE = 0.4  # This is below the median, because some of the gaps are spaces.
_DEFAULT_GAP = 0.1  # This serves for a line with too few gaps to measure.
_LIKELY_SPACE = 0.5  # The recognizer's probability of a space decides alone above this.
_POSSIBLE_SPACE = 0.02  # Above this, it counts if the gap is wide as well.
_WIDE_EXCESS = 0.35
_CERTAIN_EXCESS = 0.8  # Such a gap is a space, whatever the recognizer says.
_SPACE_WIDTH = 0.6  # The layout takes a gap of this width for a single space.
_MIN_PITCH_SAMPLES = 3
_MAX_SINGLE_SPACE_ADVANCE = 2.5  # In a monospaced font, letters are 2 pitches apart across one space, and 3 across two.


class WordSpan(NamedTuple):
    """A word's characters, and the columns of the line crop that it covers."""

    characters: Sequence[Character]
    left: float
    right: float

    @property
    def text(self) -> str:
        return unicodedata.normalize("NFC", "".join(character.text for character in self.characters))


def split_words(characters: Sequence[Character], crop: LineCrop) -> list[WordSpan]:
    """Split a line at its spaces. The recognizer often leaves one out, so the gaps in the ink count too."""
    if not characters:
        return []
    gaps = _gaps_between(characters, crop)
    widths = [(end - start) / crop.cap_height for start, end in gaps]
    usual = sorted(widths)[round(_USUAL_GAP_QUANTILE * (len(widths) - 1))] if len(widths) > 2 else _DEFAULT_GAP
    words = []
    first = 0
    left = float(crop.left)
    for index, (gap, width) in enumerate(zip(gaps, widths, strict=True), 1):
        if _is_space(characters[index].space_before, width - usual):
            words.append(WordSpan(characters[first:index], left, max(gap[0], left + 1)))
            first = index
            left = gap[1]
    return [*words, WordSpan(characters[first:], left, max(crop.right, left + 1))]


def narrow_monospaced_spaces(line: Sequence[WordSpan], cap_height: float) -> list[WordSpan]:
    """Widen the words on each side of a monospaced space, which the layout would take for a gap between cells."""
    words = list(line)
    advances = sum(len(word.characters) - 1 for word in line)
    if advances < _MIN_PITCH_SAMPLES:
        return words
    pitch = sum(word.characters[-1].column - word.characters[0].column for word in line) / advances
    for index, (before, after) in enumerate(pairwise(line)):
        gap = after.left - before.right
        advance = after.characters[0].column - before.characters[-1].column
        between_digits = before.characters[-1].text.isdigit() and after.characters[0].text.isdigit()
        is_single_space = advance < _MAX_SINGLE_SPACE_ADVANCE * pitch and _SPACE_WIDTH * cap_height < gap < 2 * pitch
        if is_single_space and not between_digits:
            growth = (gap - _SPACE_WIDTH * cap_height) / 2
            words[index] = words[index]._replace(right=before.right + growth)
            words[index + 1] = after._replace(left=after.left - growth)
    return words


def _gaps_between(characters: Sequence[Character], crop: LineCrop) -> list[tuple[float, float]]:
    """Return the widest run of blank columns between each pair of characters. It is empty where the two touch."""
    edges = np.flatnonzero(np.diff(crop.has_ink, prepend=False, append=False)).tolist()
    blanks = list(zip(edges[1:-1:2], edges[2:-1:2], strict=True))
    # A blank run lies before a character if its middle does.
    blanks_before = [bisect(blanks, 2 * character.column, key=sum) for character in characters]
    gaps = []
    for (one, first), (other, last) in pairwise(zip(characters, blanks_before, strict=True)):
        middle = (one.column + other.column) / 2
        gaps.append(max(blanks[first:last], key=lambda blank: blank[1] - blank[0], default=(middle, middle)))
    return gaps


def _is_space(probability: float, excess: float) -> bool:
    if probability > _LIKELY_SPACE:
        return True
    return excess > (_WIDE_EXCESS if probability > _POSSIBLE_SPACE else _CERTAIN_EXCESS)
