"""Holds the decompressed attachments of one input until they have been read."""

import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from docmill.core.errors import OutageError, TransientError
from docmill.extraction.sources import CHUNK_BYTES, Source, source_of_bytes

# The service lets each of its threads hold a file of this size without reserving memory for it.
_MEMORY_BYTES = 8 << 20


class AttachmentStore:
    """Keeps the first few megabytes in memory, and the rest in one temporary file that has no name."""

    def __init__(self, temp_dir: Path | None) -> None:
        self._temp_dir = temp_dir
        self._memory_bytes_left = _MEMORY_BYTES
        self._file: IO[bytes] | None = None
        self._is_closed = False
        self._lock = threading.Lock()  # The threads of the pool add and read attachments.

    def add(self, data: bytes) -> Source:
        """Raise TransientError if the temporary file cannot be written."""
        with self._lock:
            if len(data) <= self._memory_bytes_left:
                self._memory_bytes_left -= len(data)
                return source_of_bytes(data)
            try:
                file = self._open_file()
                start = file.seek(0, 2)
                file.write(data)
                file.flush()
            except OSError as error:
                raise TransientError(
                    f"Attachments cannot be written to a temporary file ({error}). Free some space, or set temp_dir."
                ) from error
        return Source(len(data), len(data), partial(self._read_chunk, start, len(data)))

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._file:
                with suppress(OSError):  # On a full disk it fails to write what nobody needs any more.
                    self._file.close()

    def _open_file(self) -> IO[bytes]:
        if self._is_closed:
            raise OutageError("Nobody waits for this job any more.")
        if self._file is None:
            import tempfile  # Most inputs start sooner without it.

            self._file = tempfile.TemporaryFile(dir=self._temp_dir)  # noqa: SIM115
        return self._file

    def _read_chunk(self, start: int, size: int, index: int) -> bytes:
        offset = min(index * CHUNK_BYTES, size)
        with self._lock:
            file = self._open_file()
            file.seek(start + offset)
            return file.read(min(CHUNK_BYTES, size - offset))
