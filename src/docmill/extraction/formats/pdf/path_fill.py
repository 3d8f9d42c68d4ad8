"""Tells how much of a box a filled path paints, since a frame or a curve is far from filling its bounds."""

from ctypes import c_float

import numpy as np
import pypdfium2_raw as pdfium
from numpy.typing import NDArray

from docmill.extraction.formats.pdf.batch_calls import MODE, SEGMENTS
from docmill.extraction.formats.pdf.page_objects import PageObjects, matrix_on_page
from docmill.extraction.layout.arrays import Flags, Floats


def fills(objects: PageObjects, index: int, boxes: NDArray[np.floating]) -> tuple[Flags, Flags]:
    """Tell whether the path paints all of each box, and whether it paints none of it. If it is unclear, neither."""
    x0, y0, x1, y1 = _edges(objects, index)
    left, bottom, right, top = boxes[..., None]
    crosses = (np.maximum(x0, x1) > left) & (np.minimum(x0, x1) < right)
    crosses &= (np.maximum(y0, y1) > bottom) & (np.minimum(y0, y1) < top)
    # The winding number counts the edges that pass a corner on its right: those going up, less those going down.
    side = (x1 - x0) * (bottom - y0) - (left - x0) * (y1 - y0)
    upwards = (y0 <= bottom) & (y1 > bottom) & (side > 0)
    downwards = (y0 > bottom) & (y1 <= bottom) & (side < 0)
    winding = upwards.sum(axis=1) - downwards.sum(axis=1)
    is_inside = (winding % 2 if objects.columns[MODE, index] == pdfium.FPDF_FILLMODE_ALTERNATE else winding) != 0
    is_clear = ~crosses.any(axis=1)
    return is_clear & is_inside, is_clear & ~is_inside


def _edges(objects: PageObjects, index: int) -> Floats:
    """Return the rows x0, y0, x1 and y1 in page space. Each subpath is closed, and control points stand for curves."""
    path = objects.handle(index)
    a, b, c, d, e, f = matrix_on_page(path, objects.outer_matrix(index))
    x = c_float()
    y = c_float()
    subpaths: list[list[tuple[float, float]]] = [[]]
    for number in range(int(objects.columns[SEGMENTS, index])):
        segment = pdfium.FPDFPath_GetPathSegment(path, number)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        if pdfium.FPDFPathSegment_GetType(segment) == pdfium.FPDF_SEGMENT_MOVETO:
            subpaths.append([])
        subpaths[-1].append((a * x.value + c * y.value + e, b * x.value + d * y.value + f))
    return np.array([(*points[i - 1], *point) for points in subpaths for i, point in enumerate(points)]).T
