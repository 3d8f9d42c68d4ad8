"""The default wire: a plain JSON document in, and its changes out. docs/reference/workers.md has the format."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from docmill.brokers.base import Message
from docmill.core.document import Data, Response, added_failures
from docmill.wire.base import BadMessage, Outcome, Outgoing, Task, Wire, private_reply_queue
from docmill.wire.json_body import load_object

_DOCUMENT_KEYS = ("reference", "fields", "failures", "subdocuments")
_FAILURE_KEYS = ("failureId", "failureMessage", "failureStack")
_ENCODINGS = ("utf8", "base64", "storage_ref")
_OPERATIONS = (
    "setReference",
    "addFields",
    "setFields",
    "removeFields",
    "addFailure",
    "setFailures",
    "addSubdocument",
    "updateSubdocument",
    "removeSubdocument",
)
_MAX_INDEX_DIGITS = 9  # No message is large enough for more subdocuments.


class JsonWire(Wire):
    """Sends each result to the output queue, or to the error queue if the worker added a failure."""

    def __init__(
        self, input_queue: str, dead_letter_queue: str, *, output_queue: str, error_queue: str, max_depth: int
    ) -> None:
        super().__init__(input_queue, dead_letter_queue)
        self._output_queue = output_queue
        self._error_queue = error_queue
        self._max_depth = max_depth

    @property
    def output_queues(self) -> Sequence[str]:
        return [self._output_queue, self._error_queue]

    def decode(self, message: Message) -> Task:
        try:
            # A number stays the text that was written: 1.10 is not 1.1.
            document, custom_data = read_request(load_object(message.body, self._max_depth, numbers=str))
        except BadMessage as error:
            if queue := private_reply_queue(message):
                failure = {"failureId": error.code, "failureMessage": str(error)}
                error.outgoing = [Outgoing(queue, _result_message(message, None, [{"addFailure": failure}], None))]
            raise
        return Task(document, custom_data, custom_data.get("tenantId", ""), document.get("reference"))

    def encode(self, message: Message, task: Task, outcome: Outcome) -> Sequence[Outgoing]:
        changes = outcome.all_changes()
        response = outcome.response or Response()
        if any(added_failures(changes)):
            queue = self._error_queue if response.failure_queue is None else response.failure_queue
        else:
            queue = self._output_queue if response.success_queue is None else response.success_queue
        queue = private_reply_queue(message) or queue
        return [Outgoing(queue, _result_message(message, task.name, changes, response))] if queue else []


def request(document: Data, custom_data: Mapping[str, str]) -> Message:
    """Make the message that asks a worker to process a document."""
    return _message({**document, "customData": dict(custom_data)} if custom_data else document)


def read_request(data: object) -> tuple[Data, dict[str, str]]:
    """Validate a request, and return its document and custom data. Raises BadMessage."""
    members = dict(_object(data, "The document", (*_DOCUMENT_KEYS, "customData")))
    custom_data = _object(members.pop("customData", None), "customData")
    texts = {key: _text(value, f"customData {key!r}") for key, value in custom_data.items() if value is not None}
    return _read_document(members), texts


def result(reference: str | None, changes: Sequence[Data], response: Response | None = None) -> Data:
    """Make a result's body, in which text values are plain strings."""
    body: Data = {"reference": reference, "changes": [], "failures": []}
    if changes:
        body |= {"changes": _with_plain_text(changes), "failures": list(added_failures(changes))}
    return {**body, "customData": response.custom_data} if response and response.custom_data else body


def read_result(message: Message, max_depth: int) -> tuple[list[Data], Response | None]:
    """Validate a result in full, and return its changes and its response. Raises BadMessage."""
    body = load_object(message.body, max_depth, numbers=str)
    if not isinstance(body.get("changes"), list):
        raise BadMessage("The message has no list of changes.")
    custom_data = read_request({"customData": body.get("customData")})[1]
    return _read_changes(body["changes"]), Response(custom_data)


def _result_message(
    source: Message, reference: str | None, changes: Sequence[Data], response: Response | None
) -> Message:
    return _message(result(reference, changes, response), source.correlation_id)


def _message(body: Data, correlation_id: object = None) -> Message:
    return Message(json.dumps(body).encode(), correlation_id=correlation_id, content_type="application/json")


def _as_plain_text(value: Data) -> object:
    return value.get("data") or "" if value.get("encoding") in (None, "utf8") else value


def _with_plain_text(changes: Sequence[Data]) -> list[Data]:
    """Copy the changes, with each text value as a plain string."""

    def fields(table: Data) -> Data:
        return {name: [_as_plain_text(value) for value in values] for name, values in table.items()}

    def document(data: Data) -> Data:
        children = [document(child) for child in data.get("subdocuments", ())]
        converted = {"fields": fields(data.get("fields", {})), "subdocuments": children}
        return {name: converted.get(name, member) for name, member in data.items()}

    def operation(name: str, argument: Any) -> Any:
        if name in ("addFields", "setFields"):
            return fields(argument)
        if name == "addSubdocument":
            return document(argument)
        if name == "updateSubdocument":
            return {**argument, "changes": _with_plain_text(argument["changes"])}
        return argument

    return [{name: operation(name, argument) for name, argument in change.items()} for change in changes]


def _read_document(data: object) -> Data:
    members = _object(data, "A subdocument", _DOCUMENT_KEYS)
    document: Data = {}
    if (reference := members.get("reference")) is not None:
        document["reference"] = _text(reference, "A reference")
    if fields := _object(members.get("fields"), "fields"):
        document["fields"] = {name: _read_values(name, values) for name, values in fields.items()}
    if failures := _as_list(members.get("failures")):
        document["failures"] = [_read_failure(failure) for failure in failures]
    if children := _as_list(members.get("subdocuments")):
        document["subdocuments"] = [_read_document(child) for child in children]
    return document


def _read_changes(changes: object) -> list[Data]:
    """Give each operation a change of its own, in the order in which operations are applied."""
    tables = (_object(change, "A change", _OPERATIONS) for change in _as_list(changes))
    return [
        {name: _read_operation(name, table[name])}
        for table in tables
        for name in _OPERATIONS
        if table.get(name) is not None
    ]


def _read_operation(name: str, argument: object) -> object:
    match name:
        case "setReference":
            value = _object(argument, name, ("value",)).get("value")
            return {"value": None if value is None else _text(value, "A reference")}
        case "addFields" | "setFields":
            return {field: _read_values(field, values) for field, values in _object(argument, name).items()}
        case "removeFields":
            return [_text(field, "A field's name") for field in _as_list(argument)]
        case "addFailure":
            if not (failure := _read_failure(argument)):
                raise BadMessage("addFailure needs a failureId or a failureMessage.")
            return failure
        case "setFailures":
            return [_read_failure(failure) for failure in _as_list(argument)]
        case "addSubdocument":
            return _read_document(argument)
    is_update = name == "updateSubdocument"
    members = _object(argument, name, ("index", "reference", "changes") if is_update else ("index", "reference"))
    index = members.get("index")
    if not (isinstance(index, str) and index.isdecimal() and len(index) <= _MAX_INDEX_DIGITS):
        raise BadMessage(f"{name} needs an index, which is a whole number from 0.")
    operation: Data = {"index": int(index)}
    if (reference := members.get("reference")) is not None:
        operation["reference"] = _text(reference, "A reference")
    return operation | {"changes": _read_changes(members.get("changes"))} if is_update else operation


def _read_failure(failure: object) -> Data:
    members = _object(failure, "A failure", _FAILURE_KEYS)
    return {key: _text(value, key) for key, value in members.items() if value is not None}


def _read_values(name: str, values: object) -> list[Data]:
    read = []
    for value in values if isinstance(values, list) else [values]:
        if isinstance(value, str):
            read.append({"data": value})
        elif isinstance(value, dict) and len(value) == 1 and isinstance(value.get("data"), str):
            read.append(value)
        elif value is not None:
            read.append(_read_value(value, f"A value of {name!r}"))
    return read


def _read_value(value: object, what: str) -> Data:
    if not isinstance(value, dict):
        return {"data": _text(value, what)}
    members = _object(value, what, ("data", "encoding"))
    data = members.get("data")
    encoding = members.get("encoding") or "utf8"
    if encoding not in _ENCODINGS:
        raise BadMessage(f"{what} has the encoding {encoding!r}. Use one of {', '.join(_ENCODINGS)}.")
    plain = {"data": "" if data is None else _text(data, what)}
    return plain if encoding == "utf8" else {**plain, "encoding": encoding}


def _as_list(value: object) -> list[object]:
    """Accept a list or a single item, and leave out nulls."""
    if value is None:
        return []
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _text(value: object, what: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        raise BadMessage(f"{what} must be text, not {'a list' if isinstance(value, list) else 'an object'}.")
    return value


def _object(value: object, what: str, keys: Sequence[str] = ()) -> Data:
    """Check that the value is an object or null. If `keys` are given, it may have no others."""
    if value is None:
        return {}
    if not isinstance(value, dict) or not {str}.issuperset(map(type, value)):
        raise BadMessage(f"{what} must be an object, with text for keys.")
    if keys and value.keys() - keys:
        unknown = next(key for key in value if key not in keys)
        hint = ' Fields go inside "fields".' if "fields" in keys else ""
        raise BadMessage(f"{what} has the unknown key {unknown!r}. It may have {', '.join(keys)}.{hint}")
    return value
