"""Find the areas of a large sheet that have text, so that the detector can look at each one closely."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from docmill.extraction.ocr.ink import InkAnalysis
from docmill.extraction.ocr.pixels import Array

# These are in letter sizes.
_MIN_SHEET_AREA = 70_000  # An A4 page of ordinary print has about 30,000.
_CELL = 8  # Letters with up to two blank cells between them are in one area.
_MIN_LETTER = 0.7
_MAX_LETTER = 20  # Anything longer is a frame, or a line of a drawing.

_MAX_AREAS = 300  # More than these are specks of dirt.


class TextArea(NamedTuple):
    """A rectangle of an image."""

    left: int
    top: int
    pixels: Array
    ink: InkAnalysis


def text_areas(pixels: Array, ink: InkAnalysis) -> Iterator[TextArea]:
    """Yield areas that do not overlap. A page of an ordinary size is one area."""
    rectangles = _rectangles(pixels, ink) if pixels.size > _MIN_SHEET_AREA * ink.letter_size**2 else []
    if not 0 < len(rectangles) <= _MAX_AREAS:
        yield TextArea(0, 0, pixels, ink)
        return
    for left, top, width, height in rectangles:
        area = pixels[top : top + height, left : left + width]
        area_ink = ink if area.shape == pixels.shape else InkAnalysis(area)
        if area_ink.letter_size:
            yield TextArea(left, top, area, area_ink)


def _rectangles(pixels: Array, ink: InkAnalysis) -> list[list[int]]:
    """Return the left, top, width and height of each group of letters."""
    cell = round(_CELL * ink.letter_size)
    sides = ink.components[:, 2:].max(axis=1) / ink.letter_size
    letters = ink.components[(sides > _MIN_LETTER) & (sides < _MAX_LETTER)]
    starts = np.maximum(letters[:, :2] // cell - 1, 0)
    ends = (letters[:, :2] + letters[:, 2:]) // cell + 2
    rectangles = np.unique(np.hstack([starts, ends - starts]).astype(int), axis=0)
    covered = np.zeros(np.ceil(np.divide(pixels.shape, cell)).astype(int), np.uint8)
    # The rectangle around a group can reach into another group, so they are merged until none does.
    while True:
        for left, top, width, height in rectangles.tolist():
            covered[top : top + height, left : left + width] = 1
        merged = cv2.connectedComponentsWithStats(covered)[2][1:, :4]
        if len(merged) == len(rectangles):
            found: list[list[int]] = (merged * cell).tolist()
            return found
        rectangles = merged
