"""Reading order: cuts a page at the gutters between columns of prose, and leaves tables whole."""

from collections.abc import Sequence

import numpy as np

from docmill.extraction.layout.lines import Flags, Floats, Ints, find_lines, opening, runs

_GUTTER = 0.67  # the narrowest, in heights of a word
_PROSE_WORDS, _PROSE_LETTERS = 3, 14  # in a line of prose, at least
_PROSE_LINES = 3  # on each side of a gutter, at least
_BREAK = 1.7  # white space, in heights, that parts a heading or a footer from the columns


def reading_order(texts: Sequence[str], boxes: Floats) -> list[Ints]:
    """The words' indices, part by part."""
    letters = np.array([sum(map(str.isalpha, text)) for text in texts])
    # Without spaces between words, each ideograph is about a word.
    weights = np.array([len(text) if "\u2e80" <= text[0] <= "\ua000" else 1 for text in texts])
    parts: list[Ints] = []
    waiting = [np.arange(len(texts))]
    while waiting:
        part = waiting.pop()
        pieces = _cut(boxes[:, part], weights[part], letters[part])
        if pieces is None:
            parts.append(part)
            continue
        if sum("\u05d0" <= texts[i][0] <= "\u08ff" for i in part.tolist()) > len(part) / 2:
            pieces[1], pieces[2] = pieces[2], pieces[1]
        waiting += [part[piece] for piece in reversed(pieces) if piece.any()]
    return parts


def _cut(boxes: Floats, weights: Ints, letters: Ints) -> list[Flags] | None:
    """The words above, left of, right of, set into and below the best gutter, if there is one."""
    order, line_starts = find_lines(boxes)
    left, top, right, bottom = boxes[:, order]
    size = float(np.median(bottom - top))
    heights = np.maximum(bottom - top, size)  # a headline's spaces are as wide as a gutter
    starts = line_starts | opening(left[1:] - right[:-1] > _GUTTER * np.minimum(heights[1:], heights[:-1]))
    first, _ = runs(starts)
    spans = np.array(
        (left[first], np.minimum.reduceat(top, first), *np.maximum.reduceat((right, bottom), first, axis=1))
    )
    prose = (np.add.reduceat(weights[order], first) >= _PROSE_WORDS) & (
        np.add.reduceat(letters[order], first) >= _PROSE_LETTERS
    )
    edges = np.sort(spans[0, prose])
    aligned = edges.searchsorted(edges + size) - np.arange(len(edges)) >= _PROSE_LINES
    places = np.unique(np.floor(edges[aligned] / size * 4)) * size / 4 - 0.05 * size
    found = [gutter for x in places.tolist() for gutter in _gutters(x, spans, prose, size)]
    if not found:
        return None
    _, x, high, low = max(found, key=lambda gutter: (gutter[0], -gutter[1]))
    span = np.empty(len(order), np.intp)
    span[order] = starts.cumsum() - 1
    middle = ((spans[1] + spans[3]) / 2)[span]
    within, inset = (middle >= high) & (middle <= low), _inset(x, spans, prose, size)[span]
    beside = within & ~inset
    return [middle < high, beside & (boxes[0] < x), beside & (boxes[0] >= x), within & inset, middle > low]


def _crossing(x: float, spans: Floats, size: float) -> Flags:
    crossing: Flags = (spans[0] < x) & (spans[2] > x - 0.2 * size)
    return crossing


def _opening(x: float, spans: Floats, size: float) -> Flags:
    opens: Flags = (spans[0] >= x) & (spans[0] < x + 2.5 * size)
    return opens


def _inset(x: float, spans: Floats, prose: Flags, size: float) -> Flags:
    """A caption or a quotation that lies across the gutter, while both columns flow on around it."""
    left, top, right, bottom = spans
    crossing = np.flatnonzero(_crossing(x, spans, size))
    inset = np.zeros(len(left), np.bool_)
    if len(crossing) > (_opening(x, spans, size) & prose).sum():  # that is a column
        return inset
    level = prose & (top < bottom[crossing, None] + size / 2) & (bottom > top[crossing, None] - size / 2)
    before, after = level & (right < left[crossing, None]), level & (left > right[crossing, None])
    flanked = crossing[before.any(axis=1) & after.any(axis=1)]
    if len(flanked):
        between = (left > left[flanked].min() - size / 2) & (right < right[flanked].max() + size / 2)
        inset = between & (abs(top - top[flanked, None]) < 2 * size).any(axis=0)
    return inset


def _gutters(x: float, spans: Floats, prose: Flags, size: float) -> list[tuple[float, float, float, float]]:
    """Each stretch of white just left of `x` that has prose on both sides: its merit, x, top and bottom."""
    left, top, right, bottom = spans
    middle = (top + bottom) / 2
    crossing, inset = _crossing(x, spans, size), _inset(x, spans, prose, size)
    stretch = np.sort(middle[crossing & ~inset]).searchsorted(middle)
    opens = _opening(x, spans, size)
    found = []
    for number in np.flatnonzero(np.bincount(stretch, opens & prose) >= _PROSE_LINES).tolist():
        here = (stretch == number) & ~crossing & ~inset
        before = here & (left < x)
        if (before & prose).sum() < _PROSE_LINES:
            continue
        # The column to the left is the one that reaches the gutter.
        nearest = before & (right > left[before & prose][right[before & prose].argmax()])
        sides = (nearest, here & opens)
        body = (sides[0] | sides[1]) & prose
        high, low = _grown(top[body].min(), bottom[body].max(), top[here], bottom[here], size)
        within = (middle >= high) & (middle <= low)
        if not all(_is_prose(side & within, prose, spans, size) for side in sides):
            continue
        if min(bottom[side & prose].max() for side in sides) > max(top[side & prose].min() for side in sides):
            found.append((float((here & within).sum()), x, high, low))
    return found


def _is_prose(column: Flags, prose: Flags, spans: Floats, size: float) -> bool:
    """Most of its width is taken by lines of several words, as a table's is not."""
    width = spans[2] - spans[0]
    lines = column & prose
    return bool(
        lines.sum() >= _PROSE_LINES and width[lines].sum() > 0.7 * (width[column] + 2 * size * ~prose[column]).sum()
    )


def _grown(high: float, low: float, top: Floats, bottom: Floats, size: float) -> tuple[float, float]:
    """Take in the short lines that adjoin the prose: a column's heading, the end of its last paragraph."""
    while True:
        near = (bottom > high - _BREAK * size) & (top < low + _BREAK * size)
        grown = float(top[near].min()), float(bottom[near].max())
        if grown == (high, low):
            return grown
        high, low = grown
