"""Decides which parts of a page need OCR."""

import math
from typing import NamedTuple

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf.document import Box, PdfPage
from docmill.extraction.formats.pdf.drawings import Drawings
from docmill.extraction.formats.pdf.oriented_words import OrientedWords
from docmill.extraction.formats.pdf.text_detection import PROBE_SCALE, Print, find_print
from docmill.extraction.layout.lines import Floats, opening

# As shares of the page.
_SCAN = 0.6
_ICON = 0.005
_LOGO, _LOGO_WIDTH = 0.03, 0.4
_MARGIN = 0.2  # at the head and at the foot

_APART = 14  # points between two regions
_LETTERS, _MANY_LETTERS = 15, 60  # the latter is more than a logo with its slogan has
_PROBE_MAX_SIDE = 1700
_HEADLINE = 40  # points


class Unread(NamedTuple):
    """Areas, in points on the page as shown, with print that the text layer lacks."""

    regions: list[Box]  # worth a run of OCR
    figures: list[Box]  # charts, maps and the like


def find_unread(page: PdfPage, sheets: list[OrientedWords], length: int, min_length: int) -> Unread:
    """`length` is the number of characters in the text layer."""
    drawings = Drawings(page)
    has_outlines = drawings.has_outlines if length else drawings.outline_segments > 0
    if not drawings.pictures and not has_outlines:
        return Unread([], [])
    pictures = _clusters(drawings.picture_boxes()) if drawings.pictures else []
    outlines = drawings.outline_boxes() if has_outlines else np.empty((4, 0))
    whole = page.width * page.height
    if not length:
        marks = pictures + _clusters(outlines)
        return Unread([box for box in marks if min(box[2] - box[0], box[3] - box[1]) > 4], [])
    if length < min_length and sum(map(_area, pictures)) > _SCAN * whole:
        return Unread(pictures, [])
    candidates = [box for box in pictures + _clusters(outlines) if not _is_emblem(box, page)]
    if not candidates:
        return Unread([], [])
    words = _word_boxes(page, sheets)
    unread = Unread([], [])
    for box in candidates:
        if not _has_hidden_layer(page, box, sheets, words, min_length):
            found = _print_in(page, box, words)
            if found.letters >= (_LETTERS if found.dominates and not _in_margin(box, page) else _MANY_LETTERS):
                (unread.regions if found.dominates or _area(box) > _SCAN * whole else unread.figures).append(box)
    return unread


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _in_margin(box: Box, page: PdfPage) -> bool:
    return box[3] < _MARGIN * page.height or box[1] > (1 - _MARGIN) * page.height


def _is_emblem(box: Box, page: PdfPage) -> bool:
    """An icon, a rule, or a logo where logos stand."""
    width, height = box[2] - box[0], box[3] - box[1]
    share = width * height / min(page.width * page.height, 842 * 1190)
    if min(width, height) < 5 or (share < _ICON and width < 100):
        return True
    return share < _LOGO and width < _LOGO_WIDTH * page.width and _in_margin(box, page)


def _clusters(boxes: Floats) -> list[Box]:
    """One box around each group that no band of white cuts through: a scan in strips, a paragraph of outlines."""
    if boxes.shape[1] < 2:
        return [tuple(box) for box in boxes.T.tolist()]
    found = []
    waiting = [boxes]
    while waiting:
        group = waiting.pop()
        for axis, apart in ((1, _APART), (0, math.inf if _is_row(group) else _APART)):
            group = group[:, group[axis].argsort()]
            cuts = opening(group[axis, 1:] - np.maximum.accumulate(group[axis + 2])[:-1] > apart).nonzero()[0]
            if len(cuts) > 1:
                waiting += np.split(group, cuts[1:], axis=1)
                break
        else:
            found.append((*group[:2].min(axis=1).tolist(), *group[2:].max(axis=1).tolist()))
    return found


def _is_row(group: Floats) -> bool:
    """Many small marks side by side: the cells of a table's row belong together."""
    return group.shape[1] >= 8 and float(np.median(group[3] - group[1])) < _APART


def _word_boxes(page: PdfPage, sheets: list[OrientedWords]) -> Floats:
    return page.shown(np.concatenate([sheet.page_boxes() for sheet in sheets], axis=1))


def _has_hidden_layer(page: PdfPage, box: Box, sheets: list[OrientedWords], words: Floats, min_length: int) -> bool:
    """Whether the picture has been through OCR already: invisible words lie all over it."""
    inside = (words[0] < box[2]) & (words[2] > box[0]) & (words[1] < box[3]) & (words[3] > box[1])
    characters = np.concatenate([sheet.characters for sheet in sheets])[inside]
    if len(characters) < max(min_length, 50):
        return False
    sample = characters[:: len(characters) // 16].tolist()
    modes = [pdfium.FPDFTextObj_GetTextRenderMode(pdfium.FPDFText_GetTextObject(page.text, i)) for i in sample]
    return modes.count(pdfium.FPDF_TEXTRENDERMODE_INVISIBLE) > len(modes) / 2


def _print_in(page: PdfPage, box: Box, words: Floats) -> Print:
    scale = min(PROBE_SCALE, _PROBE_MAX_SIDE / max(box[2] - box[0], box[3] - box[1]))
    grey = page.render(scale, box)
    known = np.zeros(grey.shape, np.bool_)
    small = words[:, np.minimum(words[2] - words[0], words[3] - words[1]) < _HEADLINE]  # a watermark hides nothing
    pixels = (small - np.array([[box[0]], [box[1]]] * 2)) * scale + np.array([[-2], [-2], [4], [3]])
    for left, top, right, bottom in np.maximum(pixels, 0).astype(int).T.tolist():
        known[top:bottom, left:right] = True
    return find_print(grey, known)
