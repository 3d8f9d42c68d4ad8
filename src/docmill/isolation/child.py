"""Runs jobs in one child process, under limits on time and memory."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from docmill.isolation.errors import JobCrashed, JobError, JobOutOfMemory, JobTimedOut, StartError
from docmill.isolation.process import Process, start

_START_SECONDS = 60  # The time for Python to start, and again for it to take a job, on a very busy machine.
_START_ATTEMPTS = 3
_CHECK_INTERVAL_SECONDS = 0.1  # How often a busy process is checked for its memory and for signs of life.


class _NotStarted(Exception):
    """The process died before it took the job, so the job is not at fault."""


class Child:
    """A process that runs one job at a time. It is started when needed, and replaced when it dies.

    One thread calls it, and any thread may `abort` it. `environment` replaces ours, if given. `prepare` is called
    for each new process before its first job, and may make calls of its own. `on_loss` is called with the error
    of each job whose process died or was killed.
    """

    def __init__(
        self,
        *,
        environment: Mapping[str, str] | None = None,
        memory_limit_mb: int | None = None,
        max_jobs: int | None = None,
        prepare: Callable[[], object] | None = None,
        on_loss: Callable[[JobError], object] | None = None,
    ) -> None:
        self._environment = environment
        self._memory_limit_mb = memory_limit_mb
        self._max_jobs = max_jobs or math.inf
        self._prepare = prepare
        self._on_loss = on_loss
        self._process: Process | None = None
        self._is_ready = False
        self._is_aborted = False
        self._job_count = 0
        self._timeout_seconds = math.inf
        self._deadline = math.inf
        self._next_check_at = math.inf
        self._memory_checked_at = time.monotonic()

    @property
    def running(self) -> bool:
        return self._process is not None

    def spawn(self) -> Process:
        """Start the process unless it runs already. This does not wait for it to be ready."""
        if self._is_aborted:
            raise StartError("The process is shutting down.")
        if self._process is None or not self._process.is_open:
            self.close()
            self._process = start(self._environment)
        return self._process

    def call(
        self,
        target: str,
        *arguments: object,
        timeout_seconds: float | None,
        on_ask: Callable[[Any], object] | None = None,
        on_report: Callable[[Any], object] | None = None,
    ) -> Any:
        """Run `module:function` in the process, and return its result or raise its error.

        The function is named, not passed, so that the parent need not import it. Time counts from when the job
        starts to run. Raise a JobError if the process died or was killed, and StartError if none starts.
        """
        for _ in range(_START_ATTEMPTS):
            try:
                process = self._start_job(target, arguments, math.inf if timeout_seconds is None else timeout_seconds)
                kind, value = self._await_result(process, on_ask, on_report)
            except _NotStarted:
                self.close()
                continue
            except BaseException as error:
                self.close()
                if isinstance(error, JobError) and self._on_loss and not self._is_aborted:
                    self._on_loss(error)
                raise
            self._job_count += 1
            # A process that has grown through many quick jobs is replaced without failing the last of them.
            check_is_due = time.monotonic() >= self._memory_checked_at + _CHECK_INTERVAL_SECONDS
            if self._job_count >= self._max_jobs or (check_is_due and self._is_over_memory_limit(process)):
                self.close()
            if kind == "error":
                raise value
            return value
        raise StartError("New processes die as they start. See their output, and check the memory limit.")

    def abort(self) -> None:
        """Kill the process, and start no other. This does not wait. A call in progress ends with JobCrashed."""
        self._is_aborted = True
        if process := self._process:
            process.kill()

    def close(self) -> None:
        """Kill the process and its descendants, within about a second. A later call starts another."""
        process = self._process
        self._process = None
        self._is_ready = False
        self._job_count = 0
        if process:
            process.close()

    def _start_job(self, target: str, arguments: tuple[object, ...], timeout_seconds: float) -> Process:
        process = self.spawn()
        try:
            if not self._is_ready:
                self._start_clock(_START_SECONDS)
                self._receive(process)  # The process says "ready".
                self._is_ready = True
                if self._prepare:
                    self._prepare()
                if not process.is_open:
                    raise _NotStarted
            self._start_clock(_START_SECONDS)
            self._send(process, target, arguments)
            # The process says "started" without waking us, so we look again before a short time limit is over.
            self._next_check_at = min(self._next_check_at, time.monotonic() + timeout_seconds)
            _, started_at = self._receive(process)
        except (JobCrashed, JobTimedOut) as error:
            raise _NotStarted from error
        self._start_clock(timeout_seconds, started_at)
        return process

    def _await_result(
        self, process: Process, on_ask: Callable[[Any], object] | None, on_report: Callable[[Any], object] | None
    ) -> tuple[str, Any]:
        while True:
            kind, value = self._receive(process)
            if kind == "ask" and on_ask:
                asked_at = time.monotonic()
                reply = on_ask(value)
                self._deadline += time.monotonic() - asked_at
                self._send(process, reply)
            elif kind == "report":
                if on_report:
                    on_report(value)
                self._deadline = time.monotonic() + self._timeout_seconds
            elif kind == "error" and isinstance(value, MemoryError):
                raise JobOutOfMemory("it asked for more memory than there is")
            else:
                return kind, value
            self._enforce_limits(process)

    def _send(self, process: Process, *frame: object) -> None:
        try:
            process.channel.send(*frame, on_full=lambda: self._check_silent_process(process))
        except BrokenPipeError:
            raise JobCrashed(process.describe_exit()) from None

    def _receive(self, process: Process) -> tuple[Any, ...]:
        try:
            while (frame := process.channel.receive(min(self._next_check_at, self._deadline))) is None:
                self._check_silent_process(process)
        except EOFError:
            raise JobCrashed(process.describe_exit()) from None
        return frame

    def _start_clock(self, timeout_seconds: float, started_at: float | None = None) -> None:
        now = started_at or time.monotonic()
        self._timeout_seconds = timeout_seconds
        self._deadline = now + timeout_seconds
        self._next_check_at = now + _CHECK_INTERVAL_SECONDS

    def _check_silent_process(self, process: Process) -> None:
        if process.has_exited():  # A descendant may hold its pipes open.
            raise JobCrashed(process.describe_exit())
        self._enforce_limits(process)

    def _enforce_limits(self, process: Process) -> None:
        now = time.monotonic()
        if self._is_aborted:
            raise JobCrashed("its process was shut down")
        if now >= self._deadline:
            raise JobTimedOut(f"it ran for more than {self._timeout_seconds:g} seconds")
        if now >= self._next_check_at:
            self._next_check_at = now + _CHECK_INTERVAL_SECONDS
            if self._is_over_memory_limit(process):
                raise JobOutOfMemory(f"it used more than {self._memory_limit_mb} MB of memory")

    def _is_over_memory_limit(self, process: Process) -> bool:
        self._memory_checked_at = time.monotonic()
        return self._memory_limit_mb is not None and process.resident_bytes() > self._memory_limit_mb << 20
