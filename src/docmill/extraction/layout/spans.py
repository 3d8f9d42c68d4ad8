"""Which gaps on a line are spaces, and which part two cells."""

import numpy as np

from docmill.extraction.layout.lines import Flags, Floats, Ints, opening

# All in heights of a word.
_SPACE = 0.53
_SPACE_IN_NUMBER = 0.41
_STRETCHED_SPACE = 1.6


def find_phrases(boxes: Floats, line_starts: Flags, lengths: Ints, initials: Ints, finals: Ints) -> Flags:
    """The words that start a phrase. All are in reading order; `initials` and `finals` are code points."""
    left, top, right, bottom = boxes
    height, letter = bottom - top, (right - left) / lengths
    size = np.maximum(height[1:], height[:-1])
    gap = (left[1:] - right[:-1]) / size
    pitch = np.minimum(letter[1:], letter[:-1]) / size
    numbers = _digit(finals[:-1]) & _digit(initials[1:])
    typewritten = (abs(gap - pitch) < 0.021) & (pitch > 0.47)
    wide = gap > np.where(numbers, _SPACE_IN_NUMBER, np.maximum(_SPACE, 1.27 * np.minimum(pitch, 0.7)))
    wide &= ~(typewritten & (gap < 0.71))

    # Justified prose stretches all the spaces of a line alike.
    inside = ~line_starts[1:]
    doubtful = inside & (gap < _STRETCHED_SPACE) & ~numbers
    if (wide & doubtful).any():
        alike = doubtful[1:] & doubtful[:-1] & (abs(gap[1:] - gap[:-1]) < 0.09)
        run = opening(~alike).cumsum()
        small = (initials[1:] >= ord("a")) & (lengths[1:] > 1)
        wide &= ~(doubtful & (np.bincount(run, small)[run] >= 2))
    return opening(wide | ~inside)


def _digit(codes: Ints) -> Flags:
    return (codes >= ord("0")) & (codes <= ord("9"))
