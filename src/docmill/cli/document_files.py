"""Documents as people write them down, for `docmill try` and `docmill submit`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from docmill.core.errors import DocmillError
from docmill.core.escaping import escape_controls
from docmill.settings.service import Settings
from docmill.testing.caf import task_in
from docmill.testing.data_files import read_values
from docmill.wire import json as json_wire
from docmill.wire.base import Task
from docmill.wire.json_body import too_deep

FilesArgument = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="JSON, JSON Lines or YAML: a document, or a list of them.")
]

_CAF_KEYS = {"document", "changeLog", "scripts", "inputData"}


def read_tasks(paths: Sequence[Path], settings: Settings) -> tuple[list[Task], bool]:
    """The files' documents, named for their place, and whether all could be read. A refusal is a line on stderr."""
    tasks: list[Task] = []
    whole = True
    for path in paths:
        try:
            found = [_task(data, settings) for data in read_values(path)]
        except DocmillError as error:
            print(escape_controls(f"docmill: {path}: {error}"), file=sys.stderr)
            whole = False
            continue
        for number, task in enumerate(found, 1):
            task.name = f"{path}" + (f" #{number}" if len(found) > 1 else "")
        tasks += found
    return tasks, whole


def _task(data: object, settings: Settings) -> Task:
    _check_size(data, settings)
    if isinstance(data, dict) and _CAF_KEYS & data.keys():
        return task_in(data)
    return Task(*json_wire.read_request(data))


def _check_size(data: object, settings: Settings) -> None:
    """By counting, because YAML's aliases let a small text stand for a vast one, or an endless one."""
    level = [data] if isinstance(data, dict | list) else []
    members = 0
    for _ in range(settings.max_message_depth):
        if (members := members + sum(map(len, level))) > settings.max_message_bytes // 2:
            raise DocmillError("The document is larger than max_message_bytes allows.")
        groups = (item.values() if isinstance(item, dict) else item for item in level)
        if not (level := [member for group in groups for member in group if isinstance(member, dict | list)]):
            return
    raise too_deep(settings.max_message_depth)
