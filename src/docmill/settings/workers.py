"""The settings of users' workers."""

import json
import typing
from collections.abc import Callable

from docmill.core.chain import Action, Worker, actions_of
from docmill.core.errors import ConfigError
from docmill.core.worker_settings import keys_of, model_of, settings_for, suggestion
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.loading import WORKER_PREFIX, Config
from docmill.settings.sources import canonical


def worker_settings(worker: Worker, config: Config) -> Callable[[Action], object]:
    """`worker.KEY` goes to each action that has the key, and `worker.NAME.KEY` to one. Adds to the warnings."""
    known = {
        canonical(spelling): spelling
        for action in actions_of(worker)
        if not action._queue
        for key in keys_of(model_of(action._kind))
        for spelling in _spellings(action, key)
    }
    for key in config.values:
        if key.startswith(WORKER_PREFIX) and key not in known:
            spelling = f"worker.{key.removeprefix(WORKER_PREFIX)}"
            config.warnings.append(
                f"{spelling!r} is no setting, and is ignored. {suggestion(spelling, known.values())}"
            )
    return lambda action: _settings(action, config)


def _spellings(action: Action, key: str) -> list[str]:
    return [f"worker.{key}", f"worker.{action._name}.{key}"]


def _settings(action: Action, config: Config) -> object:
    model = model_of(action._kind)
    flat = model is not None and issubclass(model, ExtractorSettings)  # as in the Java service's file
    values = {
        key: _structured(config.values[name], model, key)
        for key in keys_of(model)
        for name in [key] * flat + [canonical(spelling) for spelling in _spellings(action, key)]
        if name in config.values
    }
    return settings_for(action, values, "" if flat else "worker.")


def _structured(value: object, model: type | None, key: str) -> object:
    """A setting is text, so one that is typed as a list or a table is written in JSON."""
    hint = typing.get_type_hints(model).get(key)
    kinds = {typing.get_origin(each) or each for each in (hint, *typing.get_args(hint))}
    if not (isinstance(value, str) and kinds & {list, tuple, set, frozenset, dict}):
        return value
    try:
        return json.loads(value)
    except ValueError:
        raise ConfigError(f'Setting worker.{key}: write it in JSON, such as ["a", "b"] or {{"a": 1}}.') from None
