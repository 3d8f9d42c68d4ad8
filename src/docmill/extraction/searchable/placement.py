"""Decides where each word from OCR is drawn, so that it lies on its print and PDF readers still see whole lines.

Readers rebuild words and lines from positions alone. Poppler cuts a slanted word into pieces, so each is level, or
turned by a quarter. It also ends a line whose baseline has moved by half the font size, so lines are levelled a little.
"""

import cmath
import itertools
import math
from collections.abc import Iterator, Sequence
from statistics import median, mode
from typing import NamedTuple

from pikepdf import Matrix

from docmill.extraction.searchable.font import ASCENT, DESCENT
from docmill.extraction.words import Word

_MIN_SIDE = 0.1  # In points. A word with no width or height would have no valid matrix.
_SAME_SIZE = 0.25  # Viewers begin a new paragraph where the size changes, and OCR's heights vary by this share.
_MAX_ROOM_FOR_SLANT = 0.1  # In word heights. With much more, close lines would overlap.
# These are in font sizes.
_SAME_LINE = 0.5
_MAX_DRIFT = 0.25  # Readers keep a line whole if its baselines differ by no more than this.
_MIN_SHIFT = 0.1  # OCR's baselines are this imprecise, so any word may be moved this far up or down.
_MAX_SHIFT = 0.4  # A word that is moved this far still covers two thirds of its print.
_MIN_WORD_GAP = 0.2


class Placement(NamedTuple):
    """Where a word is drawn.

    `direction` is the way that it reads, as a complex number: 1, 1j, -1 or -1j. `start` is measured in that direction,
    and `baseline` towards the top of the word. `slope` is how much its print rises for each point of its length.
    """

    text: str
    direction: complex
    start: float
    baseline: float
    width: float
    size: float
    slope: float

    @property
    def origin(self) -> complex:
        """The point of the page at which the word's baseline begins."""
        return complex(self.start, self.baseline) * self.direction

    @property
    def middle(self) -> float:
        return self.start + self.width / 2


def place_words(words: Sequence[Word], to_page: Matrix) -> Iterator[Placement]:
    """`words` are in reading order, and `to_page` maps their corners to the page's own coordinates."""
    placements = _with_usual_size([_on_print(word, to_page) for word in words])
    for line in _lines(placements):
        yield from _separated(_levelled(line))


def print_direction(words: Sequence[Word], to_page: Matrix) -> tuple[complex, float]:
    """Return the `direction` in which most of the words read, and by how many degrees they rise from it."""
    placements = [_on_print(word, to_page) for word in words]
    slope = median(word.slope for word in placements)
    return mode(word.direction for word in placements), math.degrees(math.atan(slope))


def _on_print(word: Word, to_page: Matrix) -> Placement:
    """Centre the word on its print, at the nearest quarter turn."""
    assert word._corners
    corners = [complex(*to_page.transform((x, y))) for x, y in word._corners]
    quarter_turns = round(cmath.phase(corners[1] - corners[0]) / (math.pi / 2))
    direction = 1j**quarter_turns
    top_left, top_right, bottom_right, bottom_left = (corner / direction for corner in corners)
    centre = (top_left + top_right + bottom_right + bottom_left) / 4
    width = max((top_right - top_left).real, _MIN_SIDE)
    height = max(abs(top_left - bottom_left), _MIN_SIDE)
    rise = (top_right - top_left).imag
    # A level box needs more height to hold slanted print.
    size = (height + min(abs(rise), _MAX_ROOM_FOR_SLANT * height)) / (ASCENT + DESCENT)
    baseline = centre.imag - (ASCENT - DESCENT) / 2 * size
    return Placement(word.text, direction, centre.real - width / 2, baseline, width, size, rise / width)


def _with_usual_size(words: list[Placement]) -> list[Placement]:
    """Give words one size, where they differ only by OCR's imprecision."""
    usual = median(word.size for word in words)
    return [word._replace(size=usual) if abs(word.size - usual) < _SAME_SIZE * usual else word for word in words]


def _lines(words: list[Placement]) -> list[list[Placement]]:
    """A word goes on with a line if it stands after the previous word, as high as the page's skew leads to expect."""
    slope = median(word.slope for word in words)
    lines = [[words[0]]]
    for previous, word in itertools.pairwise(words):
        expected_baseline = previous.baseline + slope * (word.middle - previous.middle)
        is_after = word.direction == previous.direction and word.start > previous.start
        if not (is_after and abs(word.baseline - expected_baseline) < _SAME_LINE * word.size):
            lines.append([])
        lines[-1].append(word)
    return lines


def _levelled(line: list[Placement]) -> list[Placement]:
    """Move each word towards the middle of its line's baselines, no further than it takes to keep the line whole."""
    baselines = [word.baseline for word in line]
    level = (min(baselines) + max(baselines)) / 2
    needed_shift = (max(baselines) - min(baselines) - _MAX_DRIFT * min(word.size for word in line)) / 2
    moved = []
    for word in line:
        max_shift = min(max(needed_shift, _MIN_SHIFT * word.size), _MAX_SHIFT * word.size)
        moved.append(word._replace(baseline=min(max(level, word.baseline - max_shift), word.baseline + max_shift)))
    return moved


def _separated(line: list[Placement]) -> Iterator[Placement]:
    """Shorten a word that touches the next one, by half at most. Readers would take the two for one word."""
    for word, following in itertools.pairwise(line):
        room = following.start - word.start - _MIN_WORD_GAP * word.size
        yield word._replace(width=min(word.width, max(room, word.width / 2)))
    yield line[-1]
