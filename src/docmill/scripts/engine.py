"""QuickJS scopes. Only JSON text passes in and out, because the binding damages NULs, surrogates and large numbers.

This module imports little, because it is all that a script process loads.
"""

import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import _quickjs  # The package `quickjs` would start a thread.

from docmill import isolation
from docmill.scripts import bytecode

STACK_BYTES = 1 << 20
MAX_NESTING = 4  # Scripts that load scripts share the thread's 8 MB of stack.
MAX_ERROR_CHARACTERS = 4000  # A script chooses the text of its errors.

_FRAME = re.compile(r"<input>:(\d+)")


class Command(NamedTuple):
    """What to do in a scope. The text is the source for `load`, and a JSON request for `call`."""

    action: Literal["load", "call"]
    scope: int
    text: str


class Thrown(NamedTuple):
    """An exception that a script did not catch. Its stack has only the script's own frames."""

    message: str
    stack: str = ""


class Returned(NamedTuple):
    """The JSON that a command returned."""

    text: str


CommandResult = Returned | Thrown
Host = Callable[[str | CommandResult], str | Command]
"""Replies to a script's call. If it returns a Command instead, it is called again with that command's result."""


class Engine:
    """Holds scopes by number. They have no files, network or modules, and must stay on one thread."""

    def __init__(self, memory_limit_mb: int) -> None:
        self._memory_limit_mb = memory_limit_mb
        self._scopes: dict[int, tuple[Any, Any]] = {}
        self._hosts: list[Host] = []  # One for each command in progress.

    def run(self, command: Command, host: Host) -> CommandResult:
        if len(self._hosts) >= MAX_NESTING:
            return Thrown(f"Scripts load each other more than {MAX_NESTING} levels deep.")
        self._hosts.append(host)
        try:
            result = self._load(command) if command.action == "load" else self._call(command)
        except _quickjs.JSException as error:
            message, _, stack = str(error).partition("\n    at ")
            result = Thrown(message.strip().removesuffix("\nundefined"), stack and f"    at {stack}")
        finally:
            self._hosts.pop()
        return self._tidy(result) if isinstance(result, Thrown) else result

    def release(self, scopes: list[int]) -> None:
        for scope in scopes:
            self._scopes.pop(scope, None)

    def _load(self, command: Command) -> CommandResult:
        context = _quickjs.Context()
        context.set_memory_limit(self._memory_limit_mb << 20)
        context.set_max_stack_size(STACK_BYTES)
        context.add_callable("host", self._call_host)
        bytecode.evaluate(context, model_source("core"))
        self._scopes[command.scope] = (context, context.get("dispatch"))
        bytecode.evaluate(context, "delete globalThis.dispatch;")
        # QuickJS refuses NULs and lone surrogates. Wherever they are legal, their escapes mean the same.
        source = command.text.encode(errors="backslashreplace").decode().replace("\0", "\\u0000")
        # Line 1 is left to the object model. The last statement keeps the script's own value from being converted.
        bytecode.evaluate(context, f"\n{source}\n;null")
        _run_promises(context)
        return Returned("null")

    def _call(self, command: Command) -> CommandResult:
        context, dispatch = self._scopes[command.scope]
        reply = dispatch(command.text)
        _run_promises(context)
        try:
            return Thrown(*map(str, json.loads(reply[1:]))) if reply.startswith("!") else Returned(reply)
        except (AttributeError, TypeError, ValueError, RecursionError):
            return Thrown("The script has replaced built-in functions that docmill needs.")

    def _call_host(self, request: object) -> str:
        host = self._hosts[-1]
        reply = host(request if isinstance(request, str) else "")
        while isinstance(reply, Command):
            reply = host(self.run(reply, host))
        return reply

    def _tidy(self, thrown: Thrown) -> Thrown:
        # With no memory left for an error object, QuickJS throws a string or null.
        if thrown.message in ("InternalError: out of memory", "out of memory", "null"):
            return Thrown(f"The script needs more than {self._memory_limit_mb} MB of memory, or it threw null.")
        frames = [line for line in thrown.stack.splitlines() if (found := _FRAME.search(line)) and found[1] != "1"]
        stack = _FRAME.sub(lambda found: f"line {int(found[1][:9]) - 1}", "\n".join(frames))
        return Thrown(thrown.message[:MAX_ERROR_CHARACTERS], stack[:MAX_ERROR_CHARACTERS])


_engine_of_child = cache(Engine)


def warm_up() -> None:
    """The first job of an EngineProcess's child."""
    bytecode.evaluate(_quickjs.Context(), "null")


def run_in_child(command: Command, released: list[int], memory_limit_mb: int) -> CommandResult:
    """Every later job."""
    engine = _engine_of_child(memory_limit_mb)
    engine.release(released)
    return engine.run(command, isolation.ask)


@cache
def model_source(name: str) -> str:
    """Join a file of the object model into one line, without its comments."""
    paths = {
        path.stem: path for path in Path(__file__).with_name("model").glob("*.js")
    }  # A script can choose the name.
    text = paths[name].read_text(encoding="utf-8")
    lines = (line.strip() for line in text.splitlines())
    return " ".join(line for line in lines if line and not line.startswith("//"))


def _run_promises(context: Any) -> None:
    while context.execute_pending_job():
        pass
