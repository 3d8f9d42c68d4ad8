"""The content types that commands name."""

from collections.abc import Iterator
from contextlib import contextmanager

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.detect import detect_media_type
from docmill.extraction.formats.registry import CSV, HTML, SERVED_TYPES, TEXT, type_names

UNKNOWN = "application/octet-stream"
_MAX_SHOWN_CHARACTERS = 255
_UNKNOWN_TYPES = {"", UNKNOWN, "binary/octet-stream", "application/x-octet-stream"}
_SERVED = {name for file_type in SERVED_TYPES for name in (file_type.media_type, *file_type.aliases)}
_TEXT_TYPES = {TEXT.media_type, CSV.media_type, HTML.media_type}


def check_declared(content_type: str) -> None:
    """Refuse a declared type that is not served. Which served type a file has is decided by its bytes."""
    media_type = _media_type_of(content_type)
    if media_type not in _SERVED and media_type not in _UNKNOWN_TYPES:
        raise _unsupported(content_type)


def check_bytes(content_type: str, data: bytes) -> None:
    """Refuse a file that is of no supported type, in the Java service's words where it would have used them."""
    if data and detect_media_type(data, SERVED_TYPES) is None:
        if _media_type_of(content_type) in _UNKNOWN_TYPES:
            raise _unsupported(content_type or UNKNOWN)
        raise ExtractionError(
            "CORRUPT_FILE",
            f"The file is said to be {_media_type_of(content_type)}, but is not a {type_names(SERVED_TYPES)} file. "
            "Upload it again.",
        )


def check_bytes_of_any_type(content_type: str, data: bytes) -> None:
    """A text that is said to be a PDF or an image is most likely the error page of a failed download."""
    if _media_type_of(content_type) in _SERVED and detect_media_type(data) in (None, *_TEXT_TYPES):
        check_bytes(content_type, data)


@contextmanager
def naming_content_type(content_type: str) -> Iterator[None]:
    """Begin the refusal of a type with the Java service's words, which consumers look for."""
    try:
        yield
    except ExtractionError as error:
        if error.code != "UNSUPPORTED_TYPE":
            raise
        named = ExtractionError(error.code, f"{_unsupported(content_type or UNKNOWN)}. {error}")
        named._unread_attachments = error._unread_attachments
        raise named from error


def _media_type_of(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _unsupported(content_type: str) -> ExtractionError:
    return ExtractionError("UNSUPPORTED_TYPE", f"Unsupported content type: {content_type[:_MAX_SHOWN_CHARACTERS]}")
