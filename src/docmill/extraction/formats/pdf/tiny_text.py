"""Finds the words that are too small to be seen."""

import numpy as np

from docmill.extraction.formats.pdf import batch_calls
from docmill.extraction.formats.pdf.document import PdfPage
from docmill.extraction.formats.pdf.oriented_words import OrientedWords
from docmill.extraction.words import HiddenWord, rounded_box

_MIN_FONT_SIZE = 0.7  # In points. Smaller text is a speck on paper and on a screen.
_MIN_FONT_SHARE = 1 / 800  # Of the page's shorter side. It lowers that limit where a page has a large unit.


def split_off_tiny_words(page: PdfPage, groups: list[OrientedWords]) -> tuple[list[OrientedWords], list[HiddenWord]]:
    """Return the legible words, and the others."""
    min_size = min(_MIN_FONT_SIZE, _MIN_FONT_SHARE * min(page.width, page.height))
    legible = []
    hidden = []
    for group in groups:
        is_tiny = group.boxes[3] - group.boxes[1] < min_size
        if not np.count_nonzero(is_tiny):
            legible.append(group)
            continue
        # A Type 3 font may draw letters that are far larger than the size that it is set in.
        ink = batch_calls.ink_boxes(page.text, group.characters[is_tiny].astype(np.intp))
        with np.errstate(invalid="ignore"):  # A broken matrix gives sides that are infinite or NaN.
            is_tiny[is_tiny] = (ink[2:] - ink[:2]).max(axis=0) < min_size
        tiny = group.select(is_tiny)
        for text, box in zip(tiny.texts, page.shown(tiny.page_boxes()).T, strict=True):
            hidden.append(HiddenWord(text, *rounded_box(box), "invisible"))
        if not is_tiny.all():
            legible.append(group.select(~is_tiny))
    return legible, hidden
