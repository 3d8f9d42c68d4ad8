"""The file types that docmill reads. A new format is one module beside this one, and one entry here."""

from collections.abc import Sequence
from typing import NamedTuple


class FileType(NamedTuple):
    """What is known about a type of file without loading its format's library."""

    name: str
    """What users call it, in help texts and errors."""

    media_type: str

    signature: bytes
    """A regular expression that matches at the start of such a file. A dot matches any byte."""

    format: str
    """Its subclass of Format, as `module:class`. Only a child process imports it, and only for such a file."""

    aliases: tuple[str, ...] = ()
    """Other media types that senders declare for it."""


_FORMATS = "docmill.extraction.formats"
_IMAGE = f"{_FORMATS}.image:ImageFormat"

PDF = FileType(
    "PDF",
    "application/pdf",
    # Viewers accept up to 1,024 stray bytes before the header. An archive of uncompressed PDFs looks just like that.
    rb"(?!PK\x03\x04|Rar!|.{257}ustar).{0,1024}?%PDF-",
    "docmill.extraction.formats.pdf.format:PdfFormat",
    aliases=("application/x-pdf", "application/acrobat", "text/pdf"),
)
PNG = FileType("PNG", "image/png", rb"\x89PNG\r\n\x1a\n", _IMAGE, aliases=("image/x-png",))
JPEG = FileType("JPEG", "image/jpeg", rb"\xff\xd8\xff", _IMAGE, aliases=("image/jpg", "image/pjpeg"))
TIFF = FileType(
    "TIFF", "image/tiff", rb"II[*+]\0|MM\0[*+]", _IMAGE, aliases=("image/tif", "image/x-tif", "image/x-tiff")
)
BMP = FileType(
    "BMP",
    "image/bmp",
    # Many texts begin with "BM", so the length of the second header must be a known one too.
    rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    _IMAGE,
    aliases=("image/x-bmp", "image/x-ms-bmp", "image/x-windows-bmp"),
)
GIF = FileType("GIF", "image/gif", rb"GIF8[79]a", _IMAGE)

SERVED_TYPES = (PDF, PNG, JPEG, TIFF, BMP, GIF)
"""The types that the service takes. Its consumers expect every other type to be refused, so this never grows."""

# The first bytes hold no control character, or else they are UTF-16 or UTF-32. The format then checks the rest.
_TEXT = rb"(?![^\0-\x08]{0,15}[\0-\x08])|\xff\xfe|\xfe\xff|(?:\0{0,3}[^\0-\x08]){4}"
_MARKUP = rb"[\s\0\xef\xbb\xbf\xfe\xff]*<"  # A tag, after any byte order mark.

TEXT = FileType("text", "text/plain", _TEXT, f"{_FORMATS}.text:TextFormat")
CSV = FileType("CSV", "text/csv", _TEXT, f"{_FORMATS}.csv:CsvFormat", aliases=("text/tab-separated-values",))
HTML = FileType("HTML", "text/html", _MARKUP, f"{_FORMATS}.html:HtmlFormat", aliases=("application/xhtml+xml",))
RTF = FileType(
    "RTF", "application/rtf", rb"(?:\xef\xbb\xbf)?\s*\{\\rtf", f"{_FORMATS}.rtf:RtfFormat", aliases=("text/rtf",)
)

FILE_TYPES: tuple[FileType, ...] = (
    # These come first so that they are tried last: a PDF may follow a web server's error message.
    TEXT,
    CSV,
    HTML,
    *SERVED_TYPES,
    RTF,
    # Add new types here. If several signatures match a file, the later type is tried first.
)


def type_names(file_types: Sequence[FileType] = FILE_TYPES) -> str:
    """List the types for a help text or an error, as in "PDF, PNG or GIF"."""
    # The commonest types lead, whatever the order in which they are tried.
    ordered = sorted(file_types, key=lambda file_type: file_type not in SERVED_TYPES)
    *others, last = (file_type.name for file_type in ordered)
    return f"{', '.join(others)} or {last}" if others else last
