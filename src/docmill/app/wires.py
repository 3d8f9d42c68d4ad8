"""The wires that users' workers run on, each with the settings that go with it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import StrEnum
from importlib import metadata
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from docmill.runtime.http import Routes
from docmill.runtime.service import Runtime
from docmill.settings.loading import Config, load
from docmill.wire.base import Wire
from docmill.wire.json import JsonWire

_QUEUES = {"input_queue": "worker-in", "output_queue": "worker-out", "error_queue": "worker-error"}


class WireName(StrEnum):
    json = "json"
    caf = "caf"


WireOption = Annotated[WireName, typer.Option("--wire", case_sensitive=False, help="The format of the messages.")]
TargetArgument = Annotated[
    str, typer.Argument(metavar="MODULE:CLASS", help="A worker or a Chain, or the path of a chain's .toml file.")
]


class Setup(NamedTuple):
    config: Config
    wire: Wire
    listeners: Callable[[Runtime], Mapping[int, Routes]] | None = None


def set_up(name: WireName, path: Path | None, target: str = "worker") -> Setup:
    if name is WireName.caf:
        from docmill.app.caf import setup

        return Setup(*setup(path, *_name_and_version(target)))
    config = load(path, defaults=_QUEUES)
    settings = config.settings
    wire = JsonWire(
        settings.input_queue,
        settings.dead_letter_queue,
        output_queue=settings.output_queue,
        error_queue=settings.error_queue,
        max_depth=settings.max_message_depth,
    )
    return Setup(config, wire)


def _name_and_version(target: str) -> tuple[str, str]:
    """The version is that of the worker's package, as in CAF it is that of its jar."""
    module, colon, name = target.partition(":")
    if not colon:
        return Path(target).stem, "0"
    package = module.partition(".")[0]
    for distribution in [*metadata.packages_distributions().get(package, ()), package]:
        with suppress(metadata.PackageNotFoundError, ValueError):
            return name, metadata.version(distribution)
    return name, "0"
