"""What extraction gives."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from docmill.extraction.blocks import Block
from docmill.extraction.words import Word


@dataclass(frozen=True)
class Page:
    """One page's text, and how it was read.

    `method` is "text" (the PDF's text layer), "ocr", "mixed" (some of each) or, in a partial result, "missing".
    `confidence` runs from 0 to 1: it is the OCR engine's own, and 1.0 for a text layer. `width`, `height` and the
    boxes of `words` are in `unit` (a PDF's points, an image's pixels), from the top left corner of the page as a
    viewer shows it. `words` and `blocks` are empty unless they were asked for.
    """

    number: int
    text: str
    method: Literal["text", "ocr", "mixed", "missing"]
    confidence: float
    engine: str
    width: float
    height: float
    unit: Literal["pt", "px"]
    warnings: tuple[str, ...] = ()
    words: tuple[Word, ...] = field(default=(), repr=False)
    blocks: tuple[Block, ...] = field(default=(), repr=False, kw_only=True)


@dataclass(frozen=True)
class Extraction:
    """A file's text, page by page. `media_type` is what its bytes showed it to be."""

    pages: tuple[Page, ...]
    media_type: str
    _languages: tuple[str, ...] = field(default=("eng",), repr=False)

    @property
    def text(self) -> str:
        """All pages, with a form feed between each two."""
        return "\f".join([page.text for page in self.pages])

    @property
    def used_ocr(self) -> bool:
        """Whether any of the text came from OCR."""
        return bool(self._recognised())

    @property
    def engine(self) -> str:
        """The OCR engine if one gave any text, or else "pdfium"."""
        return next((page.engine for page in self._recognised()), "pdfium")

    @property
    def confidence(self) -> float:
        """The OCR engine's own, over the pages that it read and by their length. Without OCR, 1.0."""
        weighed = [(page.confidence, len("".join(page.text.split()))) for page in self._recognised()]
        total = sum(length for _, length in weighed)
        return round(sum(value * length for value, length in weighed) / total, 4) if total else 1.0

    @property
    def missing_pages(self) -> tuple[int, ...]:
        """The numbers of the pages that a partial result lacks. Each one's `warnings` say why."""
        return tuple(page.number for page in self.pages if page.method == "missing")

    @cached_property
    def language(self) -> str:
        """As Tesseract spells it. If the text is too short to tell, the first language that was asked for."""
        from docmill.extraction.language import detect_language

        return detect_language((page.text for page in self.pages), self._languages)

    def _recognised(self) -> list[Page]:
        return [page for page in self.pages if page.method in ("ocr", "mixed")]


def pages_by_warning(result: Extraction) -> dict[str, list[int]]:
    numbers: dict[str, list[int]] = {}
    for page in result.pages:
        for warning in page.warnings:
            numbers.setdefault(warning, []).append(page.number)
    return numbers


class Preview(NamedTuple):
    page_count: int
    used_ocr: bool
