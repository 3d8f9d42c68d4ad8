"""The page after its orientation and skew are corrected, and the mapping between it and the image."""

import math

import cv2
import numpy as np

from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.pixels import Array
from docmill.extraction.ocr.result import Box, OcrWord


class DeskewedPage:
    """An image's page, rotated so that text in the direction `angle` (radians, clockwise) is horizontal.

    A backend fills in `words` and `warnings`.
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
        self.to_image = np.column_stack([rotation, shift])
        self.words: list[OcrWord] = []
        self.moved: dict[OcrWord, Box] = {}
        self.warnings: list[str] = []

    def from_image(self, points: Array) -> Array:
        """Convert points of the image to this page's coordinates."""
        converted: Array = (points - self.to_image[:, 2]) @ self.to_image[:, :2]
        return converted

    def append_rotated_line(self, words: list[OcrWord], box: LineBox) -> None:
        """Add words that run in another direction as a row below the page. They are measured within `box`."""
        for word in words:
            corners = self.from_image(box.part(word.left, word.top, word.right, word.bottom).corners())
            left, top = corners.min(axis=0).tolist()
            right, bottom = corners.max(axis=0).tolist()
            self.words.append(word._replace(top=word.top + self.height, bottom=word.bottom + self.height))
            self.moved[self.words[-1]] = left, top, right, bottom
        self.height += box.height

    def deskew(self, pixels: Array) -> Array:
        """Return the image, rotated. Its paper must be white."""
        matrix = self.to_image.copy()
        matrix[:, 2] += matrix[:, :2] @ [0.5, 0.5] - 0.5  # OpenCV measures from the middle of a pixel.
        size = round(self.width), round(self.height)
        return cv2.warpAffine(pixels, matrix, size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, borderValue=(255,))
