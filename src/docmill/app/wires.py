"""The wires that users' workers run on, each with the settings that go with it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import StrEnum
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from docmill.app.boost import boost_wire
from docmill.core.whole_chain import as_one_worker
from docmill.runtime.http import Routes
from docmill.runtime.loading import AS_ONE_WORKER, load_worker
from docmill.runtime.service import Runtime
from docmill.settings.loading import Config, load
from docmill.wire.base import Wire
from docmill.wire.json import JsonWire

_DEFAULT_QUEUES = {"input_queue": "worker-in", "output_queue": "worker-out", "error_queue": "worker-error"}


class WireName(StrEnum):
    """The values of `--wire`."""

    json = "json"
    caf = "caf"


class WireSetup(NamedTuple):
    """A wire with its settings. `listeners` returns the HTTP routes that the wire adds, by port."""

    config: Config
    wire: Wire
    target: str = ""
    """The name under which each process loads the worker."""
    listeners: Callable[[Runtime], Mapping[int, Routes]] | None = None


def load_wire(name: WireName, path: Path | None, target: str = "") -> WireSetup:
    if name is WireName.caf:
        return _load_caf(path, target)
    config = load(path, defaults=_DEFAULT_QUEUES)
    settings = config.settings
    wire = JsonWire(
        settings.input_queue,
        settings.dead_letter_queue,
        output_queue=settings.output_queue,
        error_queue=settings.error_queue,
        max_depth=settings.max_message_depth,
    )
    return WireSetup(config, wire, target)


def candidate_wires(name: WireName | None, path: Path | None) -> tuple[Config, list[Wire]]:
    """Return the named wire. Without a name, the queues may be those of the extractor or of a JSON worker."""
    setup = load_wire(name or WireName.json, path)
    return setup.config, [setup.wire] if name else [boost_wire(load(path)), setup.wire]


def _load_caf(path: Path | None, target: str) -> WireSetup:
    # The other wires start faster without these imports.
    from docmill.app.caf import load_caf_wire
    from docmill.app.scripts import runs_scripts

    worker = load_worker(target) if target else None
    config, wire, listeners = load_caf_wire(path, *name_and_version(target or "worker"), worker)
    if worker and runs_scripts(config) and as_one_worker(worker) is not worker:
        target = AS_ONE_WORKER + target
    return WireSetup(config, wire, target, listeners)


def name_and_version(target: str) -> tuple[str, str]:
    """Return the worker's name and its package's version, where CAF would use the version of its jar."""
    module, colon, name = target.partition(":")
    if not colon:
        return Path(target).stem, "0"
    package = module.partition(".")[0]
    for distribution in [*metadata.packages_distributions().get(package, ()), package]:
        with suppress(metadata.PackageNotFoundError, ValueError):
            return name, metadata.version(distribution)
    return name, "0"
