"""Runs OCR on the regions that a page's text layer lacks, and merges the words from the two."""

import math
from difflib import SequenceMatcher

import numpy as np
import pypdfium2_raw as pdfium
from PIL import Image

from docmill.extraction.doubts import mark_words
from docmill.extraction.formats.pdf.document import Box, Pdf, PdfPage, damaged_page
from docmill.extraction.formats.pdf.drawings import Drawings
from docmill.extraction.formats.pdf.glyphs import ANGLE_TOLERANCE
from docmill.extraction.formats.pdf.integrity import check_images
from docmill.extraction.formats.pdf.oriented_words import OrientedWords, reflect, transform
from docmill.extraction.formats.pdf.text_layer import (
    layer_page,
    layer_words,
    page_blocks,
    page_text,
    read_text_layer,
    words_in_text_order,
)
from docmill.extraction.layout.arrays import Flags, Floats
from docmill.extraction.model import Page
from docmill.extraction.ocr.engines import RENDER_DPI, RENDER_MAX_SIDE, Engine
from docmill.extraction.ocr.pipeline import recognize_image
from docmill.extraction.ocr.result import OcrResult
from docmill.extraction.words import Word, with_box
from docmill.settings.extraction import Options

_PADDING = 12  # In points. OCR needs some blank paper around the text.
_POINTS_PER_INCH = 72
_MAX_DPI = 300  # A finer scan costs more, and is read no better.
_FULL_PAGE_PIXELS = 2400  # A scan that was shrunk onto a small page keeps this many, whatever resolution that makes.
_MIN_OVERLAP = 0.4  # Two words are in the same place if they share this much of the smaller width and height.
_MIN_DUPLICATE_MATCH = 0.5  # A word from OCR repeats the text layer there if this share of its letters match.
_MIN_CONFIRMING_MATCH = 0.85  # OCR confirms words that seemed garbled if it reads this share of their letters.


def recognize_page(pdf: Pdf, index: int, options: Options, engine: Engine) -> Page:
    """Read a page that needs OCR."""
    with pdf.page(index) as page:
        valid, garbled, regions, warnings = read_text_layer(pdf, page, options)
        area = _area_around(regions, page)
        drawings = Drawings(page)
        check_images(drawings, warnings)
        scale = _render_scale(area, drawings, options)
        _hide(page, valid)
        result = recognize_image(Image.fromarray(page.render(scale, area)), engine)
        if not result.words and not _can_decode_image(drawings):
            raise damaged_page("its picture cannot be decoded")

        texts = [word.text for word in result.words]
        shown = np.array([result.source_box(word) for word in result.words]).reshape(-1, 4).T / scale
        shown += np.array([[area[0]], [area[1]]] * 2)
        if garbled and _is_confirmed(layer_words(page, garbled), texts, shown):
            valid = _merge(valid + garbled)
            garbled = []
        valid_words = layer_words(page, valid)
        is_new = ~_duplicates(valid_words, texts, shown)
        if not is_new.any():
            if garbled or not valid:
                warnings.append("OCR found no text on the page.")
            return layer_page(page, index + 1, _merge(valid + garbled), warnings, options)

        if garbled:
            warnings.append("A font does not say which letters it draws, so its text was read by OCR.")
        groups = _merge([*valid, _orient(page, result, shown, scale).select(is_new)])
        plain_words = (word.plain() for word in result.words)
        ocr_words = list(map(with_box, plain_words, shown.T.tolist()))
        recognized = Page(
            number=index + 1,
            text=page_text(groups, options),
            method="mixed" if valid else "ocr",
            confidence=result.confidence,
            engine=result.engine,
            width=page.width,
            height=page.height,
            unit="pt",
            warnings=(*warnings, *result.warnings),
            blocks=page_blocks(page, groups, options, ocr_words) if options.blocks else (),
        )
        ordered = words_in_text_order(page, groups, options)
        words = [word if index >= 0 else ocr_words[-index - 1] for word, index in ordered]
        weakest = [None if index >= 0 else result.words[-index - 1].weakest_in_number for _, index in ordered]
        return mark_words(recognized, words, weakest, keep=options.words)


def _area_around(regions: list[Box], page: PdfPage) -> Box:
    left, top, right, bottom = zip(*regions or [(0, 0, page.width, page.height)], strict=True)
    return (
        max(min(left) - _PADDING, 0),
        max(min(top) - _PADDING, 0),
        min(max(right) + _PADDING, page.width),
        min(max(bottom) + _PADDING, page.height),
    )


def _render_scale(area: Box, drawings: Drawings, options: Options) -> float:
    """Return the pixels per point to render at: the scan's own, within limits."""
    width = max(area[2] - area[0], 1)
    height = max(area[3] - area[1], 1)
    image = drawings.largest_image()
    finest = max(_MAX_DPI / _POINTS_PER_INCH, _FULL_PAGE_PIXELS / max(drawings.page.width, drawings.page.height))
    wanted = max(RENDER_DPI / _POINTS_PER_INCH, min(image.scale, finest) if image else 0)
    return min(wanted, RENDER_MAX_SIDE / max(width, height), math.sqrt(options.max_pixels / (width * height)))


def _hide(page: PdfPage, groups: list[OrientedWords]) -> None:
    """Hide the text layer's words, which need no OCR and may cover a part of the scan."""
    for group in groups:
        for index in group.characters.tolist():
            pdfium.FPDFPageObj_SetIsActive(pdfium.FPDFText_GetTextObject(page.text, index), False)


def _can_decode_image(drawings: Drawings) -> bool:
    """PDFium draws nothing for a damaged image, so it would pass for a blank page."""
    if not (image := drawings.largest_image()):
        return True
    bitmap = pdfium.FPDFImageObj_GetBitmap(image.handle)
    pdfium.FPDFBitmap_Destroy(bitmap)
    return bool(bitmap)


def _text_at(box: Floats, texts: list[str], boxes: Floats) -> str:
    """Join the words that are in the same place as the box."""
    shared = np.minimum(boxes[2:], box[2:, None]) - np.maximum(boxes[:2], box[:2, None])
    smaller = np.minimum(boxes[2:] - boxes[:2], (box[2:] - box[:2])[:, None])
    return "".join(texts[i] for i in np.flatnonzero((shared > _MIN_OVERLAP * smaller).all(axis=0)).tolist()).casefold()


def _matching_letters(one: str, other: str) -> int:
    return sum(block.size for block in SequenceMatcher(None, one.casefold(), other, False).get_matching_blocks())


def _duplicates(layer: tuple[Word, ...], texts: list[str], boxes: Floats) -> Flags:
    """Flag the words from OCR that the text layer has too, in the same place and with much the same spelling."""
    if not layer:
        return np.zeros(len(texts), np.bool_)
    layer_texts = [word.text for word in layer]
    layer_boxes = np.array([word[1:5] for word in layer]).T
    pairs = zip(texts, boxes.T, strict=True)
    matches = [_matching_letters(text, _text_at(box, layer_texts, layer_boxes)) / len(text) for text, box in pairs]
    return np.array(matches) >= _MIN_DUPLICATE_MATCH


def _is_confirmed(garbled: tuple[Word, ...], texts: list[str], boxes: Floats) -> bool:
    """A list of codes can look garbled. If OCR reads the same, the text layer is right, and is the more exact."""
    agreed = sum(_matching_letters(word.text, _text_at(np.array(word[1:5]), texts, boxes)) for word in garbled)
    length = sum(len(word.text) for word in garbled)
    return agreed > _MIN_CONFIRMING_MATCH * length and not any("\ufffd" in word.text for word in garbled)


def _orient(page: PdfPage, result: OcrResult, shown: Floats, scale: float) -> OrientedWords:
    """Move the words from OCR, which has made them upright, to their place among the text layer's words."""
    quarter_turns = round(result.rotation / 90)
    boxes = np.array([word[1:5] for word in result.words]).T / scale
    angle = (quarter_turns + page.quarter_turns) % 4 * math.pi / 2
    targets = reflect(transform(shown, page.from_shown), angle)
    offset = np.median(targets[:2] + targets[2:] - boxes[:2] - boxes[2:], axis=1, keepdims=True) / 2
    texts = [word.text for word in result.words]
    return OrientedWords(texts, boxes + np.tile(offset, (2, 1)), angle, -np.arange(1, len(texts) + 1))


def _merge(groups: list[OrientedWords]) -> list[OrientedWords]:
    """Return one group for each direction. The group with the most words comes first."""
    merged: list[OrientedWords] = []
    for group in groups:
        for i, other in enumerate(merged):
            if abs(math.remainder(group.angle - other.angle, math.tau)) <= ANGLE_TOLERANCE:
                boxes = np.hstack((other.boxes, group.boxes))
                characters = np.hstack((other.characters, group.characters))
                merged[i] = OrientedWords(other.texts + group.texts, boxes, other.angle, characters)
                break
        else:
            merged.append(group)
    return sorted(merged, key=lambda group: -len(group.texts))
