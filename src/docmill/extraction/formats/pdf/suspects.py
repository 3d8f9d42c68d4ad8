"""Finds the text objects that may be hidden. Most pages have none, and need not be rendered to check them."""

from typing import NamedTuple

import numpy as np
import pypdfium2_raw as pdfium
from numpy.typing import NDArray

from docmill.extraction.formats.pdf.batch_calls import (
    ALPHA,
    BOUNDS,
    CLIP,
    CLIP_SEGMENTS,
    COLOR,
    LAYERED,
    MODE,
    SEGMENTS,
    TYPE,
)
from docmill.extraction.formats.pdf.page_objects import PageObjects
from docmill.extraction.layout.arrays import Flags, Ints

Sides = NDArray[np.floating]  # The rows are left, bottom, right and top.

# The thickness of a text object is the shorter side of its box, which is the height of a level line of text.
MIN_OVERLAP = 0.35  # In thicknesses. A shape that reaches less far into the text, such as a rule, hides no letter.
_MAX_CLIPPED = 0.35  # In thicknesses. A clip that cuts off less, such as the descenders, hides no letter.
_MIN_SHAPE_SIDE = 1 / 300  # In widths of the text on the page. A thinner shape is a rule.
_MAX_TEXT_WIDTH = 600  # In points. Letters are no larger on a poster than on A4.
_MIN_CONTRAST = 24  # In levels of red, green or blue. Text that differs more from its background is plain to see.
_MIN_ALPHA = 40  # More transparent text may be too faint to see.
_RECTANGLE_SEGMENTS = 5
_MAX_ROUNDED_SEGMENTS = 20  # A rectangle with round corners has no more, and nearly fills its box.
_WHITE = 255
_MAX_PAIRS = 1 << 20  # This many pairs of boxes are compared at a time, which bounds the memory.


class Suspects(NamedTuple):
    """Text objects, each with the signs that it may be hidden. Only rendered pixels prove that it is."""

    indices: Ints  # Among the page's objects.
    unpainted: Flags
    clipped: Flags
    covered: Flags
    faint: Flags
    layered: Flags

    def select(self, chosen: Flags) -> "Suspects":
        return Suspects._make(column[chosen] for column in self)


def find_suspects(objects: PageObjects) -> Suspects | None:
    """Return None if all the text is plainly visible."""
    is_text = objects.columns[TYPE] == pdfium.FPDF_PAGEOBJ_TEXT
    indices = is_text.nonzero()[0]
    if not len(indices):
        return None
    texts = objects.columns.take(indices, axis=1)
    boxes = texts[BOUNDS]
    with np.errstate(invalid="ignore", over="ignore"):  # A broken matrix gives sides that are infinite or NaN.
        sizes = thickness(boxes)
        # PDFium gives -1 for the alpha of text that has the default color, which is opaque black.
        unpainted = (texts[ALPHA] >= 0) & (texts[ALPHA] < _MIN_ALPHA)
        unpainted |= texts[MODE] == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
        faint = texts[COLOR].min(axis=0) > _WHITE - _MIN_CONTRAST
        layered = texts[LAYERED] > 0
        clipped = texts[CLIP_SEGMENTS] > 0
        if np.count_nonzero(clipped):
            cut_off = np.maximum(texts[CLIP][:2] - boxes[:2], boxes[2:] - texts[CLIP][2:]).max(axis=0)
            clipped = (cut_off > _MAX_CLIPPED * sizes) | has_odd_clip(texts)
        covered = np.zeros(len(indices), np.bool_)
        if len(shapes := find_shapes(objects, is_text)):
            _compare_with_shapes(objects, indices, texts, shapes, covered, faint)
    chosen = unpainted | clipped | covered | faint | layered
    if not np.count_nonzero(chosen):
        return None
    # Text that serves as a clipping path shows through what is drawn after it.
    chosen &= (sizes > 0) & (sizes < np.inf) & (texts[MODE] != pdfium.FPDF_TEXTRENDERMODE_CLIP)
    return Suspects(indices, unpainted, clipped, covered, faint, layered).select(chosen) if chosen.any() else None


def find_shapes(objects: PageObjects, is_text: Flags) -> Ints:
    """Return the indices of the filled paths, images and shadings that are thick enough to hide a letter."""
    columns = objects.columns
    is_filled = (columns[MODE] > 0) & ~is_text
    is_filled |= (columns[TYPE] == pdfium.FPDF_PAGEOBJ_IMAGE) | (columns[TYPE] == pdfium.FPDF_PAGEOBJ_SHADING)
    shapes: Ints = is_filled.nonzero()[0]
    if not len(shapes):
        return shapes
    left, _, right, _ = columns[BOUNDS]
    text_width = min(right[is_text].max() - left[is_text].min(), _MAX_TEXT_WIDTH)
    is_rule: Flags = thickness(columns[BOUNDS].take(shapes, axis=1)) < _MIN_SHAPE_SIDE * text_width
    return shapes[~is_rule]


def has_odd_clip(columns: NDArray[np.float32]) -> Flags:
    """Tell whether each object's clip may have holes, so that its box does not say what it lets through."""
    segments = columns[CLIP_SEGMENTS]
    is_odd: Flags = (segments > _MAX_ROUNDED_SEGMENTS) | (segments == 2 * _RECTANGLE_SEGMENTS)
    return is_odd


def thickness(boxes: Sides) -> Sides:
    shorter: Sides = np.minimum(boxes[2] - boxes[0], boxes[3] - boxes[1])
    return shorter


def overlapping_pairs(boxes: Sides, others: Sides, share: float = MIN_OVERLAP) -> tuple[Ints, Ints]:
    """Return the pairs of indices, in order, where the other box reaches that share of a thickness into the box."""
    margin = share * thickness(boxes)
    left, bottom = boxes[:2] + margin
    right, top = boxes[2:] - margin
    step = max(1, _MAX_PAIRS // max(1, others.shape[1]))
    found = []
    for start in range(0, max(1, len(left)), step):
        part = slice(start, start + step)
        meet = (bottom[part, None] < others[3]) & (top[part, None] > others[1])
        meet &= (left[part, None] < others[2]) & (right[part, None] > others[0])
        found.append(meet.ravel().nonzero()[0] + start * others.shape[1])
    return np.divmod(np.concatenate(found), max(1, others.shape[1]))


def _compare_with_shapes(
    objects: PageObjects, indices: Ints, texts: NDArray[np.float32], shapes: Ints, covered: Flags, faint: Flags
) -> None:
    """Flag the text that has a shape over it or one of its own color under it, and clear white text on a dark box."""
    text, shape = overlapping_pairs(texts[BOUNDS], objects.columns[BOUNDS].take(shapes, axis=1))
    if not len(text):
        return
    shape = shapes[shape]
    is_above = shape > indices[text]
    covered[text[is_above]] = True
    text = text[~is_above]
    if not len(text):
        return
    under = objects.columns.take(shape[~is_above], axis=1)
    over = texts.take(text, axis=1)
    is_path = under[TYPE] == pdfium.FPDF_PAGEOBJ_PATH
    is_alike = is_path & (abs(under[COLOR] - over[COLOR]).max(axis=0) < _MIN_CONTRAST)
    if not (np.count_nonzero(is_alike) or np.count_nonzero(faint)):
        return
    contains = (under[BOUNDS][:2] <= over[BOUNDS][:2]).all(axis=0) & (under[BOUNDS][2:] >= over[BOUNDS][2:]).all(axis=0)
    is_backdrop = is_path & ~is_alike & contains & (under[SEGMENTS] <= _RECTANGLE_SEGMENTS)
    is_backdrop &= (under[ALPHA] == _WHITE) | (under[ALPHA] < 0)
    deciding = is_alike | is_backdrop
    faint[text[deciding]] = is_alike[deciding]  # The pairs are in drawing order, so the uppermost shape decides.
