"""A grey page, and where its ink is: what both engines need to know before they read."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_SURVEY_PIXELS = 2_000_000
_FAINTEST_INK = 20  # grey levels


def resize(pixels: Array, width: float, height: float) -> Array:
    size = max(round(width), 1), max(round(height), 1)
    # Averaging areas is only quick for halves, and interpolation is only right for less than that.
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    shrinks = pixels.shape[1] > 1.5 * size[0] or pixels.shape[0] > 1.5 * size[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def background(pixels: Array) -> Array:
    """The paper's shade at each pixel, shadows and tinted panels included."""
    height, width = pixels.shape
    step = max(math.sqrt(pixels.size) / 200, 3)
    return resize(cv2.medianBlur(resize(pixels, width / step, height / step), 11), width, height)


class InkAnalysis:
    """The marks on a page: connected patches that are darker or lighter than their surroundings.

    `marks` has a row of left, top, width and height for each, and `letter` is the shorter side of a typical one,
    about half the font size whichever way the page is turned. Both are in the page's pixels.
    """

    def __init__(self, pixels: Array) -> None:
        height, width = pixels.shape
        self.scale = 0.5 ** max(math.ceil(math.log(pixels.size / _SURVEY_PIXELS / 1.5, 4)), 0)
        small = resize(pixels, width * self.scale, height * self.scale)
        paper = background(small)
        contrast = cv2.absdiff(small, paper)
        level = cv2.threshold(contrast, 0, 1, cv2.THRESH_OTSU)[0]
        self.ink = cv2.threshold(contrast, max(min(level, 70), _FAINTEST_INK), 1, cv2.THRESH_BINARY)[1]
        self.dark_on_light = cv2.mean(small, self.ink)[0] <= cv2.mean(paper, self.ink)[0]
        stats = cv2.connectedComponentsWithStats(self.ink)[2][1:]
        stats = stats[stats[:, 4] >= 4]
        self.marks = stats[:, :4] / self.scale
        sides = np.sort(stats[:, 2:4].min(axis=1))
        sides = sides[sides >= 3]
        self.letter = self.small_letter = 0.0
        if sides.size:
            # Weighted by size, so that dust counts for little; capped, so that a frame or a photograph does too.
            weights = np.minimum(sides, 12) ** 2
            self.letter = weighted_quantile(sides, weights, 0.5) / self.scale
            self.small_letter = weighted_quantile(sides, weights, 0.25) / self.scale


def weighted_quantile(values: Array, weights: Array, quantile: float) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order][np.searchsorted(running, running[-1] * quantile)])
