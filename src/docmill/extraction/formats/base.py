"""The interface of a file format, and the things that a format yields."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, NamedTuple

from docmill.core.errors import ExtractionError
from docmill.extraction.invoice_data import EInvoice
from docmill.extraction.model import NO_PROPERTIES, FileProperties, Page, Unit
from docmill.settings.extraction import Options

if TYPE_CHECKING:
    from PIL.Image import Image

    from docmill.extraction.ocr.engines import Engine


class EmbeddedFile(NamedTuple):
    """An attachment, or a member of an archive. It is extracted as a file of its own.

    `content` is an open stream, which is read no further than the budget allows, or the reason why there is none.
    `is_content` marks what its parent was sent for, as in a mail, an archive or a portfolio. Any other embedded file is
    read only with the setting `attachments`, and is otherwise named in a warning.
    """

    name: str
    content: IO[bytes] | ExtractionError
    is_content: bool = False


class DecompressedParts(NamedTuple):
    """The bytes that a format is about to decompress for its own use. They count against the input's budget."""

    size: int


class PageCount(NamedTuple):
    """How many pages the whole file has. An archive has none. A format may add the file's title and dates."""

    total: int
    properties: FileProperties = NO_PROPERTIES
    e_invoices: tuple[EInvoice, ...] = ()
    """With `Options.invoice_data`, each electronic invoice that the file is, or holds as its own data."""


class NeedsOcr(NamedTuple):
    """A page that `Format.recognize` must read, as a job of its own. `pixels` is an image's size."""

    number: int
    pixels: int = 0


class UnreadablePage(NamedTuple):
    """A damaged page in a file whose other pages may still be read."""

    number: int
    error: ExtractionError


PageResult = Page | NeedsOcr | UnreadablePage
Parsed = DecompressedParts | EmbeddedFile | PageCount | PageResult


class Format(ABC):
    """Reads one family of file types. Only `parse` is required.

    Every method runs in a child process, under limits on time and memory, and gets a seekable file at its start.
    Pages count from 1. To refuse the whole file, raise ExtractionError with the cause and the fix.
    """

    unit: Unit = "pt"
    """The unit of its pages' sizes and boxes."""

    pages_per_job: int | None = None
    """Set this if parsing can begin at any page. Several processes then share a long file."""

    def accepts(self, file: IO[bytes]) -> bool:
        """Tell whether a file whose signature matches is really of this format."""
        return True

    @abstractmethod
    def parse(self, file: IO[bytes], pages: range, options: Options) -> Iterator[Parsed]:
        """Yield any DecompressedParts and embedded files, the PageCount, and a PageResult for each of `pages`.

        `pages` may reach past the file's end. Results for other pages are ignored, so a format need not look at
        `pages` at all. Embedded files come first so that a page that fails cannot hide them. One that belongs to a
        page comes just before that page's result.
        """

    def rasterize(self, file: IO[bytes], number: int, options: Options, longest_side: int | None = None) -> "Image":
        """Draw a page as a viewer shows it, within `longest_side` pixels. Without that, at a size that suits OCR."""
        raise ExtractionError("UNSUPPORTED_TYPE", "Files of this type have no page images. Extract the text instead.")

    def recognize(self, file: IO[bytes], number: int, options: Options, engine: "Engine") -> Page:
        """Read a page for which `parse` yielded NeedsOcr."""
        image = self.rasterize(file, number, options)
        from docmill.extraction.image_ocr import ocr_page  # The OCR libraries are slow to load.

        return ocr_page(image, number, options, engine)


def existing_pages(pages: range, page_count: int) -> range:
    """Return those of `pages` that a file with that many pages has."""
    return range(pages.start, min(pages.stop, page_count + 1))


def link_not_followed() -> ExtractionError:
    return ExtractionError(
        "UNSUPPORTED_TYPE", "It is only a link to a file, and none is followed. Send the file itself."
    )
