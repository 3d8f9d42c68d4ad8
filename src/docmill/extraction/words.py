"""Words with boxes: what a text layer and OCR both give, and all that the layout engine sees."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any, Literal, NamedTuple

Corners = list[list[float]]
"""The x and y of a word's top left, top right, bottom right and bottom left corners, as the word is read."""

_BOX_DECIMALS = 2
_CONFIDENCE_DECIMALS = 3


class _WordTuple(NamedTuple):
    """The six items that a Word unpacks to."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    confidence: float = 1.0


class Word(_WordTuple):
    """A word and its box. The origin is the page's top left corner, and y grows downwards.

    It is a tuple of six. Like `os.stat_result`, it has further attributes, which comparing and unpacking ignore.
    """

    offset: int = 0
    """Where the word begins in its page's text."""

    doubtful: bool = False
    """Whether it may be misread, so that a person should check it."""

    from_ocr: bool = False
    """Whether OCR read it, be that docmill's or a scanner's."""

    _corners: Corners | None = None
    """Where docmill's OCR found it. Unlike the box, this shows how the word is turned."""


HiddenReason = Literal["covered", "clipped", "no_contrast", "invisible", "hidden_layer", "hidden_field"]


class HiddenWord(NamedTuple):
    """A word that a file holds but a viewer does not show, with the box where it would stand."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    reason: HiddenReason


def words_of(rows: Iterable[tuple[Any, ...]]) -> tuple[Word, ...]:
    """Make a word of each tuple of six. This is several times quicker than calling the class."""
    return tuple(map(tuple.__new__, repeat(Word), rows))


def rounded_box(box: Iterable[float]) -> tuple[float, float, float, float]:
    """Return a box with its sides rounded for the output."""
    left, top, right, bottom = (round(float(side), _BOX_DECIMALS) for side in box)
    return left, top, right, bottom


def with_box(word: Word, box: Iterable[float], corners: Corners | None = None) -> Word:
    """Return the word in another box, with its numbers rounded for the output."""
    moved = Word(word.text, *rounded_box(box), round(float(word.confidence), _CONFIDENCE_DECIMALS))
    moved._corners = corners
    return moved
