"""Keeps a changed PDF from claiming a standard that it is not known to meet."""

from typing import IO, BinaryIO, cast

import pikepdf

_PDFA = "{http://www.aiim.org/pdfa/ns/id/}"
_PDFUA = "{http://www.aiim.org/pdfua/ns/id/}"
_VALIDATED_LEVELS = ("1b", "2b", "3b")


def remove_unproven_claims(pdf: pikepdf.Pdf, saved: IO[bytes]) -> list[str]:
    """`saved` is the file as it would be with its claims. Return a warning for each claim that was removed."""
    metadata = pdf.open_metadata(set_pikepdf_as_editor=False, update_docinfo=False)
    warnings = {}
    if (level := metadata.pdfa_status.lower()) and (reason := _why_not_pdfa(saved, level)):
        warnings[_PDFA] = f"The copy no longer claims to be PDF/A-{level}: {reason}."
    if f"{_PDFUA}part" in metadata:
        warnings[_PDFUA] = "The copy no longer claims to be PDF/UA: the new text has no tags."
    if warnings:
        with metadata:
            for key in [key for key in metadata if key.startswith(tuple(warnings))]:
                del metadata[key]
    return list(warnings.values())


def _why_not_pdfa(saved: IO[bytes], level: str) -> str | None:
    if level not in _VALIDATED_LEVELS:
        return f"only the levels {', '.join(_VALIDATED_LEVELS)} can be validated"
    try:
        from pikepdf import pdfa  # Its libraries are an extra.
    except ImportError:
        return "it was not validated. Install docmill[pdfa] to keep the claim of a valid file"
    report = pdfa.validate_written(cast(BinaryIO, saved), level)
    return None if report.passed else f"the validator did not pass it ({report.findings[0].rule})"
