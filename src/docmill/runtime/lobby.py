"""The jobs that wait for one stage. Tenants take turns."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence

from docmill.runtime.job import Job


class Lobby:
    """With `seats`, no tenant takes more than three quarters of them, so that a newcomer finds one free."""

    def __init__(self, seats: int = 0) -> None:
        self._seats = seats
        self._seated: Counter[str] = Counter()
        self._lines: dict[str, deque[Job]] = {}
        self._lock = threading.Lock()
        self._idle = threading.Condition(self._lock)
        self._filling = threading.Condition(self._lock)
        self._fillers = 0
        self._held = self._errand = self._hurried = self._closed = False

    def put(self, job: Job) -> None:
        with self._lock:
            self._lines.setdefault(job.tenant, deque()).append(job)
            self._wake()

    def put_back(self, jobs: Sequence[Job]) -> None:
        """At the front of their lines."""
        with self._lock:
            for job in reversed(jobs):
                self._lines.setdefault(job.tenant, deque()).appendleft(job)
            self._wake()

    def next(self, limit: int, *, wait: bool) -> list[Job] | None:
        """Up to `limit` jobs for one seat, which then calls `leave`. Empty for an errand, and None for nothing."""
        with self._lock:
            while not self._closed:
                if self._errand:
                    self._errand = False
                    self._wake()
                    return []
                if jobs := self._take(limit, joining=False):
                    self._seated[jobs[0].tenant] += 1
                    return jobs
                if not wait:
                    break
                self._idle.wait()
            return None

    def leave(self, first: Job) -> None:
        with self._lock:
            self._seated[first.tenant] -= 1
            if not self._seated[first.tenant]:
                del self._seated[first.tenant]

    def more(self, limit: int, wait_seconds: float) -> list[Job]:
        """Further jobs for a batch, as soon as there are any."""
        until = time.monotonic() + wait_seconds
        with self._lock:
            self._fillers += 1
            while not (self._lines or self._hurried or self._held) and (left := until - time.monotonic()) > 0:
                self._filling.wait(left)
            self._fillers -= 1
            jobs = self._take(limit, joining=True)
            self._wake()
            return jobs

    def remove(self, wanted: Callable[[Job], bool], limit: int | None = None) -> list[Job]:
        """Take jobs out, those at the back first. They are returned in their order."""
        with self._lock:
            found = [job for line in self._lines.values() for job in line if wanted(job)]
            found = found if limit is None else found[max(len(found) - limit, 0) :]
            if gone := set(found):
                lines = {tenant: deque(job for job in line if job not in gone) for tenant, line in self._lines.items()}
                self._lines = {tenant: line for tenant, line in lines.items() if line}
            return found

    def hold(self, held: bool) -> None:
        """While held, no job is handed out."""
        with self._lock:
            self._held = held
            self._filling.notify_all()
            self._wake()

    def send_on_errand(self) -> None:
        with self._lock:
            self._errand = True
            self._idle.notify()

    def hurry(self) -> None:
        """From now on, no batch waits to fill."""
        with self._lock:
            self._hurried = True
            self._filling.notify_all()

    def close(self) -> None:
        with self._lock:
            self._closed = self._hurried = True
            self._idle.notify_all()
            self._filling.notify_all()

    def _wake(self) -> None:
        """One waiter, which wakes the next if it leaves anything. An open batch comes before a new one."""
        if self._lines and not self._held:
            (self._filling if self._fillers else self._idle).notify()

    def _take(self, limit: int, *, joining: bool) -> list[Job]:
        jobs: list[Job] = []
        while len(jobs) < limit and not self._held and (tenant := self._turn(joining or bool(jobs))) is not None:
            line = self._lines[tenant]
            if line[0].alone and (jobs or joining):
                break
            jobs.append(line.popleft())
            del self._lines[tenant]
            if line:
                self._lines[tenant] = line  # now last in turn
            if jobs[-1].alone:
                break
        if jobs:
            self._wake()
        return jobs

    def _turn(self, seated: bool) -> str | None:
        if seated or not self._seats:
            return next(iter(self._lines), None)
        share = 3 * (self._seats - self._seated.total())
        return next((tenant for tenant in self._lines if not tenant or self._seated[tenant] < share), None)
