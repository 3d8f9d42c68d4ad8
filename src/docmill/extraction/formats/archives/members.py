"""What all archives have in common."""

from docmill.core.errors import ExtractionError

_SYSTEM_FILES = {".ds_store", "thumbs.db", "desktop.ini"}


def is_system_file(name: str) -> bool:
    """Tell whether macOS or Windows added this member, and its sender never saw it."""
    parts = name.lower().split("/")
    return "__macosx" in parts or parts[-1] in _SYSTEM_FILES or parts[-1].startswith("._")


def damaged_archive() -> ExtractionError:
    return ExtractionError("CORRUPT_FILE", "The archive is damaged or cut off. Get a new copy of it.")
