"""The operations that CAF's scripts have on a document, and that the API for Python workers leaves out."""

from docmill.core.document.document import Document, changes_of
from docmill.core.document.field import Field
from docmill.core.document.values import Data


def failure_data(document: Document) -> list[Data]:
    """Return the failures as plain data, in which a missing id or message stays missing."""
    received = () if document._failures_cleared else document._data.get("failures") or ()
    return [*received, *document._failures]


def add_failure_data(document: Document, failure: Data) -> None:
    document._failures.append(failure)


def failures_changed(document: Document) -> bool:
    return bool(document._failures or (document._failures_cleared and document._data.get("failures")))


def reset_failures(document: Document) -> None:
    document._failures = []
    document._failures_cleared = False


def reset_reference(document: Document) -> None:
    document._reference = document._data.get("reference")


def reset_subdocuments(document: Document) -> None:
    for child in document._received_children or ():
        child.reset()
    for child in document._new_children:
        child.delete()


def is_deleted(document: Document) -> bool:
    return document._deleted


def document_changed(document: Document) -> bool:
    return document._deleted or bool(changes_of(document))


def field_names(document: Document) -> list[str]:
    """Return the names of the fields that arrived or were used, including those that have no values now."""
    return list(dict.fromkeys([*(document._data.get("fields") or ()), *document._fields]))


def reset_fields(document: Document) -> None:
    for field in document._fields.values():
        field.reset()


def field_changed(field: Field) -> bool:
    return field._cleared or bool(field._added)


def value_data(field: Field) -> list[Data]:
    return field._current()
