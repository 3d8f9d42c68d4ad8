"""A document that records what a worker does to it."""

import traceback
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

from docmill.core.document.changes import apply_changes
from docmill.core.document.field import Field
from docmill.core.document.values import Data, text


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a document could not be processed. `id` is a stable code, and `message` is for people."""

    id: str
    message: str
    stack: str | None = None


@dataclass(slots=True)
class Response:
    """The result's custom data and queues. A queue of None means the configured one, and "" sends no result."""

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
            received = (self._data.get("fields") or {}).get(name) or ()
            found = Field(name, received, self.field)
            self._fields[name] = found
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
        """The failures that the document arrived with, followed by those that this worker added."""
        received = () if self._failures_cleared else self._data.get("failures") or ()
        return [
            Failure(item.get("failureId") or "", item.get("failureMessage") or "", item.get("failureStack"))
            for item in (*received, *self._failures)
        ]

    def add_failure(self, id: str, message: str, *, error: BaseException | None = None) -> None:
        """Record that the document cannot be processed. It is not retried. `error` supplies the stack trace."""
        failure = {"failureId": text(id, "A failure's id"), "failureMessage": text(message, "A failure's message")}
        if error is not None:
            failure["failureStack"] = "".join(traceback.format_exception(error))
        self._failures.append(failure)

    def clear_failures(self) -> None:
        """Remove all failures, including those that the document arrived with."""
        self._failures = []
        self._failures_cleared = True

    @property
    def subdocuments(self) -> list["Document"]:
        return [child for child in (*self._received_subdocuments(), *self._new_children) if not child._deleted]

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
        self._failures_cleared = False
        self._deleted = False
        self._new_children: list[Document] = []
        for found in self._fields.values():
            found.reset()
        for child in self._received_children or ():
            child.reset()

    def __repr__(self) -> str:
        return f"Document({self._reference!r}, fields={[found.name for found in self.fields]})"

    def _received_subdocuments(self) -> list["Document"]:
        if self._received_children is None:
            received = self._data.get("subdocuments") or ()
            self._received_children = [Document(data, self._custom_data, self) for data in received]
        return self._received_children


def walk(document: Document) -> Iterator[Document]:
    """Yield the document, then its descendants depth first. Children may be added or deleted meanwhile."""
    yield document
    for children in (document._received_subdocuments(), document._new_children):
        for child in children:  # A list's iterator also yields the items that are appended during the loop.
            if not (child._deleted or document._deleted):
                yield from walk(child)


def changes_of(document: Document) -> list[Data]:
    """Return the net changes as a CAF change log, one operation each, in the order that CAF writes them."""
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
    # Start with the last child, so that a removal does not shift the indexes of the later operations.
    for index, child in reversed(list(enumerate(document._received_children or ()))):
        position = {"index": index}
        if (reference := child._data.get("reference")) is not None:
            position["reference"] = reference
        if child._deleted:
            changes.append({"removeSubdocument": position})
        elif nested := changes_of(child):
            changes.append({"updateSubdocument": {**position, "changes": nested}})
    new = (child for child in document._new_children if not child._deleted)
    return changes + [{"addSubdocument": apply_changes({}, changes_of(child))} for child in new]


def current_data(document: Document) -> Data:
    """Return the document's plain data, including the changes made to it so far."""
    return apply_changes(document._data, changes_of(document))


def replay_changes(document: Document, changes: Iterable[Data]) -> None:
    """Make these changes to a live document, as its worker would. They were recorded on its `current_data`."""
    for change in changes:
        for operation, argument in change.items():
            match operation:
                case "setReference":
                    document._reference = argument["value"]
                case "removeFields":
                    for name in argument:
                        document.field(name).clear()
                case "addFields" | "setFields":
                    for name, values in argument.items():
                        if operation == "setFields":
                            document.field(name).clear()
                        document.field(name)._added += values
                case "addFailure":
                    document._failures.append(argument)
                case "setFailures":
                    document.clear_failures()
                    document._failures += argument
                case "addSubdocument":
                    _fill(document.add_subdocument(), argument)
                case "updateSubdocument":
                    replay_changes(document.subdocuments[argument["index"]], argument["changes"])
                case "removeSubdocument":
                    document.subdocuments[argument["index"]].delete()


def _fill(document: Document, data: Data) -> None:
    document._reference = data.get("reference")
    replay_changes(document, [{"addFields": data.get("fields") or {}, "setFailures": data.get("failures") or ()}])
    for child in data.get("subdocuments") or ():
        _fill(document.add_subdocument(), child)
