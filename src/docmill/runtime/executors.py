"""Where a worker's code runs: in a supervised child process, or on a thread of this one."""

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
from docmill.runtime.plan import ActionPlan
from docmill.runtime.runner import Runner
from docmill.settings.runtime import RuntimeSettings

Callback = Callable[[Any], object] | None

_MIN_START_SECONDS = 600  # A model may take long to load.


class Executor(Protocol):
    """One slot of an action. One thread calls it, and any thread may abort it."""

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
        """Call the worker's `close`, if it was started and can still be reached, and release the slot."""


def create_executors(
    target: str,
    action_index: int,
    plan: ActionPlan,
    settings: RuntimeSettings,
    store: DataStore,
    prepare: Callable[[], object] | None,
) -> list[Executor]:
    """Create the slots of one action of a target. `prepare` is called in each new process, and must be picklable."""
    if plan.threaded:
        runner = Runner(plan.action, plan.worker_settings, store)
        return [ThreadExecutor(runner) for _ in range(plan.slots)]
    try:
        pickled = pickle.dumps((plan.worker_settings, store, prepare))
    except Exception as error:
        raise ConfigError(f"The settings of {plan.name} cannot be sent to its processes: {error}") from error
    return [ProcessExecutor((target, action_index, pickled), settings) for _ in range(plan.slots)]


class ProcessExecutor:
    """Runs the worker in a child process, which is replaced when it crashes, hangs or grows too large."""

    def __init__(self, set_up_arguments: tuple[object, ...], settings: RuntimeSettings) -> None:
        self._set_up_arguments = set_up_arguments
        self._start_seconds = max(settings.document_timeout_seconds, _MIN_START_SECONDS)
        self._worker_started = False
        self._child = Child(
            memory_limit_mb=settings.memory_limit_mb, prepare=self._set_up, on_loss=metrics.count_restart
        )
        self._child.spawn()

    def call(self, method: str, *arguments: object, **options: Any) -> Any:
        return self._child.call("docmill.runtime.worker_process:call", method, *arguments, **options)

    def abort(self) -> None:
        self._worker_started = False
        self._child.abort()

    def close(self, timeout_seconds: float) -> None:
        try:
            if self._worker_started and self._child.running:
                self.call("close", timeout_seconds=timeout_seconds)
        finally:
            self._child.close()

    def _set_up(self) -> None:
        function = "docmill.runtime.worker_process:set_up"
        try:
            self._child.call(function, *self._set_up_arguments, timeout_seconds=self._start_seconds)
        except JobError as error:
            raise StartError(f"The worker did not start: {error}.") from error
        self._worker_started = True


class ThreadExecutor:
    """Runs the worker on a thread. One that hangs cannot be killed, so it is abandoned and another is started."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._thread: _WorkerThread | None = None
        self._aborted = False

    def call(
        self,
        method: str,
        *arguments: object,
        timeout_seconds: float,
        on_ask: Callback = None,
        on_report: Callback = None,
    ) -> Any:
        thread = self._thread or _WorkerThread()
        self._thread = thread
        if self._aborted:
            raise StartError("The service is stopping.")
        thread.inbox.put((getattr(self._runner, method), arguments))
        deadline = time.monotonic() + timeout_seconds
        while True:
            try:
                kind, value = thread.outbox.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                self._abandon_thread()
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
        self._abandon_thread()
        self._aborted = False
        try:
            self.call("close", timeout_seconds=timeout_seconds)
        finally:
            self._abandon_thread()

    def _abandon_thread(self) -> None:
        thread = self._thread
        self._thread = None
        if thread:
            thread.inbox.put(())  # This is an empty reply, in case its batch asks for more.
            thread.inbox.put(())  # This ends its loop.


class _WorkerThread:
    """A thread that runs the calls in its inbox, and is their ParentChannel."""

    def __init__(self) -> None:
        self.inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.outbox: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        threading.Thread(target=self._run, name="docmill-worker", daemon=True).start()

    def ask(self, question: object) -> Any:
        self.outbox.put(("ask", question))
        return self.inbox.get()

    def report(self, progress: object) -> None:
        self.outbox.put(("report", progress))

    def _run(self) -> None:
        while call := self.inbox.get():
            method, arguments = call
            try:
                self.outbox.put(("result", method(self, *arguments)))
            except Exception as error:
                self.outbox.put(("error", error))
            except BaseException as error:
                self.outbox.put(("error", JobCrashed(f"it raised {type(error).__name__}")))
            del call, arguments  # They may hold large documents, and the next call may be far off.
