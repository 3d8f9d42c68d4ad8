"""Reads a page's glyphs, and groups those that touch into runs. Most runs are whole words."""

from typing import Any, NamedTuple

import numpy as np
import pypdfium2_raw as pdfium
from numpy.typing import NDArray

from docmill.extraction import thresholds
from docmill.extraction.formats.pdf import batch_calls, code_points
from docmill.extraction.formats.pdf.oriented_words import ANGLE_TOLERANCE
from docmill.extraction.layout.arrays import Flags, Floats, Ints, group_bounds, group_starts

_FONT_SIZE_PER_GLYPH_SIZE = 1.3  # A typical glyph is about three quarters as large as its font size.
_SMALLEST_FONT_SIZE = 1e-3  # In points. Gaps are divided by the size, so it must not be zero.

NO_SPACE, GUESSED_SPACE, DRAWN_SPACE = range(3)


class Characters(NamedTuple):
    """Everything in PDFium's text page, white space included."""

    codes: NDArray[np.uint32]
    boxes: NDArray[np.float32]  # Each row is left, top, right and bottom, in page space.
    shifts: Floats  # How far above its true place the text page has each character. See visibility.py.


class Glyphs(NamedTuple):
    """The characters that are drawn, in PDFium's order and in page space, where y grows upwards."""

    characters: Ints  # Each glyph's index in the text page.
    codes: NDArray[np.uint32]
    kinds: NDArray[np.uint8]
    boxes: NDArray[np.float32]  # The rows are left, top, right and bottom.
    spaces: NDArray[np.int8]  # What follows each glyph: NO_SPACE, GUESSED_SPACE or DRAWN_SPACE.
    shifts: Floats

    def select(self, indices: Ints) -> "Glyphs":
        return Glyphs._make(column[..., indices] for column in self)


class GlyphRuns(NamedTuple):
    """Sequences of glyphs that touch."""

    first: Ints  # The index of each run's first glyph.
    after: Ints  # The index after its last glyph.
    x: Floats  # The point where its baseline starts.
    y: Floats
    width: Floats
    size: Floats
    angle: Floats  # Anticlockwise, in radians.

    def select(self, chosen: Flags | Ints) -> "GlyphRuns":
        return GlyphRuns._make([column[chosen] for column in self])


def read_characters(text_page: Any) -> Characters:
    count = max(0, pdfium.FPDFText_CountChars(text_page))
    return Characters(*batch_calls.glyphs(text_page, count), np.zeros(count))


def find_glyphs(
    characters: Characters, chosen: Flags | None, page_box: tuple[float, float, float, float], warnings: list[str]
) -> Glyphs | None:
    """Return the glyphs inside the page's box (left, bottom, right, top): all of them, or the chosen ones."""
    codes, rows, shifts = characters
    kinds = code_points.kinds(codes)
    left, top, right, bottom = rows.T
    page_left, page_bottom, page_right, page_top = page_box
    white_space = kinds == code_points.WHITE_SPACE
    outside = (right <= page_left) | (top <= page_bottom) | (left >= page_right) | (bottom >= page_top)
    drawn = ~white_space & (kinds != code_points.INVISIBLE) & ~outside
    if chosen is not None:
        drawn &= chosen
    max_size = thresholds.MAX_GLYPH_SIZE * max(page_right - page_left, page_top - page_bottom)
    with np.errstate(invalid="ignore", over="ignore"):  # A broken matrix gives sides that are infinite or NaN.
        plausible = (abs(right - left) < max_size) & (abs(top - bottom) < max_size)
    if (drawn & ~plausible).any():
        warnings.append("Some characters have an impossible size or position, and were left out.")
    kept = (drawn & plausible).nonzero()[0]
    if not len(kept):
        return None
    # The white space that PDFium adds by itself has an empty box.
    spaces = np.zeros(len(codes), np.int8)
    spaces[codes == ord(" ")] = GUESSED_SPACE
    spaces[white_space & (top > bottom)] = DRAWN_SPACE
    boxes = rows.take(kept, axis=0).T.copy()
    glyphs = Glyphs(kept, codes[kept], kinds[kept], boxes, np.maximum.reduceat(spaces, kept), shifts[kept])
    return _attach_marks(glyphs) if (glyphs.kinds == code_points.MARK).any() else glyphs


def _attach_marks(glyphs: Glyphs) -> Glyphs:
    """Put each accent after the letter that it is drawn on, and give it that letter's box."""
    _, codes, kinds, boxes, spaces, _ = glyphs
    left, top, right, bottom = boxes
    positions = np.arange(len(codes), dtype=np.float64)
    for mark in (kinds == code_points.MARK).nonzero()[0].tolist():
        x = (left[mark] + right[mark]) / 2
        y = (top[mark] + bottom[mark]) / 2
        combining = code_points.ACCENTS.get(chr(codes[mark]))
        neighbours = (mark - 1, mark + 1, mark - 2, mark + 2)
        near = [i for i in neighbours if 0 <= i < len(codes) and kinds[i] != code_points.MARK]
        under = [i for i in near if left[i] < x < right[i] and abs(y - (top[i] + bottom[i]) / 2) < top[i] - bottom[i]]
        bases = under if combining else under or near
        if not bases or not chr(codes[bases[0]]).isalpha():
            continue
        base = bases[0]
        if combining:
            codes[mark] = ord(combining)
            codes[base] = ord("i") if codes[base] == ord("ı") else codes[base]
        elif base == mark - 1 and _shares_glyph(boxes, mark):
            right[base] = right[mark]
        spaces[mark] = spaces[max(mark, base)]
        spaces[base] = NO_SPACE
        positions[mark] = base + 1 / 2  # It sorts between its letter and the next glyph.
        boxes[:, mark] = boxes[:, base]
    return glyphs.select(positions.argsort(kind="stable"))


def _shares_glyph(boxes: NDArray[np.float32], mark: int) -> bool:
    """Tell whether the accent has the right half of its letter's box, as PDFium divides it among ActualText."""
    left, _, right, _ = boxes
    width = right[mark] - left[mark]
    tolerance = thresholds.RUN_MAX_GAP * width
    is_half = abs(left[mark] - right[mark - 1]) < tolerance and abs(left[mark] - left[mark - 1] - width) < tolerance
    return bool(is_half and not (abs(left[mark + 1 : mark + 2] - left[mark]) < width / 2).any())


def find_runs(text_page: Any, glyphs: Glyphs) -> GlyphRuns:
    """Group the glyphs that touch, and measure each group."""
    left, top, right, bottom = glyphs.boxes
    width = right - left
    height = top - bottom
    gap = left[1:] - right[:-1]
    rise = abs(bottom[1:] - bottom[:-1])
    same_glyph = (left[1:] == left[:-1]) & (rise == 0)
    touching = (gap < thresholds.RUN_MAX_GAP * (width[1:] + width[:-1])) & (glyphs.spaces[:-1] == NO_SPACE)
    touching &= gap > -thresholds.RUN_MAX_OVERLAP * width[:-1]
    rise /= np.maximum(np.maximum(height[1:], height[:-1]), thresholds.MIN_DIVISOR)
    for i in (touching & (rise > thresholds.RUN_LEVEL_RISE)).nonzero()[0].tolist():
        touching[i] = rise[i] < thresholds.RUN_MAX_RISE and not _is_footnote_mark(glyphs, i)
    right_to_left = glyphs.kinds == code_points.RIGHT_TO_LEFT
    if right_to_left.any():
        touching &= ~(right_to_left[1:] | right_to_left[:-1])
    starts = group_starts(~(touching | same_glyph))
    runs = _measure(text_page, glyphs, starts)
    rotated = abs(runs.angle) > ANGLE_TOLERANCE
    if not rotated.any():
        return runs
    if (rotated & (runs.after - runs.first > 1)).any():  # The boxes of rotated glyphs touch only by chance.
        starts |= rotated.repeat(runs.after - runs.first) & group_starts(~same_glyph)
        runs = _measure(text_page, glyphs, starts)
        rotated = abs(runs.angle) > ANGLE_TOLERANCE
    # A box is drawn around the rotated glyph, so only its center says how far the glyph reaches.
    across = (left + right)[runs.first] / 2 - runs.x
    up = (top + bottom)[runs.first] / 2 - runs.y
    runs.width[rotated] = 2 * abs(across * np.cos(runs.angle) + up * np.sin(runs.angle))[rotated]
    return runs


def _is_footnote_mark(glyphs: Glyphs, i: int) -> bool:
    """Tell whether that glyph or the next is one. "m" and a raised 2 are one word, but 2002 and a raised 37 are two."""
    one, other = map(chr, glyphs.codes[i : i + 2])
    _, top, _, bottom = glyphs.boxes[:, i : i + 2]
    height, next_height = (top - bottom).tolist()
    smaller_first = height < thresholds.FOOTNOTE_SIZE * next_height
    if one.isdigit() and other.isdigit():
        return bool(smaller_first or next_height < thresholds.FOOTNOTE_SIZE * height)
    can_be_mark = not i or glyphs.spaces[i - 1] or one.isdigit()
    return bool(smaller_first and bottom[0] > bottom[1] and other.isalnum() and can_be_mark)


def _measure(text_page: Any, glyphs: Glyphs, starts: Flags) -> GlyphRuns:
    left, top, right, bottom = glyphs.boxes
    first, after = group_bounds(starts)
    last = after - 1
    height = top - bottom
    raised = height[first] < thresholds.SUPERSCRIPT_SIZE * height[last]
    typical = np.where(raised, last, first)
    origins, matrices, font_sizes = batch_calls.styles(text_page, glyphs.characters[typical])
    origins[:, 1] -= glyphs.shifts[typical]
    if (broken := ~np.isfinite(origins.sum(axis=1) + matrices[:, :4].sum(axis=1, dtype=float) + font_sizes)).any():
        # Such a run is taken to be level, and is measured by its boxes alone.
        origins[broken] = np.transpose((left[first], bottom[first]))[broken]
        matrices[broken] = 0
        font_sizes[broken] = 0
    a, b, c, d = matrices.T[:4] * font_sizes
    angle = np.arctan2(b, a)
    x = np.where(raised & (abs(angle) <= ANGLE_TOLERANCE), left[first], origins[:, 0])
    size = abs(a * d - b * c) / np.maximum(np.hypot(a, b), thresholds.MIN_DIVISOR)
    # A Type 3 font may have any scale of its own, and then only the boxes tell the size.
    extent = np.maximum(height[typical], right[typical] - left[typical])
    pitch = (right[last] - left[first]) / (after - first)
    plausible = size > thresholds.MIN_FONT_SIZE * np.minimum(pitch, height[typical])
    plausible &= size < thresholds.MAX_FONT_SIZE * extent
    if not plausible.all():
        size[~plausible] = max(_FONT_SIZE_PER_GLYPH_SIZE * float(np.median(extent[~plausible])), _SMALLEST_FONT_SIZE)
    return GlyphRuns(first, after, x, origins[:, 1], np.maximum(right[last] - x, 0), size, angle)
