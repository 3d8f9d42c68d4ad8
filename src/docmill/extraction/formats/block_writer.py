"""Builds blocks from the runs of text, paragraph ends and tables that a parser meets in a document."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from docmill.extraction.blocks import (
    Block,
    Cell,
    Heading,
    ListItem,
    Paragraph,
    Preformatted,
    Table,
    TextLines,
    lines_from_text,
    printed_text,
)
from docmill.extraction.formats.superscript import resolve_superscripts
from docmill.extraction.render.blocks import blocks_to_text

_MAX_LEVEL = 9  # Word processors have no more levels of headings or lists.
_EDGE_TOLERANCE_TWIPS = 60  # Cells whose edges are within about a millimetre stand in one column.


class BlockCell(NamedTuple):
    """A table's cell as a document has it, with any blocks inside."""

    blocks: Sequence[Block]
    column: int
    column_span: int = 1
    row_span: int = 1
    is_header: bool = False


class BlockWriter:
    """Collects the blocks of a document's body, or of one cell, note or text box.

    People set out tables with the tab key, so neighbouring lines with tabs between their words become a table.
    """

    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._runs: list[str] = []
        self._anchored: list[Block] = []
        self._tabbed_lines: list[str] = []

    def write(self, text: str) -> None:
        """Add text to the open paragraph. A line feed breaks its line."""
        self._runs.append(text)

    def anchor(self, blocks: Iterable[Block]) -> None:
        """Add blocks that float beside the open paragraph, such as a text box. They follow that paragraph."""
        self._anchored += blocks

    def end_paragraph(self, *, heading: int = 0, marker: str = "", level: int = 1) -> bool:
        """End the paragraph, as a heading of that level or a list item if asked. Tell whether it had any text."""
        text = printed_text(resolve_superscripts("".join(self._runs))) if self._runs else ""
        self._runs.clear()
        has_text = bool(text.strip())
        if not has_text:
            self._end_tabbed_lines()
        elif heading > 0:
            self._append(Heading(_filled_lines(f"{marker} {text}"), level=min(heading, _MAX_LEVEL)))
        elif marker and "\t" not in text.strip():
            self._append(ListItem(_filled_lines(text), marker=marker, level=max(1, min(level, _MAX_LEVEL))))
        else:
            self._add_lines(f"{marker} {text}" if marker else text)
        for block in self._anchored:
            self._append(block)
        self._anchored.clear()
        return has_text

    def add(self, blocks: Iterable[Block]) -> None:
        """End the open paragraph, and add finished blocks."""
        self.anchor(blocks)
        self.end_paragraph()

    def finish(self) -> list[Block]:
        self.end_paragraph()
        self._end_tabbed_lines()
        return self._blocks

    def _append(self, block: Block) -> None:
        self._end_tabbed_lines()
        self._blocks.append(block)

    def _add_lines(self, text: str) -> None:
        if text.isprintable() and "   " not in text:  # Most paragraphs are one plain line.
            self._append(Paragraph(lines_from_text(text)))
            return
        for kind, lines in groupby(text.splitlines(), _kind_of_line):
            if kind == "tabbed":
                self._tabbed_lines += lines
            elif kind == "spaced":
                self._append(_preformatted("\n".join(line.expandtabs().rstrip() for line in lines)))
            elif kind == "plain":
                self._append(Paragraph(lines_from_text("\n".join(lines))))

    def _end_tabbed_lines(self) -> None:
        if not self._tabbed_lines:
            return
        rows = [line.rstrip().split("\t") for line in self._tabbed_lines]
        filled = [[text for text in row if text.strip()] for row in rows]
        if len(set(map(len, filled))) == 1 and len(set(map(len, rows))) > 1:
            rows = filled  # A short word needs more tabs than a long one to reach the same column.
        self._blocks.append(table_of_texts(rows))
        self._tabbed_lines.clear()


def table_of_texts(rows: Iterable[Sequence[str]]) -> Table:
    return Table(
        tuple(
            Cell(lines, row=row, column=column)
            for row, texts in enumerate(rows)
            for column, text in enumerate(texts)
            if (lines := lines_from_text(text)).text.strip()
        )
    )


def table_blocks(rows: Sequence[Sequence[BlockCell]]) -> list[Block]:
    """Make a table. Where it only frames a page, as it often does in mail, give what is inside it instead."""
    rows = [[cell for cell in row if cell.blocks] for row in rows]
    has_one_column = len({cell.column for row in rows for cell in row}) == 1
    blocks: list[Block] = []
    for is_frame, group in groupby(rows, lambda row: has_one_column or _holds_a_table(row)):
        if is_frame:
            blocks += [block for row in group for cell in row for block in cell.blocks]
        elif cells := tuple(_flat_cell(cell, number) for number, row in enumerate(group) for cell in row):
            blocks.append(Table(cells))
    return blocks


def rows_by_edges(rows: Sequence[tuple[Sequence[Sequence[Block]], Sequence[int]]]) -> list[list[BlockCell]]:
    """Find the columns of a table whose rows each have their own cell edges, in twips, beginning with the left one."""
    if len({len(cells) for cells, _ in rows}) == 1:
        return [_cells_in_order(cells) for cells, _ in rows]
    columns: dict[int, int] = {}
    column = -1
    column_start = float("-inf")
    for edge in sorted({edge for _, edges in rows for edge in edges}):
        if edge - column_start > _EDGE_TOLERANCE_TWIPS:
            column += 1
            column_start = edge
        columns[edge] = column
    placed: list[list[BlockCell]] = []
    for cells, edges in rows:
        if len(edges) <= len(cells):
            placed.append(_cells_in_order(cells))
            continue
        placed.append([])
        start = columns[edges[0]]
        for blocks, right in zip(cells, edges[1:], strict=False):
            span = max(1, columns[right] - start)
            placed[-1].append(BlockCell(blocks, start, span))
            start += span
    return placed


def preformatted_blocks(text: str) -> list[Block]:
    """Split plain text at its blank lines, and keep its spaces."""
    lines = (line.expandtabs().rstrip() for line in printed_text(text).splitlines())
    return [_preformatted("\n".join(group)) for is_filled, group in groupby(lines, bool) if is_filled]


def _cells_in_order(cells: Sequence[Sequence[Block]]) -> list[BlockCell]:
    return [BlockCell(blocks, column) for column, blocks in enumerate(cells)]


def _preformatted(source: str) -> Preformatted:
    source = source.replace("\xa0", " ")
    return Preformatted(lines_from_text(source), source=source)


def _kind_of_line(line: str) -> str:
    line = line.strip()
    if "\t" in line:
        return "tabbed"
    if re.search("[ \xa0]{3}", line):  # Typists put two spaces after a sentence, but more are meant to align.
        return "spaced"
    return "plain" if line else "blank"


def _filled_lines(text: str) -> TextLines:
    return lines_from_text("\n".join(filter(str.strip, text.splitlines())))


def _holds_a_table(row: Sequence[BlockCell]) -> bool:
    """A table of one row that stands beside other cells is only a part of their line."""
    tables = [block for cell in row for block in cell.blocks if isinstance(block, Table)]
    return any(len(row) == 1 or table.row_count > 1 for table in tables)


def _flat_cell(cell: BlockCell, row: int) -> Cell:
    first = cell.blocks[0]
    lines = (
        first.lines
        if len(cell.blocks) == 1 and isinstance(first, Paragraph)
        else _filled_lines(blocks_to_text(cell.blocks))
    )
    return Cell(
        lines,
        row=row,
        column=cell.column,
        row_span=cell.row_span,
        column_span=cell.column_span,
        is_header=cell.is_header,
    )
