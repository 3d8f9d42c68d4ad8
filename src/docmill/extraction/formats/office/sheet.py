"""One sheet of a spreadsheet, as XLSX, XLS and ODS all give it: a heading with its name, and a table."""

import re
from collections.abc import Iterable
from itertools import chain

from docmill.core.errors import ExtractionError
from docmill.extraction.blocks import Block, Cell, Heading, Paragraph, Table, lines_from_text
from docmill.extraction.formats.office.number_format import format_number, format_text
from docmill.extraction.formats.structured import Content
from docmill.settings.extraction import Options

MAX_COLUMNS = 16_384  # Excel's and LibreOffice's limit.
NO_STORED_VALUE = (
    "Formulas with no stored result ({count}) are blank. Open the file in a spreadsheet program and save it again."
)

# A shared string or a repeated row costs a file a few bytes each time that it is used, and docmill far more.
_MAX_CELLS = 2_000_000
_MAX_CHARACTERS = 100_000_000
_HEADER_CODE = re.compile(r'&(?:"[^"]*"|[0-9]+|K[0-9A-Fa-f+-]{6}|.)')
_HEADER_FIELDS = "PNDTAFZG"  # Page numbers, the date and time, names of the sheet and the file, and an image.
_MAX_WORDS_AROUND_FIELDS = 2  # As in "Page 1 of 2".


class Sheet:
    """Collects a sheet's cells, in any order. Rows and columns count from 0."""

    def __init__(self, name: str, options: Options, *, is_1904: bool = False) -> None:
        self.content = Content(options)
        self.hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()
        self.spans: dict[tuple[int, int], tuple[int, int]] = {}
        self.notes: list[Block] = []
        self._name = name
        self._is_1904 = is_1904
        self._texts: dict[tuple[int, int], str] = {}
        self._character_count = 0

    def add_number(self, row: int, column: int, value: float, code: str) -> None:
        text = format_number(value, code, is_1904=self._is_1904)
        if value and not text.strip() and self.content.keeps_hidden("text"):  # The format ";;;" hides a value.
            text = format_number(value, "General")
        self.add_text(row, column, text)

    def add_text(self, row: int, column: int, text: str, code: str = "General") -> None:
        if not text.strip():
            return
        shown = text if code == "General" else format_text(text, code)
        if shown.strip() or self.content.keeps_hidden("text"):
            self.check_room(1, len(shown))
            self._character_count += len(shown)
            self._texts[row, column] = shown if shown.strip() else text

    def check_room(self, cell_count: int, character_count: int) -> None:
        """Raise ExtractionError if the sheet cannot take this much more."""
        if len(self._texts) + cell_count > _MAX_CELLS or self._character_count + character_count > _MAX_CHARACTERS:
            raise ExtractionError(
                "FILE_TOO_LARGE",
                f"A sheet has more than {_MAX_CELLS} filled cells or {_MAX_CHARACTERS} characters. Split it.",
            )

    def add_comment(self, text: str, cell_name: str = "") -> None:
        self.notes.append(
            Paragraph(lines_from_text(f"Comment on {cell_name}: {text}" if cell_name else f"Comment: {text}"))
        )

    def add_margin_text(self, text: str, *, has_fields: bool) -> None:
        """Add a part of the printed header or footer, unless it only goes with a page number or the like."""
        if text.strip() and (not has_fields or len(text.split()) > _MAX_WORDS_AROUND_FIELDS or re.search(r"\d", text)):
            self.notes.append(Paragraph(lines_from_text(text.strip())))

    def add_excel_margins(self, margins: Iterable[str]) -> None:
        """Add headers and footers with Excel's codes, where &L, &C and &R begin the left, centre and right part."""
        for part in chain.from_iterable(re.split("(?<!&)&[LCR]", margin) for margin in margins):
            has_fields = any(code[1] in _HEADER_FIELDS for code in _HEADER_CODE.findall(part))
            text = _HEADER_CODE.sub(lambda code: "&" if code[0] == "&&" else "", part)
            self.add_margin_text(text, has_fields=has_fields)

    def finish(self) -> Content:
        rows = self.hidden_rows.intersection(row for row, _ in self._texts)
        columns = self.hidden_columns.intersection(column for _, column in self._texts)
        rows = set() if self.content.keeps_hidden("rows", len(rows)) else rows
        columns = set() if self.content.keeps_hidden("columns", len(columns)) else columns
        cells = []
        for (row, column), text in sorted(self._texts.items()):
            if row not in rows and column not in columns:
                row_span, column_span = self.spans.get((row, column), (1, 1))
                lines = lines_from_text(text)
                cells.append(
                    Cell(lines, row=row, column=column, row_span=max(1, row_span), column_span=max(1, column_span))
                )
        if cells or self.notes:
            self.content.blocks = [Heading(lines_from_text(self._name)), Table(tuple(cells)), *self.notes]
        return self.content
