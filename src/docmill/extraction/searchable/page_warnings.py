"""Rewords the warnings of an extraction that would be untrue of a searchable copy, which leaves nothing out."""

from dataclasses import replace

from docmill.extraction.model import HIDDEN_TEXT_WARNING, SKIPPED_ATTACHMENTS_WARNING, Extraction, Page


def with_warnings_of_copy(result: Extraction) -> Extraction:
    return replace(result, pages=tuple(replace(page, warnings=_warnings(page)) for page in result.pages))


def _warnings(page: Page) -> tuple[str, ...]:
    warnings = []
    for warning in page.warnings:
        if warning.startswith(HIDDEN_TEXT_WARNING):
            warning = "The source has hidden text, which a search of the copy may find. See it in docmill inspect."
        elif warning.startswith(SKIPPED_ATTACHMENTS_WARNING):
            warning = "The attachments were copied as they are, so any scan among them has no text layer."
        warnings.append(warning)
    return tuple(warnings)
