"""Words with boxes: what a text layer and OCR both give, and all that the layout engine sees."""

from typing import NamedTuple


class Word(NamedTuple):
    """A word on an upright, level page. The origin is top left, y grows downwards, and the unit is free."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    confidence: float = 1.0
