"""Rebuilds an Extraction from the JSON details, as far as an invoice's fields need it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ValidationError

from docmill.core.errors import ExtractionError
from docmill.extraction import Extraction, Page, Word
from docmill.extraction.invoice_data import Barcode, EInvoice
from docmill.extraction.model import Unit
from docmill.extraction.render.json import DETAILS_VERSION
from docmill.extraction.words import HiddenReason, HiddenWord

_Box = tuple[float, float, float, float]


class _Word(BaseModel):
    """A word of a page. Release 0.1.0 wrote no offset and no flags."""

    text: str
    box: _Box
    confidence: float
    offset: int = 0
    doubtful: bool = False
    from_ocr: bool = False

    def rebuilt(self) -> Word:
        word = Word(self.text, *self.box, self.confidence)
        word.offset = self.offset
        word.doubtful = self.doubtful
        word.from_ocr = self.from_ocr
        return word


class _HiddenWord(BaseModel):
    """A word that its page does not show."""

    text: str
    box: _Box
    reason: HiddenReason


class _Page(BaseModel):
    """A page, without its tables."""

    number: int
    text: str
    method: Literal["text", "ocr", "mixed", "missing"]
    confidence: float
    engine: str
    width: float
    height: float
    unit: Unit
    warnings: tuple[str, ...]
    words: list[_Word]
    doubtful_numbers: int = 0
    hidden_words: list[_HiddenWord] = []
    unread_lines: tuple[_Box, ...] = ()
    barcodes: tuple[Barcode, ...] = ()

    def rebuilt(self) -> Page:
        words = tuple(word.rebuilt() for word in self.words)
        hidden_words = tuple(HiddenWord(word.text, *word.box, word.reason) for word in self.hidden_words)
        values: dict[str, Any] = dict(self) | {"words": words, "hidden_words": hidden_words}
        return Page(**values)


def _check_version(version: object) -> object:
    if isinstance(version, int) and version > DETAILS_VERSION:
        raise ExtractionError("NEWER_FORMAT", f"The details have version {version}. Upgrade docmill to read them.")
    return version


class _Details(BaseModel):
    """A file, or one of the files in it."""

    version: Annotated[int, BeforeValidator(_check_version)]
    media_type: str
    pages: list[_Page]
    has_invoice_data: bool = False
    name: str = ""
    path: str = ""
    error: str | None = None
    skipped_attachments: tuple[str, ...] = ()
    e_invoices: tuple[EInvoice, ...] = ()
    children: list["_Details"] = []

    def rebuilt(self) -> Extraction:
        return Extraction(
            tuple(page.rebuilt() for page in self.pages),
            self.media_type,
            children=tuple(child.rebuilt() for child in self.children),
            name=self.name,
            path=self.path,
            error=self.error,
            skipped_attachments=self.skipped_attachments,
            e_invoices=self.e_invoices,
        )


def read_details(data: str | bytes) -> Extraction:
    """Raise ExtractionError unless these are details that were written with `write_invoice_data`."""
    try:
        details = _Details.model_validate_json(data)
    except ValidationError:  # Its message would quote the document's text.
        raise no_details("The details are damaged") from None
    if not details.has_invoice_data:
        raise no_details("The details were made without looking for payment codes and invoice XML")
    return details.rebuilt()


def no_details(problem: str) -> ExtractionError:
    return ExtractionError(
        "NO_DETAILS",
        f"{problem}. Run TextExtractor first, with write_invoice_data=true. "
        "If the Java service has stored the file's text, set FORCE to true as well.",
    )
