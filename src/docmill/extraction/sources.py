"""How a file's bytes reach a job, with no temporary file.

A small file travels with the job. Of a large one, the job asks for the blocks that it needs, so the cost of a page
does not grow with the file that it is in.
"""

import io
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import IO, Any, NamedTuple

from docmill.core.errors import ExtractionError
from docmill.isolation import ask

SourceHandle = bytes | int  # the file, or its size

_SMALL_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 17
_KEPT_BLOCKS = 32


class Source(NamedTuple):
    """The parent's side."""

    size: int
    parcel: SourceHandle
    block: Callable[[int], bytes]


@contextmanager
def open_source(file: bytes | os.PathLike[str], max_bytes: int) -> Iterator[Source]:
    if isinstance(file, bytes):
        yield _checked(_in_memory(file), max_bytes)
        return
    with ExitStack() as stack:
        with _reading():
            opened = stack.enter_context(open(file, "rb"))  # noqa: PTH123
            status = os.fstat(opened.fileno())
            if not stat.S_ISREG(status.st_mode):
                source = _in_memory(opened.read(max_bytes + 1))
            elif status.st_size > _SMALL_BYTES:
                source = Source(status.st_size, status.st_size, lambda number: _read_block(opened, number))
            else:
                source = _in_memory(opened.read())
        yield _checked(source, max_bytes)


def _in_memory(data: bytes) -> Source:
    parcel = data if len(data) <= _SMALL_BYTES else len(data)
    return Source(len(data), parcel, lambda number: data[number * _BLOCK_BYTES : (number + 1) * _BLOCK_BYTES])


def _read_block(file: IO[bytes], number: int) -> bytes:
    with _reading():
        return os.pread(file.fileno(), _BLOCK_BYTES, number * _BLOCK_BYTES)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ExtractionError("FILE_UNREADABLE", f"The file cannot be read: {error.strerror}.") from error


def _checked(source: Source, max_bytes: int) -> Source:
    if not source.size:
        raise ExtractionError("EMPTY_FILE", "The file is empty. Send it again.")
    if source.size > max_bytes:
        raise ExtractionError(
            "FILE_TOO_LARGE", f"The file has more than {max_bytes} bytes. Split it, or raise max_file_bytes."
        )
    return source


def unpack(parcel: SourceHandle) -> bytes | IO[bytes]:
    """The job's side."""
    return parcel if isinstance(parcel, bytes) else io.BufferedReader(_Remote(parcel))


class _Remote(io.RawIOBase):
    def __init__(self, size: int) -> None:
        self._size, self._position = size, 0
        self._block: Callable[[int], bytes] = lru_cache(_KEPT_BLOCKS)(ask)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, target: Any) -> int:
        if not 0 <= self._position < self._size:
            return 0
        number, start = divmod(self._position, _BLOCK_BYTES)
        data = self._block(number)[start : start + len(target)]
        target[: len(data)] = data
        self._position += len(data)
        return len(data)
