"""A document that records what a worker does to it."""

import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

from docmill.core.document.changes import apply_changes
from docmill.core.document.field import Field
from docmill.core.document.values import Data, text


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a document could not be done. `id` is a stable code, and `message` is for people."""

    id: str
    message: str
    stack: str | None = None


@dataclass(slots=True)
class Response:
    """How the task's result travels. A queue of None is the configured one; "" sends no result at all."""

    custom_data: dict[str, str] = field(default_factory=dict)
    success_queue: str | None = None
    failure_queue: str | None = None


class Document:
    """Fields, failures and subdocuments. What a worker changes here is its output.

    The runtime makes these; tests make them with `docmill.testing.document`.
    """

    def __init__(self, data: Data, custom_data: Mapping[str, str], parent: "Document | None" = None) -> None:
        self._data = data
        self._custom_data = custom_data
        self._parent = parent
        self._response: Response | None = None
        self._fields: dict[str, Field] = {}
        self._received_children: list[Document] | None = None
        self._reference: str | None
        self._failures: list[Data]
        self.reset()

    @property
    def reference(self) -> str | None:
        """The name by which the document's owner knows it."""
        return self._reference

    @reference.setter
    def reference(self, reference: str | None) -> None:
        self._reference = None if reference is None else text(reference, "A reference")

    def field(self, name: str) -> Field:
        """The field of that name, whether or not it has values. Letter case matters."""
        if (found := self._fields.get(name)) is None:
            name = text(name, "A field's name")
            found = self._fields[name] = Field(name, (self._data.get("fields") or {}).get(name) or (), self.field)
        return found

    @property
    def fields(self) -> list[Field]:
        """The fields that have values."""
        names = dict.fromkeys([*(self._data.get("fields") or ()), *self._fields])
        return [found for name in names if (found := self.field(name))]

    @property
    def custom_data(self) -> Mapping[str, str]:
        """The task's own parameters. They are read-only, and not passed on: see `response`."""
        return MappingProxyType(self._custom_data)

    @property
    def response(self) -> Response:
        """The result's custom data and queues, shared by all documents of a task."""
        root = self.root
        if root._response is None:
            root._response = Response()
        return root._response

    @property
    def failures(self) -> list[Failure]:
        """Those that the document came with, then this worker's."""
        received = () if self._failures_cleared else self._data.get("failures") or ()
        return [
            Failure(item.get("failureId") or "", item.get("failureMessage") or "", item.get("failureStack"))
            for item in (*received, *self._failures)
        ]

    def add_failure(self, id: str, message: str, *, error: BaseException | None = None) -> None:
        """Record that the document itself is at fault. It is not tried again. `error` gives the stack."""
        failure = {"failureId": text(id, "A failure's id"), "failureMessage": text(message, "A failure's message")}
        if error is not None:
            failure["failureStack"] = "".join(traceback.format_exception(error))
        self._failures.append(failure)

    def clear_failures(self) -> None:
        """Remove all failures, those that the document came with too."""
        self._failures, self._failures_cleared = [], True

    @property
    def subdocuments(self) -> list["Document"]:
        return [child for child in (*self._received(), *self._new_children) if not child._deleted]

    def add_subdocument(self, reference: str | None = None) -> "Document":
        """Append an empty subdocument, and return it."""
        child = Document({}, self._custom_data, self)
        child.reference = reference
        self._new_children.append(child)
        return child

    def delete(self) -> None:
        """Remove this subdocument from its parent."""
        if self._parent is None:
            raise ValueError("Only a subdocument can be deleted. To stop a root document, add a failure.")
        self._deleted = True

    @property
    def parent(self) -> "Document | None":
        return self._parent

    @property
    def root(self) -> "Document":
        return self if self._parent is None else self._parent.root

    def reset(self) -> None:
        """Undo this worker's changes to the document and its subdocuments."""
        self._reference = self._data.get("reference")
        self._failures = []
        self._failures_cleared = self._deleted = False
        self._new_children: list[Document] = []
        for found in self._fields.values():
            found.reset()
        for child in self._received_children or ():
            child.reset()

    def __repr__(self) -> str:
        return f"Document({self._reference!r}, fields={[found.name for found in self.fields]})"

    def _received(self) -> list["Document"]:
        if self._received_children is None:
            received = self._data.get("subdocuments") or ()
            self._received_children = [Document(data, self._custom_data, self) for data in received]
        return self._received_children


def walk(document: Document) -> Iterator[Document]:
    """The document, then its descendants depth first. Children added or deleted on the way are heeded."""
    yield document
    for children in (document._received(), document._new_children):
        for child in children:  # by position, so a list that grows meanwhile is followed
            if not (child._deleted or document._deleted):
                yield from walk(child)


def changes_of(document: Document) -> list[Data]:
    """The net changes as a CAF change log, one operation each, in the order that CAF writes them."""
    changes: list[Data] = []
    if document._reference != document._data.get("reference"):
        changes.append({"setReference": {"value": document._reference}})
    if fields := document._fields.values():
        operations = {
            "removeFields": [found.name for found in fields if found._cleared and not found._added],
            "addFields": {found.name: found._added for found in fields if found._added and not found._cleared},
            "setFields": {found.name: found._added for found in fields if found._added and found._cleared},
        }
        changes += [{name: argument} for name, argument in operations.items() if argument]
    if document._failures_cleared and document._data.get("failures"):
        changes.append({"setFailures": document._failures})
    else:
        changes += [{"addFailure": failure} for failure in document._failures]
    # From the last child down, so that a removal leaves the indexes of those still to come alone.
    for index, child in reversed(list(enumerate(document._received_children or ()))):
        where = {"index": index}
        if (reference := child._data.get("reference")) is not None:
            where["reference"] = reference
        if child._deleted:
            changes.append({"removeSubdocument": where})
        elif nested := changes_of(child):
            changes.append({"updateSubdocument": {**where, "changes": nested}})
    new = (child for child in document._new_children if not child._deleted)
    return changes + [{"addSubdocument": apply_changes({}, changes_of(child))} for child in new]
