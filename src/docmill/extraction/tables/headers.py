"""Finds a table's header, and the levels in it where one header stands over several."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import inf

from docmill.extraction.tables.content import is_amount
from docmill.extraction.tables.rows import MIN_PADDING, Piece, PlacedLine, Row
from docmill.extraction.tables.rulings import Ruling

_MAX_HEADER_LINES = 10  # If the first number comes later, the table is mostly text.
_MAX_RULED_LEVELS = 4  # Headers are not nested deeper.
_MAX_UNDERLINE_DISTANCE = 1.2  # A line that shows which columns a header spans is no further below it.
_SAMPLE_ROWS = 3  # So many rows of the body show well enough where the columns are.
_CENTER_TOLERANCE = 1.0  # A header is centered over some columns if its center is this close to theirs.


def count_header_lines(bands: Sequence[Row], *, is_grid: bool) -> int:
    """The header ends at the first line of numbers, or at the last ruling before that."""
    lines = [line for band in bands for line in band]
    first_data = _first_line_of_data(lines)
    ends = list(accumulate(map(len, bands[: min(_MAX_RULED_LEVELS, len(bands) - 1)])))
    has_number_above_ruling = bool(ends) and 0 < first_data < ends[0] <= min(_MAX_HEADER_LINES, len(lines) / 2)
    if has_number_above_ruling and not any(map(_is_row_of_body, lines[first_data : ends[0]])):
        return ends[0]  # A number in a header's later line is a unit or a date.
    for end in ends:
        # A few headers may look like numbers, as "(95% CI)" does. The line below the ruling has many more.
        if (
            first_data < end <= _MAX_HEADER_LINES
            and all(3 * len(line.values) < len(line.pieces) for line in lines[first_data:end])
            and _has_many_values(lines[end : end + 2])
        ):
            return end
    has_data = first_data < min(len(lines), _MAX_HEADER_LINES)
    while has_data and first_data > 1 and first_data not in ends and _is_subheading(lines[first_data - 1 : first_data]):
        first_data -= 1
    ends = [end for end in ends if end <= first_data]
    if not ends or (ends[0] > _MAX_HEADER_LINES and not is_grid):
        return first_data if has_data else 1
    count = ends[0]
    for start, end in pairwise(ends):
        if not _is_further_level(lines[:start], lines[start:end], is_last=has_data and end == first_data):
            return count
        count = end
    if (
        has_data
        and not is_grid
        and count < first_data
        and _is_further_level(lines[:count], lines[count:first_data], is_last=False)
    ):
        return first_data
    return count


def _first_line_of_data(lines: Sequence[PlacedLine]) -> int:
    """Return where the first row with numbers begins. A wrapped cell may begin above the row's numbers."""
    start = int(_names_ranges(lines))
    first = next((index for index in range(start, len(lines)) if _is_data(lines[index])), len(lines))
    if first == len(lines):
        return first
    widest_gap = -inf
    for index in range(first - 1, 0, -1):
        line = lines[index]
        if len(line.pieces) > max(len(lines[first].pieces) // 2, 1):
            break
        widest_gap = max(widest_gap, lines[index + 1].top - line.bottom)
        if line.top - lines[index - 1].bottom > widest_gap + MIN_PADDING and len(lines[index - 1].pieces) > 1:
            return index
    return first


def _names_ranges(lines: Sequence[PlacedLine]) -> bool:
    """Tell whether the first line's numbers are headers such as "10-99" or "100+", with amounts below them."""
    header = lines[0]
    row = next((line for line in lines[1:] if line.values), None)
    if not (row and header.values) or any(is_amount(header.pieces[column].spans[0].text) for column in header.values):
        return False
    shared = header.values & row.values
    return len(shared) > 1 and all(is_amount(row.pieces[column].spans[0].text) for column in shared)


def _is_further_level(above: Sequence[PlacedLine], band: Sequence[PlacedLine], *, is_last: bool) -> bool:
    """Tell whether a band divides the headers above it. `is_last` says that the numbers begin below it."""
    if _is_subheading(band):
        return False
    upper = {column for line in above for column in line.pieces}
    lower = {column for line in band for column in line.pieces}
    has_spans = any(piece.last > piece.first for line in above for piece in line.pieces.values())
    is_divided = len(upper - {0}) < len(lower - {0})
    if 0 in upper and 0 in lower:
        return is_divided and (has_spans or is_last)
    return has_spans or is_divided or is_last


def _is_row_of_body(line: PlacedLine) -> bool:
    """A header and the first row can share one shade, and then no ruling separates them."""
    has_amount = any(is_amount(line.pieces[column].spans[0].text) for column in line.values)
    return _has_many_values([line]) and (0 in line.pieces or has_amount)


def _has_many_values(lines: Sequence[PlacedLine]) -> bool:
    return any(2 * len(line.values) > len(line.pieces) for line in lines)


def _is_data(line: PlacedLine) -> bool:
    return bool(line.values) and (len(line.values) > 1 or min(line.pieces) < min(line.values))


def _is_subheading(lines: Sequence[PlacedLine]) -> bool:
    return all(line.pieces.keys() == {0} for line in lines)


def header_pieces(lines: Sequence[PlacedLine], body: Sequence[PlacedLine], horizontal: Sequence[Ruling]) -> list[Piece]:
    """Join each header's lines. One that has no other below it reaches down to the body."""
    for index, line in enumerate(lines[:-1]):
        below = {column for lower in lines[index + 1 :] for column in lower.pieces}
        if len(line.pieces.keys() - {0}) < len(below - {0}) and not _span_repeated_headers(line, lines[index + 1 :]):
            extents = _column_extents([*lines[index + 1 :], *body[:_SAMPLE_ROWS]])
            for piece in line.pieces.values():
                _widen(piece, line, {column: extents[column] for column in below & extents.keys()}, horizontal)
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


def _span_repeated_headers(line: PlacedLine, below: Sequence[PlacedLine]) -> bool:
    """If the headers below repeat once for each of the line's, let each span its set of them, and return True."""
    uppers = [piece for piece in line.pieces.values() if piece.first]
    lowers = [piece for lower in below for piece in lower.pieces.values() if piece.first]
    if any(left.last >= right.first for left, right in pairwise(lowers)):
        return False  # They are not on one line.
    size = len(lowers) // len(uppers) if len(uppers) > 1 else 0
    texts = [piece.spans[0].text for piece in lowers]
    if size < 2 or len({piece.spans[0].text for piece in uppers}) < len(uppers) or texts != texts[:size] * len(uppers):
        return False
    ranges = [(lowers[index].first, lowers[index + size - 1].last) for index in range(0, len(lowers), size)]
    if not all(
        piece.first <= last and first <= piece.last for piece, (first, last) in zip(uppers, ranges, strict=True)
    ):
        return False
    for piece, (first, last) in zip(uppers, ranges, strict=True):
        piece.first = first
        piece.last = last
    return True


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


def _column_extents(lines: Sequence[PlacedLine]) -> dict[int, tuple[float, float]]:
    extents: dict[int, tuple[float, float]] = {}
    for line in lines:
        for column, piece in line.pieces.items():
            if piece.last == column:
                left, right = extents.get(column, (piece.spans[0].left, piece.spans[-1].right))
                extents[column] = (min(left, piece.spans[0].left), max(right, piece.spans[-1].right))
    return extents


def _widen(piece: Piece, line: PlacedLine, below: dict[int, tuple[float, float]], horizontal: Sequence[Ruling]) -> None:
    """Let a header span the columns that its underline covers, or that it is centered over.

    `below` has the left and right side of each column that has a further header.
    """
    span = piece.spans[0]
    others = [other for other in line.pieces.values() if other is not piece]
    least = max([other.last + 1 for other in others if other.first < piece.first], default=min(piece.first, 1))
    most = min([other.first - 1 for other in others if other.first > piece.first], default=max(below, default=0))
    centers = {column: (left + right) / 2 for column, (left, right) in below.items()}
    for y, start, end in horizontal:
        if span.middle < y < span.bottom + _MAX_UNDERLINE_DISTANCE and start < span.center < end:
            covered = sorted(column for column, center in centers.items() if start < center < end)
            if len(covered) > 1 and least <= covered[0] <= piece.first and piece.last <= covered[-1] <= most:
                piece.first = covered[0]
                piece.last = covered[-1]
                return
    left, right = below.get(piece.first, (span.left, span.right))
    is_over_one = (
        piece.first == piece.last and left - _CENTER_TOLERANCE / 2 < span.center < right + _CENTER_TOLERANCE / 2
    )
    if piece.first == 0 or is_over_one:
        return
    # Of two neighbouring headers, each gets the columns that are nearer to it.
    rivals = [
        other.spans[0].center
        for other in others
        if other.first and (other.last > other.first or piece.last == piece.first)
    ]
    own = [
        column
        for column, center in centers.items()
        if least <= column <= most and all(abs(center - span.center) < abs(center - rival) for rival in rivals)
    ]
    ranges = [
        (last - first, first, last)
        for first in own
        for last in own
        if first <= piece.first <= piece.last <= last
        and abs((below[first][0] + below[last][1]) / 2 - span.center) < _CENTER_TOLERANCE * (1 + (last - first) / 4)
    ]
    if ranges:
        _, piece.first, piece.last = max(ranges)
