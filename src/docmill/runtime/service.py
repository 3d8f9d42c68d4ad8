"""Gives a pipeline its threads and its clock, from the start to an orderly stop."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import structlog

from docmill.brokers.base import Broker
from docmill.core.errors import BrokerError, ConfigError, DocmillError
from docmill.runtime import metrics
from docmill.runtime.hosts import Host
from docmill.runtime.pipeline import Pipeline
from docmill.runtime.plan import Step
from docmill.runtime.stage import Stage
from docmill.runtime.tracing import Tracer
from docmill.settings.runtime import RuntimeSettings
from docmill.wire.base import Wire

_log = structlog.get_logger()

_BUSY_TICK_SECONDS, _IDLE_TICK_SECONDS = 0.05, 0.2
_STUCK_SECONDS = 120
_CLOSE_SECONDS = 4


class Health(NamedTuple):
    alive: bool
    connected: bool
    outage: str | None
    stopping: bool

    @property
    def ready(self) -> bool:
        return self.alive and self.connected and self.outage is None and not self.stopping


class Runtime:
    """`hosts(index, step)` gives a step's seats. Call `run` on any thread, and `stop` from another or from a signal."""

    def __init__(
        self,
        broker: Broker,
        wire: Wire,
        steps: Sequence[Step],
        policy: RuntimeSettings,
        *,
        hosts: Callable[[int, Step], Sequence[Host]],
        tracer: Tracer,
    ) -> None:
        self._broker, self._wire, self._steps, self._policy, self._make_hosts = broker, wire, steps, policy, hosts
        self._helpers = ThreadPoolExecutor(8, "docmill-io")
        self._pipeline = Pipeline(broker, wire, steps, policy, tracer=tracer, offload=self._offload, now=time.monotonic)
        self._seats: list[tuple[Stage, Host, threading.Thread]] = []
        self._stops = 0  # a plain number, because a signal handler must take no lock
        self._ticked = time.monotonic()
        self._crashed = False
        self.serving = threading.Event()

    def run(self) -> None:
        try:
            with metrics.watching(self._gauges):
                if self._start():
                    _log.info("Serving", queue=self._wire.input_queue, actions=[step.name for step in self._steps])
                    self.serving.set()
                    self._tick_until(lambda: self._stops > 0)
                    _log.info("Stopping", in_work=self._pipeline.courier.held)
        finally:
            self._finish()
        if self._crashed:
            raise DocmillError("The service stopped after an error of its own. See the log. No message was lost.")

    def stop(self) -> None:
        """The second call stops waiting for the documents in work."""
        self._stops += 1

    def health(self, fresh: bool = False) -> Health:
        """With `fresh`, the workers' checks run now, unless every seat stays busy for some seconds."""
        if fresh:
            for checked in [stage.watch.request() for stage in self._pipeline.stages]:
                checked.wait(5)
        alive = not self._crashed and time.monotonic() - self._ticked < _STUCK_SECONDS
        connected = self.serving.is_set() and self._broker.connected
        return Health(alive, connected, self._pipeline.outage, self._stops > 0)

    def _start(self) -> bool:
        stages = iter(self._pipeline.stages)
        for index, step in enumerate(self._steps):
            if step.seats:
                stage = next(stages)
                for host in self._make_hosts(index, step):
                    seat = threading.Thread(target=self._guarded, args=[partial(_sit, stage, host)], daemon=True)
                    self._seats.append((stage, host, seat))
                    seat.start()
        checks = [stage.watch.request() for stage in self._pipeline.stages]
        self._tick_until(lambda: self._stops > 0 or all(checked.is_set() for checked in checks), seconds=0.01)
        for stage in self._pipeline.stages:
            if stage.watch.broken:
                raise ConfigError(stage.watch.broken)
        complained = float("-inf")
        while not self._stops:
            self._ticked = time.monotonic()
            try:
                self._broker.connect(1)
                self._pipeline.declare()
            except BrokerError as error:
                if self._broker.connected:
                    raise
                if self._ticked - complained > 30:
                    complained = self._ticked
                    _log.error("Waiting for the broker", reason=str(error))
            else:
                self._pipeline.consume()
                return True
        return False

    def _offload(self, call: Callable[[], None]) -> None:
        self._helpers.submit(self._guarded, call)

    def _guarded(self, call: Callable[[], None]) -> None:
        try:
            call()
        except BaseException:
            # Carrying on could strand a message. Leaving gives every unsettled one back to the broker.
            _log.exception("A thread of the service failed")
            self._crashed = True
            self._stops += 2

    def _tick_until(self, done: Callable[[], bool], seconds: float | None = None) -> None:
        while not done():
            self._ticked = time.monotonic()
            self._pipeline.tick()
            time.sleep(seconds or (_BUSY_TICK_SECONDS if self._pipeline.courier.held else _IDLE_TICK_SECONDS))

    def _finish(self) -> None:
        pipeline, courier = self._pipeline, self._pipeline.courier
        self._stops = max(self._stops, 1)
        pipeline.stop()
        deadline = time.monotonic() + self._policy.stop_timeout_seconds
        self._tick_until(lambda: not courier.in_work() or self._stops > 1 or time.monotonic() > deadline)
        for stage in pipeline.stages:
            stage.aborted = True
            stage.lobby.close()
        deadline = time.monotonic() + 0.2
        for _, host, seat in self._seats:
            seat.join(max(deadline - time.monotonic(), 0))
            if seat.is_alive():
                host.abort()
        for _, _, seat in self._seats:
            seat.join()
        pipeline.abandon()
        deadline = time.monotonic() + _CLOSE_SECONDS
        self._tick_until(lambda: not courier.held or not self._broker.connected or time.monotonic() > deadline, 0.02)
        self._broker.close()
        self._helpers.shutdown(wait=False, cancel_futures=True)
        self._close_workers()

    def _close_workers(self) -> None:
        def close(stage: Stage, host: Host) -> None:
            try:
                host.close(_CLOSE_SECONDS)
            except Exception as error:
                _log.warning("A worker did not close cleanly", action=stage.step.name, reason=str(error))

        with ThreadPoolExecutor(len(self._seats) or 1) as closers:
            for stage, host, _ in self._seats:
                closers.submit(close, stage, host)

    def _gauges(self) -> metrics.Gauges:
        courier, depths = self._pipeline.courier, {}
        for queue in self._pipeline.queues if self.health().connected else ():
            with suppress(BrokerError):
                if (depth := self._broker.depth(queue)) is not None:
                    depths[queue] = depth
        return metrics.Gauges(
            courier.held, courier.waiting, self._broker.connected, bool(self._pipeline.outage), depths
        )


def _sit(stage: Stage, host: Host) -> None:
    if not stage.step.threaded:
        stage.watch.ask(host)  # starts this process's worker now, so that no document waits for that
    while stage.serve(host):
        pass
