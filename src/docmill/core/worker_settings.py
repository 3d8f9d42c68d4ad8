"""Checks settings against the class that describes them."""

import dataclasses
import difflib
import inspect
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from docmill.core.action_spec import ActionSpec
from docmill.core.errors import ConfigError

Model = TypeVar("Model")


def model_of(worker: type) -> type | None:
    """Return the class that the worker's `settings` annotation names, if it has one."""
    owner = next(kind for kind in worker.__mro__ if "settings" in inspect.get_annotations(kind))
    model = inspect.get_annotations(owner)["settings"]
    if isinstance(model, str):  # Only this annotation is resolved, since the others may name what is never imported.
        model = eval(model, vars(sys.modules[owner.__module__]), dict(vars(owner)))
    if model is Any:
        return None
    if not (isinstance(model, type) and (issubclass(model, BaseModel) or dataclasses.is_dataclass(model))):
        raise ConfigError(f"Annotate {worker.__name__}.settings with a dataclass or a pydantic model, not {model!r}.")
    return model


def keys_of(model: Any) -> list[str]:
    """Return the names of a model's settings."""
    if model is None:
        return []
    return list(model.model_fields) if issubclass(model, BaseModel) else [f.name for f in dataclasses.fields(model)]


def settings_for(action: ActionSpec, values: Mapping[str, object], prefix: str = "worker.") -> object:
    """Return the settings of an action's worker: those of its instance, then the action's, then `values`."""
    model = model_of(action.worker_class)
    keys = keys_of(model)
    values = {**action.settings, **values}
    for key in values:
        if key not in keys:
            raise ConfigError(f"{action.name} has no setting {key!r}. {suggestion(key, keys)}".strip())
    given = getattr(action.worker, "settings", None)
    if model is None or (isinstance(given, model) and not values):
        return given
    return parse(model, {key: getattr(given, key) for key in keys if hasattr(given, key)} | values, prefix)


def parse(model: type[Model], values: Mapping[str, object], prefix: str = "") -> Model:
    """Validate the values. The ConfigError for a bad one names its key, and never the value, which may be secret."""
    try:
        return TypeAdapter(model).validate_python(dict(values))
    except ValidationError as error:
        problems = []
        for problem in error.errors(include_url=False):
            reason = "It is required" if problem["type"] == "missing" else problem["msg"].removeprefix("Value error, ")
            problems.append(
                (f"Setting {prefix}{problem['loc'][0]}: " if problem["loc"] else "") + reason.rstrip(".") + "."
            )
        raise ConfigError(" ".join(dict.fromkeys(problems))) from None


def suggestion(key: str, known: Iterable[str]) -> str:
    """Return a sentence that names the known key that is most like this one."""
    nearest = difflib.get_close_matches(key, list(known), n=1, cutoff=0)
    return f"The nearest known one is {nearest[0]}." if nearest else ""
