"""Settings: defaults, then the file, then `DOCMILL_*` variables, then what a command's flags say."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from docmill.core.worker_settings import Model, keys_of, parse, suggestion
from docmill.settings.caf import CafSettings
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.service import Settings
from docmill.settings.sources import canonical, from_environment, from_file

DEFAULT_FILE = Path("config.properties")
WORKER_PREFIX = "worker_"
_NOTHING: Mapping[str, object] = MappingProxyType({})


@dataclass(frozen=True)
class Config:
    settings: Settings
    values: dict[str, object]
    """Every key that was set. Those of a worker are spelt as variables are: `worker_key`."""
    warnings: list[str]

    def parse(self, model: type[Model]) -> Model:
        """The keys that a model knows. Raises ConfigError."""
        return _parse(model, self.values)

    @property
    def embedded_queue(self) -> bool:
        return self.broker_url.startswith("sqlite:")

    @property
    def broker_url(self) -> str:
        url = self.settings.broker_url.get_secret_value()
        return f"sqlite://{self.settings.data_dir.resolve() / 'queue.db'}" if url.lower() == "embedded" else url


def load(
    path: Path | None, *, defaults: Mapping[str, object] = _NOTHING, overrides: Mapping[str, object] = _NOTHING
) -> Config:
    """Without a path, `config.properties` in the working folder is read if it is there. Raises ConfigError."""
    known = [key for model in (Settings, ExtractorSettings, CafSettings) for key in keys_of(model)]
    path = path or (DEFAULT_FILE if DEFAULT_FILE.exists() else None)
    values: dict[str, object] = {}
    warnings = []
    for source in (from_file(path) if path else [], from_environment()):
        seen: dict[str, str] = {}
        for spelling, key, value in source:
            key = canonical(key) if key.startswith("worker.") else key
            if key not in known and not key.startswith(WORKER_PREFIX):
                warnings.append(f"{spelling!r} is no setting, and is ignored. {suggestion(canonical(key), known)}")
            elif seen.setdefault(key, value) != value:
                warnings.append(f"{spelling!r} is set more than once. The last value counts.")
            values[key] = value
    given = {key: value for key, value in values.items() if value and (key in known or key.startswith(WORKER_PREFIX))}
    merged = {
        key: value for source in (defaults, given, overrides) for key, value in source.items() if value is not None
    }
    return Config(_parse(Settings, merged), merged, warnings)


def _parse(model: type[Model], values: Mapping[str, object]) -> Model:
    return parse(model, {key: values[key] for key in keys_of(model) if key in values})
