"""Prints a worker's changes, as text or as JSON."""

import json
from collections.abc import Iterator, Sequence

from docmill.cli.output import print_lines
from docmill.core.document import Data, added_failures
from docmill.wire.base import Task


def print_changes(task: Task, changes: Sequence[Data], *, as_json: bool) -> bool:
    """Print a task's result, whose text values are plain strings. Return False if it has a failure."""
    reference = task.document.get("reference")
    failures = list(added_failures(changes))
    if as_json:
        result = {"file": task.name, "reference": reference, "changes": changes, "failures": failures}
        print(json.dumps(result), flush=True)
    else:
        lines = list(describe_changes(changes)) or ["no changes"]
        print_lines([f"{task.name} ({reference})" if reference else f"{task.name}", *(f"  {line}" for line in lines)])
    return not failures


def describe_changes(changes: Sequence[Data]) -> Iterator[str]:
    for change in changes:
        for operation, argument in change.items():
            match operation:
                case "setFields" | "addFields":
                    verb = operation.removesuffix("Fields")
                    yield from (f"{verb} {name} = {_json(values)}" for name, values in argument.items())
                case "removeFields":
                    yield from (f"clear {name}" for name in argument)
                case "addFailure":
                    yield f"FAILURE {argument.get('failureId')}: {argument.get('failureMessage')}"
                    yield from (f"  {line}" for line in (argument.get("failureStack") or "").splitlines())
                case "updateSubdocument":
                    yield f"in subdocument {argument['index']}:"
                    yield from (f"  {line}" for line in describe_changes(argument["changes"]))
                case _:
                    yield f"{operation} {_json(argument)}"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
