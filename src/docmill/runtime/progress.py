"""Detects a stall: the service holds messages, and none of them moves."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

import structlog

from docmill.runtime.retries import MAX_WAIT_SECONDS

_log = structlog.get_logger()


class ProgressMonitor:
    """Applies one rule, whatever the cause of a stall may be.

    Work that takes time, such as a call to a worker or the wait for a retry, announces its time limit. The service
    is stalled when it holds messages, every announced limit has run out, and nothing has moved for `stall_seconds`.
    It is also stalled when the broker has a problem, or leaves a message unconfirmed for that long, or when every try
    meets a suspected outage, since such tries can go on for ever.
    """

    def __init__(self, stall_seconds: float, now: Callable[[], float]) -> None:
        self.stall: str | None = None
        """Why the service is stalled, if it is."""
        self._stall_seconds = stall_seconds
        self._now = now
        self._moved_at = now()
        self._held_at = now()
        self._suspected_outage_since: float | None = None
        self._suspected_outage_seconds = 0.0  # From the first such try to the latest, so a slow try adds nothing.
        self._deadlines: dict[Hashable, float] = {}

    def record_progress(self) -> None:
        """Record that a message has finished a try, or has reached its end. Requeuing it is not progress."""
        self._moved_at = self._now()

    def record_suspected_outage(self) -> float:
        """Record a try that met a suspected outage, and return for how many seconds all tries have done so."""
        now = self._now()
        since = self._suspected_outage_since
        self._suspected_outage_since = now if since is None else since
        self._suspected_outage_seconds = 0 if since is None else now - since
        return self._suspected_outage_seconds

    def end_suspected_outage(self) -> None:
        """Record that a message has reached its end, or has come closer to it by spending a retry."""
        self._suspected_outage_since = None
        self._suspected_outage_seconds = 0

    def allow(self, work: Hashable, seconds: float) -> None:
        """Announce that this work may take so long. Call `finish` when it ends."""
        self._deadlines[work] = self._now() + seconds

    def finish(self, work: Hashable) -> None:
        """Withdraw the time limit of this work, if it has one."""
        self._deadlines.pop(work, None)

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        """Announce the time limit of the work inside the block."""
        work = object()
        self.allow(work, seconds)
        try:
            yield
        finally:
            self.finish(work)

    def update(self, *, held: int, unconfirmed_seconds: float, broker_problem: str | None, paused: bool) -> None:
        """Work out `stall` anew. `paused` means that an outage or a lost connection already explains the wait."""
        now = self._now()
        if held:
            self._held_at = now
        # A stalled instance requeues what it holds now and then. Being empty for that moment does not end the stall.
        idle = not held and (self.stall is None or now - self._held_at > self._stall_seconds)
        if paused or now - self._held_at > self._stall_seconds:
            self.end_suspected_outage()
        if idle or paused or broker_problem:
            self._moved_at = now

        stall = None
        if broker_problem:
            stall = f"The broker takes no messages, or delivers none: {broker_problem}"
        elif unconfirmed_seconds > self._stall_seconds:
            stall = f"The broker has left a message unconfirmed, or refused it, for {self._stall_seconds:g} seconds."
        elif self._suspected_outage_seconds > MAX_WAIT_SECONDS + self._stall_seconds:
            stall = "Every document fails in a way that looks like an outage, and waits. See the log."
        elif now - self._moved_at > self._stall_seconds and not self._within_a_limit(now):
            stall = f"The service holds messages, and none has moved for {self._stall_seconds:g} seconds."

        if stall and not self.stall:
            _log.error("The service is stalled", reason=stall, held=held)
        elif self.stall and not stall:
            _log.info("The service is no longer stalled")
        self.stall = stall

    def _within_a_limit(self, now: float) -> bool:
        deadlines = list(self._deadlines.values())  # Other threads change the dict.
        return bool(deadlines) and now <= max(deadlines) + self._stall_seconds
