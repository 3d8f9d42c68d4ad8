"""The CSV output: a file's tables, one after the other, for a spreadsheet."""

import codecs
import csv
import io
import re
from collections.abc import Iterator

from docmill.extraction.model import Extraction, embedded_files

# A spreadsheet runs a cell that begins with one of these, or with its full-width form, as a formula.
_FORMULA_SIGNS = "=+\\-@\uff1d\uff0b\uff0d\uff20"
# Excel splits at semicolons in much of Europe, and then ignores the quotes, so what follows one can be a cell too.
_FORMULA_START = re.compile(rf"(?:^|(?<=[;\t]))(?=[\s\"]*[{_FORMULA_SIGNS}])")
# An amount has no operator, name or bracket after its sign, so there is nothing in it to run.
_AMOUNT = re.compile(r"[-+] ?[$€£¥]? ?[.,]?\d[\d.,' \xa0\u202f]*(?:%|[$€£¥])?|-+")


def render_csv(result: Extraction, file_name: str) -> Iterator[bytes]:
    """Yield the tables, with an empty line between each two. Those of embedded files follow, each under its path.

    The byte order mark makes Excel read the text as UTF-8. A file with no table gives no output.
    """
    separator = codecs.BOM_UTF8
    for path, file in [("", result), *embedded_files(result)]:
        for index, table in enumerate(file.tables):
            title = [(f"Attachment: {path}",)] if path and not index else []
            text = io.StringIO()
            csv.writer(text).writerows(map(_as_text, row) for row in [*title, *table.rows])
            yield separator + text.getvalue().encode(errors="replace")
            separator = b"\r\n"


def _as_text(cell: str) -> str:
    """Put a cell on one line, and an apostrophe before whatever a spreadsheet could take for a formula."""
    text = " ".join(cell.split())
    return text if _AMOUNT.fullmatch(text) else _FORMULA_START.sub("'", text)
