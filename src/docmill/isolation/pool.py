"""Several supervised processes behind one line of jobs."""

import heapq
import itertools
import threading
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple

from docmill.isolation.child import Child
from docmill.isolation.outcomes import JobError, StartError


class _Job(NamedTuple):
    future: Future[Any]
    target: str
    arguments: tuple[object, ...]
    timeout_seconds: float | None
    on_ask: Callable[[Any], object] | None
    on_report: Callable[[Any], object] | None


class Pool:
    """Runs jobs in up to `size` processes, which start when first needed. The options are those of Child.

    Jobs of a lower `priority` number go first. Within a priority, groups take turns. Within a group, the lowest
    `rank` goes first, and then the oldest.
    """

    def __init__(
        self,
        size: int,
        *,
        environment: Mapping[str, str] | None = None,
        memory_limit_mb: int | None = None,
        max_jobs: int | None = None,
        on_loss: Callable[[JobError], object] | None = None,
    ) -> None:
        self._children = [
            Child(environment=environment, memory_limit_mb=memory_limit_mb, max_jobs=max_jobs, on_loss=on_loss)
            for _ in range(size)
        ]
        self._lock = threading.Lock()
        self._waiting: dict[int, dict[Hashable, list[tuple[float, int, _Job]]]] = {}
        self._serial = itertools.count()
        self._closed = False
        # A stack, so that a trickle of jobs keeps one process warm and never starts the others.
        self._idle = [threading.Semaphore(0) for _ in self._children]
        self._threads = [
            threading.Thread(target=self._serve, args=pair, name="docmill-pool", daemon=True)
            for pair in zip(self._children, self._idle, strict=True)
        ]
        for thread in self._threads:
            thread.start()

    def submit(
        self,
        target: str,
        *arguments: object,
        timeout_seconds: float | None,
        priority: int = 0,
        group: Hashable = None,
        rank: float = 0,
        on_ask: Callable[[Any], object] | None = None,
        on_report: Callable[[Any], object] | None = None,
    ) -> Future[Any]:
        """Queue a `Child.call`. The future can be cancelled until the job starts."""
        job = _Job(Future(), target, arguments, timeout_seconds, on_ask, on_report)
        with self._lock:
            if self._closed:
                raise StartError("The pool is shutting down.")
            jobs = self._waiting.setdefault(priority, {}).setdefault(group, [])
            heapq.heappush(jobs, (rank, next(self._serial), job))
            if self._idle:
                self._idle.pop().release()
        return job.future

    def close(self) -> None:
        """Kill the processes. Running jobs end with JobCrashed, and waiting ones with StartError."""
        with self._lock:
            self._closed = True
            for child in self._children:
                child.abort()
            while self._idle:
                self._idle.pop().release()
        for thread in self._threads:
            thread.join()

    def _serve(self, child: Child, wake: threading.Semaphore) -> None:
        wake.acquire()
        while job := self._next(wake):
            if job.future.set_running_or_notify_cancel():
                try:
                    job.future.set_result(
                        child.call(
                            job.target,
                            *job.arguments,
                            timeout_seconds=job.timeout_seconds,
                            on_ask=job.on_ask,
                            on_report=job.on_report,
                        )
                    )
                except Exception as error:
                    job.future.set_exception(error)
            del job  # its arguments may be a whole file
        child.close()

    def _next(self, wake: threading.Semaphore) -> _Job | None:
        while True:
            with self._lock:
                if self._waiting:
                    return self._take()
                if self._closed:
                    return None
                self._idle.append(wake)
            wake.acquire()

    def _take(self) -> _Job:
        priority = min(self._waiting)
        groups = self._waiting[priority]
        group = next(iter(groups))
        jobs = groups.pop(group)
        _, _, job = heapq.heappop(jobs)
        if jobs:
            groups[group] = jobs  # now last in line
        elif not groups:
            del self._waiting[priority]
        return job
