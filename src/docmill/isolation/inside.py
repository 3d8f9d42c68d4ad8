"""The child's side: take a job, run it, answer."""

import fcntl
import os
import pickle
import signal
import sys
from typing import Any

from docmill.core.errors import DocmillError
from docmill.isolation.channel import Channel

_channel: Channel


def ask(question: object) -> Any:
    """From a job: get an answer from the caller's `on_ask`. The job's clock stops meanwhile."""
    _channel.send("ask", question)
    return _next_frame()[0]


def report(progress: object) -> None:
    """From a job: hand something to the caller's `on_report`. The job's clock starts anew."""
    _channel.send("report", progress)


def serve(reading: int, writing: int, lifeline: int) -> None:
    global _channel
    for descriptor in (reading, writing, lifeline):
        os.set_inheritable(descriptor, False)
    _die_with_parent(lifeline)
    _volunteer_for_the_oom_killer()
    # A supervisor may signal every process of the service. Stopping in good order is the parent's job.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    _channel = Channel(reading, writing)
    _channel.send("ready", None)
    while True:
        target, arguments = _next_frame()
        _channel.send("started", None)
        try:
            module, _, name = target.partition(":")
            result = getattr(__import__(module, fromlist=[name]), name)(*arguments)
            _flush()
            _channel.send("result", result)
        except Exception as error:
            _channel.send("error", _portable(error))


def _next_frame() -> tuple[Any, ...]:
    try:
        frame = _channel.receive()
    except EOFError:
        os._exit(0)
    assert frame is not None
    return frame


def _flush() -> None:
    """We end by SIGKILL, so what a job printed must not wait in a buffer."""
    sys.stdout.flush()
    sys.stderr.flush()


def _portable(error: Exception) -> Exception:
    """The error with its traceback as a note, in a form that the parent can unpickle."""
    import traceback

    stack = "".join(traceback.format_exception(error))
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    if not isinstance(error, DocmillError):
        error.add_note(f"In the child process:\n{stack}")
    return error


def _die_with_parent(lifeline: int) -> None:
    """Only the parent holds the pipe's other end. When it closes, our whole process group is killed."""
    if sys.platform == "linux":
        # The kernel sends the signal, so this works while native code holds the GIL.
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    else:
        import threading

        def watch() -> None:
            os.read(lifeline, 1)
            os.killpg(0, signal.SIGKILL)

        threading.Thread(target=watch, daemon=True).start()


def _volunteer_for_the_oom_killer() -> None:
    """If the container runs out of memory, it should lose a job and not the connection."""
    try:
        descriptor = os.open("/proc/self/oom_score_adj", os.O_WRONLY)
        os.write(descriptor, b"1000")
        os.close(descriptor)
    except OSError:
        return
