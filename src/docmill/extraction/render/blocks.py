"""Plain text from blocks, for formats that state their structure and need no layout analysis."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from docmill.extraction.blocks import Block, Cell, ListItem, Table

_CELL_GAP = "  "  # Two spaces always mean a new cell, as in the text of a PDF.
_LIST_INDENT = "  "


def blocks_to_text(blocks: Iterable[Block]) -> str:
    """Every line ends with a line feed. A blank line stands between two blocks, except between list items."""
    lines: list[str] = []
    previous: Block | None = None
    for block in blocks:
        if not block.words:
            continue
        if previous and not (isinstance(previous, ListItem) and isinstance(block, ListItem)):
            lines.append("")
        lines += _lines(block)
        previous = block
    return "".join(f"{line}\n" for line in lines)


def _lines(block: Block) -> list[str]:
    if isinstance(block, Table):
        return _table_lines([cell for cell in block.cells if cell.words])
    lines = block.text.split("\n")
    if isinstance(block, ListItem):
        marker = f"{_LIST_INDENT * (block.level - 1)}{block.marker} "
        return [marker + lines[0], *((" " * len(marker) + line).rstrip() for line in lines[1:])]
    return lines


def _table_lines(cells: Sequence[Cell]) -> list[str]:
    """Align the columns on the left. Empty rows and columns take no room."""
    offsets = _column_offsets(cells)
    lines: dict[tuple[int, int], str] = {}  # The key is a row, and a line within that row.
    for cell in sorted(cells, key=lambda cell: cell.column):
        for index, text in enumerate(cell.text.split("\n")):
            if text:
                before = lines.get((cell.row, index))
                lines[cell.row, index] = (before + _CELL_GAP if before else "").ljust(offsets[cell.column]) + text
    return [lines[key] for key in sorted(lines)]


def _column_offsets(cells: Sequence[Cell]) -> dict[int, int]:
    """Start each column to the right of every cell that ends before it."""
    widths: dict[tuple[int, int], int] = defaultdict(int)  # The key is the column after a cell, and the cell's first.
    for cell in cells:
        span = (cell.column + cell.column_span, cell.column)
        widths[span] = max(widths[span], *map(len, cell.text.split("\n")))
    spans = deque(sorted(widths))
    offsets: dict[int, int] = {}
    offset = 0
    for column in sorted({cell.column for cell in cells}):
        while spans and spans[0][0] <= column:
            end, first = spans.popleft()
            offset = max(offset, offsets[first] + widths[end, first] + len(_CELL_GAP))
        offsets[column] = offset
    return offsets
