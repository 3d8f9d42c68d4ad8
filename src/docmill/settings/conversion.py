"""Converts a setting's text where pydantic alone would read something other than what was meant."""

import json
import os
import re
import typing
from functools import cache
from pathlib import Path

from docmill.core.errors import ConfigError

_COLLECTIONS = {list, tuple, set, frozenset, dict}
_GROUPED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")  # In much of Europe, 10.000 is ten thousand.


def types_of(model: type, key: str) -> set[object]:
    """Return the types that a setting's annotation names, such as `int` and `NoneType` for `int | None`."""
    hint = _type_hints(model).get(key)
    return {typing.get_origin(each) or each for each in (hint, *typing.get_args(hint))}


@cache
def _type_hints(model: type) -> dict[str, object]:
    return typing.get_type_hints(model)


def convert(value: object, types: set[object], label: str) -> object:
    """Expand `~` in a path, and refuse an ambiguous whole number. `label` names the setting in the error."""
    if not isinstance(value, str):
        return value
    if Path in types:
        return expand_home(value)
    if int in types and not types & {float, str} and may_group_thousands(value):
        raise ConfigError(f"{label}: write a whole number with no separator, such as 10000 and not 10.000.")
    return value


def convert_for_worker(value: object, types: set[object], label: str) -> object:
    """A setting is text, so a worker's list or mapping is written in JSON."""
    if not (isinstance(value, str) and types & _COLLECTIONS):
        return convert(value, types, label)
    try:
        return json.loads(value)
    except ValueError:
        raise ConfigError(f'{label}: write it in JSON, such as ["a", "b"] or {{"a": 1}}.') from None


def may_group_thousands(text: str) -> bool:
    return _GROUPED_THOUSANDS.fullmatch(text) is not None


def expand_home(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 (`Path.expanduser` raises for a name such as ~backup)
