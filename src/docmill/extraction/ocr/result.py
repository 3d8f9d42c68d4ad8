"""What OCR gives for one picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from docmill.extraction.words import Word

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class OcrResult:
    """Words on the upright, level page, which is `width` by `height` square pixels of about the picture's size.

    `rotation` is how far the picture was turned, in degrees clockwise. `confidence` is the engine's own, from 0 to 1.
    """

    words: list[Word]
    width: float
    height: float
    confidence: float
    engine: str
    rotation: float
    warnings: tuple[str, ...]
    source_size: tuple[int, int]
    to_source: tuple[float, ...]  # the first two rows of an affine matrix
    # Text that runs across the page's direction is set on lines below the page, so the matrix does not hold for it.
    moved: Mapping[Word, Box] = field(default_factory=dict)

    def source_box(self, word: Word) -> Box:
        """Left, top, right and bottom of one of `words`, in the pixels of the picture as it was given."""
        left, top, right, bottom = self.moved.get(word, word[1:5])
        a, b, c, d, e, f = self.to_source
        corners = [(x, y) for x in (left, right) for y in (top, bottom)]
        xs = [min(max(a * x + b * y + c, 0.0), self.source_size[0]) for x, y in corners]
        ys = [min(max(d * x + e * y + f, 0.0), self.source_size[1]) for x, y in corners]
        return min(xs), min(ys), max(xs), max(ys)
