"""Tables as text, with commas, semicolons, tabs or bars between their values. No value is converted."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from typing import IO

from docmill.extraction.formats.block_writer import preformatted_blocks, table_of_texts
from docmill.extraction.formats.structured import UNKNOWN_CHARACTERS, Content, StructuredFormat
from docmill.extraction.formats.text import decode_file, read_sample, read_text
from docmill.settings.extraction import Options

_DELIMITERS = "\t;|,"  # Of two that fit equally well, the first wins. A comma may be a decimal sign.
_SAMPLE_ROWS = 200
_MIN_TABLE_SHARE = 0.5  # The other rows may be titles and notes.
_DELIMITER_LINE = re.compile(r'"?sep=(.)"?[\r\n]+')  # Excel reads and hides such a first line.
_UNEVEN_ROWS = "Rows with more values than most ({count}) may have a value that was split, or is in the wrong column."
_BAD_QUOTES = "The file's quotation marks do not pair up, so it was read as plain text."

csv.field_size_limit(sys.maxsize)


class CsvFormat(StructuredFormat):
    """A text file whose rows mostly have the same number of values."""

    name = "CSV"
    engine = "csv"

    def accepts(self, file: IO[bytes]) -> bool:
        sample = read_sample(file)
        return sample is not None and _find_delimiter(sample) is not None

    def read(self, file: IO[bytes], options: Options) -> Iterator[Content]:
        decoded = decode_file(file)
        text = decoded.text
        delimiter = _find_delimiter(text)
        if line := _DELIMITER_LINE.match(text):
            text = text[line.end() :]
        rows = _read_rows(text, delimiter) if delimiter else None
        if rows is None or delimiter is None:
            content = read_text(text, options)
            content.warn(_BAD_QUOTES, delimiter is not None)
            yield decoded.with_warning(content)
            return
        content = Content(options)
        content.warn(UNKNOWN_CHARACTERS, "\ufffd" in text)
        width = _usual_width(rows)
        content.warn(_UNEVEN_ROWS, sum(any(map(str.strip, row[width:])) for row in rows))
        filled = [index for index, row in enumerate(rows) if any(map(str.strip, row[1:]))] or [0]
        table = range(filled[0], filled[-1] + 1)
        # A title above the table or a note below it must not widen its first column.
        for is_table, group in groupby(range(len(rows)), table.__contains__):
            if is_table:
                content.blocks.append(table_of_texts(rows[index] for index in group))
            else:
                content.blocks += preformatted_blocks("\n".join("".join(rows[index]) for index in group))
        yield decoded.with_warning(content)


def _reader(text: str, delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _read_rows(text: str, delimiter: str) -> list[list[str]] | None:
    """Return None if a stray quotation mark would make one value of several rows."""
    try:
        return list(_reader(text, delimiter, strict=True))
    except csv.Error:
        rows = list(_reader(f"{text}\n", delimiter))
        return None if any("\n" in value or "\r" in value for row in rows for value in row) else rows


def _find_delimiter(text: str) -> str | None:
    if (line := _DELIMITER_LINE.match(text)) and line[1] in _DELIMITERS:
        return line[1]
    if text.lstrip().startswith(("<", "{", "[")):  # Markup and JSON have commas too.
        return None
    shares = {delimiter: _table_share(text, delimiter) for delimiter in _DELIMITERS if delimiter in text}
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] >= _MIN_TABLE_SHARE else None


def _usual_width(rows: list[list[str]]) -> int:
    """The commonest number of values, in the rows that have several."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=widths.__getitem__, default=1)


def _table_share(text: str, delimiter: str) -> float:
    """The share of the first rows that look like one table, if they are split at this delimiter."""
    rows = [row for row in islice(_reader(text, delimiter), _SAMPLE_ROWS) if any(map(str.strip, row))]
    width = _usual_width(rows)
    table = [row for row in rows if len(row) == width]
    # A letter's "Hi," and "Regards," are no rows, and neither are lines that are only indented with a tab.
    if sum(sum(map(bool, row)) > 1 for row in table) < 2:
        return 0
    if delimiter == ",":
        # Sentences and amounts have commas too, and would lose them. A table has a row where they are neither.
        lines = text[: text.find(",") + _SAMPLE_ROWS**2].splitlines()
        is_evident = any(line.count(",") >= width - 1 and re.search(r"[^\d\s],\S|\d,[^\d\s]", line) for line in lines)
        is_regular = len(table) == len(rows) > 2 and width > 2 and not any(map(str.isdigit, "".join(table[0])))
        if not is_evident and not is_regular:
            return 0
    # Some programs leave out the empty values at the end of a row.
    shorter = sum(1 < len(row) < width for row in rows)
    return (len(table) + shorter / 2) / len(rows)
