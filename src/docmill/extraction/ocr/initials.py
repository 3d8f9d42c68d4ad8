"""Tell a capital from a small letter of the same shape at the start of a word, as in Org, by the height of its ink."""

import numpy as np

from docmill.extraction.ocr.line_crop import LineCrop
from docmill.extraction.ocr.segmentation import WordSpan, gaps_between

_SAME_IN_BOTH_CASES = frozenset("cosvwxz")
_X_HEIGHT_LETTERS = frozenset("acegmnopqrsuvwxyz")
# These are relative to the initial's height.
_MIN_X_HEIGHT = 0.55
_MAX_X_HEIGHT = 0.84


def with_capital_initial(word: WordSpan, crop: LineCrop) -> WordSpan:
    """Return the word with a capital if its first letter is clearly higher than its second, and apart from it."""
    first, *others = word.characters
    if first.text not in _SAME_IN_BOTH_CASES:
        return word
    if not others or others[0].text not in _X_HEIGHT_LETTERS:
        return word
    gaps = [*gaps_between(word.characters[:3], crop), (word.right, word.right)]
    (first_end, second_start), (second_end, _) = gaps[:2]
    if first_end == second_start or first_end - word.left < 1 or second_end - second_start < 1:
        return word
    letters = crop.pixels[crop.top : crop.baseline]
    initial = letters[:, int(word.left) : int(first_end)].min(axis=1)
    second = letters[:, int(second_start) : int(second_end)].min(axis=1)
    ink_level = (int(max(initial.min(), second.min())) + 255) / 2
    initial_rows = np.flatnonzero(initial < ink_level)
    second_rows = np.flatnonzero(second < ink_level)
    if not initial_rows.size or not second_rows.size:
        return word
    # The initial's inked rows are counted, so that a speck above it adds little.
    x_height = (initial_rows[-1] + 1 - second_rows[0]) / len(initial_rows)
    if not _MIN_X_HEIGHT < x_height < _MAX_X_HEIGHT:
        return word
    return word._replace(characters=[first._replace(text=first.text.upper()), *others])
