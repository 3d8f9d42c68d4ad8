"""Groups a table's lines into rows: by the lines between them, or else by what the cells hold."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import inf

from docmill.extraction.layout.text_lines import PageText, Span
from docmill.extraction.tables.content import continues_text, is_amount, is_value

_MIN_RULED_ROWS = 4  # A header, a body and a total have lines between them even where the body's rows have none.
OVERLAP = 0.3  # Lines that overlap by more are one row, in which a cell is centered beside a wrapped one.
_TIGHTER = 0.2  # The lines of one cell are at least this much closer than rows are, if rows have any padding.
MIN_PADDING = 0.1  # Gaps that differ by less are the same, but for rounding.
_MAX_WRAP_GAP = 0.8  # The lines of one cell are never further apart.
_SPACE = 0.3  # About the width of a space.
_MIN_VALUE_SHARE = 0.25  # A table with a number on fewer of its lines is one of plain text.
_MIN_WRAPPED_WORDS = 2  # A single word is not wrapped for lack of room.
# No label ends with one of these.
_CONNECTIVES = frozenset(
    {"and", "or", "of", "for", "in", "to", "the", "with", "by", "och", "og", "und", "für", "et", "de"}
)


class Piece:
    """Text that covers the columns from `first` to `last`. It grows into a cell."""

    __slots__ = ("first", "last", "last_row", "row", "spans")

    def __init__(self, span: Span, first: int, last: int) -> None:
        self.spans = [span]
        self.first = first
        self.last = last
        self.row = 0
        self.last_row = 0


class PlacedLine:
    """A line of a table, with its text by column."""

    __slots__ = ("bottom", "pieces", "top", "values")

    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = {piece.first: piece for piece in pieces}
        self.top = min(pieces[0].spans[0].top, pieces[-1].spans[0].top)
        self.bottom = max(pieces[0].spans[0].bottom, pieces[-1].spans[0].bottom)
        self.values = {piece.first for piece in pieces if piece.first and is_value(piece.spans[0].text)}


Row = list[PlacedLine]


def body_rows(page: PageText, bands: Sequence[Row], *, is_grid: bool) -> list[Row]:
    """Divide the bands between horizontal lines into rows."""
    lines = [line for band in bands for line in band]
    if len(lines) == len(bands):
        return list(bands)
    crowded = [_holds_several_rows(band) for band in bands]
    is_ruled = len(bands) >= (2 if is_grid else _MIN_RULED_ROWS - 1) and 2 * sum(crowded) < len(bands)
    splitter = _Splitter(page, lines)
    rows = []
    for band, is_crowded in zip(bands, crowded, strict=True):
        rows += [band] if is_ruled and not is_crowded else splitter.split(band)
    return rows


def _holds_several_rows(band: Row) -> bool:
    """Two lines that each have a label and a number in the same column are two rows, whatever the lines say.

    So are two with a label and other text, if white space runs across the table between them.
    """
    if len(band) == 1:
        return False
    has_label = False
    for upper, lower in pairwise(band):
        has_label |= 0 in upper.pieces and len(upper.pieces) > 1
        if has_label and lower.top - upper.bottom > _MAX_WRAP_GAP and 0 in lower.pieces and len(lower.pieces) > 1:
            return True
    with_values = [line for line in band if line.values]
    for upper, lower in pairwise(with_values):
        shared = upper.values & lower.values
        labels = [column for column in upper.pieces.keys() & lower.pieces.keys() if column < min(shared, default=0)]
        if not labels:
            continue
        if not continues_text(upper.pieces[max(labels)].spans[0], lower.pieces[max(labels)].spans[0]):
            return True
        if any(_has_plain_amount(upper, column) and _has_plain_amount(lower, column) for column in shared):
            return True
    return len(with_values) >= _MIN_RULED_ROWS and all(len(line.values) > 1 for line in with_values)


def _has_plain_amount(line: PlacedLine, column: int) -> bool:
    """A number in brackets may be a remark on the one above it, such as its standard error."""
    text = line.pieces[column].spans[0].text
    return is_amount(text) and text[0] not in "(["


def _is_outdented(upper: Span, lower: Span) -> bool:
    return lower.left < upper.left - _SPACE and abs(lower.center - upper.center) > _SPACE


def _is_subheading(upper: PlacedLine, lower: PlacedLine) -> bool:
    is_label = lower.pieces.keys() == {0} and 0 in upper.pieces
    return is_label and _is_outdented(upper.pieces[0].spans[0], lower.pieces[0].spans[0])


class _GrowingRow:
    """A row that is being put together. `pieces` has the lowest piece of each column."""

    def __init__(self, lines: Row) -> None:
        self.lines: Row = []
        self.pieces: dict[int, Piece] = {}
        self.values: set[int] = set()
        self.add(lines)

    def add(self, lines: Row) -> None:
        self.lines += lines
        for line in lines:
            self.pieces |= line.pieces
            self.values |= line.values


class _Splitter:
    """Decides which lines start a row, where no ruling says so: first by their spacing, and then by their wording."""

    def __init__(self, page: PageText, lines: Sequence[PlacedLine]) -> None:
        self._page = page
        value_counts = [len(line.values) for line in lines if line.values]
        self._has_values = len(value_counts) >= _MIN_VALUE_SHARE * len(lines) or max(value_counts, default=0) > 1
        gaps = [lower.top - upper.bottom for upper, lower in pairwise(lines)]
        # However the cells are aligned, the widest gap from one row's main line to the next one's separates the rows.
        widest = {(upper, lower): max(gaps[upper:lower]) for upper, lower in pairwise(self._main_lines(lines))}
        self._row_gap = sorted(widest.values())[(len(widest) - 1) // 2] if widest else 0.0
        limits = self._limits_within_cells(gaps, widest)
        self._close_to_previous = {lines[index + 1] for index, gap in enumerate(gaps) if gap < limits[index]}
        labels = [line.pieces[0] for line in lines if 0 in line.pieces]
        self._label_right = max([label.spans[-1].right for label in labels if label.last == 0], default=-inf)

    def _limits_within_cells(self, gaps: Sequence[float], widest: dict[tuple[int, int], float]) -> list[float]:
        """Return for each gap how narrow it must be to lie within a cell, and not between two rows."""
        line_gap = min([gap for gap in gaps if gap > -OVERLAP], default=0.0)
        limit = min(self._row_gap - MIN_PADDING, line_gap + _TIGHTER, _MAX_WRAP_GAP)
        limits = [limit] * len(gaps)
        if self._has_values:
            for (upper, lower), gap in widest.items():
                limits[upper:lower] = [min(limit, gap - MIN_PADDING)] * (lower - upper)
        return limits

    def _main_lines(self, lines: Sequence[PlacedLine]) -> list[int]:
        """Return about one line of each row: that of its numbers or, in plain text, of the column that wraps least."""
        counts = Counter([column for line in lines for column in line.pieces])
        if self._has_values:
            # A wrapped text may end in a number, so only the columns that mostly hold numbers count.
            numbers = Counter([column for line in lines for column in line.values])
            columns = {column for column, count in numbers.items() if 2 * count >= counts[column]}
            return [index for index, line in enumerate(lines) if not columns.isdisjoint(line.values)]
        column = min(counts, key=lambda column: (counts[column] == 1, counts[column]))
        return [index for index, line in enumerate(lines) if column in line.pieces]

    def split(self, band: Row) -> list[Row]:
        groups = self._close_lines(band)
        rows = groups[:1]
        for index, group in enumerate(groups[1:], 1):
            following = groups[index + 1].lines[0] if index + 1 < len(groups) else None
            if self._continues(rows[-1], group, following):
                rows[-1].add(group.lines)
            else:
                rows.append(group)
        return [row.lines for row in rows]

    def _close_lines(self, band: Row) -> list[_GrowingRow]:
        """Group the lines that overlap, or that are closer together than rows are."""
        groups = [_GrowingRow(band[:1])]
        for upper, lower in pairwise(band):
            is_beside = lower.top - upper.bottom < -OVERLAP and lower.pieces.keys().isdisjoint(upper.pieces)
            is_close = is_beside or (lower in self._close_to_previous and not _is_subheading(upper, lower))
            if is_close and lower.values.isdisjoint(groups[-1].values):
                groups[-1].add([lower])
            else:
                groups.append(_GrowingRow([lower]))
        return groups

    def _continues(self, row: _GrowingRow, group: _GrowingRow, following: PlacedLine | None) -> bool:
        line = group.lines[0]
        gap = line.top - row.lines[-1].bottom
        if gap > _MAX_WRAP_GAP:
            return False
        if row.values and group.values:
            is_end_of_text = len(group.pieces) == 1 and group.values <= row.pieces.keys() - row.values
            return is_end_of_text and not is_amount(line.pieces[min(line.pieces)].spans[0].text)
        if self._close_to_previous and not self._has_values and len(group.pieces) > 1:
            return False
        if 0 not in group.pieces:
            return 0 not in row.pieces or len(row.pieces) > 1 or gap < self._row_gap + _TIGHTER
        if 0 not in row.pieces:
            return False
        upper = row.pieces[0].spans[-1]
        lower = next(other.pieces[0].spans[0] for other in group.lines if 0 in other.pieces)
        if upper.text.endswith(":"):
            return False
        if continues_text(upper, lower):
            return True
        next_label = following.pieces[0].spans[0] if following and 0 in following.pieces else None
        if group.values or (not row.values and len(row.pieces) == 1):
            return self._is_first_line_of_label(upper, lower, next_label, gap)
        if not row.values:
            return len(group.pieces) < len(row.pieces) and self._is_full(upper, lower)
        if 1 < len(group.pieces) <= len(row.pieces) - 2 and gap < self._row_gap + _TIGHTER:
            return True  # Several of the row's cells are wrapped.
        # A label without numbers is the rest of the label above, the start of the one below, or a subheading.
        gap_below = following.top - group.lines[-1].bottom if following else self._row_gap
        if _is_outdented(upper, lower) or gap_below < gap - _TIGHTER or lower.text.endswith(":"):
            return False
        if gap < gap_below - _TIGHTER:
            return True
        if next_label and (continues_text(lower, next_label) or next_label.left > lower.left + _SPACE):
            return False
        return len(group.pieces) > 1 or lower.left > upper.left + _SPACE or self._is_full(upper, lower)

    def _is_first_line_of_label(self, upper: Span, lower: Span, next_label: Span | None, gap: float) -> bool:
        """Tell a wrapped label from a subheading, when the line below begins with a capital letter."""
        if upper.text.rpartition(" ")[2] in _CONNECTIVES:
            return True
        has_hanging_indent = (
            lower.left > upper.left + _SPACE and next_label is not None and next_label.left < lower.left - _SPACE
        )
        return self._is_full(upper, lower) and (has_hanging_indent or gap < self._row_gap - _MAX_WRAP_GAP / 2)

    def _is_full(self, upper: Span, lower: Span) -> bool:
        """Tell whether the lower line's first word would not have fitted on the upper line of the first column."""
        word_width = self._page.rights[lower.start] - lower.left
        is_long = upper.word_count >= _MIN_WRAPPED_WORDS
        return is_long and upper.right + _SPACE + word_width > self._label_right
