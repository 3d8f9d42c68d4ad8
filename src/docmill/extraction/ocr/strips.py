"""Fit a detected line to its ink.

The detector works on a small copy of the page, so its rectangles are loose, slightly askew, and take in parts of
neighbouring lines. The recogniser's cost is the area that it is shown, and it reads best what is level and centred.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from docmill.extraction.ocr.lines import Line
from docmill.extraction.ocr.page import Array

_REACH = 0.3  # how far past the detector's rectangle we look, as a share of its height


class Strip(NamedTuple):
    """One line of print with room around it, level and black on white. Its capitals span `top` to `baseline`."""

    line: Line
    pixels: Array
    inked: Array  # for each column, whether the line has ink there
    left: int
    right: int
    top: int
    baseline: int
    strokes: float  # how many a walk along the line crosses

    @property
    def size(self) -> int:
        return self.baseline - self.top


def fit(line: Line, page: Array) -> Strip | None:
    """None if there is no ink in the rectangle."""
    reach = max(round(_REACH * line.height), 1)
    wide = line.part(-reach, -reach, line.length + reach, line.height + reach)
    pixels, ink = _ink(wide.strip(page), reach)
    if abs(slope := _slope(ink, reach)) * line.length > 0.05 * line.height:
        wide = wide._replace(angle=wide.angle + math.atan(slope))
        pixels, ink = _ink(wide.strip(page), reach)
    rows = _rows(ink[:, reach:-reach], reach)
    if rows is None:
        return None
    top, waist, baseline, bottom = rows
    _erase_neighbours(pixels, ink, top, baseline)
    inked: Array = ink[top:bottom].max(axis=0) > 0
    left, right = _ends(inked, reach)
    inked[:left] = inked[right:] = False
    band = ink[waist:baseline, left:right]
    strokes = float(np.count_nonzero(band[:, 1:] > band[:, :-1])) / len(band) + 1
    return Strip(wide, pixels, inked, left, right, top, baseline, strokes)


def _ink(pixels: Array, reach: int) -> tuple[Array, Array]:
    """The pixels as black on white, with shadows evened out; and a mask of their ink, less ruled lines."""
    height = len(pixels)
    inner = np.s_[reach:-reach, reach:-reach]
    shades = np.bincount(pixels[inner][::2, ::3].ravel()).cumsum()
    dark, middle, light = shades.searchsorted(shades[-1] * np.array((0.04, 0.5, 0.96))).tolist()
    if light - middle > middle - dark and light - np.median(pixels[::3, ::3]) > (light - dark) / 2:
        pixels = 255 - pixels
    paper = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, np.ones((height // 3 | 1,) * 2, np.uint8))
    pixels = cv2.divide(pixels, np.maximum(paper, 1), scale=255)
    level = cv2.threshold(pixels[inner], 0, 1, cv2.THRESH_OTSU)[0]
    ink = cv2.threshold(pixels, min(level, 240), 1, cv2.THRESH_BINARY_INV)[1]
    for shape in ((1, height | 1), (height * 3 // 4 | 1, 1)):
        rules = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(shape, np.uint8), borderValue=(0,))
        if cv2.countNonZero(rules):
            ink[cv2.dilate(rules, np.ones((3, 3), np.uint8)) > 0] = 0
    return pixels, ink


def _slope(ink: Array, reach: int) -> float:
    """By the shift that best lays the left half's rows over the right half's."""
    height, width = ink.shape
    if width < 4 * height:
        return 0.0
    halves = np.array_split(ink[reach:-reach], 2, axis=1)
    left, right = (np.diff(half.sum(axis=1, dtype=np.float32)) for half in halves)
    most = len(left) // 6
    agreement = np.correlate(np.pad(right, most), left)
    shift = int(agreement.argmax()) - most
    return shift / (width / 2) if agreement.max() > 1.15 * max(agreement[most], 0) else 0.0


def _rows(ink: Array, reach: int) -> tuple[int, int, int, int] | None:
    """The top of the tall letters, the top of the small ones, the baseline and the foot of the descenders."""
    height = len(ink)
    detected = height - 2 * reach
    # Closing bridges the white rows that run through dot-matrix and worn thermal print.
    profile = ink.sum(axis=1, dtype=np.float32)[:, None]
    profile = cv2.morphologyEx(profile, cv2.MORPH_CLOSE, np.ones((detected // 12 | 1, 1), np.uint8))[:, 0]
    start = height * 3 // 8
    middle = profile[start : height * 5 // 8 + 1]
    if not middle.any():
        return None
    centre = start + int(middle.argmax())
    dense = 0.3 * np.median(middle[middle > 0])
    waist = centre - _run(profile[reach:centre][::-1] > dense)
    baseline = centre + max(_run(profile[centre:-reach] > dense), 1)
    body = baseline - waist
    top = waist - int(profile[max(waist - round(0.7 * body) - 1, 0) : waist][::-1].argmin())
    if baseline - top < 0.33 * detected:  # too broken to measure, so the detector's word stands
        top = waist = reach + round(0.2 * detected)
        return top, waist, height - top, height - reach
    return top, waist, baseline, baseline + int(profile[baseline : baseline + round(0.5 * body) + 1].argmin())


def _erase_neighbours(pixels: Array, ink: Array, top: int, baseline: int) -> None:
    """The tail of a g in the line above would be read as an accent."""
    size = baseline - top
    upper, lower = max(round(top - 0.45 * size), 0), min(round(baseline + 0.45 * size), len(ink) - 1)
    if not (ink[upper].any() or ink[lower].any()):
        return
    count, numbered = cv2.connectedComponents(ink)
    labels: Array = numbered
    foreign = np.zeros(count, np.uint8)
    foreign[labels[[upper, lower]]] = 1
    foreign[labels[top + size // 5 : baseline]] = foreign[0] = 0
    mask = cv2.dilate(foreign[labels], np.ones((3, 3), np.uint8)) > 0
    pixels[mask], ink[mask] = 255, 0


def _run(flags: Array) -> int:
    return len(flags) if flags.all() else int(flags.argmin())


def _ends(inked: Array, reach: int) -> tuple[int, int]:
    """The ink within the detector's rectangle, and the rest of any letter that its ends cut through."""
    inside = np.flatnonzero(inked[reach:-reach]) + reach
    if not inside.size:
        return reach, len(inked) - reach
    left, right = int(inside[0]), int(inside[-1])
    return left - _run(inked[:left][::-1]), right + _run(inked[right:])
