"""Estimates how much print a picture holds, for a hundredth of what reading it would cost."""

import numpy as np
from numpy.typing import NDArray

PROBE_SCALE = 1.4  # pixels to the point

_STRIP = 40  # pixels: a few letters, and too short for skew to blur two lines together
_LINE_HEIGHTS = 3, 26
_EDGES_PER_LETTER = 3


def count_letters(grey: NDArray[np.uint8], known: NDArray[np.bool_]) -> float:
    """About how many letters stand outside the `known` pixels, whichever way up."""
    values = grey.astype(np.int16)
    return max(_across(values, known), _across(values.T, known.T))


def _across(values: NDArray[np.int16], known: NDArray[np.bool_]) -> float:
    """In a narrow strip, a line of print is a few rows full of sharp edges between rows of even paper.

    The textures of a photograph have edges too, but no even ground above and below them.
    """
    height, width = values.shape
    if width < 4 or height < 4:
        return 0
    slope = values[:, 2:] - values[:, :-2]
    slope[known[:, 1:-1]] = 0
    strips = np.arange(0, width - 3, _STRIP)
    rising, falling = slope > 28, slope < -28
    turns = (rising[:, 1:] & ~rising[:, :-1]) | (falling[:, 1:] & ~falling[:, :-1])
    edges = np.pad(np.add.reduceat(turns, strips, axis=1, dtype=np.int16), ((3, 3), (0, 0))).T.ravel()
    unrest = np.pad(np.add.reduceat(abs(slope), strips, axis=1, dtype=np.int16), ((3, 3), (0, 0))).T.ravel()
    busy = edges >= 5
    begin, end = (busy[1:] != busy[:-1]).nonzero()[0].reshape(-1, 2).T + 1
    if not len(begin):
        return 0
    rows = end - begin
    mean_edges, mean_unrest = (
        (total[end - 1] - total[begin - 1]) / rows for total in (edges.cumsum(), unrest.cumsum())
    )
    above = np.minimum.reduce([unrest[begin - step] for step in (1, 2, 3)])
    below = np.minimum.reduce([unrest[end + step] for step in (0, 1, 2)])
    lines = (rows >= _LINE_HEIGHTS[0]) & (rows <= _LINE_HEIGHTS[1]) & (np.maximum(above, below) < 0.3 * mean_unrest)
    return float(mean_edges[lines].sum()) / _EDGES_PER_LETTER
