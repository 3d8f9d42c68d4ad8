"""The words of a PDF page that run in one direction."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from docmill.extraction.layout.arrays import Flags, Floats

ANGLE_TOLERANCE = np.radians(6)  # Text within this angle runs in the same direction, as on a skewed scan.
NO_CHARACTER = 2**31 - 1  # It stands in `characters` for a word that is not in the text page, such as a tick.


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

    def join(self, pieces: list[list[int]]) -> "OrientedWords":
        """Make one word of each list of words. It has the height of the first."""
        texts = self.texts.copy()
        boxes = self.boxes.copy()
        kept = np.ones(len(texts), np.bool_)
        for first, *others in pieces:
            texts[first] += "".join(self.texts[other] for other in others)
            boxes[2, first] = boxes[2, [first, *others]].max()
            kept[others] = False
        return self._replace(texts=texts, boxes=boxes).select(kept)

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
    if b == 0 and c == 0:  # Most matrices only scale and move, which is quicker.
        scale, shift = np.array((a, d, e, f), np.result_type(boxes, 1.0)).reshape(2, 2, 1)
        corners = boxes.reshape(2, 2, -1) * scale + shift
        return np.concatenate((np.minimum(corners[0], corners[1]), np.maximum(corners[0], corners[1])))
    corner_x = boxes[[0, 0, 2, 2]]
    corner_y = boxes[[1, 3, 1, 3]]
    x = a * corner_x + c * corner_y + e
    y = b * corner_x + d * corner_y + f
    return np.array((x.min(axis=0), y.min(axis=0), x.max(axis=0), y.max(axis=0)))


def merge(groups: list[OrientedWords]) -> list[OrientedWords]:
    """Return one group for each direction. The group with the most words comes first."""
    merged: list[OrientedWords] = []
    for group in groups:
        for i, other in enumerate(merged):
            if abs(math.remainder(group.angle - other.angle, math.tau)) <= ANGLE_TOLERANCE:
                boxes = np.hstack((other.boxes, group.boxes))
                characters = np.hstack((other.characters, group.characters))
                merged[i] = OrientedWords(other.texts + group.texts, boxes, other.angle, characters)
                break
        else:
            merged.append(group)
    return sorted(merged, key=lambda group: -len(group.texts))
