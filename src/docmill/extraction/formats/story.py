"""A story is one flow of text in a word processor's document: its body, a header, a note or a text box."""

from collections.abc import Iterable, Sequence

from docmill.extraction.blocks import Block
from docmill.extraction.formats.block_writer import BlockWriter, rows_by_edges, table_blocks


class Story:
    """Builds the blocks of RTF and DOC, which tell only at a paragraph's end whether it stands in a table."""

    def __init__(self) -> None:
        self.marker = ""  # The open paragraph's label, if it is a list item.
        self._body = BlockWriter()
        self._cell = BlockWriter()
        self._cells: list[list[Block]] = []
        self._rows: list[tuple[list[list[Block]], Sequence[int]]] = []
        self._runs: list[str] = []
        self._anchored: list[Block] = []

    def write(self, text: str) -> None:
        self._runs.append(text)

    def anchor(self, blocks: Iterable[Block]) -> None:
        self._anchored += blocks

    def end_paragraph(self, *, is_in_table: bool = False, heading: int = 0, level: int = 1) -> None:
        if not is_in_table:
            self._end_table()
        writer = self._cell if is_in_table else self._body
        writer.write("".join(self._runs))
        writer.anchor(self._anchored)
        writer.end_paragraph(heading=heading, marker=self.marker, level=level)
        self.marker = ""
        self._runs.clear()
        self._anchored.clear()

    def end_cell(self) -> None:
        self._cells.append(self._cell.finish())
        self._cell = BlockWriter()

    def end_row(self, edges: Sequence[int]) -> None:
        """`edges` are the row's left edge and each cell's right edge, in twips."""
        if self._cells:
            self._rows.append((self._cells, edges))
            self._cells = []

    def finish(self) -> list[Block]:
        self.end_paragraph()
        return self._body.finish()

    def _end_table(self) -> None:
        unfinished_cell = self._cell.finish()
        self.end_row(())
        if self._rows or unfinished_cell:
            self._body.add([*table_blocks(rows_by_edges(self._rows)), *unfinished_cell])
            self._rows = []
            self._cell = BlockWriter()


def assemble(
    headers: Iterable[Sequence[Block]], body: list[Block], notes: list[Block], footers: Iterable[Sequence[Block]]
) -> list[Block]:
    """Put a document's stories in order. A header or a footer that several sections repeat is given once."""
    return [*_distinct(headers), *body, *notes, *_distinct(footers)]


def _distinct(stories: Iterable[Sequence[Block]]) -> list[Block]:
    return [block for story in dict.fromkeys(map(tuple, stories)) for block in story]
