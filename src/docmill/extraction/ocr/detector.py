"""Text detection: find the boxes of a page's lines with PP-OCR's detector."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from docmill.extraction.ocr.ink import InkAnalysis
from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.pixels import Array, kernel, resize
from docmill.extraction.ocr.sessions import load_model, run

# The detector's cost is the area of its input, so the page is scaled until its small letters are at most this many
# pixels wide and high. At a sixth less, it starts to lose lines of small print.
_LETTER_SIZE = 5.0
_LETTER_HEIGHT = 6.6
# Dust looks like tiny text, but there is less of it. So the area is also limited by the number of components.
_PIXELS_PER_COMPONENT = 500
_MIN_PIXEL_LIMIT = 1_000_000
_MAX_PIXEL_LIMIT = 12_000_000

# Text has both vertical and horizontal edges, unlike a ruled line or the paper's edge, and more of them than dust has.
_MIN_EDGE_CONTRAST = 12  # In grey levels.
_EDGE_WINDOW = 13
_MIN_EDGE_PIXELS = 18  # Of each direction, in a square of that side.
_BLANK_MARGIN = 8  # This many blank pixels are kept on each side of text, so that separate lines stay apart.
_STRIDE = 32  # The network needs sides that are multiples of this.
_MIN_SIDE = 160  # In a smaller input, the network often marks a line as far higher than it is.
_TILE_PIXELS = 700_000  # The network gets at most this many at once, which bounds its memory.
_MIN_TILE_STRIDES = 4
_MIN_SIDEWAYS_LENGTH = 15  # The core of a horizontal line of ordinary print is not this high.
_MAX_BREAK = 8  # A shorter break in the core of a line is closed, or the boxes on its two sides would overlap.
_CERTAIN = 255  # Probabilities are kept in bytes, on which every step is several times faster.
_MIN_CORE_PROBABILITY = 0.3
_MIN_CORE_SIDE = 3  # A thinner core is a ruled line or a speck.
_MIN_BOX_SIDE = 4  # In the pixels of the page.
_MIN_BOX_SCORE = 0.4  # RapidOCR's default of 0.5 loses faint lines.
_UNCLIP_RATIO = 1.6  # The network marks the core of a line. This is RapidOCR's factor for growing that into a box.


class Detector:
    """A DBNet model, which gives each pixel the probability that it lies in the core of a line of text."""

    def __init__(self, model: Path) -> None:
        self._session = load_model(model)

    def detect(self, image: Array, ink: InkAnalysis) -> list[LineBox]:
        """Find the lines in a scaled copy of the image, from which the wide blank spaces are cut out."""
        pixel_limit = min(max(_MIN_PIXEL_LIMIT, _PIXELS_PER_COMPONENT * len(ink.components)), _MAX_PIXEL_LIMIT)
        scale = min(_LETTER_SIZE / ink.small_letter_size, _LETTER_HEIGHT / ink.small_letter_height)
        scale = min(scale, math.sqrt(pixel_limit / image.size))
        small = resize(image, image.shape[1] * scale, image.shape[0] * scale)
        may_be_text = _may_be_text(small)
        rows = _near_text(may_be_text.max(axis=1))
        columns = _near_text(may_be_text.max(axis=0))
        if not rows.size:
            return []
        inked_rows = np.zeros((len(rows), small.shape[1]), np.uint8)
        inked_rows[:, columns] = self._probability_map(small[rows].take(columns, axis=1))
        probabilities = np.zeros_like(small)
        probabilities[rows] = inked_rows
        boxes = (_to_page(corners, small, image) for corners in _line_rectangles(_close_breaks(probabilities)))
        return [box for box in boxes if min(box.length, box.height) >= _MIN_BOX_SIDE]

    def _probability_map(self, pixels: Array) -> Array:
        """Run the network on overlapping tiles of the page's full width. Return probabilities from 0 to 255."""
        height, width = pixels.shape
        paper = np.median(pixels[::4, ::4])
        padding = [(0, max(-side % _STRIDE, _MIN_SIDE - side)) for side in pixels.shape]
        pixels = np.pad(pixels, padding, constant_values=paper)
        step = max(_TILE_PIXELS // width // _STRIDE, _MIN_TILE_STRIDES) * _STRIDE
        tiles = []
        for top in range(0, height, step):
            start = max(min(top - _STRIDE, len(pixels) - _MIN_SIDE), 0)
            tile = run(self._session, pixels[start : top + step + _STRIDE])[0]
            tiles.append(cv2.convertScaleAbs(tile[top - start : top - start + step], alpha=_CERTAIN))
        return np.vstack(tiles)[:height, :width]


def _line_rectangles(probabilities: Array) -> Iterator[Array]:
    """Yield the corners of a rectangle around each line.

    These are the steps of RapidOCR's DBPostProcess. Importing that takes more CPU than reading a receipt does.
    """
    cores = (probabilities > round(_MIN_CORE_PROBABILITY * _CERTAIN)).view(np.uint8)
    for contour in cv2.findContours(cores, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        rectangle = cv2.minAreaRect(contour)
        centre, (length, height), angle = rectangle
        if (
            min(length, height) < _MIN_CORE_SIDE
            or _mean_within(probabilities, cv2.boxPoints(rectangle)) < _MIN_BOX_SCORE
        ):
            continue
        growth = _UNCLIP_RATIO * length * height / (length + height)
        yield cv2.boxPoints((centre, (length + growth, height + growth), angle))


def _mean_within(probabilities: Array, corners: Array) -> float:
    points = np.maximum(np.rint(corners), 0).astype(np.int32)
    left, top, width, height = cv2.boundingRect(points)
    area = probabilities[top : top + height, left : left + width]
    mask = cv2.fillConvexPoly(np.zeros_like(area), points - (left, top), (1,))
    return cv2.mean(area, mask)[0] / _CERTAIN


def _to_page(corners: Array, small: Array, page: Array) -> LineBox:
    """Convert a rectangle in the small copy to a box on the page, in the direction that is nearest to rightwards."""
    size = np.array(page.shape[::-1])
    return LineBox.from_corners(np.clip(np.rint(corners * size / small.shape[::-1]), 0, size - 1)).facing(0)


def _close_breaks(probabilities: Array) -> Array:
    """Close the breaks in horizontal lines. Sideways lines are left alone, since that would join them to each other."""
    closed = cv2.morphologyEx(probabilities, cv2.MORPH_CLOSE, kernel(1, _MAX_BREAK + 1))
    cores = (probabilities > round(_MIN_BOX_SCORE * _CERTAIN)).view(np.uint8)
    sideways = cv2.erode(cores, kernel(_MIN_SIDEWAYS_LENGTH, 1))
    near_sideways = cv2.dilate(sideways, kernel(2 * _MIN_SIDEWAYS_LENGTH + 1, 2 * _MAX_BREAK + 1))
    np.copyto(closed, probabilities, where=near_sideways > 0)
    return closed


def _may_be_text(pixels: Array) -> Array:
    counts = []
    for direction in (kernel(1, 3), kernel(3, 1)):
        edges = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, direction) > _MIN_EDGE_CONTRAST
        counts.append(cv2.boxFilter(edges.view(np.uint8), -1, (_EDGE_WINDOW, _EDGE_WINDOW), normalize=False))
    enough: Array = np.minimum(*counts) >= _MIN_EDGE_PIXELS
    return enough


def _near_text(has_text: Array) -> Array:
    """Return the indices of the rows, or of the columns, that have text or lie in its margin."""
    return np.flatnonzero(cv2.dilate(has_text.view(np.uint8)[:, None], kernel(2 * _BLANK_MARGIN + 1, 1)))
