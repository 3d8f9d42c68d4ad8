"""The real pipeline on the calling thread, with a broker in memory and a clock that jumps."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

import structlog

from docmill.brokers.base import Message
from docmill.brokers.callbacks import publish_future
from docmill.core.chain import Action, Worker, actions_of
from docmill.core.errors import ConfigError, DocmillError
from docmill.core.worker import DataStore
from docmill.core.worker_settings import keys_of, model_of, settings_for
from docmill.runtime.hosts import Callback, Host
from docmill.runtime.pipeline import Pipeline
from docmill.runtime.plan import plan
from docmill.runtime.runner import Runner
from docmill.runtime.tracing import Tracer
from docmill.settings.runtime import RuntimeSettings
from docmill.stores.datastore import FileDataStore
from docmill.testing.memory_broker import MemoryBroker
from docmill.wire.base import Wire

Settings = Mapping[str, object] | Callable[[Action], object]

_JUMP_SECONDS = 0.5
_OUTAGE_SECONDS = 600


class InlineHost:
    """No time limit and no isolation, so that a debugger works."""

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
        reports: list[object] = []  # passed on afterwards, so that the worker's call sees none of the stage's errors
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
    def __init__(
        self,
        worker: Worker,
        wire: Wire,
        *,
        settings: Settings | None = None,
        store: DataStore | None = None,
        broker: MemoryBroker | None = None,
        host: Callable[[Runner], Host] = InlineHost,
        runtime_settings: RuntimeSettings | None = None,
        **policy: Any,
    ) -> None:
        if not structlog.is_configured():  # our lines then go to `logging`, where pytest looks, and not to stdout
            structlog.stdlib.recreate_defaults(log_level=None)
        self.now = 0.0
        self.broker = broker or MemoryBroker()
        self._wire = wire
        self._folder = tempfile.TemporaryDirectory(prefix="docmill-")
        store = store or FileDataStore(Path(self._folder.name))
        limits = runtime_settings or RuntimeSettings(**{"processes": 1, **policy})
        steps = plan(worker, limits, settings if callable(settings) else _share_out(worker, settings or {}))
        self.pipeline = Pipeline(
            self.broker, wire, steps, limits, tracer=Tracer(), offload=lambda call: call(), now=lambda: self.now
        )
        self.seats = [
            (stage, host(Runner(stage.step.action, stage.step.settings, store))) for stage in self.pipeline.stages
        ]
        for stage, seat in self.seats:
            stage.watch.check(seat)
            if stage.watch.broken:
                self.close()
                raise ConfigError(stage.watch.broken)
        self.pipeline.declare()
        self.pipeline.consume()

    def send(self, message: Message) -> None:
        publish_future(self.broker, self._wire.input_queue, message)

    def queue(self, name: str) -> list[Message]:
        return [message for message, _ in self.broker.queues[name]]

    def step(self) -> bool:
        """One round of deliveries and work. False if there was none."""
        delivered = self.broker.deliver()
        # A stage works only when those before it are idle, so its batches fill as they would by waiting.
        return any(stage.serve(host, wait=False) for stage, host in self.seats) or delivered

    def settle(self) -> None:
        """Until every message has ended."""
        healthy = self.now
        while True:
            while self.step():
                pass
            if not self.pipeline.courier.held and not any(consumer.queue for consumer in self.broker.consumers):
                return
            if self.pipeline.outage is None:
                healthy = self.now
            elif self.now - healthy > _OUTAGE_SECONDS:
                raise DocmillError(f"Intake stays paused, because the worker stays unhealthy: {self.pipeline.outage}")
            self.now += _JUMP_SECONDS
            self.pipeline.tick()

    def close(self) -> None:
        for _, host in self.seats:
            host.close(0)
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _share_out(worker: Worker, settings: Mapping[str, object]) -> Callable[[Action], object]:
    """Each action gets the keys that it has. A key that none has goes to all, and so is refused."""
    actions = actions_of(worker)
    known = {key for action in actions if not action._queue for key in keys_of(model_of(action._kind))}

    def of(action: Action) -> object:
        own = keys_of(model_of(action._kind))
        return settings_for(
            action, {key: value for key, value in settings.items() if key in own or key not in known}, ""
        )

    return of
