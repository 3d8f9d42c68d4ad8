"""Prints a document's route through a workflow."""

import json
import re
from collections.abc import Iterator, Sequence

from docmill.app.workflow_trial import WORKFLOW_WORKER, Route
from docmill.cli.changes import describe_changes
from docmill.cli.output import print_lines
from docmill.core.document import Data, added_failures
from docmill.wire import json as json_wire
from docmill.wire.base import Task

# The route already tells what these fields and keys hold.
_ROUTING_FIELD = re.compile(
    r"CAF_WORKFLOW_(NAME|ACTION|ACTIONS_COMPLETED|EXTRA_FAILURE_SUBFIELDS)|PROCESSING_.*_VERSION"
)
_ROUTING_CUSTOM_DATA = ("tenantId", "correlationId")


def print_route(task: Task, route: Route, *, as_json: bool) -> bool:
    """Return False if the document got a failure, even one that let it go on."""
    reference = task.document.get("reference")
    steps = list(_steps(route))
    passed = not any(_has_failure(visit.changes) for visit in route.visits)
    if as_json:
        print(json.dumps({"file": task.name, "reference": reference, "route": steps, "end": route.end}), flush=True)
    else:
        lines = [f"{task.name} ({reference})" if reference else f"{task.name}"]
        lines += [f"  {line}" for step in steps for line in _describe(step)]
        print_lines([*lines, f"  end: {route.end}"])
    return passed


def _steps(route: Route) -> Iterator[Data]:
    for visit in route.visits:
        yield from ({"action": name, "skipped": True} for name in visit.skipped_before)
        changes = json_wire.result(None, visit.changes)["changes"]
        yield {"action": visit.action, "skipped": False, "customData": visit.custom_data, "changes": changes}
    yield from ({"action": name, "skipped": True} for name in route.skipped_at_end)


def _describe(step: Data) -> Iterator[str]:
    if step["skipped"]:
        yield f"{step['action']}: skipped, because its condition is false"
        return
    shown = {key: value for key, value in step["customData"].items() if key not in _ROUTING_CUSTOM_DATA}
    with_data = shown and step["action"] != WORKFLOW_WORKER
    yield step["action"] + (f", with the custom data {json.dumps(shown, ensure_ascii=False)}" if with_data else "")
    yield from (f"  {line}" for line in describe_changes(_without_routing_fields(step["changes"])))


def _without_routing_fields(changes: Sequence[Data]) -> list[Data]:
    kept = []
    for change in changes:
        ((operation, argument),) = change.items()
        if operation in ("addFields", "setFields"):
            argument = {name: values for name, values in argument.items() if not _ROUTING_FIELD.fullmatch(name)}
        elif operation == "removeFields":
            argument = [name for name in argument if not _ROUTING_FIELD.fullmatch(name)]
        elif operation == "updateSubdocument":
            nested = _without_routing_fields(argument["changes"])
            argument = nested and {**argument, "changes": nested}
        if argument or operation == "setFailures":
            kept.append({operation: argument})
    return kept


def _has_failure(changes: Sequence[Data]) -> bool:
    """The routing script moves most failures into the FAILURES field."""
    return any(added_failures(changes)) or any(
        "FAILURES" in change.get("addFields", ())
        or "FAILURES" in change.get("addSubdocument", {}).get("fields", ())
        or _has_failure(change.get("updateSubdocument", {}).get("changes", ()))
        for change in changes
    )
