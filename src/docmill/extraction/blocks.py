"""The structure of a page: headings, paragraphs, list items, tables and figures, each made of lines of words."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property

from docmill.extraction.words import Word

Box = tuple[float, float, float, float]
"""Left, top, right and bottom on the source page, in the same unit and from the same corner as its words' boxes."""

Line = tuple[Word, ...]

LEADER_ENDS = ("....", ". . . .", "……")

# A terminal's colour codes, control characters other than white space, soft hyphens, spaces of no width, and
# halves of surrogate pairs.
_UNPRINTED = "\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff]"


@dataclass(slots=True, unsafe_hash=True)
class TextLines:
    """Lines that are split into words only when they are gone through, which no text output needs."""

    text: str

    def __reduce__(self) -> tuple[type["TextLines"], tuple[str]]:
        return TextLines, (self.text,)  # Each cell crosses a pipe, and the default for slots is several times slower.

    def __iter__(self) -> Iterator[Line]:
        return (tuple(Word(word, 0.0, 0.0, 0.0, 0.0) for word in line.split()) for line in self.text.splitlines())


@dataclass(frozen=True)
class _Text:
    """Lines of words. `box` is None in a format that has no geometry, such as e-mail."""

    lines: tuple[Line, ...] | TextLines
    _: KW_ONLY
    box: Box | None = None

    @property
    def words(self) -> tuple[Word, ...]:
        """All words, in reading order."""
        return tuple(word for line in self.lines for word in line)

    @property
    def text(self) -> str:
        """The words, with a space between each two and a line feed between each two lines."""
        if isinstance(self.lines, TextLines):
            return self.lines.text
        return "\n".join([" ".join([word.text for word in line]) for line in self.lines])


@dataclass(frozen=True, kw_only=True)
class Heading(_Text):
    """A title. `level` is 1 for the most important kind."""

    level: int = 1


@dataclass(frozen=True, kw_only=True)
class Paragraph(_Text):
    """Running text, or any text that is none of the other blocks. `is_wrapped` lines end only for lack of room."""

    is_wrapped: bool = False


@dataclass(frozen=True, kw_only=True)
class Preformatted(Paragraph):
    """A paragraph whose spaces may align it, as in a text file. Its text is its `source`, with those spaces."""

    source: str

    @property
    def text(self) -> str:
        return self.source


@dataclass(frozen=True, kw_only=True)
class ListItem(_Text):
    """One item of a list. Its `marker`, such as "-" or "2.", is not among its words. `level` 1 is the outermost."""

    marker: str = "-"
    level: int = 1
    is_wrapped: bool = False


@dataclass(frozen=True, kw_only=True)
class Figure(_Text):
    """An image or a drawing. Its lines are its caption or its alternative text, and may be empty."""


@dataclass(frozen=True, kw_only=True)
class Cell(_Text):
    """One cell of a table. `row` and `column` count from 0, and name its top left corner if it spans several."""

    row: int
    column: int
    row_span: int = 1
    column_span: int = 1
    is_header: bool = False

    @property
    def text(self) -> str:
        """The words, line by line, without the row of dots that may lead the eye to the next cell."""
        text = self.lines.text if isinstance(self.lines, TextLines) else super().text
        return (text.rstrip(". …") or text) if text.endswith(LEADER_ENDS) else text


@dataclass(frozen=True)
class Table:
    """Cells, row by row and from left to right. Empty cells may be left out.

    `row_pages` has the number of the page that each row is on. If those differ, `box` is that of the first part.
    """

    cells: tuple[Cell, ...]
    _: KW_ONLY
    box: Box | None = None
    row_pages: tuple[int, ...] = field(default=(), repr=False)

    @cached_property
    def row_count(self) -> int:
        return max((cell.row + cell.row_span for cell in self.cells), default=0)

    @cached_property
    def column_count(self) -> int:
        return max((cell.column + cell.column_span for cell in self.cells), default=0)

    @property
    def header_rows(self) -> int:
        """How many of the first rows are the header."""
        body = min((cell.row for cell in self.cells if not cell.is_header), default=self.row_count)
        return body if any(cell.is_header and cell.row < body for cell in self.cells) else 0

    @property
    def rows(self) -> tuple[tuple[str, ...], ...]:
        """The cells' texts. A cell that spans several places stands in the first, and empty places have ""."""
        width = self.column_count
        rows = [[""] * width for _ in range(self.row_count)]
        for cell in self.cells:
            rows[cell.row][cell.column] = cell.text
        return tuple(map(tuple, rows))

    @property
    def text(self) -> str:
        """The rows, with a tab between each two cells and a line feed between each two rows."""
        return "\n".join(["\t".join([" ".join(text.split()) for text in row]) for row in self.rows])

    @property
    def words(self) -> tuple[Word, ...]:
        """All words, cell by cell."""
        return tuple(word for cell in self.cells for word in cell.words)


def without_empty_places(table: Table) -> Table:
    """Leave out the rows and columns in which no cell begins. A sheet can have a million between two cells."""
    rows = sorted({cell.row for cell in table.cells})
    columns = sorted({cell.column for cell in table.cells})
    if (len(rows), len(columns)) == (table.row_count, table.column_count):
        return table
    cells = []
    for cell in table.cells:
        row = bisect_left(rows, cell.row)
        column = bisect_left(columns, cell.column)
        row_span = bisect_left(rows, cell.row + cell.row_span) - row
        column_span = bisect_left(columns, cell.column + cell.column_span) - column
        cells.append(replace(cell, row=row, column=column, row_span=row_span, column_span=column_span))
    return replace(table, cells=tuple(cells))


Block = Heading | Paragraph | ListItem | Table | Figure


def lines_from_text(text: str) -> TextLines:
    """Split text into lines of words, for a format that has no geometry. Each side of such a word's box is 0."""
    if text.isascii() and text.isprintable():  # Most cells are one plain line.
        return TextLines(" ".join(text.split()))
    return TextLines("\n".join([" ".join(line.split()) for line in printed_text(text).splitlines()]))


def printed_text(text: str) -> str:
    """Drop the characters that show nothing, and join each letter with its accents."""
    if text.isascii() and text.isprintable():
        return text
    return unicodedata.normalize("NFC", re.sub(_UNPRINTED, "", text))
