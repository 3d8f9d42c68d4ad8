"""Where a worker's code runs: in a supervised process, or on a thread of this one."""

import pickle
import queue
import threading
import time
from collections.abc import Callable
from typing import Any, Protocol

from docmill.core.errors import ConfigError
from docmill.core.worker import DataStore
from docmill.isolation import Child, JobCrashed, JobError, JobTimedOut, StartError
from docmill.runtime import metrics
from docmill.runtime.plan import Step
from docmill.runtime.runner import Runner
from docmill.settings.runtime import RuntimeSettings

Callback = Callable[[Any], object] | None


class Host(Protocol):
    """One seat of a stage. One thread calls it; any thread may abort it."""

    def call(
        self,
        method: str,
        *arguments: object,
        timeout_seconds: float,
        on_ask: Callback = None,
        on_report: Callback = None,
    ) -> Any:
        """Call a method of the Runner, as `Child.call` would. Raises JobError, and OutageError if it cannot start."""

    def abort(self) -> None:
        """End the call in progress with JobCrashed, and take no more."""

    def close(self, timeout_seconds: float) -> None:
        """Call the worker's `close`, if it was started and still can be, and leave."""


def hosts_for(
    target: str, index: int, step: Step, policy: RuntimeSettings, store: DataStore, prepare: Callable[[], object] | None
) -> list[Host]:
    """The seats of a target's step. `prepare` is called in each new process, and must be picklable."""
    if step.threaded:
        runner = Runner(step.action, step.settings, store)
        return [ThreadHost(runner) for _ in range(step.seats)]
    try:
        pickled = pickle.dumps((step.settings, store, prepare))
    except Exception as error:
        raise ConfigError(f"The settings of {step.name} cannot be sent to its processes: {error}") from error
    return [ProcessHost((target, index, pickled), policy) for _ in range(step.seats)]


class ProcessHost:
    def __init__(self, recipe: tuple[object, ...], policy: RuntimeSettings) -> None:
        self._recipe = recipe
        self._start_seconds = max(policy.document_timeout_seconds, 600)  # a model may take long to load
        self._child = Child(memory_limit_mb=policy.memory_limit_mb, prepare=self._set_up, on_loss=metrics.count_restart)
        self._started = False
        self._child.spawn()

    def call(
        self,
        method: str,
        *arguments: object,
        timeout_seconds: float,
        on_ask: Callback = None,
        on_report: Callback = None,
    ) -> Any:
        target = "docmill.runtime.runner:call"
        return self._child.call(
            target, method, *arguments, timeout_seconds=timeout_seconds, on_ask=on_ask, on_report=on_report
        )

    def abort(self) -> None:
        self._started = False
        self._child.abort()

    def close(self, timeout_seconds: float) -> None:
        try:
            if self._started and self._child.running:
                self.call("close", timeout_seconds=timeout_seconds)
        finally:
            self._child.close()

    def _set_up(self) -> None:
        try:
            self._child.call("docmill.runtime.runner:set_up", *self._recipe, timeout_seconds=self._start_seconds)
        except JobError as error:
            raise StartError(f"The worker did not start: {error}.") from error
        self._started = True


class ThreadHost:
    """A thread cannot be killed, so one that hangs is left behind, and the next call gets a new one."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._thread: _Thread | None = None
        self._aborted = False

    def call(
        self,
        method: str,
        *arguments: object,
        timeout_seconds: float,
        on_ask: Callback = None,
        on_report: Callback = None,
    ) -> Any:
        thread = self._thread = self._thread or _Thread()
        if self._aborted:
            raise StartError("The service is stopping.")
        thread.inbox.put((getattr(self._runner, method), arguments))
        deadline = time.monotonic() + timeout_seconds
        while True:
            try:
                kind, value = thread.outbox.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                self._leave()
                raise JobTimedOut(f"it ran for more than {timeout_seconds:g} seconds") from None
            if kind == "result":
                return value
            if kind == "error":
                raise value
            if kind == "ask" and on_ask:
                asked = time.monotonic()
                thread.inbox.put(on_ask(value))
                deadline += time.monotonic() - asked
            elif on_report:
                on_report(value)
                deadline = time.monotonic() + timeout_seconds

    def abort(self) -> None:
        self._aborted = True
        if thread := self._thread:
            thread.outbox.put(("error", JobCrashed("the service is stopping")))

    def close(self, timeout_seconds: float) -> None:
        self._leave()
        self._aborted = False
        try:
            self.call("close", timeout_seconds=timeout_seconds)
        finally:
            self._leave()

    def _leave(self) -> None:
        thread, self._thread = self._thread, None
        if thread:
            thread.inbox.put(())  # an empty answer, if it asks for more
            thread.inbox.put(())


class _Thread:
    def __init__(self) -> None:
        self.inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.outbox: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        threading.Thread(target=self._serve, name="docmill-worker", daemon=True).start()

    def ask(self, question: object) -> Any:
        self.outbox.put(("ask", question))
        return self.inbox.get()

    def report(self, progress: object) -> None:
        self.outbox.put(("report", progress))

    def _serve(self) -> None:
        while job := self.inbox.get():
            try:
                self.outbox.put(("result", job[0](self, *job[1])))
            except Exception as error:
                self.outbox.put(("error", error))
            except BaseException as error:
                self.outbox.put(("error", JobCrashed(f"it raised {type(error).__name__}")))
            del job
