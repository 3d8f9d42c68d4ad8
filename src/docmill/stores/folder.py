"""Buckets as folders on this machine, which several processes can share.

An object is the plain file BUCKET/KEY. Its metadata is in a sidecar file, `.docmill-<SHA-256 of its name>.json`:

    {"version": 1, "contents": {"<SHA-256 of the bytes>": {"name": "value"}}}

The sidecar is written first, and keeps the entry of the bytes that are about to be replaced. So after a crash both
the old and the new bytes have the right metadata, and a file that someone overwrites by hand has none.
"""

import errno
import fcntl
import hashlib
import json
import os
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedReader
from pathlib import Path

from docmill.core.errors import DocmillError, ExtractionError, OutageError, TransientError
from docmill.stores.base import (
    Download,
    ObjectInfo,
    ObjectNotFound,
    Store,
    WriteConflict,
    bad_key,
    check_address,
    check_bucket,
)

_VERSION = 1
_RESERVED_PREFIX = ".docmill-"
_FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY
_CANNOT_WRITE = {errno.ENOSPC, errno.EDQUOT, errno.EROFS}


class FolderStore(Store):
    """Buckets as folders. Each folder is opened from its parent, so no symbolic link below the root is followed."""

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()

    def stat(self, bucket: str, key: str) -> ObjectInfo | None:
        with suppress(ObjectNotFound), self.open(bucket, key) as download:
            return download.info
        return None

    @contextmanager
    def open(self, bucket: str, key: str) -> Iterator[Download]:
        *parents, name = _segments(bucket, key)
        with ExitStack() as stack:
            with self._translated(bucket, key), self._open_folder(parents) as folder:
                fcntl.flock(folder, fcntl.LOCK_SH)
                file = stack.enter_context(_open_file(folder, name))
                info = _info(key, os.fstat(file.fileno()))
                if contents := _read_sidecar(folder, name):
                    info = info._replace(metadata=contents.get(_digest(file), {}))

            def read() -> bytes:
                with self._translated(bucket, key):
                    return file.read(info.size)

            yield Download(info, read)

    def put(
        self,
        bucket: str,
        key: str,
        data: bytes,
        *,
        content_type: str = "application/octet-stream",
        metadata: Mapping[str, str] | None = None,
        if_absent: bool = False,
        if_etag: str | None = None,
    ) -> None:
        *parents, name = _segments(bucket, key)
        with self._translated(bucket, key, writing=True), self._open_folder(parents, create=True) as folder:
            fcntl.flock(folder, fcntl.LOCK_EX)
            old_contents = _read_sidecar(folder, name)
            contents = {}
            etag = None
            with suppress(FileNotFoundError), _open_file(folder, name) as old:
                etag = _info(key, os.fstat(old.fileno())).etag
                if old_contents and (digest := _digest(old)) in old_contents:
                    contents[digest] = old_contents[digest]
            if (if_absent and etag is not None) or if_etag not in (None, etag):
                raise WriteConflict(bucket, key)
            if metadata or old_contents:
                contents[hashlib.sha256(data).hexdigest()] = dict(metadata or {})
                sidecar = json.dumps({"version": _VERSION, "contents": contents})
                _replace(folder, _sidecar_name(name, "json"), sidecar.encode())
            _replace(folder, name, data)

    def delete(self, bucket: str, key: str) -> None:
        *parents, name = _segments(bucket, key)
        with suppress(ObjectNotFound), self._translated(bucket, key), self._open_folder(parents) as folder:
            fcntl.flock(folder, fcntl.LOCK_EX)
            os.unlink(name, dir_fd=folder)
            os.unlink(_sidecar_name(name, "json"), dir_fd=folder)

    def scan(self, bucket: str, prefix: str = "") -> Iterator[ObjectInfo]:
        check_address(bucket, f"{prefix}x")
        *parents, name_prefix = prefix.split("/")
        with (
            suppress(ObjectNotFound),
            self._translated(bucket, prefix),
            self._open_folder([bucket, *parents]) as folder,
        ):
            for name in sorted(os.listdir(folder)):  # noqa: PTH208 (a descriptor, not a path)
                if name.startswith(name_prefix) and not name.startswith(_RESERVED_PREFIX):
                    key = "/".join([*parents, name])
                    with suppress(FileNotFoundError, ExtractionError):  # It was deleted, or is no valid key.
                        status = os.stat(name, dir_fd=folder, follow_symlinks=False)
                        if stat.S_ISDIR(status.st_mode):
                            yield from self.scan(bucket, f"{key}/")
                        elif stat.S_ISREG(status.st_mode) and key != prefix:
                            yield _info(key, status)

    def buckets(self) -> list[str]:
        return sorted(path.name for path in self._root.glob("[!.]*") if path.is_dir() and not path.is_symlink())

    def make_bucket(self, bucket: str) -> None:
        check_bucket(bucket)
        with self._translated(bucket, "", writing=True), self._open_folder([bucket], create=True):
            pass

    def check(self) -> None:
        try:
            with self._open_folder([], create=True) as root:
                fcntl.flock(root, fcntl.LOCK_EX)
                _replace(root, f"{_RESERVED_PREFIX}check", b"There is room.")
                os.unlink(f"{_RESERVED_PREFIX}check", dir_fd=root)
        except OSError as error:
            raise self._outage(error) from None

    def locate(self, bucket: str, key: str = "") -> str:
        return str(self._root / bucket / key)

    @contextmanager
    def _open_folder(self, segments: Sequence[str], *, create: bool = False) -> Iterator[int]:
        if create:
            self._root.mkdir(parents=True, exist_ok=True)
        folder = os.open(self._root, _FOLDER_FLAGS)
        try:
            for segment in segments:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(segment, dir_fd=folder)
                        os.fsync(folder)
                if stat.S_ISLNK(os.stat(segment, dir_fd=folder, follow_symlinks=False).st_mode):
                    raise OSError(errno.ELOOP, "A link")  # O_NOFOLLOW would report it as a file.
                parent = folder
                folder = os.open(segment, _FOLDER_FLAGS | os.O_NOFOLLOW, dir_fd=parent)
                os.close(parent)
            yield folder
        finally:
            os.close(folder)

    @contextmanager
    def _translated(self, bucket: str, key: str, *, writing: bool = False) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._translate(error, bucket, key, writing) from None

    def _translate(self, error: OSError, bucket: str, key: str, writing: bool) -> DocmillError:
        if error.errno in _CANNOT_WRITE:
            if error.errno != errno.EDQUOT and not os.path.ismount(self._root / bucket):
                return self._outage(error)
            # The bucket may have a quota or a disk of its own. If the whole store is full, `check` fails too.
            return TransientError(f"Nothing can be stored in the bucket {bucket!r}: {error.strerror}. Make room there.")
        if error.errno == errno.ELOOP:
            return bad_key(key, "it leads through a symbolic link, which the folder store never follows")
        if error.errno in (errno.ENAMETOOLONG, errno.EILSEQ):
            return bad_key(key, "the file system does not take such a name")
        if error.errno in (errno.ENOTDIR, errno.EISDIR) and writing:
            return bad_key(key, "the folder store cannot hold a file and a folder of one name")
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.EISDIR):
            return ObjectNotFound(bucket, key)
        return TransientError(f"{key!r} in the bucket {bucket!r} cannot be reached: {error.strerror}.")

    def _outage(self, error: OSError) -> OutageError:
        return OutageError(f"Nothing can be stored in {self._root}: {error.strerror}. Make room, or change data_dir.")


def _segments(bucket: str, key: str) -> list[str]:
    check_address(bucket, key)
    if f"/{_RESERVED_PREFIX}" in f"/{key}":
        raise bad_key(key, f"the folder store keeps names that start with {_RESERVED_PREFIX} for itself")
    return [bucket, *key.split("/")]


def _open_file(folder: int, name: str) -> BufferedReader:
    # Without O_NONBLOCK, opening a named pipe would wait for a writer.
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EISDIR, "Not a plain file")
    return os.fdopen(descriptor, "rb")


def _info(key: str, status: os.stat_result) -> ObjectInfo:
    return ObjectInfo(key, status.st_size, f"{status.st_size:x}-{status.st_mtime_ns:x}", status.st_mtime)


def _digest(file: BufferedReader) -> str:
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    file.seek(0)
    return digest


def _sidecar_name(name: str, extension: str) -> str:
    return f"{_RESERVED_PREFIX}{hashlib.sha256(name.encode()).hexdigest()}.{extension}"


def _read_sidecar(folder: int, name: str) -> dict[str, dict[str, str]]:
    try:
        with _open_file(folder, _sidecar_name(name, "json")) as file:
            stored = json.load(file)
    except FileNotFoundError:
        return {}
    if stored["version"] > _VERSION:
        raise ExtractionError(
            "NEWER_FORMAT", f"The metadata of {name!r} has version {stored['version']}. Upgrade docmill to read it."
        )
    return dict(stored["contents"])


def _replace(folder: int, name: str, data: bytes) -> None:
    """Write a file atomically. The caller holds the folder's lock."""
    # The temporary name is always the same, so the next write removes what a crash left.
    temporary = _sidecar_name(name, "draft")
    try:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o666, dir_fd=folder)
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.utime(descriptor, ns=(time.time_ns(),) * 2)  # The kernel's own time is too coarse for an ETag.
            os.fsync(descriptor)
        os.replace(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        with suppress(OSError):
            os.unlink(temporary, dir_fd=folder)
        raise
    os.fsync(folder)
