"""Tells a file's type from its bytes. Its name and its declared type are never trusted."""

import re
from collections.abc import Sequence
from typing import IO

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.registry import FILE_TYPES, PDF, FileType, type_names

_MARKUP_START_BYTES = 1 << 16  # Comments, or the header of an envelope, may come before the tag that tells.


def matching_types(data: bytes, file_types: Sequence[FileType] = FILE_TYPES) -> tuple[FileType, ...]:
    """Return the types whose signatures match the start of a file, the likeliest first.

    A signature cannot tell DOCX from ZIP, so `Format.accepts` chooses among these, in a child process.
    """
    if data.startswith(b"%PDF-") and PDF in file_types:
        return (PDF,)  # Compiling the other signatures would add to the start-up time for the commonest file.
    return tuple(file_type for file_type in reversed(file_types) if re.match(file_type.signature, data, re.DOTALL))


def detect_media_type(data: bytes, file_types: Sequence[FileType] = FILE_TYPES) -> str | None:
    """Return the likeliest media type by signature alone, or None if the file is of none of these types."""
    return next((file_type.media_type for file_type in matching_types(data, file_types)), None)


def markup_start(file: IO[bytes]) -> str:
    """Return the start of a file with its tags legible in any encoding: without a byte order mark or UTF-16's zeros."""
    return file.read(_MARKUP_START_BYTES).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff").decode("latin-1")


def failed_download(name: str, media_type: str) -> ExtractionError | None:
    """A web page under a PDF's name is a server's error or login page, whose text must not pass for the document's."""
    if media_type != "text/html" or not name.lower().endswith(".pdf"):
        return None
    return ExtractionError(
        "UNSUPPORTED_TYPE",
        "The file is named as a PDF but is a web page, so its download probably failed. "
        "Download it again, or rename it to .html.",
    )


def unsupported_type(file_types: Sequence[FileType]) -> ExtractionError:
    return ExtractionError("UNSUPPORTED_TYPE", f"Unsupported type of file. Send a {type_names(file_types)} file.")
