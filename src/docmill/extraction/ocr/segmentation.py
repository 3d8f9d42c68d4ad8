"""Word segmentation: split a line's characters into words, each with the columns that it covers."""

import re
import statistics
import unicodedata
from bisect import bisect
from collections.abc import Iterable, Sequence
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
_SPACE_WIDTH_IN_NUMBER = 0.4  # Between digits, its limit is lower.
_MIN_PITCH_SAMPLES = 3
_MIN_GRID_FIT = 0.8  # This is 1 if all letters stand exactly on a grid, and 0 if they stand anywhere.
# These are in pitches.
_MAX_GRID_OFFSET = 0.2
_MIN_EMPTY_CELL = 0.9
_MAX_SINGLE_SPACE_ADVANCE = 2.5  # In a monospaced font, letters are 2 pitches apart across one space, and 3 across two.
_MIN_WIDE_SPACE = 0.8  # The gap between words is about 1.1 in a monospaced font, and 0.6 in a proportional one.
_MAX_SPACE_BETWEEN_DIGITS = 1.5  # Two spaces leave a gap of 2 or more.
_MIN_SPACE_SAMPLES = 5
_ENDS_IN_DECIMALS = re.compile(r"[.,]\d\d$")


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
    gaps = gaps_between(characters, crop)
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


def has_wide_spaces(lines: Iterable[Sequence[WordSpan]]) -> bool:
    """Say whether the usual space beside a page's letters is as wide as a monospaced font's."""
    gaps = [
        (after.left - before.right) / pitch
        for line in lines
        if (pitch := _pitch(line))
        for before, after in pairwise(line)
        if not _is_between_digits(before, after) and _is_one_advance(before, after, pitch)
    ]
    return len(gaps) >= _MIN_SPACE_SAMPLES and statistics.median(gaps) > _MIN_WIDE_SPACE


def narrow_monospaced_spaces(line: Sequence[WordSpan], crop: LineCrop, *, among_wide_spaces: bool) -> list[WordSpan]:
    """Widen the words on each side of a monospaced space, which the layout would take for a gap between cells."""
    words = list(line)
    pitch = _pitch(line)
    for index, (before, after) in enumerate(pairwise(line)):
        gap = after.left - before.right
        between_digits = _is_between_digits(before, after)
        space = (_SPACE_WIDTH_IN_NUMBER if between_digits else _SPACE_WIDTH) * crop.cap_height
        if not space < gap < 2 * pitch:
            continue
        # Two amounts in neighbouring cells must not become one, so a space between digits needs stronger evidence.
        if between_digits:
            is_narrow = gap < _MAX_SPACE_BETWEEN_DIGITS * pitch
            is_single = among_wide_spaces and is_narrow and not _ENDS_IN_DECIMALS.search(before.text)
        else:
            is_single = _is_one_advance(before, after, pitch)
        if is_single or _fill_a_grid(before, after, crop):
            growth = (gap - space) / 2
            words[index] = words[index]._replace(right=before.right + growth)
            words[index + 1] = after._replace(left=after.left - growth)
    return words


def _pitch(line: Sequence[WordSpan]) -> float:
    """Return the mean distance from one letter of a word to the next, or 0 if the line has too few."""
    advances = sum(len(word.characters) - 1 for word in line)
    if advances < _MIN_PITCH_SAMPLES:
        return 0.0
    return sum(word.characters[-1].column - word.characters[0].column for word in line) / advances


def _is_between_digits(before: WordSpan, after: WordSpan) -> bool:
    return before.characters[-1].text.isdigit() and after.characters[0].text.isdigit()


def _is_one_advance(before: WordSpan, after: WordSpan, pitch: float) -> bool:
    return after.characters[0].column - before.characters[-1].column < _MAX_SINGLE_SPACE_ADVANCE * pitch


def _fill_a_grid(before: WordSpan, after: WordSpan, crop: LineCrop) -> bool:
    """Say whether the ink of two words stands in the middles of equal cells, with one empty cell between the words."""
    runs = np.reshape(crop.ink_edges, (-1, 2))
    runs = runs[(runs[:, 0] >= before.left) & (runs[:, 1] <= after.right)]
    advances = len(before.characters) + len(after.characters)
    if len(runs) < _MIN_PITCH_SAMPLES:
        return False
    centres = runs.mean(axis=1)
    pitch = (centres[-1] - centres[0]) / advances
    # Letters that touch share a run, whose middle lies between two cells if they are an even number.
    letters = np.ceil((runs[:, 1] - runs[:, 0]) / pitch - _MAX_GRID_OFFSET)
    cells = (centres - centres[0]) / pitch + (np.maximum(letters, 1) - 1) / 2
    fit = abs(np.exp(2j * np.pi * cells).mean())
    return bool(fit > _MIN_GRID_FIT and after.left - before.right > _MIN_EMPTY_CELL * pitch)


def gaps_between(characters: Sequence[Character], crop: LineCrop) -> list[tuple[float, float]]:
    """Return the widest run of blank columns between each pair of characters. It is empty where the two touch."""
    edges = crop.ink_edges
    blanks = list(zip(edges[1:-1:2], edges[2:-1:2], strict=True))
    # A blank run lies before a character if its middle does.
    middles = [(start + end) / 2 for start, end in blanks]
    blanks_before = [bisect(middles, character.column) for character in characters]
    gaps = []
    for (one, first), (other, last) in pairwise(zip(characters, blanks_before, strict=True)):
        middle = (one.column + other.column) / 2
        gaps.append(max(blanks[first:last], key=lambda blank: blank[1] - blank[0], default=(middle, middle)))
    return gaps


def _is_space(probability: float, excess: float) -> bool:
    if probability > _LIKELY_SPACE:
        return True
    return excess > (_WIDE_EXCESS if probability > _POSSIBLE_SPACE else _CERTAIN_EXCESS)
