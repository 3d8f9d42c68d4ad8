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


class Strip(NamedTuple):
    """One line of print, level and dark on light. `top` and `baseline` are the rows that its capitals span."""

    line: Line
    pixels: Array
    inked: Array  # for each column, whether the line has ink there
    top: float
    baseline: float
    strokes: float  # how many a walk along the line crosses


TOP, BOTTOM, SIDE = 0.33, 0.33, 0.3


def fit(line: Line, page: Array) -> Strip | None:
    """None if there is no ink in the rectangle."""
    reach = 0.3 * line.height
    wide = line.part(-reach, -reach, line.length + reach, line.height + reach)
    pixels, ink = _ink(wide.strip(page), round(reach))
    if abs(slope := _slope(ink, round(reach))) * line.length > 0.05 * line.height:
        wide = wide._replace(angle=wide.angle + math.atan(slope))
        pixels, ink = _ink(wide.strip(page), round(reach))
    rows = _rows(ink[:, round(reach) : ink.shape[1] - round(reach)])
    if rows is None:
        return None
    top, waist, baseline, bottom = rows
    size = baseline - top
    inked = ink[top:bottom].any(axis=0)
    left, right = _ends(inked, round(reach), size)
    inked[:left] = inked[right:] = False
    band = ink[waist:baseline, left:right]
    strokes = np.count_nonzero(band[:, 1:] > band[:, :-1]) / len(band) + 1
    left, right = max(round(left - SIDE * size), 0), min(round(right + SIDE * size), len(inked))
    upper, lower = max(round(top - TOP * size), 0), min(max(round(baseline + BOTTOM * size), bottom), len(ink))
    return Strip(
        wide.part(left, upper, right, lower),
        pixels[upper:lower, left:right],
        inked[left:right],
        top - upper,
        baseline - upper,
        strokes,
    )


def _ink(pixels: Array, reach: int) -> tuple[Array, Array]:
    """The pixels as black on white, with shadows evened out; and a mask of their ink, less ruled lines."""
    height, width = pixels.shape
    inner = np.s_[reach : height - reach, reach : width - reach]
    sample = pixels[inner][::2, ::2]
    if sample.mean() > np.median(pixels[::2, ::2]) + 2:
        pixels = 255 - pixels
    paper = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, np.ones((height // 3 | 1,) * 2, np.uint8))
    pixels = cv2.divide(pixels, cv2.max(paper, 1), scale=255)
    level = cv2.threshold(pixels[inner], 0, 1, cv2.THRESH_OTSU)[0]
    ink = cv2.threshold(pixels, min(level, 240), 1, cv2.THRESH_BINARY_INV)[1]
    for shape in ((1, height | 1), (height * 3 // 4 | 1, 1)):
        rules = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(shape, np.uint8), borderValue=0)
        if rules.any():
            ink[cv2.dilate(rules, np.ones((3, 3), np.uint8)) > 0] = 0
    return pixels, ink


def _slope(ink: Array, reach: int) -> float:
    """By the shift that best lays the left half's rows over the right half's."""
    height, width = ink.shape
    if width < 4 * height:
        return 0.0
    halves = np.array_split(ink[reach : height - reach], 2, axis=1)
    left, right = (np.diff(half.sum(axis=1, dtype=np.float32)) for half in halves)
    most = len(left) // 4
    agreement = np.correlate(np.pad(right, most), left)
    return (int(agreement.argmax()) - most) / (width / 2) if agreement.max() > 0 else 0.0


def _rows(ink: Array) -> tuple[int, int, int, int] | None:
    """The top of the tall letters, the top of the small ones, the baseline and the foot of the descenders."""
    profile = ink.sum(axis=1)
    height = len(profile)
    middle = profile[height * 3 // 8 : height * 5 // 8 + 1]
    if not middle.any():
        return None
    centre = height * 3 // 8 + int(middle.argmax())
    dense = 0.3 * np.median(middle[middle > 0])
    margin = height // 6
    waist = centre - _run(profile[margin:centre][::-1] > dense)
    baseline = centre + _run(profile[centre : height - margin] > dense)
    body = baseline - waist
    above = profile[max(waist - round(0.7 * body) - 1, 0) : waist][::-1]
    below = profile[baseline : baseline + round(0.5 * body) + 1]
    return waist - int(above.argmin()), waist, baseline, baseline + int(below.argmin())


def _run(flags: Array) -> int:
    return len(flags) if flags.all() else int(flags.argmin())


def _ends(inked: Array, reach: int, size: int) -> tuple[int, int]:
    """The ink within the detector's rectangle, and the rest of any letter that its ends cut through."""
    inside = np.flatnonzero(inked[reach : len(inked) - reach]) + reach
    if not inside.size:
        return reach, len(inked) - reach
    left, right = int(inside[0]), int(inside[-1])
    return left - _run(inked[:left][::-1]), right + _run(inked[right:])
