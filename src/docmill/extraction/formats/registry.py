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

_MBOX_LINE = rb"From [^\n]{1,300}\n"
EML = FileType(
    "EML",
    "message/rfc822",
    rb"(?:\xef\xbb\xbf)?[\r\n]*(?:%s)?[A-Za-z][!-9;-~]{0,80}:" % _MBOX_LINE,
    f"{_FORMATS}.mail.eml:EmlFormat",
    aliases=("multipart/signed", "multipart/related"),
)
MBOX = FileType("mbox", "application/mbox", _MBOX_LINE, f"{_FORMATS}.mail.eml:MboxFormat")
MSG = FileType("MSG", "application/vnd.ms-outlook", rb"\xd0\xcf\x11\xe0", f"{_FORMATS}.mail.msg:MsgFormat")
TNEF = FileType(
    "winmail.dat",
    "application/vnd.ms-tnef",
    rb"\x78\x9f\x3e\x22",
    f"{_FORMATS}.mail.tnef:TnefFormat",
    aliases=("application/ms-tnef",),
)
SIGNED = FileType(
    "S/MIME",
    "application/pkcs7-mime",
    # These are the object ids of signed and of encrypted data. A PDF in such a wrapper opens as a PDF.
    rb"0[\x80-\x84].{0,4}\x06(?:\x09\*\x86H\x86\xf7\r\x01\x07[\x02\x03]|\x0b\*\x86H\x86\xf7\r\x01\t\x10\x01\x17)"
    rb"(?!.{0,1000}%PDF-)",
    f"{_FORMATS}.archives.signed:SignedFormat",
    aliases=("application/x-pkcs7-mime",),
)
ZIP = FileType(
    "ZIP",
    "application/zip",
    rb"(?:PK00|PK\x07\x08)?PK\x03\x04|PK\x05\x06",
    f"{_FORMATS}.archives.zip:ZipFormat",
    aliases=("application/x-zip-compressed", "application/x-zip"),
)
TAR = FileType("tar", "application/x-tar", rb".{257}ustar(?:\x0000|  \0)", f"{_FORMATS}.archives.tar:TarFormat")
_COMPRESSED = f"{_FORMATS}.archives.tar:CompressedFormat"
GZIP = FileType("gzip", "application/gzip", rb"\x1f\x8b\x08", _COMPRESSED, aliases=("application/x-gzip",))
BZIP2 = FileType("bzip2", "application/x-bzip2", rb"BZh[1-9]1AY&SY", _COMPRESSED)
XZ = FileType("xz", "application/x-xz", rb"\xfd7zXZ\0", _COMPRESSED)

WEBP = FileType("WebP", "image/webp", rb"RIFF....WEBP", _IMAGE)
HEIC = FileType(
    "HEIC", "image/heic", rb"....ftyp(?:he[iv][cxms]|m[is]f1)", f"{_FORMATS}.heic:HeicFormat", aliases=("image/heif",)
)
AVIF = FileType("AVIF", "image/avif", rb"....ftyp(?:....){0,8}?avi[fs]", _IMAGE)

_OFFICE = f"{_FORMATS}.office"
_PACKAGE = rb"PK\x03\x04"
_COMPOUND_FILE = rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_OPEN_XML = "application/vnd.openxmlformats-officedocument"
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument"

OFFICE_TYPES = (
    FileType("DOC", "application/msword", _COMPOUND_FILE, f"{_OFFICE}.doc:DocFormat"),
    FileType("XLS", "application/vnd.ms-excel", _COMPOUND_FILE, f"{_OFFICE}.xls:XlsFormat"),
    FileType("ODT", f"{_OPEN_DOCUMENT}.text", _PACKAGE, f"{_OFFICE}.odt:OdtFormat"),
    FileType("ODS", f"{_OPEN_DOCUMENT}.spreadsheet", _PACKAGE, f"{_OFFICE}.ods:OdsFormat"),
    FileType("PPTX", f"{_OPEN_XML}.presentationml.presentation", _PACKAGE, f"{_OFFICE}.pptx:PptxFormat"),
    FileType("XLSX", f"{_OPEN_XML}.spreadsheetml.sheet", _PACKAGE, f"{_OFFICE}.xlsx:XlsxFormat"),
    FileType("DOCX", f"{_OPEN_XML}.wordprocessingml.document", _PACKAGE, f"{_OFFICE}.docx:DocxFormat"),
)
EXCEL_XML = FileType("Excel XML", "application/vnd.ms-spreadsheetml", _MARKUP, f"{_OFFICE}.excel_xml:ExcelXmlFormat")
UBL = FileType("UBL", "application/xml", _MARKUP, f"{_FORMATS}.e_invoice:UblFormat", aliases=("text/xml",))
CII = FileType("CII", "application/xml", _MARKUP, f"{_FORMATS}.e_invoice:CiiFormat", aliases=("text/xml",))

FILE_TYPES: tuple[FileType, ...] = (
    # These come first so that they are tried last: a PDF may follow a web server's error message.
    TEXT,
    CSV,
    EXCEL_XML,
    UBL,
    CII,
    HTML,
    *SERVED_TYPES,
    RTF,
    *(EML, MBOX, MSG, TNEF, SIGNED),
    *(ZIP, TAR, GZIP, BZIP2, XZ),  # Office files are ZIP files too, and so must come after these.
    *OFFICE_TYPES,
    *(WEBP, HEIC, AVIF),  # An AVIF file may begin like a HEIC file.
    # Add new types here. If several signatures match a file, the later type is tried first.
)


def type_names(file_types: Sequence[FileType] = FILE_TYPES) -> str:
    """List the types for a help text or an error, as in "PDF, PNG or GIF"."""
    # The commonest types lead, whatever the order in which they are tried.
    ordered = sorted(file_types, key=lambda file_type: file_type not in SERVED_TYPES)
    *others, last = (file_type.name for file_type in ordered)
    return f"{', '.join(others)} or {last}" if others else last
