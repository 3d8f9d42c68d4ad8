"""Finds the boundaries between a table's columns, and cuts the spans that run over one."""

from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise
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
    return _without_unused(boundaries, voters)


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
    """Join two columns that no line has both of, such as a header on the left of numbers that are on the right."""
    columns: list[list[Span]] = [[] for _ in range(len(boundaries) + 1)]
    for line in lines:
        for span in line.spans:
            columns[bisect(boundaries, span.center)].append(span)
    while True:
        used = [{span.line for span in column} for column in columns]
        distances = [
            (_distance(columns[index], columns[index + 1]), index)
            for index in range(len(boundaries))
            if used[index].isdisjoint(used[index + 1]) or all(span.text in CURRENCY_SIGNS for span in columns[index])
        ]
        if not distances:
            return boundaries
        _, index = min(distances)
        columns[index] += columns.pop(index + 1)
        del boundaries[index]


def _distance(left: Sequence[Span], right: Sequence[Span]) -> float:
    return min(span.left for span in right) - max(span.right for span in left) if left and right else 0.0


def split_at_gaps(page: PageText, lines: Sequence[TextLine], boundaries: Sequence[float]) -> list[Span]:
    """Cut the spans that hold the cells of several columns, because those stand no further apart than words do."""
    spans = [span for line in lines for span in line.spans]
    columns: list[list[Span]] = [[] for _ in range(len(boundaries) + 1)]
    crossing = set()
    for span in spans:
        index = bisect(boundaries, span.left)
        if index == bisect(boundaries, span.right):
            columns[index].append(span)
        elif span.end - span.start > 1:
            crossing.add(span)
    if not crossing:
        return spans
    pieces = []
    for span in spans:
        starts = _cell_starts(page, span, boundaries, columns) if span in crossing else []
        pieces += page.split(span, starts) if starts else [span]
    return pieces


def _cell_starts(page: PageText, span: Span, boundaries: Sequence[float], columns: Sequence[list[Span]]) -> list[int]:
    places = [bisect(boundaries, (page.lefts[word] + page.rights[word]) / 2) for word in range(span.start, span.end)]
    starts = []
    aligned = []
    space = min([page.lefts[word] - page.rights[word - 1] for word in range(span.start + 1, span.end)])
    for word, (before, after) in enumerate(pairwise(places), span.start + 1):
        if before == after:
            continue
        end = page.rights[word - 1]
        start = page.lefts[word]
        is_clear = all(end < other.left for other in columns[after]) and all(
            start > other.right for other in columns[before] if is_value(other.text)
        )
        last = span.start + len(places) - 1 - places[::-1].index(after)
        is_aligned = any(
            min(abs(other.left - start), abs(other.right - page.rights[last])) < _EDGE_TOLERANCE
            for other in columns[after]
        )
        are_numbers = is_number(page.texts[word]) and is_number(page.texts[word - 1])
        ends_aligned = any(abs(other.right - end) < _EDGE_TOLERANCE for other in columns[before])
        starts_aligned = any(abs(other.left - span.left) < _EDGE_TOLERANCE for other in columns[before])
        is_short = span.word_count <= 2 * len(set(places))
        is_cell = is_value(page.texts[word]) or ends_aligned or (starts_aligned and is_short)
        is_wide = start - end > (_WIDE_SPACE if is_short else max(_WIDE_SPACE, space + _EDGE_TOLERANCE))
        if is_clear and (are_numbers or is_wide):
            starts.append(word)
        elif is_clear and is_aligned and is_cell:
            aligned.append(word)
    # Words line up by chance too, so that only counts if it puts each word in a column.
    is_divided = len(starts) + len(aligned) == bisect(boundaries, span.right) - bisect(boundaries, span.left)
    return sorted(starts + aligned) if is_divided else starts
