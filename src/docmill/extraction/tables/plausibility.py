"""Tells a table from other text that happens to be aligned: lists, footnotes, addresses and a chart's labels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from docmill.extraction.layout.arrays import Floats
from docmill.extraction.layout.paragraphs import is_bullet
from docmill.extraction.layout.text_lines import Span
from docmill.extraction.tables.cells import Layout
from docmill.extraction.tables.content import is_amount, is_axis, is_list_label, is_number, is_value

_MIN_FILLED_SHARE = 0.35  # A chart's labels are more scattered than a table's cells.
_MIN_TEXT_ROWS = 3  # Without numbers or lines, fewer rows are aligned by chance.
_MIN_TEXT_COLUMNS = 3  # Two columns of plain text are more often two blocks side by side.
_MAX_WORDS_IN_CELL = 12  # On average, in a table that has neither numbers nor lines.
_MIN_ITEM_CELLS = 4  # A name, a quantity, a price and an amount.
_FULL_SHARE = 0.8  # Cells that fill this much of their grid are a table, whatever is drawn over them.
_MIN_CURVE_SHARE = 0.1  # Of a table's area. Ticks, arrows and a slanted line in a header cover less.
_MAX_MARK_LENGTH = 3  # A footnote's mark, such as "(1)" or "12".


def is_plausible(layout: Layout, *, is_framed: bool) -> bool:
    """`is_framed` says that the text has several horizontal lines along it, or a table's caption above it."""
    pieces = layout.pieces
    full_rows = sum(count > 1 for count in Counter(piece.row for piece in pieces).values())
    if full_rows == 1:
        return is_item([piece.spans[0] for piece in pieces if piece.row == pieces[0].row])
    if not full_rows or len(pieces) < _MIN_FILLED_SHARE * layout.row_count * layout.column_count:
        return False
    labels = [piece.spans[0].text for piece in pieces if piece.first == 0]
    rows_with_values = len({piece.row for piece in pieces if piece.first and is_value(piece.spans[0].text)})
    if layout.column_count == 2:
        are_marks = all(is_bullet(text) or is_list_label(text) or len(text) <= _MAX_MARK_LENGTH for text in labels)
        if 2 * rows_with_values >= full_rows:
            return (
                full_rows >= _MIN_TEXT_ROWS
                or (is_framed and layout.header_rows > 0)
                or is_amount(pieces[-1].spans[0].text)
            )
        return is_framed and full_rows >= _MIN_TEXT_ROWS and not are_marks
    if 2 * rows_with_values >= full_rows:
        return True
    words = sum(span.word_count for span in layout.spans)
    is_terse = words <= _MAX_WORDS_IN_CELL * len(pieces) and layout.column_count >= _MIN_TEXT_COLUMNS
    return full_rows >= _MIN_TEXT_ROWS and (is_framed or is_terse)


def is_item(spans: Sequence[Span]) -> bool:
    """Tell whether one line is a row by itself: a name, several numbers and an amount, as an invoice's item has."""
    if len(spans) < _MIN_ITEM_CELLS or not any(is_amount(span.text) for span in spans[-2:]):
        return False
    return _MIN_ITEM_CELLS - 2 <= sum(is_number(span.text) for span in spans) < len(spans)


def is_chart(layout: Layout, curves: Floats) -> bool:
    """Tell whether the cells are scattered labels with curves or slanted lines among them, or an axis."""
    is_full = len(layout.pieces) >= _FULL_SHARE * layout.row_count * layout.column_count
    sides = (0, layout.column_count - 1)
    if axes := [
        side for side in sides if is_axis([piece.spans[0].text for piece in layout.pieces if piece.first == side])
    ]:
        # A table's quantities or years may change in equal steps too, but it has other numbers beside each of them.
        rows = {piece.row for piece in layout.pieces if piece.first not in axes and is_value(piece.spans[0].text)}
        return not is_full or len(rows) < _FULL_SHARE * (layout.row_count - layout.header_rows)
    if is_full or not curves.size:
        return False
    boxes = np.array([(span.left, span.top, span.right, span.bottom) for span in layout.spans]).T
    least = boxes[:2].min(axis=1, keepdims=True)
    greatest = boxes[2:].max(axis=1, keepdims=True)
    shared = (np.minimum(curves[2:], greatest) - np.maximum(curves[:2], least)).clip(0).prod(axis=0)
    shares = shared / (greatest - least).prod()
    has_amounts = any(is_amount(piece.spans[0].text) for piece in layout.pieces)  # It may be under a watermark.
    return not has_amounts and bool(shares[shares < 1].sum() > _MIN_CURVE_SHARE)
