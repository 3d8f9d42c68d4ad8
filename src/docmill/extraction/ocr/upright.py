"""The upright, level page: its size, and the way between it and the picture."""

import math

import cv2
import numpy as np

from docmill.extraction.ocr.lines import Line
from docmill.extraction.ocr.page import Array
from docmill.extraction.ocr.result import Box
from docmill.extraction.words import Word


class Upright:
    """The page on which text that reads in the direction `angle` (radians, clockwise) is level, and its words."""

    def __init__(self, shape: tuple[int, ...], angle: float) -> None:
        height, width = shape
        cos, sin = math.cos(angle), math.sin(angle)
        self.angle = angle
        self.width = abs(width * cos) + abs(height * sin)
        self.height = abs(width * sin) + abs(height * cos)
        turn = np.array([[cos, -sin], [sin, cos]])
        shift = np.array([width, height]) / 2 - turn @ [self.width / 2, self.height / 2]
        self.to_picture = np.column_stack([turn, shift])
        self.words: list[Word] = []
        self.moved: dict[Word, Box] = {}
        self.warnings: list[str] = []

    def place(self, points: Array) -> Array:
        """Where points of the picture lie on this page."""
        placed: Array = (points - self.to_picture[:, 2]) @ self.to_picture[:, :2]
        return placed

    def set_aside(self, words: list[Word], line: Line) -> None:
        """Add words that run in another direction, measured on their own `line`, as a row below the page."""
        for word in words:
            corners = self.place(line.part(*word[1:5]).corners())
            (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
            self.words.append(word._replace(top=word.top + self.height, bottom=word.bottom + self.height))
            self.moved[self.words[-1]] = left, top, right, bottom
        self.height += line.height

    def draw(self, pixels: Array) -> Array:
        """The picture, turned. Its paper must be white."""
        matrix = self.to_picture.copy()
        matrix[:, 2] += matrix[:, :2] @ [0.5, 0.5] - 0.5  # OpenCV counts from the middle of a pixel
        size = round(self.width), round(self.height)
        return cv2.warpAffine(pixels, matrix, size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, borderValue=(255,))
