"""Excel 2003's XML, which business systems export under the name `.xls`. Each sheet is a page."""

import re
from collections.abc import Iterator
from typing import IO

from docmill.extraction.formats.detect import markup_start
from docmill.extraction.formats.office.number_format import serial_number
from docmill.extraction.formats.office.sheet import MAX_COLUMNS, NO_STORED_VALUE, Sheet
from docmill.extraction.formats.safe_xml import Element, XmlError, parse_xml
from docmill.extraction.formats.structured import Content, StructuredFormat
from docmill.settings.extraction import Options

_NAMESPACE = "urn:schemas-microsoft-com:office:spreadsheet"
_S = f"{{{_NAMESPACE}}}"
_DATE_AND_TIME = "yyyy-mm-dd h:mm"
# These follow the reader's own settings, as the built-in formats of XLSX do.
_NAMED_FORMATS = {
    "General Number": "General", "Fixed": "0.00", "Standard": "#,##0.00", "Currency": "#,##0.00",
    "Euro Currency": "€ #,##0.00", "Percent": "0.00%", "Scientific": "0.00E+00", "General Date": _DATE_AND_TIME,
    "Short Date": "yyyy-mm-dd", "Medium Date": "dd-mmm-yy", "Long Date": "dddd, mmmm d, yyyy", "Short Time": "h:mm",
    "Medium Time": "h:mm AM/PM", "Long Time": "h:mm:ss", "Yes/No": '"Yes";"Yes";"No"',
    "True/False": '"True";"True";"False"', "On/Off": '"On";"On";"Off"',
}  # fmt: skip


class ExcelXmlFormat(StructuredFormat):
    """SpreadsheetML. No formula is calculated."""

    name = "Excel XML"
    engine = "lxml"
    damage_errors = (XmlError, ValueError, OverflowError)

    def accepts(self, file: IO[bytes]) -> bool:
        start = markup_start(file)
        return _NAMESPACE in start and re.search(r"<(\w+:)?Workbook[\s>]", start) is not None

    def read(self, file: IO[bytes], options: Options) -> Iterator[Content]:
        root = parse_xml(file.read())
        codes = _number_formats(root)
        for element in root.iter(f"{_S}Worksheet"):
            sheet = Sheet(_attribute(element, "Name"), options)
            is_hidden = "Hidden" in element.findtext("{*}WorksheetOptions/{*}Visible", "")
            if not is_hidden or sheet.content.keeps_hidden("sheet"):
                _read_sheet(element, codes, sheet)
            yield sheet.finish()


def _number_formats(root: Element) -> dict[str, str]:
    """Map each style's id to its format's code. A style comes after the one that it inherits from."""
    codes: dict[str, str] = {}
    for style in root.iterfind(f"{_S}Styles/{_S}Style"):
        own = style.find(f"{_S}NumberFormat")
        code = codes.get(_attribute(style, "Parent"), "") if own is None else _attribute(own, "Format")
        codes[_attribute(style, "ID")] = _NAMED_FORMATS.get(code, code) or "General"
    return codes


def _read_sheet(worksheet: Element, codes: dict[str, str], sheet: Sheet) -> None:
    column_styles: dict[int, str] = {}
    for columns, element in _placed(worksheet.iterfind(f"{_S}Table/{_S}Column"), "Span"):
        existing = range(columns.start, min(columns.stop, MAX_COLUMNS))
        column_styles |= dict.fromkeys(existing, _attribute(element, "StyleID"))
        if _attribute(element, "Hidden") == "1":
            sheet.hidden_columns.update(existing)
    for rows, row in _placed(worksheet.iterfind(f"{_S}Table/{_S}Row"), "Span"):
        if _attribute(row, "Hidden") == "1":
            sheet.hidden_rows.add(rows.start)
        for columns, cell in _placed(row.iterfind(f"{_S}Cell"), "MergeAcross"):
            style = _attribute(cell, "StyleID") or _attribute(row, "StyleID") or column_styles.get(columns.start, "")
            _read_cell(cell, rows.start, columns.start, codes.get(style, "General"), sheet)
            if len(columns) > 1:
                sheet.spans[rows.start, columns.start] = (1, len(columns))


def _placed(elements: Iterator[Element], span_attribute: str) -> Iterator[tuple[range, Element]]:
    """Give each row, column or cell its places. It follows the one before it, unless it has an index."""
    end = 0
    for element in elements:
        start = max(int(_attribute(element, "Index") or end + 1) - 1, 0)
        end = start + 1 + int(_attribute(element, span_attribute) or 0)
        yield range(start, end), element


def _read_cell(cell: Element, row: int, column: int, code: str, sheet: Sheet) -> None:
    for comment in cell.iterchildren(f"{_S}Comment"):
        sheet.add_comment("".join(comment.itertext()).strip())
    data = cell.find(f"{_S}Data")
    if data is None:
        sheet.content.warn(NO_STORED_VALUE, bool(_attribute(cell, "Formula")))
        return
    text = "".join(data.itertext())
    kind = _attribute(data, "Type")
    try:
        if kind == "Number":
            sheet.add_number(row, column, float(text), code)
        elif kind == "DateTime":
            sheet.add_number(row, column, serial_number(text), _DATE_AND_TIME if code == "General" else code)
        elif kind == "Boolean":
            sheet.add_text(row, column, "TRUE" if text == "1" else "FALSE")
        else:
            sheet.add_text(row, column, text, code)
    except ValueError:  # Some programs call a text a number or a date.
        sheet.add_text(row, column, text)


def _attribute(element: Element, name: str) -> str:
    """Some programs leave out the prefix of an attribute."""
    return element.get(_S + name) or element.get(name, "")
