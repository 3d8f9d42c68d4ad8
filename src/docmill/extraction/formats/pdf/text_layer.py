"""Reads a page's text layer, and finds what it leaves for OCR."""

from typing import NamedTuple

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf.document import Box, Pdf, PdfPage, damaged_page
from docmill.extraction.formats.pdf.drawings import Drawings
from docmill.extraction.formats.pdf.fast_path import plain_sheet
from docmill.extraction.formats.pdf.garbled import garbage_words
from docmill.extraction.formats.pdf.glyphs import find_pieces, read_glyphs
from docmill.extraction.formats.pdf.integrity import check_content
from docmill.extraction.formats.pdf.ligatures import infer_ligatures
from docmill.extraction.formats.pdf.oriented_words import OrientedWords, text_of
from docmill.extraction.formats.pdf.regions import find_unread
from docmill.extraction.formats.pdf.word_grouping import find_sheets
from docmill.extraction.model import Page
from docmill.extraction.words import Word
from docmill.settings.extraction import Options


class TextLayer(NamedTuple):
    valid: list[OrientedWords]
    garbled: list[OrientedWords]
    regions: list[Box]  # that need OCR, in points on the page as shown
    warnings: list[str]


def read_text_layer(pdf: Pdf, page: PdfPage, options: Options) -> TextLayer:
    warnings = []
    if pdf.cut_off:
        if pdfium.FPDFPage_CountObjects(page.handle) < 1:
            raise damaged_page("the file is cut off")
        warnings.append("The file is cut off, so the page may be incomplete.")
    if pdf.is_xfa:
        warnings.append("This is a dynamic XFA form. Its fields are not read: print it to a PDF first.")
    if pdf.access.in_doubt:
        check_content(pdf, page, warnings)
    if options.ocr_mode == "always":
        return TextLayer([], [], [(0, 0, page.width, page.height)], warnings)

    sheets = [plain] if (plain := plain_sheet(page)) else read_sheets(page, warnings)
    text = "".join(["".join(sheet.texts) for sheet in sheets])
    length = len(text)
    flags = garbage_words(page.text, sheets, text) if text else None
    if options.ocr_mode == "never":
        if flags:
            warnings.append("A font does not say which letters it draws, so its text is garbage. OCR would read it.")
        elif length < options.min_text_length_threshold and Drawings(page).may_hold_text:
            warnings.append("The page has a picture and little or no text, and OCR is off.")
        return TextLayer(sheets, [], [], warnings)

    regions, figures = find_unread(page, sheets, length, options.min_text_length_threshold)
    if figures and (regions or flags):
        regions += figures  # the run is paid for anyway
    elif figures:
        warnings.append("The labels in a chart or a picture were not read. Set ocr_mode (--ocr) to always for those.")
    if not flags:
        return TextLayer(sheets, [], regions, warnings)
    sound = [sheet.only(~flag) for sheet, flag in zip(sheets, flags, strict=True) if not flag.all()]
    garbage = [sheet.only(flag) for sheet, flag in zip(sheets, flags, strict=True) if flag.any()]
    regions += [tuple(box) for sheet in garbage for box in page.shown(sheet.page_boxes()).T.tolist()]
    return TextLayer(sound, garbage, regions, warnings)


def read_sheets(page: PdfPage, warnings: list[str]) -> list[OrientedWords]:
    if not (glyphs := read_glyphs(page.text, page.box)):
        return []
    if infer_ligatures(page.text, glyphs):
        warnings.append("A font does not name its ligatures, so fi, fl and ff were told by their shape.")
    return find_sheets(glyphs, find_pieces(page.text, glyphs))


def layer_page(page: PdfPage, number: int, sheets: list[OrientedWords], warnings: list[str], options: Options) -> Page:
    """The page as its text layer has it."""
    text = text_of(sheets, reading=options.layout == "reading")
    if not text and not warnings:
        warnings = ["The page has no text."]
    if "\ufffd" in text:
        warnings = [*warnings, "Some characters have no known letter, and are written as U+FFFD."]
    words = layer_words(page, sheets) if options.words else ()
    return Page(number, text, "text", 1.0, "pdfium", page.width, page.height, "pt", tuple(warnings), words)


def layer_words(page: PdfPage, sheets: list[OrientedWords]) -> tuple[Word, ...]:
    return tuple(
        word
        for sheet in sheets
        for word in map(Word, sheet.texts, *np.round(page.shown(sheet.page_boxes()), 2).tolist())
    )
