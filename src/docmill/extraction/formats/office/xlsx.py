"""Excel workbooks. Each sheet is a page, and its cells are shown as their number formats say."""

import re
from collections.abc import Iterator
from functools import lru_cache

from docmill.extraction.formats.office.drawing import DrawingReader
from docmill.extraction.formats.office.number_format import BUILT_IN_FORMATS, serial_number
from docmill.extraction.formats.office.package import RELATIONSHIP, Package, PackageFormat, is_true, parts_of_kind
from docmill.extraction.formats.office.sheet import MAX_COLUMNS, NO_STORED_VALUE, Sheet
from docmill.extraction.formats.safe_xml import Element, iterate_xml
from docmill.extraction.formats.structured import OBJECTS, STRUCK_TEXT, Content
from docmill.extraction.formats.superscript import mark_superscript, resolve_superscripts
from docmill.settings.extraction import Options

_S = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_ESCAPED_CHARACTER = re.compile("_x([0-9A-Fa-f]{4})_")
_NOT_CALCULATED = (
    "Formulas that show 0 ({count}) may never have been calculated. "
    "Open the file in a spreadsheet program and save it again."
)


class XlsxFormat(PackageFormat):
    """XLSX, with its kinds for macros and templates. No macro is run and no formula is calculated."""

    name = "XLSX"
    marker = rb"\0xl/"

    def is_own(self, package: Package) -> bool:
        part = package.main_part()
        return part.startswith("xl/") and part.endswith(".xml")

    def read_package(self, package: Package, options: Options) -> Iterator[Content]:
        return _Workbook(package, options).read_sheets()


class _Workbook:
    """What the sheets share: strings, number formats and the calendar."""

    def __init__(self, package: Package, options: Options) -> None:
        self._package = package
        self._options = options
        self._root = package.xml(package.main_part())
        self._links = package.relationships(package.main_part())
        self._is_1904 = any(is_true(each.get("date1904")) for each in self._root.iter(f"{_S}workbookPr"))
        # A program that writes formulas without calculating them asks Excel to do so, and stores a 0 until then.
        self._is_uncalculated = any(is_true(each.get("fullCalcOnLoad")) for each in self._root.iter(f"{_S}calcPr"))
        self._strings: list[str] = []
        self._formats: dict[str | None, str] = {}
        self._struck_styles: set[str] = set()
        for kind, part in self._links.values():
            if kind == "sharedStrings" and part in package:
                items = iterate_xml(package.read(part), f"{_S}si")
                self._strings = [_string(item) for item in items if item.tag == f"{_S}si"]
            elif kind == "styles" and part in package:
                styles = package.xml(part)
                self._formats = _number_formats(styles)
                self._struck_styles = _struck_styles(styles)

    def read_sheets(self) -> Iterator[Content]:
        for entry in self._root.iterfind(f"{_S}sheets/{_S}sheet"):
            sheet = Sheet(entry.get("name", ""), self._options, is_1904=self._is_1904)
            if entry.get("state", "visible") == "visible" or sheet.content.keeps_hidden("sheet"):
                part = self._links[entry.get(f"{RELATIONSHIP}id", "")].part
                self._read_rows(part, sheet)
                self._read_linked_parts(part, sheet)
            yield sheet.finish()

    def _read_rows(self, part: str, sheet: Sheet) -> None:
        row = -1
        for element in iterate_xml(self._package.read(part), f"{_S}row"):
            if element.tag != f"{_S}row":
                _read_layout(element, sheet)
                continue
            row = int(element.get("r") or row + 2) - 1
            if is_true(element.get("hidden")):
                sheet.hidden_rows.add(row)
            column = -1
            for cell in element:
                name = cell.get("r")
                column = _column_index(name.rstrip("0123456789")) if name else column + 1
                if len(cell):
                    self._read_cell(cell, row, column, sheet)

    def _read_cell(self, cell: Element, row: int, column: int, sheet: Sheet) -> None:
        kind = cell.get("t", "n")
        style = cell.get("s", "0")
        code = self._formats.get(style, "General")
        sheet.content.warn(STRUCK_TEXT, style in self._struck_styles)
        value = None
        has_formula = False
        for child in cell:
            if child.tag == f"{_S}v":
                value = child.text or ""
            elif child.tag == f"{_S}is":
                value = _string(child)
                kind = "str"
            elif child.tag == f"{_S}f":
                has_formula = True
        if not value:
            sheet.content.warn(NO_STORED_VALUE, has_formula and (value is None or kind != "str"))
        elif kind == "n":
            sheet.content.warn(_NOT_CALCULATED, has_formula and self._is_uncalculated and value == "0")
            try:
                sheet.add_number(row, column, float(value), code)
            except ValueError:  # Some programs store text without saying so.
                sheet.add_text(row, column, value)
        elif kind == "s":
            sheet.add_text(row, column, self._strings[int(value)], code)
        elif kind == "b":
            sheet.add_text(row, column, "TRUE" if is_true(value) else "FALSE")
        elif kind == "d" and code != "General":
            sheet.add_number(row, column, serial_number(value, is_1904=self._is_1904), code)
        else:
            sheet.add_text(row, column, value, code if kind == "str" else "General")

    def _read_linked_parts(self, part: str, sheet: Sheet) -> None:
        links = self._package.relationships(part)
        for drawing in parts_of_kind(links, "drawing"):
            sheet.notes += DrawingReader(self._package, drawing, sheet.content).read(self._package.xml(drawing))
        for comments in parts_of_kind(links, "comments"):
            for text in self._package.xml(comments).iterfind(f"{_S}commentList/{_S}comment"):
                sheet.add_comment("".join(map(_string, text)), text.get("ref", ""))
        sheet.content.warn(OBJECTS, len(parts_of_kind(links, "oleObject", "package")))


def _read_layout(root: Element, sheet: Sheet) -> None:
    for columns in root.iterfind(f"{_S}cols/{_S}col"):
        if is_true(columns.get("hidden")):
            first = max(int(columns.get("min", 1)), 1)
            sheet.hidden_columns.update(range(first - 1, min(int(columns.get("max", first)), MAX_COLUMNS)))
    for merged in root.iterfind(f"{_S}mergeCells/{_S}mergeCell"):
        if corners := re.fullmatch("([A-Z]+)([0-9]+):([A-Z]+)([0-9]+)", merged.get("ref", "")):
            top = int(corners[2]) - 1
            left = _column_index(corners[1])
            sheet.spans[top, left] = (int(corners[4]) - top, _column_index(corners[3]) + 1 - left)
    sheet.add_excel_margins(dict.fromkeys(each.text or "" for each in root.iterfind(f"{_S}headerFooter/*")))


def _number_formats(styles: Element) -> dict[str | None, str]:
    """Map the number of each cell style to its format's code."""
    own = styles.iterfind(f"{_S}numFmts/{_S}numFmt")
    codes = BUILT_IN_FORMATS | {int(each.get("numFmtId", 0)): each.get("formatCode", "") for each in own}
    cell_styles = enumerate(styles.iterfind(f"{_S}cellXfs/{_S}xf"))
    return {str(index): codes.get(int(style.get("numFmtId", 0)), "General") for index, style in cell_styles}


def _struck_styles(styles: Element) -> set[str]:
    """Return the numbers of the cell styles whose font is struck through."""
    fonts = enumerate(styles.iterfind(f"{_S}fonts/{_S}font"))
    struck_fonts = {
        str(index) for index, font in fonts for each in font.iter(f"{_S}strike") if is_true(each.get("val", "1"))
    }
    cell_styles = enumerate(styles.iterfind(f"{_S}cellXfs/{_S}xf"))
    return {str(index) for index, style in cell_styles if style.get("fontId") in struck_fonts}


def _string(item: Element) -> str:
    """Join a string's runs, without the guide to its pronunciation."""
    text = resolve_superscripts("".join([_run_text(run) for run in item if run.tag != f"{_S}rPh"]))
    return _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text)


def _run_text(run: Element) -> str:
    if run.tag == f"{_S}t":
        return run.text or ""
    text = run.findtext(f"{_S}t", "")
    return text if run.find(f"{_S}rPr/{_S}vertAlign[@val='superscript']") is None else mark_superscript(text)


@lru_cache(MAX_COLUMNS)
def _column_index(letters: str) -> int:
    """Turn "A" into 0, and "AA" into 26."""
    if not re.fullmatch("[A-Za-z]{1,3}", letters):
        raise ValueError("This is no column's name.")
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters.upper()))) - 1
