"""What OCR gives for one image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from docmill.extraction.words import Corners, Word

Box = tuple[float, float, float, float]

_MAX_CONFIDENCE = 0.9999  # Results are rounded to four decimals, and 1 would say that OCR's text is certain.


class OcrWord(NamedTuple):
    """A recognized word. It has the six fields of a `Word`, and then two that tell where it may be wrong.

    `confidence` is the mean over its characters, which can hide one bad digit in a long number.
    """

    text: str
    left: float
    top: float
    right: float
    bottom: float
    confidence: float
    weakest_character: float  # The lowest confidence in a character, or in there being none missing before it.
    weakest_in_number: float  # The same from the first digit to the last, so without the letters of RM3.20.

    def plain(self) -> Word:
        return Word(*self[:6])


@dataclass(frozen=True)
class OcrResult:
    """The words on the deskewed page, which is `width` by `height` square pixels and about the image's size.

    `rotation` is how far the image was rotated, in degrees clockwise. `confidence` is the engine's own, from 0 to 1.
    """

    words: list[OcrWord]
    width: float
    height: float
    confidence: float
    engine: str
    rotation: float
    warnings: tuple[str, ...]
    source_boxes: Mapping[OcrWord, Box]
    source_corners: Mapping[OcrWord, Corners]
    unread_boxes: tuple[Box, ...] = ()  # The lines that look like print and could not be read, in the original image.

    def source_box(self, word: OcrWord) -> Box:
        """Return the left, top, right and bottom of one of `words`, in the pixels of the original image."""
        return self.source_boxes[word]


def text_confidence(words: Sequence[OcrWord]) -> float:
    """Return the mean confidence of the words, weighted by their lengths. With no words, it is 1."""
    characters = sum(len(word.text) for word in words)
    if not characters:
        return 1.0
    return min(sum(word.confidence * len(word.text) for word in words) / characters, _MAX_CONFIDENCE)
