"""The page after its orientation and skew are corrected, and the mapping between it and the image."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.pixels import Array
from docmill.extraction.ocr.result import OcrWord

_CORNERS = np.array([(0, 1), (2, 1), (2, 3), (0, 3)])  # Indices into a box's left, top, right and bottom.
_PAGE_GAP = 3  # In line heights. The layout shows this as blank lines.


class DeskewedPage:
    """An image's page, rotated so that text in the direction `angle` (radians, clockwise) is horizontal.

    A backend fills in `words`, `unread` and `warnings`. The words' boxes are where the layout is to see them, which is
    not always where they are in the image.
    """

    def __init__(self, shape: tuple[int, ...], angle: float) -> None:
        height, width = shape
        cos = math.cos(angle)
        sin = math.sin(angle)
        self.angle = angle
        self.width = abs(width * cos) + abs(height * sin)
        self.height = abs(width * sin) + abs(height * cos)
        rotation = np.array([[cos, -sin], [sin, cos]])
        shift = np.array([width, height]) / 2 - rotation @ [self.width / 2, self.height / 2]
        self._matrix = np.column_stack([rotation, shift])
        self.words: list[OcrWord] = []
        self.unread: list[Array] = []  # The corners, in the image, of each line that could not be read.
        self.detected_lines = 0
        self.warnings: list[str] = []
        self._moved: dict[OcrWord, Array] = {}

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def from_image(self, points: Array) -> Array:
        """Convert points of the image to this page's coordinates."""
        converted: Array = (points - self._matrix[:, 2]) @ self._matrix[:, :2]
        return converted

    def to_image(self, points: Array) -> Array:
        """Convert points of this page to the image's coordinates."""
        converted: Array = points @ self._matrix[:, :2].T + self._matrix[:, 2]
        return converted

    def word_corners(self) -> Array:
        """Return the four corners of each word in the image."""
        corners = self.to_image(np.array([word[1:5] for word in self.words]).reshape(-1, 4)[:, _CORNERS])
        for index, word in enumerate(self.words):
            if word in self._moved:
                corners[index] = self._moved[word]
        return corners

    def place(self, words: list[OcrWord], box: LineBox, x: float, y: float) -> list[OcrWord]:
        """Return words that are measured within `box`, moved by (x, y). The page remembers where they came from."""
        placed = [_shifted(word, x, y) for word in words]
        corners = box.points(np.array([word[1:5] for word in words]).reshape(-1, 4)[:, _CORNERS])
        self._moved.update(zip(placed, corners, strict=True))
        return placed

    def append_rotated_line(self, words: list[OcrWord], box: LineBox) -> None:
        """Add words that run in another direction as a row below the page. They are measured within `box`."""
        self.words += self.place(words, box, 0, self.height)
        self.height += box.height

    def append_page(self, other: "DeskewedPage", to_image: Callable[[Array], Array] = np.asarray) -> None:
        """Add another page's words below this one's. `to_image` converts the points of its image to this one's."""
        self.unread += map(to_image, other.unread)
        self.detected_lines += other.detected_lines
        for warning in other.warnings:
            self.warn(warning)
        if not other.words:
            return
        left = min(word.left for word in other.words)
        first = min(other.words, key=lambda word: word.top)
        top = max((word.bottom for word in self.words), default=0) + _PAGE_GAP * (first.bottom - first.top)
        placed = [_shifted(word, -left, top - first.top) for word in other.words]
        corners = to_image(other.word_corners().reshape(-1, 2)).reshape(-1, 4, 2)
        self._moved.update(zip(placed, corners, strict=True))
        self.words += placed
        self.width = max(self.width, *(word.right for word in placed))
        self.height = max(self.height, *(word.bottom for word in placed))

    def deskew(self, pixels: Array) -> Array:
        """Return the image, rotated. Its paper must be white."""
        matrix = self._matrix.copy()
        matrix[:, 2] += matrix[:, :2] @ [0.5, 0.5] - 0.5  # OpenCV measures from the middle of a pixel.
        size = round(self.width), round(self.height)
        return cv2.warpAffine(pixels, matrix, size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, borderValue=(255,))


def _shifted(word: OcrWord, x: float, y: float) -> OcrWord:
    return word._replace(left=word.left + x, top=word.top + y, right=word.right + x, bottom=word.bottom + y)
