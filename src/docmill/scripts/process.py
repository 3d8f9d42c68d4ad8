"""The script engine in a supervised process, for workers that run in the main one.

A script cannot be interrupted while it may call Python, so an endless loop is stopped by killing its process.
"""

import threading
import time
import weakref

from docmill.core.errors import CrashError
from docmill.isolation import Child, JobError, JobOutOfMemory, JobTimedOut
from docmill.scripts.engine import Command, CommandResult, Host
from docmill.scripts.errors import ScriptLimitError

_SCOPES_AT_THE_LIMIT = 3
_INTERPRETER_MB = 64
_START_SECONDS = 60
_threads = threading.local()


class EngineProcess:
    """Offers Engine's methods. One thread owns it, so a script that kills it harms only that thread's task or batch."""

    def __init__(self, memory_limit_mb: int, timeout_seconds: float) -> None:
        self._memory_limit_mb = memory_limit_mb
        self._timeout_seconds = timeout_seconds
        # Each scope has its own limit. The process may hold several, beside the interpreter.
        self._child = _new_child(_INTERPRETER_MB + _SCOPES_AT_THE_LIMIT * memory_limit_mb)
        self._released: list[int] = []
        self.close = weakref.finalize(self, self._child.close)

    @classmethod
    def of_this_thread(cls, memory_limit_mb: int, timeout_seconds: float) -> "EngineProcess":
        """The process starts with the first script, and ends with the thread."""
        if getattr(_threads, "limits", None) != (memory_limit_mb, timeout_seconds):
            _threads.limits = (memory_limit_mb, timeout_seconds)
            _threads.process = cls(memory_limit_mb, timeout_seconds)
        process: EngineProcess = _threads.process
        return process

    def run(self, command: Command, host: Host) -> CommandResult:
        deadline = None

        def reply(request: str | CommandResult) -> str | Command:
            # The child's own clock stops during each call, and is not checked while calls keep coming.
            nonlocal deadline
            deadline = deadline or time.monotonic() + self._timeout_seconds
            if time.monotonic() > deadline:
                raise JobTimedOut
            return host(request)

        released = self._released
        self._released = []
        try:
            result: CommandResult = self._child.call(
                "docmill.scripts.engine:run_in_child",
                command,
                released,
                self._memory_limit_mb,
                timeout_seconds=self._timeout_seconds,
                on_ask=reply,
            )
        except JobTimedOut:
            raise ScriptLimitError(
                f"A script ran for more than {self._timeout_seconds:g} seconds. "
                "Look for an endless loop, or raise document_timeout_seconds."
            ) from None
        except JobOutOfMemory as error:
            raise ScriptLimitError(f"The scripts' process was stopped, because {error}.") from None
        except JobError as error:
            raise CrashError(f"A script did not finish, because {error}.") from None
        return result

    def release(self, scopes: list[int]) -> None:
        """The scopes are freed with the next command, which saves a round trip."""
        self._released += scopes


def _new_child(memory_limit_mb: int) -> Child:
    def load_engine() -> None:  # This must not count against the first script's time.
        child.call("docmill.scripts.engine:warm_up", timeout_seconds=_START_SECONDS)

    child = Child(memory_limit_mb=memory_limit_mb, prepare=load_engine)
    return child
