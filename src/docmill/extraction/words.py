"""Words with boxes: what a text layer and OCR both give, and all that the layout engine sees."""

from collections.abc import Iterable
from typing import NamedTuple


class Word(NamedTuple):
    """A word and its box. The origin is the page's top left corner, and y grows downwards."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    confidence: float = 1.0


def placed(word: Word, box: Iterable[float]) -> Word:
    """The word in another box, rounded for storing."""
    left, top, right, bottom = (round(float(side), 2) for side in box)
    return Word(word.text, left, top, right, bottom, round(float(word.confidence), 3))
