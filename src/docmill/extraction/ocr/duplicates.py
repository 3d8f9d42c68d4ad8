"""Remove the words that were recognized twice, because two detected boxes overlap."""

import numpy as np

from docmill.extraction.ocr.pixels import Array
from docmill.extraction.ocr.result import OcrWord

# These are fractions of a word's height.
_MAX_ROW_OFFSET = 0.4  # Words whose tops differ by more are on different rows.
_MAX_TOUCHING_GAP = 0.05
_MIN_OVERLAP = 0.6  # A word is a duplicate if a wider one covers this much of its width.

# These are in cap heights.
_MAX_BASELINE_OFFSET = 0.3
_MIN_SHARED_INK = 0.2


def overlapping_pairs(lines: Array) -> list[list[int]]:
    """Return the indices of the lines whose ends overlap. Each row has a left, a right, a baseline and a cap height."""
    left, right, baseline, cap_height = lines.T
    order = baseline.argsort()
    starts = baseline[order].searchsorted(baseline - _MAX_BASELINE_OFFSET * cap_height)
    ends = baseline[order].searchsorted(baseline + _MAX_BASELINE_OFFSET * cap_height)
    return [
        [first, second]
        for first in range(len(lines))
        for second in order[starts[first] : ends[first]].tolist()
        if left[first] < left[second] < right[first] - _MIN_SHARED_INK * cap_height[first] < right[second]
    ]


def without_duplicates(lines: list[list[OcrWord]]) -> list[OcrWord]:
    """Return the words of all the lines. Of two words over the same ink, the wider one stays."""
    line_of = {word: number for number, line in enumerate(lines) for word in line}
    words = sorted(line_of, key=lambda word: word.top)
    if not words:
        return []
    left, top, right, bottom = np.array([word[1:5] for word in words]).T
    keep = np.ones(len(words), bool)
    for index, word in enumerate(words):
        width = word.right - word.left
        height = word.bottom - word.top
        row = slice(*np.searchsorted(top, (word.top - _MAX_ROW_OFFSET * height, word.top + _MAX_ROW_OFFSET * height)))
        overlap = np.minimum(right[row], word.right) - np.maximum(left[row], word.left)
        covers = (overlap > _MIN_OVERLAP * width) & (right[row] - left[row] >= width)
        covers &= bottom[row] - top[row] < 2 * height
        keep[index] = np.count_nonzero(covers & keep[row]) < 2  # Every word covers itself.
        if len(word.text) == 1:
            # A letter that the end of a box cuts in two is recognized on both sides of the cut.
            keep[index] &= not any(
                line_of[other] != line_of[word] and other.text[0 if other.left > word.left else -1] == word.text
                for other, shared in zip(words[row], overlap, strict=True)
                if len(other.text) > 1 and shared > -_MAX_TOUCHING_GAP * height
            )
    return [word for word, kept in zip(words, keep, strict=True) if kept]
