"""Pickled frames over a pair of pipes."""

import os
import pickle
import select
import time
from collections.abc import Callable
from typing import Any

_HEADER_BYTES = 8  # The header is the length of the pickle that follows it.
_READ_BYTES = 1 << 18  # One read takes many small frames, which matters because each system call releases the GIL.
_FULL_PIPE_WAIT_MILLISECONDS = 100


class Channel:
    """One end of the connection between a parent and its child process."""

    def __init__(self, read_fd: int, write_fd: int) -> None:
        self._read_fd = read_fd
        self._write_fd = write_fd
        self._buffer = bytearray()
        self._readable = select.poll()
        self._readable.register(read_fd, select.POLLIN)
        self._writable = select.poll()
        self._writable.register(write_fd, select.POLLOUT)

    def send(self, *frame: object, on_full: Callable[[], object] | None = None) -> None:
        """Send one frame. While a non-blocking pipe is full, `on_full` is called often, and may raise to stop."""
        data = pickle.dumps(frame, pickle.HIGHEST_PROTOCOL)
        unsent = memoryview(len(data).to_bytes(_HEADER_BYTES) + data)
        while unsent:
            try:
                unsent = unsent[os.write(self._write_fd, unsent) :]
            except BlockingIOError:
                if not self._writable.poll(_FULL_PIPE_WAIT_MILLISECONDS) and on_full:
                    on_full()

    def receive(self, deadline: float | None = None) -> tuple[Any, ...] | None:
        """Return the next frame, or None if it is not complete by `deadline`, a value of `time.monotonic`.

        Raise EOFError if the other end is closed.
        """
        buffer = self._buffer
        is_late = False
        while len(buffer) < (end := _HEADER_BYTES + int.from_bytes(buffer[:_HEADER_BYTES])):
            if deadline is not None:
                seconds_left = max(deadline - time.monotonic(), 0)
                if is_late or not self._readable.poll(seconds_left * 1000):
                    return None
                is_late = seconds_left == 0
            if not (data := os.read(self._read_fd, _READ_BYTES)):
                raise EOFError
            buffer += data
        payload = buffer[_HEADER_BYTES:end]
        del buffer[:end]
        frame: tuple[Any, ...] = pickle.loads(payload)
        return frame
