"""The middleware that raises a task's events in its scripts."""

import traceback
import weakref
from collections.abc import Sequence
from functools import cache

from docmill.core.document import Data, Document
from docmill.core.execution import describe_error
from docmill.core.middleware import Middleware, TaskContext
from docmill.scripts.engine import Engine
from docmill.scripts.errors import ScriptError, ScriptLimitError
from docmill.scripts.options import ScriptOptions
from docmill.scripts.process import EngineProcess
from docmill.scripts.task_scripts import TaskScripts

_engine_of_this_process = cache(Engine)
_running: "weakref.WeakValueDictionary[int, TaskScripts]" = weakref.WeakValueDictionary()


class ScriptMiddleware(Middleware):
    """Runs one task's scripts. When the task is done, `installed` has the entries for the reply."""

    def __init__(self, options: ScriptOptions, entries: Sequence[Data], *, run: bool = True) -> None:
        """With `run` false, the entries are passed on without running, and only what the worker loads gets events."""
        self.installed: Sequence[Data] = ()
        self._options = options
        self._entries = entries
        self._run = run
        self._scripts: TaskScripts

    def before_task(self, context: TaskContext) -> None:
        assert context.store is not None
        options = self._options
        self._scripts = TaskScripts(context.root, context.store, options, engine_for(options))
        _running[id(context.root)] = self._scripts
        for script in [self._scripts.add(entry) for entry in self._entries]:
            if self._run:
                self._scripts.load(script)
            else:
                script.installed = True
        self._scripts.raise_event("onProcessTask")

    def before_document(self, document: Document) -> bool:
        if self._scripts.raise_event("onBeforeProcessDocument", document=document):
            return False
        self._scripts.raise_event("onProcessDocument", document=document)
        return True

    def after_document(self, document: Document) -> None:
        self._scripts.raise_event("onAfterProcessDocument", reverse=True, document=document)

    def after_task(self) -> None:
        self._scripts.raise_event("onAfterProcessTask", reverse=True)
        self._finish(self._scripts.installed())

    def on_error(self, error: Exception) -> bool:
        if not hasattr(self, "_scripts"):  # The scripts have finished, and their result cannot be sent.
            return False
        if isinstance(error, ScriptLimitError):
            self._finish(())  # As after a timeout, the task leaves its workflow.
            return False
        try:
            return self._scripts.raise_event("onError", reverse=True, error=_message_and_stack(error))
        finally:
            self._finish(self._scripts.installed())

    def _finish(self, installed: Sequence[Data]) -> None:
        """Keep only what the wire needs, because this object now returns to the main process."""
        self._scripts.close()
        self.__dict__ = {"installed": installed}


def engine_for(options: ScriptOptions) -> Engine | EngineProcess:
    if options.needs_process:
        return EngineProcess.of_this_thread(options.memory_limit_mb, options.timeout_seconds)
    return _engine_of_this_process(options.memory_limit_mb)


def scripts_of(root: Document) -> TaskScripts | None:
    """Return the scripts of the task that this document is the root of, while a ScriptMiddleware runs it."""
    return _running.get(id(root))


def _message_and_stack(error: Exception) -> tuple[str, str]:
    if isinstance(error, ScriptError):
        return str(error), f"{error}\n{error.script_stack}".strip()
    return describe_error(error), "".join(traceback.format_exception(error))
