"""Gives a pipeline its threads and its clock, from the start to an orderly stop."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import structlog

from docmill.brokers.base import Broker
from docmill.core.errors import BrokerError, BrokerUnavailableError, ConfigError, DocmillError
from docmill.runtime import metrics
from docmill.runtime.bounded_call import MAX_WAIT_SECONDS, BoundedCall
from docmill.runtime.executors import Executor
from docmill.runtime.local_action import LocalAction
from docmill.runtime.pipeline import Pipeline
from docmill.runtime.plan import ActionPlan
from docmill.runtime.tracing import Tracer
from docmill.settings.runtime import RuntimeSettings
from docmill.wire.base import Wire

_log = structlog.get_logger()

_BUSY_TICK_SECONDS = 0.05
_IDLE_TICK_SECONDS = 0.2
_QUICK_TICK_SECONDS = 0.02  # This is for the start and the stop, when someone waits.
_STUCK_LOOP_SECONDS = 30  # The main loop never waits for anything, so this much silence is a fault.
_BLOCKING_THREADS = 8  # They connect, ask for a job's status, and run the conditions of remote actions.
_CONNECT_SECONDS = 1
_WAITING_LOG_INTERVAL_SECONDS = 30

# The steps of a stop, after the documents in progress have had stop_timeout_seconds.
_SLOT_END_SECONDS = 0.3
_CLEAN_UP_SECONDS = 4  # Workers close, and meanwhile the broker confirms what is requeued.


class Health(NamedTuple):
    """The service's state, as its health routes report it."""

    alive: bool
    connected: bool
    outage: str | None
    stall: str | None
    stopping: bool

    @property
    def ready(self) -> bool:
        """Whether the service is doing its work."""
        return self.reason is None

    @property
    def reason(self) -> str | None:
        """Why the service is not ready. A worker's own words stay in the log, since the routes are open to all."""
        if not self.alive:
            return "The main loop has stopped."
        if self.stopping:
            return "The service is stopping."
        if self.stall:
            return self.stall
        if not self.connected:
            return "There is no connection to the broker."
        return "A worker's health check fails, so consuming is paused. See the log." if self.outage else None


class _Slot(NamedTuple):
    """One process or thread of an action, and the thread that feeds it."""

    action: LocalAction
    executor: Executor
    thread: threading.Thread


class Runtime:
    """A running service. Call `run` on any thread, and `stop` from another or from a signal handler.

    `create_executors` gets an action's index and plan, and returns its slots.
    """

    def __init__(
        self,
        broker: Broker,
        wire: Wire,
        plans: Sequence[ActionPlan],
        settings: RuntimeSettings,
        *,
        create_executors: Callable[[int, ActionPlan], Sequence[Executor]],
        tracer: Tracer,
    ) -> None:
        self.serving = threading.Event()
        self._broker = broker
        self._wire = wire
        self._plans = plans
        self._settings = settings
        self._create_executors = create_executors
        self._blocking_calls = ThreadPoolExecutor(_BLOCKING_THREADS, "docmill-io")
        self._pipeline = Pipeline(
            broker,
            wire,
            plans,
            settings,
            tracer=tracer,
            run_blocking=lambda call: self._blocking_calls.submit(self._stop_on_error, call),
            now=time.monotonic,
            wall_clock=time.time,
        )
        self._queue_depths = BoundedCall(self._read_queue_depths)
        self._slots: list[_Slot] = []
        self._stop_requests = 0  # This is a plain number, because a signal handler must take no lock.
        self._last_tick = time.monotonic()
        self._crashed = False

    def run(self) -> None:
        """Serve until `stop` is called. Raises ConfigError or BrokerError if the service cannot start."""
        try:
            with metrics.collecting(self._read_gauges):
                self._start_workers()
                self._start_consuming()
                if not self._stop_requests:
                    _log.info("Serving", queue=self._wire.input_queue, actions=[plan.name for plan in self._plans])
                    self.serving.set()
                    self._tick_until(lambda: self._stop_requests > 0)
                    _log.info("Stopping", in_flight=self._pipeline.publisher.held)
        finally:
            self._shut_down()
        if self._crashed:
            raise DocmillError("The service stopped after an error of its own. See the log. No message was lost.")

    def stop(self) -> None:
        """Ask the service to stop. A second call ends the wait for the documents in progress."""
        self._stop_requests += 1

    def health(self, fresh: bool = False) -> Health:
        """Return the present state. With `fresh`, the workers' checks run first, if they can do so at once."""
        if fresh:
            deadline = time.monotonic() + MAX_WAIT_SECONDS
            for checked in [action.health.request_check() for action in self._pipeline.local_actions]:
                checked.wait(max(deadline - time.monotonic(), 0))
        return Health(
            alive=not self._crashed and time.monotonic() - self._last_tick < _STUCK_LOOP_SECONDS,
            connected=self.serving.is_set() and self._broker.connected,
            outage=self._pipeline.outage,
            stall=self._pipeline.progress.stall,
            stopping=self._stop_requests > 0,
        )

    def _start_workers(self) -> None:
        actions = self._pipeline.local_actions
        local_indexes = [index for index, plan in enumerate(self._plans) if plan.slots]
        for index, action in zip(local_indexes, actions, strict=True):
            for executor in self._create_executors(index, action.plan):
                thread = _start_thread(self._stop_on_error, partial(_feed_slot, action, executor))
                self._slots.append(_Slot(action, executor, thread))
        checks = [action.health.request_check() for action in actions]
        self._tick_until(
            lambda: self._stop_requests > 0 or all(checked.is_set() for checked in checks), _QUICK_TICK_SECONDS
        )
        for action in actions:
            if action.health.start_error:
                raise ConfigError(action.health.start_error)

    def _start_consuming(self) -> None:
        """The broker is waited for on another thread, so that the main loop stays alive and can stop."""
        started = self._blocking_calls.submit(self._connect)
        self._tick_until(lambda: self._stop_requests > 0 or started.done(), _QUICK_TICK_SECONDS)
        if not self._stop_requests:
            started.result()

    def _connect(self) -> None:
        last_logged = -math.inf
        while not self._stop_requests:
            try:
                self._broker.connect(_CONNECT_SECONDS)
                self._pipeline.start()
                return
            except BrokerError as error:
                if self._broker.connected and not isinstance(error, BrokerUnavailableError):
                    raise
                if time.monotonic() - last_logged > _WAITING_LOG_INTERVAL_SECONDS and not self._stop_requests:
                    last_logged = time.monotonic()
                    _log.error("Waiting for the broker", reason=str(error))
                time.sleep(_IDLE_TICK_SECONDS)

    def _stop_on_error(self, call: Callable[[], None]) -> None:
        try:
            call()
        except BaseException:
            # Carrying on could leave a message without an outcome. Exiting returns all of them to the broker.
            _log.exception("A thread of the service failed")
            self._crashed = True
            self._stop_requests += 2  # As after a second signal, no document is waited for.

    def _tick_until(self, done: Callable[[], bool], interval_seconds: float | None = None) -> None:
        while not done():
            self._last_tick = time.monotonic()
            self._pipeline.tick()
            busy = self._pipeline.publisher.held > 0
            time.sleep(interval_seconds or (_BUSY_TICK_SECONDS if busy else _IDLE_TICK_SECONDS))

    def _shut_down(self) -> None:
        """Every wait in here has a limit."""
        publisher = self._pipeline.publisher
        self._stop_requests = max(self._stop_requests, 1)
        self._pipeline.stop()
        work_deadline = time.monotonic() + self._settings.stop_timeout_seconds
        self._tick_until(
            lambda: not publisher.in_progress() or self._stop_requests > 1 or time.monotonic() > work_deadline
        )

        self._end_slots()
        self._pipeline.requeue_all()
        deadline = time.monotonic() + _CLEAN_UP_SECONDS
        closers = [_start_thread(_close_worker, slot) for slot in self._slots]
        self._tick_until(
            lambda: not publisher.held or not self._broker.connected or time.monotonic() > deadline,
            _QUICK_TICK_SECONDS,
        )
        self._broker.close()
        self._blocking_calls.shutdown(wait=False, cancel_futures=True)
        _join(closers, deadline - time.monotonic() + _SLOT_END_SECONDS)

    def _end_slots(self) -> None:
        for action in self._pipeline.local_actions:
            action.aborted = True
            action.queue.close()
        threads = [slot.thread for slot in self._slots]
        _join(threads, _SLOT_END_SECONDS)
        for slot in self._slots:
            if slot.thread.is_alive():
                slot.executor.abort()
        _join(threads, 2 * _SLOT_END_SECONDS)

    def _read_gauges(self) -> metrics.Gauges:
        health = self.health()
        depths = self._queue_depths.result() if health.connected else None
        return metrics.Gauges(
            in_flight=self._pipeline.publisher.held,
            waiting=self._pipeline.publisher.waiting,
            connected=self._broker.connected,
            paused=health.outage is not None,
            stalled=health.stall is not None or not health.alive,
            queue_depths=depths or {},
        )

    def _read_queue_depths(self) -> dict[str, int]:
        depths = {}
        for queue in self._pipeline.monitored_queues:
            with suppress(BrokerError):
                if (depth := self._broker.depth(queue)) is not None:
                    depths[queue] = depth
        return depths


def _feed_slot(action: LocalAction, executor: Executor) -> None:
    if not action.plan.threaded:
        action.health.probe(executor)  # This starts the process's worker now, so that no document waits for that.
    while action.run_next(executor):
        pass


def _close_worker(slot: _Slot) -> None:
    try:
        slot.executor.close(_CLEAN_UP_SECONDS)
    except Exception as error:
        _log.warning("A worker did not close cleanly", action=slot.action.plan.name, reason=str(error))


def _start_thread(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _join(threads: Iterable[threading.Thread], timeout_seconds: float) -> None:
    deadline = time.monotonic() + timeout_seconds
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
