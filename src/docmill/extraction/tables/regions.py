"""Finds where a table without a grid begins and ends.

It starts from one line, grows down and up for as long as lines fit its columns, and then takes in its header.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from operator import attrgetter

from docmill.extraction.layout.paragraphs import is_bullet
from docmill.extraction.layout.text_lines import TextLine
from docmill.extraction.tables.captions import is_caption, is_note
from docmill.extraction.tables.content import has_values, is_amount, is_list_label, is_number
from docmill.extraction.tables.rows import MIN_PADDING, OVERLAP
from docmill.extraction.tables.rulings import Ruling

MAX_HEADER_GAP = 1.3  # The lines of a header are no further apart.
MIN_RULING_SHARE = 0.8  # A ruling along this much of a table's width closes it or its header.
MAX_NEIGHBOURS = 6  # So many lines may stand between two that are compared.
_MAX_GAP = 2.6  # More white space ends a table.
_MAX_GAP_IF_ALIKE = 5  # A row that has numbers in the very same columns may be this far away.
_MAX_WRAP_GAP = 0.6  # The rest of the last row's cell follows this closely.
_MAX_LINES_BETWEEN_ROWS = 10  # Wrapped cells and subheadings.
_MAX_CROSSING_LINES = 3  # More lines that run across the columns are a paragraph between two tables.
_MIN_GUTTER = 0.9  # A line with narrower gaps, and no numbers, may be justified prose.
_MAX_OVERHANG = 4  # A header may reach this far past the table's right side, and twice as far past its left.
_MAX_HEADER_WORDS = 9  # A longer line is a title.
_MANY_COLUMNS = 3  # Chance does not align this many.
_position = attrgetter("position")


def may_be_row(line: TextLine) -> bool:
    """Tell whether a line has cells, and is no caption, note, list item or justified prose."""
    spans = line.spans
    if len(spans) < 2 or is_caption(spans[0].text) or is_note(spans[0].text):
        return False
    if has_values(line):
        return True
    if is_bullet(spans[0].text) or (is_list_label(spans[0].text) and len(spans) == 2):
        return False
    return any(right.left - left.right > _MIN_GUTTER for left, right in pairwise(spans))


class Columns:
    """The left and right sides of a growing table's columns."""

    def __init__(self, line: TextLine) -> None:
        self.lefts = [span.left for span in line.spans]
        self.rights = [span.right for span in line.spans]

    def __len__(self) -> int:
        return len(self.lefts)

    def compare(self, line: TextLine) -> tuple[int, int]:
        """Count the columns that the line fills, and its spans that cross a gap between two."""
        filled: set[int] = set()
        crossing = 0
        for span in line.spans:
            first = bisect_right(self.rights, span.left)
            after = bisect_left(self.lefts, span.right)
            if after == first + 1:
                filled.add(first)
            elif after > first and span.word_count >= after - first and is_number(span.text):
                filled.update(range(first, after))
            elif after > first:
                crossing += 1
        return len(filled), crossing

    def are_nearly_filled(self, filled: int) -> bool:
        """Tell whether so many columns are all of them but one, and too many for chance."""
        return filled >= max(_MANY_COLUMNS, len(self.lefts) - 1)

    def add(self, line: TextLine) -> None:
        """Widen the columns to the line's spans, and add a column for each span that is in none."""
        lefts = self.lefts
        rights = self.rights
        for span in line.spans:
            first = bisect_right(rights, span.left)
            after = bisect_left(lefts, span.right)
            if after == first:
                lefts.insert(first, span.left)
                rights.insert(first, span.right)
            elif after == first + 1:
                if span.left < lefts[first]:
                    lefts[first] = span.left
                if span.right > rights[first]:
                    rights[first] = span.right


class Region:
    """The lines from `first` to `last` that may be one table. Lines that are not free belong to another one."""

    def __init__(
        self, lines: Sequence[TextLine], is_free: Sequence[bool], seed: int, horizontal: Sequence[Ruling]
    ) -> None:
        self._lines = lines
        self._is_free = is_free
        self._horizontal = horizontal
        self._columns = Columns(lines[seed])
        self._has_values = has_values(lines[seed])
        self.last = self._last_row(seed, step=1)
        self.first = self._last_row(seed, step=-1)
        self._add_header()
        self._add_wrapped_lines()

    def _is_available(self, index: int) -> bool:
        if not (0 <= index < len(self._lines) and self._is_free[index]):
            return False
        text = self._lines[index].spans[0].text
        return not is_caption(text) and not is_note(text)

    def _gap_above(self, index: int) -> float:
        return self._lines[index].top - self._lines[index - 1].bottom

    def _has_ruling_above(self, index: int) -> bool:
        top = self._lines[index - 1].middle if index else self._lines[index].top - MAX_HEADER_GAP
        first = bisect_right(self._horizontal, top, key=_position)
        after = bisect_left(self._horizontal, self._lines[index].middle, key=_position)
        left = self._columns.lefts[0]
        right = self._columns.rights[-1]
        length = sum(max(min(end, right) - max(start, left), 0) for _, start, end in self._horizontal[first:after])
        return length > MIN_RULING_SHARE * (right - left)

    def _last_row(self, seed: int, step: int) -> int:
        """Go down or up from the seed, and return the last line that is one of the table's rows."""
        last = seed
        usual_gap = 0.0
        # These two describe what lies between the last row and the line at `index`.
        crossing_lines = 0
        widest_gap = 0.0
        index = seed + step
        while self._is_available(index) and abs(index - last) <= _MAX_LINES_BETWEEN_ROWS:
            line = self._lines[index]
            widest_gap = max(widest_gap, self._gap_above(max(index, index - step)))
            if widest_gap > _MAX_GAP_IF_ALIKE or crossing_lines > _MAX_CROSSING_LINES:
                break
            filled, crossing = self._columns.compare(line)
            is_centered_amount = filled > 0 and self._is_centered_amount(index)
            if is_centered_amount or (filled > max(1, 2 * crossing) and may_be_row(line)):
                is_data = is_centered_amount or has_values(line)
                is_alike = is_data and not crossing and self._columns.are_nearly_filled(filled)
                if widest_gap > _MAX_GAP and not is_alike:
                    break
                if crossing_lines > int(is_data) and filled < _MANY_COLUMNS:
                    break
                if self._has_values and not is_data:
                    # Words over the columns of numbers are this table's header or, further down, the next one's.
                    follows_title = index - last > 1 and filled == len(self._columns)
                    max_gap = usual_gap + (_MAX_WRAP_GAP if follows_title else MAX_HEADER_GAP)
                    is_next_header = step > 0 and (widest_gap > max_gap or crossing_lines > 0)
                    if is_next_header or (step < 0 and not self._has_row_above(index)):
                        break
                self._columns.add(line)
                self._has_values |= is_data
                usual_gap = min(widest_gap, _MAX_WRAP_GAP if last == seed else usual_gap)
                last = index
                crossing_lines = 0
                widest_gap = 0.0
            elif crossing:
                crossing_lines += 1
            index += step
        return last

    def _is_centered_amount(self, index: int) -> bool:
        """An amount that is centered beside a wrapped cell has a line of its own, which overlaps that cell's."""
        spans = self._lines[index].spans
        return len(spans) == 1 and index > 0 and self._gap_above(index) < -OVERLAP and is_amount(spans[0].text)

    def _has_row_above(self, index: int) -> bool:
        """Tell whether a row with numbers stands close above a line, which then cannot be the header."""
        for above in range(index - 1, max(index - MAX_NEIGHBOURS, -1), -1):
            if not self._is_available(above) or self._gap_above(above + 1) > MAX_HEADER_GAP:
                return False
            filled, crossing = self._columns.compare(self._lines[above])
            if crossing:
                return False
            if has_values(self._lines[above]):
                return filled == len(self._columns) or self._columns.are_nearly_filled(filled)
        return False

    def _add_header(self) -> None:
        """Go up from the first row. A line with only a label is passed over, since it may be a subheading."""
        has_header = not has_values(self._lines[self.first]) and not self._is_part_of_first_row(self.first)
        index = self.first - 1
        while self._is_available(index) and self.first - index <= MAX_NEIGHBOURS:
            line = self._lines[index]
            if self._is_too_far(index, has_header=has_header) or self._is_title(index, has_header=has_header):
                return
            if len(line.spans) > 1 or line.left >= self._columns.rights[0]:
                self.first = index
                has_header = has_header or not self._is_part_of_first_row(index)
            elif has_header and index + 1 == self.first and self._has_ruling_above(index):
                self.first = index  # It is the first line of the first column's header.
            index -= 1

    def _is_too_far(self, index: int, *, has_header: bool) -> bool:
        """Tell whether a line stands too high above the table, or too far out, to be a part of its header."""
        line = self._lines[index]
        columns = self._columns
        # Only one of a header's levels has text over the first column.
        is_indented = max(line.left, self._lines[self.first].left) > columns.rights[0]
        is_further_level = is_indented and len(line.spans) > 1 and not has_values(line)
        if self._gap_above(index + 1) > (MAX_HEADER_GAP if has_header and not is_further_level else _MAX_GAP):
            return True
        if line.left >= columns.lefts[0] - 2 * _MAX_OVERHANG and line.right <= columns.rights[-1] + _MAX_OVERHANG:
            return False
        filled, _ = columns.compare(line)
        return has_header or not columns.are_nearly_filled(filled)  # A header may have columns that are empty.

    def _is_title(self, index: int, *, has_header: bool) -> bool:
        line = self._lines[index]
        is_single = len(line.spans) == 1
        if has_header and (is_single or has_values(line)) and self._has_ruling_above(index + 1):
            return True
        is_in_first_column = line.left < self._columns.rights[0]
        if (is_single or is_in_first_column) and max(span.word_count for span in line.spans) > _MAX_HEADER_WORDS:
            return True
        covered = bisect_left(self._columns.lefts, line.spans[0].right)
        return has_header and is_in_first_column and covered > (1 if is_single else 2)

    def _is_part_of_first_row(self, index: int) -> bool:
        """Tell whether a line begins a wrapped cell: it has few cells, and is closer to numbers than rows are."""
        if index + 2 > self.last or 2 * len(self._lines[index].spans) > len(self._columns):
            return False
        max_gap = max(self._gap_above(index + 2) - MIN_PADDING, -OVERLAP)
        return has_values(self._lines[index + 1]) and self._gap_above(index + 1) < max_gap

    def _add_wrapped_lines(self) -> None:
        while self._is_available(self.last + 1) and self._gap_above(self.last + 1) < _MAX_WRAP_GAP:
            line = self._lines[self.last + 1]
            _, crossing = self._columns.compare(line)
            is_outdented = line.left < self._columns.lefts[0] - _MAX_WRAP_GAP
            if crossing or is_outdented or self._has_ruling_above(self.last + 1):
                return
            self.last += 1
