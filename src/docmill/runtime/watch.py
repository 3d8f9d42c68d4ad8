"""A worker's health: checked now and then, and often during an outage, for which its stage stands still."""

import threading
from collections.abc import Callable

import structlog

from docmill.core.errors import OutageError
from docmill.isolation import JobError
from docmill.runtime.hosts import Host
from docmill.runtime.lobby import Lobby
from docmill.runtime.runner import WorkerBroken

_log = structlog.get_logger()

_CHECK_SECONDS = 30
_FIRST_PROBE_SECONDS, _LAST_PROBE_SECONDS = 0.5, 5.0


class Watch:
    def __init__(
        self, name: str, lobby: Lobby, interval_seconds: float, on_change: Callable[[], None], now: Callable[[], float]
    ) -> None:
        self._name, self._lobby, self._interval_seconds = name, lobby, interval_seconds
        self._on_change, self._now = on_change, now
        self._lock = threading.Lock()
        self._due = now() + interval_seconds
        self._probe_seconds = _FIRST_PROBE_SECONDS
        self._last_outage = float("-inf")
        self._checked = threading.Event()
        self.outage: str | None = None
        self.recoveries = 0
        """How many outages have ended."""
        self.broken: str | None = None
        """Why the worker last failed to start, if waiting is unlikely to mend that."""

    def tick(self) -> None:
        if self._now() >= self._due:
            self.request()

    def request(self) -> threading.Event:
        """Have the next free seat check. The event is set when one has."""
        with self._lock:
            self._due, checked = float("inf"), self._checked
        self._lobby.send_on_errand()
        return checked

    def ask(self, host: Host) -> str | None:
        """Why the worker is unhealthy, if it is."""
        try:
            reason: str | None = host.call("check", timeout_seconds=_CHECK_SECONDS)
        except JobError as error:
            return f"The health check did not end: {error}."
        except OutageError as error:
            self.broken = str(error) if isinstance(error, WorkerBroken) else None
            return str(error)
        return reason

    def check(self, host: Host) -> None:
        with self._lock:
            checked, self._checked = self._checked, threading.Event()
        self._set(self.ask(host))
        checked.set()

    def begin_outage(self, reason: str) -> None:
        if self.outage is None:
            self._set(reason)

    def outage_since(self, recoveries: int) -> bool:
        """Whether there has been one at any time since `recoveries` was read."""
        with self._lock:
            return self.outage is not None or self.recoveries != recoveries

    def _set(self, reason: str | None) -> None:
        with self._lock:
            now, changed = self._now(), (reason is None) != (self.outage is None)
            self.recoveries += changed and reason is None
            self.outage = reason
            self._due = now + self._interval_seconds
            if reason is not None:
                # A full disk passes the health check, so waits keep growing across outages that follow closely.
                recent = now - self._last_outage < 60
                self._probe_seconds = (
                    min(2 * self._probe_seconds, _LAST_PROBE_SECONDS) if recent else _FIRST_PROBE_SECONDS
                )
                self._last_outage, self._due = now, now + self._probe_seconds
            self._lobby.hold(reason is not None)
        if changed:
            if reason is None:
                _log.info("Intake resumes", action=self._name)
            elif not self.broken:
                _log.error("Intake pauses until the worker is healthy again", action=self._name, reason=reason)
            else:
                _log.error("The worker cannot start", action=self._name, reason=reason)
            self._on_change()
