"""Groups a page's glyph runs into words, separately for each direction that text runs in."""

import math
from typing import Any

import numpy as np

from docmill.extraction import thresholds
from docmill.extraction.formats.pdf import batch_calls, code_points
from docmill.extraction.formats.pdf.glyphs import DRAWN_SPACE, NO_SPACE, GlyphRuns, Glyphs, find_runs
from docmill.extraction.formats.pdf.ligatures import in_logical_order
from docmill.extraction.formats.pdf.oriented_words import ANGLE_TOLERANCE, OrientedWords
from docmill.extraction.formats.pdf.overprinting import remove_overprints, remove_overstrikes
from docmill.extraction.formats.pdf.vertical_writing import turn_vertical_runs
from docmill.extraction.layout.arrays import Flags, Floats, Ints, group_bounds, group_starts
from docmill.extraction.layout.direction import logical_order
from docmill.extraction.layout.lines import find_rows

_MAX_OVERLAP = 0.4  # In font sizes. Runs that overlap by more are two words, one drawn over the other.

# These describe letter-spaced text. Lengths are in font sizes.
_MAX_SPACING = 0.45  # Only a heading has its letters further apart. Digits or ticks that far apart are cells.
_MIN_HEADING_LETTERS = 4  # A heading has this many different letters, unlike a row of ticks.
_MIN_WIDE_GAPS = 3  # Fewer gaps than this, if they are wider than the next limit, are real spaces, as in "2 x 5".
_MAX_SPACING_OF_FEW = 0.2
_EXTRA_WORD_GAP = 0.15  # A gap between words is this much wider than the gaps between their letters.


def group_words(text_page: Any, glyphs: Glyphs) -> list[OrientedWords]:
    """Return the words of each direction. The direction with the most text comes first."""
    glyphs = remove_overstrikes(glyphs)
    groups, overlaps = zip(*_words_by_angle(text_page, glyphs), strict=True)
    if any(overlaps) and (fewer := remove_overprints(glyphs)) is not glyphs:
        return [group for group, _ in _words_by_angle(text_page, fewer)]
    return list(groups)


def _words_by_angle(text_page: Any, glyphs: Glyphs) -> list[tuple[OrientedWords, bool]]:
    runs = find_runs(text_page, glyphs)
    turn_vertical_runs(text_page, glyphs, runs)
    if not runs.angle.any():
        return [_words_at_angle(text_page, glyphs, runs, 0.0)]
    groups = []
    while len(runs.first):
        degrees = np.rint(np.degrees(runs.angle)).astype(np.intp) % 360
        commonest = math.radians(np.bincount(degrees, runs.after - runs.first).argmax())
        deviation = (runs.angle - commonest + math.pi) % math.tau - math.pi
        along = abs(deviation) <= ANGLE_TOLERANCE
        angle = commonest + float(np.median(deviation[along]))
        groups.append(_words_at_angle(text_page, glyphs, runs.select(along), angle))
        runs = runs.select(~along)
    return groups


def _words_at_angle(text_page: Any, glyphs: Glyphs, runs: GlyphRuns, angle: float) -> tuple[OrientedWords, bool]:
    """Return the words, and whether any of their runs overlap."""
    x = runs.x * math.cos(angle) + runs.y * math.sin(angle) if angle else runs.x
    y = runs.x * math.sin(angle) - runs.y * math.cos(angle) if angle else -runs.y
    order, row_starts = find_rows(y, runs.size)
    order = order[np.lexsort((x[order], row_starts.cumsum()))]
    runs = runs._replace(x=x, y=y).select(order)
    if (duplicates := _duplicates(glyphs, runs, row_starts)).any():
        runs = runs.select(~duplicates)
        row_starts = row_starts[~duplicates]
    starts, overlaps = _word_starts(text_page, glyphs, runs, row_starts, angle)
    first = starts.nonzero()[0]
    size = np.maximum.reduceat(runs.size, first)
    top = runs.y[first] - (1 - thresholds.DESCENT) * size
    bottom = runs.y[first] + thresholds.DESCENT * size
    boxes = np.array((runs.x[first], top, np.maximum.reduceat(runs.x + runs.width, first), bottom))
    return OrientedWords(_texts(glyphs, runs, starts), boxes, angle, glyphs.characters[runs.first[first]]), overlaps


def _duplicates(glyphs: Glyphs, runs: GlyphRuns, row_starts: Flags) -> Flags:
    """Flag fake bold and shadows, which draw the same run again in nearly the same place."""
    limit = np.minimum(thresholds.DUPLICATE_OFFSET * runs.size, thresholds.DUPLICATE_OFFSET_IN_WIDTHS * runs.width)
    duplicates = np.zeros(len(row_starts), np.bool_)
    for i in ((runs.x[1:] - runs.x[:-1] < limit[1:]) & ~row_starts[1:]).nonzero()[0].tolist():
        one, other = (glyphs.codes[runs.first[k] : runs.after[k]].tobytes() for k in (i, i + 1))
        duplicates[i + 1] = one == other
    return duplicates


def _word_starts(
    text_page: Any, glyphs: Glyphs, runs: GlyphRuns, row_starts: Flags, angle: float
) -> tuple[Flags, bool]:
    first, after, x, _, width, size, _ = runs
    gap = (x[1:] - x[:-1] - width[:-1]) / np.maximum(size[1:], size[:-1])
    # PDFium has right-to-left text in logical order, so there a space follows the run on the right.
    space = glyphs.spaces[np.where(first[:-1] == after[1:], after[1:], after[:-1]) - 1]
    space[(first[1:] != after[:-1]) & (first[:-1] != after[1:])] = NO_SPACE
    drawn = space == DRAWN_SPACE
    gap += thresholds.F_OVERHANG * ((space != NO_SPACE) & (glyphs.codes[after[:-1] - 1] == ord("f")))
    limits = np.array((thresholds.WORD_GAP, thresholds.WORD_GAP_AT_GUESSED_SPACE, thresholds.WORD_GAP_AT_DRAWN_SPACE))
    apart = gap > limits[space]
    if len(squeezed := (drawn & ~apart & ~row_starts[1:] & (first[1:] == after[:-1])).nonzero()[0]):
        starts = _space_starts(text_page, glyphs, after[squeezed] - 1, angle)
        apart[squeezed] = x[squeezed + 1] - starts > thresholds.WORD_GAP * size[squeezed]
    short = after - first <= thresholds.LETTER_SPACED_MAX_GLYPHS
    spaced = short[1:] & short[:-1] & ~row_starts[1:] & (gap < thresholds.LETTER_SPACED_MAX_GAP)
    if np.count_nonzero(spaced & apart & ~drawn) >= thresholds.LETTER_SPACED_MIN_GAPS:
        _join_spaced_letters(apart, spaced, gap, drawn, glyphs.codes[first].astype(np.intp), after - first)
    overlaps = bool(((gap < -thresholds.OVERPRINT_OVERLAP) & ~row_starts[1:]).any())
    return row_starts | group_starts(apart | (gap < -_MAX_OVERLAP)), overlaps


def _space_starts(text_page: Any, glyphs: Glyphs, indices: Ints, angle: float) -> Floats:
    """Return where the space after each of those glyphs starts. An italic letter's box can reach over all of it.

    A space in another text object may be a stray one in the middle of a word, and gets infinity.
    """
    characters = glyphs.characters[indices]
    x, y = batch_calls.styles(text_page, characters + 1)[0].T
    along = x * math.cos(angle) + (y - glyphs.shifts[indices]) * math.sin(angle)
    is_own = batch_calls.owners(text_page, characters) == batch_calls.owners(text_page, characters + 1)
    return np.where(is_own, along, np.inf)


def _join_spaced_letters(apart: Flags, spaced: Flags, gap: Floats, drawn: Flags, codes: Ints, lengths: Ints) -> None:
    """Clear `apart` between evenly spaced letters, where only a gap wider than the others separates two words."""
    first, after = group_bounds(group_starts(spaced[1:] != spaced[:-1]))
    chosen = spaced[first] & (after - first >= thresholds.LETTER_SPACED_MIN_GAPS)
    for start, end in zip(first[chosen].tolist(), after[chosen].tolist(), strict=True):
        gaps = sorted(gap[start:end][~drawn[start:end]].tolist())
        text = "".join(map(chr, codes[start : end + 1].tolist()))
        pairs = sum(lengths[start : end + 1].tolist()) - len(text)
        if len(gaps) < thresholds.LETTER_SPACED_MIN_GAPS or pairs > thresholds.LETTER_SPACED_MAX_PAIRS * len(text):
            continue
        spacing = gaps[(len(gaps) - 1) // 2]
        too_few = len(gaps) - pairs < _MIN_WIDE_GAPS + pairs and spacing > _MAX_SPACING_OF_FEW
        if too_few or not any(map(str.isalnum, text)):
            continue
        is_heading = not pairs and len(set(filter(str.isalpha, text))) >= _MIN_HEADING_LETTERS
        if spacing < (thresholds.LETTER_SPACED_MAX_GAP if is_heading else _MAX_SPACING):
            apart[start:end] &= drawn[start:end] | (gap[start:end] > spacing + _EXTRA_WORD_GAP)


def _texts(glyphs: Glyphs, runs: GlyphRuns, word_starts: Flags) -> list[str]:
    """Return each word's text. All words are decoded at once, from one array with line feeds between them."""
    lengths = runs.after - runs.first
    ends = lengths.cumsum()
    positions = np.arange(ends[-1])
    word_of_run = word_starts.cumsum() - 1
    codes = np.full(ends[-1] + word_of_run[-1], ord("\n"), np.uint32)
    codes[positions + word_of_run.repeat(lengths)] = glyphs.codes[positions + (runs.after - ends).repeat(lengths)]
    text = codes.tobytes().decode("utf-32-le", "surrogatepass")
    if (glyphs.kinds == code_points.RIGHT_TO_LEFT).any():
        bounds = zip((ends + word_of_run).tolist(), lengths.tolist(), strict=True)
        parts = [text[end - 1] if length == 1 else in_logical_order(text[end - length : end]) for end, length in bounds]
        words = [parts[first:after] for first, after in zip(*group_bounds(word_starts), strict=True)]
        text = "\n".join("".join(word[i] for i in logical_order(word, within_word=True)) for word in words)
    return code_points.normalize(text).split("\n")
