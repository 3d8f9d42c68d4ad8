"""Loads a worker or a chain by its name. The main process and each of its children do that for themselves."""

import importlib
import os
import sys
import tomllib
import traceback
from pathlib import Path
from typing import Any

from docmill.core.action_spec import Worker
from docmill.core.chain import Action, Chain
from docmill.core.errors import ConfigError
from docmill.core.whole_chain import as_one_worker

AS_ONE_WORKER = "the whole of "
"""Before a chain's name, this asks for the chain as one worker."""

_TRACEBACK_FRAMES = 3  # The last frames are in the user's code, and the earlier ones in ours.
_ACTION_KEYS = {
    "worker": str,
    "queue": str,
    "name": str,
    "when": dict,
    "on_failure": str,
    "settings": dict,
    "custom_data": dict,
}


def load_worker(target: str) -> Worker:
    """`target` is the `MODULE:NAME` of a worker or a Chain, or the path of a chain's TOML file."""
    if target.startswith(AS_ONE_WORKER):
        return as_one_worker(load_worker(target.removeprefix(AS_ONE_WORKER)))
    return _load_chain(Path(target)) if target.lower().endswith(".toml") else _import_worker(target)


def _import_worker(target: str) -> Worker:
    module, _, name = (part.strip() for part in target.partition(":"))
    if not module or not name:
        raise ConfigError(f"{target!r} is not a worker's name. Write MODULE:CLASS, or a chain's .toml file.")
    if module.endswith(".py"):
        _add_to_import_path(Path(module).parent)
        module = Path(module).stem
    _add_to_import_path(Path())
    if Path("src").is_dir():  # This is where the package of a project that is not installed usually is.
        _add_to_import_path(Path("src"))
    try:
        found: Any = importlib.import_module(module)
    except ConfigError:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise ConfigError(f"There is no module {module!r}. Install it, or run docmill in its folder.") from None
        raise ConfigError(f"Importing {module} failed:\n{traceback.format_exc(-_TRACEBACK_FRAMES).rstrip()}") from error
    if not hasattr(found, name):
        raise ConfigError(f"The module {module} has no {name!r}. Name a worker's class or a Chain in it.")
    worker: Worker = getattr(found, name)
    return worker


def _add_to_import_path(folder: Path) -> None:
    """The folder goes last, so that a stray file in it cannot shadow a library."""
    if (path := os.fspath(folder.resolve())) not in sys.path:
        sys.path.append(path)


def _load_chain(path: Path) -> Chain:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ConfigError(f"Cannot read the chain {path}: {error}. It must be TOML, saved as UTF-8.") from None
    actions = tables.get("action")
    if set(tables) != {"action"} or not isinstance(actions, list) or not all(isinstance(a, dict) for a in actions):
        raise ConfigError(f"{path} must hold one [[action]] table for each step, and nothing else.")
    _add_to_import_path(path.parent)
    return Chain(*(_load_action(table, f"{path}, action {number}") for number, table in enumerate(actions, 1)))


def _load_action(table: dict[str, Any], where: str) -> Action:
    for key, value in table.items():
        if key not in _ACTION_KEYS:
            raise ConfigError(f"{where}: {key!r} is unknown. An action has {', '.join(_ACTION_KEYS)}.")
        if not isinstance(value, _ACTION_KEYS[key]):
            raise ConfigError(f"{where}: {key} must be a {'string' if _ACTION_KEYS[key] is str else 'table'}.")
    try:
        return Action(_import_worker(table.pop("worker")) if "worker" in table else None, **table)
    except ConfigError as error:
        raise ConfigError(f"{where}: {error}") from error
