"""Print that the detector passed over. Most often it is a lone digit in a table, such as a quantity of 1."""

import cv2
import numpy as np

from docmill.extraction.ocr.lines import Line
from docmill.extraction.ocr.page import Array, InkAnalysis
from docmill.extraction.ocr.upright import Upright

_MOST = 300  # more than these are the grain of a photograph


def find(survey: InkAnalysis, page: Upright, taken: list[Line], size: float) -> list[Line]:
    """Rows of marks that are about `size` high, as capitals are on this page, and lie outside all `taken` lines."""
    covered = np.zeros(survey.ink.shape, np.uint8)
    for line in taken:
        cv2.fillConvexPoly(covered, np.rint(line.corners() * survey.scale).astype(np.int32), (1,))
    centres = survey.marks[:, :2] + survey.marks[:, 2:] / 2
    columns, rows = (centres * survey.scale).astype(int).T
    free = covered[rows, columns] == 0
    sides = survey.marks[free, 2:]
    widths, heights = sides.T if abs(np.cos(page.angle)) > 0.7 else sides.T[::-1]
    centres = page.place(centres[free])
    letterlike = (heights > 0.5 * size) & (heights < 2.5 * size) & (widths < 2.5 * heights)
    boxes = np.hstack([centres - np.c_[widths, heights] / 2, centres + np.c_[widths, heights] / 2])[letterlike]
    if not 0 < len(boxes) <= 20 * _MOST:
        return []
    lines = []
    for left, top, right, bottom in _rows(boxes, size)[:_MOST]:
        x, y = (page.to_picture @ [(left + right) / 2, (top + bottom) / 2, 1]).tolist()
        height = bottom - top
        lines.append(Line(x, y, right - left + 0.8 * height, 1.7 * height, page.angle))
    return lines


def _rows(boxes: Array, size: float) -> list[list[float]]:
    """Join each box to the row that ends just left of it."""
    rows: list[list[float]] = []
    open_rows: list[list[float]] = []
    for left, top, right, bottom in boxes[np.argsort(boxes[:, 0])].tolist():
        open_rows = [row for row in open_rows if left - row[2] < 1.2 * size]
        row = next((row for row in open_rows if abs(row[1] + row[3] - top - bottom) < size), None)
        if row is None:
            rows.append([left, top, right, bottom])
            open_rows.append(rows[-1])
        else:
            row[1:] = min(row[1], top), max(row[2], right), max(row[3], bottom)
    return rows
