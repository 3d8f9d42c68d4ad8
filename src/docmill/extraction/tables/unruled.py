"""Finds the tables that have no grid: lines of text whose gaps line up."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from docmill.extraction.layout.arrays import Floats
from docmill.extraction.layout.text_lines import PageText, Span, TextLine, group_lines
from docmill.extraction.tables.captions import is_table_caption
from docmill.extraction.tables.cells import Layout, lay_out_cells
from docmill.extraction.tables.columns import gap_boundaries, split_at_gaps, split_at_rulings
from docmill.extraction.tables.content import has_values, is_axis_line
from docmill.extraction.tables.plausibility import is_chart, is_item, is_plausible
from docmill.extraction.tables.regions import (
    MAX_HEADER_GAP,
    MAX_NEIGHBOURS,
    MIN_RULING_SHARE,
    Columns,
    Region,
    may_be_row,
)
from docmill.extraction.tables.rulings import Rulings

_MAX_CAPTION_LINES = 3  # With a subtitle or a unit.
_MIN_PROSE_LINES = 4  # Fewer lines do not show whether they are a paragraph or a column of cells.
_MIN_PROSE_WORDS = 4  # In one line.
_MIN_PROSE_SHARE = 0.7  # The other lines end paragraphs.


def find_unruled(page: PageText, lines: Sequence[TextLine], rulings: Rulings, curves: Floats) -> Iterator[Layout]:
    """Yield the tables among the lines of one column of the page."""
    is_free = [True] * len(lines)
    tried: set[int] = set()
    for seed in _seeds(lines):
        if seed in tried:
            continue
        region = Region(lines, is_free, seed, rulings.horizontal)
        tried.update(range(region.first, region.last + 1))
        last_lines = lines[max(region.last - 1, region.first + 1) : region.last + 2]
        if any(map(is_axis_line, last_lines)):
            continue
        own = lines[region.first : region.last + 1]
        if beside := _beside_prose(own):
            layouts = list(find_unruled(page, beside, rulings, curves))
        else:
            above = lines[max(region.first - _MAX_CAPTION_LINES, 0) : region.first]
            has_caption = any(is_table_caption(line.spans[0].text) for line in above)
            layout = _lay_out(page, own, rulings, has_caption=has_caption)
            layouts = [layout] if layout and not is_chart(layout, curves) else []
        if layouts:
            is_free[region.first : region.last + 1] = [False] * len(own)
            yield from layouts


def _seeds(lines: Sequence[TextLine]) -> list[int]:
    """Return the lines that a table may grow from. Those that agree best with the row above them come first."""
    candidates = [index for index, line in enumerate(lines) if may_be_row(line)]
    scores = {index: 0 for index in candidates if is_item(lines[index].spans)}
    for upper, lower in pairwise(candidates):
        if lower - upper <= MAX_NEIGHBOURS:
            filled, crossing = Columns(lines[lower]).compare(lines[upper])
            if filled > max(crossing, 1):
                scores[lower] = filled - crossing + has_values(lines[lower])
    return sorted(scores, key=lambda index: (-scores[index], index))


def _beside_prose(lines: Sequence[TextLine]) -> list[TextLine]:
    """If a paragraph runs down the left or the right side of the lines, return them without it."""
    rows = [line for line in lines if len(line.spans) > 1]
    if len(rows) < _MIN_PROSE_LINES:
        return []
    for side in (0, -1):
        outer = [line.spans[side] for line in rows]
        long = [span for span in outer if span.word_count >= _MIN_PROSE_WORDS]
        if len(long) < _MIN_PROSE_SHARE * len(outer) or not _are_mid_sentence(long):
            continue
        left = min([span.left for span in long])
        right = sorted([span.right for span in long])[len(long) // 2]
        # The first lines of wrapped labels stand alone too, but they begin with a capital letter.
        if _are_mid_sentence([line.spans[0] for line in lines if len(line.spans) == 1 and left <= line.left < right]):
            return group_lines(span for line in lines for span in line.spans if not left <= span.left < right)
    return []


def _are_mid_sentence(spans: Sequence[Span]) -> bool:
    return 2 * sum(span.text[0].islower() for span in spans) >= len(spans)


def _lay_out(page: PageText, lines: Sequence[TextLine], rulings: Rulings, *, has_caption: bool) -> Layout | None:
    if len(lines) == 1 and not is_item(lines[0].spans):
        return None
    left = min([line.left for line in lines])
    right = max([line.right for line in lines])
    near = rulings.within(left, lines[0].top - MAX_HEADER_GAP, right, lines[-1].bottom + MAX_HEADER_GAP)
    if near.vertical:
        lines = group_lines(split_at_rulings(page, [span for line in lines for span in line.spans], near.vertical))
    if not (boundaries := gap_boundaries(lines)):
        return None
    layout = lay_out_cells(page, split_at_gaps(page, lines, boundaries), boundaries, near, is_grid=False)
    is_framed = sum(line.end - line.start > MIN_RULING_SHARE * (right - left) for line in near.horizontal) > 1
    return layout if is_plausible(layout, is_framed=is_framed or has_caption) else None
