"""Tar archives, and whatever gzip, bzip2 or xz has compressed."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from docmill.extraction.budget_errors import too_many_bytes, too_many_files
from docmill.extraction.formats.archives.members import damaged_archive, is_system_file
from docmill.extraction.formats.base import EmbeddedFile, Format, PageCount, Parsed, link_not_followed
from docmill.extraction.formats.registry import TAR
from docmill.settings.extraction import Options

# tarfile reads a chain of extended headers by recursion.
_ERRORS = (tarfile.TarError, OSError, EOFError, ValueError, LookupError, RecursionError, zlib.error, lzma.LZMAError)
_ENTRIES_PER_FILE = 10  # Folders and system files are not counted as attachments, but there must be an end to them.
_OVERHEAD_BYTES_PER_FILE = 16 << 10  # This holds the headers and the padding of that many entries.
_CHUNK_BYTES = 1 << 16
# A stream that has grown this much, by the time that it has this size, is taken to go on in the same way.
_BOMB_RATIO = 200
_BOMB_SAMPLE_BYTES = 64 << 20  # A blank page that was scanned in colour at 300 dpi has less than half of this.
_GZIP_NAME = re.compile(rb"\x1f\x8b\x08\x08.{6}([^\0]+)\0", re.DOTALL)


class TarFormat(Format):
    """Yields each member as a file of its own."""

    def parse(self, file: IO[bytes], pages: range, options: Options) -> Iterator[Parsed]:
        yield from _members(file, options)
        yield PageCount(0)


class CompressedFormat(Format):
    """Yields the members of a compressed tar archive, or else the one file that was compressed."""

    def parse(self, file: IO[bytes], pages: range, options: Options) -> Iterator[Parsed]:
        start = file.read(tarfile.BLOCKSIZE)
        try:
            is_tar = re.match(TAR.signature, _decompressed(file, start).read(tarfile.BLOCKSIZE), re.DOTALL)
        except _ERRORS as error:
            raise damaged_archive() from error
        stream = io.BufferedReader(_BombGuard(file, start, options))
        if is_tar:
            yield from _members(stream, options)
        else:
            stated = _GZIP_NAME.match(start)
            name = stated[1].decode(errors="replace") if stated else "content"
            yield EmbeddedFile(name, stream, is_content=True)
        yield PageCount(0)


def _decompressed(file: IO[bytes], start: bytes) -> io.BufferedIOBase:
    file.seek(0)
    if start.startswith(b"BZh"):
        return bz2.BZ2File(file)
    return gzip.GzipFile(fileobj=file) if start.startswith(b"\x1f") else lzma.LZMAFile(file)


def _members(stream: IO[bytes], options: Options) -> Iterator[EmbeddedFile]:
    """An archive that breaks off still gives its earlier members, followed by one error for all the rest."""
    counted = _CountedStream(stream, options)
    try:
        with tarfile.open(fileobj=counted, mode="r|", bufsize=tarfile.BLOCKSIZE * 16, encoding="utf-8") as archive:
            for count, member in enumerate(archive, 1):
                if count > _ENTRIES_PER_FILE * options.max_attachments:
                    raise too_many_files(options)
                if member.size > options.max_file_bytes:
                    raise too_many_bytes(options)
                if member.isdir() or is_system_file(member.name):
                    continue
                content = archive.extractfile(member) if member.isreg() else None
                yield EmbeddedFile(member.name.removeprefix("./"), content or link_not_followed(), is_content=True)
            # tarfile takes a damaged or missing header for the end. A real end is followed by zeros and nothing else.
            rest: Any = archive.fileobj
            is_complete = rest.tell() >= archive.offset + tarfile.BLOCKSIZE
            while chunk := rest.read(_CHUNK_BYTES):  # This also brings a decompressor to its checksum.
                is_complete = is_complete and not chunk.strip(b"\0")
    except _ERRORS:
        is_complete = False
    if not is_complete:
        yield EmbeddedFile("(the rest of the archive)", damaged_archive(), is_content=True)


class _BombGuard(io.RawIOBase):
    """Decompresses a file. It states no size that can be trusted, so a bomb is told by how fast it grows."""

    def __init__(self, file: IO[bytes], start: bytes, options: Options) -> None:
        self._file = file
        self._file_size = file.seek(0, io.SEEK_END)
        self._stream = _decompressed(file, start)
        self._options = options

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        data = self._stream.read1(len(target))
        target[: len(data)] = data
        if (size := self._stream.tell()) > _BOMB_SAMPLE_BYTES:
            ratio = size / self._file.tell()
            if ratio > _BOMB_RATIO and ratio * self._file_size > self._options.max_file_bytes:
                raise too_many_bytes(self._options)
        return len(data)


class _CountedStream(io.RawIOBase):
    """Limits all that is decompressed, since a bomb can also be in a header or in a member that is skipped."""

    def __init__(self, stream: IO[bytes], options: Options) -> None:
        self._stream = stream
        self._options = options
        self._bytes_left = options.max_file_bytes + _OVERHEAD_BYTES_PER_FILE * options.max_attachments

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            raise too_many_bytes(self._options)
        return data
