"""A temporary file for message bodies that must wait outside memory."""

import tempfile
from typing import BinaryIO


class Spool:
    """Holds bodies until they are read back. The file has no name, and exists only while it holds any."""

    def __init__(self) -> None:
        self._file: BinaryIO | None = None
        self._count = 0
        self._end = 0

    def write(self, body: bytes) -> int | None:
        """Store a body and return its offset, or None if there is no disk to write to."""
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            self._file.seek(self._end)
            if self._file.write(body) != len(body):
                return None
        except OSError:
            return None
        self._count += 1
        self._end += len(body)
        return self._end - len(body)

    def read(self, offset: int, size: int) -> bytes:
        """Return a body. Each can be read once."""
        assert self._file
        self._file.seek(offset)
        body = self._file.read(size)
        if len(body) != size:
            raise OSError("a temporary file is shorter than what was written to it")
        self._count -= 1
        if not self._count:
            self.clear()
        return body

    def clear(self) -> None:
        if self._file:
            self._file.close()
        self._file = None
        self._count = 0
        self._end = 0
