"""Reads a page's text layer, and finds what it leaves for OCR."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction import layout
from docmill.extraction.doubts import mark_words
from docmill.extraction.formats.pdf.document import Box, Pdf, PdfPage, damaged_page
from docmill.extraction.formats.pdf.drawings import Drawings
from docmill.extraction.formats.pdf.fast_path import simple_page_words
from docmill.extraction.formats.pdf.garbled import find_garbled
from docmill.extraction.formats.pdf.glyphs import find_runs, read_glyphs
from docmill.extraction.formats.pdf.integrity import check_content
from docmill.extraction.formats.pdf.ligatures import infer_ligatures
from docmill.extraction.formats.pdf.oriented_words import OrientedWords
from docmill.extraction.formats.pdf.regions import find_unread
from docmill.extraction.formats.pdf.word_grouping import group_words
from docmill.extraction.model import Page
from docmill.extraction.words import Word
from docmill.settings.extraction import Options

if TYPE_CHECKING:
    from docmill.extraction.blocks import Block


class TextLayer(NamedTuple):
    """The words that a page holds as text, and the parts of it that need OCR."""

    valid: list[OrientedWords]
    garbled: list[OrientedWords]
    regions: list[Box]  # These need OCR. They are in points on the page as shown.
    warnings: list[str]


def read_text_layer(pdf: Pdf, page: PdfPage, options: Options) -> TextLayer:
    """Read the page without OCR. Raise `ExtractionError` if it is damaged."""
    warnings = []
    if pdf.is_truncated:
        if pdfium.FPDFPage_CountObjects(page.handle) < 1:
            raise damaged_page("the file is cut off")
        warnings.append("The file is cut off, so the page may be incomplete.")
    if pdf.is_xfa:
        warnings.append("This is a dynamic XFA form. Its fields are not read: print it to a PDF first.")
    if pdf.access.may_be_damaged:
        check_content(pdf, page, warnings)
    if options.ocr_mode == "always":
        return TextLayer([], [], [(0, 0, page.width, page.height)], warnings)

    groups = [simple] if (simple := simple_page_words(page)) else read_words(page, warnings)
    text = "".join(["".join(group.texts) for group in groups])
    flags = find_garbled(page.text, groups, text) if text else None
    if options.ocr_mode == "never":
        if flags:
            warnings.append("A font does not say which letters it draws, so its text is garbage. OCR would read it.")
        elif len(text) < options.min_text_length_threshold and Drawings(page).may_hold_text:
            warnings.append("The page has a picture and little or no text, and OCR is off.")
        return TextLayer(groups, [], [], warnings)

    regions, figures = find_unread(page, groups, len(text), options.min_text_length_threshold)
    if figures and (regions or flags):
        regions += figures  # OCR runs on this page anyway.
    elif figures:
        warnings.append("The labels in a chart or a picture were not read. Set ocr_mode (--ocr) to always for those.")
    if not flags:
        return TextLayer(groups, [], regions, warnings)
    valid = [group.select(~flag) for group, flag in zip(groups, flags, strict=True) if not flag.all()]
    garbled = [group.select(flag) for group, flag in zip(groups, flags, strict=True) if flag.any()]
    regions += [tuple(box) for group in garbled for box in page.shown(group.page_boxes()).T.tolist()]
    return TextLayer(valid, garbled, regions, warnings)


def read_words(page: PdfPage, warnings: list[str]) -> list[OrientedWords]:
    """Find the words of any page. `simple_page_words` gives the same words, on the pages that it accepts."""
    if not (glyphs := read_glyphs(page.text, page.box, warnings)):
        return []
    if infer_ligatures(page.text, glyphs):
        warnings.append("A font does not name its ligatures, so fi, fl and ff were told by their shape.")
    return group_words(glyphs, find_runs(page.text, glyphs))


def layer_page(page: PdfPage, number: int, groups: list[OrientedWords], warnings: list[str], options: Options) -> Page:
    """Build the result for a page that has no words from OCR."""
    text = page_text(groups, options)
    if not text and not warnings:
        warnings = ["The page has no text."]
    if "\ufffd" in text:
        warnings = [*warnings, "Some characters have no known letter, and are written as U+FFFD."]
    blocks = page_blocks(page, groups, options) if options.blocks else ()
    result = Page(number, text, "text", 1.0, "pdfium", page.width, page.height, "pt", tuple(warnings), blocks=blocks)
    if not options.words and "\ufffd" not in text:
        return result
    return mark_words(result, [word for word, _ in words_in_text_order(page, groups, options)], keep=options.words)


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
    page: PdfPage, groups: list[OrientedWords], options: Options, ocr_words: Sequence[Word] = ()
) -> tuple["Block", ...]:
    """Return the blocks in the order of `page_text`. A word from OCR keeps the box and the confidence from OCR."""
    blocks: list[Block] = []
    for group in groups:
        pairs = zip(layer_words(page, [group]), group.characters.tolist(), strict=True)
        words = [word if character >= 0 else ocr_words[-character - 1] for word, character in pairs]
        blocks += layout.blocks(group.texts, group.boxes, words, reading=options.layout == "reading")
    return tuple(blocks)
