"""The real pipeline on the calling thread, with a broker in memory and a simulated clock."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import structlog

from docmill.brokers.base import Message
from docmill.core.action_spec import ActionSpec, Worker
from docmill.core.chain import local_actions_of
from docmill.core.errors import ConfigError, DocmillError
from docmill.core.worker import DataStore
from docmill.core.worker_settings import keys_of, model_of, settings_for
from docmill.runtime.executors import Callback, Executor
from docmill.runtime.pipeline import Pipeline
from docmill.runtime.plan import plan_actions
from docmill.runtime.runner import Runner
from docmill.runtime.tracing import Tracer
from docmill.settings.runtime import RuntimeSettings
from docmill.stores.datastore import FileDataStore
from docmill.testing.memory_broker import MemoryBroker, QueuedMessage
from docmill.wire.base import Wire

WorkerSettings = Mapping[str, object] | Callable[[ActionSpec], object]

_CLOCK_STEP_SECONDS = 0.5
_MAX_OUTAGE_SECONDS = 600  # These are simulated seconds. A worker that is unhealthy for longer fails the run.


class InlineExecutor:
    """Calls the worker directly, with no time limit and no isolation, so that a debugger works."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def call(
        self,
        method: str,
        *arguments: object,
        timeout_seconds: float,
        on_ask: Callback = None,
        on_report: Callback = None,
    ) -> Any:
        # Reports are passed on afterwards, so that an error in the runtime is not taken for the worker's.
        reports: list[object] = []
        try:
            return getattr(self._runner, method)(SimpleNamespace(ask=on_ask, report=reports.append), *arguments)
        finally:
            for report in reports:
                assert on_report
                on_report(report)

    def abort(self) -> None:
        pass

    def close(self, timeout_seconds: float) -> None:
        self.call("close", timeout_seconds=timeout_seconds)


class InProcessRuntime:
    """Runs a worker step by step. `overrides` are runtime settings, for when `runtime_settings` is not given."""

    def __init__(
        self,
        worker: Worker,
        wire: Wire,
        *,
        settings: WorkerSettings | None = None,
        store: DataStore | None = None,
        broker: MemoryBroker | None = None,
        executor: Callable[[Runner], Executor] = InlineExecutor,
        runtime_settings: RuntimeSettings | None = None,
        now: float = 0,
        on_batch_failure: Callable[[str], object] = lambda _: None,
        **overrides: Any,
    ) -> None:
        if not structlog.is_configured():  # Our lines then go to `logging`, where pytest looks, and not to stdout.
            structlog.stdlib.recreate_defaults(log_level=None)
        self.now = now
        self.broker = broker or MemoryBroker()
        self._wire = wire
        self._folder = tempfile.TemporaryDirectory(prefix="docmill-")
        store = store or FileDataStore(Path(self._folder.name))
        runtime_settings = runtime_settings or RuntimeSettings(**{"processes": 1, **overrides})
        settings_of = settings if callable(settings) else _settings_by_action(worker, settings or {})
        self.pipeline = Pipeline(
            self.broker,
            wire,
            plan_actions(worker, runtime_settings, settings_of),
            runtime_settings,
            tracer=Tracer(),
            run_blocking=lambda call: call(),
            now=lambda: self.now,
            wall_clock=lambda: self.now,
        )
        self.slots = [
            (action, executor(Runner(action.plan.action, action.plan.worker_settings, store)))
            for action in self.pipeline.local_actions
        ]
        for action, slot in self.slots:
            action.on_batch_failure = on_batch_failure
            action.health.check(slot)
            if action.health.start_error:
                self.close()
                raise ConfigError(action.health.start_error)
        self.pipeline.start()

    def send(self, message: Message) -> None:
        """Put a message on the input queue."""
        self.broker.queues[self._wire.input_queue].append(QueuedMessage(message, redelivered=False))

    def queue(self, name: str) -> list[Message]:
        """Return the messages that wait in a queue."""
        return [message for message, _ in self.broker.queues[name]]

    def step(self) -> bool:
        """Do one round of deliveries and work. Return False if there was none."""
        delivered = self.broker.deliver()
        # An action works only when those before it are idle, so its batches fill as they would by waiting.
        return any(action.run_next(slot, block=False) for action, slot in self.slots) or delivered

    def drain(self) -> None:
        """Work, and let time pass, until every message has ended."""
        last_healthy = self.now
        while True:
            while self.step():
                pass
            if not self.pipeline.publisher.held and not any(consumer.queue for consumer in self.broker.consumers):
                return
            outage = self.pipeline.outage or self.pipeline.progress.stall
            if outage is None:
                last_healthy = self.now
            elif self.now - last_healthy > _MAX_OUTAGE_SECONDS:
                raise DocmillError(f"Consuming stays paused, because the worker stays unhealthy: {outage}")
            self.now += _CLOCK_STEP_SECONDS
            self.pipeline.tick()

    def close(self) -> None:
        """Close the workers, and remove the temporary store."""
        for _, slot in self.slots:
            slot.close(0)
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _settings_by_action(worker: Worker, settings: Mapping[str, object]) -> Callable[[ActionSpec], object]:
    """Each action gets the keys that it has. A key that none has goes to all, and so is refused."""
    known = {key for action in local_actions_of(worker) for key in keys_of(model_of(action.worker_class))}

    def settings_of(action: ActionSpec) -> object:
        own = keys_of(model_of(action.worker_class))
        values = {key: value for key, value in settings.items() if key in own or key not in known}
        return settings_for(action, values, "")

    return settings_of
