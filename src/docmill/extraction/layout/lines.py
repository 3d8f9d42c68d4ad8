"""Finds which words share a line. A row is the words on one baseline, and a line is one or more close rows."""

import numpy as np

from docmill.extraction import thresholds
from docmill.extraction.layout.arrays import Flags, Floats, Ints, group_bounds, group_starts


def find_rows(baseline: Floats, height: Floats) -> tuple[Ints, Flags]:
    """Return the order from top to bottom and, in that order, the items that start a row."""
    order = baseline.argsort(kind="stable")
    y = baseline[order]
    size = height[order]
    steps = y[1:] - y[:-1]
    starts = group_starts(steps > thresholds.SAME_BASELINE * np.minimum(size[1:], size[:-1]))
    while True:
        # Small steps can add up from one line to the next, as on a crumpled receipt.
        first, after = group_bounds(starts)
        drifting = (y[after - 1] - y[first] > thresholds.SAME_LINE * np.maximum.reduceat(size, first)).nonzero()[0]
        if not len(drifting):
            return order, starts
        # Such a row is split at a step that is large and near its middle.
        for start, end in zip(first[drifting].tolist(), after[drifting].tolist(), strict=True):
            centrality = np.minimum(y[start + 1 : end] - y[start], y[end - 1] - y[start : end - 1])
            starts[start + 1 + (steps[start : end - 1] * centrality).argmax()] = True


def find_lines(boxes: Floats) -> tuple[Ints, Flags]:
    """Return the order line by line and from left to right and, in that order, the words that start a line."""
    left, top, right, bottom = boxes
    height = bottom - top
    baseline = np.floor(bottom - thresholds.DESCENT * height)  # Whole numbers have the same sum in any order.
    order, starts = find_rows(baseline, height)
    left = left[order]
    _join_rows(starts, baseline[order], height[order], left, right[order])
    return order[np.lexsort((left, starts.cumsum()))], starts


def _join_rows(starts: Flags, baseline: Floats, height: Floats, left: Floats, right: Floats) -> None:
    """Make one line of rows that lie close, the closest first, unless one has a word above a word of the other."""
    first, after = group_bounds(starts)
    y = np.add.reduceat(baseline, first) / (after - first)
    size = np.add.reduceat(height, first) / (after - first)
    steps = y[1:] - y[:-1]
    max_steps = np.minimum(
        thresholds.SAME_LINE * np.maximum(size[1:], size[:-1]),
        thresholds.SAME_LINE_OF_SHORTER * np.minimum(size[1:], size[:-1]),
    )
    close = (steps < max_steps).nonzero()[0]
    # The last row of each line knows the line's highest row, and the first knows its lowest.
    highest = list(range(len(first)))
    lowest = list(range(len(first)))
    for row in close[steps[close].argsort(kind="stable")].tolist():
        above = highest[row]
        below = lowest[row + 1]
        if y[below] - y[above] > thresholds.LINE_MAX_SPREAD * max_steps[row]:
            continue
        upper = slice(first[above], after[row])
        lower = slice(after[row], after[below])
        allowance = thresholds.LINE_MAX_OVERLAP * size[row]
        if not _overlap(left[upper], right[upper] - allowance, left[lower], right[lower] - allowance):
            starts[after[row]] = False
            lowest[above] = below
            highest[below] = above


def _overlap(left: Floats, right: Floats, other_left: Floats, other_right: Floats) -> bool:
    begun = np.sort(left).searchsorted(other_right)
    ended = np.sort(right).searchsorted(other_left, side="right")
    return bool((begun > ended).any())
