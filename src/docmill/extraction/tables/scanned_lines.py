"""Finds the horizontal and vertical lines in a scan, on the upright page where its words are laid out."""

import cv2
import numpy as np
from numpy.typing import NDArray

from docmill.extraction.layout.arrays import Floats

_WORD_HEIGHT_PIXELS = 16  # Lines are still seen at this size, and a page takes a few milliseconds.
_MAX_SIDE_PIXELS = 4000  # A larger sheet is searched at a smaller size.
_MIN_CONTRAST = 12  # In grey levels. A thin line fades when the page is scaled down.
# Lengths are in word heights.
_MARGIN = 6  # A table's frame is within this distance of its text.
_MAX_MISFIT = 0.3  # If words are further from where a flat page would have them, the page is curved and so are lines.
_MIN_WIDTH = 3  # No letter is as wide.
_MIN_HEIGHT = 1.5  # No letter is as tall.
_MAX_THICKNESS = 0.6  # With the blur and the slant that are left. A thicker stroke is shading or a barcode's bar.


def find_lines(pixels: NDArray[np.uint8], in_pixels: Floats, upright: Floats, word_height: float) -> Floats:
    """Return each line's box on the upright page. The words' boxes there and in the pixels show how the two relate."""
    sources = np.column_stack((*(in_pixels[:2] + in_pixels[2:]) / 2, np.ones(upright.shape[1])))
    targets = ((upright[:2] + upright[2:]) / 2).T
    fit, _, rank, _ = np.linalg.lstsq(sources, targets, rcond=None)
    if rank < len(fit) or np.percentile(abs(sources @ fit - targets), 90) > _MAX_MISFIT * word_height:
        return np.empty((4, 0))
    origin = upright[:2].min(axis=1) - _MARGIN * word_height
    extent = upright[2:].max(axis=1) + _MARGIN * word_height - origin
    scale = min(_WORD_HEIGHT_PIXELS / word_height, _MAX_SIDE_PIXELS / extent.max())
    matrix = fit.T * scale
    matrix[:, 2] -= origin * scale
    ink = _ink(pixels, matrix, extent * scale)
    unit = word_height * scale
    horizontal = _strokes(ink, (round(_MIN_WIDTH * unit), 1), unit)
    # Letters that touch from line to line also make long strokes, so the middle of each word is wiped out first.
    for left, top, right, bottom in ((upright - np.tile(origin, 2)[:, None]) * scale).round().astype(int).T.tolist():
        ink[top:bottom, left + 1 : right - 1] = 0
    vertical = _strokes(ink, (1, round(_MIN_HEIGHT * unit)), unit)
    boxes: Floats = np.concatenate((horizontal, vertical), axis=1) / scale + np.tile(origin, 2)[:, None]
    return boxes


def _ink(pixels: NDArray[np.uint8], matrix: Floats, size: Floats) -> NDArray[np.uint8]:
    """Return the upright page, with 255 where it is darker than its surroundings."""
    # Rotating does not average the pixels that it skips, so it would lose thin lines.
    factor = max(int(1 / max(np.abs(matrix[:, :2]).max(), 1 / min(pixels.shape))), 1)
    small = cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    width, height = size.round().astype(int).clip(1).tolist()
    page = cv2.warpAffine(small, matrix * (factor, factor, 1), (width, height), borderMode=cv2.BORDER_REPLICATE)
    window = _WORD_HEIGHT_PIXELS + 1
    ink = cv2.adaptiveThreshold(page, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, window, _MIN_CONTRAST)
    return np.asarray(ink, np.uint8)


def _strokes(ink: NDArray[np.uint8], size: tuple[int, int], unit: float) -> Floats:
    """Return the boxes of the thin strokes that a rectangle of this width and height fits into."""
    kernel = np.ones((size[1] | 1, size[0] | 1), np.uint8)
    contours, _ = cv2.findContours(
        cv2.morphologyEx(ink, cv2.MORPH_OPEN, kernel), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )
    rectangles = [cv2.boundingRect(contour) for contour in contours]
    thin = [
        (x, y, x + width, y + height)
        for x, y, width, height in rectangles
        if min(width, height) <= _MAX_THICKNESS * unit
    ]
    return np.array(thin, np.float64).reshape(-1, 4).T
