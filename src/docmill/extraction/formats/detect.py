"""A file's type, from its first bytes."""

import re

PDF = "application/pdf"
HEAD_BYTES = 1029  # viewers, and PDFium, accept up to 1,024 stray bytes before a PDF's header

_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/tiff": re.compile(rb"II[*+]\0|MM\0[*+]"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/bmp": re.compile(rb"BM.{12}[\x0c\x10\x28\x34\x38\x40\x6c\x7c]\0\0\0", re.DOTALL),
    # An archive that stores a PDF without compression has its header near the start too.
    PDF: re.compile(rb"(?!PK\x03\x04|Rar!|.{257}ustar).{0,1024}?%PDF-", re.DOTALL),
}
MEDIA_TYPES = frozenset(_SIGNATURES)


def sniff(data: bytes) -> str | None:
    """One of MEDIA_TYPES, or None."""
    return next((kind for kind, signature in _SIGNATURES.items() if signature.match(data)), None)
