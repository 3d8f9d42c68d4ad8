"""The words of a PDF page that run in one direction."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from docmill.extraction.layout.arrays import Flags, Floats


class OrientedWords(NamedTuple):
    """Words that run at one angle, with their boxes on the page when it is rotated so that they are upright."""

    texts: list[str]
    boxes: Floats  # The rows are left, top, right and bottom.
    angle: float  # In page space: anticlockwise, in radians.
    # For each word, the index of one of its characters in the text page. The n-th word from OCR has -n instead.
    characters: NDArray[np.integer]

    def select(self, chosen: Flags) -> "OrientedWords":
        texts = [text for text, keep in zip(self.texts, chosen.tolist(), strict=True) if keep]
        return OrientedWords(texts, self.boxes[:, chosen], self.angle, self.characters[chosen])

    def page_boxes(self) -> Floats:
        """Return the boxes in page space, where y grows upwards: left, bottom, right and top."""
        return reflect(self.boxes, self.angle)


def reflect(boxes: Floats, angle: float) -> Floats:
    """Map boxes from the upright space of words at that angle to page space, or back. It is its own inverse."""
    cos = math.cos(angle)
    sin = math.sin(angle)
    return transform(boxes, (cos, sin, sin, -cos, 0, 0))


def transform(boxes: Floats, matrix: tuple[float, ...]) -> Floats:
    """Apply a PDF matrix, and return the bounding boxes. The rows are least x, least y, greatest x and greatest y."""
    a, b, c, d, e, f = matrix
    corner_x = boxes[[0, 0, 2, 2]]
    corner_y = boxes[[1, 3, 1, 3]]
    x = a * corner_x + c * corner_y + e
    y = b * corner_x + d * corner_y + f
    return np.array((x.min(axis=0), y.min(axis=0), x.max(axis=0), y.max(axis=0)))
