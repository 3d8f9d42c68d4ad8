"""Lines of print as rectangles at any angle, and the strips of pixels under them."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from docmill.extraction.ocr.page import Array


class Line(NamedTuple):
    """A rectangle around (x, y). It reads in the direction `angle`: radians, clockwise from rightwards."""

    x: float
    y: float
    length: float
    height: float
    angle: float

    @classmethod
    def around(cls, corners: Array) -> "Line":
        """From corners that run clockwise from the top left."""
        along = (corners[1] - corners[0] + corners[2] - corners[3]) / 2
        across = (corners[3] - corners[0] + corners[2] - corners[1]) / 2
        x, y = corners.mean(axis=0).tolist()
        return cls(x, y, math.hypot(*along), math.hypot(*across), math.atan2(along[1], along[0]))

    def turned(self, quarters: int) -> "Line":
        """The same rectangle, read in another direction."""
        length, height = (self.height, self.length) if quarters % 2 else (self.length, self.height)
        return Line(self.x, self.y, length, height, self.angle + quarters * math.pi / 2)

    def facing(self, angle: float) -> "Line":
        """The same rectangle, read in whichever of its four directions is nearest to `angle`."""
        return self.turned(round((angle - self.angle) / (math.pi / 2)))

    def point(self, along: float, down: float) -> tuple[float, float]:
        """Where on the page a point lies that is measured from the rectangle's top left corner."""
        along, down = along - self.length / 2, down - self.height / 2
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return self.x + along * cos - down * sin, self.y + along * sin + down * cos

    def part(self, left: float, top: float, right: float, bottom: float) -> "Line":
        """A rectangle measured from this one's top left corner. It may reach outside it."""
        return Line(*self.point((left + right) / 2, (top + bottom) / 2), right - left, bottom - top, self.angle)

    def corners(self) -> Array:
        return np.array([self.point(*at) for at in ((0, 0), (self.length, 0), self[2:4], (0, self.height))])

    def strip(self, pixels: Array) -> Array:
        """The pixels under the rectangle, level and at their own scale."""
        width, height = max(round(self.length), 1), max(round(self.height), 1)
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        x, y = self.point(0.5, 0.5)
        # Whole pixels spare a level line the blur of interpolation.
        matrix = np.array([[cos, -sin, round(x - 0.5)], [sin, cos, round(y - 0.5)]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(pixels, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
