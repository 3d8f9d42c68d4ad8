"""Finds the tables that have no grid: lines of text whose gaps line up.

A table starts from the line that agrees best with a neighbour. It grows down and up for as long as lines fit its
columns, and then takes in its header.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from docmill.extraction.layout.arrays import Floats
from docmill.extraction.layout.paragraphs import is_bullet
from docmill.extraction.layout.text_lines import PageText, Span, TextLine, group_lines
from docmill.extraction.tables.captions import is_caption, is_note, is_table_caption
from docmill.extraction.tables.cells import Layout, lay_out_cells
from docmill.extraction.tables.columns import gap_boundaries, split_at_gaps, split_at_rulings
from docmill.extraction.tables.content import has_values, is_amount, is_axis_line, is_list_label, is_number
from docmill.extraction.tables.plausibility import is_chart, is_item, is_plausible
from docmill.extraction.tables.rows import MIN_PADDING, OVERLAP
from docmill.extraction.tables.rulings import Rulings

_MAX_GAP = 2.6  # More white space ends a table.
_MAX_GAP_IF_ALIKE = 5  # A row that has numbers in the very same columns may be this far away.
_MAX_HEADER_GAP = 1.3  # The lines of a header are no further apart.
_MAX_WRAP_GAP = 0.6  # The rest of the last row's cell follows this closely.
_MAX_LINES_BETWEEN_ROWS = 10  # Wrapped cells and subheadings.
_MAX_CROSSING_LINES = 3  # More lines that run across the columns are a paragraph between two tables.
_NEIGHBOURS = 6  # A line is compared with the next line of several spans, if that is among this many.
_MIN_GUTTER = 0.9  # A line with narrower gaps, and no numbers, may be justified prose.
_MIN_RULE_SHARE = 0.8  # A line along this much of a table's width closes it or its header.
_MAX_OVERHANG = 4  # A header may reach this far past the table's sides.
_MAX_HEADER_WORDS = 9  # A longer line is a title.
_MAX_CAPTION_LINES = 3  # With a subtitle or a unit.
_MIN_PROSE_LINES = 4  # Fewer lines do not show whether they are a paragraph or a column of cells.
_MIN_PROSE_WORDS = 4  # In one line.
_MIN_PROSE_SHARE = 0.7  # The other lines end paragraphs.
_MANY_COLUMNS = 3  # Chance does not align this many.


class _Columns:
    """The extents of a growing table's columns."""

    def __init__(self, line: TextLine) -> None:
        self.lefts = [span.left for span in line.spans]
        self.rights = [span.right for span in line.spans]

    def overlapped(self, span: Span) -> range:
        return range(bisect_right(self.rights, span.left), bisect_left(self.lefts, span.right))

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

    def add(self, line: TextLine) -> None:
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


def find_unruled(page: PageText, lines: Sequence[TextLine], rulings: Rulings, curves: Floats) -> Iterator[Layout]:
    """Yield the tables among the lines of one column of the page."""
    candidates = [index for index, line in enumerate(lines) if _may_be_row(line)]
    seeds = [(0, index) for index in candidates if is_item(lines[index].spans)]
    for upper, lower in pairwise(candidates):
        if lower - upper <= _NEIGHBOURS:
            filled, crossing = _Columns(lines[lower]).compare(lines[upper])
            if filled > max(crossing, 1):
                seeds.append((-filled - has_values(lines[lower]) + crossing, lower))
    is_free = [True] * len(lines)
    tried: set[int] = set()
    for _, seed in sorted(seeds):
        if seed in tried:
            continue
        region = _Region(lines, is_free, seed, rulings)
        tried.update(range(region.first, region.last + 1))
        if any(map(is_axis_line, lines[max(region.last - 1, region.first + 1) : region.last + 2])):
            continue
        own = lines[region.first : region.last + 1]
        if beside := _beside_prose(own):
            layouts = list(find_unruled(page, beside, rulings, curves))
        else:
            above = lines[max(region.first - _MAX_CAPTION_LINES, 0) : region.first]
            layout = _lay_out(
                page, own, rulings, has_caption=any(is_table_caption(line.spans[0].text) for line in above)
            )
            layouts = [layout] if layout and not is_chart(layout, curves) else []
        if layouts:
            is_free[region.first : region.last + 1] = [False] * len(own)
            yield from layouts


def _beside_prose(lines: Sequence[TextLine]) -> list[TextLine]:
    """If a paragraph runs down the left or the right side of the lines, return them without it."""
    rows = [line for line in lines if len(line.spans) > 1]
    if len(rows) < _MIN_PROSE_LINES:
        return []
    for side in (0, -1):
        outer = [line.spans[side] for line in rows]
        long = [span for span in outer if span.word_count >= _MIN_PROSE_WORDS]
        if len(long) < _MIN_PROSE_SHARE * len(outer) or not _are_mid_sentence(long):
            continue
        left = min([span.left for span in long])
        right = sorted([span.right for span in long])[len(long) // 2]
        # The first lines of wrapped labels stand alone too, but they begin with a capital letter.
        if _are_mid_sentence([line.spans[0] for line in lines if len(line.spans) == 1 and left <= line.left < right]):
            return group_lines(span for line in lines for span in line.spans if not left <= span.left < right)
    return []


def _are_mid_sentence(spans: Sequence[Span]) -> bool:
    return 2 * sum(span.text[0].islower() for span in spans) >= len(spans)


def _may_be_row(line: TextLine) -> bool:
    spans = line.spans
    if len(spans) < 2 or is_caption(spans[0].text) or is_note(spans[0].text):
        return False
    if has_values(line):
        return True
    if is_bullet(spans[0].text) or (is_list_label(spans[0].text) and len(spans) == 2):
        return False
    return any(right.left - left.right > _MIN_GUTTER for left, right in pairwise(spans))


def _lay_out(page: PageText, lines: Sequence[TextLine], rulings: Rulings, *, has_caption: bool) -> Layout | None:
    if len(lines) == 1 and not is_item(lines[0].spans):
        return None
    left = min([line.left for line in lines])
    right = max([line.right for line in lines])
    near = rulings.within(left, lines[0].top - _MAX_HEADER_GAP, right, lines[-1].bottom + _MAX_HEADER_GAP)
    if near.vertical:
        lines = group_lines(split_at_rulings(page, [span for line in lines for span in line.spans], near.vertical))
    if not (boundaries := gap_boundaries(lines)):
        return None
    layout = lay_out_cells(page, split_at_gaps(page, lines, boundaries), boundaries, near, is_grid=False)
    is_framed = sum(line.end - line.start > _MIN_RULE_SHARE * (right - left) for line in near.horizontal) > 1
    return layout if is_plausible(layout, is_framed=is_framed or has_caption) else None


class _Region:
    """The lines from `first` to `last` that may be one table."""

    def __init__(self, lines: Sequence[TextLine], is_free: Sequence[bool], seed: int, rulings: Rulings) -> None:
        self._lines = lines
        self._is_free = is_free
        self._horizontal = rulings.horizontal
        self._columns = _Columns(lines[seed])
        self._has_values = has_values(lines[seed])
        self.last = self._last_row(seed, 1)
        self.first = self._last_row(seed, -1)
        self._add_header()
        self._add_wrapped_lines()

    def _is_available(self, index: int) -> bool:
        if not (0 <= index < len(self._lines) and self._is_free[index]):
            return False
        text = self._lines[index].spans[0].text
        return not is_caption(text) and not is_note(text)

    def _gap_above(self, index: int) -> float:
        return self._lines[index].top - self._lines[index - 1].bottom

    def _has_rule_above(self, index: int) -> bool:
        top = self._lines[index - 1].middle if index else self._lines[index].top - _MAX_HEADER_GAP
        bottom = self._lines[index].middle
        left = self._columns.lefts[0]
        right = self._columns.rights[-1]
        length = sum(
            max(min(end, right) - max(start, left), 0) for y, start, end in self._horizontal if top < y < bottom
        )
        return length > _MIN_RULE_SHARE * (right - left)

    def _last_row(self, seed: int, step: int) -> int:
        """Go down or up from the seed, and return the last line that is one of the table's rows."""
        last = seed
        index = seed + step
        crossing_lines = 0
        widest_gap = 0.0
        usual_gap = 0.0
        while self._is_available(index) and abs(index - last) <= _MAX_LINES_BETWEEN_ROWS:
            line = self._lines[index]
            widest_gap = max(widest_gap, self._gap_above(max(index, index - step)))
            filled, crossing = self._columns.compare(line)
            is_data = has_values(line) or self._is_centered_amount(index)
            is_alike = is_data and not crossing and filled >= max(_MANY_COLUMNS, len(self._columns.lefts) - 1)
            if widest_gap > _MAX_GAP_IF_ALIKE:
                break
            if (filled > max(1, 2 * crossing) and _may_be_row(line)) or (filled and self._is_centered_amount(index)):
                if widest_gap > _MAX_GAP and not is_alike:
                    break
                has_title = (
                    index - last > 1 and filled == len(self._columns.lefts) and widest_gap > usual_gap + _MAX_WRAP_GAP
                )
                is_set_apart = widest_gap > usual_gap + _MAX_HEADER_GAP or crossing_lines or has_title
                if self._has_values and not is_data and (is_set_apart if step > 0 else not self._is_text_row(index)):
                    break
                if crossing_lines and not (is_data and (crossing_lines == 1 or is_alike)) and filled < _MANY_COLUMNS:
                    break
                self._columns.add(line)
                self._has_values |= is_data
                usual_gap = min(widest_gap, usual_gap) if last != seed else min(widest_gap, _MAX_WRAP_GAP)
                last = index
                crossing_lines = 0
                widest_gap = 0.0
            elif crossing:
                crossing_lines += 1
                if crossing_lines > _MAX_CROSSING_LINES:
                    break
            index += step
        return last

    def _is_centered_amount(self, index: int) -> bool:
        """An amount that is centered beside a wrapped cell has a line of its own, which overlaps that cell's."""
        spans = self._lines[index].spans
        return len(spans) == 1 and index > 0 and self._gap_above(index) < -OVERLAP and is_amount(spans[0].text)

    def _is_text_row(self, index: int) -> bool:
        """Tell a row without numbers from the header: another row with numbers stands close above it."""
        for above in range(index - 1, max(index - _NEIGHBOURS, -1), -1):
            if not self._is_available(above) or self._gap_above(above + 1) > _MAX_HEADER_GAP:
                return False
            filled, crossing = self._columns.compare(self._lines[above])
            if crossing:
                return False
            if has_values(self._lines[above]):
                return filled >= min(_MANY_COLUMNS, len(self._columns.lefts)) and filled >= len(self._columns.lefts) - 1
        return False

    def _add_header(self) -> None:
        columns = self._columns
        has_header = not has_values(self._lines[self.first]) and not self._is_part_of_first_row(self.first)
        index = self.first - 1
        while self._is_available(index) and self.first - index <= _NEIGHBOURS:
            line = self._lines[index]
            is_level = (
                len(line.spans) > 1
                and not has_values(line)
                and max(line.left, self._lines[self.first].left) > columns.rights[0]
            )
            if self._gap_above(index + 1) > (_MAX_HEADER_GAP if has_header and not is_level else _MAX_GAP):
                return
            overhangs = (
                line.left < columns.lefts[0] - 2 * _MAX_OVERHANG or line.right > columns.rights[-1] + _MAX_OVERHANG
            )
            # The header may have further columns, in which every cell is empty.
            if overhangs and (has_header or columns.compare(line)[0] < max(len(columns.lefts) - 1, _MANY_COLUMNS)):
                return
            is_single = len(line.spans) == 1
            is_closed = has_header and self._has_rule_above(index + 1)
            if is_closed and (is_single or has_values(line)) and not self._is_boxed(index):
                return
            first = line.spans[0]
            covered = columns.overlapped(first)
            starts_in_stub = first.left < columns.rights[0]
            if max(span.word_count for span in line.spans) > _MAX_HEADER_WORDS and (is_single or starts_in_stub):
                return
            if starts_in_stub and len(covered) > 1 and has_header and (is_single or len(covered) > 2):
                return
            if not is_single or not starts_in_stub:
                self.first = index
                has_header = has_header or not self._is_part_of_first_row(index)
            elif has_header and self._has_rule_above(index) and index + 1 == self.first and not is_closed:
                self.first = index
            index -= 1

    def _is_part_of_first_row(self, index: int) -> bool:
        """Tell whether a line begins a wrapped cell: it has few cells, and is closer to numbers than rows are."""
        if index + 2 > self.last or 2 * len(self._lines[index].spans) > len(self._columns.lefts):
            return False
        row_gap = self._gap_above(index + 2)
        return has_values(self._lines[index + 1]) and self._gap_above(index + 1) < max(row_gap - MIN_PADDING, -OVERLAP)

    def _is_boxed(self, index: int) -> bool:
        """Tell whether a line above the header's upper rule is a further level of it, with a rule of its own."""
        line = self._lines[index]
        return line.left > self._columns.rights[0] and not has_values(line) and self._has_rule_above(index)

    def _add_wrapped_lines(self) -> None:
        while self._is_available(self.last + 1) and self._gap_above(self.last + 1) < _MAX_WRAP_GAP:
            line = self._lines[self.last + 1]
            _, crossing = self._columns.compare(line)
            is_outdented = line.left < self._columns.lefts[0] - _MAX_WRAP_GAP
            if crossing or is_outdented or self._has_rule_above(self.last + 1):
                return
            self.last += 1
