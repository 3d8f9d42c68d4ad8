"""Tells a table from other text that happens to be aligned: lists, footnotes, addresses and a chart's labels."""

from collections import Counter
from itertools import pairwise

from docmill.extraction.layout.paragraphs import is_bullet
from docmill.extraction.tables.cells import Layout
from docmill.extraction.tables.content import is_list_label, is_number, is_value

_MIN_FILLED_SHARE = 0.35  # A chart's labels are more scattered than a table's cells.
_MIN_TEXT_ROWS = 3  # Without numbers or lines, fewer rows are aligned by chance.
_MIN_TEXT_COLUMNS = 3  # Two columns of plain text are more often two blocks side by side.
_MAX_WORDS_IN_CELL = 12  # On average, in a table that has neither numbers nor lines.
_MIN_TICKS = 4  # This many numbers that fall in equal steps are a chart's axis.
_MAX_MARK_LENGTH = 3  # A footnote's mark, such as "(1)" or "12".


def is_plausible(layout: Layout, *, is_framed: bool) -> bool:
    """`is_framed` says that the text has several horizontal lines along it."""
    pieces = layout.pieces
    full_rows = sum(count > 1 for count in Counter(piece.row for piece in pieces).values())
    if full_rows < 2 or len(pieces) < _MIN_FILLED_SHARE * layout.row_count * layout.column_count:
        return False
    labels = [piece.spans[0].text for piece in pieces if piece.first == 0]
    if _is_axis(labels) or _is_axis(
        [piece.spans[0].text for piece in pieces if piece.first == layout.column_count - 1]
    ):
        return False
    rows_with_values = len({piece.row for piece in pieces if piece.first and is_value(piece.spans[0].text)})
    if layout.column_count == 2:
        are_marks = all(is_bullet(text) or is_list_label(text) or len(text) <= _MAX_MARK_LENGTH for text in labels)
        if 2 * rows_with_values >= full_rows:
            return full_rows >= _MIN_TEXT_ROWS or (is_framed and layout.header_rows > 0) or _has_amounts(layout)
        return is_framed and full_rows >= _MIN_TEXT_ROWS and not are_marks
    if 2 * rows_with_values >= full_rows:
        return True
    words = sum(span.word_count for span in layout.spans)
    is_terse = words <= _MAX_WORDS_IN_CELL * len(pieces) and layout.column_count >= _MIN_TEXT_COLUMNS
    return full_rows >= _MIN_TEXT_ROWS and (is_framed or is_terse)


def _has_amounts(layout: Layout) -> bool:
    """Tell whether the last cell has two decimals, as the one item of an invoice has."""
    digits = layout.pieces[-1].spans[0].text.rstrip(" €$£kr").replace(",", ".")
    return is_number(digits) and digits[-3:-2] == "."


def _is_axis(texts: list[str]) -> bool:
    digits = [text.replace(",", "").replace(" ", "").replace("−", "-").strip("%$€£") for text in texts]
    numbers = [
        float(text) for text in digits if text.isascii() and text.removeprefix("-").replace(".", "", 1).isdigit()
    ]
    if len(numbers) < _MIN_TICKS:
        return False
    steps = Counter(round(upper - lower, 6) for upper, lower in pairwise(numbers))
    step, count = steps.most_common(1)[0]
    # Years and ranks also fall in equal steps, but by one.
    return step > 0 and (step != 1 or 0 in numbers) and count >= max(_MIN_TICKS - 1, len(numbers) * 2 // 3)
