"""Find a page's orientation and skew from its detected lines."""

import math
from collections.abc import Callable

import numpy as np

from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.pixels import weighted_quantile

_MIN_HORIZONTAL_COSINE = 0.7  # This is about 45 degrees.
_MAX_SKEW = math.radians(12)  # A line at a greater angle to its page is a stamp or a note in the margin.
# These are ratios of a box's longer side to its shorter.
_MIN_ASPECT_FOR_AXIS = 1.5  # A squarer box could run either way.
_MIN_ASPECT_FOR_ROTATION = 2.5  # A shorter box is not taken to be rotated against its page.
_MIN_ASPECT_FOR_SKEW = 6  # A shorter box has a less exact angle than its page has.
_SAMPLE_ASPECT = 9  # Such a box holds words, which unlike 0, 6, 8 and 9 cannot be read upside down.
_SAMPLE_LINES = 5
# A direction's score is the recognizer's mean confidence, with two small bonuses that break ties.
_MIN_SCORE = 0.5
_MAJORITY_BONUS = 0.3
_UNROTATED_BONUS = 0.03
_CONCLUSIVE_CONFIDENCE = 0.96  # Text that is upside down never reaches this.


def find_page_angle(boxes: list[LineBox], confidence_of: Callable[[LineBox], float]) -> float:
    """Return the direction of the page's text, in radians clockwise.

    The shapes of the boxes give it up to a half turn. The recognizer's confidence in a few lines decides the rest.
    """
    lengthwise = [box if box.length >= box.height else box.rotated(1) for box in boxes]
    weights = np.array([max(box.length - _MIN_ASPECT_FOR_AXIS * box.height, 0) for box in lengthwise])
    if not weights.any():
        return 0.0
    horizontal = np.array([is_horizontal(box.angle) for box in lengthwise])
    # A column of single digits is a tall box too, so tall boxes do not prove that the page is sideways.
    axes = [0.0] if weights[horizontal].sum() > 2 * weights[~horizontal].sum() else [0.0, math.pi / 2]
    best_angle = 0.0
    best_score = _MIN_SCORE
    for axis in axes:
        on_axis = (horizontal == (axis == 0)) & (weights > 0)
        if not on_axis.any():
            continue
        lines = [box for box, chosen in zip(boxes, on_axis, strict=True) if chosen]
        median = weighted_quantile(np.array([box.facing(axis).angle for box in lines]), weights[on_axis], quantile=0.5)
        sample = sorted(lines, key=lambda box: abs(box.elongation - _SAMPLE_ASPECT))[:_SAMPLE_LINES]
        majority = float(weights[on_axis].sum() / weights.sum()) - 1 / 2
        for angle in (median, median + math.pi):
            confidence = sum(confidence_of(align(box, angle)) for box in sample) / len(sample)
            score = confidence + _MAJORITY_BONUS * majority + _UNROTATED_BONUS * math.cos(angle)
            if score > best_score:
                best_angle = angle
                best_score = score
            if confidence > _CONCLUSIVE_CONFIDENCE:
                break
    return best_angle


def align(box: LineBox, page_angle: float) -> LineBox:
    """Give a box the page's reading direction. It keeps its own exact angle only if that is reliable."""
    box = box.facing(page_angle)
    rotated = is_rotated(box, page_angle) and box.elongation > _MIN_ASPECT_FOR_ROTATION
    return box if rotated or box.length > _MIN_ASPECT_FOR_SKEW * box.height else box._replace(angle=page_angle)


def is_rotated(box: LineBox, page_angle: float) -> bool:
    """Say whether a line runs in another direction than its page."""
    return abs(math.remainder(box.angle - page_angle, math.tau)) > _MAX_SKEW


def is_horizontal(angle: float) -> bool:
    return abs(math.cos(angle)) > _MIN_HORIZONTAL_COSINE
