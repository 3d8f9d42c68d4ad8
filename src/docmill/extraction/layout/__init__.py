"""The layout engine: words with boxes in, aligned text out. Text layers and OCR share it."""

from collections.abc import Sequence

import numpy as np

from docmill.extraction.layout.columns import typeset
from docmill.extraction.layout.lines import Floats
from docmill.extraction.layout.reading_order import reading_order

_GRID = 4096  # steps to the height of a typical word


def lay_out(texts: Sequence[str], boxes: Floats, *, reading: bool = False) -> str:
    """The text of an upright page. `boxes` has the rows left, top, right and bottom, and a column for each word.

    Words are not empty, and hold no white space. With `reading`, columns of prose come one after the other.
    Every line ends with a line feed, so that a pattern never runs from one page into the next.
    """
    if not texts:
        return ""
    boxes = _normalised(boxes)
    if not reading:
        return typeset(texts, boxes)
    parts = reading_order(texts, boxes)
    return "\n".join(typeset([texts[i] for i in part.tolist()], boxes[:, part]) for part in parts)


def _normalised(boxes: Floats) -> Floats:
    """On a grid of the page's own, so that neither its place nor its unit can tip a comparison."""
    heights = np.sort(boxes[3] - boxes[1])
    usual = max(heights[len(heights) // 2], heights[-1] / 1000) or 1.0
    x, y = boxes[:2].min(axis=1).tolist()
    # The odd offset keeps round coordinates away from the points where rounding turns.
    grid: Floats = np.floor((boxes - np.array([[x], [y], [x], [y]])) * (_GRID / usual) + 0.4817)
    np.maximum(grid[2:], grid[:2] + 1, out=grid[2:])
    return grid
