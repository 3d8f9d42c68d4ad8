"""Several child processes that take jobs from one queue."""

import threading
import time
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from docmill.core.fair_queue import FairQueue
from docmill.isolation.child import Child
from docmill.isolation.errors import JobCrashed, JobError, StartError

_CLOSE_SECONDS = 2.0  # This is enough to kill a process. A thread that needs longer is stuck in a callback.


class Job:
    """The arguments of one `Child.call`, and later its `result` or its `error`.

    `on_done` is called once with the job when it ends, on one of the pool's threads, and must not raise. This is not
    a `concurrent.futures.Future`, because that module is slow to import and unsafe to import during a fork.
    """

    def __init__(
        self,
        target: str,
        *arguments: object,
        timeout_seconds: float | None,
        on_done: Callable[["Job"], object],
        on_ask: Callable[[Any], object] | None = None,
        on_report: Callable[[Any], object] | None = None,
    ) -> None:
        self.target = target
        self.arguments = arguments
        self.timeout_seconds = timeout_seconds
        self.on_done = on_done
        self.on_ask = on_ask
        self.on_report = on_report
        self.has_started = False
        self.is_cancelled = False
        self.result: Any = None
        self.error: Exception | None = None

    def cancel(self) -> None:
        """Drop the job, with no call of `on_done`, unless it has started."""
        self.is_cancelled = True


class Pool:
    """Runs jobs in up to `size` processes, which start when first needed. The other options are those of Child."""

    def __init__(
        self,
        size: int,
        *,
        environment: Mapping[str, str] | None = None,
        memory_limit_mb: int | None = None,
        max_jobs: int | None = None,
        on_loss: Callable[[JobError], object] | None = None,
    ) -> None:
        self.size = size
        self._children = [
            Child(environment=environment, memory_limit_mb=memory_limit_mb, max_jobs=max_jobs, on_loss=on_loss)
            for _ in range(size)
        ]
        self._lock = threading.Lock()
        self._waiting: FairQueue[Job] = FairQueue()
        self._running: set[Job] = set()
        self.is_closed = False
        # Each idle thread waits on its semaphore. The last one in is woken first, so that a light load keeps one
        # process busy and never starts the others.
        self._idle = [threading.Semaphore(0) for _ in self._children]
        self._threads = [
            threading.Thread(target=self._run_jobs, args=(child, wake), name="docmill-pool", daemon=True)
            for child, wake in zip(self._children, self._idle, strict=True)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, job: Job, *, group: Hashable = None, rank: float = 0) -> None:
        """Queue a job. Groups take turns. Within a group the lowest `rank` goes first, and then the oldest."""
        with self._lock:
            if self.is_closed:
                raise StartError("The pool is shutting down.")
            self._waiting.put(group, job, rank=rank)
            if self._idle:
                self._idle.pop().release()

    def close(self) -> None:
        """Kill the processes, in two seconds at most. Running jobs end with JobCrashed, and others with StartError."""
        with self._lock:
            self.is_closed = True
            never_started = [self._waiting.pop() for _ in range(len(self._waiting))]
            self._running.update(never_started)
            for child in self._children:
                child.abort()
            while self._idle:
                self._idle.pop().release()
        for job in never_started:
            self._finish(job, error=StartError("The pool is shutting down."))
        deadline = time.monotonic() + _CLOSE_SECONDS
        for thread in self._threads:
            if thread is not threading.current_thread():
                thread.join(max(deadline - time.monotonic(), 0))
        for job in self._running.copy():
            self._finish(job, error=JobCrashed("its process was shut down"))

    def _run_jobs(self, child: Child, wake: threading.Semaphore) -> None:
        wake.acquire()
        while job := self._take(wake):
            try:
                job.result = child.call(
                    job.target,
                    *job.arguments,
                    timeout_seconds=job.timeout_seconds,
                    on_ask=job.on_ask,
                    on_report=job.on_report,
                )
            except Exception as error:
                self._finish(job, error=error)
            else:
                self._finish(job, error=None)
            del job  # Its arguments may be a whole file.
        child.close()

    def _take(self, wake: threading.Semaphore) -> Job | None:
        """Wait for the next job. Return None when the pool is closed."""
        while True:
            with self._lock:
                if self.is_closed:
                    return None
                if job := self._pop_wanted_job():
                    job.has_started = True
                    self._running.add(job)
                    return job
                self._idle.append(wake)
            wake.acquire()

    def _pop_wanted_job(self) -> Job | None:
        while self._waiting:
            if not (job := self._waiting.pop()).is_cancelled:
                return job
        return None

    def _finish(self, job: Job, *, error: Exception | None) -> None:
        with self._lock:
            if job not in self._running:
                return  # `close` has ended it already.
            self._running.remove(job)
        job.error = error
        job.on_done(job)
