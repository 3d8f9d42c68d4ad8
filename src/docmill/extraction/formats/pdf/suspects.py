"""Finds the text objects that may be hidden. Most pages have none, and need not be rendered to check them."""

import ctypes
from typing import NamedTuple

import numpy as np
import pypdfium2_raw as pdfium
from numpy.typing import NDArray

from docmill.extraction import compiled, thresholds
from docmill.extraction.formats.pdf.batch_calls import (
    ALPHA,
    BLENDED,
    BOUNDS,
    CLIP,
    CLIP_SEGMENTS,
    CLIP_SHARE,
    COLOR,
    LAYERED,
    MODE,
    SEGMENTS,
    STROKE_WIDTH,
    TYPE,
)
from docmill.extraction.formats.pdf.page_objects import PageObjects
from docmill.extraction.formats.pdf.path_fill import fills
from docmill.extraction.layout.arrays import Flags, Ints

Sides = NDArray[np.floating]  # The rows are left, bottom, right and top.

_INWARDS = np.array([[1], [1], [-1], [-1]], np.float32)
_MAX_TRACED_SEGMENTS = 60  # Rendering costs less than following a longer path, or more paths than the next number.
_MAX_TRACED_PATHS = 20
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


def find_suspects(objects: PageObjects, page_box: tuple[float, float, float, float]) -> Suspects | None:
    """Return None if all the text is plainly visible."""
    if _is_plainly_visible_in_c(objects, page_box):
        return None
    is_text = objects.columns[TYPE] == pdfium.FPDF_PAGEOBJ_TEXT
    indices = is_text.nonzero()[0]
    if not len(indices):
        return None
    texts = objects.columns.take(indices, axis=1)
    with np.errstate(invalid="ignore", over="ignore"):  # A broken matrix gives sides that are infinite or NaN.
        shapes = find_shapes(objects, is_text)
        boxes = texts[BOUNDS]
        sizes = thickness(boxes)
        # PDFium gives -1 for the alpha of text that has the default color, which is opaque black.
        unpainted = (texts[ALPHA] >= 0) & (texts[ALPHA] < thresholds.MIN_ALPHA)
        unpainted |= (texts[MODE] == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE) | (
            texts[MODE] == pdfium.FPDF_TEXTRENDERMODE_CLIP
        )
        faint = texts[COLOR].min(axis=0) > thresholds.MAX_LEVEL - thresholds.MIN_CONTRAST
        layered = texts[LAYERED] > 0
        clipped = texts[CLIP_SEGMENTS] > 0
        if np.count_nonzero(clipped):
            page = np.array(page_box, np.float32)[:, None]  # What runs off the page is left out anyway.
            before = texts[CLIP][:2] - np.maximum(boxes[:2], page[:2])
            cut_off = np.maximum(before, np.minimum(boxes[2:], page[2:]) - texts[CLIP][2:]).max(axis=0)
            clipped = (cut_off > thresholds.MAX_CLIPPED * sizes) | has_odd_clip(texts)
        covered = np.zeros(len(indices), np.bool_)
        if len(shapes):
            _compare_with_shapes(objects, indices, texts, shapes, covered, faint)
    faint |= texts[BLENDED] > 0
    chosen = unpainted | clipped | covered | faint | layered
    if not np.count_nonzero(chosen):
        return None
    if (is_clip := covered & (texts[MODE] >= pdfium.FPDF_TEXTRENDERMODE_FILL_CLIP)).any():
        # Text that serves as a clipping path shows through what is drawn over it, but it may be a scanner's too.
        images = objects.columns[BOUNDS, objects.columns[TYPE] == pdfium.FPDF_PAGEOBJ_IMAGE]
        under_image = np.isin(np.arange(len(indices)), overlapping_pairs(boxes, images)[0])
        chosen &= ~is_clip | (unpainted & under_image)
    chosen &= (sizes > 0) & (sizes < np.inf)
    return Suspects(indices, unpainted, clipped, covered, faint, layered).select(chosen) if chosen.any() else None


def _is_plainly_visible_in_c(objects: PageObjects, page_box: tuple[float, float, float, float]) -> bool:
    """Return False if there may be suspects, or if there is no C library."""
    if not compiled.library:
        return False
    rows = objects.columns.T.tobytes()
    page = (ctypes.c_float * 4)(*page_box)
    return bool(compiled.library.is_plainly_visible(thresholds.struct_pointer(), rows, len(objects.addresses), page))


def find_shapes(objects: PageObjects, is_text: Flags) -> Ints:
    """Return the indices of the fills, strokes, images and shadings that are thick enough to hide a letter."""
    columns = objects.columns
    is_filled = (columns[MODE] > 0) & ~is_text
    is_filled |= (columns[TYPE] == pdfium.FPDF_PAGEOBJ_IMAGE) | (columns[TYPE] == pdfium.FPDF_PAGEOBJ_SHADING)
    shapes: Ints = (is_filled | (columns[STROKE_WIDTH] > 0)).nonzero()[0]
    if not len(shapes):
        return shapes
    left, _, right, _ = columns[BOUNDS]
    text_width = min(right[is_text].max() - left[is_text].min(), thresholds.MAX_TEXT_WIDTH)
    is_rule = thickness(columns[BOUNDS].take(shapes, axis=1)) < thresholds.MIN_SHAPE_SIDE * text_width
    is_thick: Flags = columns[STROKE_WIDTH, shapes] > thresholds.MIN_STROKE_WIDTH * text_width
    is_thick |= is_filled[shapes] & ~is_rule
    return shapes[is_thick]


def has_odd_clip(columns: NDArray[np.float32]) -> Flags:
    """Tell whether each object's clip may have holes or slanted sides, and so hide a part of its own box."""
    segments = columns[CLIP_SEGMENTS]
    is_odd: Flags = (segments > thresholds.MAX_ROUNDED_SEGMENTS) | (segments == 2 * thresholds.RECTANGLE_SEGMENTS)
    is_odd |= (segments > 0) & (columns[CLIP_SHARE] < thresholds.MIN_CLIP_SHARE)
    return is_odd


def thickness(boxes: Sides) -> Sides:
    shorter: Sides = np.minimum(boxes[2] - boxes[0], boxes[3] - boxes[1])
    return shorter


def overlapping_pairs(boxes: Sides, others: Sides, depth: float | None = None) -> tuple[Ints, Ints]:
    """Return the pairs of indices, in order, where the other box reaches far enough into the box to matter.

    `depth` says how far, in the box's thicknesses, if `MIN_OVERLAP` does not.
    """
    margin = (depth or thresholds.MIN_OVERLAP) * thickness(boxes)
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
    shapes_of_pairs = objects.columns.take(shape, axis=1)
    is_fill = (shapes_of_pairs[TYPE] == pdfium.FPDF_PAGEOBJ_PATH) & (shapes_of_pairs[MODE] > 0)
    is_alike = is_fill & (
        abs(shapes_of_pairs[COLOR] - texts[COLOR].take(text, axis=1)).max(axis=0) < thresholds.MIN_CONTRAST
    )
    matters = is_above | is_alike | faint[text]
    if not np.count_nonzero(matters):
        return
    boxes = texts[BOUNDS].take(text, axis=1)
    boxes += thresholds.MIN_OVERLAP * thickness(boxes) * _INWARDS
    bounds = shapes_of_pairs[BOUNDS]
    segments = shapes_of_pairs[SEGMENTS]
    paints_all = (bounds[:2] <= boxes[:2]).all(axis=0) & (bounds[2:] >= boxes[2:]).all(axis=0)
    paints_all &= is_fill & (segments <= thresholds.RECTANGLE_SEGMENTS)
    paints_none = np.zeros(len(text), np.bool_)
    is_traced = matters & is_fill & (segments > thresholds.RECTANGLE_SEGMENTS) & (segments <= _MAX_TRACED_SEGMENTS)
    for path in sorted(set(shape[is_traced].tolist()))[:_MAX_TRACED_PATHS]:
        pairs = shape == path
        paints_all[pairs], paints_none[pairs] = fills(objects, path, boxes[:, pairs])
    covered[text[is_above & ~paints_none]] = True
    is_opaque = (shapes_of_pairs[ALPHA] == thresholds.MAX_LEVEL) | (shapes_of_pairs[ALPHA] < 0)
    deciding = ~is_above & ~paints_none & (is_alike | (paints_all & is_opaque))
    faint[text[deciding]] = is_alike[deciding]  # The pairs are in drawing order, so the uppermost shape decides.
