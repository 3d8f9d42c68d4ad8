"""Workbooks of Excel 95 to 2003, through xlrd. Each sheet is a page."""

import io
import struct
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any

import xlrd

from docmill.extraction.blocks import Paragraph, lines_from_text
from docmill.extraction.formats.office.compound_file import DAMAGE_ERRORS, has_stream, open_compound_file
from docmill.extraction.formats.office.number_format import BUILT_IN_FORMATS
from docmill.extraction.formats.office.sheet import Sheet
from docmill.extraction.formats.structured import IMAGES, OBJECTS, STRUCK_TEXT, Content, StructuredFormat, locked
from docmill.extraction.formats.superscript import mark_superscript, resolve_superscripts
from docmill.settings.extraction import Options

_RECORD_HEADER = struct.Struct("<HH")
_BEGIN = 0x0809
_END = 0x000A
_HEADER = 0x0014
_FOOTER = 0x0015
_OBJECT = 0x005D
_TEXT_OBJECT = 0x01B6
_CONTINUE = 0x003C
_CHART_OBJECT = 5
_IMAGE_OBJECT = 8
_COMMENT_OBJECT = 25
_EXCEL_97 = 80
_SUPERSCRIPT = 1


class XlsFormat(StructuredFormat):
    """XLS. No macro is run and no formula is calculated."""

    name = "XLS"
    engine = "xlrd"
    # Xlrd checks much of what it reads with assertions, and trips over what is missing.
    damage_errors = (
        *DAMAGE_ERRORS,
        xlrd.XLRDError,
        xlrd.formula.FormulaError,
        AssertionError,
        AttributeError,
        TypeError,
    )

    def accepts(self, file: IO[bytes]) -> bool:
        return has_stream(file, "Workbook", "Book")

    def read(self, file: IO[bytes], options: Options) -> Iterator[Content]:
        compound_file = open_compound_file(file)
        stream = compound_file.read("Workbook" if "Workbook" in compound_file else "Book")
        try:
            book = xlrd.open_workbook(
                file_contents=stream, formatting_info=True, on_demand=True, ragged_rows=True, logfile=io.StringIO()
            )
        except xlrd.XLRDError as error:
            if "encrypted" in str(error):
                raise locked() from None
            raise
        codes = [_format_code(book, style.format_key) for style in book.xf_list]
        struck_fonts = {index for index, font in enumerate(book.font_list) if font.struck_out}
        struck_styles = {index for index, style in enumerate(book.xf_list) if style.font_index in struck_fonts}
        for index, name in enumerate(book.sheet_names()):
            sheet = Sheet(name, options, is_1904=bool(book.datemode))
            source = book.sheet_by_index(index)
            if not source.visibility or sheet.content.keeps_hidden("sheet"):
                _read_cells(source, codes, struck_styles, sheet)
                if book.biff_version >= _EXCEL_97:
                    _read_drawings_and_margins(stream, book._sh_abs_posn[index], sheet)
                for (row, column), note in sorted(source.cell_note_map.items()):
                    sheet.add_comment(note.text, xlrd.cellname(row, column))
            book.unload_sheet(index)
            yield sheet.finish()


def _format_code(book: Any, key: int) -> str:
    """Where the file states no code, xlrd fills in the American one, with its dollar sign and its order of dates."""
    code = book.format_map[key].format_str if key in book.format_map else None
    is_stated = code and code != xlrd.formatting.std_format_strings.get(key)
    return str(code) if is_stated else BUILT_IN_FORMATS.get(key, "General")


def _read_cells(source: Any, codes: list[str], struck_styles: set[int], sheet: Sheet) -> None:
    sheet.hidden_rows = {row for row, info in source.rowinfo_map.items() if info.hidden}
    sheet.hidden_columns = {column for column, info in source.colinfo_map.items() if info.hidden}
    sheet.spans = {(top, left): (bottom - top, right - left) for top, bottom, left, right in source.merged_cells}
    for row in range(source.nrows):
        for column, (kind, value) in enumerate(zip(source.row_types(row), source.row_values(row), strict=True)):
            if struck_styles and value != "":
                sheet.content.warn(STRUCK_TEXT, source.cell_xf_index(row, column) in struck_styles)
            if kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                sheet.add_number(row, column, float(value), codes[source.cell_xf_index(row, column)])
            elif kind == xlrd.XL_CELL_TEXT:
                text = _with_superscripts(value, source.rich_text_runlist_map.get((row, column)), source.book.font_list)
                sheet.add_text(row, column, text, codes[source.cell_xf_index(row, column)])
            elif kind == xlrd.XL_CELL_BOOLEAN:
                sheet.add_text(row, column, "TRUE" if value else "FALSE")
            elif kind == xlrd.XL_CELL_ERROR:
                sheet.add_text(row, column, xlrd.error_text_from_code.get(value, "#N/A"))


def _with_superscripts(text: str, runs: list[tuple[int, int]] | None, fonts: list[Any]) -> str:
    """Each run is the place where it begins, and its font."""
    if not runs:
        return text
    raised_starts = {start for start, font in runs if font < len(fonts) and fonts[font].escapement == _SUPERSCRIPT}
    edges = sorted({0, len(text), *(start for start, _ in runs)})
    pieces = (
        mark_superscript(text[start:end]) if start in raised_starts else text[start:end]
        for start, end in pairwise(edges)
    )
    return resolve_superscripts("".join(pieces))


def _read_drawings_and_margins(stream: bytes, start: int, sheet: Sheet) -> None:
    """Read the records that xlrd passes over."""
    records = _records(stream, start)
    object_type = 0
    for kind, data in records:
        if kind in (_HEADER, _FOOTER) and data:
            sheet.add_excel_margins([_decode(data[2:])])
        elif kind == _OBJECT:
            (object_type,) = struct.unpack_from("<H", data, 4)
            sheet.content.warn(IMAGES, object_type == _IMAGE_OBJECT)
            sheet.content.warn(OBJECTS, object_type == _CHART_OBJECT)
        elif kind == _TEXT_OBJECT and object_type != _COMMENT_OBJECT:
            (length,) = struct.unpack_from("<H", data, 10)
            text = b""
            while len(text) < 2 * length and (record := next(records, None)) and record[0] == _CONTINUE:
                text += _decode(record[1]).encode("utf-16-le")
            sheet.notes.append(Paragraph(lines_from_text(text.decode("utf-16-le"))))


def _records(stream: bytes, position: int) -> Iterator[tuple[int, bytes]]:
    """Yield the records of the sheet that begins here, but not those of the charts inside it."""
    depth = 0
    while True:
        kind, size = _RECORD_HEADER.unpack_from(stream, position)
        position += _RECORD_HEADER.size + size
        depth += (kind == _BEGIN) - (kind == _END)
        if depth <= 0:
            return
        if depth == 1:
            yield kind, stream[position - size : position]


def _decode(data: bytes) -> str:
    """The first byte tells whether each character takes two bytes."""
    return data[1:].decode("utf-16-le" if data[0] & 1 else "latin-1", errors="replace")
