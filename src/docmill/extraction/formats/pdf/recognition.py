"""Runs OCR on the regions that a page's text layer lacks, and merges the words from the two."""

import math
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
import pypdfium2_raw as pdfium
from numpy.typing import NDArray
from PIL import Image

from docmill.extraction.doubts import mark_words
from docmill.extraction.formats.pdf import batch_calls, scanner_text
from docmill.extraction.formats.pdf.document import Box, Pdf, PdfPage, damaged_page
from docmill.extraction.formats.pdf.drawings import Drawings
from docmill.extraction.formats.pdf.garbled import mark_unknown
from docmill.extraction.formats.pdf.integrity import check_images
from docmill.extraction.formats.pdf.oriented_words import OrientedWords, merge, reflect, transform
from docmill.extraction.formats.pdf.page_result import (
    layer_page,
    layer_words,
    page_blocks,
    page_warnings,
    text_and_words,
)
from docmill.extraction.formats.pdf.regions import has_text_beside
from docmill.extraction.formats.pdf.text_layer import UNCHECKED_LAYER, TextLayer, read_text_layer, shown_boxes
from docmill.extraction.layout import add_side_bearings
from docmill.extraction.layout.arrays import Flags, Floats, Ints
from docmill.extraction.model import Page
from docmill.extraction.ocr.engines import RENDER_DPI, RENDER_MAX_SIDE, Engine
from docmill.extraction.ocr.pipeline import recognize_image
from docmill.extraction.ocr.result import OcrResult
from docmill.extraction.page_structure import Scan
from docmill.extraction.words import HiddenWord, Word, rounded_box, with_box
from docmill.settings.extraction import Options

_PADDING = 12  # In points. OCR needs some blank paper around the text.
_POINTS_PER_INCH = 72
_MAX_DPI = 300  # A finer scan costs more, and is read no better.
_FULL_PAGE_PIXELS = 2400  # A scan that was shrunk onto a small page keeps this many, whatever resolution that makes.
_SHEET_PIXELS = 64_000_000  # This is an A0 sheet at 200 dpi.
_MIN_OVERLAP = 0.4  # Two words are in the same place if they share this much of the smaller width and height.
_MIN_DUPLICATE_MATCH = 0.5  # A word from OCR repeats the text layer there if this share of its letters match.
_MIN_CONFIRMING_MATCH = 0.85  # OCR confirms words that seemed garbled if it reads this share of their letters.


class _Reading(NamedTuple):
    """What OCR found in an area of a page."""

    result: OcrResult
    boxes: Floats  # Those of its words, on the page as shown.
    image: NDArray[np.uint8]
    area: Box
    scale: float

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.result.words]


def recognize_page(pdf: Pdf, index: int, options: Options, engine: Engine) -> Page:
    """Read a page that needs OCR."""
    with pdf.page(index, include_hidden=options.include_hidden_text) as page:
        layer = read_text_layer(pdf, page, options)
        drawings = Drawings(page)
        check_images(drawings, layer.warnings)
        if _is_scanner_text_good(page, layer, options, engine):
            layer.warnings.append("The text comes from a scanner's OCR. Only a sample was checked against the image.")
            return layer_page(page, index + 1, layer, options, scanner_text.CHECKED_CONFIDENCE)
        reading = _recognize(page, layer, _area_around(layer.regions, page), options, engine)
        if not reading.texts and not _can_decode_image(drawings):
            raise damaged_page("its image cannot be decoded")
        layer = _resolve_garbled(page, _resolve_scanned(page, layer, reading, options), reading)
        if layer.scanned:
            return layer_page(page, index + 1, layer, options)
        is_new = ~_duplicates(layer_words(page, layer.valid), reading.texts, reading.boxes)
        if is_new.any():
            return _merged_page(page, layer, reading, is_new, options)
        if not layer.valid:
            layer.warnings.extend(reading.result.warnings)
            layer.warnings.append("OCR found no text on the page.")
        return layer_page(page, index + 1, layer, options)


def _recognize(page: PdfPage, layer: TextLayer, area: Box, options: Options, engine: Engine) -> _Reading:
    """Read the area, without the text layer's valid words. They need no OCR, and may cover a part of a scan."""
    scale = _render_scale(area, Drawings(page), options)
    still_drawn = _switch_off(page, layer)
    image = page.render(scale, area)
    for left, top, right, bottom in _to_pixels(shown_boxes(page, still_drawn), area, scale).T.tolist():
        if (pixels := image[top:bottom, left:right]).size:
            pixels[:] = np.median(pixels)
    result = recognize_image(Image.fromarray(image), engine)
    boxes = np.array([result.source_box(word) for word in result.words]).reshape(-1, 4).T / scale
    return _Reading(result, boxes + np.array([[area[0]], [area[1]]] * 2), image, area, scale)


def _is_scanner_text_good(page: PdfPage, layer: TextLayer, options: Options, engine: Engine) -> bool:
    """Check a sample of a scanner's text, where that saves reading the whole page."""
    if len(layer.scanned) != 1 or layer.garbled or not (sample := scanner_text.choose_sample(layer.scanned[0])):
        return False
    if has_text_beside(page, shown_boxes(page, layer.scanned + layer.valid)):
        return False
    area = _area_around(list(map(tuple, shown_boxes(page, [sample]).T.tolist())), page)
    reading = _recognize(page, layer, area, options, engine)
    is_aligned = scanner_text.follows_print(layer.scanned[0], reading.result.rotation)
    return is_aligned and scanner_text.agrees(sample.texts, reading.texts)


def _resolve_scanned(page: PdfPage, layer: TextLayer, reading: _Reading, options: Options) -> TextLayer:
    """Drop a scanner's words, unless OCR cannot replace them. Those that the image does not show are hidden text."""
    if not layer.scanned:
        return layer
    recognized = "".join(reading.texts)
    printed = []
    unprinted = []
    for group in layer.scanned:
        pixels = _to_pixels(shown_boxes(page, [group]), reading.area, reading.scale)
        blank = scanner_text.on_blank_paper(reading.image, pixels)
        blank &= np.array([text not in recognized for text in group.texts])
        printed += [] if blank.all() else [group.select(~blank)]
        unprinted += [group.select(blank)] if blank.any() else []
    if options.include_hidden_text:
        layer = layer._replace(valid=merge(layer.valid + unprinted))
    else:
        hidden = [HiddenWord(*word[:5], "invisible") for word in layer_words(page, unprinted)]
        layer = layer._replace(hidden=(*layer.hidden, *hidden))
    if scanner_text.is_beyond_ocr("".join(text for group in printed for text in group.texts), recognized):
        layer.warnings.append(UNCHECKED_LAYER)
        return layer._replace(scanned=printed)
    return layer._replace(scanned=[])


def _resolve_garbled(page: PdfPage, layer: TextLayer, reading: _Reading) -> TextLayer:
    """Keep the garbled words that OCR confirms, drop those that it replaces, and mark those that it missed."""
    if not layer.garbled:
        return layer
    texts = reading.texts
    if not layer.is_certainly_garbled and _is_confirmed(layer_words(page, layer.garbled), texts, reading.boxes):
        return layer._replace(valid=merge(layer.valid + layer.garbled), garbled=[])
    layer.warnings.append("A font does not say which letters it draws, so its text was read by OCR.")
    missed = []
    for group in layer.garbled:
        is_missed = np.array([not _text_at(box, texts, reading.boxes) for box in shown_boxes(page, [group]).T])
        if is_missed.any():
            words = group.select(is_missed)
            missed.append(words._replace(texts=list(map(mark_unknown, words.texts))))
    return layer._replace(valid=merge(layer.valid + missed), garbled=[])


def _merged_page(page: PdfPage, layer: TextLayer, reading: _Reading, is_new: Flags, options: Options) -> Page:
    result = reading.result
    groups = merge([*layer.valid, _orient(page, result, reading.boxes, reading.scale).select(is_new)])
    corners = np.array([result.source_corners[word] for word in result.words]) / reading.scale + reading.area[:2]
    ocr_words = list(map(with_box, (word.plain() for word in result.words), reading.boxes.T.tolist(), corners.tolist()))
    text, ordered = text_and_words(page, groups, options)
    origin = np.tile(reading.area[:2], 2)
    scan = Scan(reading.image, reading.area[:2], reading.scale)
    recognized = Page(
        number=page.index + 1,
        text=text,
        method="mixed" if layer.valid else "ocr",
        confidence=result.confidence,
        engine=result.engine,
        width=page.width,
        height=page.height,
        unit="pt",
        warnings=(*page_warnings(layer, text), *result.warnings),
        blocks=page_blocks(page, groups, options, ocr_words, scan) if options.blocks else (),
        hidden_words=layer.hidden,
        unread_lines=tuple(rounded_box(np.array(box) / reading.scale + origin) for box in result.unread_boxes),
    )
    words = [word if index >= 0 else ocr_words[-index - 1] for word, index in ordered]
    weakest = [None if index >= 0 else result.words[-index - 1].weakest_in_number for _, index in ordered]
    return mark_words(recognized, words, weakest, keep=options.words)


def _to_pixels(boxes: Floats, area: Box, scale: float) -> Ints:
    """Map boxes on the page as shown to pixels in a rendering of the area."""
    pixels = (boxes - np.array([[area[0]], [area[1]]] * 2)) * scale
    outwards: Floats = np.concatenate((np.floor(pixels[:2]), np.ceil(pixels[2:])))
    return outwards.clip(0, np.iinfo(np.int32).max).astype(np.intp)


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
    limit = RENDER_MAX_SIDE / max(width, height)
    if image:  # A large sheet has ordinary print too, so its scan keeps the resolution that such print needs.
        limit = max(limit, min(image.scale, RENDER_DPI / _POINTS_PER_INCH, math.sqrt(_SHEET_PIXELS / (width * height))))
    return min(wanted, limit, math.sqrt(options.max_pixels / (width * height)))


def _switch_off(page: PdfPage, layer: TextLayer) -> list[OrientedWords]:
    """Keep the valid words from being drawn. Return those that still are, since garbled words share their objects."""
    shared: list[int] = []
    for group in layer.garbled:
        pairs = zip(group.characters.tolist(), group.texts, strict=True)
        indices = [index for first, text in pairs for index in range(first, first + len(text))]
        shared += batch_calls.owners(page.text, np.array(indices)).tolist()
    still_drawn = []
    for group in layer.valid:
        owners = batch_calls.owners(page.text, group.characters)
        is_shared = np.isin(owners, shared) & (owners > 0)
        still_drawn.append(group.select(is_shared))
        for owner in set(owners[~is_shared].tolist()):
            pdfium.FPDFPageObj_SetIsActive(batch_calls.as_object(owner), False)
    return still_drawn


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
    return agreed > _MIN_CONFIRMING_MATCH * length


def _orient(page: PdfPage, result: OcrResult, shown: Floats, scale: float) -> OrientedWords:
    """Move the words from OCR, which has made them upright, to their place among the text layer's words."""
    quarter_turns = round(result.rotation / 90)
    boxes = np.array([word[1:5] for word in result.words]).T / scale
    angle = (quarter_turns + page.quarter_turns) % 4 * math.pi / 2
    targets = reflect(transform(shown, page.from_shown), angle)
    offset = np.median(targets[:2] + targets[2:] - boxes[:2] - boxes[2:], axis=1, keepdims=True) / 2
    texts = [word.text for word in result.words]
    moved = add_side_bearings(texts, boxes + np.tile(offset, (2, 1)))
    return OrientedWords(texts, moved, angle, -np.arange(1, len(texts) + 1))
