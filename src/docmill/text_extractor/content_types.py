"""The content types that commands name."""

from docmill.core.errors import ExtractionError
from docmill.extraction import MEDIA_TYPES, sniff

UNKNOWN = "application/octet-stream"
_UNKNOWNS = {"", UNKNOWN, "binary/octet-stream", "application/x-octet-stream"}
_ALIASES = {
    "application/x-pdf",
    "application/acrobat",
    "text/pdf",
    "image/jpg",
    "image/pjpeg",
    "image/x-png",
    "image/tif",
    "image/x-tif",
    "image/x-tiff",
    "image/x-bmp",
    "image/x-ms-bmp",
    "image/x-windows-bmp",
}


def check_declared(content_type: str) -> None:
    """Refuse a type that rules the file out. Among the others, the bytes decide."""
    bare = _bare(content_type)
    if bare not in MEDIA_TYPES and bare not in _ALIASES and bare not in _UNKNOWNS:
        raise _unsupported(content_type)


def check_bytes(content_type: str, data: bytes) -> None:
    """Refuse a file that is of no supported type, in the Java service's words where it would have used them."""
    if data and sniff(data) is None:
        if _bare(content_type) in _UNKNOWNS:
            raise _unsupported(content_type or UNKNOWN)
        raise ExtractionError(
            "CORRUPT_FILE",
            f"The file is said to be {_bare(content_type)}, but is neither a PDF nor a picture. Upload it again.",
        )


def _bare(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _unsupported(content_type: str) -> ExtractionError:
    return ExtractionError("UNSUPPORTED_TYPE", f"Unsupported content type: {content_type[:255]}")
