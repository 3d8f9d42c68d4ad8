"""Plain text from blocks, for formats that state their structure and need no layout analysis."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence

from docmill.extraction.blocks import Block, Cell, ListItem, Table

_CELL_GAP = "  "  # Two spaces always mean a new cell, as in the text of a PDF.
_LIST_INDENT = "  "
_MAX_COLUMN_WIDTH = 200  # A wider cell moves the rest of its own line. Otherwise one note would pad every row.


def blocks_to_text(blocks: Iterable[Block]) -> str:
    """Every line ends with a line feed. A blank line stands between two blocks, except between list items."""
    lines: list[str] = []
    previous: Block | None = None
    for block in blocks:
        if not has_words(block):
            continue
        if previous and not (isinstance(previous, ListItem) and isinstance(block, ListItem)):
            lines.append("")
        lines += _lines(block)
        previous = block
    return "".join(f"{line}\n" for line in lines)


def has_words(block: Block) -> bool:
    return any(part.text.strip() for part in (block.cells if isinstance(block, Table) else [block]))


def _lines(block: Block) -> list[str]:
    if isinstance(block, Table):
        return _table_lines([cell for cell in block.cells if cell.text.strip()])
    lines = block.text.split("\n")
    if isinstance(block, ListItem):
        marker = f"{_LIST_INDENT * (block.level - 1)}{block.marker} "
        return [marker + lines[0], *((" " * len(marker) + line).rstrip() for line in lines[1:])]
    return lines


def _table_lines(cells: Sequence[Cell]) -> list[str]:
    """Align the columns on the left. Empty rows and columns take no room."""
    texts = [cell.text.split("\n") for cell in cells]
    offsets = _column_offsets(cells, texts)
    lines: dict[tuple[int, int], str] = {}  # The key is a row, and a line within that row.
    for cell, cell_lines in zip(cells, texts, strict=True):
        for index, text in enumerate(cell_lines):
            if text:
                before = lines.get((cell.row, index))
                lines[cell.row, index] = (before + _CELL_GAP if before else "").ljust(offsets[cell.column]) + text
    return [lines[key] for key in sorted(lines)]


def _column_offsets(cells: Sequence[Cell], texts: Sequence[list[str]]) -> dict[int, int]:
    """Start each column to the right of every cell that ends before it."""
    widths: dict[tuple[int, int], int] = defaultdict(int)  # The key is the column after a cell, and the cell's first.
    columns = sorted({cell.column for cell in cells})
    cells_in_row = Counter(cell.row for cell in cells)
    for cell, cell_lines in zip(cells, texts, strict=True):
        span = (cell.column + cell.column_span, cell.column)
        width = max(map(len, cell_lines))
        is_title = cell.column == columns[0] and cells_in_row[cell.row] == 1  # It may run on over the other columns.
        widths[span] = max(widths[span], 0 if is_title or width > _MAX_COLUMN_WIDTH else width)
    spans = deque(sorted(widths))
    offsets: dict[int, int] = {}
    offset = 0
    for column in columns:
        while spans and spans[0][0] <= column:
            end, first = spans.popleft()
            offset = max(offset, offsets[first] + widths[end, first] + len(_CELL_GAP))
        offsets[column] = offset
    return offsets
