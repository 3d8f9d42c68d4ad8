"""Help for formats that state their own structure, such as HTML or a spreadsheet."""

import gc
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Literal

from docmill.core.errors import ExtractionError
from docmill.extraction.blocks import Block, Table
from docmill.extraction.formats.base import DecompressedParts, EmbeddedFile, Format, PageCount, Parsed
from docmill.extraction.invoice_data import EInvoice
from docmill.extraction.model import Page
from docmill.extraction.render.blocks import blocks_to_text
from docmill.settings.extraction import Options

HiddenKind = Literal["text", "rows", "columns", "sheet", "slide"]

IMAGES = "Images were not read ({count}). To read one by OCR, send it as a file of its own."
OBJECTS = "Embedded objects or charts were not read ({count}). To read one, send it as a file of its own."
STRUCK_TEXT = "Text that is struck through was read like any other, though it may no longer apply."
TRACKED_CHANGES = "The document has tracked changes. It was read as if all of them were accepted."
UNKNOWN_CHARACTERS = "Some characters could not be decoded, and stand as \ufffd. Save the file again as UTF-8."

_HIDDEN_SUBJECTS: dict[HiddenKind, str] = {
    "text": "Hidden text was",
    "rows": "Hidden rows ({count}) were",
    "columns": "Hidden columns ({count}) were",
    "sheet": "A hidden sheet was",
    "slide": "A hidden slide was",
}
# Aligning a table takes room for every row in every column, however few of the cells are filled.
_MAX_TABLE_AREA = 20_000_000


class Content:
    """The blocks of one page, and the warnings about what was left out of them or is in doubt."""

    def __init__(self, options: Options) -> None:
        self.blocks: list[Block] = []
        self.e_invoice: EInvoice | None = None
        self._options = options
        self._warnings: Counter[str] = Counter()

    def warn(self, warning: str, count: int = 1) -> None:
        """Each warning is given once. `{count}` in it stands for the sum of its counts."""
        if count:
            self._warnings[warning] += count

    def reword(self, warning: str, new_warning: str) -> None:
        self.warn(new_warning, self._warnings.pop(warning, 0))

    def keeps_hidden(self, kind: HiddenKind, count: int = 1) -> bool:
        """Warn of something that a viewer does not show, and tell whether it belongs in the text."""
        is_kept = self._options.include_hidden_text
        outcome = "included." if is_kept else "left out. Set include_hidden_text to read what is hidden."
        self.warn(f"{_HIDDEN_SUBJECTS[kind]} {outcome}", count)
        return is_kept

    @property
    def warnings(self) -> list[str]:
        return [warning.replace("{count}", str(count)) for warning, count in self._warnings.items()]


class StructuredFormat(Format):
    """A format that reads a whole file into blocks. Only `read` and the two names are required."""

    name: str
    """What errors call such a file."""

    engine: str
    """The parser, as the result names it."""

    damage_errors: tuple[type[Exception], ...] = ()
    """What the parser raises if the file is damaged."""

    @abstractmethod
    def read(self, file: IO[bytes], options: Options) -> Iterable[Content | EmbeddedFile | DecompressedParts]:
        """Give a Content for each page, and any embedded files, in any order."""

    def parse(self, file: IO[bytes], pages: range, options: Options) -> Iterator[Parsed]:
        with _without_garbage_collection():
            yield from self._parse(file, options)

    def _parse(self, file: IO[bytes], options: Options) -> Iterator[Parsed]:
        contents: list[Content] = []
        try:
            for item in self.read(file, options):
                if isinstance(item, Content):
                    contents.append(item)
                else:
                    yield item
                if len(contents) > options.max_pages:
                    break  # The caller refuses this many pages.
        except RecursionError:
            message = f"The {self.name} file is nested too deeply to be read. Save it again, or send it as a PDF."
            raise ExtractionError("FILE_TOO_LARGE", message) from None
        except self.damage_errors as error:
            raise damaged(self.name) from error
        yield PageCount(len(contents), e_invoices=tuple(each.e_invoice for each in contents if each.e_invoice))
        for number, content in enumerate(contents, 1):
            yield page_from_blocks(number, content.blocks, options, engine=self.engine, warnings=content.warnings)


def damaged(name: str) -> ExtractionError:
    return ExtractionError("CORRUPT_FILE", f"The {name} file is damaged or cut off. Get a new copy of it.")


def locked() -> ExtractionError:
    return ExtractionError("PASSWORD_PROTECTED", "The file needs a password. Send a copy that is not locked.")


def page_from_blocks(
    number: int, blocks: Sequence[Block], options: Options, *, engine: str, warnings: Sequence[str] = ()
) -> Page:
    """Make a page for a format that has structure but no geometry. `engine` names the parser."""
    for block in blocks:
        if isinstance(block, Table):
            _check_area(block)
    return Page(
        number=number,
        text=blocks_to_text(blocks),
        method="text",
        confidence=1.0,
        engine=engine,
        width=0,
        height=0,
        unit="pt",
        warnings=tuple(warnings),
        blocks=tuple(blocks) if options.blocks else (),
    )


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Blocks form no cycles, and searching them for some again and again makes a long table's time grow too fast."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _check_area(table: Table) -> None:
    rows = len({cell.row for cell in table.cells})
    columns = len({cell.column for cell in table.cells})
    if rows * columns > _MAX_TABLE_AREA:
        raise ExtractionError(
            "FILE_TOO_LARGE", f"A table of {rows} rows and {columns} columns is too large to align. Split it."
        )
