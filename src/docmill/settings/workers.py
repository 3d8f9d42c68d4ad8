"""The settings of users' workers."""

from collections.abc import Callable

from docmill.core.action_spec import ActionSpec, Worker
from docmill.core.chain import local_actions_of
from docmill.core.worker_settings import keys_of, model_of, settings_for
from docmill.settings.conversion import convert_for_worker, types_of
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.loading import WORKER_PREFIX, Config, unknown_key_warning
from docmill.settings.sources import canonical


def worker_settings(worker: Worker, config: Config) -> Callable[[ActionSpec], object]:
    """Return a function that gives an action's settings, and add a warning for each key that no action has.

    `worker.KEY` goes to every action that has the key, and `worker.NAME.KEY` to one action.
    """
    known = {
        canonical(spelling): spelling
        for action in local_actions_of(worker)
        for key in keys_of(model_of(action.worker_class))
        for spelling in _spellings(action, key)
    }
    for key in config.values:
        if key.startswith(WORKER_PREFIX) and key not in known:
            spelling = f"worker.{key.removeprefix(WORKER_PREFIX)}"
            config.warnings.append(unknown_key_warning(spelling, spelling, known.values()))
    return lambda action: _settings(action, config)


def _spellings(action: ActionSpec, key: str) -> list[str]:
    return [f"worker.{key}", f"worker.{action.name}.{key}"]


def _settings(action: ActionSpec, config: Config) -> object:
    model = model_of(action.worker_class)
    if model is None:
        return settings_for(action, {})
    # The extractor's keys need no prefix, as in the Java service's file.
    prefix = "" if issubclass(model, ExtractorSettings) else "worker."
    values = {}
    for key in keys_of(model):
        for name in map(canonical, [f"{prefix}{key}", *_spellings(action, key)]):
            if name in config.values:
                values[key] = convert_for_worker(config.values[name], types_of(model, key), f"Setting {prefix}{key}")
    return settings_for(action, values, prefix)
