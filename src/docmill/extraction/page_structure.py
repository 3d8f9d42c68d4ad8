"""Finds the blocks of a page that only has words with boxes: its tables, headings, lists and paragraphs."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from docmill.extraction.blocks import Block
from docmill.extraction.layout.arrays import Floats
from docmill.extraction.layout.paragraphs import IsBold, text_blocks
from docmill.extraction.layout.reading_order import reading_order
from docmill.extraction.layout.text_lines import PageText, Span, group_lines
from docmill.extraction.tables.cells import Layout, to_table
from docmill.extraction.tables.content import is_typed_rule, join_cell_parts
from docmill.extraction.tables.ruled import find_ruled
from docmill.extraction.tables.rulings import NO_GRAPHICS, Graphics, Rulings, find_rulings, join_pieces
from docmill.extraction.tables.unruled import find_unruled
from docmill.extraction.words import Word

_MIN_PROSE_WORDS = 4  # A span with fewer words says nothing about columns of prose.
_MIN_PROSE_LINES = 3  # Fewer lines are no column.
_MIN_GAPS = 2  # The smallest table has two rows with a gap in each.
_MIN_GUTTER = 0.67  # In word heights. A narrower gap is a space.
_middle = attrgetter("middle")


def find_blocks(page: PageText, graphics: Graphics = NO_GRAPHICS, is_bold: IsBold | None = None) -> tuple[Block, ...]:
    """Return the blocks in reading order. Each word is in exactly one, but for list markers and typed rulings."""
    blocks: list[Block] = []
    for spans, layouts in _regions(page, graphics):
        lines = group_lines(spans)
        for layout in sorted(layouts, key=_top):
            count = sum(line.middle < _top(layout) for line in lines)
            blocks += text_blocks(page, lines[:count], is_bold)
            blocks.append(to_table(page, layout))
            lines = lines[count:]
        blocks += text_blocks(page, lines, is_bold)
    return tuple(blocks)


class Scan(NamedTuple):
    """The grey pixels that OCR read, and the way from the source page to them: subtract `origin`, then scale."""

    pixels: NDArray[np.uint8]
    origin: tuple[float, float] = (0, 0)
    scale: float = 1


def scan_blocks(texts: Sequence[str], boxes: Floats, words: Sequence[Word], scan: Scan) -> tuple[Block, ...]:
    """Return the blocks of a scan. `boxes` are on the upright page, and `words` on the source page."""
    if not words:
        return ()
    source_boxes = np.array([word[1:5] for word in words], np.float64).T
    page = PageText(texts, boxes, source_boxes, words)
    if len(page.spans) < page.spans[-1].line + _MIN_GAPS:
        return find_blocks(page)
    from docmill.extraction.tables.scanned_lines import find_lines  # A digital PDF does not load OpenCV.

    in_pixels = (source_boxes - np.array(scan.origin * 2)[:, None]) * scan.scale
    return find_blocks(page, NO_GRAPHICS._replace(lines=find_lines(scan.pixels, in_pixels, boxes, page.unit)))


def _top(layout: Layout) -> float:
    return layout.pieces[0].spans[0].middle


def _regions(page: PageText, graphics: Graphics) -> Iterator[tuple[list[Span], list[Layout]]]:
    """Yield the page's columns in reading order, each with its tables and the text that is in none of them."""
    rulings = find_rulings(graphics.lines / page.unit)
    shading = find_rulings(graphics.shading_edges / page.unit).horizontal
    curves = graphics.curves / page.unit
    ruled = list(find_ruled(page, page.spans, rulings, shading, curves))
    regions = _prose_columns(page, _outside(page, page.spans, [span for layout in ruled for span in layout.spans]))
    if shading:
        rulings = Rulings(join_pieces(rulings.horizontal + shading), rulings.vertical)
    homes = [_nearest_region(regions, layout) for layout in ruled]
    for index, region in enumerate(regions):
        unruled, spans = _unruled_tables(page, region, rulings, curves)
        own = [layout for layout, home in zip(ruled, homes, strict=True) if home == index]
        yield spans, own + unruled


def _unruled_tables(
    page: PageText, spans: list[Span], rulings: Rulings, curves: Floats
) -> tuple[list[Layout], list[Span]]:
    """Return a column's tables, and its other text. A row of dashes in a table is a ruling, and no text."""
    lines = []
    dashes = []
    for line in group_lines(join_cell_parts(page, spans)):
        if is_typed_rule(line):
            dashes += line.spans
        else:
            lines.append(line)
    if dashes:
        typed = [(span.middle, span.left, span.right) for span in dashes]
        rulings = Rulings(join_pieces([*rulings.horizontal, *typed]), rulings.vertical)
    layouts = list(find_unruled(page, lines, rulings, curves))
    taken = [span for layout in layouts for span in layout.spans]
    for layout in layouts if dashes else ():
        bottom = layout.pieces[-1].spans[-1].middle
        taken += dashes[bisect(dashes, _top(layout), key=_middle) : bisect(dashes, bottom, key=_middle)]
    return layouts, _outside(page, spans, taken)


def _outside(page: PageText, spans: list[Span], in_tables: Sequence[Span]) -> list[Span]:
    """Return the text that is in none of the tables, which may have taken only a part of a span."""
    if not in_tables:
        return spans
    is_taken = bytearray(len(page.texts))
    for span in in_tables:
        is_taken[span.start : span.end] = b"\1" * span.word_count
    outside = []
    for span in spans:
        taken = is_taken.count(1, span.start, span.end)
        if not taken:
            outside.append(span)
        elif taken < span.end - span.start:
            starts = [word for word in range(span.start + 1, span.end) if is_taken[word] != is_taken[word - 1]]
            outside += [part for part in page.split(span, starts) if not is_taken[part.start]]
    return outside


def _may_have_gutter(spans: Sequence[Span]) -> bool:
    """Tell whether several lines of prose begin at one place, to the right of where several others end."""
    prose = [span for span in spans if span.word_count >= _MIN_PROSE_WORDS]
    if len(prose) < 2 * _MIN_PROSE_LINES:
        return False
    end = sorted([span.right for span in prose])[_MIN_PROSE_LINES - 1]
    starts = sorted([span.left for span in prose if span.left >= end + _MIN_GUTTER])
    return any(last - first < 1 for first, last in zip(starts, starts[_MIN_PROSE_LINES - 1 :], strict=False))


def _prose_columns(page: PageText, spans: list[Span]) -> list[list[Span]]:
    """Split the text at the gutters between columns of prose. Most pages have none, which is quick to see."""
    if not _may_have_gutter(spans):
        return [spans]
    words = [word for span in spans for word in range(span.start, span.end)]
    indices = np.array(words)
    regions = reading_order([page.texts[word] for word in words], page.boxes[:, indices])
    if len(regions) == 1:
        return [spans]
    region_of = np.zeros(len(page.texts), np.intp)
    for index, region in enumerate(regions):
        region_of[indices[region]] = index
    places = region_of.tolist()
    columns: list[list[Span]] = [[] for _ in regions]
    for span in spans:
        if places[span.start] == places[span.end - 1]:
            columns[places[span.start]].append(span)
            continue
        cuts = [word for word in range(span.start + 1, span.end) if places[word] != places[word - 1]]
        for part in page.split(span, cuts):
            columns[places[part.start]].append(part)
    return [column for column in columns if column]


def _nearest_region(regions: Sequence[list[Span]], layout: Layout) -> int:
    """Return the region that has the text closest to the table's first cell."""
    if len(regions) == 1:
        return 0
    corner = layout.pieces[0].spans[0]
    distances = [
        min(
            abs(span.middle - corner.middle) + max(span.left - corner.right, corner.left - span.right, 0)
            for span in spans
        )
        for spans in regions
    ]
    return distances.index(min(distances))
