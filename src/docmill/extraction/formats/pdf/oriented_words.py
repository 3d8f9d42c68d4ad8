"""The words of a PDF page that run in one direction."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from docmill.extraction.layout import lay_out
from docmill.extraction.layout.lines import Flags, Floats


class OrientedWords(NamedTuple):
    texts: list[str]
    boxes: Floats  # rows: left, top, right, bottom, with the page turned so that these words are upright
    angle: float  # at which they run in the page's own space: anticlockwise, in radians
    characters: NDArray[np.integer]  # for each word, the index of one of its characters in the text page

    def only(self, chosen: Flags) -> "OrientedWords":
        texts = [text for text, keep in zip(self.texts, chosen.tolist(), strict=True) if keep]
        return OrientedWords(texts, self.boxes[:, chosen], self.angle, self.characters[chosen])

    def page_boxes(self) -> Floats:
        """In the page's own space, where y grows upwards: left, bottom, right, top."""
        return mirrored(self.boxes, self.angle)


def mirrored(boxes: Floats, angle: float) -> Floats:
    """From the space of a sheet at that angle to the page's, or back: the mapping is its own inverse."""
    cos, sin = math.cos(angle), math.sin(angle)
    return transformed(boxes, (cos, sin, sin, -cos, 0, 0))


def transformed(boxes: Floats, matrix: tuple[float, ...]) -> Floats:
    """The boxes around those boxes after a PDF matrix. Rows: least x, least y, greatest x, greatest y."""
    a, b, c, d, e, f = matrix
    x, y = boxes[[0, 0, 2, 2]], boxes[[1, 3, 1, 3]]
    x, y = a * x + c * y + e, b * x + d * y + f
    return np.array((x.min(axis=0), y.min(axis=0), x.max(axis=0), y.max(axis=0)))


def text_of(sheets: list[OrientedWords], *, reading: bool) -> str:
    return "\n".join([lay_out(sheet.texts, sheet.boxes, reading=reading) for sheet in sheets if sheet.texts])
