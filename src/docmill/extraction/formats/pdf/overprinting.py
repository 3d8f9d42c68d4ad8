"""Removes the glyphs that others are printed over: the copies of fake bold and shadows, and the dots of a form."""

from collections import defaultdict

import numpy as np

from docmill.extraction import thresholds
from docmill.extraction.formats.pdf.glyphs import Glyphs
from docmill.extraction.layout.arrays import Flags, group_bounds, group_starts

_MAX_SHADOW_OFFSET = 0.2  # In glyph heights. A shadow lies beside its letter and above or below it, within this.
_MAX_SHADOW_WIDTHS = 0.7  # It also overlaps its letter, unlike the second l of "ll" on a skewed line.
_MIN_RISE = 0.01  # In glyph heights. Two letters of one word differ by less, from rounding.
_FILLERS = [ord(filler) for filler in "._…"]
_MIN_FILLERS = 5  # This many in a row are a line to write on.


def remove_overstrikes(glyphs: Glyphs) -> Glyphs:
    """Remove fake bold that is drawn glyph by glyph. The letters of a ligature share one box exactly, and stay."""
    repeated = (glyphs.codes[1:] == glyphs.codes[:-1]).nonzero()[0]
    boxes = glyphs.boxes[:, repeated]
    offset = abs(boxes[:2] - glyphs.boxes[:2, repeated + 1])
    struck = (offset < thresholds.OVERSTRIKE_OFFSET * abs(boxes[2:] - boxes[:2])).all(axis=0) & offset.any(axis=0)
    return remove_overprints(glyphs) if struck.any() else glyphs


def remove_overprints(glyphs: Glyphs) -> Glyphs:
    """Keep each glyph once, in whatever order and pieces its copies are drawn. This is slow, so it needs a cause."""
    # The fillers go first, or a decimal point that is typed on them would pass for a copy of one.
    for find in (_find_fillers_under_text, _find_copies):
        if (removed := find(glyphs)).any():
            glyphs = glyphs.select((~removed).nonzero()[0])
    return glyphs


def _find_copies(glyphs: Glyphs) -> Flags:
    """Flag the copies, and give each first glyph the space that follows a copy of it."""
    boxes = glyphs.boxes.T.tolist()
    characters = glyphs.characters.tolist()
    copies = np.zeros(len(boxes), np.bool_)
    cell_size = float(np.median(glyphs.boxes[1] - glyphs.boxes[3])) or 1.0
    cells = np.floor(glyphs.boxes[1] / cell_size).tolist()
    kept: dict[tuple[int, float], list[int]] = defaultdict(list)
    codes = glyphs.codes.tolist()
    for index in _may_be_copied(glyphs).nonzero()[0].tolist():
        code = codes[index]
        cell = cells[index]
        box = boxes[index]
        in_ligature = index and box == boxes[index - 1] and characters[index] == characters[index - 1] + 1
        if in_ligature and not copies[index - 1]:
            continue
        near = kept.get((code, cell), []) + kept.get((code, cell - 1), []) + kept.get((code, cell + 1), [])
        original = _first_original(box, near, boxes) if near else None
        if original is None and not in_ligature:
            kept[code, cell].append(index)
            continue
        copies[index] = True
        if original is not None and original == index - 1:
            glyphs.spaces[original] = glyphs.spaces[index]
    return copies


def _may_be_copied(glyphs: Glyphs) -> Flags:
    """Flag the glyphs that overlap one with the same code, and the later letters of ligatures. Most do neither."""
    left, top, right, bottom = glyphs.boxes
    order = np.lexsort((top, glyphs.codes))
    height = (top - bottom)[order]
    apart = np.diff(top[order]) > thresholds.OVERSTRIKE_OFFSET * np.maximum(height[1:], height[:-1])
    rows = group_starts(apart | (np.diff(glyphs.codes[order]) != 0)).cumsum()
    order = order[np.lexsort((left[order], rows))]
    width = (right - left)[order]
    overlaps = (rows[1:] == rows[:-1]) & (np.diff(left[order]) < _MAX_SHADOW_WIDTHS * np.maximum(width[1:], width[:-1]))
    found: Flags = np.append(False, (glyphs.boxes[:, 1:] == glyphs.boxes[:, :-1]).all(axis=0))
    found[order[1:][overlaps]] = True
    found[order[:-1][overlaps]] = True
    return found


def _first_original(box: list[float], candidates: list[int], boxes: list[list[float]]) -> int | None:
    for index in candidates:
        left, _, right, _ = boxes[index]
        if abs(box[0] - left) < right - left and _is_copy(box, boxes[index]):  # A copy always overlaps its original.
            return index
    return None


def _is_copy(box: list[float], original: list[float]) -> bool:
    left, top, right, bottom = original
    across = abs(box[0] - left)
    rise = abs(box[1] - top)
    height = top - bottom
    if across < thresholds.OVERSTRIKE_OFFSET * (right - left) and rise < thresholds.OVERSTRIKE_OFFSET * height:
        return True
    is_near = max(across, rise) < _MAX_SHADOW_OFFSET * height and across < _MAX_SHADOW_WIDTHS * (right - left)
    return is_near and _MIN_RISE * height < rise and right - left < height / 2  # Rotated letters have wider boxes.


def _find_fillers_under_text(glyphs: Glyphs) -> Flags:
    """Flag each row of dots or underscores that has text typed on it. A dot would otherwise join a number."""
    is_filler = np.isin(glyphs.codes, _FILLERS)
    left, top, right, bottom = glyphs.boxes
    x = (left + right)[~is_filler] / 2
    y = (top + bottom)[~is_filler] / 2
    under_text = np.zeros(len(is_filler), np.bool_)
    starts = group_starts((is_filler[1:] != is_filler[:-1]) | (bottom[1:] != bottom[:-1]) | (left[1:] < left[:-1]))
    first, after = group_bounds(starts)
    long = is_filler[first] & (after - first >= _MIN_FILLERS)
    for start, end in zip(first[long].tolist(), after[long].tolist(), strict=True):
        under_text[start:end] = (
            (x > left[start]) & (x < right[end - 1]) & (y > bottom[start]) & (y < top[start])
        ).any()
    return under_text
