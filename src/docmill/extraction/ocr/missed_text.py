"""Find text that the detector missed. Most often it is a lone digit in a table, such as a quantity of 1."""

import cv2
import numpy as np

from docmill.extraction.ocr.deskewed_page import DeskewedPage
from docmill.extraction.ocr.ink import InkAnalysis
from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.orientation import is_horizontal
from docmill.extraction.ocr.pixels import Array

# More candidates than these are the grain of a photograph.
_MAX_LINES = 300
_MAX_LETTERS = 6000
# These are in the page's cap heights.
_MIN_LETTER_HEIGHT = 0.5
_MAX_LETTER_HEIGHT = 2.5
_MAX_LETTER_GAP = 1.2
_MAX_LETTER_ASPECT = 2.5  # Anything wider is a dash or a ruled line.
# A box gets as much room around its ink as the detector would give it, relative to the ink's height.
_EXTRA_LENGTH = 0.8
_BOX_HEIGHT = 1.7


def find_missed_lines(ink: InkAnalysis, page: DeskewedPage, known: list[LineBox], cap_height: float) -> list[LineBox]:
    """Return boxes around the rows of letter-sized components that lie outside all the `known` boxes."""
    covered = np.zeros(ink.mask.shape, np.uint8)
    for box in known:
        cv2.fillConvexPoly(covered, np.rint(box.corners() * ink.scale).astype(np.int32), (1,))
    centres = ink.centres
    columns, rows = (centres * ink.scale).astype(int).T
    uncovered = covered[rows, columns] == 0
    centres = page.from_image(centres[uncovered])
    sizes = ink.components[uncovered, 2:]
    if not is_horizontal(page.angle):
        sizes = sizes[:, ::-1]
    widths, heights = sizes.T
    is_letter = (heights > _MIN_LETTER_HEIGHT * cap_height) & (heights < _MAX_LETTER_HEIGHT * cap_height)
    is_letter &= widths < _MAX_LETTER_ASPECT * heights
    letters = np.hstack([centres - sizes / 2, centres + sizes / 2])[is_letter]
    if not 0 < len(letters) <= _MAX_LETTERS:
        return []
    boxes = []
    for left, top, right, bottom in _join_into_rows(letters, cap_height)[:_MAX_LINES]:
        x, y = page.to_image(np.array([left + right, top + bottom]) / 2).tolist()
        height = bottom - top
        boxes.append(LineBox(x, y, right - left + _EXTRA_LENGTH * height, _BOX_HEIGHT * height, page.angle))
    return boxes


def _join_into_rows(letters: Array, cap_height: float) -> list[list[float]]:
    """Join each letter to the row that ends just left of it. Both are given as left, top, right and bottom."""
    rows: list[list[float]] = []
    open_rows: list[list[float]] = []
    for left, top, right, bottom in letters[np.argsort(letters[:, 0])].tolist():
        open_rows = [row for row in open_rows if left - row[2] < _MAX_LETTER_GAP * cap_height]
        row = next((row for row in open_rows if abs(row[1] + row[3] - top - bottom) < cap_height), None)
        if row is None:
            rows.append([left, top, right, bottom])
            open_rows.append(rows[-1])
        else:
            row[1:] = min(row[1], top), max(row[2], right), max(row[3], bottom)
    return rows
