"""Groups the lines of one column of text into headings, list items and paragraphs."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from docmill.extraction.blocks import Block, Heading, ListItem, Paragraph, Preformatted
from docmill.extraction.layout.text_lines import PageText, Span, TextLine, source_box

IsBold = Callable[[int], bool]
"""Tells whether the word at an index of the page's unordered words is bold."""

BULLETS = frozenset("•◦▪▫■□●○◆◇❖➢➤►▶‣⁃·*-–—✓✔\ufffd")
_MEANINGFUL_BULLETS = frozenset("*□✓✔")  # A footnote's mark or a check box says something that a dash does not.
_DASHES = frozenset("-–—")
_PRIVATE_USE = ("\ue000", "\uf8ff")  # Symbol fonts put their bullets here.
_NUMBERED = re.compile(r"\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)]")
_MAX_MARKER_LENGTH = 6

# Lengths are in word heights.
_PARAGRAPH_GAP = 0.35  # A gap that is this much wider than the usual one between lines separates two paragraphs.
_MAX_LINE_GAP = 1.3  # Even double spacing leaves no more between the lines of a paragraph.
_MIN_INDENT = 0.7  # A smaller step to the right is no indent.
_MIN_COLUMN_GAP = 1.7  # A wider gap within a line is meant to align, so it is kept.
_CHARACTER_WIDTH = 0.45  # It turns such a gap into spaces.
_MAX_SPACES = 200  # Before one span, however far away it is.
_SHORT_LINE = 6  # A line that ends this far before the column's edge was not wrapped for lack of room.
_MIN_WRAPPED_WORDS = 4  # Shorter lines, such as those of an address, were broken on purpose.
_TITLE_SIZE = 1.5  # Text this much taller than the page's usual text is a heading of the first level.
_HEADING_SIZE = 1.15  # The same for the second level. The third is only bold.
_SCANNED_HEADING_SIZE = 1.35  # The heights from OCR vary more.
_MAX_HEADING_LINES = 3
_MAX_HEADING_WORDS = 20


def is_bullet(text: str) -> bool:
    return text in BULLETS or (len(text) == 1 and _PRIVATE_USE[0] <= text <= _PRIVATE_USE[1])


def text_blocks(page: PageText, lines: Sequence[TextLine], is_bold: IsBold | None) -> Iterator[Block]:
    """Yield the blocks from top to bottom. `is_bold` is None for a scan, whose fonts are unknown."""
    if not lines:
        return
    column = _Column(page, lines, is_bold)
    group = [lines[0]]
    for line in lines[1:]:
        if column.starts_block(group, line):
            yield column.block(group)
            group = []
        group.append(line)
    yield column.block(group)


class _Column:
    """What is usual in a column of text, and the rules that depend on it."""

    def __init__(self, page: PageText, lines: Sequence[TextLine], is_bold: IsBold | None) -> None:
        self._page = page
        self._is_bold = is_bold
        self._heading_size = _HEADING_SIZE if is_bold else _SCANNED_HEADING_SIZE
        self._right = max([line.right for line in lines])
        gaps = sorted([lower.top - upper.bottom for upper, lower in pairwise(lines)])
        usual_gap = max(gaps[len(gaps) // 3], 0) if gaps else 0
        self._max_gap = min(usual_gap + _PARAGRAPH_GAP, _MAX_LINE_GAP)
        self._sizes = {line: self._size(line) for line in lines}
        self._markers = {line: self._marker(line) for line in lines}
        self._list_indents: list[float] = []

    def starts_block(self, group: Sequence[TextLine], line: TextLine) -> bool:
        previous = group[-1]
        size = self._sizes[line]
        previous_size = self._sizes[previous]
        if line.top - previous.bottom > self._max_gap * size:
            return True
        if size >= self._heading_size * previous_size or previous_size >= self._heading_size * size:
            return True
        is_in_item = self._markers[group[0]]
        if marker := self._markers[line]:
            # A dash or a number may also begin a line in the middle of a sentence.
            is_certain = is_bullet(marker) and marker not in _DASHES
            return is_certain or bool(is_in_item) or not self._is_full(previous) or previous.spans[-1].text[-1] in ".:"
        if is_in_item:
            return line.left < group[0].left + _MIN_INDENT and not self._is_full(previous)
        if len(group) == 1 and not self._is_full(previous) and self._is_all_bold(previous):
            return not self._is_all_bold(line)
        is_indented = line.left > previous.left + _MIN_INDENT and self._is_full(line)
        return is_indented and previous.spans[-1].text[-1] in ".!?"

    def block(self, lines: Sequence[TextLine]) -> Block:
        page = self._page
        spans = [span for line in lines for span in line.spans]
        box = source_box(spans)
        marker = self._markers[lines[0]]
        is_spaced = len(spans) > len(lines) and any(map(self._has_columns, lines))
        if not is_spaced and not is_bullet(marker) and (level := self._heading_level(lines, spans)):
            self._list_indents.clear()
            return Heading(page.block_lines(spans), box=box, level=level)
        is_wrapped = all(map(self._is_full, lines[:-1]))
        if marker and not is_spaced:
            first = spans[0]
            rest = page.split(first, [first.start + 1])[1:] if first.word_count > 1 else []
            return ListItem(
                page.block_lines(rest + spans[1:]),
                box=box,
                marker="-" if is_bullet(marker) and marker not in _MEANINGFUL_BULLETS else marker,
                level=self._list_level(first.left),
                is_wrapped=is_wrapped,
            )
        self._list_indents.clear()
        if is_spaced:
            return Preformatted(page.block_lines(spans), box=box, source=self._spaced_text(lines))
        return Paragraph(page.block_lines(spans), box=box, is_wrapped=is_wrapped)

    def _size(self, line: TextLine) -> float:
        """Return the height of the first or the last word, so that one tall symbol or initial does not count.

        Text that is no larger than usual has the size 1.
        """
        if line.bottom - line.top < self._heading_size:
            return 1
        first = line.spans[0].start
        last = line.spans[-1].end - 1
        page = self._page
        return max(min(page.bottoms[first] - page.tops[first], page.bottoms[last] - page.tops[last]), 1)

    def _is_full(self, line: TextLine) -> bool:
        is_long = line.spans[-1].end - line.spans[0].start >= _MIN_WRAPPED_WORDS
        return is_long and line.right > self._right - _SHORT_LINE

    def _is_all_bold(self, line: TextLine) -> bool:
        order = self._page.order
        is_bold = self._is_bold
        return is_bold is not None and is_bold(order[line.spans[-1].end - 1]) and is_bold(order[line.spans[0].start])

    def _marker(self, line: TextLine) -> str:
        first = line.spans[0]
        word = self._page.texts[first.start]
        if len(word) > _MAX_MARKER_LENGTH:
            return ""
        is_marker = _NUMBERED.fullmatch(word) if word[-1] in ".)" else is_bullet(word)
        if not is_marker or (first.word_count == 1 and len(line.spans) == 1):
            return ""
        may_be_minus = word in _DASHES and self._page.texts[first.start + 1].lstrip("$€£")[:1].isdigit()
        return "" if may_be_minus else word

    def _has_columns(self, line: TextLine) -> bool:
        """The gap after a marker or a section's number is only an indent."""
        spans = line.spans
        is_label = spans[0].word_count == 1 and (self._markers[line] or spans[0].text.replace(".", "").isdigit())
        return any(right.left - left.right > _MIN_COLUMN_GAP for left, right in pairwise(spans[bool(is_label) :]))

    def _heading_level(self, lines: Sequence[TextLine], spans: Sequence[Span]) -> int:
        if len(lines) > _MAX_HEADING_LINES or sum([span.word_count for span in spans]) > _MAX_HEADING_WORDS:
            return 0
        text = "".join([span.text for span in spans])
        if 2 * sum(map(str.isalpha, text)) < len(text) and not text[0].isalpha():
            return 0
        size = min([self._sizes[line] for line in lines])
        if size >= _TITLE_SIZE:
            return 1
        if text[-1] in ".,;":
            return 0
        if size >= self._heading_size:
            return 2
        return 3 if all(map(self._is_all_bold, lines)) else 0

    def _list_level(self, left: float) -> int:
        indents = self._list_indents
        while indents and indents[-1] > left - _MIN_INDENT:
            indents.pop()
        indents.append(left)
        return len(indents)

    def _spaced_text(self, lines: Sequence[TextLine]) -> str:
        left = min([line.left for line in lines])
        rows = []
        for line in lines:
            row = ""
            for span in line.spans:
                spaces = min(round((span.left - left) / _CHARACTER_WIDTH) - len(row), _MAX_SPACES)
                row += " " * max(spaces, 2 if row else 0) + self._page.text_of(span)
            rows.append(row)
        return "\n".join(rows)
