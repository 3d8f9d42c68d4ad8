"""From a text page's pieces to words, in one upright sheet for each direction that text runs in."""

import math

import numpy as np

from docmill.extraction.formats.pdf import code_points
from docmill.extraction.formats.pdf.glyphs import LEVEL, PRINTED, Glyphs, Pieces
from docmill.extraction.formats.pdf.ligatures import in_reading_order
from docmill.extraction.formats.pdf.oriented_words import OrientedWords
from docmill.extraction.layout.direction import logical_order
from docmill.extraction.layout.lines import DESCENT, Flags, Floats, Ints, level_rows, opening, runs

# The narrowest gap that parts two words, in font sizes, by what PDFium has between them: nothing, GUESSED or PRINTED.
_WORD_GAP = np.array((0.115, 0.09, 0.02))
_OVERHANG = 0.1  # of an f, whose box includes it
_TRACKING, _TRACKED_CAPITALS = 0.45, 1.1  # the widest spacing between the letters of a word
_OVERPRINT = 0.4


def find_sheets(glyphs: Glyphs, pieces: Pieces) -> list[OrientedWords]:
    """The one with the most text comes first."""
    if not pieces.angle.any():
        return [_sheet(glyphs, pieces, 0.0)]
    sheets = []
    while len(pieces.first):
        degrees = np.rint(np.degrees(pieces.angle)).astype(np.intp) % 360
        usual = math.radians(np.bincount(degrees, pieces.after - pieces.first).argmax())
        off = (pieces.angle - usual + math.pi) % math.tau - math.pi
        along = abs(off) <= LEVEL
        sheets.append(_sheet(glyphs, pieces.only(along), usual + float(np.median(off[along]))))
        pieces = pieces.only(~along)
    return sheets


def _sheet(glyphs: Glyphs, pieces: Pieces, angle: float) -> OrientedWords:
    cos, sin = math.cos(angle), math.sin(angle)
    x, y = (pieces.x * cos + pieces.y * sin, pieces.x * sin - pieces.y * cos) if angle else (pieces.x, -pieces.y)
    order, row_starts = level_rows(y, pieces.size)
    order = order[np.lexsort((x[order], row_starts.cumsum()))]
    pieces = pieces._replace(x=x, y=y).only(order)
    if (again := _printed_again(glyphs, pieces, row_starts)) is not None:
        pieces, row_starts = pieces.only(~again), row_starts[~again]
    starts = _word_starts(glyphs, pieces, row_starts)
    first, _ = runs(starts)
    size, baseline = np.maximum.reduceat(pieces.size, first), pieces.y[first]
    right = np.maximum.reduceat(pieces.x + pieces.width, first)
    boxes = np.array((pieces.x[first], baseline - (1 - DESCENT) * size, right, baseline + DESCENT * size))
    return OrientedWords(_spell(glyphs, pieces, starts), boxes, angle, glyphs.index[pieces.first[first]])


def _printed_again(glyphs: Glyphs, pieces: Pieces, row_starts: Flags) -> Flags | None:
    """Fake bold and shadows: the same piece again, a hair's breadth away."""
    near = pieces.x[1:] - pieces.x[:-1] < np.minimum(0.15 * pieces.size[1:], 0.45 * pieces.width[1:])
    suspects = (near & ~row_starts[1:]).nonzero()[0]
    if not len(suspects):
        return None
    again = np.zeros(len(row_starts), np.bool_)
    for i in suspects.tolist():
        one, other = (glyphs.codes[pieces.first[k] : pieces.after[k]].tobytes() for k in (i, i + 1))
        again[i + 1] = one == other
    return again


def _word_starts(glyphs: Glyphs, pieces: Pieces, row_starts: Flags) -> Flags:
    first, after, x, _, width, size, _ = pieces
    gap = (x[1:] - x[:-1] - width[:-1]) / np.maximum(size[1:], size[:-1])
    # PDFium has right-to-left text in reading order, so there a space follows the piece on the right.
    space = glyphs.spaces[np.where(first[:-1] == after[1:], after[1:], after[:-1]) - 1]
    space[(first[1:] != after[:-1]) & (first[:-1] != after[1:])] = 0
    printed = space == PRINTED
    gap += _OVERHANG * ((space != 0) & (glyphs.codes[after[:-1] - 1] == ord("f")))
    apart = gap > _WORD_GAP[space]
    short = after - first <= 2
    spaced = short[1:] & short[:-1] & ~row_starts[1:] & (gap < _TRACKED_CAPITALS)
    if np.count_nonzero(spaced & apart & ~printed) >= 2:
        _close_tracking(apart, spaced, gap, printed, glyphs.codes[first].astype(np.intp), after - first)
    return row_starts | opening(apart | (gap < -_OVERPRINT))


def _close_tracking(apart: Flags, spaced: Flags, gap: Floats, printed: Flags, codes: Ints, lengths: Ints) -> None:
    """In a run of evenly spaced letters, only a gap wider than the others parts two words."""
    first, after = runs(opening(spaced[1:] != spaced[:-1]))
    chosen = spaced[first] & (after - first >= 2)
    for start, end in zip(first[chosen].tolist(), after[chosen].tolist(), strict=True):
        gaps = sorted(gap[start:end][~printed[start:end]].tolist())
        text = "".join(map(chr, codes[start : end + 1].tolist()))
        pairs = sum(lengths[start : end + 1].tolist()) - len(text)  # kerning or a ligature joins a few letters
        if len(gaps) < 2 or pairs > len(text) / 4 or not any(map(str.isalnum, text)):
            continue
        tracking = gaps[(len(gaps) - 1) // 2]
        if len(gaps) - pairs < 3 + pairs and tracking > 0.2:  # "2 x 5"
            continue
        # Single digits or ticks that far apart are more likely the cells of a table.
        is_heading = not pairs and len({letter for letter in text if letter.isalpha()}) >= 4
        if tracking < (_TRACKED_CAPITALS if is_heading else _TRACKING):
            apart[start:end] &= printed[start:end] | (gap[start:end] > tracking + 0.15)


def _spell(glyphs: Glyphs, pieces: Pieces, starts: Flags) -> list[str]:
    lengths = pieces.after - pieces.first
    ends = lengths.cumsum()
    steps = np.arange(ends[-1])
    chosen = steps + (pieces.after - ends).repeat(lengths)
    word = starts.cumsum() - 1
    codes = np.full(ends[-1] + word[-1], ord("\n"), np.uint32)
    codes[steps + word.repeat(lengths)] = glyphs.codes[chosen]
    text = codes.tobytes().decode("utf-32-le", "surrogatepass")
    if (glyphs.kinds == code_points.RIGHT_TO_LEFT).any():
        parts = [text[end - length : end] for end, length in zip((ends + word).tolist(), lengths.tolist(), strict=True)]
        parts = [part if len(part) == 1 else in_reading_order(part) for part in parts]
        words = (logical_order(parts[a:b], digits_join=True) for a, b in zip(*runs(starts), strict=True))
        text = "\n".join(map("".join, words))
    return code_points.spelled(text).split("\n")
