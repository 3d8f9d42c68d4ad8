"""Finds which gaps on a line are spaces, and which separate two spans, such as the cells of a table."""

from collections.abc import Sequence

import numpy as np

from docmill.extraction import thresholds
from docmill.extraction.layout.arrays import Flags, Floats, Ints, group_starts

# These are the blank margins of a digit, in word heights.
_SIDE_BEARING = 0.05
_SIDE_BEARING_OF_ONE = 0.13


def add_side_bearings(texts: Sequence[str], boxes: Floats) -> Floats:
    """Widen the boxes of numbers from OCR, which hold only the ink, to what a text layer would give.

    The space in "90 20" would otherwise look as wide as the gap between two cells.
    """
    widened = np.array(boxes, np.float64).reshape(4, -1)
    height = widened[3] - widened[1]
    widened[0] -= height * [_side_bearing(text[0]) for text in texts]
    widened[2] += height * [_side_bearing(text[-1]) for text in texts]
    return widened


def _side_bearing(character: str) -> float:
    return _SIDE_BEARING_OF_ONE if character == "1" else _SIDE_BEARING * character.isdigit()


def find_spans(boxes: Floats, line_starts: Flags, lengths: Ints, first_codes: Ints, last_codes: Ints) -> Flags:
    """Flag the words that start a span. Words come line by line, each with its first and last code point."""
    left, top, right, bottom = boxes
    height = bottom - top
    letter_width = (right - left) / lengths
    size = np.maximum(height[1:], height[:-1])
    gap = (left[1:] - right[:-1]) / size
    pitch = np.minimum(letter_width[1:], letter_width[:-1]) / size
    between_digits = _is_digit(last_codes[:-1]) & _is_digit(first_codes[1:])
    font_space = thresholds.MAX_SPACE_IN_PITCHES * np.minimum(pitch, thresholds.MAX_PITCH)
    wide = gap > np.where(between_digits, thresholds.MAX_SPACE_IN_NUMBER, np.maximum(thresholds.MAX_SPACE, font_space))

    # In a monospaced font a space is as wide as a letter, so such a gap does not start a new span.
    monospaced = (abs(gap - pitch) < thresholds.MONOSPACE_TOLERANCE) & (pitch > thresholds.MIN_MONOSPACE_PITCH)
    wide &= ~(monospaced & (gap < thresholds.MAX_MONOSPACE_SPACE))

    # Justified prose stretches all the spaces of a line alike.
    within_line = ~line_starts[1:]
    stretchable = within_line & (gap < thresholds.MAX_JUSTIFIED_SPACE) & ~between_digits
    if (wide & stretchable).any():
        alike = stretchable[1:] & stretchable[:-1] & (abs(gap[1:] - gap[:-1]) < thresholds.JUSTIFIED_TOLERANCE)
        run = group_starts(~alike).cumsum()
        lower_case = (first_codes[1:] >= ord("a")) & (lengths[1:] >= thresholds.JUSTIFIED_MIN_WORD_LENGTH)
        wide &= ~(stretchable & (np.bincount(run, lower_case)[run] >= thresholds.JUSTIFIED_MIN_WORDS))
    return group_starts(wide | ~within_line)


def _is_digit(codes: Ints) -> Flags:
    return (codes >= ord("0")) & (codes <= ord("9"))
