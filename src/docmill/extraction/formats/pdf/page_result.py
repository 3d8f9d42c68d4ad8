"""Builds the result for a page from its words."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from docmill.extraction import layout
from docmill.extraction.doubts import mark_words
from docmill.extraction.formats.pdf.document import PdfPage
from docmill.extraction.formats.pdf.oriented_words import OrientedWords, merge
from docmill.extraction.formats.pdf.text_layer import TextLayer
from docmill.extraction.model import Page
from docmill.extraction.words import Word
from docmill.settings.extraction import Options

if TYPE_CHECKING:
    from docmill.extraction.blocks import Block
    from docmill.extraction.page_structure import Scan

UNCHECKED_CONFIDENCE = 0.5  # About half of the numbers are right in a scanner's text of a receipt.
_UNKNOWN_IN_NUMBER = re.compile(r"\ufffd(?:\S{0,20}\d|(?<=[\d.,].))")


def layer_page(
    page: PdfPage, number: int, layer: TextLayer, options: Options, scanned_confidence: float = UNCHECKED_CONFIDENCE
) -> Page:
    """Build the result for a page that has no words from docmill's OCR."""
    groups = layer.valid
    scanned: list[Word] = []
    if layer.scanned or layer.garbled:
        groups = [*groups, *layer.garbled]
        for group in layer.scanned:
            numbers = np.arange(len(group.texts)) + len(scanned) + 1
            groups.append(group._replace(characters=-numbers))
            scanned += [Word(*word[:5], scanned_confidence) for word in layer_words(page, [group])]
        groups = merge(groups)
    text = page_text(groups, options)
    result = Page(
        number=number,
        text=text,
        method="text",
        confidence=scanned_confidence if scanned else 1.0,
        engine="pdfium",
        width=page.width,
        height=page.height,
        unit="pt",
        warnings=tuple(page_warnings(layer, text)),
        blocks=page_blocks(page, groups, options, scanned) if options.blocks else (),
        hidden_words=layer.hidden,
    )
    if not (options.words or scanned or ("\ufffd" in text and _UNKNOWN_IN_NUMBER.search(text))):
        return result
    words = [word if index >= 0 else scanned[-index - 1] for word, index in words_in_text_order(page, groups, options)]
    return mark_words(result, words, keep=options.words)


def page_warnings(layer: TextLayer, text: str) -> list[str]:
    warnings = layer.warnings.copy()
    if layer.hidden:
        reasons = ", ".join(sorted({word.reason.replace("_", " ") for word in layer.hidden}))
        warnings.append(f"Hidden text was left out ({reasons}). See it in docmill inspect or in the JSON details.")
    if "\ufffd" in text:
        warnings.append("Some characters have no known letter, and are written as U+FFFD.")
    return warnings if text or warnings else ["The page has no text."]


def layer_words(page: PdfPage, groups: list[OrientedWords]) -> tuple[Word, ...]:
    """Return the words with their boxes on the page as shown."""
    return tuple(
        word
        for group in groups
        for word in map(Word, group.texts, *np.round(page.shown(group.page_boxes()), 2).tolist())
    )


def page_text(groups: list[OrientedWords], options: Options) -> str:
    """Lay out the words of each direction, one direction after the other."""
    reading = options.layout == "reading"
    return "\n".join([layout.lay_out(group.texts, group.boxes, reading=reading) for group in groups if group.texts])


def words_in_text_order(page: PdfPage, groups: list[OrientedWords], options: Options) -> list[tuple[Word, int]]:
    """Return the words in the order of `page_text`, each with its entry in its group's `characters`."""
    ordered = []
    for group in groups:
        pairs = list(zip(layer_words(page, [group]), group.characters.tolist(), strict=True))
        ordered += [pairs[i] for i in layout.text_order(group.texts, group.boxes, reading=options.layout == "reading")]
    return ordered


def page_blocks(
    page: PdfPage,
    groups: list[OrientedWords],
    options: Options,
    ocr_words: Sequence[Word] = (),
    scan: "Scan | None" = None,
) -> tuple["Block", ...]:
    """Return the blocks in reading order. A word from OCR keeps the box and the confidence from OCR."""
    from docmill.extraction.formats.pdf.page_blocks import group_blocks  # Plain text starts sooner without it.

    blocks: list[Block] = []
    for group in groups:
        words = None
        if options.words or ocr_words:
            pairs = zip(layer_words(page, [group]), group.characters.tolist(), strict=True)
            words = [word if character >= 0 else ocr_words[-character - 1] for word, character in pairs]
        blocks += group_blocks(page, group, words, scan) if group.texts else ()
    return tuple(blocks)
