"""Decides which parts of a page need OCR."""

import math
from typing import NamedTuple

import numpy as np

from docmill.extraction.formats.pdf.document import Box, PdfPage
from docmill.extraction.formats.pdf.drawings import Drawings
from docmill.extraction.formats.pdf.oriented_words import OrientedWords
from docmill.extraction.formats.pdf.text_detection import DETECTION_SCALE, TextEstimate, estimate_text
from docmill.extraction.layout.arrays import Floats, group_starts

# These are shares of the page.
_MIN_SCAN_AREA = 0.6  # An image this large is the page itself.
_MAX_ICON_AREA = 0.005
_MAX_LOGO_AREA = 0.03  # A logo is this small and this narrow, and stands in the top or the bottom margin.
_MAX_LOGO_WIDTH = 0.4
_MARGIN_HEIGHT = 0.2

# These are in points.
_MAX_PAGE_AREA = 842 * 1190  # Logos and icons are no larger on a poster than on A3.
_MAX_ICON_WIDTH = 100  # An image of a small area that is wider may be one line of text.
_MAX_SPECK_SIDE = 4  # On a page with no text, everything thicker than this is worth OCR.
_MIN_TEXT_SIDE = 5  # Beside other text, a thinner image is a rule.
_REGION_GAP = 14  # A band of white space as high as a line separates two regions.
_MIN_WATERMARK_SIZE = 40  # Words this large are a watermark, which does not hide the text under it.

_MIN_LETTERS = 15  # An image of nothing but text is read if it has a few words.
_MIN_LETTERS_IN_FIGURE = 60  # Any other image needs more than a logo with its slogan has.
_MIN_ROW_SHAPES = 8  # This many low shapes are the letters of a table's row.
_MAX_DETECTION_SIDE = 1700  # In pixels. It bounds the cost of a poster to that of A3.
_WORD_PADDING = np.array([[-2], [-2], [4], [3]])  # In pixels. Antialiasing and italics reach beyond a word's box.


class UnreadAreas(NamedTuple):
    """Areas, in points on the page as shown, with text that the text layer lacks."""

    regions: list[Box]  # These are worth a run of OCR.
    figures: list[Box]  # These are charts, maps and the like.


def find_unread(page: PdfPage, groups: list[OrientedWords], length: int, min_length: int) -> UnreadAreas:
    """Look for text in images and outlines. `length` is the number of characters in the text layer."""
    drawings = Drawings(page)
    has_outlines = drawings.has_outlines if length else drawings.outline_segments > 0
    unread = UnreadAreas([], [])
    if not drawings.images and not has_outlines:
        return unread
    images = _clusters(drawings.image_boxes()) if drawings.images else []
    scan_area = _MIN_SCAN_AREA * (page.width * page.height)
    if 0 < length < min_length and sum(map(_area, images)) > scan_area:
        return UnreadAreas(images, [])
    boxes = images + (_clusters(drawings.outline_boxes()) if has_outlines else [])
    if not length:
        return UnreadAreas([box for box in boxes if min(_size(box)) > _MAX_SPECK_SIDE], [])
    candidates = [box for box in boxes if not _is_decoration(box, page)]
    if not candidates:
        return unread
    words = page.shown(np.concatenate([group.page_boxes() for group in groups], axis=1))
    for box in candidates:
        text = _estimate_text_in(page, box, words)
        min_letters = _MIN_LETTERS if text.dominates and not _in_margin(box, page) else _MIN_LETTERS_IN_FIGURE
        if text.letters >= min_letters:
            (unread.regions if text.dominates or _area(box) > scan_area else unread.figures).append(box)
    return unread


def has_text_beside(page: PdfPage, words: Floats) -> bool:
    """Tell whether the page shows text outside those boxes."""
    return _estimate_text_in(page, (0, 0, page.width, page.height), words).letters >= _MIN_LETTERS


def _size(box: Box) -> tuple[float, float]:
    left, top, right, bottom = box
    return right - left, bottom - top


def _area(box: Box) -> float:
    return math.prod(_size(box))


def _in_margin(box: Box, page: PdfPage) -> bool:
    _, top, _, bottom = box
    return bottom < _MARGIN_HEIGHT * page.height or top > (1 - _MARGIN_HEIGHT) * page.height


def _is_decoration(box: Box, page: PdfPage) -> bool:
    """Tell whether it is an icon, a rule, or a logo in a margin."""
    width, height = _size(box)
    share = width * height / min(page.width * page.height, _MAX_PAGE_AREA)
    if min(width, height) < _MIN_TEXT_SIDE or (share < _MAX_ICON_AREA and width < _MAX_ICON_WIDTH):
        return True
    return share < _MAX_LOGO_AREA and width < _MAX_LOGO_WIDTH * page.width and _in_margin(box, page)


def _clusters(boxes: Floats) -> list[Box]:
    """Return a box around each group that no band of white space cuts through, such as a scan stored in strips."""
    if boxes.shape[1] <= 1:
        return [tuple(box) for box in boxes.T.tolist()]
    clusters = []
    waiting = [boxes]
    while waiting:
        group = waiting.pop()
        for axis, min_gap in ((1, _REGION_GAP), (0, math.inf if _is_row(group) else _REGION_GAP)):
            group = group[:, group[axis].argsort()]
            cuts = group_starts(group[axis, 1:] - np.maximum.accumulate(group[axis + 2])[:-1] > min_gap).nonzero()[0]
            if len(cuts) > 1:
                waiting += np.split(group, cuts[1:], axis=1)
                break
        else:
            clusters.append((*group[:2].min(axis=1).tolist(), *group[2:].max(axis=1).tolist()))
    return clusters


def _is_row(group: Floats) -> bool:
    """Tell whether these are many low shapes side by side. The cells of a table's row belong together."""
    return group.shape[1] >= _MIN_ROW_SHAPES and float(np.median(group[3] - group[1])) < _REGION_GAP


def _estimate_text_in(page: PdfPage, box: Box, words: Floats) -> TextEstimate:
    scale = min(DETECTION_SCALE, _MAX_DETECTION_SIDE / max(_size(box)))
    grey = page.render(scale, box)
    known = np.zeros(grey.shape, np.bool_)
    words = words[:, np.minimum(words[2] - words[0], words[3] - words[1]) < _MIN_WATERMARK_SIZE]
    pixels = (words - np.array([[box[0]], [box[1]]] * 2)) * scale + _WORD_PADDING
    for left, top, right, bottom in pixels.clip(0, max(grey.shape)).astype(int).T.tolist():
        known[top:bottom, left:right] = True
    return estimate_text(grey, known)
