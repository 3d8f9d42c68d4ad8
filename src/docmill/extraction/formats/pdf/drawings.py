"""What a page draws that could be text without being in its text layer: pictures, and letters as outlines."""

from ctypes import c_float, c_int, c_uint
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf import batch_calls
from docmill.extraction.formats.pdf.document import Box, PdfPage
from docmill.extraction.layout.lines import Floats

Matrix = tuple[float, ...]

_LETTER_SEGMENTS = 8  # in the outline of most letters, at least; a rectangle has five
_OUTLINE_SEGMENTS = 200  # about ten letters


@dataclass
class Drawings:
    """Boxes are in points on the page as shown."""

    page: PdfPage
    pictures: list[tuple[Any, Matrix]] = field(default_factory=list)
    _paths: list[tuple[Any, bool, list[int], Matrix]] = field(default_factory=list)
    outline_segments: int = 0

    def __post_init__(self) -> None:
        self._collect(self.page.handle, False, (1, 0, 0, 1, 0, 0))

    def _collect(self, parent: Any, is_form: bool, matrix: Matrix) -> None:
        types, segments = batch_calls.objects(parent, is_form=is_form)
        if len(intricate := (segments >= _LETTER_SEGMENTS).nonzero()[0]):
            self._paths.append((parent, is_form, intricate.tolist(), matrix))
            self.outline_segments += int(segments[intricate].sum())
        for index in (types >= pdfium.FPDF_PAGEOBJ_IMAGE).nonzero()[0].tolist():
            found = _child(parent, is_form, index)
            if types[index] == pdfium.FPDF_PAGEOBJ_IMAGE:
                self.pictures.append((found, matrix))
            elif types[index] == pdfium.FPDF_PAGEOBJ_FORM:
                self._collect(found, True, _placed(found, matrix))

    @property
    def has_outlines(self) -> bool:
        return self.outline_segments >= _OUTLINE_SEGMENTS

    @property
    def may_hold_text(self) -> bool:
        return bool(self.pictures) or self.has_outlines

    def picture_boxes(self) -> Floats:
        return self._shown([_bounds(*picture) for picture in self.pictures])

    def outline_boxes(self) -> Floats:
        """Of the filled paths. A chart's lines are only stroked."""
        fill, stroke = c_int(), c_int()
        boxes = []
        for parent, is_form, indices, matrix in self._paths:
            for index in indices:
                path = _child(parent, is_form, index)
                if pdfium.FPDFPath_GetDrawMode(path, fill, stroke) and fill.value:
                    boxes.append(_bounds(path, matrix))
        return self._shown(boxes)

    def largest_picture(self) -> tuple[Any, float] | None:
        """The object, and its pixels to the point."""
        if not self.pictures:
            return None
        left, top, right, bottom = self.picture_boxes()
        picture, matrix = self.pictures[((right - left) * (bottom - top)).argmax()]
        width, height = c_uint(), c_uint()
        pdfium.FPDFImageObj_GetImagePixelSize(picture, width, height)
        a, b, c, d, _, _ = _placed(picture, matrix)
        return picture, max(width.value / max(np.hypot(a, b), 1), height.value / max(np.hypot(c, d), 1))

    def _shown(self, boxes: list[Box]) -> Floats:
        shown = self.page.shown(np.array(boxes).reshape(-1, 4).T)
        clipped: Floats = np.minimum(np.maximum(shown, 0), np.array([[self.page.width], [self.page.height]] * 2))
        return clipped


def _child(parent: Any, is_form: bool, index: int) -> Any:
    return (pdfium.FPDFFormObj_GetObject if is_form else pdfium.FPDFPage_GetObject)(parent, index)


def _placed(drawn: Any, outer: Matrix) -> Matrix:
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
    xs, ys = [a * x + c * y + e for x, y in corners], [b * x + d * y + f for x, y in corners]
    return min(xs), min(ys), max(xs), max(ys)
