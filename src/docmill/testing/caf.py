"""Read CAF's task files and test cases."""

import os
from dataclasses import dataclass
from pathlib import Path

from docmill.core.document import Data, Document
from docmill.core.errors import DocmillError
from docmill.testing.data_files import read_values
from docmill.testing.results import Result
from docmill.wire.base import Task
from docmill.wire.caf import payloads


@dataclass(frozen=True)
class CafCase:
    """What a CAF task file or `.testcase` file holds."""

    document: Document
    """The document, with its change log applied and with the task's custom data."""
    _expected: Data | None

    def check(self, result: Result) -> None:
        """Raise AssertionError unless the result has the expected field changes and failures. Stacks are ignored."""
        if self._expected is None:
            raise DocmillError("This file expects no result. Only a .testcase file with expectedOutputData does.")
        if (found := _comparable(result.changes)) != self._expected:
            raise AssertionError(f"The test case expects {self._expected}, but the result is {found}.")


def caf_case(path: str | os.PathLike[str]) -> CafCase:
    """Read a `DocumentWorker` or `DocumentWorkerTask` payload, or a `.testcase` file, in JSON or YAML.

    Raises DocmillError for a file that a CAF worker would refuse, and for one with scripts.
    """
    path = Path(path)
    try:
        data, *more = read_values(path)
        if more:
            raise DocmillError("It holds several tasks. Give each a file of its own.")
        task = task_in(data)
        if task.envelope:
            raise DocmillError("It has scripts, and `run` runs no JavaScript. Use `docmill try` with caf_scripts=run.")
        expected = _member(data, "expectedOutputData", "result")
        changes = None if expected is None else _comparable(payloads.changes_in_fields_result(expected))
    except (DocmillError, payloads.PayloadError) as error:
        raise DocmillError(f"Cannot read {path}: {error}") from error
    return CafCase(Document(task.document, task.custom_data), changes)


def task_in(data: object) -> Task:
    """Return the task in a file's data, which is a payload of either type or a test case. Raises DocmillError.

    The task's `envelope` is the list of its scripts.
    """
    if isinstance(data, dict) and "inputData" in data:
        data = _member(data, "inputData", "task")
    classifier = payloads.FIELDS_TASK if isinstance(data, dict) and "fields" in data else payloads.DOCUMENT_TASK
    try:
        payload = payloads.validate(classifier, data)
        document = payloads.document_of(payload)
    except payloads.PayloadError as error:
        raise DocmillError(str(error)) from None
    scripts = [payloads.without_nulls(entry) for entry in payload.get("scripts") or () if entry is not None]
    return Task(document, payloads.custom_data_of(payload), name=document.get("reference"), envelope=scripts)


def _member(data: object, *names: str) -> object:
    for name in names:
        data = data.get(name) if isinstance(data, dict) else None
    return data


def _comparable(changes: list[Data]) -> Data:
    try:
        result = payloads.fields_result(changes, {})
    except payloads.PayloadError as error:
        raise AssertionError(str(error)) from None
    fields = {
        name: (change["action"], [_value(value) for value in change["values"]])
        for name, change in result.get("fieldChanges", {}).items()
    }
    failures = [(failure.get("failureId"), failure.get("failureMessage")) for failure in result.get("failures", ())]
    return {"fields": fields, "failures": failures}


def _value(value: Data | str) -> tuple[str, str]:
    """A result has text as a plain string, and a test case as an object."""
    return (value, "utf8") if isinstance(value, str) else (value.get("data") or "", value.get("encoding") or "utf8")
