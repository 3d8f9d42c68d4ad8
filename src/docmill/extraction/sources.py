"""How a file's bytes reach a child process, with no temporary file.

A small file is sent with each job. For a large one, the job asks its parent for the chunks that it needs, so the cost
of a page does not grow with the file that it is in.
"""

import io
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from typing import IO, Any, NamedTuple

from docmill.core.errors import ExtractionError
from docmill.isolation import ask

SourceHandle = bytes | int
"""What a job is given: the bytes of a small file, or the size of a large one."""

_SMALL_FILE_BYTES = 1 << 20  # Up to this size, sending the whole file costs less than asking for its chunks.
CHUNK_BYTES = 1 << 17
_CACHED_CHUNKS = 32  # A parser returns again and again to a few places, such as a PDF's cross-reference table.


class Source(NamedTuple):
    """A file as the parent holds it. `read_chunk` takes a chunk's index."""

    size: int
    handle: SourceHandle
    read_chunk: Callable[[int], bytes]

    def read_all(self) -> bytes:
        return b"".join(self.read_chunk(start // CHUNK_BYTES) for start in range(0, self.size, CHUNK_BYTES))


@contextmanager
def open_source(file: bytes | os.PathLike[str] | IO[bytes], max_bytes: int) -> Iterator[Source]:
    """In the parent: open a file, and refuse it if it is unreadable, empty or too large."""
    with ExitStack() as stack:
        if isinstance(file, bytes):
            source = source_of_bytes(file)
        elif not isinstance(file, os.PathLike):
            with _explaining_os_errors():
                source = _from_stream(file, max_bytes)
        else:
            with _explaining_os_errors():
                source = _from_file(stack.enter_context(open(file, "rb")), max_bytes)  # noqa: PTH123
        if not source.size:
            raise empty_file()
        if source.size > max_bytes:
            raise ExtractionError(
                "FILE_TOO_LARGE", f"The file has more than {max_bytes} bytes. Split it, or raise max_file_bytes."
            )
        yield source


def empty_file() -> ExtractionError:
    return ExtractionError("EMPTY_FILE", "The file is empty. Send it again.")


def open_handle(handle: SourceHandle) -> IO[bytes]:
    """In a job: open the file that a handle stands for."""
    return io.BytesIO(handle) if isinstance(handle, bytes) else io.BufferedReader(_FileInParent(handle))


def source_of_bytes(data: bytes) -> Source:
    handle = data if len(data) <= _SMALL_FILE_BYTES else len(data)
    return Source(len(data), handle, lambda index: data[index * CHUNK_BYTES : (index + 1) * CHUNK_BYTES])


def _from_stream(stream: IO[bytes], max_bytes: int) -> Source:
    """Read from the stream's position to its end, or to just past the limit. One read may give only a part."""
    data = io.BytesIO()
    while data.tell() <= max_bytes and (chunk := stream.read(_SMALL_FILE_BYTES)):
        data.write(chunk)
    return source_of_bytes(data.getvalue())


def _from_file(file: IO[bytes], max_bytes: int) -> Source:
    status = os.fstat(file.fileno())
    if not stat.S_ISREG(status.st_mode):  # A pipe has no size, and can be read only once.
        return _from_stream(file, max_bytes)
    if status.st_size <= _SMALL_FILE_BYTES:
        return source_of_bytes(file.read())
    return Source(status.st_size, status.st_size, partial(_read_chunk, file))


def _read_chunk(file: IO[bytes], index: int) -> bytes:
    with _explaining_os_errors():
        return os.pread(file.fileno(), CHUNK_BYTES, index * CHUNK_BYTES)


@contextmanager
def _explaining_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ExtractionError("FILE_UNREADABLE", f"The file cannot be read: {error.strerror}.") from error


class _FileInParent(io.RawIOBase):
    """A large file as a job sees it: each chunk is fetched from the parent when it is first read."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._position = 0
        self._read_chunk: Callable[[int], bytes] = lru_cache(_CACHED_CHUNKS)(ask)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, target: Any) -> int:
        if not 0 <= self._position < self._size:
            return 0
        index, start = divmod(self._position, CHUNK_BYTES)
        data = self._read_chunk(index)[start : start + len(target)]
        target[: len(data)] = data
        self._position += len(data)
        return len(data)
