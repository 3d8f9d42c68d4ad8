"""Measure the baselines of detected lines, letter by letter, without recognizing them."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from docmill.extraction.ocr.deskewed_page import DeskewedPage
from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.pixels import Array

# These are fractions of the detected box's height.
_PADDING = 0.15
_MIN_LETTER_HEIGHT = 0.17  # Anything lower is punctuation, an accent or a ruled line.
_MAX_CENTRE_OFFSET = 0.3  # A letter farther from the middle of the box belongs to the next line.

_MAX_BOX_HEIGHT = 48  # In pixels. A higher box is measured at a lower resolution.
_CAP_QUANTILE = 0.8  # Most lines have capitals, digits or ascenders in at least a fifth of their letters.
_STEP = 0.9  # In cap heights. A stretch this long nearly always has a stroke that stands on the baseline.
_MIN_POINTS = 2
_MIN_ASPECT = 1.3  # A squarer box has a single letter, or runs in another direction.
_MAX_TILT = math.radians(35)  # Curl does not turn a line further from its page's direction.
_MAX_LINES = 600  # This bounds the cost of comparing every line with every other.

# A page counts as flat if a sample of its lines is level. The sample has the longest line in each cell of a grid.
_SAMPLE_GRID = 3
_SAMPLE_ASPECT = 8  # Only one end of a longer line is measured.
_MAX_SLOPING_SAMPLES = 1
# These are in cap heights.
_MIN_MEASURABLE_RISE = 0.08  # From one end of a sample to the other.
_MIN_HARMFUL_RISE = 0.5  # From one side of the page's text to the other.


class Baseline(NamedTuple):
    """The points of the deskewed page on which a line's letters stand. Descenders are among them as outliers."""

    box: LineBox
    points: Array  # From left to right.
    ends: Array  # The two points at which the ink starts and ends.
    cap_height: float

    @property
    def length(self) -> float:
        return float(self.ends[1, 0] - self.ends[0, 0])

    @property
    def slope(self) -> float:
        """The median slope between points that are half of the line apart."""
        half = len(self.points) // 2
        run, rise = (self.points[-half:] - self.points[:half]).T
        slopes = np.sort(rise / np.maximum(run, 1))
        return float(slopes[half // 2] + slopes[(half - 1) // 2]) / 2


def measure_baselines(boxes: list[LineBox], image: Array, page: DeskewedPage) -> list[Baseline]:
    """Return the baselines of the lines that run along the page, and have enough letters to be measured."""
    longest = _along_page(boxes, page)[:_MAX_LINES]
    return [baseline for box in longest if (baseline := _measure(box, image, page))]


def looks_flat(boxes: list[LineBox], image: Array, page: DeskewedPage) -> bool:
    """Say whether the lines are level, at a small part of the cost of measuring them all."""
    lines = _along_page(boxes, page)
    if not lines:
        return True
    centres = page.from_image(np.array([(box.x, box.y) for box in lines]))
    extent = np.ptp(centres, axis=0) + 1
    cells = ((centres - centres.min(axis=0)) * _SAMPLE_GRID // extent) @ (1, _SAMPLE_GRID)
    width = max(extent[0], lines[0].length)
    samples = []
    for cell, index in zip(*np.unique(cells, return_index=True), strict=True):
        box = lines[index]
        length = min(box.length, _SAMPLE_ASPECT * box.height)
        start = box.length - length if cell % 2 else 0
        if baseline := _measure(box.part(start, 0, start + length, box.height), image, page):
            samples.append((baseline.slope / baseline.cap_height, baseline.length))
    if not samples:
        return True
    slopes, lengths = np.array(samples).T
    is_sloping = (abs(slopes) * lengths > _MIN_MEASURABLE_RISE) & (abs(slopes) * width > _MIN_HARMFUL_RISE)
    # A slope too slight to be measured in one line shows in the median, if the whole page has it.
    return bool(is_sloping.sum() <= _MAX_SLOPING_SAMPLES and abs(np.median(slopes)) * width < _MIN_HARMFUL_RISE)


def _along_page(boxes: list[LineBox], page: DeskewedPage) -> list[LineBox]:
    """Return the boxes that run in the page's direction, the longest first."""
    facing = sorted((box.facing(page.angle) for box in boxes), key=lambda box: -box.length)
    return [box for box in facing if box.length > _MIN_ASPECT * box.height and abs(box.angle - page.angle) < _MAX_TILT]


def _measure(box: LineBox, image: Array, page: DeskewedPage) -> Baseline | None:
    padding = _PADDING * box.height
    padded = box.part(-padding, -padding, box.length + padding, box.height + padding)
    reduction = math.ceil(box.height / _MAX_BOX_HEIGHT)
    darkness = _darkness(np.ascontiguousarray(padded.crop(image)[::reduction, ::reduction]))
    letters, cap_height = _find_letters(darkness, box.height / reduction)
    columns = np.flatnonzero(letters.any(axis=0))
    if not columns.size:
        return None
    rows = len(letters) - 1 - letters[::-1, columns].argmax(axis=0)
    # The grey of the two pixels at the edge places it to a fraction of a pixel.
    feet = rows + darkness[rows, columns] + darkness[rows + 1, columns]
    stretches = (columns - columns[0]) // max(round(_STEP * cap_height), 1)
    order = np.lexsort((feet, stretches))
    lowest = order[np.diff(stretches[order], append=-1) != 0]
    if len(lowest) < _MIN_POINTS:
        return None
    along = np.append(columns[lowest], (columns[0], columns[-1] + 1))
    down = np.append(feet[lowest], feet[lowest[[0, -1]]])
    points = page.from_image(padded.points(np.column_stack([along, down]) * reduction))
    return Baseline(box, points[:-2], points[-2:], cap_height * reduction)


def _darkness(pixels: Array) -> Array:
    """Return 0 for paper and 1 for ink, also for white print and under the edge of a shadow."""
    grey = pixels.astype(np.float32)
    # Most of a column is paper, so its mean is nearer to the paper's grey than to the ink's.
    if 2 * grey.mean() < grey.max(axis=0).mean() + grey.min(axis=0).mean():
        grey = 255 - grey
    paper = cv2.dilate(grey.max(axis=0, keepdims=True), np.ones((1, len(grey) // 4 | 1), np.uint8))
    darkness = 1 - grey / np.maximum(paper, 1)
    levels = np.sort(darkness[::2, ::3], axis=None)
    blank = levels[len(levels) // 3]
    ink = levels[len(levels) * 24 // 25]
    scaled: Array = np.clip((darkness - blank) / max(ink - blank, 1 / 255), 0, 1)
    return scaled


def _find_letters(darkness: Array, box_height: float) -> tuple[Array, float]:
    """Return a mask of the letters of the line in the middle, and their cap height."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats((darkness > 1 / 2).view(np.uint8))
    tops = stats[:, cv2.CC_STAT_TOP]
    heights = stats[:, cv2.CC_STAT_HEIGHT]
    is_letter = (heights > _MIN_LETTER_HEIGHT * box_height) & (tops + heights < len(darkness))
    is_letter &= abs(tops + heights / 2 - len(darkness) / 2) < _MAX_CENTRE_OFFSET * box_height
    is_letter[0] = False  # Label 0 is the paper.
    sizes = np.sort(heights[is_letter])
    return is_letter.take(np.asarray(labels, np.int32)), float(
        sizes[int(_CAP_QUANTILE * len(sizes))]
    ) if sizes.size else 0.0
