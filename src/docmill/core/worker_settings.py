"""Settings, checked against the class that describes them."""

import dataclasses
import difflib
import inspect
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from docmill.core.errors import ConfigError

if TYPE_CHECKING:
    from docmill.core.chain import Action

Model = TypeVar("Model")


def model_of(worker: type) -> type | None:
    """The class that the worker's `settings` annotation names."""
    owner = next(kind for kind in worker.__mro__ if "settings" in inspect.get_annotations(kind))
    model = inspect.get_annotations(owner)["settings"]
    if isinstance(model, str):  # only this annotation is resolved: the others may name what is never imported
        model = eval(model, vars(sys.modules[owner.__module__]), dict(vars(owner)))
    if model is Any:
        return None
    if not (isinstance(model, type) and (issubclass(model, BaseModel) or dataclasses.is_dataclass(model))):
        raise ConfigError(f"Annotate {worker.__name__}.settings with a dataclass or a pydantic model, not {model!r}.")
    return model


def keys_of(model: Any) -> list[str]:
    if model is None:
        return []
    return list(model.model_fields) if issubclass(model, BaseModel) else [f.name for f in dataclasses.fields(model)]


def settings_for(action: "Action", values: Mapping[str, object], prefix: str = "worker.") -> object:
    """The settings of an action's worker: those of its instance, then the action's, then `values`."""
    model = model_of(action._kind)
    keys = keys_of(model)
    values = {**action._settings, **values}
    for key in values:
        if key not in keys:
            raise ConfigError(f"{action._name} has no setting {key!r}. {suggestion(key, keys)}".strip())
    given = getattr(action._worker, "settings", None)
    if model is None or (isinstance(given, model) and not values):
        return given
    return parse(model, {key: getattr(given, key) for key in keys if hasattr(given, key)} | values, prefix)


def parse(model: type[Model], values: Mapping[str, object], prefix: str = "") -> Model:
    """A bad value is a ConfigError that names its key. It never shows the value, which may be a secret."""
    try:
        return TypeAdapter(model).validate_python(dict(values))
    except ValidationError as error:
        faults = []
        for fault in error.errors(include_url=False):
            reason = "It is required" if fault["type"] == "missing" else fault["msg"].removeprefix("Value error, ")
            faults.append((f"Setting {prefix}{fault['loc'][0]}: " if fault["loc"] else "") + reason.rstrip(".") + ".")
        raise ConfigError(" ".join(dict.fromkeys(faults))) from None


def suggestion(key: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(key, list(known), n=1, cutoff=0)
    return f"The nearest known one is {nearest[0]}." if nearest else ""
