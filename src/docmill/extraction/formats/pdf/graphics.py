"""Reads the lines and the shading that a page draws, which show where its tables' cells are."""

from ctypes import c_float, c_int

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf.batch_calls import ALPHA, BOUNDS, COLOR, MODE, SEGMENTS, TYPE
from docmill.extraction.formats.pdf.oriented_words import reflect
from docmill.extraction.formats.pdf.page_objects import PageObjects, matrix_on_page
from docmill.extraction.layout.arrays import Floats
from docmill.extraction.tables.rulings import NO_GRAPHICS, Graphics

# Lengths are in points.
_MAX_THICKNESS = 4.5  # PDFium's box around a stroked line is up to twice as thick as the line.
_MIN_LENGTH = 2.5  # Smaller boxes are the corners where borders meet, or dots.
_MIN_OUTLINE_SIDE = 12  # A smaller shape is a letter or a symbol, and cannot hold a cell.
_MAX_SLANT = 0.6  # The ends of a horizontal or vertical line differ by less on the other axis.
_PROBE = 0.4  # The shading is looked at this far outside an edge.
_RECTANGLE_SEGMENTS = (4, 5)
_MIN_GRID_SEGMENTS = 4  # Two lines. One alone is a running header's or a footnote's.
_WHITE = 250  # Lighter shading cannot be seen.
_MAX_SEGMENTS = 4000  # On one page. Each takes three calls, and only maps and charts have more.
_MAX_SHADED_AREAS = 1000  # They are compared in pairs.

_Box = tuple[float, float, float, float]


def read_graphics(objects: PageObjects, angle: float) -> Graphics:
    """Return the graphics in the upright space of words that run at that angle."""
    paths = (objects.columns[TYPE] == pdfium.FPDF_PAGEOBJ_PATH).nonzero()[0]
    if objects.columns[SEGMENTS, paths].sum() < _MIN_GRID_SEGMENTS:
        return NO_GRAPHICS
    columns = objects.columns[:, paths]
    is_finite = np.isfinite(columns[BOUNDS]).all(axis=0)
    bounds = np.where(is_finite, columns[BOUNDS], 0).astype(np.float64)
    sides = bounds[2:] - bounds[:2]
    length = sides.max(axis=0)
    is_thin = sides.min(axis=0) <= _MAX_THICKNESS
    is_rectangle = (columns[SEGMENTS] >= _RECTANGLE_SEGMENTS[0]) & (columns[SEGMENTS] <= _RECTANGLE_SEGMENTS[1])
    is_filled = columns[MODE] > 0
    is_shading = is_filled & is_rectangle & ~is_thin & (columns[COLOR].min(axis=0) < _WHITE) & (columns[ALPHA] != 0)
    lines: list[_Box] = []
    curves = []
    segments_left = _MAX_SEGMENTS
    for place in (~is_thin & (length >= _MIN_OUTLINE_SIDE)).nonzero()[0].tolist():
        index = paths.item(place)
        if is_filled[place] and is_rectangle[place] and not _is_stroked(objects, index):
            continue
        count = int(columns[SEGMENTS, place])
        if count <= segments_left:
            segments_left -= count
            straight, is_curve = _straight_segments(objects, index, count)
            lines += straight
            curves += [place] * is_curve
    thin = bounds[:, is_thin & (length >= _MIN_LENGTH)]
    return Graphics(
        reflect(np.concatenate((thin, np.array(lines).reshape(-1, 4).T), axis=1), angle),
        _shading_edges(reflect(bounds[:, is_shading], angle), columns[COLOR, is_shading].sum(axis=0))
        if is_shading.any()
        else NO_GRAPHICS.shading_edges,
        reflect(bounds[:, curves], angle) if curves else NO_GRAPHICS.curves,
    )


def _is_stroked(objects: PageObjects, index: int) -> bool:
    is_stroked = c_int()
    pdfium.FPDFPath_GetDrawMode(objects.handle(index), c_int(), is_stroked)
    return bool(is_stroked.value)


def _straight_segments(objects: PageObjects, index: int, count: int) -> tuple[list[_Box], bool]:
    """Return a path's horizontal and vertical segments, and whether it is a curve, which has none that count."""
    path = objects.handle(index)
    a, b, c, d, e, f = matrix_on_page(path, objects.outer_matrix(index))
    x = c_float()
    y = c_float()
    straight = []
    others = 0
    previous = (0.0, 0.0)
    for number in range(count):
        segment = pdfium.FPDFPath_GetPathSegment(path, number)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        point = (a * x.value + c * y.value + e, b * x.value + d * y.value + f)
        kind = pdfium.FPDFPathSegment_GetType(segment)
        is_level = min(abs(point[0] - previous[0]), abs(point[1] - previous[1])) < _MAX_SLANT
        if kind == pdfium.FPDF_SEGMENT_LINETO and is_level:
            straight.append((*previous, *point))
        elif kind != pdfium.FPDF_SEGMENT_MOVETO:
            others += 1
            if others > 3 * (len(straight) + 1):  # A rounded corner has three points for each straight side.
                return [], True
        previous = point
    return straight, others > 0 and not straight


def _shading_edges(boxes: Floats, shades: Floats) -> Floats:
    """Return the upper and lower edges, but not where the same shade goes on, as it does from line to line."""
    if len(shades) > _MAX_SHADED_AREAS:
        return NO_GRAPHICS.shading_edges
    left, top, right, bottom = boxes
    center = ((left + right) / 2)[:, None]
    in_line = (shades[:, None] == shades) & (left <= center) & (center <= right)
    edges = []
    for y, outside in ((top, top - _PROBE), (bottom, bottom + _PROBE)):
        goes_on = (in_line & (top <= outside[:, None]) & (outside[:, None] <= bottom)).any(axis=1)
        edges.append(np.array((left, y, right, y))[:, ~goes_on])
    return np.concatenate(edges, axis=1)
