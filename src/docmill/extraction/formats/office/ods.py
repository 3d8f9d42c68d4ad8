"""OpenDocument spreadsheets. Each sheet is a page. The file stores each cell's text as its author saw it."""

import re
from collections.abc import Iterator

from docmill.extraction.formats.office.odf_text import (
    OFFICE,
    STYLE,
    TABLE,
    TEXT,
    Document,
    OpenDocumentFormat,
    TextReader,
    count_of,
    is_collapsed,
    members,
)
from docmill.extraction.formats.office.package import Package
from docmill.extraction.formats.office.sheet import MAX_COLUMNS, NO_STORED_VALUE, Sheet
from docmill.extraction.formats.safe_xml import Element, local_name
from docmill.extraction.formats.structured import STRUCK_TEXT, Content
from docmill.extraction.render.blocks import blocks_to_text
from docmill.settings.extraction import Options

_VALUES = [OFFICE + name for name in ("string-value", "value", "date-value", "time-value", "boolean-value")]
_SIGN = re.compile(r"[-−–(<▲△]|\b[CD]R\b", re.IGNORECASE)  # Accountants have several ways to mark a negative amount.
_PAGE_FIELDS = [
    TEXT + name for name in ("page-number", "page-count", "sheet-name", "date", "time", "title", "file-name")
]


class OdsFormat(OpenDocumentFormat):
    """ODS, and its templates."""

    name = "ODS"
    media_type = b"application/vnd.oasis.opendocument.spreadsheet"
    marker = b"mimetype" + media_type

    def read_package(self, package: Package, options: Options) -> Iterator[Content]:
        document = Document(package)
        for table in document.root.iterfind(f"{OFFICE}body/{OFFICE}spreadsheet/{TABLE}table"):
            sheet = Sheet(table.get(f"{TABLE}name", ""), options)
            style = ("table", table.get(f"{TABLE}style-name"))
            if style not in document.hidden_styles or sheet.content.keeps_hidden("sheet"):
                reader = TextReader(document, sheet.content)
                _read_columns(table, sheet)
                _read_rows(table, document, reader, sheet)
                for shapes in table.iterchildren(f"{TABLE}shapes"):
                    sheet.notes += reader.read(shapes)
                sheet.notes += reader.notes
                if style in document.styles:
                    _read_margins(
                        document.master_pages.get(document.styles[style].get(f"{STYLE}master-page-name")), sheet
                    )
            yield sheet.finish()


def _read_columns(table: Element, sheet: Sheet) -> None:
    start = 0
    for element in members(table, "table-column"):
        end = start + count_of(element, "columns-repeated")
        if is_collapsed(element):
            sheet.hidden_columns.update(range(start, min(end, MAX_COLUMNS)))
        start = end


def _read_rows(table: Element, document: Document, reader: TextReader, sheet: Sheet) -> None:
    """Empty rows and cells cost nothing, however often they are repeated."""
    end = 0
    for element in members(table, "table-row"):
        rows = range(end, end + count_of(element, "rows-repeated"))
        end = rows.stop
        next_column = 0
        for cell in element:
            columns = range(next_column, next_column + count_of(cell, "columns-repeated"))
            next_column = columns.stop
            text = _cell_text(cell, reader, sheet)
            if not text.strip() or (cell.tag != f"{TABLE}table-cell" and not sheet.content.keeps_hidden("text")):
                continue  # The other kind of cell is covered by a merged one.
            sheet.check_room(len(rows) * len(columns), len(rows) * len(columns) * len(text))
            sheet.content.warn(STRUCK_TEXT, ("table-cell", cell.get(f"{TABLE}style-name")) in document.struck_styles)
            if is_collapsed(element):
                sheet.hidden_rows.update(rows)
            if (spans := (count_of(cell, "rows-spanned"), count_of(cell, "columns-spanned"))) != (1, 1):
                sheet.spans[rows.start, columns.start] = spans
            for row in rows:
                for column in columns:
                    sheet.add_text(row, column, text)


def _cell_text(cell: Element, reader: TextReader, sheet: Sheet) -> str:
    if len(cell) == 1 and cell[0].tag == f"{TEXT}p" and not len(cell[0]):  # This is by far the commonest cell.
        return _with_sign(cell[0].text or "", cell)
    if len(cell) and (text := blocks_to_text(reader.read(cell)).replace("\n\n", "\n")):
        return text
    value = next((cell.get(name) for name in _VALUES if name in cell.attrib), None)
    sheet.content.warn(NO_STORED_VALUE, value is None and f"{TABLE}formula" in cell.attrib and not len(cell))
    return value or ""


def _with_sign(text: str, cell: Element) -> str:
    """A format may show a negative number only by its colour, which text does not have."""
    if cell.get(f"{OFFICE}value", "").startswith("-") and re.search("[1-9]", text) and not _SIGN.search(text):
        return f"-{text}"
    return text


def _read_margins(master_page: Element | None, sheet: Sheet) -> None:
    for margin in () if master_page is None else master_page:
        if margin.get(f"{STYLE}display") != "false" and local_name(margin).startswith(("header", "footer")):
            for paragraph in margin.iter(f"{TEXT}p"):
                fields = list(paragraph.iter(_PAGE_FIELDS))
                for field in fields:
                    field.text = None
                sheet.add_margin_text("".join(paragraph.itertext()), has_fields=bool(fields))
