"""What the caller asks of a searchable PDF, and what it gets."""

from typing import NamedTuple

from docmill.extraction.model import Extraction


class PdfOptions(NamedTuple):
    """The changes to a source that the user has to ask for."""

    invalidate_signatures: bool = False
    """Whether a signed PDF may be changed."""

    redo_ocr: bool = False
    """Whether the invisible text of an earlier OCR is replaced."""

    straighten: bool = False
    """Whether scanned pages are turned so that their print is upright and level."""


class SearchablePdf(NamedTuple):
    """The new file in pieces, what was read from its source, and what the user should know about the changes."""

    chunks: list[bytes]
    extraction: Extraction
    warnings: list[str]
