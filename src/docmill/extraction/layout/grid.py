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
    if not abs(boxes).max() < _MAX_COORDINATE:
        boxes = np.nan_to_num(boxes).clip(-_MAX_COORDINATE, _MAX_COORDINATE)
    heights = np.sort(boxes[3] - boxes[1])
    typical = max(heights[len(heights) // 2], heights[-1] / _MAX_HEIGHT_RATIO)
    scale = _STEPS_PER_WORD_HEIGHT / (typical if typical > _MIN_HEIGHT else 1.0)
    x, y = boxes[:2].min(axis=1).tolist()
    grid: Floats = np.floor((boxes - np.array([[x], [y], [x], [y]])) * scale + _ROUNDING_OFFSET)
    np.minimum(grid, _MAX_COORDINATE, out=grid)
    np.maximum(grid[2:], grid[:2] + 1, out=grid[2:])
    return grid
