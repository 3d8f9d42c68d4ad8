"""The result of reading a file."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from docmill.extraction.invoice_data import Barcode, EInvoice
from docmill.extraction.language import detect_language
from docmill.extraction.words import HiddenWord, Word, words_of

if TYPE_CHECKING:
    from docmill.extraction.blocks import Block, Table  # Plain text starts sooner without these classes.

Unit = Literal["pt", "px"]

# Outputs for which one of these two warnings is untrue know it by its first words.
HIDDEN_TEXT_WARNING = "Hidden text was left out"
SKIPPED_ATTACHMENTS_WARNING = "The file holds "


@dataclass(frozen=True)
class Page:
    """One page's text, and how it was read.

    `method` is "text" (the file's own text), "ocr", "mixed" (some of each) or, in a partial result, "missing".
    `confidence` runs from 0 to 1: it is the OCR engine's own, and 1.0 for digital text. `width`, `height` and the
    boxes of `words` are in `unit` (a PDF's points, an image's pixels), from the top left corner of the page as a
    viewer shows it. `blocks` is the page's structure, in reading order. `words` and `blocks` are empty unless they
    were asked for. `hidden_words` are those that were left out of the text because a viewer does not show them.
    `doubtful_numbers` counts the numbers that may be misread, whether or not `words` were asked for.
    `unread_lines` has the box of each line that looks like print and that OCR could not read.
    `barcodes` are decoded only for an invoice's fields.
    """

    number: int
    text: str
    method: Literal["text", "ocr", "mixed", "missing"]
    confidence: float
    engine: str
    width: float
    height: float
    unit: Unit
    warnings: tuple[str, ...] = ()
    words: tuple[Word, ...] = field(default=(), repr=False)
    blocks: "tuple[Block, ...]" = field(default=(), repr=False, kw_only=True)
    hidden_words: tuple[HiddenWord, ...] = field(default=(), repr=False, kw_only=True)
    unread_lines: tuple[tuple[float, float, float, float], ...] = field(default=(), repr=False, kw_only=True)
    doubtful_numbers: int = field(default=0, kw_only=True)
    barcodes: tuple[Barcode, ...] = field(default=(), repr=False, kw_only=True)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the words as plain tuples and dictionaries, which costs a fraction of pickling each as an object."""
        return vars(self) | {"words": (list(map(tuple, self.words)), list(map(vars, self.words)))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        rows, attributes = state["words"]
        words = words_of(rows)
        for word, own in zip(words, attributes, strict=True):
            word.__dict__ = own
        vars(self).update(state, words=words)

    @property
    def tables(self) -> "tuple[Table, ...]":
        """The tables on this page, if they were asked for. One that goes on over several pages has a part on each."""
        if not self.blocks:
            return ()
        from docmill.extraction.blocks import Table, without_empty_places

        tables = [block for block in self.blocks if isinstance(block, Table) and block.cells]
        tables = [table if table.box else without_empty_places(table) for table in tables]
        return tuple(replace(table, row_pages=(self.number,) * table.row_count) for table in tables)


class FileProperties(NamedTuple):
    """What a file says of itself. The dates are in ISO 8601, and whatever is unknown is empty."""

    title: str = ""
    author: str = ""
    created: str = ""
    modified: str = ""


NO_PROPERTIES = FileProperties()


@dataclass(frozen=True)
class Extraction:
    """A file's text, page by page. `media_type` is what its bytes showed it to be.

    `children` are the files that are embedded in it, each with its `name` and a `path` such as "scans.zip/1.png",
    which no sibling shares. The sender chose both, so never use them as paths on a disk. Their text is not part of
    `text`. A child that could not be read has no pages, and its `error` is a code, a colon and a message.
    `skipped_attachments` names the files that were left unopened because `attachments` was not set.
    `e_invoices` has the main values of its invoice XML, which are read only for an invoice's fields.
    """

    pages: tuple[Page, ...]
    media_type: str
    _languages: tuple[str, ...] = field(default=("eng",), repr=False)
    children: tuple["Extraction", ...] = field(default=(), kw_only=True)
    name: str = field(default="", kw_only=True)
    path: str = field(default="", kw_only=True)
    error: str | None = field(default=None, kw_only=True)
    skipped_attachments: tuple[str, ...] = field(default=(), kw_only=True)
    e_invoices: tuple[EInvoice, ...] = field(default=(), repr=False, kw_only=True)
    _properties: FileProperties = field(default=NO_PROPERTIES, repr=False, compare=False, kw_only=True)

    @property
    def text(self) -> str:
        """All pages, with a form feed between each two."""
        return "\f".join([page.text for page in self.pages])

    @property
    def tables(self) -> "tuple[Table, ...]":
        """The tables of all pages, if they were asked for. One that goes on over several pages is joined."""
        from docmill.extraction.tables.continuation import whole_tables

        return tuple(whole_tables(self.pages))

    @property
    def used_ocr(self) -> bool:
        """Whether any of the text came from OCR."""
        return bool(self._ocr_pages())

    @property
    def engine(self) -> str:
        """The OCR engine if one gave any text, or else the parser, such as "pdfium"."""
        pages = self._ocr_pages() or [page for page in self.pages if page.method == "text"]
        return pages[0].engine if pages else "none"

    @property
    def confidence(self) -> float:
        """The mean over the characters of the pages that OCR read, be that a scanner's. Without OCR, 1.0."""
        pages = [page for page in self.pages if page.method != "text" or page.confidence < 1]
        weighted = [(page.confidence, len("".join(page.text.split()))) for page in pages]
        total = sum(length for _, length in weighted)
        return round(sum(value * length for value, length in weighted) / total, 4) if total else 1.0

    @property
    def missing_pages(self) -> tuple[int, ...]:
        """The numbers of the pages that a partial result lacks. Each one's `warnings` say why."""
        return tuple(page.number for page in self.pages if page.method == "missing")

    @property
    def warnings(self) -> tuple[str, ...]:
        """The warnings of all its pages, each one once. A child has its own."""
        return tuple(pages_by_warning(self))

    @property
    def unread_attachments(self) -> int:
        """How many embedded files, at any depth, were skipped or could not be read."""
        below = sum(1 if child.error else child.unread_attachments for child in self.children)
        return len(self.skipped_attachments) + below

    @property
    def language(self) -> str:
        """The text's language, as Tesseract spells it. If the text is too short to tell, the first one asked for."""
        return detect_language((page.text for page in self.pages), self._languages)

    def _ocr_pages(self) -> list[Page]:
        return [page for page in self.pages if page.method in ("ocr", "mixed")]


class Preview(NamedTuple):
    """What can be told about a file without running OCR."""

    page_count: int
    used_ocr: bool
    attachment_count: int = 0


def pages_by_warning(result: Extraction) -> dict[str, list[int]]:
    """Map each warning to the numbers of the pages that have it."""
    numbers: dict[str, list[int]] = {}
    for page in result.pages:
        for warning in page.warnings:
            numbers.setdefault(warning, []).append(page.number)
    return numbers


def embedded_files(result: Extraction, prefix: str = "") -> Iterator[tuple[str, Extraction]]:
    """Yield the embedded files at every depth, each with a path such as "scans.zip/receipt.png"."""
    for child in result.children:
        path = child.path or prefix + child.name
        yield path, child
        yield from embedded_files(child, f"{path}/")
