"""What a child process runs: it takes a job, calls the job's function, and sends back the result."""

import fcntl
import os
import pickle
import signal
import sys
import time
from contextlib import suppress
from functools import cache
from typing import Any

from docmill.core.errors import DocmillError
from docmill.core.importing import CollectorPaused
from docmill.isolation.channel import ChildEnd

_STDERR_FD = 2
_HIGHEST_OOM_SCORE = b"1000"

_channel: ChildEnd


def ask(question: object) -> Any:
    """From a job: get a reply from the caller's `on_ask`. The job's clock stops while that runs."""
    _channel.send("ask", question)
    return _receive()[0]


def report(progress: object, *, is_urgent: bool = True) -> None:
    """From a job: send something to the caller's `on_report`. The job's clock starts again.

    A report that is not urgent costs less, and may take a tenth of a second to arrive.
    """
    _channel.send("report", progress, is_urgent=is_urgent)


def main(read_fd: int, write_fd: int, wake_up_fd: int, parent_alive_fd: int) -> None:
    """Run jobs until the parent closes the channel."""
    global _channel
    for fd in (read_fd, write_fd, wake_up_fd, parent_alive_fd):
        os.set_inheritable(fd, False)
    _open_missing_streams()
    _die_with_parent(parent_alive_fd)
    _raise_oom_score()
    # A supervisor may signal every process of the service. Only the parent decides when a job stops.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    _channel = ChildEnd(read_fd, write_fd, wake_up_fd)
    with suppress(BrokenPipeError):  # The parent has ended already, which `_receive` finds out too.
        _channel.send("ready", None)
    with CollectorPaused():  # Unpickling the first job imports the modules of its arguments.
        job = _receive()
    while True:
        _run(*job)
        job = _receive()


def _run(target: str, arguments: tuple[object, ...]) -> None:
    _channel.send("started", time.monotonic(), is_urgent=False)
    try:
        result = _function(target)(*arguments)
        _flush()
        _channel.send("result", result)
    except Exception as error:
        _channel.send("error", _picklable(error))


@cache
def _function(target: str) -> Any:
    module, _, name = target.partition(":")
    with CollectorPaused():
        return getattr(__import__(module, fromlist=[name]), name)


def _receive() -> tuple[Any, ...]:
    try:
        return _channel.receive()
    except EOFError:
        os._exit(0)


def _flush() -> None:
    """This process ends by SIGKILL, so what a job printed must not wait in a buffer."""
    for stream in (sys.stdout, sys.stderr):
        if stream is not None:
            with suppress(OSError, ValueError):  # A stream that nobody reads must not fail the job.
                stream.flush()


def _picklable(error: Exception) -> Exception:
    """Return the error with its traceback as a note, in a form that the parent can unpickle."""
    import traceback  # Most processes never need it, and they start sooner without it.

    stack = "".join(traceback.format_exception(error))
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    if not isinstance(error, DocmillError):
        error.add_note(f"In the child process:\n{stack}")
    return error


def _open_missing_streams() -> None:
    """If stdout or stderr is closed, a file that a job opens would get its number, and with it any stray output."""
    while (fd := os.open(os.devnull, os.O_RDWR)) <= _STDERR_FD:
        os.set_inheritable(fd, True)
    os.close(fd)


def _die_with_parent(parent_alive_fd: int) -> None:
    """Only the parent holds the pipe's other end. When that closes, our whole process group is killed."""
    if sys.platform == "linux":
        # The kernel sends the signal, so this works while native code holds the GIL.
        fcntl.fcntl(parent_alive_fd, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(parent_alive_fd, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(parent_alive_fd, fcntl.F_SETFL, os.O_ASYNC)
    else:
        import threading  # Linux starts sooner without it.

        def watch() -> None:
            os.read(parent_alive_fd, 1)
            os.killpg(0, signal.SIGKILL)

        threading.Thread(target=watch, daemon=True).start()


def _raise_oom_score() -> None:
    """If the machine runs out of memory, the kernel should kill a job, and not the process with the connection."""
    with suppress(OSError), open("/proc/self/oom_score_adj", "wb") as file:  # noqa: PTH123
        file.write(_HIGHEST_OOM_SCORE)
