"""Tells a file's type from its bytes. Its name and its declared type are never trusted."""

import re
from collections.abc import Sequence

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.registry import FILE_TYPES, PDF, FileType, type_names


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


def unsupported_type(file_types: Sequence[FileType]) -> ExtractionError:
    return ExtractionError("UNSUPPORTED_TYPE", f"Unsupported type of file. Send a {type_names(file_types)} file.")
