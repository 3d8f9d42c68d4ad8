"""Renders a page with and without some of its text objects, to see which pixels they change."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pypdfium2_raw as pdfium
from numpy.typing import NDArray

from docmill.extraction.formats.pdf.batch_calls import BOUNDS, TYPE
from docmill.extraction.formats.pdf.document import PdfPage
from docmill.extraction.formats.pdf.suspects import Sides, overlapping_pairs, thickness
from docmill.extraction.layout.arrays import Flags, Ints

_PIXELS_PER_THICKNESS = 10  # A line of text is rendered this high, which gives a full stop a pixel of its own.
_SMALL_TEXT_QUANTILE = 0.25  # The smaller text sets the scale, but not the full stops that are objects of their own.
_MAX_PIXELS = 4_000_000
_MAX_LEVELS = 8  # Each level costs a rendering, and text is seldom stacked higher.
_MIN_GRAZE = 0.1  # In thicknesses. Text that reaches further into a hidden word's box could pass for its ink.
_MIN_CHANGE = 6  # In levels of red, green or blue. Nobody can read fainter text.
_MIN_VISIBLE_SHARE = 0.3  # A glyph can be seen if this share of its height and of its width show.
_MIN_TRIMMED_PIXELS = 4  # A smaller box has too few pixels to spare those at its ends.
_MIN_EDGE_CONTRAST = 28  # In levels. Paper grain and JPEG noise stay under it.
_MIN_EDGE_SHARE = 0.2  # Along printed text, more than this share of the pixels have the edge of a stroke beside them.


class Ink:
    """The pixels that each of some text objects adds to a page. Boxes are in page space.

    Objects that lie on each other get different `levels`. These are switched on one by one, in drawing order.
    """

    def __init__(self, page: PdfPage, indices: Ints) -> None:
        self._page = page
        boxes = page.objects.columns[BOUNDS, indices].astype(np.float64)
        shown = page.shown(boxes)
        left, top = np.maximum(shown[:2].min(axis=1), 0).tolist()
        right, bottom = np.minimum(shown[2:].max(axis=1), (page.width, page.height)).tolist()
        self._area = (left, top, right, bottom)
        sizes = np.sort(thickness(boxes))
        wanted = _PIXELS_PER_THICKNESS / float(sizes[int(_SMALL_TEXT_QUANTILE * len(sizes))])
        self._scale = min(wanted, math.sqrt(_MAX_PIXELS / (page.width * page.height)))
        self.levels = _stack(boxes)
        self._changes: list[Flags] = []
        with _switched_off(page, indices):
            self._background = self._render()
            before = self._background
            for level in range(self.levels.max() + 1):
                set_active(page, indices[self.levels == level], True)
                after = self._render()
                change = np.maximum(after, before) - np.minimum(after, before)
                self._changes.append(_strongest_channel(change) >= _MIN_CHANGE)
                before = after

    def shows_any(self, boxes: Sides, levels: Ints) -> Flags:
        """Tell whether the text of that level changes any pixel in each box."""
        pairs = zip(levels.tolist(), self._windows(boxes), strict=True)
        return np.array([self._changes[level][window].any() for level, window in pairs], np.bool_)

    def shows_enough(self, boxes: Sides, levels: Ints) -> Flags:
        """Tell whether enough shows of each glyph to read it. A sliver at the edge of a cover is not enough."""
        enough = []
        for level, window in zip(levels.tolist(), self._windows(boxes), strict=True):
            changed = self._changes[level][window]
            extents = (changed.any(axis=0), changed.any(axis=1))
            # The pixels at each end are only partly inside the box, and may hold the ink of a neighbor.
            inner = [extent[1:-1] if len(extent) >= _MIN_TRIMMED_PIXELS else extent for extent in extents]
            enough.append(all(np.count_nonzero(extent) >= _MIN_VISIBLE_SHARE * len(extent) for extent in inner))
        return np.array(enough, np.bool_)

    def is_one_color(self, box: Sides) -> bool:
        """Tell whether the box has an even background, so that no edge of a cover shows in it."""
        pixels = self._background[self._windows(box[:, None])[0]]
        return not pixels.size or bool(np.ptp(pixels, axis=(0, 1)).max() < _MIN_EDGE_CONTRAST)

    def looks_printed(self, boxes: Sides) -> Flags:
        """Tell whether the page's images and paths have strokes all along each box, as letters do."""
        with _switched_off(self._page, (self._page.objects.columns[TYPE] == pdfium.FPDF_PAGEOBJ_TEXT).nonzero()[0]):
            grey = self._page.render(self._scale, self._area).astype(np.int16)
        printed = []
        for window in self._windows(boxes):
            pixels = grey[window]
            pixels = pixels if pixels.shape[1] >= pixels.shape[0] else pixels.T
            edges = (abs(pixels[:, 1:] - pixels[:, :-1]) > _MIN_EDGE_CONTRAST).any(axis=0)
            printed.append(np.count_nonzero(edges) > _MIN_EDGE_SHARE * edges.size)
        return np.array(printed, np.bool_)

    def _render(self) -> NDArray[np.uint8]:
        return self._page.render(self._scale, self._area, colour=True)

    def _windows(self, boxes: Sides) -> list[tuple[slice, slice]]:
        page = self._page
        # The page is stretched a little, to a whole number of pixels.
        scales = np.array([[round(side * self._scale) / side] for side in (page.width, page.height)] * 2)
        corner = np.array([[round(side * self._scale)] for side in self._area[:2]] * 2)
        pixels = np.nan_to_num(page.shown(boxes.astype(np.float64)) * scales - corner).clip(0, _MAX_PIXELS)
        sides = np.concatenate((np.floor(pixels[:2]), np.ceil(pixels[2:]))).astype(np.intp)
        return [(slice(top, bottom), slice(left, right)) for left, top, right, bottom in sides.T.tolist()]


def set_active(page: PdfPage, indices: Ints, active: bool) -> None:
    """Say whether those objects are drawn when the page is rendered."""
    for index in indices.tolist():
        pdfium.FPDFPageObj_SetIsActive(page.objects.handle(index), active)


@contextmanager
def _switched_off(page: PdfPage, indices: Ints) -> Iterator[None]:
    set_active(page, indices, False)
    try:
        yield
    finally:
        set_active(page, indices, True)


def _strongest_channel(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    strongest: NDArray[np.uint8] = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    return strongest


def _stack(boxes: Sides) -> Ints:
    """Give each box a level above those of the earlier boxes that it lies on, and unlike those that it grazes."""
    levels = [0] * boxes.shape[1]
    under = _earlier_neighbors(*overlapping_pairs(boxes, boxes))
    for index, grazed in sorted(_earlier_neighbors(*overlapping_pairs(boxes, boxes, _MIN_GRAZE)).items()):
        level = max((levels[other] + 1 for other in under[index]), default=0)
        taken = {levels[other] for other in grazed}
        while level in taken:
            level += 1
        levels[index] = min(level, _MAX_LEVELS - 1)
    return np.array(levels)


def _earlier_neighbors(one: Ints, other: Ints) -> defaultdict[int, list[int]]:
    apart = one != other
    neighbors = defaultdict(list)
    for later, earlier in zip(
        np.maximum(one, other)[apart].tolist(), np.minimum(one, other)[apart].tolist(), strict=True
    ):
        neighbors[later].append(earlier)
    return neighbors
