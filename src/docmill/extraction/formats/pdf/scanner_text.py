"""Compares the text that a scanner's OCR stored in a page with what the image shows."""

import math
import re
import unicodedata
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from docmill.extraction.formats.pdf.oriented_words import OrientedWords
from docmill.extraction.layout.arrays import Flags, Ints

CHECKED_CONFIDENCE = 0.9  # A sample was right, which does not prove the rest.

_SAMPLE_SHARE = 0.25
_MIN_SAMPLE_WORDS = 40  # A smaller sample proves too little, and a page that short is cheap to read whole.
_MIN_AGREEMENT = 0.95  # Two good readings of a clean scan agree on this share of the words.
_AMOUNT = re.compile(r"\d[.,]\d\d|\d[\d-]{3}\d")  # An amount, a date, or the number of an invoice or an account.
_MAX_DRIFT = 0.5  # In line heights. Layout still finds a row that rises this much across the page.
_MIN_INK_CONTRAST = 28  # In grey levels. Paper grain and JPEG noise stay under it.
_MIN_READ_SHARE = 0.4  # If OCR finds less of the scanner's text than this, it cannot read the page.


def choose_sample(words: OrientedWords) -> OrientedWords | None:
    """Return the lines to check, which hold all the amounts. Return None if the whole page must be read."""
    count = int(_SAMPLE_SHARE * len(words.texts))
    if count < _MIN_SAMPLE_WORDS:
        return None
    _, top, _, bottom = words.boxes
    order = bottom.argsort()
    amounts = [position for position, index in enumerate(order.tolist()) if _AMOUNT.search(words.texts[index])]
    start = min(amounts[0] if amounts else len(order) // 2, len(order) - count)
    if amounts and amounts[-1] >= start + count:
        return None
    band = order[start : start + count]
    middle = (top + bottom) / 2
    return words.select((middle > top[band].min()) & (middle < bottom[band].max()))


def agrees(sample: list[str], recognized: list[str]) -> bool:
    """Tell whether OCR read nearly all of the sample's words alike, and every one with a digit."""
    disputed = Counter(sample) - Counter(recognized)
    return disputed.total() <= (1 - _MIN_AGREEMENT) * len(sample) and not any(map(str.isdigit, "".join(disputed)))


def follows_print(words: OrientedWords, rotation: float) -> bool:
    """Tell whether the words slant as the print does, which OCR straightened by `rotation` degrees clockwise.

    Level words on a skewed scan form steps, so an amount would land in the row above or below its own.
    """
    left, top, right, bottom = words.boxes
    skew = math.remainder(math.radians(rotation) - words.angle, math.pi / 2)
    return bool(abs(math.tan(skew)) * (right.max() - left.min()) <= _MAX_DRIFT * np.median(bottom - top))


def on_blank_paper(image: NDArray[np.uint8], boxes: Ints) -> Flags:
    """Flag the boxes that have no ink. They are in pixels."""
    windows = (image[top:bottom, left:right] for left, top, right, bottom in boxes.T.tolist())
    return np.array([window.size and np.ptp(window) < _MIN_INK_CONTRAST for window in windows], np.bool_)


def is_beyond_ocr(scanned: str, recognized: str) -> bool:
    """Tell whether OCR cannot replace the scanner's text: it found little of it, or does not know its script."""
    if len(recognized) < _MIN_READ_SHARE * len(scanned):
        return True
    script, letters = max(_scripts(scanned).items(), key=lambda item: item[1], default=("", 0))
    return letters > len(scanned) / 2 and _scripts(recognized)[script] < _MIN_READ_SHARE * letters


def _scripts(text: str) -> Counter[str]:
    return Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in text if letter.isalpha())
