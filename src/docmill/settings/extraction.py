"""How files are read, and the limits past which they are refused."""

import math
import re
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from docmill.core.errors import ConfigError
from docmill.settings.declaration import ANY_CASE, Check, seconds, setting
from docmill.settings.languages import check_languages, split_languages
from docmill.settings.limits import ProcessLimits

EngineName = Literal["auto", "rapidocr", "tesseract"]
OcrMode = Literal["auto", "never", "always"]
Layout = Literal["physical", "reading"]

ENGINES = get_args(EngineName)
OCR_MODES = get_args(OcrMode)
LAYOUTS = get_args(Layout)

_JOB_GRACE_SECONDS = 1  # A page's limit ends this much after the file's, so that the error names the right one.


def _check_repositories(text: str) -> str:
    if not all(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@\w[\w.-]*)?", name) for name in text.replace(",", " ").split()):
        raise ValueError("write OWNER/NAME or OWNER/NAME@REVISION, with a comma between a recognizer and a detector")
    return text


# Only its subclasses are instantiated, and each generated method would add to the start-up time of every process.
@dataclass(frozen=True, kw_only=True, init=False, repr=False, eq=False)
class ExtractionSettings(ProcessLimits):
    """The settings that extraction reads, whether it runs in the service, in a command or from Python."""

    ocr_engine: Annotated[EngineName, ANY_CASE] = setting(
        "auto", "`auto` takes RapidOCR for the languages that it covers, and Tesseract for the others."
    )
    ocr_mode: Annotated[OcrMode, ANY_CASE] = setting(
        "auto", "Whether OCR runs where a page needs it, never, or on every page."
    )
    ocr_model_dir: Path | None = setting(None, "A folder with RapidOCR models of your own choice.")
    ocr_model_repository: Annotated[str, Check(_check_repositories)] | None = setting(
        None, "Models on a model hub, as `OWNER/NAME[@REVISION]`. `docmill fetch-models` downloads them."
    )
    tesseract_language: Annotated[str, Check(check_languages)] = setting(
        "eng", "The language for either engine; several as `eng+swe`."
    )
    tesseract_data_path: Path | None = setting(None, "Tesseract's language data. It is found by itself.")
    layout: Annotated[Layout, ANY_CASE] = setting(
        "physical", "`physical` keeps rows and columns; `reading` gives prose column by column."
    )
    min_text_length_threshold: int = setting(
        50, "A page whose text layer has fewer characters goes to OCR, if it shows anything more.", ge=0
    )
    include_hidden_text: bool = setting(
        False, "Text that a PDF holds but does not show, such as a covered amount, stays in the text."
    )
    attachments: bool = setting(
        False, "Read the files inside any document. Those in mail, archives and PDF portfolios are always read."
    )
    allow_partial: bool = setting(
        False, "A page that cannot be read is named as missing, instead of failing its document."
    )

    max_file_bytes: int = setting(
        512 << 20,
        "A larger file is refused before it is downloaded, and so is one whose attachments are larger together.",
        gt=0,
    )
    max_pages: int = setting(10_000, "A file with more pages is refused.", gt=0)
    max_pixels: int = setting(200_000_000, "An image with more pixels is refused.", gt=0)
    # A forwarded mail that holds a zip of PDFs with attachments has a depth of 4. Results are built by recursion.
    max_attachment_depth: int = setting(10, "A file whose attachments are nested deeper is refused.", gt=0, le=40)
    max_attachments: int = setting(1000, "A file with more attachments, at all depths together, is refused.", gt=0)
    max_attachment_pixels: int = setting(
        4_000_000_000, "A file whose attached images have more pixels together is refused.", gt=0
    )
    parse_timeout_seconds: float = seconds(60, "The time limit for one page's text layer.")
    ocr_timeout_seconds: float = seconds(120, "The time limit for one page's OCR.")
    temp_dir: Path | None = setting(None, "The temporary folder of the processes that read files.")

    @property
    def languages(self) -> tuple[str, ...]:
        """The languages of `tesseract_language`, which may be separated by plus signs, commas or spaces."""
        return split_languages(self.tesseract_language)


@dataclass(frozen=True, kw_only=True)
class Options(ExtractionSettings):
    """The settings for one extraction, together with what its caller wants in the result.

    Flags and Python arguments reach it without passing the loader, so it checks their values itself.
    """

    words: bool = False
    """Whether each page keeps its words with their boxes."""

    blocks: bool = False
    """Whether each page gets its headings, paragraphs, lists and tables. Plain text does not need them."""

    properties: bool = False
    """Whether a PDF's title, author and dates are read, which costs a tenth as much as a short page."""

    invoice_data: bool = False
    """Whether barcodes are decoded, and the values of an electronic invoice's XML are kept. The text is the same."""

    page_ranges: tuple[range, ...] = ()
    """The pages to read, in order. With none, all are read. Embedded files are always read whole."""

    password: str | None = field(default=None, repr=False)
    """The password of an encrypted PDF."""

    @classmethod
    def from_settings(cls, settings: ExtractionSettings, *, words: bool = False) -> Self:
        """Copy only what extraction reads, so that no secret reaches a process that opens untrusted files.

        `words` asks for all that the details file holds, which is the words and the tables.
        """
        values = {each.name: getattr(settings, each.name) for each in fields(ExtractionSettings)}
        return cls(words=words, blocks=words, **values)

    def with_timeout(self, seconds: float | None) -> Self:
        """Return a copy with a time limit for the whole file, or with none. No page's job outlasts it for long."""
        limit = math.inf if seconds is None else seconds
        return replace(
            self,
            document_timeout_seconds=limit,
            parse_timeout_seconds=min(self.parse_timeout_seconds, limit + _JOB_GRACE_SECONDS),
            ocr_timeout_seconds=min(self.ocr_timeout_seconds, limit + _JOB_GRACE_SECONDS),
        )

    def __post_init__(self) -> None:
        _check_choice("engine", self.ocr_engine, ENGINES)
        _check_choice("ocr", self.ocr_mode, OCR_MODES)
        _check_choice("layout", self.layout, LAYOUTS)
        try:
            check_languages(self.tesseract_language)
        except ValueError as error:
            raise ConfigError(f"The language cannot be {self.tesseract_language!r}: {error}.") from None
        for declared in fields(self):
            value = getattr(self, declared.name)
            if "gt" in declared.metadata and not value > declared.metadata["gt"]:
                raise ConfigError(f"{declared.name} must be above {declared.metadata['gt']}, and is {value}.")


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ConfigError(f"{name} cannot be {value!r}. Choose one of: {', '.join(choices)}.")
