"""Finds what a page draws that could be text outside its text layer: images, and letters drawn as outlines."""

from ctypes import c_uint
from typing import Any, NamedTuple

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf.batch_calls import BOUNDS, MODE, SEGMENTS, TYPE
from docmill.extraction.formats.pdf.document import PdfPage
from docmill.extraction.formats.pdf.page_objects import matrix_on_page
from docmill.extraction.layout.arrays import Floats, Ints

MIN_LETTER_SEGMENTS = 8  # The outline of most letters has at least this many segments. A rectangle has five.
_MIN_TEXT_SEGMENTS = 200  # This is about ten letters. Fewer are a logo or a symbol.


class ScaledImage(NamedTuple):
    """An image object, and the pixels per point at which the page draws it."""

    handle: Any
    scale: float


class Drawings:
    """A page's images and complex paths, with those in its forms. Boxes are in points on the page as shown."""

    def __init__(self, page: PdfPage) -> None:
        self.page = page
        columns = page.objects.columns
        self._images = (columns[TYPE] == pdfium.FPDF_PAGEOBJ_IMAGE).nonzero()[0]
        self._paths = (columns[SEGMENTS] >= MIN_LETTER_SEGMENTS).nonzero()[0]
        self.images = [page.objects.handle(index) for index in self._images.tolist()]
        self.outline_segments = int(columns[SEGMENTS, self._paths].sum()) if len(self._paths) else 0

    @property
    def has_outlines(self) -> bool:
        return self.outline_segments >= _MIN_TEXT_SEGMENTS

    @property
    def may_hold_text(self) -> bool:
        return bool(self.images) or self.has_outlines

    def image_boxes(self) -> Floats:
        return self._shown(self._images)

    def outline_boxes(self) -> Floats:
        """Return the boxes of the filled paths. A chart's lines are only stroked, so they are left out."""
        return self._shown(self._paths[self.page.objects.columns[MODE, self._paths] > 0])

    def largest_image(self) -> ScaledImage | None:
        if not self.images:
            return None
        left, top, right, bottom = self.image_boxes()
        largest = ((right - left) * (bottom - top)).argmax()
        image = self.images[largest]
        width = c_uint()
        height = c_uint()
        pdfium.FPDFImageObj_GetImagePixelSize(image, width, height)
        a, b, c, d, _, _ = matrix_on_page(image, self.page.objects.outer_matrix(self._images[largest]))
        return ScaledImage(image, max(width.value / max(1, np.hypot(a, b)), height.value / max(1, np.hypot(c, d))))

    def _shown(self, indices: Ints) -> Floats:
        sides = self.page.objects.columns[BOUNDS, indices].astype(np.float64)
        if not np.isfinite(sides).all():  # A broken matrix draws nothing, so its box is made empty.
            sides[:, ~np.isfinite(sides).all(axis=0)] = 0
        shown = self.page.shown(sides)
        clipped: Floats = np.minimum(np.maximum(shown, 0), np.array([[self.page.width], [self.page.height]] * 2))
        return clipped
