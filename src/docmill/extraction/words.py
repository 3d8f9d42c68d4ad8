"""Words with boxes: what a text layer and OCR both give, and all that the layout engine sees."""

from collections.abc import Iterable
from typing import NamedTuple

_BOX_DECIMALS = 2
_CONFIDENCE_DECIMALS = 3


class Word(NamedTuple):
    """A word and its box. The origin is the page's top left corner, and y grows downwards."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    confidence: float = 1.0


def with_box(word: Word, box: Iterable[float]) -> Word:
    """Return the word in another box, with its numbers rounded for the output."""
    left, top, right, bottom = (round(float(side), _BOX_DECIMALS) for side in box)
    return Word(word.text, left, top, right, bottom, round(float(word.confidence), _CONFIDENCE_DECIMALS))
