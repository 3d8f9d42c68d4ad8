"""An invoice's text as lines with labels, and the places where a label's value may stand.

The aligned text is used rather than the words, because it is upright however the page was photographed, and because
formats with no geometry have it too. Two spaces end a cell.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from docmill.extraction.model import Page
from docmill.extraction.words import Word
from docmill.invoices.folding import fold
from docmill.invoices.labels import Labels, Term
from docmill.invoices.model import Alternative, Box, InvoiceField, Source

_CELL = re.compile(r"\S+(?: \S+)*")
# Between a label and its value: a remark in brackets, the label in a second language, and punctuation.
_SEPARATOR = re.compile(
    r"[.°]*(?: ?\([^()\d]{0,50}\)| ?/ ?[^\d:/ ](?: ?[^\d:/ ]){1,30}+(?= *:|  ))?(?:[ .:#=°*_|)]|-(?= ))*"
)
_MAX_LINES_BELOW = 2  # A line of another column may come between a label and the value below it.
_MAX_LINE_HEIGHTS_BELOW = 3.5
_MAX_WRAPPED_HEADER_LINES = 3
_MAX_LABELS_IN_LINE = 60  # Labels are compared with each other, and a text file may be one endless line.
_LEADER = re.compile(r"\.\.\.+")  # The dots that lead from a label to its value.
_REST_OF_CODE = re.compile(r"_[^\W_]")  # A word before it is a part of a value, as in "invoice_17".
_DIGIT = re.compile(r"\d")
_MAX_HEADING_SPACES = 5  # A longer cell is a sentence, and not several headings that stand close together.


class Geometry:
    """Where a page's words are in its text. Their boxes show the columns only on a digital page that is upright."""

    def __init__(self, page: Page) -> None:
        self.offsets = [word.offset for word in page.words]
        self.has_columns = page.method == "text" and bool(page.words) and _is_upright(page)


class Line:
    """A line that is not blank. `index` counts through all pages, and `offset` is its place in its page's text.

    `folded` is its text without case and accents, and `kinds` are those of all its labels. A cell is a run of words
    with single spaces between them.
    """

    __slots__ = ("_cells", "folded", "geometry", "index", "kinds", "labels", "offset", "page", "text")

    def __init__(self, page: Page, geometry: Geometry, index: int, offset: int, text: str, folded: str) -> None:
        self.page = page
        self.geometry = geometry
        self.index = index
        self.offset = offset
        self.text = text
        self.folded = folded
        self.labels: list[Label] = []
        self.kinds: frozenset[str] = frozenset()
        self._cells: list[Span] = []

    def cells(self) -> list["Span"]:
        if not self._cells:
            self._cells = [Span(self, *match.span()) for match in _CELL.finditer(self.folded)]
        return self._cells

    def cell_at(self, position: int) -> "Span":
        """Return the cell that has a character at this position."""
        before = self.folded.rfind("  ", 0, position)
        after = self.folded.find("  ", position)
        start = before + 2 if before >= 0 else int(self.folded[0] == " ")
        return Span(self, start, after if after >= 0 else len(self.folded))

    def has(self, *kinds: str) -> bool:
        return not self.kinds.isdisjoint(kinds)


class Span(NamedTuple):
    """A part of a line."""

    line: Line
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.line.text[self.start : self.end]

    @property
    def words(self) -> Sequence[Word]:
        line, start, end = self
        offsets = line.geometry.offsets
        first = bisect_right(offsets, line.offset + start) - 1
        return line.page.words[max(first, 0) : bisect_left(offsets, line.offset + end)]

    @property
    def box(self) -> Box | None:
        return box_around(self.words)

    @property
    def source(self) -> Source:
        return "ocr" if self.line.page.method == "ocr" or any(word.from_ocr for word in self.words) else "text"

    @property
    def is_doubtful(self) -> bool:
        return any(word.doubtful for word in self.words)

    def extent(self) -> tuple[float, float]:
        """The left and right sides: in points on a digital page that is upright, and otherwise in characters."""
        if self.line.geometry.has_columns and (words := self.words):
            return words[0].left, words[-1].right
        return self.start, self.end

    def field(self, value: str, label: "Span | None" = None) -> InvoiceField:
        """Return the value that stands here, as read or as doubtful."""
        words = self.words
        page = self.line.page
        source: Source = "ocr" if page.method == "ocr" or any(word.from_ocr for word in words) else "text"
        box = box_around(words)
        name = label.text if label else ""
        if any(word.doubtful for word in words):
            return InvoiceField(value, "doubtful", source, page.number, box, "It may be misread.", name)
        return InvoiceField(value, "read", source, page.number, box, "Nothing on the invoice confirms it.", name)

    def alternative(self, value: str) -> Alternative:
        return Alternative(value, self.source, self.line.page.number, self.box)


class Label(NamedTuple):
    """A label where it is printed."""

    line: Line
    start: int
    end: int
    term: Term

    @property
    def span(self) -> Span:
        return Span(self.line, self.start, self.end)

    @property
    def begins_cell(self) -> bool:
        """Whether no word or number stands before it in its cell, but for the same label in another language."""
        cell = self.line.cell_at(self.start)
        before = self.line.folded[cell.start : self.start]
        if before.rstrip().endswith("/") and (previous := self.previous) and previous.start == cell.start:
            return not previous.term.kinds.isdisjoint(self.term.kinds)
        return not any(map(str.isalnum, before))

    @property
    def previous(self) -> "Label | None":
        index = self.line.labels.index(self)
        return self.line.labels[index - 1] if index else None


class Place(NamedTuple):
    """Where a label's value may begin."""

    line: Line
    start: int
    is_below: bool


class InvoiceText:
    """The lines of one invoice's pages, and their labels by kind."""

    def __init__(self, pages: Sequence[Page], labels: Labels) -> None:
        self.pages = pages
        self.known = labels
        self.lines: list[Line] = []
        self._lines_by_page: list[list[Line]] = []
        self._by_kind: dict[str, list[Label]] = defaultdict(list)
        for page in pages:
            self._add_page(page, labels)

    def labels(self, *kinds: str) -> list[Label]:
        """Return the labels of these kinds, kind by kind and then in reading order."""
        return [label for kind in kinds for label in self._by_kind.get(kind, ())]

    def search(self, pattern: re.Pattern[str]) -> Iterator[tuple[Line, int]]:
        """Yield the line and the start of each match. One search of a page is quicker than one for each line."""
        for page, lines in zip(self.pages, self._lines_by_page, strict=True):
            for match in pattern.finditer(page.text):
                line = lines[bisect_right(lines, match.start(), key=attrgetter("offset")) - 1]
                yield line, match.start() - line.offset

    def following(self, line: Line, count: int) -> list[Line]:
        return [other for other in self.lines[line.index + 1 : line.index + 1 + count] if other.page is line.page]

    def preceding(self, line: Line, count: int) -> list[Line]:
        """Return the lines above on the same page, the nearest first."""
        return [
            other for other in reversed(self.lines[max(line.index - count, 0) : line.index]) if other.page is line.page
        ]

    def header_lines(self, header: Line) -> list[Line]:
        """Return a table's header with the lines that its names are wrapped onto, which have no digit."""
        wrapped = (self.preceding(header, _MAX_WRAPPED_HEADER_LINES), self.following(header, _MAX_WRAPPED_HEADER_LINES))
        above, below = (list(takewhile(lambda line: not _DIGIT.search(line.text), lines)) for lines in wrapped)
        return [*reversed(above), header, *below]

    def places(self, label: Label) -> Iterator[Place]:
        """Yield the place beside a label, and then the one below it if the label has a cell to itself."""
        line = label.line
        start = after_label(line, label.end)
        if start < len(line.text):
            yield Place(line, start, False)
        for later in line.labels:
            if later.start == start and "filler" in later.term.kinds and line.folded[start - 2 : start] != "  ":
                start = after_label(line, later.end)
                yield Place(line, start, False)
        cell = line.cell_at(label.start)
        ends_cell = start >= cell.end or "/" in line.folded[label.end : label.end + 3]
        heading = cell if ends_cell and label.begins_cell else label.span
        is_sentence = (
            not label.begins_cell and not cell.text.endswith(":") and cell.text.count(" ") > _MAX_HEADING_SPACES
        )
        is_heading = not is_sentence and (ends_cell or any(later.start == start for later in line.labels))
        if is_heading and (below := self.cell_below(heading)):
            yield Place(below.line, below.start, True)

    def wrapped_place(self, line: Line, end: int) -> Place | None:
        """Return where a sentence goes on if its line has nothing after `end`."""
        if len(line.text.rstrip()) > end or not (following := self.following(line, 1)):
            return None
        return Place(following[0], len(following[0].text) - len(following[0].text.lstrip()), False)

    def cell_below(self, heading: Span) -> Span | None:
        """Return the nearest cell under a heading that has a digit, unless a label of its own stands before it."""
        for line in self.following(heading.line, _MAX_LINES_BELOW):
            cell = best_overlap(heading, line.cells()) if _DIGIT.search(line.text) else None
            if cell and _DIGIT.search(cell.text):
                has_own_label = line.folded[: cell.start].rstrip().endswith(":")
                return None if has_own_label or _is_far_below(heading, cell) else cell
        return None

    def _add_page(self, page: Page, labels: Labels) -> None:
        text = page.text
        folded = _LEADER.sub(lambda match: " " * len(match[0]), fold(text))
        geometry = Geometry(page)
        first = len(self.lines)
        offset = 0
        for printed, plain in zip(text.split("\n"), folded.split("\n"), strict=True):
            if plain and not plain.isspace():
                self.lines.append(Line(page, geometry, len(self.lines), offset, printed, plain))
            offset += len(printed) + 1
        self._lines_by_page.append(self.lines[first:])
        lines = iter(self.lines[first:])
        line_end = -1
        for start, end, term in labels.find(folded, from_ocr=page.method != "text" or page.confidence < 1):
            while start > line_end:
                line = next(lines)
                line_end = line.offset + len(line.text)
            if len(line.labels) == _MAX_LABELS_IN_LINE or _REST_OF_CODE.match(folded, end):
                continue
            label = Label(line, start - line.offset, end - line.offset, term)
            line.labels.append(label)
            line.kinds |= term.kinds
            for kind in term.kinds:
                self._by_kind[kind].append(label)


def after_label(line: Line, end: int) -> int:
    """Return where a value would begin after a label that ends here."""
    match = _SEPARATOR.match(line.folded, end)
    return match.end() if match else end


def best_overlap(heading: Span, spans: Sequence[Span]) -> Span | None:
    """Return the span that shares most of its width with a heading, if any shares some."""
    left, right = heading.extent()
    best = None
    most = 0.0
    for span in spans:
        span_left, span_right = span.extent()
        shared = min(right, span_right) - max(left, span_left)
        if shared > most:
            best = span
            most = shared
    return best


def box_around(words: Sequence[Word]) -> Box | None:
    if not words:
        return None
    if len(words) == 1:
        return words[0][1:5]
    _, lefts, tops, rights, bottoms, _ = zip(*words, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _is_upright(page: Page) -> bool:
    first, last = (page.words[index] for index in (0, -1))
    long_word = next((word for word in page.words if len(word.text) > len("word")), first)
    return first.top <= last.top and long_word.right - long_word.left > long_word.bottom - long_word.top


def _is_far_below(heading: Span, cell: Span) -> bool:
    """Blank lines are not among the lines, so the next one may be far down the page."""
    above = heading.words
    below = cell.words
    if not above or not below or not heading.line.geometry.has_columns:
        return False
    return below[0].top - above[0].top > _MAX_LINE_HEIGHTS_BELOW * (above[0].bottom - above[0].top)
