"""Reads a page that is nothing but an image: OCR first, and then layout."""

import numpy as np
from PIL import Image

from docmill.extraction.doubts import mark_words
from docmill.extraction.greyscale import to_greyscale
from docmill.extraction.layout import add_side_bearings, lay_out_with_order
from docmill.extraction.model import Page
from docmill.extraction.ocr.engines import Engine
from docmill.extraction.ocr.pipeline import recognize_image
from docmill.extraction.page_structure import Scan, scan_blocks
from docmill.extraction.words import rounded_box, with_box
from docmill.settings.extraction import Options


def ocr_page(image: Image.Image, number: int, options: Options, engine: Engine) -> Page:
    """Lay the text out as on the upright page, but give the words' boxes in the pixels of `image`."""
    result = recognize_image(image, engine)
    texts = [word.text for word in result.words]
    upright_boxes = add_side_bearings(texts, np.array([word[1:5] for word in result.words]).T)
    text, order = lay_out_with_order(texts, upright_boxes, reading=options.layout == "reading")
    words = [with_box(word.plain(), result.source_box(word), result.source_corners[word]) for word in result.words]
    page = Page(
        number=number,
        text=text,
        method="ocr",
        confidence=result.confidence,
        engine=result.engine,
        width=image.width,
        height=image.height,
        unit="px",
        warnings=result.warnings if text else (*result.warnings, "OCR found no text on the page."),
        blocks=scan_blocks(texts, upright_boxes, words, Scan(np.asarray(to_greyscale(image))))
        if options.blocks
        else (),
        unread_lines=tuple(map(rounded_box, result.unread_boxes)),
    )
    weakest = [result.words[index].weakest_in_number for index in order]
    return mark_words(page, [words[index] for index in order], weakest, keep=options.words)
