"""The parent's side of one supervised process."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from docmill.isolation.channel import Channel
from docmill.isolation.outcomes import JobCrashed, JobError, JobOutOfMemory, JobTimedOut, StartError

_BOOT = (
    "import sys; sys.path[:] = sys.argv[4:]\n"
    "from docmill.isolation.inside import serve; serve(*map(int, sys.argv[1:4]))"
)
_START_SECONDS = 60
_START_TRIES = 3
_WATCH_SECONDS = 0.1


class _NotStarted(Exception):
    """The process died before it took the job, so the job is not to blame."""


class Child:
    """A process that runs one job at a time, started when needed and replaced when lost.

    One thread calls it; any thread may `abort` it. `environment` replaces ours, if given. `prepare` is called
    for each new process, before its first job, and may make calls of its own. `on_loss` hears of each job
    that cost the process its life.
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
        self._max_jobs = max_jobs
        self._prepare = prepare
        self._on_loss = on_loss
        self._process: subprocess.Popen[bytes] | None = None
        self._ready = False
        self._aborted = False
        self._jobs = 0
        self._watched_at = time.monotonic()

    @property
    def running(self) -> bool:
        return self._process is not None

    def spawn(self) -> None:
        """Start the process now, without waiting for it, so that it is ready sooner."""
        if self._process is not None:
            return
        if self._aborted:
            raise StartError("The process is shutting down.")
        its_reading, writing = os.pipe()
        reading, its_writing = os.pipe()
        its_lifeline, self._lifeline = os.pipe()
        its = (its_reading, its_writing, its_lifeline)
        self._channel = Channel(reading, writing)
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, *map(str, its), *sys.path],
                stdin=subprocess.DEVNULL,
                env=self._environment,
                pass_fds=its,
                start_new_session=True,
            )
        except OSError as error:
            self._close_pipes()
            raise StartError(f"Cannot start a process: {error}. Check the limits on memory and processes.") from error
        finally:
            for descriptor in its:
                os.close(descriptor)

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
        starts to run. Raises a JobError if the job cost the process its life, and StartError if none starts.
        """
        for _ in range(_START_TRIES):
            try:
                self._hand_over(target, arguments)
                kind, value = self._follow(timeout_seconds, on_ask, on_report)
            except _NotStarted:
                self.close()
                continue
            except BaseException as error:
                self.close()
                if isinstance(error, JobError) and self._on_loss and not self._aborted:
                    self._on_loss(error)
                raise
            self._jobs += 1
            if self._max_jobs is not None and self._jobs >= self._max_jobs:
                self.close()
            if kind == "error":
                raise value
            return value
        raise StartError("New processes die as they start. See their output, and check the memory limit.")

    def abort(self) -> None:
        """Kill the process for good. A call in progress ends with JobCrashed."""
        self._aborted = True
        if process := self._process:
            _kill(process)

    def close(self) -> None:
        """Kill the process and its descendants. A later call starts another."""
        process, self._process = self._process, None
        if process is not None:
            _kill(process)
            process.wait()
            self._close_pipes()
        self._ready, self._jobs = False, 0

    def _close_pipes(self) -> None:
        self._channel.close()
        os.close(self._lifeline)

    def _hand_over(self, target: str, arguments: tuple[object, ...]) -> None:
        self.spawn()
        try:
            if not self._ready:
                if self._channel.receive(_START_SECONDS) is None:
                    raise _NotStarted
                self._ready = True
                if self._prepare:
                    self._prepare()
            self._channel.send(target, arguments)
            if self._channel.receive(_START_SECONDS) is None:
                raise _NotStarted
        except (EOFError, BrokenPipeError, JobCrashed) as error:
            raise _NotStarted from error

    def _follow(
        self,
        timeout_seconds: float | None,
        on_ask: Callable[[Any], object] | None,
        on_report: Callable[[Any], object] | None,
    ) -> tuple[str, Any]:
        allowed = float("inf") if timeout_seconds is None else timeout_seconds
        deadline = time.monotonic() + allowed
        try:
            while True:
                frame = self._channel.receive(min(_WATCH_SECONDS, deadline - time.monotonic()))
                now = time.monotonic()
                if frame is None:
                    if now >= deadline:
                        raise JobTimedOut(f"it ran for more than {allowed:g} seconds")
                    self._watch(now)
                    continue
                kind, value = frame
                if kind == "ask" and on_ask:
                    self._channel.send(on_ask(value))
                    deadline += time.monotonic() - now
                elif kind == "report":
                    if on_report:
                        on_report(value)
                    deadline = time.monotonic() + allowed
                elif kind == "error" and isinstance(value, MemoryError):
                    raise JobOutOfMemory("it asked for more memory than there is")
                else:
                    # What has grown through many quick jobs is replaced without blaming the last of them.
                    if now - self._watched_at > 10 * _WATCH_SECONDS and self._too_big(now):
                        self.close()
                    return kind, value
        except (EOFError, BrokenPipeError):
            raise self._crash() from None

    def _watch(self, now: float) -> None:
        assert self._process is not None
        if self._process.poll() is not None:  # a forked descendant may hold the pipe open
            raise self._crash()
        if self._too_big(now):
            raise JobOutOfMemory(f"it used more than {self._memory_limit_mb} MB of memory")

    def _too_big(self, now: float) -> bool:
        """Resident memory is measured, because an address-space limit trips on what OCR runtimes only reserve."""
        self._watched_at = now
        if self._memory_limit_mb is None or self._process is None:
            return False
        return _resident_bytes(self._process.pid) > self._memory_limit_mb << 20

    def _crash(self) -> JobCrashed:
        assert self._process is not None
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        status = self._process.returncode
        if status is not None and status < 0:
            return JobCrashed(f"its process died of signal {-status} ({signal.strsignal(-status)})")
        return JobCrashed(f"its process exited with status {status}")


def _resident_bytes(pid: int) -> int:
    """Of a process and, where the kernel lists them cheaply, its descendants."""
    if sys.platform != "linux":
        import psutil  # slow to load, and so only where there is no /proc

        try:
            return int(psutil.Process(pid).memory_info().rss)
        except psutil.Error:
            return 0
    total = 0
    with suppress(OSError):
        total = int(Path(f"/proc/{pid}/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = Path(f"/proc/{pid}/task/{pid}/children").read_bytes()
        total += sum(_resident_bytes(int(child)) for child in children.split())
    return total


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
