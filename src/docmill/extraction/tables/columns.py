"""Finds the boundaries between a table's columns, and cuts the spans that run over one."""

from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise
from math import inf
from operator import itemgetter

from docmill.extraction.layout.paragraphs import is_bullet
from docmill.extraction.layout.text_lines import PageText, Span, TextLine, group_lines
from docmill.extraction.tables.content import CURRENCY_SIGNS, has_values, is_number, is_value
from docmill.extraction.tables.rulings import Ruling

_MAX_CROSSING_SHARE = 0.5  # A gap between columns is crossed by at most this share of the cells on either side.
_RULING_OVERLAP = 0.25  # A word's box may reach this far over the line beside it.
_EDGE_TOLERANCE = 0.3  # Edges that are closer than this are aligned.
_WIDE_SPACE = 0.4  # An ordinary space is narrower, so a gap like this may well separate two cells.


def split_at_rulings(page: PageText, spans: Sequence[Span], vertical: Sequence[Ruling]) -> list[Span]:
    """Cut each span where a vertical line passes between two of its words."""
    positions = [line.position for line in vertical]
    pieces = []
    for span in spans:
        starts = []
        if span.end - span.start > 1:
            for x, top, bottom in vertical[bisect(positions, span.left) : bisect(positions, span.right)]:
                if top < span.middle < bottom:
                    starts += [
                        word
                        for word in range(span.start + 1, span.end)
                        if page.rights[word - 1] - _RULING_OVERLAP < x < page.lefts[word] + _RULING_OVERLAP
                    ][:1]
        pieces += page.split(span, sorted(set(starts))) if starts else [span]
    return pieces


def ruled_boundaries(spans: Sequence[Span], vertical: Sequence[Ruling]) -> list[float]:
    """Return the lines that have text on both sides, and the gaps that divide a ruled column into several."""
    positions = sorted({line.position for line in vertical})
    columns: list[list[Span]] = [[] for _ in range(len(positions) + 1)]
    for span in spans:
        index = bisect(positions, span.left + _RULING_OVERLAP)
        if index >= bisect(positions, span.right - _RULING_OVERLAP):
            columns[index].append(span)
    boundaries: list[float] = []
    has_previous = False
    for index, column in enumerate(columns):
        if not column:
            continue
        if has_previous:
            boundaries.append(positions[index - 1])
        has_previous = True
        if len(column) > len({span.line for span in column}):
            boundaries += _inner_boundaries(group_lines(column))
    return boundaries


def _inner_boundaries(lines: Sequence[TextLine]) -> list[float]:
    divided = [line for line in lines if has_values(line) and not is_bullet(line.spans[0].text)]
    divided = [line for line in divided if line.spans[-1].text[0] != "("]  # A remark belongs to the cell before it.
    boundaries = gap_boundaries(lines) if divided else []
    if len(divided) > 1 and 2 * len(divided) >= len(lines):
        return boundaries
    # A few rows may have a second number, such as a discount. It is a column if it has a header of its own.
    spans = [span for line in lines for span in line.spans]
    return [
        x
        for x in boundaries
        if not any(span.left < x < span.right for span in spans)
        and {span.left > x for span in spans if not is_value(span.text)} == {False, True}
        and {span.left > x for span in spans if is_number(span.text)} == {False, True}
    ]


def gap_boundaries(lines: Sequence[TextLine]) -> list[float]:
    """Return the middle of each strip of white space that few spans cross."""
    voters = [line for line in lines if len(line.spans) > 1]
    with_values = [line for line in voters if has_values(line)]
    boundaries = _valleys([span for line in voters for span in line.spans])
    if len(with_values) > 1 and len(with_values) < len(voters):
        # Headers span columns or are wider than they are, so they must not hide a gap that all the data has.
        filled = sorted(span.center for line in with_values for span in line.spans)
        known = {bisect(filled, x) for x in boundaries}
        in_data = _valleys([span for line in with_values for span in line.spans])
        boundaries = sorted(boundaries + [x for x in in_data if bisect(filled, x) not in known])
    boundaries = _without_unused(boundaries, voters)
    return _clear_of_wrapped_lines(boundaries, lines) if len(voters) < len(lines) else boundaries


def _clear_of_wrapped_lines(boundaries: list[float], lines: Sequence[TextLine]) -> list[float]:
    """A wrapped cell's other lines may reach into the gap beside it. Move the boundary to what they leave of it."""
    crossing: dict[int, list[float]] = {}
    for line in lines:
        if len(line.spans) == 1 and (index := bisect(boundaries, line.left)) + 1 == bisect(boundaries, line.right):
            crossing.setdefault(index, []).append(line.right)
    moved = boundaries.copy()
    for index, rights in crossing.items():
        x = boundaries[index]
        end = min([span.left for line in lines for span in line.spans if span.left > x], default=x)
        if in_gap := [right for right in rights if right < end]:
            moved[index] = (max(in_gap) + end) / 2
    return moved


def _valleys(spans: Sequence[Span]) -> list[float]:
    """Go from left to right, count the spans that cover each place, and find where the count dips."""
    edges = [(span.left, 1) for span in spans] + [(span.right, -1) for span in spans]
    edges.sort(key=itemgetter(0))
    boundaries = []
    count = 0
    peak = 0
    lowest = 0
    gap = (0.0, 0.0)
    for (x, step), (next_x, _) in pairwise(edges):
        count += step
        if (
            count > lowest
            and peak > lowest
            and lowest <= _MAX_CROSSING_SHARE * peak
            and lowest <= _MAX_CROSSING_SHARE * count
        ):
            boundaries.append(sum(gap) / 2)
            peak = 0
        if count >= peak:
            peak = count
            lowest = count
        elif count < lowest or (count == lowest and next_x - x > gap[1] - gap[0]):
            lowest = count
            gap = (x, next_x)
    return boundaries


def _without_unused(boundaries: list[float], lines: Sequence[TextLine]) -> list[float]:
    """Join neighbouring columns that are really one, the closest first."""
    columns: list[list[Span]] = [[] for _ in range(len(boundaries) + 1)]
    for line in lines:
        for span in line.spans:
            columns[bisect(boundaries, span.center)].append(span)
    distances = [_distance_if_one(left, right) for left, right in pairwise(columns)]
    while (least := min(distances, default=inf)) < inf:
        index = distances.index(least)
        columns[index] += columns.pop(index + 1)
        del boundaries[index]
        del distances[index]
        for neighbour in range(max(index - 1, 0), min(index + 1, len(distances))):
            distances[neighbour] = _distance_if_one(columns[neighbour], columns[neighbour + 1])
    return boundaries


def _distance_if_one(left: Sequence[Span], right: Sequence[Span]) -> float:
    """Return the gap between two columns that may be one, and infinity for two that are not.

    No line has both a header on the left and the numbers under it on the right. But no line has both a debit and a
    credit either, so two columns of numbers stay apart.
    """
    if not (left and right):
        return 0.0
    if not all(span.text in CURRENCY_SIGNS for span in left):
        if not {span.line for span in left}.isdisjoint([span.line for span in right]):
            return inf
        if all(any(is_number(span.text) and is_value(span.text) for span in column) for column in (left, right)):
            return inf
    return min([span.left for span in right]) - max([span.right for span in left])


class _ColumnEdges:
    """Where the spans that lie within one column begin and end."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.lefts = sorted([span.left for span in spans])
        self.rights = sorted([span.right for span in spans])
        self.start = self.lefts[0] if spans else inf
        self.end_of_values = max([span.right for span in spans if is_value(span.text)], default=-inf)


def split_at_gaps(page: PageText, lines: Sequence[TextLine], boundaries: Sequence[float]) -> list[Span]:
    """Cut the spans that hold the cells of several columns, because those stand no further apart than words do."""
    spans = [span for line in lines for span in line.spans]
    columns: list[list[Span]] = [[] for _ in range(len(boundaries) + 1)]
    crossing = set()
    for span in spans:
        index = bisect(boundaries, span.left)
        if index == bisect(boundaries, span.right):
            columns[index].append(span)
        elif span.word_count > 1:
            crossing.add(span)
    if not crossing:
        return spans
    edges = list(map(_ColumnEdges, columns))
    pieces = []
    for line in lines:
        for span in line.spans:
            is_alone = len(line.spans) == 1
            starts = _cell_starts(page, span, boundaries, edges, is_alone=is_alone) if span in crossing else []
            pieces += page.split(span, starts) if starts else [span]
    return pieces


def _cell_starts(
    page: PageText, span: Span, boundaries: Sequence[float], edges: Sequence[_ColumnEdges], *, is_alone: bool
) -> list[int]:
    """Return the words that begin a cell. A span that is alone on its line is more likely a subheading."""
    words = range(span.start, span.end)
    columns = [bisect(boundaries, (page.lefts[word] + page.rights[word]) / 2) for word in words]
    column_ends = {column: page.rights[word] for word, column in zip(words, columns, strict=True)}
    is_short = span.word_count <= 2 * len(column_ends)
    narrowest = min([page.lefts[word] - page.rights[word - 1] for word in words[1:]])
    wide_gap = _WIDE_SPACE if is_short else max(_WIDE_SPACE, narrowest + _EDGE_TOLERANCE)
    certain = []
    aligned = []
    for word, (previous, column) in enumerate(pairwise(columns), span.start + 1):
        before = edges[previous]
        after = edges[column]
        end = page.rights[word - 1]
        start = page.lefts[word]
        text = page.texts[word]
        if previous == column or end >= after.start or start <= before.end_of_values:
            continue
        if start - end > wide_gap or (is_number(text) and is_number(page.texts[word - 1])):
            certain.append(word)
        elif _has_edge(after.lefts, start) or _has_edge(after.rights, column_ends[column]):
            follows_cell = _has_edge(before.rights, end) or (is_short and _has_edge(before.lefts, span.left))
            if is_value(text) or (follows_cell and not is_alone and not text[0].islower()):
                aligned.append(word)
    # Words line up by chance too, so that only counts if it puts each word in a column.
    is_divided = len(certain) + len(aligned) == bisect(boundaries, span.right) - bisect(boundaries, span.left)
    return sorted(certain + aligned) if is_divided else certain


def _has_edge(edges: Sequence[float], x: float) -> bool:
    return bisect(edges, x - _EDGE_TOLERANCE) < bisect(edges, x + _EDGE_TOLERANCE)
