"""Pickled frames over a pair of pipes.

Waking the parent costs more than reading a short page does. So the parent does not wait on the pipe with the frames,
but on a wake-up pipe, and the child writes to that only if a frame is urgent or the other pipe is full.
"""

import os
import pickle
import select
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_HEADER_BYTES = 8  # The header is the length of the pickle that follows it.
_READ_BYTES = 1 << 18  # One read takes many small frames, which matters because each system call releases the GIL.
_FULL_PIPE_WAIT_MILLISECONDS = 100


class _Channel:
    """What both ends share. `write_fd` must be non-blocking."""

    def __init__(self, read_fd: int, write_fd: int, wake_up_fd: int) -> None:
        self._read_fd = read_fd
        self._write_fd = write_fd
        self._wake_up_fd = wake_up_fd
        self._buffer = bytearray()
        self._writable = _poller(write_fd, select.POLLOUT)

    def _write(self, frame: tuple[object, ...], on_full: Callable[[], object]) -> None:
        data = pickle.dumps(frame, pickle.HIGHEST_PROTOCOL)
        unsent = memoryview(len(data).to_bytes(_HEADER_BYTES) + data)
        while unsent:
            try:
                unsent = unsent[os.write(self._write_fd, unsent) :]
            except BlockingIOError:
                on_full()
                self._writable.poll(_FULL_PIPE_WAIT_MILLISECONDS)

    def _read_more(self) -> None:
        if not (data := os.read(self._read_fd, _READ_BYTES)):
            raise EOFError
        self._buffer += data

    def _take_frame(self) -> tuple[Any, ...] | None:
        end = _HEADER_BYTES + int.from_bytes(self._buffer[:_HEADER_BYTES])
        if len(self._buffer) < end:
            return None
        payload = self._buffer[_HEADER_BYTES:end]
        del self._buffer[:end]
        frame: tuple[Any, ...] = pickle.loads(payload)
        return frame


class ChildEnd(_Channel):
    """The child's end of the connection. `wake_up_fd` must be non-blocking too."""

    def send(self, *frame: object, is_urgent: bool = True) -> None:
        """Send one frame. Unless it is urgent, the parent reads it when it next wakes, even if the child has died."""
        self._write(frame, self._wake_parent)
        if is_urgent:
            self._wake_parent()

    def receive(self) -> tuple[Any, ...]:
        """Wait for the next frame. Raise EOFError if the other end is closed."""
        while (frame := self._take_frame()) is None:
            self._read_more()
        return frame

    def _wake_parent(self) -> None:
        with suppress(BlockingIOError):  # A full pipe wakes the parent as well.
            os.write(self._wake_up_fd, b"\0")


class ParentEnd(_Channel):
    """The parent's end of the connection."""

    def __init__(self, read_fd: int, write_fd: int, wake_up_fd: int) -> None:
        super().__init__(read_fd, write_fd, wake_up_fd)
        self._readable = _poller(read_fd, select.POLLIN)
        self._woken = _poller(wake_up_fd, select.POLLIN)

    def send(self, *frame: object, on_full: Callable[[], object]) -> None:
        """Send one frame. While the pipe is full, `on_full` is called often, and may raise to stop."""
        self._write(frame, on_full)

    def receive(self, deadline: float) -> tuple[Any, ...] | None:
        """Return the next frame, or None if it is not complete by `deadline`, a value of `time.monotonic`.

        Raise EOFError if the other end is closed.
        """
        is_late = False
        while (frame := self._take_frame()) is None:
            if is_late:
                return None
            milliseconds_left = 1000 * max(deadline - time.monotonic(), 0)
            if self._wait_for_bytes(milliseconds_left):
                self._read_more()
            is_late = milliseconds_left == 0
        return frame

    def _wait_for_bytes(self, milliseconds: float) -> bool:
        if self._buffer:  # The rest of a frame is on its way.
            return bool(self._readable.poll(milliseconds))
        if self._woken.poll(milliseconds) and not os.read(self._wake_up_fd, _READ_BYTES):
            return bool(self._readable.poll(milliseconds))  # The child is ending, or has closed the wake-up pipe.
        return bool(self._readable.poll(0))


def _poller(fd: int, event: int) -> "select.poll":
    poller = select.poll()
    poller.register(fd, event)
    return poller
