"""Lists what the installed docmill offers to its users, as one fact a line.

Each fact stays true when something is added, so a later version must give every line that a release gave.
Private modules move between releases, so they are searched here and never named.
"""

import ast
import dataclasses
import dis
import importlib
import inspect
import json
import pkgutil
import re
import sys
import typing
from contextlib import suppress
from enum import Enum
from pathlib import Path
from unittest import mock

import typer
from prometheus_client.metrics import MetricWrapperBase
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr

import docmill
import docmill.cli
import docmill.testing
from docmill.brokers.base import Message
from tests.compatibility import service
from tests.support import files
from tests.support.running import fetch, wait_for

PACKAGE = Path(docmill.__file__).parent
SETTINGS_CLASSES = ("Settings", "ExtractorSettings", "CafSettings")
# A default that depends on the environment has tests of its own, and its description names the usual value.
USUAL_DEFAULT = re.compile(r"By default `?([\w-]+)`?, or ")
SPECIAL_METHODS = ("__iter__", "__len__", "__bool__", "__enter__", "__getitem__", "__contains__")
ROUTES = ("/health/live", "/health/ready", "/metrics", "/health-check", "/healthcheck")


def python_api():
    for module in (docmill, docmill.testing):
        for name in module.__all__:
            yield from _describe(f"{module.__name__}.{name}", getattr(module, name))
    # Users reach these two through other objects, whether or not a release exports their names.
    yield from _members("Document.response", type(docmill.testing.document().response))
    yield from _members("DocumentWorker.store", typing.get_type_hints(docmill.DocumentWorker)["store"])


def _describe(name, value):
    yield f"python {name}"
    if not inspect.isclass(value):
        yield from _signature(name, value)
        return
    for base in value.__mro__[1:]:
        if base.__name__ in docmill.__all__ or base in (tuple, Exception):
            yield f"python {name} is a {base.__name__}"
    if issubclass(value, tuple):
        yield f"python {name} unpacks to {value._fields}"
    yield f"python {name} has the abstract methods {sorted(getattr(value, '__abstractmethods__', ()))}"
    if inspect.isfunction(value.__init__) or inspect.isfunction(value.__new__):
        yield from _signature(name, value)
    yield from _members(name, value)


def _members(name, cls):
    for base in cls.__mro__:
        if not base.__module__.startswith("docmill"):
            continue
        for member in {*vars(base), *inspect.get_annotations(base), *_set_by_constructor(base)}:
            if member.startswith("_") and member not in SPECIAL_METHODS:
                continue
            yield f"python {name}.{member}"
            value = getattr(cls, member, None)
            if inspect.isfunction(value) or inspect.ismethod(value):
                yield from _signature(f"{name}.{member}", value)
            elif isinstance(value, int) and not dataclasses.is_dataclass(cls):
                yield f"python {name}.{member} = {value}"


def _set_by_constructor(cls):
    constructor = vars(cls).get("__init__")
    instructions = dis.get_instructions(constructor) if inspect.isfunction(constructor) else ()
    return [each.argval for each in instructions if each.opname == "STORE_ATTR"]


def _signature(name, function):
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    required = []
    for position, each in enumerate(parameters):
        if each.name.startswith("_"):
            continue
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"python {name}() takes {each.kind.description} arguments"
            continue
        if each.kind != each.KEYWORD_ONLY:
            yield f"python {name}() takes {each.name} at position {position}"
        if each.kind != each.POSITIONAL_ONLY:
            yield f"python {name}() takes {each.name} by name"
        if each.default is each.empty:
            required.append(each.name)
        elif isinstance(each.default, str | int | float | tuple | None):
            yield f"python {name}() has {each.name}={each.default!r}"
    yield f"python {name}() requires {required}"


def commands():
    with (
        mock.patch.object(typer.Typer, "__call__", autospec=True) as call,
        mock.patch.object(sys, "argv", ["docmill"]),
        suppress(SystemExit),
    ):
        docmill.cli.main()
    yield from _command("docmill", typer.main.get_command(call.call_args.args[0]))


def _command(name, command):
    yield f"command {name} has {sum(each.required for each in command.params)} required arguments"
    for each in command.params:
        if each.param_type_name == "argument":
            yield f"command {name} takes {'many arguments' if each.nargs < 0 else 'one argument'}"
            continue
        for flag in (*each.opts, *each.secondary_opts):
            yield f"command {name} {flag} {'is a switch' if each.is_flag else 'takes a value'}"
            if each.default is not None and not each.is_flag:
                yield f"command {name} {flag} defaults to {each.default}"
            if isinstance(each.default, Enum):
                yield from (f"command {name} {flag} accepts {choice.value}" for choice in type(each.default))
    for subname, subcommand in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {subname}", subcommand)


def _module_level_objects():
    for module in pkgutil.walk_packages(docmill.__path__, "docmill."):
        if not module.name.rpartition(".")[2].startswith("lib"):  # The compiled library is not a Python module.
            yield from list(vars(importlib.import_module(module.name)).values())


def settings():
    classes = {each for each in _module_level_objects() if inspect.isclass(each) and each.__name__ in SETTINGS_CLASSES}
    for cls in classes:
        fields = cls.__dataclass_fields__ if dataclasses.is_dataclass(cls) else cls.model_fields
        for key, field in fields.items():
            yield f"setting {key}"
            default = field.default.get_secret_value() if isinstance(field.default, SecretStr) else field.default
            if isinstance(default, float) and default.is_integer():
                default = int(default)
            if isinstance(default, str | int | float | Path) and default != "":
                yield f"setting {key} defaults to {default}"
            elif dataclasses.is_dataclass(cls) and (usual := USUAL_DEFAULT.search(field.metadata["description"])):
                yield f"setting {key} defaults to {usual[1]}"


def metric_labels():
    for each in _module_level_objects():
        if isinstance(each, MetricWrapperBase):
            yield from (f"metric {each._name} has the label {label}" for label in each._labelnames)


def constants():
    """Error codes, field names, environment variables and message properties that the source spells out."""
    pattern = re.compile(r"[A-Z]+(_[A-Z]+)+|docmill[A-Z]\w+|x-caf-[\w-]+")
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and pattern.fullmatch(node.value):
                yield f"constant {node.value}"


def details_schema():
    schema = json.loads((PACKAGE / "extraction/details.schema.json").read_text())
    for owner, definition in {"file": schema, **schema["$defs"]}.items():
        yield from (f"details: a {owner} has {name}" for name in definition.get("properties", ()))


def served(folder):
    """What the running service shows: its routes, metrics and messages."""
    bucket = service.bucket_folder(folder)
    bucket.mkdir(parents=True)
    (bucket / "a.pdf").write_bytes(files.invoice_pdf())
    (bucket / "b.pdf").write_bytes(files.locked_pdf())
    with service.connected(folder) as broker, service.running(folder, "serve", write_details=True) as port:
        service.publish(broker, service.command("a", "a.pdf"), service.command("b", "b.pdf"), Message(b"[]"))
        for name in (service.OUTPUT_QUEUE, service.ERROR_QUEUE, service.DEAD_LETTER_QUEUE):
            (message,) = service.take(broker, name, 1)
            yield from (f"message on {name} has the property {key}" for key in message["properties"])
            yield f"message on {name} has the fields {sorted(json.loads(message['body']))}"
        wait_for(lambda: "docmill_queue_messages{" in fetch(port, "/metrics")[1])
        for family in text_string_to_metric_families(fetch(port, "/metrics")[1]):
            if family.name.startswith("docmill_") and not family.name.endswith("_created"):
                yield f"metric {family.name} is a {family.type}"
                for sample in family.samples:
                    yield from (f"metric {family.name} has the label {label}" for label in sample.labels)
        yield from _routes("serve", port)
    ports = {"caf_health_port": "{port}", "caf_admin_port": "{port}"}
    embedded = {"broker_url": "embedded", "s3_endpoint": "embedded", "data_store_path": folder}
    with service.running(folder, "run", "docmill:TextExtractor", "--wire", "caf", **ports, **embedded) as port:
        yield from _routes("run --wire caf", port)


def _routes(command, port):
    for route in ROUTES:
        status, body = fetch(port, route)
        if status == 200:
            yield f"route {route} of {command}"
            if body.startswith("{"):
                yield from (f"route {route} of {command} has the field {key}" for key in json.loads(body))


def offered(folder):
    """Every fact. `folder` is an empty folder for the service's data."""
    parts = [python_api(), commands(), settings(), metric_labels(), constants(), details_schema(), served(folder)]
    return {fact for part in parts for fact in part}
