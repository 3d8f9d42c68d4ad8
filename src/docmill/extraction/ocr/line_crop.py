"""Crop a detected line, and fit the crop to its ink.

The detector works on a small copy of the page, so its boxes are loose, slightly skewed, and include parts of
neighbouring lines. The recognizer's cost grows with the area of its input, and it is best on level, centred text.
"""

import math
import statistics
from typing import NamedTuple

import cv2
import numpy as np

from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.pixels import Array, kernel

# These are fractions of the detected box's height.
_PADDING = 0.3  # The box can cut off accents and descenders, so the crop is this much larger on each side.
_MAX_DRIFT = 0.05  # A line that rises or falls by more from end to end is cropped again.
_MIN_CAP_HEIGHT = 0.33  # Letters that measure less are too broken to be measured.
_BOX_MARGIN = 0.2  # The detector usually leaves this much above the capitals.

_GREY_QUANTILES = np.array((0.04, 0.5, 0.96))  # These give the darkest, usual and lightest grey, ignoring specks.
_MAX_LIGHT_STROKE_RATIO = 1.3  # In very bold print, the strokes can cover a little more than the gaps.
_MAX_INK_LEVEL = 240  # On a blank crop, Otsu's threshold would pick out the paper's grain.
_MIN_SLOPE_ASPECT = 4  # A shorter line has too few letters to show its slope.
_MIN_SLOPE_GAIN = 1.15  # A slope must fit this much better than none.
_MIN_BODY_DENSITY = 0.3  # A row with less ink, relative to the middle rows, has only ascenders or descenders.
# Ascenders and descenders are at most this long, relative to the x-height.
_MAX_ASCENDER = 0.7
_MAX_DESCENDER = 0.5
_NEIGHBOUR_DISTANCE = 0.45  # Ink this many cap heights outside a line belongs to the next line.


class LineCrop(NamedTuple):
    """One line of text, deskewed, padded, and black on white. Its capitals span the rows `top` to `baseline`."""

    box: LineBox
    pixels: Array
    has_ink: Array  # One flag for each column.
    ink_edges: list[int]  # The first column of each run of inked columns, and then the one after its last.
    left: int
    right: int
    top: int
    baseline: int
    strokes: float  # The number of strokes that a horizontal line through the letters crosses.

    @property
    def cap_height(self) -> int:
        return self.baseline - self.top


def crop_line(box: LineBox, image: Array) -> LineCrop | None:
    """Return None if there is no ink in the box."""
    padding = max(round(_PADDING * box.height), 1)
    padded = box.part(-padding, -padding, box.length + padding, box.height + padding)
    pixels, ink = _binarize(padded.crop(image), padding)
    slope = _slope(ink, padding)
    if abs(slope) * box.length > _MAX_DRIFT * box.height:
        padded = padded._replace(angle=padded.angle + math.atan(slope))
        pixels, ink = _binarize(padded.crop(image), padding)
    rows = _vertical_metrics(ink[:, padding:-padding], padding)
    if rows is None:
        return None
    top, midline, baseline, bottom = rows
    _erase_neighbours(pixels, ink, top, baseline)
    has_ink: Array = ink[top:bottom].max(axis=0) > 0
    left, right = _horizontal_extent(has_ink, padding)
    has_ink[:left] = False
    has_ink[right:] = False
    body = ink[midline:baseline, left:right]
    strokes = float(np.count_nonzero(body[:, 1:] > body[:, :-1])) / len(body) + 1
    ink_edges = np.flatnonzero(np.append(has_ink, False) != np.append(False, has_ink)).tolist()
    return LineCrop(padded, pixels, has_ink, ink_edges, left, right, top, baseline, strokes)


def _binarize(pixels: Array, padding: int) -> tuple[Array, Array]:
    """Return the pixels as black on white with no shadows, and a mask of their ink with no ruled lines."""
    height = len(pixels)
    inner = np.s_[padding:-padding, padding:-padding]
    histogram = np.bincount(pixels[inner][::2, ::3].ravel()).cumsum()
    dark, usual, light = histogram.searchsorted(histogram[-1] * _GREY_QUANTILES).tolist()
    wider_than_strokes = kernel(height // 3 | 1, height // 3 | 1)
    is_mostly_dark = light - usual > usual - dark and light - np.median(pixels[::3, ::3]) > (light - dark) / 2
    if is_mostly_dark and _has_light_strokes(pixels, wider_than_strokes):
        pixels = 255 - pixels
    # Closing removes whatever is thinner than its kernel, which leaves the paper.
    paper = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, wider_than_strokes)
    pixels = cv2.divide(pixels, np.maximum(paper, 1), scale=255)
    otsu = cv2.threshold(pixels[inner], 0, 1, cv2.THRESH_OTSU)[0]
    ink = cv2.threshold(pixels, min(otsu, _MAX_INK_LEVEL), 1, cv2.THRESH_BINARY_INV)[1]
    # No letter has a straight stroke as long as these.
    for rule in (kernel(1, height | 1), kernel(height * 3 // 4 | 1, 1)):
        rules = cv2.morphologyEx(ink, cv2.MORPH_OPEN, rule, borderValue=(0,))
        if cv2.countNonZero(rules):
            cv2.subtract(ink, cv2.dilate(rules, kernel(3, 3)), dst=ink)
    return pixels, ink


def _has_light_strokes(pixels: Array, wider_than_strokes: Array) -> bool:
    """Tell white print from dark print in a shadow. Strokes cover less of a line than the gaps between them do."""
    light, dark = (
        cv2.morphologyEx(pixels, thin, wider_than_strokes) for thin in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
    )
    return cv2.mean(light)[0] < _MAX_LIGHT_STROKE_RATIO * cv2.mean(dark)[0]


def _slope(ink: Array, padding: int) -> float:
    """Find the slope from the vertical shift that best aligns the projection profiles of the line's two halves."""
    height, width = ink.shape
    if width < _MIN_SLOPE_ASPECT * height:
        return 0.0
    middle = (width + 1) // 2
    left = np.diff(_row_sums(ink[padding:-padding, :middle])[:, 0])
    right = np.diff(_row_sums(ink[padding:-padding, middle:])[:, 0])
    max_shift = len(left) // 6
    correlation = np.correlate(right, left, "full")[len(left) - 1 - max_shift : len(left) + max_shift]
    shift = int(correlation.argmax()) - max_shift
    return shift / (width / 2) if correlation.max() > _MIN_SLOPE_GAIN * max(correlation[max_shift], 0) else 0.0


def _vertical_metrics(ink: Array, padding: int) -> tuple[int, int, int, int] | None:
    """Return the rows of the top of the capitals, the top of the x, the baseline and the foot of the descenders."""
    height = len(ink)
    box_height = height - 2 * padding
    # Closing bridges the white rows that run through dot-matrix and worn thermal print.
    profile = cv2.morphologyEx(_row_sums(ink), cv2.MORPH_CLOSE, kernel(box_height // 12 | 1, 1))[:, 0]
    start = height * 3 // 8
    middle = profile[start : height * 5 // 8 + 1]
    if not middle.any():
        return None
    densest = start + int(middle.argmax())
    in_body = profile > _MIN_BODY_DENSITY * statistics.median(middle[middle > 0].tolist())
    midline = densest - _leading_run(in_body[padding:densest][::-1])
    baseline = densest + max(_leading_run(in_body[densest:-padding]), 1)
    x_height = baseline - midline
    top = midline - int(profile[max(midline - round(_MAX_ASCENDER * x_height) - 1, 0) : midline][::-1].argmin())
    if baseline - top < _MIN_CAP_HEIGHT * box_height:
        top = padding + round(_BOX_MARGIN * box_height)
        return top, top, height - top, height - padding
    bottom = baseline + int(profile[baseline : baseline + round(_MAX_DESCENDER * x_height) + 1].argmin())
    return top, midline, baseline, bottom


def _erase_neighbours(pixels: Array, ink: Array, top: int, baseline: int) -> None:
    """Erase the ink of the lines above and below. The tail of a g in the line above would be read as an accent."""
    cap_height = baseline - top
    upper = max(round(top - _NEIGHBOUR_DISTANCE * cap_height), 0)
    lower = min(round(baseline + _NEIGHBOUR_DISTANCE * cap_height), len(ink) - 1)
    if not (ink[upper].any() or ink[lower].any()):
        return
    count, components = cv2.connectedComponents(ink)
    labels = np.asarray(components, np.int32)
    is_neighbour = np.zeros(count, np.uint8)
    is_neighbour[labels[[upper, lower]]] = 1
    is_neighbour[labels[top + cap_height // 5 : baseline]] = 0
    is_neighbour[0] = 0  # Label 0 is the paper.
    mask = cv2.dilate(is_neighbour.take(labels), kernel(3, 3)) > 0
    pixels[mask] = 255
    ink[mask] = 0


def _horizontal_extent(has_ink: Array, padding: int) -> tuple[int, int]:
    """Return the ends of the ink in the detected box, extended over any letter that the box cuts through."""
    inside = np.flatnonzero(has_ink[padding:-padding]) + padding
    if not inside.size:
        return padding, len(has_ink) - padding
    left = int(inside[0])
    right = int(inside[-1])
    return left - _leading_run(has_ink[:left][::-1]), right + _leading_run(has_ink[right:])


def _row_sums(ink: Array) -> Array:
    return cv2.reduce(ink, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32F)


def _leading_run(flags: Array) -> int:
    """Count the true flags before the first false one."""
    return len(flags) if flags.all() else int(flags.argmin())
