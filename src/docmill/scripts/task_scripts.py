"""The scripts of one task: their list, their scopes, and the replies to their calls."""

import itertools
import json
import uuid
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import structlog

from docmill.core.document import Data, Document
from docmill.core.errors import TransientError
from docmill.core.worker import DataStore
from docmill.scripts import document_calls
from docmill.scripts.document_calls import DocumentCalls, optional_text, require_text
from docmill.scripts.engine import Command, CommandResult, Host, Thrown, model_source
from docmill.scripts.errors import ScriptError, ScriptLimitError
from docmill.scripts.options import ENGINE_NAME, ScriptOptions
from docmill.scripts.sources import text_of

_log = structlog.get_logger()

SOURCES = ("script", "storageRef", "url")
MAX_SCRIPTS = 100  # A workflow's task has two or three, and each loaded one takes a quarter of a megabyte.
_MAX_LOG_LINES = 100  # For each task, so that a script cannot fill the disk.
_MAX_LOG_CHARACTERS = 2000
_BYTES_PER_ADDITION = 500  # About what Python needs for one more value, failure or subdocument, beside its text.
_ADDING_METHODS = (".add", ".addReference", ".put", ".write")

_scope_numbers = itertools.count()
_to_json = json.JSONEncoder(separators=(",", ":")).encode
_from_json = json.JSONDecoder().raw_decode


class ScriptEngine(Protocol):
    """An Engine in this process, or an EngineProcess."""

    def run(self, command: Command, host: Host) -> CommandResult: ...

    def release(self, scopes: list[int]) -> None: ...


@dataclass(eq=False, slots=True)
class Script:
    """One entry. Only a loaded script gets events, and only an installed one goes into the reply."""

    number: int
    name: str | None = None
    source: Data | None = None
    installed: bool = False
    scope: int | None = None
    """Set while it is loaded."""


class _RunFirst(NamedTuple):
    """A call's reply needs another scope to run. `finish` turns that command's result into the reply."""

    command: Command
    finish: Callable[[CommandResult], object]


class TaskScripts:
    """Loads a task's scripts, raises events in them, and serves what they call. Call `close` when the task ends."""

    def __init__(self, root: Document, store: DataStore, options: ScriptOptions, engine: ScriptEngine) -> None:
        self.entries: list[Script] = []
        self._by_number: list[Script] = []
        self._documents = DocumentCalls(root, store, options)
        self._options = options
        self._engine = engine
        self._scopes: list[int] = []
        self._loading: Script | None = None
        self._waiting: list[_RunFirst] = []
        self._fatal: Exception | None = None
        self._bytes_added = 0
        self._log_lines = 0
        # A task that is retried gets no further hook, so its scopes are also released when this object is.
        self.close = weakref.finalize(self, engine.release, self._scopes)

    def add(self, entry: Data, index: int | None = None) -> Script:
        """Add an entry in CAF's format. It is neither loaded nor installed."""
        if len(self.entries) >= MAX_SCRIPTS:
            raise ScriptError(f"A task can have at most {MAX_SCRIPTS} scripts.")
        if index is not None and not 0 <= index <= len(self.entries):
            raise ScriptError(f"Index {index} out of bounds for length {len(self.entries)}")
        source = {kind: entry[kind] for kind in SOURCES if kind in entry}
        script = Script(len(self._by_number), entry.get("name"), source or None)
        self.entries.insert(len(self.entries) if index is None else index, script)
        self._by_number.append(script)
        return script

    def load(self, script: Script) -> None:
        """Run the script's top level in a fresh scope. Raises ScriptError."""
        if step := self._start_loading(script):
            step.finish(self._run(step.command))

    def raise_event(
        self, hook: str, *, reverse: bool = False, document: Document | None = None, error: Sequence[str] | None = None
    ) -> bool:
        """Call the hook in each loaded script. Return True as soon as one sets `cancel` or `handled`."""
        request = _to_json([hook, self._documents.number_of(document), error])
        index = len(self.entries) - 1 if reverse else 0
        while 0 <= index < len(self.entries):
            script = self.entries[index]
            if script.scope is not None:
                result = self._run(Command("call", script.scope, request))
                if isinstance(result, Thrown):
                    raise ScriptError(result.message, _stack(script, result))
                if result.text == "true":
                    return True
            index = self.entries.index(script) + (-1 if reverse else 1)  # The hook may have inserted scripts.
        return False

    def installed(self) -> list[Data]:
        """Return the entries for the reply."""
        return [
            ({} if script.name is None else {"name": script.name}) | script.source | {"engine": ENGINE_NAME}
            for script in self.entries
            if script.installed and script.source
        ]

    def _run(self, command: Command) -> CommandResult:
        if self._fatal is None:
            try:
                result = self._engine.run(command, self._serve)
            except Exception as error:
                self._fatal = self._fatal or error
        if self._fatal is not None:
            raise self._fatal
        return result

    def _serve(self, request: str | CommandResult) -> str | Command:
        """Reply to a call. Never raise, because QuickJS cannot carry a Python exception."""
        try:
            if self._fatal is not None:
                raise ScriptError(str(self._fatal))
            if isinstance(request, str):
                name, address, given = _from_json(request)[0]
                reply = self._call(name, address + given, len(request))
            else:
                reply = self._waiting.pop().finish(request)
            if isinstance(reply, _RunFirst):
                self._waiting.append(reply)
                return reply.command
            return _to_json(reply)
        except (TransientError, ScriptLimitError, MemoryError, OSError) as error:
            self._fatal = error  # A script may catch what we throw, but this still ends its task.
            return f"!{_to_json(str(error))}"
        except Exception as error:
            return f"!{_to_json(str(error))}"

    def _call(self, name: str, arguments: Sequence[Any], size: int) -> object:
        if name.endswith(_ADDING_METHODS) or ".set" in name:
            self._count(size + _BYTES_PER_ADDITION)
        try:
            if function := document_calls.CALLS.get(name):
                return function(self._documents, *arguments)
            if name.startswith("script."):
                return _SCRIPT_CALLS[name](self, self._by_number[arguments[0]], *arguments[1:])
            return _TASK_CALLS[name](self, *arguments)
        except (TypeError, LookupError, AttributeError):
            raise ScriptError(f"{name} cannot take these arguments.") from None

    def _count(self, size: int) -> None:
        self._bytes_added += size
        if self._bytes_added > self._options.memory_limit_mb << 20:
            raise ScriptLimitError(
                f"The task's scripts wrote more than {self._options.memory_limit_mb} MB. Look for an endless loop."
            )

    def _start_loading(self, script: Script) -> _RunFirst | None:
        if script.scope is not None:
            return None
        if script.source is None:
            raise ScriptError("The script must be initialized before it can be loaded.")
        if len(self._scopes) >= MAX_SCRIPTS:
            raise ScriptError(f"A task can load at most {MAX_SCRIPTS} scripts.")
        text = text_of(script.source, self._documents.store, self._options)
        script.scope = next(_scope_numbers)
        self._scopes.append(script.scope)
        self._loading = script

        def finish(result: CommandResult) -> None:
            if isinstance(result, Thrown):
                script.scope = None
                raise ScriptError(f"The script {script.name!r} did not load: {result.message}", _stack(script, result))

        return _RunFirst(Command("load", script.scope, text), finish)

    def _start_getting_object(self, script: Script) -> _RunFirst | None:
        def finish(result: CommandResult) -> object:
            if isinstance(result, Thrown):
                raise ScriptError(result.message)
            return json.loads(result.text)

        return None if script.scope is None else _RunFirst(Command("call", script.scope, "[]"), finish)

    def _describe_scope(self) -> object:
        """Tell a new scope which script it holds, and about the worker."""
        assert self._loading is not None
        options = self._options
        worker = {
            "name": options.worker_name,
            "version": options.worker_version,
            "successQueue": options.success_queue,
            "failureQueue": options.failure_queue,
            "processSubdocuments": options.process_subdocuments,
            "maxBatchSize": options.max_batch_size,
            "maxBatchTime": options.max_batch_time,
        }
        return [self._loading.number, worker]

    def _rename(self, script: Script, name: object) -> None:
        _check_unloaded(script)
        script.name = optional_text(name, "A script's name")

    def _set_source(self, script: Script, kind: str, source: object, engine: object) -> None:
        _check_unloaded(script)
        _engine_named(engine)
        script.source = {kind: require_text(source, "A script's source")}

    def _text(self, script: Script) -> str | None:
        return text_of(script.source, self._documents.store, self._options) if script.source else None

    def _uninstall_all(self) -> None:
        for script in self.entries:
            script.installed = False

    def _write_log(self, text: str, context: Data) -> None:
        self._log_lines += 1
        if self._log_lines <= _MAX_LOG_LINES:
            _log.info(
                "A script printed",
                text=text[:_MAX_LOG_CHARACTERS],
                context=_to_json(context)[:_MAX_LOG_CHARACTERS],
                is_last=self._log_lines == _MAX_LOG_LINES,
            )


def _check_unloaded(script: Script) -> None:
    if script.scope is not None:
        raise ScriptError("The script must be unloaded before it can be updated.")


def _engine_named(name: object) -> str:
    if name != ENGINE_NAME:
        raise ScriptError(f"The only script engine is {ENGINE_NAME}.")
    return ENGINE_NAME


def _stack(script: Script, thrown: Thrown) -> str:
    return f"In the script {script.name!r}:\n{thrown.stack}".rstrip(":\n")


_SCRIPT_CALLS: dict[str, Callable[..., Any]] = {
    "script.getName": lambda _, script: script.name,
    "script.setName": TaskScripts._rename,
    "script.getIndex": lambda scripts, script: scripts.entries.index(script),
    "script.getScript": TaskScripts._text,
    "script.getObject": TaskScripts._start_getting_object,
    "script.setScriptInline": lambda scripts, script, *given: scripts._set_source(script, "script", *given),
    "script.setScriptByReference": lambda scripts, script, *given: scripts._set_source(script, "storageRef", *given),
    "script.setScriptByUrl": lambda scripts, script, *given: scripts._set_source(script, "url", *given),
    "script.install": lambda _, script: setattr(script, "installed", True),
    "script.uninstall": lambda _, script: setattr(script, "installed", False),
    "script.isInstalled": lambda _, script: script.installed,
    "script.load": TaskScripts._start_loading,
    "script.unload": lambda _, script: setattr(script, "scope", None),
    "script.isLoaded": lambda _, script: script.scope is not None,
}
_TASK_CALLS: dict[str, Callable[..., Any]] = {
    "start": TaskScripts._describe_scope,
    "source": lambda _, name: model_source(name),
    "scripts.list": lambda scripts: [script.number for script in scripts.entries],
    "scripts.add": lambda scripts, index=None: scripts.add({}, index).number,
    "scripts.uninstallAll": TaskScripts._uninstall_all,
    "getenv": lambda scripts, name: scripts._options.environment.get(name),
    "randomUUID": lambda _: str(uuid.uuid4()),
    "engineNamed": lambda _, name: _engine_named(name),
    "log": TaskScripts._write_log,
}
