"""Notice where the detector has put one box around the lone digits of several rows, such as a table's quantities.

The recognizer reads such a box with confidence, as one number. Once that is dropped, the digits count as missed text.
"""

import statistics

import numpy as np

from docmill.extraction.ocr.recognizer import RecognizedLine

# Seen from the side, stacked digits have more white between them than a line has, or are wider than they are high.
_MIN_INK_SHARE = 0.6
_MAX_DIGIT_WIDTH = 1.05  # In cap heights.
# Seen upright, they are one digit wide, this much higher than the page's letters, and have a blank row between them.
_MIN_STACK_HEIGHT = 1.7
_MAX_BLANK_DARKNESS = 0.35  # Relative to the darkest row.


def is_column_of_digits(line: RecognizedLine) -> bool:
    """`line` was read at a right angle to its page."""
    crop = line.crop
    inked = np.count_nonzero(crop.has_ink)
    is_mostly_digits = 2 * sum(character.text.isdigit() for character in line.characters) >= len(line.characters)
    are_too_wide = inked > _MAX_DIGIT_WIDTH * crop.cap_height * len(line.characters)
    return bool(inked < _MIN_INK_SHARE * (crop.right - crop.left) or (is_mostly_digits and are_too_wide))


def without_stacked_digits(lines: list[RecognizedLine]) -> list[RecognizedLine]:
    """The lines were read in their page's direction."""
    usual_height = statistics.median(line.crop.cap_height for line in lines)
    return [line for line in lines if not _is_stack(line, usual_height)]


def _is_stack(line: RecognizedLine, usual_height: float) -> bool:
    crop = line.crop
    is_narrow = crop.right - crop.left < _MAX_DIGIT_WIDTH * usual_height
    has_digit = any(character.text.isdigit() for character in line.characters)
    if not (is_narrow and has_digit) or crop.cap_height < _MIN_STACK_HEIGHT * usual_height:
        return False
    darkness = 255 - crop.pixels[crop.top : crop.baseline, crop.left : crop.right].min(axis=1, initial=255)
    quarter = len(darkness) // 4
    return bool(darkness[quarter : len(darkness) - quarter].min() < _MAX_BLANK_DARKNESS * darkness.max())
