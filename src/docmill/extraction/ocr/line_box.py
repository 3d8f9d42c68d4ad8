"""The rotated rectangle around a line of text."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from docmill.extraction.ocr.pixels import Array


class LineBox(NamedTuple):
    """A rectangle centred on (x, y). Its text runs in the direction `angle`, in radians clockwise from rightwards."""

    x: float
    y: float
    length: float
    height: float
    angle: float

    @classmethod
    def from_corners(cls, corners: Array) -> "LineBox":
        """The corners must run clockwise. The first two are the top edge."""
        along = (corners[1] - corners[0] + corners[2] - corners[3]) / 2
        across = (corners[3] - corners[0] + corners[2] - corners[1]) / 2
        x, y = corners.mean(axis=0).tolist()
        return cls(x, y, math.hypot(*along), math.hypot(*across), math.atan2(along[1], along[0]))

    @property
    def elongation(self) -> float:
        """The longer side divided by the shorter."""
        return max(self.length, self.height) / min(self.length, self.height)

    def rotated(self, quarter_turns: int) -> "LineBox":
        """Return the same rectangle with another reading direction."""
        angle = self.angle + quarter_turns * math.pi / 2
        if quarter_turns % 2:
            return LineBox(self.x, self.y, self.height, self.length, angle)
        return self._replace(angle=angle)

    def facing(self, angle: float) -> "LineBox":
        """Return the same rectangle, with whichever of its four reading directions is nearest to `angle`."""
        return self.rotated(round((angle - self.angle) / (math.pi / 2)))

    def point(self, along: float, down: float) -> tuple[float, float]:
        """Convert a point that is measured from the rectangle's top left corner to the image's coordinates."""
        along -= self.length / 2
        down -= self.height / 2
        cos = math.cos(self.angle)
        sin = math.sin(self.angle)
        return self.x + along * cos - down * sin, self.y + along * sin + down * cos

    def points(self, offsets: Array) -> Array:
        """Convert many points as `point` does. Each is a row."""
        cos = math.cos(self.angle)
        sin = math.sin(self.angle)
        converted: Array = offsets @ np.array([[cos, sin], [-sin, cos]]) + self.point(0, 0)
        return converted

    def part(self, left: float, top: float, right: float, bottom: float) -> "LineBox":
        """Return a rectangle that is measured from this one's top left corner. It may reach outside this one."""
        return LineBox(*self.point((left + right) / 2, (top + bottom) / 2), right - left, bottom - top, self.angle)

    def surroundings(self) -> "LineBox":
        """Return this rectangle with a margin of its own height on each side."""
        return self._replace(length=self.length + 2 * self.height, height=3 * self.height)

    def centred_in(self, other: "LineBox") -> "LineBox":
        """Return a level rectangle of this size, in the middle of the other one's crop."""
        return LineBox(other.length / 2, other.height / 2, self.length, self.height, 0)

    def corners(self) -> Array:
        corners = (0, 0), (self.length, 0), (self.length, self.height), (0, self.height)
        return np.array([self.point(*corner) for corner in corners])

    def crop(self, pixels: Array) -> Array:
        """Return the pixels under the rectangle, deskewed but not scaled."""
        size = max(round(self.length), 1), max(round(self.height), 1)
        cos = math.cos(self.angle)
        sin = math.sin(self.angle)
        x, y = self.point(0.5, 0.5)
        # The offset is in whole pixels, so that a horizontal line is copied and not blurred by interpolation.
        matrix = np.array([[cos, -sin, round(x - 0.5)], [sin, cos, round(y - 0.5)]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(pixels, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
