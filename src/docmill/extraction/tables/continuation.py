"""Joins the parts of a table that goes on over several pages. It runs in the caller's process, without NumPy."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from docmill.extraction.blocks import Block, Cell, Table
from docmill.extraction.tables.captions import is_caption

if TYPE_CHECKING:
    from docmill.extraction.model import Page

_MARGIN = 0.1  # Of the page's height. Running headers and footers stand within it.
_LOWER_PART = 0.6  # Of the page's height. A table that ends higher up did not run out of room.
_MAX_SHORT_WORDS = 12  # A page's number or a note that the table goes on has no more words.
_DIGITS = re.compile(r"\d+")
_CONTINUED = (  # It is compiled on first use, which most files never come to.
    r"\b(?:continued|cont(?:'d|d)?\.|carried|brought|forts|fortsetzung|übertrag|transport|overført|suite|vervolg|jatkuu"
    r"|ciąg dalszy|pokračování|(?:page|seite|sida|side|sivu|pagina|blad|strona|strana):? \d)"
)


def continues(previous: "Page", page: "Page") -> bool:
    """Tell whether the page's first table is the rest of the previous page's last one.

    The two have the same columns, and only running headers, footers and notes such as "continued" lie between them.
    """
    upper = next((block for block in reversed(previous.blocks) if isinstance(block, Table)), None)
    lower = next((block for block in page.blocks if isinstance(block, Table)), None)
    if page.number != previous.number + 1 or not (upper and lower):
        return False
    if not (upper.box and lower.box) or upper.column_count != lower.column_count or not _are_aligned(upper, lower):
        return False
    is_repeated = _repeats_header(upper, lower)
    if not is_repeated and (upper.box[3] < _LOWER_PART * previous.height or _has_other_header(upper, lower)):
        return False
    before = [block for block in page.blocks if block.box and block.box[3] <= lower.box[1]]
    after = [block for block in previous.blocks if block.box and block.box[1] >= upper.box[3]]
    if any(_says_continued(block) and not _is_in_margin(block, page) for block in before) and is_repeated:
        return True
    return _are_running_text(before, page, previous) and _are_running_text(after, previous, page)


def has_caption(blocks: Sequence[Block]) -> bool:
    """Tell whether one of the blocks above a table is its caption."""
    return any(is_caption(block.text) for block in blocks)


def whole_tables(pages: Sequence["Page"]) -> Iterator[Table]:
    """Yield each table once, with the rows from all its pages and without the headers that those repeat."""
    parts: list[Table] = []
    for index, page in enumerate(pages):
        for place, table in enumerate(page.tables):
            if parts and not (index > 0 and place == 0 and continues(pages[index - 1], page)):
                yield join_parts(parts)
                parts = []
            parts.append(table)
    if parts:
        yield join_parts(parts)


def join_parts(parts: Sequence[Table]) -> Table:
    first = parts[0]
    if len(parts) == 1:
        return first
    cells = list(first.cells)
    row_pages = list(first.row_pages)
    for part in parts[1:]:
        skipped = part.header_rows if _repeats_header(first, part) else 0
        shift = len(row_pages) - skipped
        cells += [replace(cell, row=cell.row + shift, is_header=False) for cell in part.cells if cell.row >= skipped]
        row_pages += part.row_pages[skipped:]
    return replace(first, cells=tuple(cells), row_pages=tuple(row_pages))


def _header(table: Table) -> list[list[str]]:
    return [cell.text.split() for cell in table.cells if cell.is_header]


def _repeats_header(upper: Table, lower: Table) -> bool:
    return bool(header := _header(lower)) and header == _header(upper)


def _has_other_header(upper: Table, lower: Table) -> bool:
    """In a table of plain text the first row passes for a header, so only one above numbers counts."""
    last_column = [cell for cell in lower.cells if cell.column == lower.column_count - 1]
    has_digits = [bool(_DIGITS.search(cell.text)) for cell in last_column]
    return bool(lower.header_rows) and not _repeats_header(upper, lower) and not has_digits[0] and any(has_digits)


def _are_aligned(upper: Table, lower: Table) -> bool:
    """Facing pages have different margins, so columns are measured from the table's left side."""
    ours = _column_extents(upper.cells)
    theirs = _column_extents(lower.cells)
    shifts = (0.0, upper.box[0] - lower.box[0]) if upper.box and lower.box else ()
    shared = ours.keys() & theirs.keys()
    return any(
        all(
            ours[column][0] < theirs[column][1] + shift and theirs[column][0] + shift < ours[column][1]
            for column in shared
        )
        for shift in shifts
    )


def _column_extents(cells: Sequence[Cell]) -> dict[int, tuple[float, float]]:
    extents: dict[int, tuple[float, float]] = {}
    for cell in cells:
        if cell.box and cell.column_span == 1:
            left, right = extents.get(cell.column, (cell.box[0], cell.box[2]))
            extents[cell.column] = (min(left, cell.box[0]), max(right, cell.box[2]))
    return extents


def _are_running_text(blocks: Sequence[Block], page: "Page", other: "Page") -> bool:
    """Tell whether each block is a page's number, a note that the table goes on, or on the other page too."""
    others = {_wording(block) for block in other.blocks}
    return all(
        _wording(block) in others
        or _says_continued(block)
        or (_is_in_margin(block, page) and _DIGITS.search(block.text))
        for block in blocks
    )


def _wording(block: Block) -> str:
    return _DIGITS.sub("0", " ".join(block.text.split()))


def _says_continued(block: Block) -> bool:
    return re.search(_CONTINUED, " ".join(block.text.lower().split()[-_MAX_SHORT_WORDS:])) is not None


def _is_in_margin(block: Block, page: "Page") -> bool:
    _, top, _, bottom = block.box or (0, 0, 0, 0)
    return not is_caption(block.text) and (bottom < _MARGIN * page.height or top > (1 - _MARGIN) * page.height)
