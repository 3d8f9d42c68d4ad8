"""Finds what a page draws that could be text outside its text layer: images, and letters drawn as outlines."""

from ctypes import c_float, c_int, c_uint
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf import batch_calls
from docmill.extraction.formats.pdf.document import Box, PdfPage
from docmill.extraction.layout.arrays import Floats

Matrix = tuple[float, ...]

_MIN_LETTER_SEGMENTS = 8  # The outline of most letters has at least this many segments. A rectangle has five.
_MIN_TEXT_SEGMENTS = 200  # This is about ten letters. Fewer are a logo or a symbol.


class ScaledImage(NamedTuple):
    """An image object, and the pixels per point at which the page draws it."""

    handle: Any
    scale: float


@dataclass
class Drawings:
    """A page's images and complex paths, with those in its forms. Boxes are in points on the page as shown."""

    page: PdfPage
    images: list[tuple[Any, Matrix]] = field(default_factory=list)
    _paths: list[tuple[Any, bool, list[int], Matrix]] = field(default_factory=list)
    outline_segments: int = 0

    def __post_init__(self) -> None:
        self._collect(self.page.handle, False, (1, 0, 0, 1, 0, 0))

    def _collect(self, parent: Any, is_form: bool, matrix: Matrix) -> None:
        types, segments = batch_calls.objects(parent, is_form=is_form)
        if len(complex_paths := (segments >= _MIN_LETTER_SEGMENTS).nonzero()[0]):
            self._paths.append((parent, is_form, complex_paths.tolist(), matrix))
            self.outline_segments += int(segments[complex_paths].sum())
        for index in (types >= pdfium.FPDF_PAGEOBJ_IMAGE).nonzero()[0].tolist():
            found = _child(parent, is_form, index)
            if types[index] == pdfium.FPDF_PAGEOBJ_IMAGE:
                self.images.append((found, matrix))
            elif types[index] == pdfium.FPDF_PAGEOBJ_FORM:
                self._collect(found, True, _matrix_on_page(found, matrix))

    @property
    def has_outlines(self) -> bool:
        return self.outline_segments >= _MIN_TEXT_SEGMENTS

    @property
    def may_hold_text(self) -> bool:
        return bool(self.images) or self.has_outlines

    def image_boxes(self) -> Floats:
        return self._shown([_bounds(*image) for image in self.images])

    def outline_boxes(self) -> Floats:
        """Return the boxes of the filled paths. A chart's lines are only stroked, so they are left out."""
        fill = c_int()
        stroke = c_int()
        boxes = []
        for parent, is_form, indices, matrix in self._paths:
            for index in indices:
                path = _child(parent, is_form, index)
                if pdfium.FPDFPath_GetDrawMode(path, fill, stroke) and fill.value:
                    boxes.append(_bounds(path, matrix))
        return self._shown(boxes)

    def largest_image(self) -> ScaledImage | None:
        if not self.images:
            return None
        left, top, right, bottom = self.image_boxes()
        image, matrix = self.images[((right - left) * (bottom - top)).argmax()]
        width = c_uint()
        height = c_uint()
        pdfium.FPDFImageObj_GetImagePixelSize(image, width, height)
        a, b, c, d, _, _ = _matrix_on_page(image, matrix)
        return ScaledImage(image, max(width.value / max(1, np.hypot(a, b)), height.value / max(1, np.hypot(c, d))))

    def _shown(self, boxes: list[Box]) -> Floats:
        sides = np.array(boxes).reshape(-1, 4).T
        if not np.isfinite(sides).all():  # A broken matrix draws nothing, so its box is made empty.
            sides[:, ~np.isfinite(sides).all(axis=0)] = 0
        shown = self.page.shown(sides)
        clipped: Floats = np.minimum(np.maximum(shown, 0), np.array([[self.page.width], [self.page.height]] * 2))
        return clipped


def _child(parent: Any, is_form: bool, index: int) -> Any:
    return (pdfium.FPDFFormObj_GetObject if is_form else pdfium.FPDFPage_GetObject)(parent, index)


def _matrix_on_page(drawn: Any, outer: Matrix) -> Matrix:
    """Multiply the object's own matrix by that of the form that it is in."""
    own = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(drawn, own)
    a, b, c, d, e, f = outer
    rows = (own.a, own.b, 0), (own.c, own.d, 0), (own.e, own.f, 1)
    return tuple(value for x, y, w in rows for value in (a * x + c * y + e * w, b * x + d * y + f * w))


def _bounds(drawn: Any, matrix: Matrix) -> Box:
    sides = c_float(), c_float(), c_float(), c_float()
    pdfium.FPDFPageObj_GetBounds(drawn, *sides)
    left, bottom, right, top = (side.value for side in sides)
    a, b, c, d, e, f = matrix
    corners = (left, bottom), (left, top), (right, bottom), (right, top)
    xs = [a * x + c * y + e for x, y in corners]
    ys = [b * x + d * y + f for x, y in corners]
    return min(xs), min(ys), max(xs), max(ys)
