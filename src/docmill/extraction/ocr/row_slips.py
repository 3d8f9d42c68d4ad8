"""Find where a column has slipped by one row against the labels to its left.

A crease in the blank between two columns leaves no trace in their slopes. What shows it is a run of full rows that has
an amount with no label at one end, and a label with no amount at the other.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from docmill.extraction.ocr.pixels import Array

# These are in cap heights.
_MIN_GAP = 3  # A narrower blank cannot hide a slip.
_MAX_ROW_DISTANCE = 3.5  # A row that is farther away is not in the same table.


def repaired_rows(row_of_line: Array, ends: Array, levels: Array) -> Iterator[Array]:
    """Yield, for each possible slip, the row of each line without it. `ends` and `levels` are in cap heights."""
    row_levels = np.bincount(row_of_line, levels) / np.bincount(row_of_line)
    order = row_levels.argsort().tolist()
    for position, row in enumerate(order):
        left = ends[row_of_line == row, 0].min()
        right = ends[row_of_line == row, 1].max()
        is_label = ends[:, 1] < left - _MIN_GAP
        is_amount = (ends[:, 1] > left) & (ends[:, 0] < right)
        for run in (order[position:], order[position::-1]):
            repaired = row_of_line.copy()
            for current, following in pairwise(run):
                in_following = row_of_line == following
                is_near = abs(row_levels[following] - row_levels[current]) < _MAX_ROW_DISTANCE
                if not is_near or not is_label[in_following].any() or not (is_label | is_amount)[in_following].all():
                    break
                repaired[(row_of_line == current) & is_amount] = following
                if not is_amount[in_following].any():
                    yield np.unique(repaired, return_inverse=True)[1]
                    break
