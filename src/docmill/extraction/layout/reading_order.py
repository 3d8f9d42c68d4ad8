"""Finds the reading order: it splits a page at the gutters between columns of prose, and leaves tables whole."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from docmill.extraction.layout.arrays import Flags, Floats, Ints, group_bounds, group_starts
from docmill.extraction.layout.lines import find_lines

_MIN_PROSE_WORDS = 3  # A line with fewer words or letters than these is more likely a table's cell.
_MIN_PROSE_LETTERS = 14
_MIN_PROSE_LINES = 3  # Fewer lines on one side of a gutter are no column.
_MIN_PROSE_SHARE = 0.7  # Lines of prose make up this much of the summed widths in a column, unlike in a table.
_MIN_HEIGHT = 1e-3  # Words with no height must not cause a division by zero.

# These lengths are in word heights.
_MIN_GUTTER = 0.67  # A narrower gap is a space.
_MAX_JUSTIFIED_SPACE = 1.5  # A wider gap is no space, even in a justified line.
_SAME_SPACE = 0.05  # The spaces of one justified line differ by less.
_CANDIDATE_STEP = 0.25  # Left edges are rounded down to this step, so that each gutter is tried about once.
_CANDIDATE_OFFSET = 0.05  # A gutter is tried just left of the edge, so that no word starts exactly on it.
_MIN_CLEARANCE = 0.2  # A span that ends closer to the next column than this crosses the gutter.
_MAX_INDENT = 2.5  # The first line of a paragraph starts within this distance of its column's edge.
_INSET_LINE_DISTANCE = 2  # The lines of one caption are closer together than this.
_CELL_PENALTY = 2  # Each span that is not prose counts as this much wider, so that many short cells tell.
_SECTION_GAP = 1.7  # This much white space separates a heading or a footer from the columns.


class _Spans(NamedTuple):
    """The stretches of a region's lines that have no gap as wide as a gutter."""

    left: Floats
    top: Floats
    right: Floats
    bottom: Floats
    is_prose: Flags
    word_height: float


class _Gutter(NamedTuple):
    """A strip of white space just left of `x`, with prose on both sides."""

    span_count: int  # The gutter that has the most spans beside it is the best.
    x: float
    top: float
    bottom: float


def reading_order(texts: Sequence[str], boxes: Floats) -> list[Ints]:
    """Return the words' indices, region by region."""
    letter_counts = np.array([len(text) if text.isalpha() else sum(map(str.isalpha, text)) for text in texts])
    # Chinese and Japanese have no spaces between words, so each character counts as a word.
    word_counts = np.array([len(text) if "\u2e80" <= text[0] <= "\ua000" else 1 for text in texts])
    has_right_to_left = max(texts, default="") >= "\u05d0"
    regions: list[Ints] = []
    waiting = [np.arange(len(texts))]
    while waiting:
        region = waiting.pop()
        parts = _split(boxes[:, region], word_counts[region], letter_counts[region])
        if parts is None:
            regions.append(region)
            continue
        above, left, right, inset, below = parts
        if has_right_to_left and sum("\u05d0" <= texts[i][0] <= "\u08ff" for i in region.tolist()) > len(region) / 2:
            parts = [above, right, left, inset, below]  # Hebrew and Arabic start with the column on the right.
        waiting += [region[part] for part in reversed(parts) if part.any()]
    return regions


def _split(boxes: Floats, word_counts: Ints, letter_counts: Ints) -> list[Flags] | None:
    """Flag the words above, left of, right of, inset into and below the best gutter, if there is one."""
    order, line_starts = find_lines(boxes)
    left, top, right, bottom = boxes[:, order]
    ordered = np.sort(bottom - top)  # np.median and np.unique would import numpy.ma, which takes as long as ten pages.
    size = float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
    heights = np.maximum(bottom - top, size)  # A headline's spaces are as wide as a gutter in the body text.
    gaps = (left[1:] - right[:-1]) / np.minimum(heights[1:], heights[:-1]).clip(min=_MIN_HEIGHT)
    starts = line_starts | group_starts((gaps > _MIN_GUTTER) & ~_are_justified_spaces(gaps))
    first, _ = group_bounds(starts)
    is_prose = np.add.reduceat(word_counts[order], first) >= _MIN_PROSE_WORDS
    is_prose &= np.add.reduceat(letter_counts[order], first) >= _MIN_PROSE_LETTERS
    span_right, span_bottom = np.maximum.reduceat((right, bottom), first, axis=1)
    spans = _Spans(left[first], np.minimum.reduceat(top, first), span_right, span_bottom, is_prose, size)

    edges = np.sort(spans.left[is_prose])
    aligned = edges.searchsorted(edges + size) - np.arange(len(edges)) >= _MIN_PROSE_LINES
    step = _CANDIDATE_STEP * size
    candidates = [x * step - _CANDIDATE_OFFSET * size for x in sorted(set(np.floor(edges[aligned] / step).tolist()))]
    gutters = [gutter for x in candidates for gutter in _gutters(x, spans)]
    if not gutters:
        return None
    best = max(gutters, key=lambda gutter: (gutter.span_count, -gutter.x))
    span_of_word = np.empty(len(order), np.intp)
    span_of_word[order] = starts.cumsum() - 1
    middle = ((spans.top + spans.bottom) / 2)[span_of_word]
    within = (middle >= best.top) & (middle <= best.bottom)
    inset = within & _inset(best.x, spans)[span_of_word]
    beside = within & ~inset
    is_left = boxes[0] < best.x
    return [middle < best.top, beside & is_left, beside & ~is_left, inset, middle > best.bottom]


def _are_justified_spaces(gaps: Floats) -> Flags:
    """Flag the gaps that are one of three equal ones in a row. A justified line's spaces can be as wide as a gutter."""
    are_equal = (abs(np.diff(gaps)) < _SAME_SPACE) & (gaps[1:] < _MAX_JUSTIFIED_SPACE)
    starts_three = are_equal[1:] & are_equal[:-1]
    flags = np.zeros(len(gaps), np.bool_)
    for offset in range(3):
        flags[offset : offset + len(starts_three)] |= starts_three
    return flags


def _crosses(x: float, spans: _Spans) -> Flags:
    return (spans.left < x) & (spans.right > x - _MIN_CLEARANCE * spans.word_height)


def _starts_at(x: float, spans: _Spans) -> Flags:
    return (spans.left >= x) & (spans.left < x + _MAX_INDENT * spans.word_height)


def _inset(x: float, spans: _Spans) -> Flags:
    """Flag a caption or a quotation that lies across the gutter, while both columns flow on around it."""
    left, top, right, bottom, is_prose, size = spans
    crossing = np.flatnonzero(_crosses(x, spans))
    inset = np.zeros(len(left), np.bool_)
    if len(crossing) > (_starts_at(x, spans) & is_prose).sum():  # So many lines are a column of their own.
        return inset
    level = is_prose & (top < bottom[crossing, None] + size / 2) & (bottom > top[crossing, None] - size / 2)
    before = level & (right < left[crossing, None])
    after = level & (left > right[crossing, None])
    flanked = crossing[before.any(axis=1) & after.any(axis=1)]
    if len(flanked):
        between = (left > left[flanked].min() - size / 2) & (right < right[flanked].max() + size / 2)
        inset = between & (abs(top - top[flanked, None]) < _INSET_LINE_DISTANCE * size).any(axis=0)
    return inset


def _gutters(x: float, spans: _Spans) -> list[_Gutter]:
    """Find the gutters at `x`. The spans that cross it divide the page into bands, and each band may have one."""
    left, top, right, bottom, is_prose, size = spans
    middle = (top + bottom) / 2
    crossing = _crosses(x, spans)
    inset = _inset(x, spans)
    bands = np.sort(middle[crossing & ~inset]).searchsorted(middle)
    starts_here = _starts_at(x, spans)
    gutters = []
    for band in np.flatnonzero(np.bincount(bands, starts_here & is_prose) >= _MIN_PROSE_LINES).tolist():
        in_band = (bands == band) & ~crossing & ~inset
        before = in_band & (left < x)
        if (before & is_prose).sum() < _MIN_PROSE_LINES:
            continue
        # The column to the left is the one that reaches the gutter.
        left_column = before & (right > left[before & is_prose][right[before & is_prose].argmax()])
        sides = (left_column, in_band & starts_here)
        body = (sides[0] | sides[1]) & is_prose
        high, low = _extend(top[body].min(), bottom[body].max(), top[in_band], bottom[in_band], size)
        within = (middle >= high) & (middle <= low)
        if not all(_is_prose_column(side & within, spans) for side in sides):
            continue
        if min(bottom[side & is_prose].max() for side in sides) > max(top[side & is_prose].min() for side in sides):
            gutters.append(_Gutter(int((in_band & within).sum()), x, high, low))
    return gutters


def _is_prose_column(column: Flags, spans: _Spans) -> bool:
    width = spans.right - spans.left
    prose = column & spans.is_prose
    total_width = (width[column] + _CELL_PENALTY * spans.word_height * ~spans.is_prose[column]).sum()
    return bool(prose.sum() >= _MIN_PROSE_LINES and width[prose].sum() > _MIN_PROSE_SHARE * total_width)


def _extend(high: float, low: float, top: Floats, bottom: Floats, size: float) -> tuple[float, float]:
    """Take in the short lines that adjoin the prose, such as a column's heading or the end of its last paragraph."""
    while True:
        near = (bottom > high - _SECTION_GAP * size) & (top < low + _SECTION_GAP * size)
        extended = (float(top[near].min()), float(bottom[near].max()))
        if extended == (high, low):
            return extended
        high, low = extended
