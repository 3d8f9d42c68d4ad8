"""Writes the result of an extraction into a document's fields, and its attachments into subdocuments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from docmill.core.document import Document
from docmill.text_extractor.attachment_texts import AttachmentText
from docmill.text_extractor.text_metadata import Summary

_OPTIONAL_OUTPUTS = (
    *("TEXT", "TEXT_KEY", "DETAILS", "DETAILS_KEY", "MISSING_PAGES", "WARNING_COUNT", "DOUBTFUL_NUMBERS"),
    *("UNREAD_ATTACHMENTS", "ATTACHMENTS_KEY", "INVOICE_KEY"),
)


def set_outputs(document: Document, summary: Summary, **values: str | None) -> None:
    """Replace whatever an earlier extraction has left. A value of None sets no field."""
    for name in _OPTIONAL_OUTPUTS:
        if document.field(name):
            document.field(name).clear()
    for child in document.subdocuments:
        if child.field("ATTACHMENT_PATH") and not child.field("FILE"):
            child.delete()
    figures = {
        "PAGE_COUNT": summary.pages,
        "METHOD": summary.method,
        "ENGINE": summary.engine,
        "CONFIDENCE": summary.confidence,
        "LANGUAGE": summary.language,
        "PROCESSING_MS": summary.milliseconds,
        "WARNING_COUNT": summary.warning_count,
        "DOUBTFUL_NUMBERS": summary.doubtful_numbers,
        "UNREAD_ATTACHMENTS": summary.unread_attachments,
    }
    for name, value in (values | figures).items():
        if value is not None:
            document.field(name).set(str(value))
    if summary.missing_pages:
        document.field("MISSING_PAGES").set(*map(str, summary.missing_pages))


def add_subdocuments(
    document: Document,
    attachments: Sequence[AttachmentText],
    milliseconds: int,
    contents_of: Callable[[AttachmentText], Mapping[str, str | None]],
) -> None:
    """Add a subdocument for each attachment. `contents_of` gives the fields such as TEXT of one that was read.

    One that was not read gets ERROR_CODE and ERROR_MESSAGE. A failure on it would fail its parent too.
    """
    for number, attachment in enumerate(attachments, 1):
        child = document.add_subdocument(f"{document.reference or ''}/{number}")
        child.field("ATTACHMENT_NAME").set(attachment.name)
        child.field("ATTACHMENT_PATH").set(attachment.path)
        child.field("CONTENT_TYPE").set(attachment.media_type)
        if attachment.summary is None:
            code, _, message = (attachment.error or "").partition(": ")
            child.field("ERROR_CODE").set(code)
            child.field("ERROR_MESSAGE").set(message)
            continue
        keys = {
            "TEXT_KEY": attachment.text_key,
            "DETAILS_KEY": attachment.details_key,
            "INVOICE_KEY": attachment.invoice_key,
        }
        set_outputs(child, replace(attachment.summary, milliseconds=milliseconds), **keys, **contents_of(attachment))
        if attachment.warnings:
            child.field("WARNINGS").set(*attachment.warnings)
        add_subdocuments(child, attachment.attachments, milliseconds, contents_of)
