"""A text page's characters, gathered into pieces: runs of glyphs that touch. Most pieces are whole words."""

from typing import Any, NamedTuple

import numpy as np
import pypdfium2_raw as pdfium
from numpy.typing import NDArray

from docmill.extraction.formats.pdf import batch_calls, code_points
from docmill.extraction.layout.lines import Flags, Floats, Ints, opening, runs

LEVEL = np.radians(6)  # text this close to an axis runs along it


class Glyphs(NamedTuple):
    """The characters that leave ink, in PDFium's order and its page space, where y grows upwards."""

    index: Ints  # type: ignore[assignment]
    codes: NDArray[np.uint32]
    kinds: NDArray[np.uint8]
    boxes: NDArray[np.float32]  # rows: left, top, right, bottom
    spaces: NDArray[np.int8]  # what stands between each and the next: 0, GUESSED or PRINTED


GUESSED, PRINTED = 1, 2


class Pieces(NamedTuple):
    first: Ints  # of its glyphs
    after: Ints
    x: Floats  # where its baseline starts
    y: Floats
    width: Floats
    size: Floats
    angle: Floats  # anticlockwise, in radians

    def only(self, chosen: Flags | Ints) -> "Pieces":
        return Pieces._make([column[chosen] for column in self])


def read_glyphs(text_page: Any, page_box: tuple[float, float, float, float]) -> Glyphs | None:
    """Those inside the page's box (left, bottom, right, top), each once."""
    count = pdfium.FPDFText_CountChars(text_page)
    if count <= 0:
        return None
    codes, rows = batch_calls.glyphs(text_page, count)
    boxes = rows.T
    kinds = code_points.kinds(codes)
    left, top, right, bottom = boxes
    blank = kinds == code_points.BLANK
    inked = ~blank & (kinds != code_points.UNSEEN) & (codes < 0x110000)
    inked &= (right > page_box[0]) & (top > page_box[1]) & (left < page_box[2]) & (bottom < page_box[3])
    index = inked.nonzero()[0]
    if not len(index):
        return None
    # The white space that PDFium makes up has an empty box.
    spaces = np.zeros(count, np.int8)
    spaces[codes == 32] = GUESSED
    spaces[blank & (top > bottom)] = PRINTED
    glyphs = Glyphs(
        index, codes[index], kinds[index], rows.take(index, axis=0).T.copy(), np.maximum.reduceat(spaces, index)
    )
    if (glyphs.kinds == code_points.MARK).any():
        glyphs = _with_marks_on_their_letters(glyphs)
    return _without_overstrikes(glyphs)


def _taken(glyphs: Glyphs, order: Ints) -> Glyphs:
    return Glyphs._make(column[..., order] for column in glyphs)


def _with_marks_on_their_letters(glyphs: Glyphs) -> Glyphs:
    """Put each accent after the letter that it is printed on, and give it that letter's box."""
    _, codes, kinds, boxes, spaces = glyphs
    left, top, right, bottom = boxes
    place = np.arange(len(codes), dtype=np.float64)
    for mark in (kinds == code_points.MARK).nonzero()[0].tolist():
        x, y = (left[mark] + right[mark]) / 2, (top[mark] + bottom[mark]) / 2
        combining = code_points.ACCENTS.get(chr(codes[mark]))
        near = [
            i for i in (mark - 1, mark + 1, mark - 2, mark + 2) if 0 <= i < len(codes) and kinds[i] != code_points.MARK
        ]
        under = [i for i in near if left[i] < x < right[i] and abs(y - (top[i] + bottom[i]) / 2) < top[i] - bottom[i]]
        if not (bases := under if combining else under or near) or not chr(codes[bases[0]]).isalpha():
            continue
        base = bases[0]
        if combining:
            codes[mark] = ord(combining)
            codes[base] = ord("i") if codes[base] == ord("ı") else codes[base]
        spaces[mark], spaces[base] = (spaces[mark] if mark > base else spaces[base]), 0
        place[mark], boxes[:, mark] = base + 0.5, boxes[:, base]
    return _taken(glyphs, place.argsort(kind="stable"))


def _without_overstrikes(glyphs: Glyphs) -> Glyphs:
    """Fake bold, a glyph at a time. The letters of a ligature share one box exactly, and stay."""
    twice = (glyphs.codes[1:] == glyphs.codes[:-1]).nonzero()[0]
    one, other = glyphs.boxes[:, twice], glyphs.boxes[:, twice + 1]
    moved = abs(one[:2] - other[:2])
    struck = (moved < 0.3 * abs(one[2:] - one[:2])).all(axis=0) & moved.any(axis=0)
    return _taken(glyphs, np.delete(np.arange(len(glyphs.codes)), twice[struck])) if struck.any() else glyphs


def find_pieces(text_page: Any, glyphs: Glyphs) -> Pieces:
    left, top, right, bottom = glyphs.boxes
    width, height = right - left, top - bottom
    gap, rise = left[1:] - right[:-1], abs(bottom[1:] - bottom[:-1])
    one_glyph = (left[1:] == left[:-1]) & (rise == 0)
    touching = (gap < 0.06 * (width[1:] + width[:-1])) & (gap > -0.6 * width[:-1]) & (glyphs.spaces[:-1] == 0)
    rise /= np.maximum(np.maximum(height[1:], height[:-1]), 1e-6)
    for i in (touching & (rise > 0.2)).nonzero()[0].tolist():
        touching[i] = rise[i] < 0.55 and not _is_footnote_mark(glyphs, i)
    backwards = glyphs.kinds == code_points.RIGHT_TO_LEFT
    if backwards.any():
        touching &= ~(backwards[1:] | backwards[:-1])
    starts = opening(~(touching | one_glyph))
    pieces = _measured(text_page, glyphs, starts)
    turned = abs(pieces.angle) > LEVEL
    if not turned.any():
        return pieces
    if (turned & (pieces.after - pieces.first > 1)).any():  # boxes of turned glyphs touch only by chance
        starts |= turned.repeat(pieces.after - pieces.first) & opening(~one_glyph)
        pieces = _measured(text_page, glyphs, starts)
        turned = abs(pieces.angle) > LEVEL
    # A box is drawn around the turned glyph, so only its middle says how far the glyph reaches.
    across, up = (left + right)[pieces.first] / 2 - pieces.x, (top + bottom)[pieces.first] / 2 - pieces.y
    pieces.width[turned] = 2 * abs(across * np.cos(pieces.angle) + up * np.sin(pieces.angle))[turned]
    return pieces


def _is_footnote_mark(glyphs: Glyphs, i: int) -> bool:
    """Whether that glyph or the next is one. "m" and a raised 2 are one word, but 2002 and a raised 37 are two."""
    one, other = chr(glyphs.codes[i]), chr(glyphs.codes[i + 1])
    (top, next_top), (bottom, next_bottom) = glyphs.boxes[1::2, i : i + 2].tolist()
    smaller_first = top - bottom < 0.85 * (next_top - next_bottom)
    if one.isdigit() and other.isdigit():
        return bool(smaller_first or next_top - next_bottom < 0.85 * (top - bottom))
    return bool(
        smaller_first and bottom > next_bottom and other.isalnum() and (not i or glyphs.spaces[i - 1] or one.isdigit())
    )


def _measured(text_page: Any, glyphs: Glyphs, starts: Flags) -> Pieces:
    left, top, right, bottom = glyphs.boxes
    first, after = runs(starts)
    last = after - 1
    height = top - bottom
    raised = height[first] < 0.8 * height[last]  # a footnote's mark does not set the word's baseline
    typical = np.where(raised, last, first)
    origins, matrices, font_sizes = batch_calls.styles(text_page, glyphs.index[typical])
    a, b, c, d = matrices.T[:4] * font_sizes
    angle = np.arctan2(b, a)
    x = np.where(raised & (abs(angle) <= LEVEL), left[first], origins[:, 0])
    size = abs(a * d - b * c) / np.maximum(np.hypot(a, b), 1e-9)
    # A Type 3 font may have any scale of its own, and then only the boxes tell the size.
    extent = np.maximum(height[typical], right[typical] - left[typical])
    letter = (right[last] - left[first]) / (after - first)
    wrong = ~((size > 0.4 * np.minimum(letter, height[typical])) & (size < 12 * extent))
    if wrong.any():
        size[wrong] = max(1.3 * float(np.median(extent[wrong])), 1e-3)
    return Pieces(first, after, x, origins[:, 1], np.maximum(right[last] - x, 0), size, angle)
