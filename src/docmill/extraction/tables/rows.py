"""Groups a table's lines into rows: by the lines between them, or else by what the cells hold."""

from collections.abc import Sequence
from itertools import pairwise

from docmill.extraction.layout.text_lines import PageText, Span
from docmill.extraction.tables.content import continues_text, is_value

_MIN_RULED_ROWS = 4  # A header, a body and a total have lines between them even where the body's rows have none.
_OVERLAP = 0.3  # Lines that overlap by more are one row, in which a cell is centered beside a wrapped one.
_TIGHTER = 0.2  # The lines of one cell are at least this much closer than rows are, if rows have any padding.
_MAX_WRAP_GAP = 0.8  # The lines of one cell are never further apart.
_SPACE = 0.3  # About the width of a space.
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
        if labels and not continues_text(upper.pieces[max(labels)].spans[0], lower.pieces[max(labels)].spans[0]):
            return True
    return len(with_values) >= _MIN_RULED_ROWS and all(len(line.values) > 1 for line in with_values)


class _Splitter:
    """Decides which lines start a row, where no ruling says so."""

    def __init__(self, page: PageText, lines: Sequence[PlacedLine]) -> None:
        self._page = page
        self._has_values = 4 * sum(bool(line.values) for line in lines) >= len(lines) or any(
            len(line.values) > 1 for line in lines
        )
        gaps = [lower.top - upper.bottom for upper, lower in pairwise(lines) if self._looks_like_row(lower)]
        self._row_gap = sorted(gaps)[len(gaps) // 2] if gaps else 0.0
        self._rights: dict[int, float] = {}
        for line in lines:
            for column, piece in line.pieces.items():
                if piece.last == column:
                    self._rights[column] = max(self._rights.get(column, piece.spans[-1].right), piece.spans[-1].right)

    def split(self, band: Row) -> list[Row]:
        rows = [[band[0]]]
        for index, line in enumerate(band[1:], 1):
            if self._continues(rows[-1], line, band[index + 1] if index + 1 < len(band) else None):
                rows[-1].append(line)
            else:
                rows.append([line])
        return rows

    def _looks_like_row(self, line: PlacedLine) -> bool:
        return bool(line.values) if self._has_values else 0 in line.pieces and len(line.pieces) > 1

    def _continues(self, row: Row, line: PlacedLine, following: PlacedLine | None) -> bool:
        if any(line.values & other.values for other in row):
            return False
        gap = line.top - row[-1].bottom
        if gap < -_OVERLAP and line.pieces.keys().isdisjoint(row[-1].pieces):
            return True
        if gap > _MAX_WRAP_GAP:
            return False
        above = {column: piece for other in row for column, piece in other.pieces.items()}
        has_values = any(other.values for other in row)
        if line.values and has_values:
            return False
        if 0 not in line.pieces:
            return 0 not in above or len(above) > 1 or gap < self._row_gap + _TIGHTER
        if 0 not in above:
            return not has_values and not line.values and gap < self._row_gap - _TIGHTER
        upper = above[0].spans[-1]
        lower = line.pieces[0].spans[0]
        if upper.text.endswith(":"):
            return False
        if continues_text(upper, lower):
            return True
        is_tight = gap < self._row_gap - _TIGHTER
        next_label = following.pieces[0].spans[0] if following and 0 in following.pieces else None
        if line.values or not has_values:
            if len(above) > 1 and not line.values:
                return is_tight or (len(line.pieces) < len(above) and self._is_full(upper, lower))
            # A capital letter follows a subheading. It follows a label's first line only if that has a hanging indent.
            is_hanging = (
                lower.left > upper.left + _SPACE and next_label is not None and next_label.left < lower.left - _SPACE
            )
            is_open = upper.text.rpartition(" ")[2] in _CONNECTIVES
            return is_open or (self._is_full(upper, lower) and (is_hanging or gap < self._row_gap - _MAX_WRAP_GAP / 2))
        if 1 < len(line.pieces) <= len(above) - 2 and gap < self._row_gap + _TIGHTER:
            return True  # Several of the row's cells are wrapped.
        # A label without numbers is the rest of the label above, the start of the one below, or a subheading.
        gap_below = following.top - line.bottom if following else self._row_gap
        is_outdented = lower.left < upper.left - _SPACE and abs(lower.center - upper.center) > _SPACE
        if is_outdented or gap_below < gap - _TIGHTER or lower.text.endswith(":"):
            return False
        if gap < gap_below - _TIGHTER:
            return True
        if next_label and (continues_text(lower, next_label) or next_label.left > lower.left + _SPACE):
            return False
        return len(line.pieces) > 1 or lower.left > upper.left + _SPACE or self._is_full(upper, lower)

    def _is_full(self, upper: Span, lower: Span) -> bool:
        """Tell whether the lower line's first word would not have fitted on the upper line of the first column."""
        word_width = self._page.rights[lower.start] - lower.left
        is_long = upper.word_count >= _MIN_WRAPPED_WORDS
        return is_long and upper.right + _SPACE + word_width > self._rights.get(0, upper.right)
