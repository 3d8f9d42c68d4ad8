"""Builds the result for a page from its words."""

from collections.abc import Sequence
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np

from docmill.extraction import layout
from docmill.extraction.doubts import has_unknown_character_in_number, mark_words
from docmill.extraction.formats.pdf.document import PdfPage
from docmill.extraction.formats.pdf.oriented_words import OrientedWords, merge
from docmill.extraction.formats.pdf.text_layer import TextLayer
from docmill.extraction.model import HIDDEN_TEXT_WARNING, Page
from docmill.extraction.words import Word, words_of
from docmill.settings.extraction import Options

if TYPE_CHECKING:
    from docmill.extraction.blocks import Block
    from docmill.extraction.page_structure import Scan

UNCHECKED_CONFIDENCE = 0.5  # About half of the numbers are right in a scanner's text of a receipt.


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
    has_words = options.words or bool(scanned)
    text, ordered = text_and_words(page, groups, options) if has_words else (page_text(groups, options), [])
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
    if not has_words:
        if not has_unknown_character_in_number(text):
            return result
        _, ordered = text_and_words(page, groups, options)
    words = [word if index >= 0 else scanned[-index - 1] for word, index in ordered]
    return mark_words(result, words, keep=options.words)


def page_warnings(layer: TextLayer, text: str) -> list[str]:
    warnings = layer.warnings.copy()
    if layer.hidden:
        reasons = ", ".join(sorted({word.reason.replace("_", " ") for word in layer.hidden}))
        warnings.append(f"{HIDDEN_TEXT_WARNING} ({reasons}). See it in docmill inspect or in the JSON details.")
    if "\ufffd" in text:
        warnings.append("Some characters have no known letter, and are written as U+FFFD.")
    return warnings if text or warnings else ["The page has no text."]


def layer_words(page: PdfPage, groups: list[OrientedWords]) -> tuple[Word, ...]:
    """Return the words with their boxes on the page as shown."""
    words: list[Word] = []
    for group in groups:
        sides = np.round(page.shown(group.page_boxes()), 2).tolist()
        words += words_of(zip(group.texts, *sides, repeat(1.0)))
    return tuple(words)


def page_text(groups: list[OrientedWords], options: Options) -> str:
    """Lay out the words of each direction, one direction after the other."""
    reading = options.layout == "reading"
    return "\n".join([layout.lay_out(group.texts, group.boxes, reading=reading) for group in groups if group.texts])


def text_and_words(page: PdfPage, groups: list[OrientedWords], options: Options) -> tuple[str, list[tuple[Word, int]]]:
    """Return what `page_text` does, and the words in its order, each with its entry in its group's `characters`."""
    texts = []
    ordered = []
    for group in groups:
        if not group.texts:
            continue
        text, order = layout.lay_out_with_order(group.texts, group.boxes, reading=options.layout == "reading")
        texts.append(text)
        pairs = list(zip(layer_words(page, [group]), group.characters.tolist(), strict=True))
        ordered += [pairs[i] for i in order]
    return "\n".join(texts), ordered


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
