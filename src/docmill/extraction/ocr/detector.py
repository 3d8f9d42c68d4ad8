"""Text detection: find the boxes of a page's lines with PP-OCR's detector."""

import math
from pathlib import Path

import cv2
import numpy as np
from rapidocr.ch_ppocr_det.utils import DBPostProcess

from docmill.extraction.ocr.ink import InkAnalysis
from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.pixels import Array, kernel, resize
from docmill.extraction.ocr.sessions import load_model, run

# The detector's cost is the area of its input, so the page is scaled until its small letters are this many pixels wide.
_LETTER_SIZE = 5.0
# Dust looks like tiny text, but there is less of it. So the area is also limited by the number of components.
_PIXELS_PER_COMPONENT = 500
_MIN_PIXEL_LIMIT = 1_000_000
_MAX_PIXEL_LIMIT = 12_000_000

_MIN_EDGE_CONTRAST = 12  # A row or column with no step of more grey levels is blank.
_BLANK_MARGIN = 12  # This many blank pixels are kept on each side of ink, so that separate lines stay apart.
_STRIDE = 32  # The network needs sides that are multiples of this.
_TILE_PIXELS = 700_000  # The network gets at most this many at once, which bounds its memory.
_MIN_TILE_STRIDES = 4
_MIN_SIDEWAYS_LENGTH = 15  # The core of a horizontal line of ordinary print is not this high.
_MAX_BREAK = 8  # A shorter break in the core of a line is closed, or the boxes on its two sides would overlap.
_MIN_BOX_SCORE = 0.4  # RapidOCR's default of 0.5 loses faint lines.
_UNCLIP_RATIO = 1.6  # The network marks the core of a line. This is RapidOCR's factor for growing that into a box.


class Detector:
    """A DBNet model, which gives each pixel the probability that it lies in the core of a line of text."""

    def __init__(self, model: Path) -> None:
        self._session = load_model(model)
        # By default, RapidOCR silently drops all lines after the thousandth.
        self._find_boxes = DBPostProcess(box_thresh=_MIN_BOX_SCORE, unclip_ratio=_UNCLIP_RATIO, max_candidates=1 << 30)

    def detect(self, image: Array, ink: InkAnalysis) -> list[LineBox]:
        """Find the lines in a scaled copy of the image, from which the wide blank spaces are cut out."""
        pixel_limit = min(max(_MIN_PIXEL_LIMIT, _PIXELS_PER_COMPONENT * len(ink.components)), _MAX_PIXEL_LIMIT)
        scale = min(_LETTER_SIZE / ink.small_letter_size, math.sqrt(pixel_limit / image.size))
        small = resize(image, image.shape[1] * scale, image.shape[0] * scale)
        edges = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, kernel(3, 3))
        rows = _near_ink(edges.max(axis=1))
        columns = _near_ink(edges.max(axis=0))
        if not rows.size:
            return []
        probabilities = np.zeros(small.shape, np.float32)
        probabilities[np.ix_(rows, columns)] = self._probability_map(small[np.ix_(rows, columns)])
        probabilities = _close_breaks(probabilities)
        boxes, _ = self._find_boxes(probabilities[None, None], image.shape)
        return [LineBox.from_corners(box.astype(float)) for box in boxes]

    def _probability_map(self, pixels: Array) -> Array:
        """Run the network on overlapping tiles of the page's full width."""
        height, width = pixels.shape
        paper = np.median(pixels[::4, ::4])
        pixels = np.pad(pixels, ((0, -height % _STRIDE), (0, -width % _STRIDE)), constant_values=paper)
        step = max(_TILE_PIXELS // width // _STRIDE, _MIN_TILE_STRIDES) * _STRIDE
        tiles = []
        for top in range(0, height, step):
            start = max(top - _STRIDE, 0)
            tile = run(self._session, pixels[start : top + step + _STRIDE])[0]
            tiles.append(tile[top - start : top - start + step])
        return np.vstack(tiles)[:height, :width]


def _close_breaks(probabilities: Array) -> Array:
    """Close the breaks in horizontal lines. Sideways lines are left alone, since that would join them to each other."""
    closed = cv2.morphologyEx(probabilities, cv2.MORPH_CLOSE, kernel(1, _MAX_BREAK + 1))
    cores = (probabilities > _MIN_BOX_SCORE).view(np.uint8)
    sideways = cv2.erode(cores, kernel(_MIN_SIDEWAYS_LENGTH, 1))
    near_sideways = cv2.dilate(sideways, kernel(2 * _MIN_SIDEWAYS_LENGTH + 1, 2 * _MAX_BREAK + 1))
    np.copyto(closed, probabilities, where=near_sideways > 0)
    return closed


def _near_ink(contrast: Array) -> Array:
    """Return the indices of the rows, or of the columns, that have ink or lie in its margin."""
    return np.flatnonzero(cv2.dilate(contrast[:, None], kernel(2 * _BLANK_MARGIN + 1, 1)) > _MIN_EDGE_CONTRAST)
