"""One child process as the operating system sees it: its pipes, its memory and its end."""

import atexit
import fcntl
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from docmill.core.forking import FORK_LOCK
from docmill.isolation.channel import ParentEnd
from docmill.isolation.errors import StartError

_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[5:]\n"
    "from docmill.core.importing import CollectorPaused\n"
    "with CollectorPaused(): from docmill.isolation.child_main import main\n"
    "main(*map(int, sys.argv[1:5]))"
)
_FIRST_FREE_FD = 3  # Lower numbers belong to stdin, stdout and stderr, even if those are closed.
_EXIT_WAIT_SECONDS = 1.0  # A process that is stuck in the kernel does not end even when it is killed.
_EXIT_POLL_SECONDS = 0.0005  # `Popen.wait` doubles its sleeps, which would add milliseconds to every command.

_open_processes: set["Process"] = set()
_started_ahead: list[tuple[Mapping[str, str], "Process"]] = []


class Process:
    """A new Python process that runs `child_main`, in a process group of its own.

    Besides the pipes of `channel` it gets one that nobody writes to. When our end of that pipe closes, the child
    knows that its parent is dead.
    """

    def __init__(self, environment: Mapping[str, str] | None) -> None:
        try:
            with FORK_LOCK, ExitStack() as child_ends, ExitStack() as parent_ends:
                child_read, parent_write = _pipe(child_ends, parent_ends)
                parent_read, child_write = _pipe(parent_ends, child_ends)
                parent_alive, _ = _pipe(child_ends, parent_ends)
                parent_wake_up, child_wake_up = _pipe(parent_ends, child_ends)
                for fd in (parent_write, child_write, child_wake_up):
                    os.set_blocking(fd, False)
                child_fds = (child_read, child_write, child_wake_up, parent_alive)
                self._popen = subprocess.Popen(
                    [sys.executable, "-c", _BOOTSTRAP, *map(str, child_fds), *sys.path],
                    stdin=subprocess.DEVNULL,
                    env=environment,
                    pass_fds=child_fds,
                    start_new_session=True,
                )
                self._pipes = parent_ends.pop_all()
                _open_processes.add(self)
        except OSError as error:
            raise StartError(f"Cannot start a process: {error}. Check the limits on memory and processes.") from error
        self.channel = ParentEnd(parent_read, parent_write, parent_wake_up)

    @property
    def is_open(self) -> bool:
        """False after `close`, and in a forked copy of the parent."""
        return self in _open_processes

    def has_exited(self) -> bool:
        return self._popen.poll() is not None

    def resident_bytes(self) -> int:
        """Resident memory is measured, because a limit on address space would count what OCR only reserves."""
        return _resident_bytes(self._popen.pid)

    def describe_exit(self) -> str:
        """Say how the process ended, as a clause for an error message."""
        status = self._wait()
        if status is None:
            return "its process stopped responding"
        if status < 0:
            return f"its process died of signal {-status} ({signal.strsignal(-status)})"
        return f"its process exited with status {status}"

    def kill(self) -> None:
        """Kill the process and its descendants, without waiting. Any thread may call this."""
        if self.is_open:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._popen.pid, signal.SIGKILL)

    def close(self) -> None:
        """Kill the process, close its pipes, and wait a bounded time for its end."""
        self.kill()
        self._close_pipes()
        self._wait()

    def disown(self) -> None:
        """Let go of the process without killing it, as a forked copy of its parent must."""
        self._close_pipes()
        self._popen.returncode = 0

    def _close_pipes(self) -> None:
        with FORK_LOCK:
            _open_processes.discard(self)
            self._pipes.close()

    def _wait(self) -> int | None:
        deadline = time.monotonic() + _EXIT_WAIT_SECONDS
        while not self.has_exited() and time.monotonic() < deadline:
            time.sleep(_EXIT_POLL_SECONDS)
        return self._popen.returncode


def start_ahead(environment: Mapping[str, str]) -> None:
    """Start a process for a later call of `start`, so that Python loads in it while the caller does other work."""
    with suppress(StartError):  # `start` tries again, and reports the error.
        process = Process(environment)
        _started_ahead.append((environment, process))
        atexit.register(process.close)


def start(environment: Mapping[str, str] | None) -> Process:
    """Return the process that was started ahead with this environment, or else a new one."""
    with FORK_LOCK:
        if _started_ahead and _started_ahead[-1][0] == environment and _started_ahead[-1][1].is_open:
            return _started_ahead.pop()[1]
    return Process(environment)


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    """Open a pipe, and have each stack close its end."""
    read_fd, write_fd = os.pipe()
    try:
        return _duplicate(read_fd, reader), _duplicate(write_fd, writer)
    finally:
        os.close(read_fd)
        os.close(write_fd)


def _duplicate(fd: int, owner: ExitStack) -> int:
    copy = fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, _FIRST_FREE_FD)
    owner.callback(os.close, copy)
    return copy


def _resident_bytes(pid: int) -> int:
    """Measure a process and, where the kernel lists them cheaply, its descendants."""
    if sys.platform != "linux":
        import psutil  # It is slow to load, so it is used only where there is no /proc.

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


def _disown_all() -> None:
    """A forked copy that held our pipes open would keep our children alive after our death."""
    for process in list(_open_processes):
        process.disown()


os.register_at_fork(after_in_child=_disown_all)
