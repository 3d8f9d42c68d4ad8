"""Let the rest of a page decide where the recognizer was unsure of a line."""

from collections.abc import Sequence

import numpy as np

from docmill.extraction.ocr.decimal_marks import ends_in_amount, page_decimal_mark, prefer_mark, with_lost_mark
from docmill.extraction.ocr.foreign_letters import without_false_accents
from docmill.extraction.ocr.recognizer import RecognizedLine
from docmill.extraction.ocr.segmentation import has_wide_spaces, split_words

# A line is in a column of amounts if enough of them end within these distances of its end, in cap heights.
_MIN_COLUMN_AMOUNTS = 2
_COLUMN_REACH = np.array([0.7, 12])  # To the sides, and up or down.
_SPACE_SAMPLE_LINES = 8  # The longest lines show how wide the page's spaces are.


def apply_page_context(lines: Sequence[RecognizedLine], ends: Sequence[tuple[float, float]]) -> list[RecognizedLine]:
    """Decide on accents, decimal marks and spaces. `ends` has the point on the page where each baseline ends."""
    readings = without_false_accents([line.characters for line in lines])
    if mark := page_decimal_mark(readings):
        readings = [prefer_mark(characters, mark) for characters in readings]
        amounts = np.array(ends)[[ends_in_amount(characters) for characters in readings]]
        for index, (line, end) in enumerate(zip(lines, ends, strict=True)):
            if restored := with_lost_mark(readings[index], line.crop, mark):
                is_near = (abs(amounts - end) < _COLUMN_REACH * line.crop.cap_height).all(axis=1)
                if is_near.sum() >= _MIN_COLUMN_AMOUNTS:
                    readings[index] = restored
    longest = sorted(lines, key=lambda line: -len(line.characters))[:_SPACE_SAMPLE_LINES]
    is_wide = has_wide_spaces(split_words(line.characters, line.crop) for line in longest)
    return [RecognizedLine(line.crop, characters, is_wide) for line, characters in zip(lines, readings, strict=True)]
