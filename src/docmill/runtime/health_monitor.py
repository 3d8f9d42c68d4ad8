"""Runs a worker's health check now and then, and often during an outage, for which its action is paused."""

import math
import threading
from collections.abc import Callable

import structlog

from docmill.core.errors import OutageError
from docmill.isolation import JobError
from docmill.runtime.action_queue import ActionQueue
from docmill.runtime.executors import Executor
from docmill.runtime.progress import ProgressMonitor
from docmill.runtime.retries import next_probe_wait_seconds
from docmill.runtime.runner import WorkerStartError

_log = structlog.get_logger()

_CHECK_TIMEOUT_SECONDS = 30
# A full disk passes the health check, so the waits keep growing across outages that are less than this apart.
_SAME_OUTAGE_SECONDS = 60


class HealthMonitor:
    """Knows whether one action's worker is in an outage. `on_change` is called when one begins or ends."""

    def __init__(
        self,
        action_name: str,
        queue: ActionQueue,
        progress: ProgressMonitor,
        *,
        interval_seconds: float,
        on_change: Callable[[], None],
        now: Callable[[], float],
    ) -> None:
        self.outage: str | None = None
        """Why the worker is unhealthy, if it is."""
        self.recoveries = 0
        """How many outages have ended."""
        self.start_error: str | None = None
        """Why the worker failed to start, if waiting is unlikely to fix that. A passing check clears it."""
        self._action_name = action_name
        self._queue = queue
        self._progress = progress
        self._interval_seconds = interval_seconds
        self._on_change = on_change
        self._now = now
        self._lock = threading.Lock()
        self._next_check = now() + interval_seconds
        self._probe_wait_seconds = 0.0
        self._last_unhealthy = -math.inf
        self._checked = threading.Event()

    def tick(self) -> None:
        """Request a check if one is due."""
        if self._now() >= self._next_check:
            self.request_check()

    def request_check(self) -> threading.Event:
        """Have the next free slot run the check. The event is set when one has."""
        with self._lock:
            self._next_check = math.inf
            checked = self._checked
        self._queue.request_health_check()
        return checked

    def check(self, executor: Executor) -> None:
        """Run the check, and begin or end an outage as it says."""
        with self._lock:
            checked = self._checked
            self._checked = threading.Event()
        self._set_outage(self.probe(executor))
        checked.set()

    def probe(self, executor: Executor) -> str | None:
        """Run the check, and return why the worker is unhealthy, if it is."""
        try:
            with self._progress.allowing(_CHECK_TIMEOUT_SECONDS):
                reason: str | None = executor.call("check_health", timeout_seconds=_CHECK_TIMEOUT_SECONDS)
        except JobError as error:
            return f"The health check did not end: {error}."
        except OutageError as error:
            self.start_error = str(error) if isinstance(error, WorkerStartError) else None
            return str(error)
        return reason

    def begin_outage(self, reason: str) -> None:
        """Pause the action until a check passes."""
        if self.outage is None:
            self._set_outage(reason)

    def had_outage_since(self, recoveries: int) -> bool:
        """Whether there has been an outage at any time since `recoveries` was read."""
        with self._lock:
            return self.outage is not None or self.recoveries != recoveries

    def _set_outage(self, reason: str | None) -> None:
        with self._lock:
            now = self._now()
            changed = (reason is None) != (self.outage is None)
            self.outage = reason
            if reason is None:
                self.start_error = None
                self.recoveries += changed
                self._next_check = now + self._interval_seconds
            else:
                if now - self._last_unhealthy >= _SAME_OUTAGE_SECONDS:
                    self._probe_wait_seconds = 0
                self._probe_wait_seconds = next_probe_wait_seconds(self._probe_wait_seconds)
                self._last_unhealthy = now
                self._next_check = now + self._probe_wait_seconds
            self._queue.set_paused("outage", reason is not None)
        if not changed:
            return
        if reason is None:
            _log.info("Consuming resumes", action=self._action_name)
        elif self.start_error:
            _log.error("The worker cannot start", action=self._action_name, reason=reason)
        else:
            _log.error("Consuming pauses until the worker is healthy again", action=self._action_name, reason=reason)
        self._on_change()
