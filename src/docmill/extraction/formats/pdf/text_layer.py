"""Reads a page's text layer, and finds what it leaves for OCR."""

from typing import NamedTuple

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf.character_states import REASONS, SCANNED, VISIBLE
from docmill.extraction.formats.pdf.document import Box, Pdf, PdfPage, damaged_page
from docmill.extraction.formats.pdf.drawings import Drawings
from docmill.extraction.formats.pdf.fast_path import simple_page_words
from docmill.extraction.formats.pdf.fields import add_fields, hidden_field_words
from docmill.extraction.formats.pdf.font_repair import infer_dashes, repair_encoding, unname_false_spaces
from docmill.extraction.formats.pdf.garbled import find_garbled
from docmill.extraction.formats.pdf.glyphs import Characters, find_glyphs, read_characters
from docmill.extraction.formats.pdf.integrity import check_content
from docmill.extraction.formats.pdf.ligatures import infer_ligatures, reverse_expanded_ligatures
from docmill.extraction.formats.pdf.ordinals import join_ordinals
from docmill.extraction.formats.pdf.oriented_words import OrientedWords
from docmill.extraction.formats.pdf.regions import find_unread
from docmill.extraction.formats.pdf.suspects import overlapping_pairs
from docmill.extraction.formats.pdf.tiny_text import split_off_tiny_words
from docmill.extraction.formats.pdf.visibility import Visibility, check_visibility
from docmill.extraction.formats.pdf.word_grouping import group_words
from docmill.extraction.layout.arrays import Flags, Floats
from docmill.extraction.words import HiddenWord
from docmill.settings.extraction import Options

UNCHECKED_LAYER = "The text comes from a scanner's OCR and was not checked against the image, so it may be wrong."


class TextLayer(NamedTuple):
    """The words that a page holds as text, and the parts of it that need OCR."""

    valid: list[OrientedWords]
    garbled: list[OrientedWords]
    scanned: list[OrientedWords]  # A scanner's OCR gave these, and an image shows them.
    hidden: tuple[HiddenWord, ...]
    regions: list[Box]  # These need OCR. They are in points on the page as shown.
    warnings: list[str]
    is_certainly_garbled: bool = False


def read_text_layer(pdf: Pdf, page: PdfPage, options: Options) -> TextLayer:
    """Read the page without OCR. Raise `ExtractionError` if it is damaged."""
    warnings = _check_file(pdf, page)
    if options.ocr_mode == "always":
        return TextLayer([], [], [], (), [(0, 0, page.width, page.height)], warnings)
    groups, scanned, hidden = _read_visible_words(page, options, warnings)
    text = "".join(["".join(group.texts) for group in groups])
    if is_repaired := repair_encoding(page.text, groups, text):
        warnings.append("A font names no encoding, so its accented letters were read as Windows-1252.")
    layer = TextLayer(groups, [], scanned, hidden, [], warnings)
    if text and (garbled := find_garbled(page, groups, text, is_repaired=is_repaired)):
        pairs = list(zip(groups, garbled.flags, strict=True))
        layer = layer._replace(
            valid=[group.select(~flag) for group, flag in pairs if not flag.all()],
            garbled=[group.select(flag) for group, flag in pairs if flag.any()],
            is_certainly_garbled=garbled.is_certain,
        )
    if page.fields:
        layer = layer._replace(valid=add_fields(page, page.fields, layer.valid))
    if pdf.is_xfa and page.index == 0:
        from docmill.extraction.formats.pdf.xfa import xfa_words  # Other files start sooner without an XML parser.

        if values := xfa_words(pdf.handle, page):
            layer = layer._replace(valid=[*layer.valid, values])
    if options.ocr_mode == "never":
        warnings += _warnings_without_ocr(page, layer, len(text) < options.min_text_length_threshold)
        return layer

    scanned_text = "".join([word for group in scanned for word in group.texts])
    # A few words with no number in them, such as the title of a map, are not worth OCR by themselves.
    is_caption = len(scanned_text) < options.min_text_length_threshold and not any(map(str.isdigit, scanned_text))
    known = groups + scanned if is_caption else groups
    length = len(text) + len(scanned_text) if is_caption else len(text)
    regions, figures = find_unread(page, known, length, options.min_text_length_threshold)
    if scanned and is_caption and not (regions or layer.garbled):
        warnings.append(UNCHECKED_LAYER)
    elif layer.garbled or scanned:
        regions += map(tuple, shown_boxes(page, layer.garbled + scanned).T.tolist())
    if figures and not regions:
        warnings.append("The labels in a chart or an image were not read. Set ocr_mode (--ocr) to always for those.")
    return layer._replace(regions=regions + figures) if regions else layer  # If OCR runs anyway, it reads figures too.


def read_words(
    page: PdfPage, warnings: list[str], characters: Characters | None = None, chosen: Flags | None = None
) -> list[OrientedWords]:
    """Find the words of any page. `simple_page_words` gives the same words, on the pages that it accepts."""
    characters = unname_false_spaces(page.text, characters or read_characters(page.text), chosen, warnings)
    if not (glyphs := find_glyphs(characters, chosen, page.box, warnings)):
        return []
    if infer_ligatures(page.text, glyphs):
        warnings.append("A font does not name its ligatures, so fi, fl and ff were recognized by their shape.")
    if infer_dashes(page.text, glyphs):
        warnings.append("A font does not name its hyphen or minus sign, so that was recognized by its shape.")
    reverse_expanded_ligatures(page.text, glyphs)
    return group_words(page.text, glyphs)


def shown_boxes(page: PdfPage, groups: list[OrientedWords]) -> Floats:
    """Return the boxes of all the words, on the page as shown."""
    return page.shown(np.concatenate([np.empty((4, 0)), *(group.page_boxes() for group in groups)], axis=1))


def _check_file(pdf: Pdf, page: PdfPage) -> list[str]:
    warnings = []
    if pdf.is_truncated:
        if pdfium.FPDFPage_CountObjects(page.handle) < 1:
            raise damaged_page("the file is cut off")
        warnings.append("The file is cut off, so the page may be incomplete.")
    if pdf.is_xfa:
        warnings.append(
            "This is a dynamic XFA form, so at most its fields' names and values are read. Print it to a PDF first."
        )
    if pdf.access.may_be_damaged:
        check_content(pdf, page, warnings)
    return warnings


def _read_visible_words(
    page: PdfPage, options: Options, warnings: list[str]
) -> tuple[list[OrientedWords], list[OrientedWords], tuple[HiddenWord, ...]]:
    """Return the visible words, those of a scanner, and the hidden ones."""
    hidden = hidden_field_words(page, page.fields) if page.fields else []
    scanned = []
    if visibility := check_visibility(page, include_hidden=options.include_hidden_text):
        simple = simple_page_words(page) if visibility.is_all_moved_away else None
        groups = [simple] if simple else read_words(page, warnings, visibility.characters, visibility.states == VISIBLE)
        if SCANNED in visibility.states:
            scanned = read_words(page, [], visibility.characters, visibility.states == SCANNED)
        hidden += _hidden_words(page, visibility, groups)
        if visibility.has_partly_covered_words:
            warnings.append("A stamp or a drawing covers a part of a word. The word was kept whole.")
    else:
        groups = [simple] if (simple := simple_page_words(page)) else read_words(page, warnings)
    if not options.include_hidden_text:
        groups, tiny = split_off_tiny_words(page, groups)
        hidden += tiny
    return list(map(join_ordinals, groups)), scanned, tuple(hidden)


def _hidden_words(page: PdfPage, visibility: Visibility, visible: list[OrientedWords]) -> list[HiddenWord]:
    """List the hidden words, but not those that only repeat the visible text in their place."""
    characters, states, _ = visibility
    visible_texts = [text for group in visible for text in group.texts]
    visible_boxes = shown_boxes(page, visible)
    hidden = []
    for state in sorted(REASONS.keys() & set(states[states > SCANNED].tolist())):
        groups = read_words(page, [], characters, states == state)
        boxes = shown_boxes(page, groups)
        texts = [text for group in groups for text in group.texts]
        in_place = [""] * len(texts)
        for word, other in zip(*overlapping_pairs(boxes, visible_boxes), strict=True):
            in_place[word] += visible_texts[other] + " "
        for text, shown, (left, top, right, bottom) in zip(texts, in_place, boxes.round(2).T.tolist(), strict=True):
            if text not in shown.split() and text != shown.replace(" ", ""):
                hidden.append(HiddenWord(text, left, top, right, bottom, REASONS[state]))
    return hidden


def _warnings_without_ocr(page: PdfPage, layer: TextLayer, is_short: bool) -> list[str]:
    warnings = [UNCHECKED_LAYER] if layer.scanned else []
    if layer.garbled:
        warnings.append("A font does not say which letters it draws, so its text may be wrong. OCR would read it.")
    if not warnings and is_short and Drawings(page).may_hold_text:
        warnings.append("The page has an image and little or no text, and OCR is off.")
    return warnings
