"""The calls that the object model makes on documents, the response and the data store.

Every argument comes from an untrusted script, so each is checked before it is stored.
"""

import base64
from collections.abc import Callable
from typing import Any

from docmill.core.document import Data, Document, Field, StorageRef, scripting
from docmill.core.document.values import Value, decode
from docmill.core.worker import DataStore
from docmill.scripts.errors import ScriptError
from docmill.scripts.options import ScriptOptions


class DocumentCalls:
    """One task's documents. Scripts address them by number, and the root is 0."""

    def __init__(self, root: Document, store: DataStore, options: ScriptOptions) -> None:
        self.root = root
        self.store = store
        self._configured_queues = {"success": options.success_queue, "failure": options.failure_queue}
        self._documents = [root]
        self._numbers = {root: 0}

    def number_of(self, document: Document | None) -> int | None:
        if document is None:
            return None
        if document not in self._numbers:
            self._numbers[document] = len(self._documents)
            self._documents.append(document)
        return self._numbers[document]

    def document(self, number: int) -> Document:
        return self._documents[number]

    def field(self, number: int, name: object) -> Field:
        return self._documents[number].field(require_text(name, "A field's name"))

    def set_reference(self, number: int, reference: object) -> None:
        self.document(number).reference = optional_text(reference, "A reference")

    def add_failure(self, number: int, failure_id: object, message: object, stack: object) -> None:
        members = {"failureId": failure_id, "failureMessage": message, "failureStack": stack}
        if failure := {name: require_text(value, name) for name, value in members.items() if value is not None}:
            scripting.add_failure_data(self.document(number), failure)

    def subdocument(self, number: int, index: int) -> int | None:
        children = self.document(number).subdocuments
        if not 0 <= index < len(children):
            raise ScriptError(f"Index {index} out of bounds for length {len(children)}")
        return self.number_of(children[index])

    def add_subdocument(self, number: int, reference: object) -> int | None:
        return self.number_of(self.document(number).add_subdocument(optional_text(reference, "A reference")))

    def read(self, data: Data) -> str:
        """Return a value's bytes in base64, from the data store if it is a reference."""
        value = decode(data)
        return base64.b64encode(self.store.read(value) if isinstance(value, StorageRef) else _bytes(data)).decode()

    def queue(self, kind: str) -> str:
        """Return the name of the `success` or the `failure` queue, which is empty if it is disabled."""
        response = self.root.response
        chosen = response.success_queue if kind == "success" else response.failure_queue
        return self._configured_queues[kind] if chosen is None else chosen

    def queue_name(self, kind: str) -> str:
        if not (name := self.queue(kind)):
            raise ScriptError("The response queue is not enabled.")
        return name

    def choose_queue(self, kind: str, name: str | None) -> None:
        if kind == "success":
            self.root.response.success_queue = name
        else:
            self.root.response.failure_queue = name

    def set_queue(self, kind: str, name: object) -> None:
        if name == "":
            raise ScriptError("A queue's name cannot be empty. To send no reply, call disable().")
        self.choose_queue(kind, optional_text(name, "A queue's name") or "")

    def put_custom_data(self, key: object, value: object) -> str | None:
        """Return the earlier value, as a Java map does."""
        custom_data = self.root.response.custom_data
        key = require_text(key, "A key of custom data")
        if value is None:
            return custom_data.pop(key, None)
        earlier = custom_data.get(key)
        custom_data[key] = require_text(value, f"The custom data {key!r}")
        return earlier


def require_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise ScriptError(f"{what} must be a string, not {_JAVASCRIPT_TYPES[type(value)]}.")
    return value


def optional_text(value: object, what: str) -> str | None:
    return None if value is None else require_text(value, what)


def _value(given: object) -> Value:
    """A script passes text as it is, and bytes as plain data."""
    return _bytes(given) if isinstance(given, dict) else require_text(given, "A field's value")


def _bytes(data: Data) -> bytes:
    value = decode(data)
    if isinstance(value, StorageRef):
        raise ScriptError("The field value is a remote reference.")
    return value.encode(errors="replace") if isinstance(value, str) else value


def _is_text(data: Data) -> bool:
    content = _bytes(data)
    return content.decode(errors="replace").encode() == content


def _key_of(data: Data) -> str:
    value = decode(data)
    if not isinstance(value, StorageRef):
        raise ScriptError("The field value is not a remote reference.")
    return value.key


def _reference(key: object) -> StorageRef:
    return StorageRef(require_text(key, "A reference"))


def _values(field: Field) -> list[Data]:
    """Give each value its text, and an encoding only if it is not text."""
    return [
        {"data": value.get("data") or "", "encoding": None if encoding == "utf8" else encoding}
        for value in scripting.value_data(field)
        for encoding in [value.get("encoding")]
    ]


_JAVASCRIPT_TYPES = {
    type(None): "null",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    list: "an array",
    dict: "an object",
}

# Each function gets the task's DocumentCalls, the address of the script's object, and the method's arguments.
CALLS: dict[str, Callable[..., Any]] = {
    "task.getCustomData": lambda calls, key: calls.root.custom_data.get(key),
    "document.getReference": lambda calls, number: calls.document(number).reference,
    "document.setReference": DocumentCalls.set_reference,
    "document.resetReference": lambda calls, number: scripting.reset_reference(calls.document(number)),
    "document.getParentDocument": lambda calls, number: calls.number_of(calls.document(number).parent),
    "document.hasChanges": lambda calls, number: scripting.document_changed(calls.document(number)),
    "document.reset": lambda calls, number: calls.document(number).reset(),
    "document.delete": lambda calls, number: calls.document(number).delete(),
    "document.isDeleted": lambda calls, number: scripting.is_deleted(calls.document(number)),
    "fields.names": lambda calls, number: scripting.field_names(calls.document(number)),
    "fields.reset": lambda calls, number: scripting.reset_fields(calls.document(number)),
    "field.hasValues": lambda calls, number, name: bool(calls.field(number, name)),
    "field.hasChanges": lambda calls, number, name: scripting.field_changed(calls.field(number, name)),
    "field.getStringValues": lambda calls, number, name: calls.field(number, name).values,
    "field.getValues": lambda calls, number, name: _values(calls.field(number, name)),
    "field.add": lambda calls, number, name, value: calls.field(number, name).add(_value(value)),
    "field.set": lambda calls, number, name, value: calls.field(number, name).set(_value(value)),
    "field.addReference": lambda calls, number, name, key: calls.field(number, name).add(_reference(key)),
    "field.setReference": lambda calls, number, name, key: calls.field(number, name).set(_reference(key)),
    "field.clear": lambda calls, number, name: calls.field(number, name).clear(),
    "field.reset": lambda calls, number, name: calls.field(number, name).reset(),
    "value.isStringValue": lambda _, data: _is_text(data),
    "value.getStringValue": lambda _, data: _bytes(data).decode(errors="replace"),
    "value.getValue": lambda _, data: base64.b64encode(_bytes(data)).decode(),
    "value.getReference": lambda _, data: _key_of(data),
    "value.read": DocumentCalls.read,
    "failures.list": lambda calls, number: scripting.failure_data(calls.document(number)),
    "failures.add": DocumentCalls.add_failure,
    "failures.isChanged": lambda calls, number: scripting.failures_changed(calls.document(number)),
    "failures.reset": lambda calls, number: scripting.reset_failures(calls.document(number)),
    "failures.clear": lambda calls, number: calls.document(number).clear_failures(),
    "subdocuments.list": lambda calls, number: list(map(calls.number_of, calls.document(number).subdocuments)),
    "subdocuments.get": DocumentCalls.subdocument,
    "subdocuments.add": DocumentCalls.add_subdocument,
    "subdocuments.reset": lambda calls, number: scripting.reset_subdocuments(calls.document(number)),
    "queue.getName": DocumentCalls.queue_name,
    "queue.isEnabled": lambda calls, kind: bool(calls.queue(kind)),
    "queue.set": DocumentCalls.set_queue,
    "queue.disable": lambda calls, kind: calls.choose_queue(kind, ""),
    "queue.reset": lambda calls, kind: calls.choose_queue(kind, None),
    "customData.get": lambda calls, key: calls.root.response.custom_data.get(key),
    "customData.put": DocumentCalls.put_custom_data,
    "store.write": lambda calls, data, prefix: (
        calls.store.write(_bytes(data), prefix=require_text(prefix, "A prefix")).key
    ),
}
