"""Puts boxes on a grid of whole numbers, so that neither a page's position nor its unit can change a comparison."""

import numpy as np

from docmill.extraction.layout.arrays import Floats

_STEPS_PER_WORD_HEIGHT = 4096  # The grid is far finer than any threshold.
_MAX_HEIGHT_RATIO = 1000  # If most words have no height, the tallest one sets the scale, divided by this.
_MIN_HEIGHT = 1e-9  # A smaller height counts as none, since dividing by it could overflow.
_ROUNDING_OFFSET = 0.4817  # An odd offset keeps round coordinates away from the points where rounding changes.
_MAX_COORDINATE = 1e12  # Sums of whole numbers up to this size are exact, so C and NumPy agree on them.


def snap_to_grid(boxes: Floats) -> Floats:
    """Return boxes that are finite and at least one step wide and high, whatever boxes come in."""
    extent = float(np.maximum.reduce(abs(boxes), None))
    if not extent < _MAX_COORDINATE:
        boxes = np.nan_to_num(boxes).clip(-_MAX_COORDINATE, _MAX_COORDINATE)
    heights = boxes[3] - boxes[1]
    heights.sort()
    typical = max(heights.item(len(heights) // 2), heights.item(-1) / _MAX_HEIGHT_RATIO)
    scale = _STEPS_PER_WORD_HEIGHT / (typical if typical > _MIN_HEIGHT else 1.0)
    corners = boxes.reshape(2, 2, -1)
    grid: Floats = ((corners - np.minimum.reduce(corners[0], 1, keepdims=True)) * scale).reshape(4, -1)
    grid += _ROUNDING_OFFSET
    np.floor(grid, out=grid)
    if not 2 * extent * scale < _MAX_COORDINATE:
        np.minimum(grid, _MAX_COORDINATE, out=grid)
    np.maximum(grid[2:], grid[:2] + 1, out=grid[2:])
    return grid
