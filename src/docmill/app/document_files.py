"""Reads documents from JSON and YAML files, for `docmill try` and `docmill submit`."""

from collections.abc import Callable, Sequence
from pathlib import Path

from docmill.core.errors import DocmillError
from docmill.settings.service import Settings
from docmill.testing.caf import task_in
from docmill.testing.data_files import read_values
from docmill.wire import json as json_wire
from docmill.wire.base import Task
from docmill.wire.json_body import too_deep

_CAF_KEYS = {"document", "changeLog", "scripts", "inputData"}
_MIN_MEMBER_BYTES = 2  # In JSON, a member takes at least one character and a comma.


def read_tasks(
    paths: Sequence[Path],
    settings: Settings,
    on_error: Callable[[Path, DocmillError], object],
    *,
    no_scripts: str | None,
) -> tuple[list[Task], bool]:
    """Return the files' documents, each named after its file, and whether every file could be read.

    `no_scripts` is the reason for which a task with scripts is refused, if it is.
    """
    tasks: list[Task] = []
    all_read = True
    for path in paths:
        try:
            found = [_task(data, settings) for data in read_values(path)]
            if no_scripts and any(task.envelope for task in found):
                raise DocmillError(f"The task carries scripts. {no_scripts}")
        except DocmillError as error:
            on_error(path, error)
            all_read = False
            continue
        for number, task in enumerate(found, 1):
            task.name = f"{path} #{number}" if len(found) > 1 else str(path)
        tasks += found
    return tasks, all_read


def _task(data: object, settings: Settings) -> Task:
    _check_size(data, settings)
    if isinstance(data, dict) and _CAF_KEYS & data.keys():
        return task_in(data)
    return Task(*json_wire.read_request(data))


def _check_size(data: object, settings: Settings) -> None:
    """Count members level by level, because YAML's aliases let a small file expand into a huge or endless value."""
    level = [data] if isinstance(data, dict | list) else []
    members = 0
    for _ in range(settings.max_message_depth):
        members += sum(map(len, level))
        if members * _MIN_MEMBER_BYTES > settings.max_message_bytes:
            raise DocmillError("The document is larger than max_message_bytes allows.")
        groups = (item.values() if isinstance(item, dict) else item for item in level)
        level = [member for group in groups for member in group if isinstance(member, dict | list)]
        if not level:
            return
    raise too_deep(settings.max_message_depth)
