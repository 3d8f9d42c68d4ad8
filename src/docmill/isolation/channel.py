"""Pickled frames over a pair of pipes."""

import os
import pickle
import select
from typing import Any

_HEADER_BYTES = 8
_READ_BYTES = 1 << 18


class Channel:
    """One end of a private line between a parent and its child."""

    def __init__(self, reading: int, writing: int) -> None:
        self._reading, self._writing = reading, writing
        self._buffer = bytearray()
        self._poll = select.poll()
        self._poll.register(reading, select.POLLIN)

    def send(self, *frame: object) -> None:
        data = pickle.dumps(frame, pickle.HIGHEST_PROTOCOL)
        rest = memoryview(len(data).to_bytes(_HEADER_BYTES) + data)
        while rest:
            rest = rest[os.write(self._writing, rest) :]

    def receive(self, timeout_seconds: float | None = None) -> tuple[Any, ...] | None:
        """The next frame, or None after that long a silence. Raises EOFError if the other end is gone."""
        buffer = self._buffer
        while len(buffer) < (end := _HEADER_BYTES + int.from_bytes(buffer[:_HEADER_BYTES])):
            if timeout_seconds is not None and not self._poll.poll(max(timeout_seconds, 0) * 1000):
                return None
            # One read takes many small frames, which matters: each system call gives up the GIL.
            if not (data := os.read(self._reading, _READ_BYTES)):
                raise EOFError
            buffer += data
        payload = buffer[_HEADER_BYTES:end]
        del buffer[:end]
        frame: tuple[Any, ...] = pickle.loads(payload)
        return frame

    def close(self) -> None:
        os.close(self._reading)
        os.close(self._writing)
