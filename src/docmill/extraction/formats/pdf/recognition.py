"""OCR of the regions that a page's text layer leaves, and one text from the two."""

import math
from difflib import SequenceMatcher

import numpy as np
import pypdfium2_raw as pdfium
from PIL import Image

from docmill.extraction.formats.pdf.document import Box, Pdf, PdfPage, damaged_page
from docmill.extraction.formats.pdf.drawings import Drawings
from docmill.extraction.formats.pdf.glyphs import LEVEL
from docmill.extraction.formats.pdf.integrity import check_pictures
from docmill.extraction.formats.pdf.oriented_words import OrientedWords, mirrored, text_of, transformed
from docmill.extraction.formats.pdf.text_layer import layer_page, layer_words, read_text_layer
from docmill.extraction.layout.lines import Flags, Floats
from docmill.extraction.model import Page
from docmill.extraction.ocr.engines import RENDER_DPI, RENDER_MAX_SIDE, Engine
from docmill.extraction.ocr.pipeline import recognize_image
from docmill.extraction.ocr.result import OcrResult
from docmill.extraction.words import Word, placed
from docmill.settings.extraction import Options

_PADDING = 12  # points around the regions
_MAX_DPI = 300


def recognise_page(pdf: Pdf, index: int, options: Options, engine: Engine) -> Page:
    with pdf.page(index) as page:
        sound, garbage, regions, warnings = read_text_layer(pdf, page, options)
        area = _around(regions, page)
        drawings = Drawings(page)
        check_pictures(drawings, warnings)
        scale = _scale(area, drawings, options)
        _hide(page, sound)
        reading = recognize_image(Image.fromarray(page.render(scale, area)), engine)
        if not reading.words and not _decodes(drawings):
            raise damaged_page("its picture cannot be decoded")

        texts = [word.text for word in reading.words]
        shown = np.array([reading.source_box(word) for word in reading.words]).reshape(-1, 4).T / scale
        shown += np.array([[area[0]], [area[1]]] * 2)
        if garbage and _is_confirmed(layer_words(page, garbage), texts, shown):
            sound, garbage = _merged(sound + garbage), []
        new = ~_repeats(layer_words(page, sound), texts, shown)
        if not new.any():
            if garbage or not sound:
                warnings.append("OCR found no text on the page.")
            return layer_page(page, index + 1, _merged(sound + garbage), warnings, options)

        if garbage:
            warnings.append("A font does not say which letters it draws, so its text was read by OCR.")
        sheets = _merged([*sound, _sheet(page, reading, shown, scale).only(new)])
        words: tuple[Word, ...] = ()
        if options.words:
            found = zip(reading.words, shown.T.tolist(), new.tolist(), strict=True)
            words = layer_words(page, sound)
            words += tuple(placed(word, box) for word, box, keep in found if keep)
        text = text_of(sheets, reading=options.layout == "reading")
        facts = reading.confidence, reading.engine, page.width, page.height
        return Page(index + 1, text, "mixed" if sound else "ocr", *facts, "pt", (*warnings, *reading.warnings), words)


def _around(regions: list[Box], page: PdfPage) -> Box:
    left, top, right, bottom = zip(*regions or [(0, 0, page.width, page.height)], strict=True)
    return (
        max(min(left) - _PADDING, 0),
        max(min(top) - _PADDING, 0),
        min(max(right) + _PADDING, page.width),
        min(max(bottom) + _PADDING, page.height),
    )


def _scale(area: Box, drawings: Drawings, options: Options) -> float:
    """Pixels to the point: the scan's own, within reason."""
    width, height = area[2] - area[0], area[3] - area[1]
    picture = drawings.largest_picture()
    # A scan that was shrunk onto a small page keeps its pixels, whatever resolution that makes.
    finest = max(_MAX_DPI / 72, 2400 / max(drawings.page.width, drawings.page.height))
    wanted = max(RENDER_DPI / 72, min(picture[1], finest) if picture else 0)
    return min(wanted, RENDER_MAX_SIDE / max(width, height), math.sqrt(options.max_pixels / (width * height)))


def _hide(page: PdfPage, sheets: list[OrientedWords]) -> None:
    """What the layer has given need not be recognised, and may cover a part of the scan."""
    for sheet in sheets:
        for index in sheet.characters.tolist():
            pdfium.FPDFPageObj_SetIsActive(pdfium.FPDFText_GetTextObject(page.text, index), False)


def _decodes(drawings: Drawings) -> bool:
    """PDFium draws nothing for a damaged picture, so it would pass for a blank page."""
    if not (picture := drawings.largest_picture()):
        return True
    bitmap = pdfium.FPDFImageObj_GetBitmap(picture[0])
    pdfium.FPDFBitmap_Destroy(bitmap)
    return bool(bitmap)


def _text_at(box: Floats, texts: list[str], boxes: Floats) -> str:
    """Of the words that share most of their height, and some of their width, with the box."""
    shared = np.minimum(boxes[2:], box[2:, None]) - np.maximum(boxes[:2], box[:2, None])
    smaller = np.minimum(boxes[2:] - boxes[:2], (box[2:] - box[:2])[:, None])
    return "".join(texts[i] for i in np.flatnonzero((shared > 0.4 * smaller).all(axis=0)).tolist()).casefold()


def _matching(one: str, other: str) -> int:
    return sum(block.size for block in SequenceMatcher(None, one.casefold(), other, False).get_matching_blocks())


def _repeats(layer: tuple[Word, ...], texts: list[str], boxes: Floats) -> Flags:
    """The recognised words that the layer has too, in the same place and much the same spelling."""
    known, places = [word.text for word in layer], np.array([word[1:5] for word in layer]).reshape(-1, 4).T
    return np.array(
        [
            bool(layer) and _matching(text, _text_at(box, known, places)) >= 0.5 * len(text)
            for text, box in zip(texts, boxes.T, strict=True)
        ],
        np.bool_,
    )


def _is_confirmed(doubted: tuple[Word, ...], texts: list[str], boxes: Floats) -> bool:
    """A list of codes can look like garbage. If OCR reads the same, the layer is right, and the more exact."""
    agreed = sum(_matching(word.text, _text_at(np.array(word[1:5]), texts, boxes)) for word in doubted)
    length = sum(len(word.text) for word in doubted)
    return agreed > 0.85 * length and not any("\ufffd" in word.text for word in doubted)


def _sheet(page: PdfPage, reading: OcrResult, shown: Floats, scale: float) -> OrientedWords:
    """The recognised words, level as OCR made them, at their place among the layer's."""
    turns = round(reading.rotation / 90)
    boxes = np.array([word[1:5] for word in reading.words]).T / scale
    angle = (turns + page.turns) % 4 * math.pi / 2
    there = mirrored(transformed(shown, page.from_shown), angle)
    offset = np.median(there[:2] + there[2:] - boxes[:2] - boxes[2:], axis=1, keepdims=True) / 2
    texts = [word.text for word in reading.words]
    return OrientedWords(texts, boxes + np.tile(offset, (2, 1)), angle, np.zeros(len(texts), np.intp))


def _merged(sheets: list[OrientedWords]) -> list[OrientedWords]:
    """One sheet for each direction, the fullest first."""
    merged: list[OrientedWords] = []
    for sheet in sheets:
        for i, other in enumerate(merged):
            if abs(math.remainder(sheet.angle - other.angle, math.tau)) <= LEVEL:
                boxes = np.hstack((other.boxes, sheet.boxes))
                characters = np.hstack((other.characters, sheet.characters))
                merged[i] = OrientedWords(other.texts + sheet.texts, boxes, other.angle, characters)
                break
        else:
            merged.append(sheet)
    return sorted(merged, key=lambda sheet: -len(sheet.texts))
