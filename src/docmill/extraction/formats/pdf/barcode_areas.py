"""Finds the barcodes on a digital page. Drawing a page costs many times its text, so only likely areas are drawn."""

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf.batch_calls import BOUNDS, MODE, SEGMENTS, TYPE
from docmill.extraction.formats.pdf.document import Box, PdfPage
from docmill.extraction.invoice_data import Barcode

# Lengths are in points.
_MIN_QR_SIDE = 34  # 12 mm. A payment's QR code that is smaller cannot be scanned from paper.
_MAX_QR_SIDE = 260
_MAX_QR_ASPECT = 1.15
_MIN_BARS_WIDTH = 190  # A Finnish bank barcode is 70 to 105 mm wide, and 10 to 13 mm high.
_MIN_BARS_ASPECT = 5
_BARS_HEIGHTS = (20, 50)
_MIN_SEGMENTS = 300  # A code that is one path has at least this many.
_MIN_MODULES = 80  # A code that is drawn piece by piece has at least this many pieces.
_MAX_MODULE_SIDE = 6
_MAX_MODULE_RUN = 50
_MODULE_GAP = 12  # Pieces that are further apart belong to different things.
_QUIET_ZONE = 8
_SCALE = 3  # In pixels per point. A module of 0.35 mm then has three pixels.
_MAX_AREA_SIDE = 600
_MAX_AREAS = 8  # This bounds the cost of a catalogue's page of square photographs.


def page_barcodes(page: PdfPage) -> tuple[Barcode, ...]:
    barcodes: dict[str, Barcode] = {}
    for left, top, right, bottom in _likely_areas(page)[:_MAX_AREAS]:
        from docmill.extraction.barcodes import read_barcodes  # Most pages start sooner without the decoder.

        area = (left - _QUIET_ZONE, top - _QUIET_ZONE, right + _QUIET_ZONE, bottom + _QUIET_ZONE)
        barcodes.update((found.text, found) for found in read_barcodes(page.render(_SCALE, area), _SCALE, *area[:2]))
    return tuple(barcodes.values())


def _likely_areas(page: PdfPage) -> list[Box]:
    columns = page.objects.columns
    is_image = columns[TYPE] == pdfium.FPDF_PAGEOBJ_IMAGE
    is_path = columns[TYPE] == pdfium.FPDF_PAGEOBJ_PATH
    is_filled = is_path & (columns[MODE] != pdfium.FPDF_FILLMODE_NONE)
    is_whole = is_image | (is_path & (columns[SEGMENTS] >= _MIN_SEGMENTS))
    if not is_whole.any() and is_filled.sum() < _MIN_MODULES:
        return []
    boxes = page.shown(np.nan_to_num(columns[BOUNDS]).astype(np.float64))
    sides = boxes[2:] - boxes[:2]
    is_module = is_filled & (sides.min(axis=0) <= _MAX_MODULE_SIDE) & (sides.max(axis=0) <= _MAX_MODULE_RUN)
    areas = _clusters(boxes[:, is_module]) + list(map(tuple, boxes[:, is_whole].T.tolist()))
    return [area for area in areas if _has_barcode_shape(area)]


def _clusters(boxes: np.ndarray, axis: int = 0, is_whole_across: bool = False) -> list[Box]:
    """Cut the pieces apart at their gaps, along each axis in turn, and return the box around each large group."""
    if boxes.shape[1] < _MIN_MODULES:
        return []
    boxes = boxes[:, boxes[axis].argsort()]
    gaps = boxes[axis, 1:] - np.maximum.accumulate(boxes[axis + 2])[:-1]
    groups = np.split(boxes, (gaps > _MODULE_GAP).nonzero()[0] + 1, axis=1)
    if len(groups) == 1 and is_whole_across:
        return [(boxes[0].min(), boxes[1].min(), boxes[2].max(), boxes[3].max())]
    return [area for group in groups for area in _clusters(group, 1 - axis, len(groups) == 1)]


def _has_barcode_shape(area: Box) -> bool:
    left, top, right, bottom = area
    short, long = sorted((right - left, bottom - top))
    if _MIN_QR_SIDE <= short <= _MAX_QR_SIDE and long <= short * _MAX_QR_ASPECT:
        return True
    is_long = max(_MIN_BARS_WIDTH, short * _MIN_BARS_ASPECT) <= long <= _MAX_AREA_SIDE
    return is_long and _BARS_HEIGHTS[0] <= short <= _BARS_HEIGHTS[1]
