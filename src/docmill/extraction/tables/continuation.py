"""Joins the parts of a table that goes on over several pages. It runs in the caller's process, without NumPy."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from docmill.extraction.blocks import Block, Cell, Table
from docmill.extraction.tables.captions import is_caption

if TYPE_CHECKING:
    from docmill.extraction.model import Page

_MARGIN = 0.1  # Of the page's height. Running headers and footers stand within it.
_LOWER_PART = 0.6  # Of the page's height. A table that ends higher up did not run out of room.
_MAX_SHORT_WORDS = 12  # A page's number or a note that the table goes on has no more words.
_MAX_PAGE_DIGITS = 4
_DIGITS = re.compile(r"\d+")
_PAGE_NUMBER = re.compile(r"([1-9]\d{0,3})(?:/\d+|\(\d+\))?")
_CONTINUED = (  # It is compiled on first use, which most files never come to.
    r"\b(?:continued|cont(?:'d|d)?\.|carried|brought|forts|fortsetzung|übertrag|transport|overført|suite|vervolg|jatkuu"
    r"|ciąg dalszy|pokračování|(?:page|seite|sida|side|sivu|pagina|blad|strona|strana):? \d)"
)


class Link(NamedTuple):
    """Which of a page's tables goes on, and which of the next page's tables is its rest."""

    upper: int
    lower: int


class Part(NamedTuple):
    """Where a part of a table is: an index of the pages, and one of that page's tables."""

    page: int
    table: int


def find_link(previous: "Page", page: "Page") -> Link | None:
    """Find the table that goes on from the previous page.

    Its two parts have the same columns, and only running headers, footers and notes such as "continued" lie between
    them. Those may be tables too, as a letterhead and a footer with bank details often are.
    """
    uppers = _tables_with_boxes(previous)
    lowers = _tables_with_boxes(page)
    if page.number != previous.number + 1 or not (uppers and lowers):
        return None
    upper = len(uppers) - 1
    lower = 0
    while upper > 0 and _is_repeated_on(page, uppers[upper]):
        upper -= 1
    while lower < len(lowers) - 1 and _is_repeated_on(previous, lowers[lower]):
        lower += 1
    return Link(upper, lower) if _continues(uppers[upper], lowers[lower], previous, page) else None


def table_parts(pages: Sequence["Page"], *, split_at_captions: bool = False) -> list[list[Part]]:
    """Return the parts of each table. With `split_at_captions`, a part with a caption counts as a new table."""
    tables: list[list[Part]] = []
    on_previous: list[list[Part]] = []
    for index, page in enumerate(pages):
        places = table_places(page)
        link = find_link(pages[index - 1], page) if index else None
        if link and split_at_captions and any(is_caption(block.text) for block in page.blocks[: places[link.lower]]):
            link = None
        on_page = []
        for number in range(len(places)):
            if link and number == link.lower:
                parts = on_previous[link.upper]
            else:
                parts = []
                tables.append(parts)
            parts.append(Part(index, number))
            on_page.append(parts)
        on_previous = on_page
    return tables


def table_places(page: "Page") -> list[int]:
    """Return where each of the page's tables is among its blocks."""
    return [place for place, block in enumerate(page.blocks) if isinstance(block, Table) and block.cells]


def whole_tables(pages: Sequence["Page"]) -> Iterator[Table]:
    """Yield each table once, with the rows from all its pages."""
    by_page = [page.tables for page in pages]
    for parts in table_parts(pages):
        yield join_parts([by_page[part.page][part.table] for part in parts])


def join_parts(parts: Sequence[Table]) -> Table:
    """Put the parts below each other, without the headers that they repeat."""
    first, *others = parts
    if not others:
        return first
    widest = max(parts, key=_column_count)
    cells = _in_columns_of(first, widest)
    row_pages = list(first.row_pages)
    for part in others:
        skipped = part.header_rows if _repeats_header(first, part) else 0
        shift = len(row_pages) - skipped
        body = [cell for cell in _in_columns_of(part, widest) if cell.row >= skipped]
        cells += [replace(cell, row=cell.row + shift, is_header=False) for cell in body]
        row_pages += part.row_pages[skipped:]
    return replace(first, cells=tuple(cells), row_pages=tuple(row_pages))


def _tables_with_boxes(page: "Page") -> list[Table]:
    """An office file's tables have no boxes, and never go on to another page."""
    return [block for block in page.blocks if isinstance(block, Table) and block.box]


def _continues(upper: Table, lower: Table, previous: "Page", page: "Page") -> bool:
    assert upper.box
    assert lower.box
    is_repeated = _repeats_header(upper, lower)
    if not is_repeated and (upper.box[3] < _LOWER_PART * previous.height or _has_header(lower)):
        return False
    if not _column_places(*sorted((upper, lower), key=_column_count)):
        return False
    before = [block for block in page.blocks if block.box and block.box[3] <= lower.box[1]]
    after = [block for block in previous.blocks if block.box and block.box[1] >= upper.box[3]]
    if is_repeated and any(_says_continued(block) and not _is_in_margin(block, page) for block in before):
        return True
    return _are_running_text(before, page, previous) and _are_running_text(after, previous, page)


def _header(table: Table) -> list[list[str]]:
    return [cell.text.split() for cell in table.cells if cell.is_header]


def _repeats_header(upper: Table, lower: Table) -> bool:
    return bool(header := _header(lower)) and header == _header(upper)


def _has_header(lower: Table) -> bool:
    """In a table of plain text the first row passes for a header, so only one above numbers counts."""
    last = max([cell.column for cell in lower.cells])
    has_digits = [bool(_DIGITS.search(cell.text)) for cell in lower.cells if cell.column == last]
    return bool(lower.header_rows) and not has_digits[0] and any(has_digits)


def _column_count(table: Table) -> int:
    return table.column_count


def _column_places(narrow: Table, wide: Table) -> Sequence[int]:
    """Return which of the wide table's columns each of the narrow one's is, or nothing if they do not line up.

    A part with no header of its own lacks the columns that are empty on its page. Facing pages have different
    margins, so columns are also measured from the table's left side.
    """
    ours = _column_extents(narrow.cells)
    theirs = _column_extents(wide.cells)
    count = narrow.column_count
    for shift in (0.0, wide.box[0] - narrow.box[0]) if narrow.box and wide.box else ():
        overlapped = {
            column: [other for other, (start, end) in theirs.items() if start < right + shift and left + shift < end]
            for column, (left, right) in ours.items()
        }
        if count == wide.column_count:
            if all(column in overlapped[column] for column in ours.keys() & theirs.keys()):
                return range(count)
        elif 2 * count > wide.column_count and all(len(others) == 1 for others in overlapped.values()):
            places = sorted({others[0] for others in overlapped.values()})
            if len(places) == count:
                return places
    return ()


def _in_columns_of(part: Table, widest: Table) -> list[Cell]:
    if part.column_count == widest.column_count or not (places := _column_places(part, widest)):
        return list(part.cells)
    cells = []
    for cell in part.cells:
        first = places[cell.column]
        last = places[cell.column + cell.column_span - 1]
        cells.append(replace(cell, column=first, column_span=last - first + 1))
    return cells


def _column_extents(cells: Sequence[Cell]) -> dict[int, tuple[float, float]]:
    extents: dict[int, tuple[float, float]] = {}
    for cell in cells:
        if cell.box and cell.column_span == 1:
            left, right = extents.get(cell.column, (cell.box[0], cell.box[2]))
            extents[cell.column] = (min(left, cell.box[0]), max(right, cell.box[2]))
    return extents


def _are_running_text(blocks: Sequence[Block], page: "Page", other: "Page") -> bool:
    """Tell whether each block has the page's number, says that the table goes on, or is on the other page too."""
    return all(
        (_is_in_margin(block, page) and _has_only_page_number(block, other))
        or _says_continued(block)
        or _is_repeated_on(other, block)
        for block in blocks
    )


def _has_only_page_number(block: Block, other: "Page") -> bool:
    """A date or a document's number is longer than a page's number, and must be on the other page too."""
    numbers = [word for word in block.text.split() if _DIGITS.search(word)]
    return bool(numbers) and all(
        sum(map(str.isdigit, word)) <= _MAX_PAGE_DIGITS or word in other.text for word in numbers
    )


def _is_repeated_on(page: "Page", block: Block) -> bool:
    """Only a page's number may differ. Another date or total shows that the next invoice or statement has begun."""
    ours = _wording(block, page.number + 1)
    size = _size(block)
    return any(_size(other) == size and _wording(other, page.number + 1) == ours for other in page.blocks)


def _size(block: Block) -> int:
    """Blocks of different sizes need not be compared."""
    return len(block.cells) if isinstance(block, Table) else block.text.count("\n")


def _wording(block: Block, last_page: int) -> list[str]:
    """Return the words, without those that may be a page's number."""
    return [word for word in block.text.split() if not _is_page_number(word, last_page)]


def _is_page_number(word: str, last_page: int) -> bool:
    number = _PAGE_NUMBER.fullmatch(word)
    return number is not None and int(number[1]) <= last_page


def _says_continued(block: Block) -> bool:
    return re.search(_CONTINUED, " ".join(block.text.lower().split()[-_MAX_SHORT_WORDS:])) is not None


def _is_in_margin(block: Block, page: "Page") -> bool:
    _, top, _, bottom = block.box or (0, 0, 0, 0)
    return not is_caption(block.text) and (bottom < _MARGIN * page.height or top > (1 - _MARGIN) * page.height)
