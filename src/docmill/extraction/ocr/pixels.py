"""Operations on arrays that several steps of OCR share."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The background is the median of about a twentieth of the page's side, which is far wider than a stroke.
_BACKGROUND_SIDE = 200
_BACKGROUND_KERNEL = 11
_MIN_BACKGROUND_STEP = 3
_MAX_LINEAR_SHRINK = 1.5  # Beyond this factor, linear interpolation skips pixels.


def resize(pixels: Array, width: float, height: float) -> Array:
    size = max(round(width), 1), max(round(height), 1)
    # Area averaging is fast only for a factor of exactly two, so most of the shrinking is done by halving.
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    shrinks = pixels.shape[1] > _MAX_LINEAR_SHRINK * size[0] or pixels.shape[0] > _MAX_LINEAR_SHRINK * size[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def estimate_background(pixels: Array) -> Array:
    """Return the paper's grey level at each pixel, shadows and tinted panels included."""
    height, width = pixels.shape
    step = max(math.sqrt(pixels.size) / _BACKGROUND_SIDE, _MIN_BACKGROUND_STEP)
    return resize(cv2.medianBlur(resize(pixels, width / step, height / step), _BACKGROUND_KERNEL), width, height)


def kernel(height: int, width: int) -> Array:
    """Return a rectangular structuring element for OpenCV's morphology."""
    return np.ones((height, width), np.uint8)


def weighted_quantile(values: Array, weights: Array, quantile: float) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order][np.searchsorted(running, running[-1] * quantile)])
