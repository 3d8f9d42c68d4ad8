"""Finds a table's header, and the levels in it where one header stands over several."""

from collections.abc import Sequence
from itertools import pairwise

from docmill.extraction.tables.rows import Piece, PlacedLine, Row
from docmill.extraction.tables.rulings import Ruling

_MAX_HEADER_LINES = 10  # If the first number comes later, the table is mostly text.
_MAX_RULED_LEVELS = 4  # Headers are not nested deeper.
_MAX_UNDERLINE_DISTANCE = 1.2  # A line that shows which columns a header spans is no further below it.
_CENTER_TOLERANCE = 1.0  # A header is centered over some columns if its center is this close to theirs.


def count_header_lines(bands: Sequence[Row], *, is_grid: bool) -> int:
    """The header ends at the first line of numbers, or at the last ruling before that."""
    lines = [line for band in bands for line in band]
    first_data = next((index for index, line in enumerate(lines) if _is_data(line)), len(lines))
    ends: list[int] = []
    for band in bands[: min(_MAX_RULED_LEVELS, len(bands) - 1)]:
        ends.append(len(band) + (ends[-1] if ends else 0))
    if ends and first_data < ends[0] <= _MAX_HEADER_LINES and first_data and 2 * ends[0] <= len(lines):
        return ends[0]  # A number in a header's later line is a unit or a date.
    ends = [end for end in ends if end <= first_data]
    if ends and (ends[0] <= _MAX_HEADER_LINES or is_grid):
        count = ends[0]
        for start, end in pairwise(ends):
            above = lines[:start]
            is_level = any(piece.last > piece.first for line in above for piece in line.pieces.values())
            is_level |= len({column for line in above for column in line.pieces} - {0}) < len(lines[start].pieces) - 1
            has_stub = any(0 in line.pieces for line in above) and any(0 in line.pieces for line in lines[start:end])
            if _is_subheading(lines[start:end]) or not (is_level or end == first_data) or (has_stub and not is_level):
                break
            count = end
            if has_stub:
                break
        if count == ends[-1] and first_data < min(len(lines), _MAX_HEADER_LINES):
            while count < first_data and 0 not in lines[count].pieces and not is_grid:
                count += 1
        return count
    if first_data >= min(len(lines), _MAX_HEADER_LINES):
        return 1
    while first_data > 1 and _is_subheading(lines[first_data - 1 : first_data]):
        first_data -= 1
    return first_data


def _is_data(line: PlacedLine) -> bool:
    return bool(line.values) and (len(line.values) > 1 or min(line.pieces) < min(line.values))


def _is_subheading(lines: Sequence[PlacedLine]) -> bool:
    return all(line.pieces.keys() == {0} for line in lines)


def header_pieces(lines: Sequence[PlacedLine], edges: Sequence[float], horizontal: Sequence[Ruling]) -> list[Piece]:
    """Join each header's lines. One that has no other below it reaches down to the body."""
    for index, line in enumerate(lines[:-1]):
        below = {column for lower in lines[index + 1 :] for column in lower.pieces}
        for piece in line.pieces.values():
            _widen(piece, line, below, edges, horizontal)
    cells: list[Piece] = []
    lowest: dict[int, Piece] = {}
    for line in lines:
        for piece in line.pieces.values():
            columns = range(piece.first, piece.last + 1)
            above = {lowest[column] for column in columns if column in lowest}
            upper = next(iter(above)) if len(above) == 1 else None
            if upper and _is_same_header(upper, piece, line, horizontal):
                upper.spans += piece.spans
                continue
            piece.row = max((other.row + 1 for other in above), default=0)
            piece.last_row = piece.row
            cells.append(piece)
            lowest.update(dict.fromkeys(columns, piece))
    last_row = max((piece.row for piece in cells), default=0)
    for piece in cells:
        if all(lowest[column] is piece for column in range(piece.first, piece.last + 1)):
            piece.last_row = last_row
    return cells


def _is_same_header(upper: Piece, lower: Piece, line: PlacedLine, horizontal: Sequence[Ruling]) -> bool:
    if lower.first < upper.first or lower.last > upper.last:
        return False
    if sum(upper.first <= column <= upper.last for column in line.pieces) > 1:
        return False
    span = lower.spans[0]
    if any(upper.spans[-1].middle < y < span.middle and start < span.center < end for y, start, end in horizontal):
        return False
    is_centered = abs(upper.spans[-1].center - span.center) < _CENTER_TOLERANCE
    return (lower.first, lower.last) == (upper.first, upper.last) or is_centered


def _widen(
    piece: Piece, line: PlacedLine, below: set[int], edges: Sequence[float], horizontal: Sequence[Ruling]
) -> None:
    """Let a header span the columns that its underline covers, or that it is centered over."""
    span = piece.spans[0]
    others = [other for other in line.pieces.values() if other is not piece]
    least = max([other.last + 1 for other in others if other.first < piece.first], default=min(piece.first, 1))
    most = min([other.first - 1 for other in others if other.first > piece.first], default=len(edges) - 2)
    for y, start, end in horizontal:
        if span.middle < y < span.bottom + _MAX_UNDERLINE_DISTANCE and start < span.center < end:
            covered = [column for column in range(len(edges) - 1) if start < sum(edges[column : column + 2]) / 2 < end]
            if covered and least <= covered[0] <= piece.first and piece.last <= covered[-1] <= most:
                piece.first = covered[0]
                piece.last = covered[-1]
                return
    if piece.first == piece.last and (len(line.pieces) * 2 > len(below) or piece.first == 0):
        return
    # Of two neighbouring headers, each gets the columns that are nearer to it.
    centers = [other.spans[0].center for other in others if other.first and other.last > other.first]
    ranges = [
        (last - first, first, last)
        for first in range(least, piece.first + 1)
        for last in range(piece.last, most + 1)
        if abs((edges[first] + edges[last + 1]) / 2 - span.center) < _CENTER_TOLERANCE
        and below.issuperset(range(first, last + 1))
        and not any(
            abs(x - center) < abs(x - span.center)
            for center in centers
            for x in (sum(edges[first : first + 2]) / 2, sum(edges[last : last + 2]) / 2)
        )
    ]
    if ranges and (piece.last > piece.first or _is_set_apart(line, below)):
        _, piece.first, piece.last = max(ranges)


def _is_set_apart(line: PlacedLine, below: set[int]) -> bool:
    """A few headers that divide the columns evenly are a level of their own, and not the first lines of some."""
    count = len(line.pieces.keys() - {0})
    return (
        count > 1
        and len(below - {0}) % count == 0
        and all(
            piece.last > piece.first or piece.spans[0].text[-1].isdigit()
            for piece in line.pieces.values()
            if piece.first
        )
    )
