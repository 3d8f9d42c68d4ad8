"""Loads the settings. Later sources win: defaults, the file, `DOCMILL_*` environment variables, a command's flags."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from docmill.core.worker_settings import Model, keys_of, parse, suggestion
from docmill.settings.caf import CafSettings
from docmill.settings.conversion import convert, may_group_thousands, types_of
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.http import HttpSettings
from docmill.settings.service import Settings
from docmill.settings.sources import Entry, canonical, read_environment, read_file
from docmill.settings.store import EMBEDDED

DEFAULT_FILE = Path("config.properties")
WORKER_PREFIX = "worker_"
_NOTHING: Mapping[str, object] = MappingProxyType({})
_MODEL_OF_KEY = {
    key: model for model in (Settings, ExtractorSettings, CafSettings, HttpSettings) for key in keys_of(model)
}


@dataclass(frozen=True)
class Config:
    """The loaded settings, with the values behind them and the warnings that loading gave."""

    settings: Settings
    values: dict[str, object]
    """Every key that was set. A worker's keys are spelled as in an environment variable: `worker_key`."""
    warnings: list[str]

    def parse(self, model: type[Model]) -> Model:
        """Validate the values of the keys that a model declares. Raises ConfigError."""
        return _parse(model, self.values)

    @property
    def embedded_queue(self) -> bool:
        return self.broker_url.startswith("sqlite:")

    @property
    def broker_url(self) -> str:
        url = self.settings.broker_url.get_secret_value()
        return f"sqlite://{self.settings.data_dir.resolve() / 'queue.db'}" if url.lower() == EMBEDDED else url


def load(
    path: Path | None, *, defaults: Mapping[str, object] = _NOTHING, overrides: Mapping[str, object] = _NOTHING
) -> Config:
    """Without a path, `config.properties` in the working folder is read if it is there. Raises ConfigError."""
    if path is None and DEFAULT_FILE.exists():
        path = DEFAULT_FILE
    warnings: list[str] = []
    written = _collect(read_file(path) if path else [], warnings) | _collect(read_environment(), warnings)
    given = {key: value for key, value in written.items() if value}  # An empty value asks for the default.
    values = {
        key: value for source in (defaults, given, overrides) for key, value in source.items() if value is not None
    }
    return Config(_parse(Settings, values), values, warnings)


def unknown_key_warning(spelling: str, key: str, known: Iterable[str]) -> str:
    return f"{spelling!r} is not a setting, and is ignored. {suggestion(key, known)}"


def _collect(entries: list[Entry], warnings: list[str]) -> dict[str, str]:
    """Return the known settings of one source, and add a warning for each doubtful entry."""
    values: dict[str, str] = {}
    for spelling, written_key, value in entries:
        key = canonical(written_key) if written_key.startswith("worker.") else written_key
        model = _MODEL_OF_KEY.get(key)
        if model is None and not key.startswith(WORKER_PREFIX):
            warnings.append(unknown_key_warning(spelling, canonical(key), _MODEL_OF_KEY))
            continue
        if values.get(key, value) != value:
            warnings.append(f"{spelling!r} is set more than once. The last value counts.")
        if model and may_group_thousands(value) and float in types_of(model, key):
            warnings.append(f"{spelling!r} is read as {float(value):g}. Write thousands with no separator.")
        values[key] = value
    return values


def _parse(model: type[Model], values: Mapping[str, object]) -> Model:
    keys = [key for key in keys_of(model) if key in values]
    return parse(model, {key: convert(values[key], types_of(model, key), f"Setting {key}") for key in keys})
