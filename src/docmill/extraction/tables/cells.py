"""Turns the text of one table into cells, with their rows, columns and spans."""

from bisect import bisect
from collections.abc import Sequence
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from docmill.extraction.blocks import Cell, Table
from docmill.extraction.layout.text_lines import PageText, Span, source_box
from docmill.extraction.tables.content import continues_text, is_value
from docmill.extraction.tables.headers import count_header_lines, header_pieces
from docmill.extraction.tables.rows import Piece, PlacedLine, Row, body_rows
from docmill.extraction.tables.rulings import Ruling, Rulings

_OVERHANG = 0.3  # Text may reach this far into the next column without spanning it.
_MIN_RULE_SHARE = 0.7  # Without a grid, a line separates rows if it runs along this much of the table.
_MIN_CELL_SHARE = 0.8  # In a grid, a line that is shorter than this share of a column only underlines its text.
_MAX_LINE_GAP = 0.8  # The lines of one cell are never further apart.


class Layout(NamedTuple):
    """A table's text, placed in rows and columns."""

    pieces: list[Piece]
    row_count: int
    column_count: int
    header_rows: int

    @property
    def spans(self) -> list[Span]:
        return [span for piece in self.pieces for span in piece.spans]


def lay_out_cells(
    page: PageText, spans: Sequence[Span], boundaries: Sequence[float], rulings: Rulings, *, is_grid: bool
) -> Layout:
    """`boundaries` separate the columns. In a grid, a missing line means that a cell spans its neighbour."""
    left = min([span.left for span in spans])
    right = max([span.right for span in spans])
    edges = [left, *boundaries, right]
    positions = _row_rulings(rulings.horizontal, edges, is_grid=is_grid)
    by_band: list[list[Span]] = [[] for _ in range(len(positions) + 1)]
    for span in spans:
        by_band[bisect(positions, span.middle)].append(span)
    bands = [_placed_lines(band, boundaries) for band in by_band if band]
    header_lines = count_header_lines(bands, is_grid=is_grid)
    header, body = _divide(bands, header_lines)
    if is_grid and not _has_unruled_levels(header):
        rows = header + body_rows(page, body, is_grid=True)
        pieces = _pieces_of_rows(rows, 0)
        header_rows = len(header)
    else:
        pieces = header_pieces([line for band in header for line in band], body[0] if body else [], rulings.horizontal)
        header_rows = max((piece.last_row + 1 for piece in pieces), default=0)
        rows = body_rows(page, body, is_grid=is_grid)
        pieces += _pieces_of_rows(rows, header_rows)
        rows = [[]] * header_rows + rows
    if is_grid:
        pieces = _Grid(pieces, rows, edges, rulings).with_spans()
    pieces.sort(key=attrgetter("row", "first"))
    return Layout(pieces, len(rows), len(edges) - 1, header_rows)


def to_table(page: PageText, layout: Layout) -> Table:
    cells = tuple(
        Cell(
            page.block_lines(piece.spans),
            box=source_box(piece.spans),
            row=piece.row,
            column=piece.first,
            row_span=piece.last_row - piece.row + 1,
            column_span=piece.last - piece.first + 1,
            is_header=piece.row < layout.header_rows,
        )
        for piece in layout.pieces
    )
    return Table(cells, box=source_box(layout.spans))


def _row_rulings(horizontal: Sequence[Ruling], edges: Sequence[float], *, is_grid: bool) -> list[float]:
    """Return the positions of the lines that separate rows, and do not just underline a word or a header."""
    positions = []
    for position, group in groupby(horizontal, attrgetter("position")):
        lines = list(group)
        length = sum(min(line.end, edges[-1]) - max(line.start, edges[0]) for line in lines)
        if length > _MIN_RULE_SHARE * (edges[-1] - edges[0]) or (
            is_grid and any(_covers(line, *column) for line in lines for column in pairwise(edges))
        ):
            positions.append(position)
    return positions


def _covers(line: Ruling, start: float, end: float) -> bool:
    return min(line.end, end) - max(line.start, start) > _MIN_CELL_SHARE * (end - start)


def _placed_lines(spans: Sequence[Span], boundaries: Sequence[float]) -> Row:
    lines = []
    for _, group in groupby(spans, attrgetter("line")):
        pieces: list[Piece] = []
        for span in group:
            first = bisect(boundaries, span.left + _OVERHANG)
            last = bisect(boundaries, span.right - _OVERHANG)
            if last < first:
                first = bisect(boundaries, span.center)
                last = first
            if pieces and first <= pieces[-1].last:
                previous = pieces[-1]
                if previous.first < first:
                    previous.last = first - 1
                elif last > first:
                    first += 1
                else:
                    previous.spans.append(span)
                    continue
            pieces.append(Piece(span, first, last))
        lines.append(PlacedLine(pieces))
    return lines


def _divide(bands: Sequence[Row], count: int) -> tuple[list[Row], list[Row]]:
    """Return the bands of the first lines, and those of the others."""
    header = []
    body = []
    for band in bands:
        header += [band[:count]] if count > 0 else []
        body += [band[max(count, 0) :]] if count < len(band) else []
        count -= len(band)
    return header, body


def _has_unruled_levels(header: Sequence[Row]) -> bool:
    """Tell whether a header stands over several others with no line between them."""
    return any(
        sum(piece.first <= column <= piece.last for column in lower.pieces) > 1
        for band in header
        for upper, lower in pairwise(band)
        for piece in upper.pieces.values()
    )


def _pieces_of_rows(rows: Sequence[Row], first_row: int) -> list[Piece]:
    """Join the lines of each row, column by column."""
    pieces = []
    for number, row in enumerate(rows, first_row):
        cells = dict(row[0].pieces)
        for line in row[1:]:
            for column, piece in line.pieces.items():
                owner = cells.get(column)
                if not owner and not line.values:
                    owner = next((cell for cell in cells.values() if cell.first < column <= cell.last), None)
                if owner:
                    owner.spans += piece.spans
                    owner.last = max(owner.last, piece.last)
                else:
                    cells[column] = piece
        ordered = [cells[column] for column in sorted(cells)]
        for piece, neighbour in pairwise(ordered):
            piece.last = min(piece.last, neighbour.first - 1)
        for piece in ordered:
            piece.row = number
            piece.last_row = number
        pieces += ordered
    return pieces


class _Grid:
    """Lets each cell of a ruled table grow until it meets a line or another cell."""

    def __init__(self, pieces: list[Piece], rows: Sequence[Row], edges: Sequence[float], rulings: Rulings) -> None:
        self._pieces = pieces
        self._edges = edges
        self._owners: dict[tuple[int, int], Piece] = {}
        for piece in pieces:
            self._occupy(piece)
        self._column_lines = [[line for line in rulings.vertical if line.position == x] for x in edges]
        middles = [[(line.top + line.bottom) / 2 for line in row] for row in rows]
        positions = [line.position for line in rulings.horizontal]
        self._row_lines: list[list[Ruling]] = [[]]
        for upper, lower in pairwise(middles):
            between = slice(bisect(positions, upper[-1]), bisect(positions, lower[0])) if upper and lower else slice(0)
            self._row_lines.append(rulings.horizontal[between])
        self._row_lines.append([])

    def with_spans(self) -> list[Piece]:
        for piece in self._pieces:
            self._grow_sideways(piece)
        kept = []
        absorbed: set[Piece] = set()
        for piece in self._pieces:
            if piece not in absorbed:
                absorbed.update(self._grow_vertically(piece))
                kept.append(piece)
        return kept

    def _occupy(self, piece: Piece) -> None:
        for row in range(piece.row, piece.last_row + 1):
            for column in range(piece.first, piece.last + 1):
                self._owners[row, column] = piece

    def _grow_sideways(self, piece: Piece) -> None:
        y = piece.spans[0].middle
        first = piece.first
        last = piece.last
        while self._is_open_edge(first, y):
            first -= 1
        while self._is_open_edge(last + 1, y):
            last += 1
        if (first, last) == (piece.first, piece.last):
            return
        places = [(row, column) for row in range(piece.row, piece.last_row + 1) for column in range(first, last + 1)]
        if all(self._owners.get(place, piece) is piece for place in places):
            piece.first = first
            piece.last = last
            self._occupy(piece)

    def _is_open_edge(self, index: int, y: float) -> bool:
        """Tell whether a column's boundary has a line in other rows, but none here."""
        lines = self._column_lines[index]
        for line in lines:
            if line.start < y < line.end:
                return False
        return bool(lines) and 0 < index < len(self._edges) - 1

    def _is_open_above(self, row: int, x: float) -> bool:
        lines = self._row_lines[row]
        for line in lines:
            if line.start < x < line.end:
                return False
        return bool(lines)

    def _grow_vertically(self, piece: Piece) -> list[Piece]:
        """Return the pieces below that turn out to be further lines of this cell."""
        x = (self._edges[piece.first] + self._edges[piece.last + 1]) / 2
        columns = range(piece.first, piece.last + 1)
        absorbed = []
        while self._is_open_above(piece.row, x) and not self._pieces_in(piece.row - 1, columns):
            piece.row -= 1
        while self._is_open_above(piece.last_row + 1, x):
            if below := self._pieces_in(piece.last_row + 1, columns):
                other = below.pop()
                if below or (other.first, other.last) != (piece.first, piece.last) or not self._is_rest(piece, other):
                    break
                piece.spans += other.spans
                absorbed.append(other)
                piece.last_row = other.last_row
            else:
                piece.last_row += 1
        if piece.last_row > piece.row:
            self._occupy(piece)
        return absorbed

    def _pieces_in(self, row: int, columns: range) -> set[Piece]:
        return {self._owners[row, column] for column in columns if (row, column) in self._owners}

    def _is_rest(self, piece: Piece, other: Piece) -> bool:
        upper = piece.spans[-1]
        lower = other.spans[0]
        if lower.top - upper.bottom > _MAX_LINE_GAP or (is_value(upper.text) and is_value(lower.text)):
            return False
        # A column with no lines at all has a cell in each row.
        is_ruled = any(line.start < lower.center < line.end for lines in self._row_lines[other.row :] for line in lines)
        return is_ruled or piece.row == 0 or continues_text(upper, lower)
