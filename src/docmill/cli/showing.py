"""Changes, for a person or for a program."""

import json
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from docmill.core.document import Data, added_failures

JsonOption = Annotated[bool, typer.Option("--json", help="One line of JSON for each result.")]


def shown(text: str) -> str:
    """With escapes for whatever could start a line or steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def show(place: str | None, reference: str | None, changes: Sequence[Data], *, as_json: bool) -> bool:
    """Print a result, whose text values are plain strings. False if it has a failure."""
    failures = list(added_failures(changes))
    if as_json:
        print(json.dumps({"file": place, "reference": reference, "changes": changes, "failures": failures}), flush=True)
    else:
        heading = f"{place} ({reference})" if reference else f"{place}"
        lines = [heading, *(f"  {line}" for line in list(_lines(changes)) or ["no changes"])]
        print("\n".join(map(shown, lines)), flush=True)
    return not failures


def _lines(changes: Sequence[Data]) -> Iterator[str]:
    for change in changes:
        for operation, argument in change.items():
            match operation:
                case "setFields" | "addFields":
                    yield from (f"{operation[:3]} {name} = {_json(values)}" for name, values in argument.items())
                case "removeFields":
                    yield from (f"clear {name}" for name in argument)
                case "addFailure":
                    yield f"FAILURE {argument.get('failureId')}: {argument.get('failureMessage')}"
                    yield from (f"  {line}" for line in (argument.get("failureStack") or "").splitlines())
                case "updateSubdocument":
                    yield f"in subdocument {argument['index']}:"
                    yield from (f"  {line}" for line in _lines(argument["changes"]))
                case _:
                    yield f"{operation} {_json(argument)}"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
