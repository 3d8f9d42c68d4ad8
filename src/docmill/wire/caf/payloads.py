"""The two kinds of task, and their results."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from docmill.core.document import ChangeError, Data, apply_changes
from docmill.wire.caf import shapes

FIELDS_TASK = "DocumentWorker"
DOCUMENT_TASK = "DocumentWorkerTask"
NEWEST_API_VERSION = {FIELDS_TASK: 1, DOCUMENT_TASK: 3}

_FIELDS_RESULT = "result"
_CHECKS = {
    FIELDS_TASK: TypeAdapter[Any](shapes.FieldsTask).validator.validate_python,
    DOCUMENT_TASK: TypeAdapter[Any](shapes.DocumentTask).validator.validate_python,
    _FIELDS_RESULT: TypeAdapter[Any](shapes.FieldsResult).validator.validate_python,
}


class PayloadError(ValueError):
    """A payload cannot be read or written."""


def check(classifier: str, payload: object) -> Data:
    """The payload, with every scalar in its proper type. Raises PayloadError."""
    try:
        checked: Data = _CHECKS[classifier](payload)
    except ValidationError as error:
        raise PayloadError(f"The payload is wrong {shapes.first_mistake(error)}") from None
    return checked


def without_nulls(value: Any, *, names_fields: bool = False) -> Any:
    """As Java writes a payload. A null for a field stays, because in `setFields` it deletes."""
    if isinstance(value, list):
        return [without_nulls(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: without_nulls(item, names_fields=not names_fields and key in ("fields", "addFields", "setFields"))
        for key, item in value.items()
        if item is not None or names_fields
    }


def document_of(payload: Data) -> Data:
    """What the worker sees: the document after its change log. Raises PayloadError."""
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
    """The request's document, log and scripts as they came, and one more entry in the log."""
    entry = {"name": name, "changes": changes} if changes else {"name": name}
    result = {} if request.get("document") is None else {"document": request["document"]}
    result["changeLog"] = [*(request.get("changeLog") or ()), entry]
    if custom_data:
        result |= check(DOCUMENT_TASK, {"customData": custom_data})
    if scripts := request.get("scripts"):
        result["scripts"] = scripts
    return result


def fields_result(changes: Iterable[Data], custom_data: Mapping[str, str]) -> Data:
    """The net change of each field. Raises PayloadError for what this kind of result has no place for."""
    if custom_data:
        raise _no_place_for("custom data")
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
                    raise _no_place_for("a reference" if operation == "setReference" else "subdocuments")
    return {name: member for name, member in (("fieldChanges", fields), ("failures", failures)) if member}


def changes_in_fields_result(result: object) -> list[Data]:
    """A `DocumentWorker` result as a change log, in the order of `changes_of`. Raises PayloadError."""
    checked = check(_FIELDS_RESULT, result)
    operations: dict[str, Any] = {"removeFields": [], "addFields": {}, "setFields": {}}
    for name, change in (checked.get("fieldChanges") or {}).items():
        if values := change.get("values"):
            operations["addFields" if change["action"] == "add" else "setFields"][name] = values
        elif change["action"] == "replace":
            operations["removeFields"].append(name)
    failures = [{"addFailure": failure} for failure in checked.get("failures") or ()]
    return [{name: argument} for name, argument in operations.items() if argument] + failures


def _no_place_for(what: str) -> PayloadError:
    return PayloadError(f"The result of a {FIELDS_TASK} task cannot carry {what}. Send a {DOCUMENT_TASK} instead.")
