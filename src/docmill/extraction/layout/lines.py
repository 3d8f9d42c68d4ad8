"""Which words share a line."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

# All in heights of a word.
DESCENT = 0.2  # from the baseline to the bottom of the box
_SAME_BASELINE = 0.17
_SAME_LINE = 0.52
_TOUCH = 0.15


def runs(starts: Flags) -> tuple[Ints, Ints]:
    """The first index of each run, and the index after its last. `starts[0]` is set."""
    first = starts.nonzero()[0]
    after = np.empty_like(first)
    after[:-1], after[-1] = first[1:], len(starts)
    return first, after


def opening(breaks: Flags) -> Flags:
    """From a flag between each two neighbours to a flag on each item that starts a run."""
    starts = np.empty(len(breaks) + 1, np.bool_)
    starts[0], starts[1:] = True, breaks
    return starts


def level_rows(baseline: Floats, height: Floats) -> tuple[Ints, Flags]:
    """The order from top to bottom, and in that order the items that start a new baseline."""
    order = baseline.argsort(kind="stable")
    y, size = baseline[order], height[order]
    steps = y[1:] - y[:-1]
    starts = opening(steps > _SAME_BASELINE * np.minimum(size[1:], size[:-1]))
    while True:
        # Small steps can add up from one line to the next, on a crumpled receipt for one.
        first, after = runs(starts)
        drifting = (y[after - 1] - y[first] > _SAME_LINE * np.maximum.reduceat(size, first)).nonzero()[0]
        if not len(drifting):
            return order, starts
        for start, end in zip(first[drifting].tolist(), after[drifting].tolist(), strict=True):
            middling = np.minimum(y[start + 1 : end] - y[start], y[end - 1] - y[start : end - 1])
            starts[start + 1 + (steps[start : end - 1] * middling).argmax()] = True


def find_lines(boxes: Floats) -> tuple[Ints, Flags]:
    """The order line by line and left to right, and in that order the words that start a line."""
    left, top, right, bottom = boxes
    height = bottom - top
    baseline = np.floor(bottom - DESCENT * height)  # whole numbers add up alike in any order
    order, starts = level_rows(baseline, height)
    left = left[order]
    _join_rows(starts, baseline[order], height[order], left, right[order])
    return order[np.lexsort((left, starts.cumsum()))], starts


def _join_rows(starts: Flags, baseline: Floats, height: Floats, left: Floats, right: Floats) -> None:
    """Make one line of baselines that lie close, the closest first, unless one has a word above the other's."""
    first, after = runs(starts)
    count = after - first
    y, size = np.add.reduceat(baseline, first) / count, np.add.reduceat(height, first) / count
    steps = y[1:] - y[:-1]
    reach = np.minimum(_SAME_LINE * np.maximum(size[1:], size[:-1]), 0.91 * np.minimum(size[1:], size[:-1]))
    close = (steps < reach).nonzero()[0]
    if not len(close):
        return
    edges = [*first.tolist(), len(starts)]
    highest, lowest = list(range(len(first))), list(range(len(first)))  # of the line, known at its two ends
    for row in close[steps[close].argsort(kind="stable")].tolist():
        above, below = highest[row], lowest[row + 1]
        if y[below] - y[above] > 1.3 * reach[row]:
            continue
        upper, lower = (slice(*pair) for pair in pairwise((edges[above], edges[row + 1], edges[below + 1])))
        if not _collide(left[upper], right[upper] - _TOUCH * size[row], left[lower], right[lower] - _TOUCH * size[row]):
            starts[edges[row + 1]] = False
            lowest[above], highest[below] = below, above


def _collide(left: Floats, right: Floats, other_left: Floats, other_right: Floats) -> bool:
    begun = np.sort(left).searchsorted(other_right)
    ended = np.sort(right).searchsorted(other_left, side="right")
    return bool((begun > ended).any())
