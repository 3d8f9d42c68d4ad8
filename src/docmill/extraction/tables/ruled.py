"""Finds the tables that a grid of lines divides into cells."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from docmill.extraction.layout.arrays import Floats
from docmill.extraction.layout.text_lines import PageText, Span, group_lines
from docmill.extraction.tables.captions import is_caption, is_note
from docmill.extraction.tables.cells import Layout, lay_out_cells
from docmill.extraction.tables.columns import ruled_boundaries, split_at_rulings
from docmill.extraction.tables.content import is_axis, is_axis_line
from docmill.extraction.tables.plausibility import is_chart
from docmill.extraction.tables.rulings import Ruling, Rulings, find_grids, join_pieces

_MIN_SPANS = 4  # Two rows of two cells.
_MARGIN = 0.5  # A line this close to a grid's edge is its frame.
_AXIS_DISTANCE = 2  # A chart's numbers stand this close to its grid.
_MAX_SPANS_BELOW_AXIS = 40  # With its own numbers, a title and a legend.
_MAX_TITLE_WORDS = 10  # A first row of one cell with more words is a title and no header.
_MIN_FILLED_SHARE = 0.3  # The grid of a chart is emptier.
_MIN_USED_SHARE = 0.5  # In a chart, most strips between the lines have no text.
_MAX_WORDS_IN_CELL = 60  # On average. Longer cells are articles in frames.
_MAX_STRUCK_SHARE = 0.15  # A chart's lines pass through its labels, and a table's do not.


def find_ruled(
    page: PageText, spans: Sequence[Span], rulings: Rulings, shading: Sequence[Ruling], curves: Floats
) -> Iterator[Layout]:
    """Yield the tables, the smallest grid first, so that a table inside a frame is found by itself."""
    grids = sorted(((_extent(grid), grid) for grid in find_grids(rulings)), key=lambda item: item[0][3] - item[0][1])
    for (left, top, right, bottom), grid in grids:
        inner = [line for line in grid.vertical if left + _MARGIN < line.position < right - _MARGIN]
        if not inner:
            continue
        inside = [span for span in spans if top < span.middle < bottom and left < span.center < right]
        if len(inside) < _MIN_SPANS - 1 or _has_axis(spans, left, top, right, bottom):
            continue
        horizontal = grid.horizontal
        if stripes := [line for line in shading if line.start < left + _MARGIN and line.end > right - _MARGIN]:
            horizontal = join_pieces([*horizontal, *(line for line in stripes if top < line.position < bottom)])
        inside = _without_title_and_notes(split_at_rulings(page, inside, inner), horizontal, inner)
        if len(inside) < _MIN_SPANS or not (boundaries := ruled_boundaries(inside, inner)):
            continue
        layout = lay_out_cells(page, inside, boundaries, Rulings(horizontal, inner), is_grid=True)
        if _is_table(layout, inside, Rulings(horizontal, inner)) and not is_chart(layout, curves):
            taken = {word for span in inside for word in range(span.start, span.end)}
            spans = [span for span in spans if span.start not in taken]
            yield layout


def _extent(grid: Rulings) -> tuple[float, float, float, float]:
    return (
        min([line.start for line in grid.horizontal]),
        min(grid.horizontal[0].position, *[line.start for line in grid.vertical]),
        max([line.end for line in grid.horizontal]),
        max(grid.horizontal[-1].position, *[line.end for line in grid.vertical]),
    )


def _has_axis(spans: Sequence[Span], left: float, top: float, right: float, bottom: float) -> bool:
    """Tell whether the numbers of a chart's axis stand to the left of the grid or at its foot."""
    beside = [
        span.text
        for span in spans
        if left - _AXIS_DISTANCE < span.right < left + _MARGIN and top - 1 < span.middle < bottom + 1
    ]
    below = [
        span.text
        for span in spans
        if bottom - _MARGIN < span.top < bottom + _AXIS_DISTANCE and left - 1 < span.center < right + 1
    ]
    if is_axis(beside) or is_axis(below[::-1]):
        return True
    # The grid may include the chart's frame, and then the numbers are inside it.
    lower_half = [span for span in spans if (top + bottom) / 2 < span.middle < bottom and left < span.center < right]
    return any(map(is_axis_line, group_lines(lower_half[-_MAX_SPANS_BELOW_AXIS:])))


def _without_title_and_notes(spans: list[Span], horizontal: Sequence[Ruling], inner: Sequence[Ruling]) -> list[Span]:
    """A frame often holds the table's title and notes too, above and below its columns' lines."""
    top = min([line.start for line in inner])
    bottom = max([line.end for line in inner])
    above = [span for span in spans if span.middle < top]
    below = [span for span in spans if span.middle > bottom]
    cuts = [-float("inf"), *(line.position for line in horizontal if line.position < top - _MARGIN), top]
    dropped: set[Span] = set()
    for start, end in pairwise(cuts):
        band = [span for span in above if start < span.middle <= end]
        is_long = sum(span.word_count for span in band) > _MAX_TITLE_WORDS and _is_one_column(band)
        if band and (is_caption(band[0].text) or is_long):
            dropped.update(span for span in above if span.middle <= end)
    if below and (_is_one_column(below) or is_note(below[0].text)):
        dropped.update(below)
    return [span for span in spans if span not in dropped]


def _is_one_column(spans: Sequence[Span]) -> bool:
    lines = group_lines(spans)
    return 2 * sum(len(line.spans) > 1 and len(line.spans[0].text) > 2 for line in lines) < len(lines)


def _is_table(layout: Layout, spans: Sequence[Span], rulings: Rulings) -> bool:
    pieces = layout.pieces
    if sum(count > 1 for count in Counter(piece.row for piece in pieces).values()) < 2:
        return False
    strips = len({line.position for line in rulings.horizontal}) - 1
    columns = len({line.position for line in rulings.vertical}) + 1
    if layout.row_count < _MIN_USED_SHARE * strips or layout.column_count < _MIN_USED_SHARE * columns:
        return False
    if len(pieces) < _MIN_FILLED_SHARE * layout.row_count * layout.column_count:
        return False
    if sum([span.end - span.start for span in spans]) > _MAX_WORDS_IN_CELL * len(pieces):
        return False
    wide = [span for piece in pieces if piece.last > piece.first for span in piece.spans]
    struck = sum(
        any(
            span.left + _MARGIN < x < span.right - _MARGIN and top < span.middle < bottom
            for x, top, bottom in rulings.vertical
        )
        for span in wide
    )
    return struck <= _MAX_STRUCK_SHARE * len(spans)
