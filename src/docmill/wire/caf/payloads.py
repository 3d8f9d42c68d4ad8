"""The payloads of CAF's two task types, and of their results."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from docmill.core.document import ChangeError, Data, apply_changes
from docmill.wire.caf import schema

FIELDS_TASK = "DocumentWorker"
DOCUMENT_TASK = "DocumentWorkerTask"
API_VERSION_WITH_SCRIPTS = 3
NEWEST_API_VERSION = {FIELDS_TASK: 1, DOCUMENT_TASK: API_VERSION_WITH_SCRIPTS}

_FIELDS_RESULT = "result"
_VALIDATORS = {
    FIELDS_TASK: TypeAdapter[Any](schema.FieldsTask).validator.validate_python,
    DOCUMENT_TASK: TypeAdapter[Any](schema.DocumentTask).validator.validate_python,
    _FIELDS_RESULT: TypeAdapter[Any](schema.FieldsResult).validator.validate_python,
}


class PayloadError(ValueError):
    """A payload cannot be read or written."""


def validate(classifier: str, payload: object) -> Data:
    """Return the payload with every scalar in its proper type. Raises PayloadError."""
    try:
        validated: Data = _VALIDATORS[classifier](payload)
    except ValidationError as error:
        raise PayloadError(f"The payload is wrong {schema.describe_first_error(error)}") from None
    return validated


def without_nulls(value: Any, *, keys_are_fields: bool = False) -> Any:
    """Remove null members, as Java does. A field whose value is null stays, because in `setFields` it deletes."""
    if isinstance(value, list):
        return [without_nulls(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: without_nulls(item, keys_are_fields=not keys_are_fields and key in ("fields", "addFields", "setFields"))
        for key, item in value.items()
        if item is not None or keys_are_fields
    }


def document_of(payload: Data) -> Data:
    """Return the document with its change log applied, as the worker sees it. Raises PayloadError."""
    if fields := payload.get("fields"):
        return {"fields": fields}
    document = payload.get("document") or {}
    if not (log := payload.get("changeLog")):
        return document
    try:
        return apply_changes(document, (change for entry in log for change in entry.get("changes") or ()))
    except ChangeError as error:
        raise PayloadError(str(error)) from None


def custom_data_of(payload: Data) -> dict[str, str]:
    return {name: value for name, value in (payload.get("customData") or {}).items() if value is not None}


def document_result(request: Data, name: str, changes: list[Data], custom_data: Mapping[str, str]) -> Data:
    """Return the request's document and change log, with one more entry in the log."""
    entry = {"name": name, "changes": changes} if changes else {"name": name}
    result = {} if request.get("document") is None else {"document": request["document"]}
    result["changeLog"] = [*(request.get("changeLog") or ()), entry]
    if custom_data:
        result |= validate(DOCUMENT_TASK, {"customData": custom_data})
    return result


def fields_result(changes: Iterable[Data], custom_data: Mapping[str, str]) -> Data:
    """Return the net change of each field. Raises PayloadError for changes that this task type cannot carry."""
    if custom_data:
        raise _cannot_carry("custom data")
    fields: dict[str, Data] = {}
    failures: list[Data] = []
    for change in changes:
        for operation, argument in change.items():
            match operation:
                case "addFields":
                    for name, values in argument.items():
                        fields.setdefault(name, {"action": "add", "values": []})["values"].extend(values or ())
                case "setFields":
                    fields |= {name: {"action": "replace", "values": [*(new or ())]} for name, new in argument.items()}
                case "removeFields":
                    fields |= {name: {"action": "replace", "values": []} for name in argument}
                case "addFailure":
                    failures.append(argument)
                case "setFailures":
                    failures = list(argument)
                case _:
                    raise _cannot_carry("a reference" if operation == "setReference" else "subdocuments")
    return {name: member for name, member in (("fieldChanges", fields), ("failures", failures)) if member}


def changes_in_fields_result(result: object) -> list[Data]:
    """Convert a `DocumentWorker` result to a change log, in the order of `changes_of`. Raises PayloadError."""
    validated = validate(_FIELDS_RESULT, result)
    operations: dict[str, Any] = {"removeFields": [], "addFields": {}, "setFields": {}}
    for name, change in (validated.get("fieldChanges") or {}).items():
        if values := change.get("values"):
            operations["addFields" if change["action"] == "add" else "setFields"][name] = values
        elif change["action"] == "replace":
            operations["removeFields"].append(name)
    failures = [{"addFailure": failure} for failure in validated.get("failures") or ()]
    return [{name: argument} for name, argument in operations.items() if argument] + failures


def _cannot_carry(what: str) -> PayloadError:
    return PayloadError(f"The result of a {FIELDS_TASK} task cannot carry {what}. Send a {DOCUMENT_TASK} instead.")
