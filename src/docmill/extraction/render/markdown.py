"""The Markdown output: CommonMark, with GitHub's tables. Nothing in a document's text can turn into markup."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from textwrap import dedent
from typing import NamedTuple

from docmill.extraction.blocks import Block, Heading, ListItem, Paragraph, Preformatted, Table, without_empty_places
from docmill.extraction.model import Extraction, Page, embedded_files
from docmill.extraction.render.blocks import has_words
from docmill.extraction.tables.continuation import join_parts, table_parts, table_places

_RULE = "---"
_LINE_BREAK = "  \n"
_MAX_HEADING_LEVEL = 6
# An underscore inside a word and an ampersand that begins no entity mean nothing, and are common in references.
# The pattern begins with one set of characters, since the search for that is fast.
_INLINE_MARKUP = re.compile(r"[\\`*\[\]<|~$_&](?:(?<![_&])|(?<=_)(?:(?<![^\W_]_)|(?![^\W_]))|(?<=&)(?=#?\w+;))")
_BLOCK_MARKUP = re.compile(r"^(?:[0-9]+(?=[.)](?:\s|$))|(?=[#>=:]|[-+](?![0-9])))")
_CELL_GAP = re.compile(r"\S {2,}\S")
_NUMBER_MARKER = re.compile(r"(0|[1-9][0-9]{0,8})([.)])")


class _OpenItem(NamedTuple):
    """A list item that later ones may follow or stand inside. `text_offset` is the column where its text begins."""

    level: int
    marker: str
    text_offset: int


def render_markdown(result: Extraction, file_name: str) -> Iterator[bytes]:
    """Yield the pages, with a rule between each two. Each embedded file follows under a heading with its path."""
    for index, part in enumerate(_parts(result)):
        yield (f"\n{part}\n" if index else f"{part}\n").encode(errors="replace")


def _parts(result: Extraction) -> Iterator[str]:
    yield from _pages(result.pages)
    for index, (path, child) in enumerate(embedded_files(result)):
        if index or result.pages:
            yield _RULE
        yield _heading(f"Attachment: {path}", 1)
        if child.error:
            yield _paragraph(f"Not read: {child.error}")
        yield from _pages(child.pages)


def _pages(pages: Sequence[Page]) -> Iterator[str]:
    for index, blocks in enumerate(_with_whole_tables(pages)):
        if index:
            yield _RULE
        yield from _blocks(block for block in blocks if block and has_words(block))


def _with_whole_tables(pages: Sequence[Page]) -> list[list[Block | None]]:
    """Move the rest of a table to the page where it begins, unless the rest has a caption of its own to stand under."""
    by_page: list[list[Block | None]] = [list(page.blocks) for page in pages]
    for first, *others in table_parts(pages, split_at_captions=True):
        if others:
            whole = join_parts([pages[page].tables[table] for page, table in (first, *others)])
            by_page[first.page][table_places(pages[first.page])[first.table]] = whole
            for page, table in others:
                by_page[page][table_places(pages[page])[table]] = None
    return by_page


def _blocks(blocks: Iterable[Block]) -> Iterator[str]:
    for kind, neighbours in groupby(blocks, type):
        group = list(neighbours)
        if kind is ListItem:
            yield _list([block for block in group if isinstance(block, ListItem)])
        elif kind is Preformatted:
            yield from _spaced_text(block.text for block in group if isinstance(block, Preformatted))
        else:
            yield from map(_block, group)


def _block(block: Block) -> str:
    if isinstance(block, Table):
        has_spans = any(cell.row_span > 1 or cell.column_span > 1 for cell in block.cells)
        return _html_table(block) if has_spans else _table(block)
    if isinstance(block, Heading):
        return _heading(block.text, block.level)
    return _paragraph(block.text, is_wrapped=isinstance(block, Paragraph) and block.is_wrapped)


def _spaced_text(paragraphs: Iterable[str]) -> Iterator[str]:
    """Paragraphs with columns go into a code block, where spaces keep their width."""
    for is_aligned, group in groupby(filter(str.strip, paragraphs), lambda text: bool(_CELL_GAP.search(text))):
        if is_aligned:
            text = dedent("\n\n".join(group)).strip("\n")
            fence = "`" * (1 + max(map(len, ["``", *re.findall("`+", text)])))
            yield f"{fence}\n{text}\n{fence}"
        else:
            yield from map(_paragraph, group)


def _escaped(text: str) -> str:
    return _INLINE_MARKUP.sub(_with_backslash, text)


def _with_backslash(match: re.Match[str]) -> str:
    return "\\" + match[0]


def _escaped_start(line: str) -> str:
    markup = _BLOCK_MARKUP.match(line)
    return f"{markup[0]}\\{line[markup.end() :]}" if markup else line


def _paragraph(text: str, indent: int = 0, *, is_wrapped: bool = False) -> str:
    """Wrapped lines get soft breaks, so that they flow where the Markdown is shown."""
    lines = filter(None, map(str.strip, _escaped(text).splitlines()))
    line_break = "\n" if is_wrapped else _LINE_BREAK
    return (line_break + " " * indent).join(map(_escaped_start, lines))


def _heading(text: str, level: int) -> str:
    title = _escaped(" ".join(text.split())).replace("#", r"\#")
    return f"{'#' * min(level, _MAX_HEADING_LEVEL)} {title}"


def _list(items: Sequence[ListItem]) -> str:
    """A label that Markdown lacks, such as "b)", or would renumber, stays in the text after a bullet."""
    lines: list[str] = []
    open_items: list[_OpenItem] = []
    for item in items:
        previous = None
        while open_items and open_items[-1].level >= item.level:
            previous = open_items.pop()
        indent = open_items[-1].text_offset if open_items else 0
        is_kept = item.marker == "-" or _keeps_number(item.marker, previous, is_first=not lines)
        marker = item.marker if is_kept else "-"
        text_offset = indent + len(marker) + 1
        text = _paragraph(
            item.text if is_kept else f"{item.marker} {item.text}", text_offset, is_wrapped=item.is_wrapped
        )
        lines.append(f"{' ' * indent}{marker} {text}")
        open_items.append(_OpenItem(item.level, marker, text_offset))
    return "\n".join(lines)


def _keeps_number(marker: str, previous: _OpenItem | None, *, is_first: bool) -> bool:
    """Markdown counts on from a list's first number, and a list straight after other text must begin with 1."""
    number = _NUMBER_MARKER.fullmatch(marker)
    if number is None:
        return False
    if previous and previous.marker.endswith(number[2]):
        return previous.marker == f"{int(number[1]) - 1}{number[2]}"
    return is_first or number[1] == "1"


def _table(table: Table) -> str:
    """The first row is the header, which Markdown demands."""
    texts = {(cell.row, cell.column): text for cell in table.cells if (text := cell.text.strip())}
    places = {column: place for place, column in enumerate(sorted({column for _, column in texts}))}
    rows = {row: [""] * len(places) for row in sorted({row for row, _ in texts})}
    for (row, column), text in texts.items():
        rows[row][places[column]] = _escaped(text).replace("\n", "<br>")
    header, *body = rows.values()
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, [_RULE] * len(places), *body])


def _html_table(table: Table) -> str:
    """Only HTML can say that a cell spans others. Rows and columns in which no cell begins are left out."""
    table = without_empty_places(Table(tuple(cell for cell in table.cells if cell.text.strip())))
    header_rows = table.header_rows
    tags = ["th"] * header_rows + ["td"] * (table.row_count - header_rows)
    width = table.column_count
    grid = [[f"<{tag}></{tag}>"] * width for tag in tags]
    for cell in table.cells:
        spans = ""
        if cell.row_span > 1 or cell.column_span > 1:
            spans += f' rowspan="{cell.row_span}"' if cell.row_span > 1 else ""
            spans += f' colspan="{cell.column_span}"' if cell.column_span > 1 else ""
            for row in grid[cell.row : cell.row + cell.row_span]:
                row[cell.column : cell.column + cell.column_span] = [""] * cell.column_span
        tag = "th" if cell.is_header else "td"
        # A pipe is escaped too, so that nothing takes these lines for a table of the other kind.
        text = cell.text.strip().replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("|", "&#124;")
        text = "<br>".join(text.splitlines())
        grid[cell.row][cell.column] = f"<{tag}{spans}>{text}</{tag}>"
    return "\n".join(["<table>", *[f"<tr>{''.join(row)}</tr>" for row in grid], "</table>"])
