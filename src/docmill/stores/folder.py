"""Buckets as folders on this machine, which several processes can share.

An object is the plain file BUCKET/KEY. Its metadata lies beside it, in `.docmill-<SHA-256 of its name>.json`:

    {"version": 1, "contents": {"<SHA-256 of the bytes>": {"name": "value"}}}

That is written first, and keeps the entry of the bytes that it is about to replace. So a crash leaves each with
its own metadata, and a file that someone overwrites by hand has none.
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
from pathlib import Path
from typing import BinaryIO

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
_OURS = ".docmill-"
_FOLDER = os.O_RDONLY | os.O_DIRECTORY
_OUTAGES = {errno.ENOSPC, errno.EDQUOT, errno.EROFS}


class FolderStore(Store):
    """Each step of a path is opened from the one before, and no symbolic link below the root is followed."""

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()

    def stat(self, bucket: str, key: str) -> ObjectInfo | None:
        with suppress(ObjectNotFound), self.open(bucket, key) as download:
            return download.info
        return None

    @contextmanager
    def open(self, bucket: str, key: str) -> Iterator[Download]:
        *parents, name = _parts(bucket, key)
        with ExitStack() as stack:
            with self._explained(bucket, key), self._folder(parents) as folder:
                fcntl.flock(folder, fcntl.LOCK_SH)
                file = stack.enter_context(_open_file(folder, name))
                info = _info(key, os.fstat(file.fileno()))
                if contents := _read_contents(folder, name):
                    info = info._replace(metadata=contents.get(_digest(file), {}))

            def read() -> bytes:
                with self._explained(bucket, key):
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
        *parents, name = _parts(bucket, key)
        with self._explained(bucket, key, writing=True), self._folder(parents, make=True) as folder:
            fcntl.flock(folder, fcntl.LOCK_EX)
            old_contents, contents, etag = _read_contents(folder, name), {}, None
            with suppress(FileNotFoundError), _open_file(folder, name) as old:
                etag = _info(key, os.fstat(old.fileno())).etag
                if old_contents and (digest := _digest(old)) in old_contents:
                    contents[digest] = old_contents[digest]
            if (if_absent and etag is not None) or if_etag not in (None, etag):
                raise WriteConflict(bucket, key)
            if metadata or old_contents:
                contents[hashlib.sha256(data).hexdigest()] = dict(metadata or {})
                _replace(
                    folder, _beside(name, "json"), json.dumps({"version": _VERSION, "contents": contents}).encode()
                )
            _replace(folder, name, data)

    def delete(self, bucket: str, key: str) -> None:
        *parents, name = _parts(bucket, key)
        with suppress(ObjectNotFound), self._explained(bucket, key), self._folder(parents) as folder:
            fcntl.flock(folder, fcntl.LOCK_EX)
            os.unlink(name, dir_fd=folder)
            os.unlink(_beside(name, "json"), dir_fd=folder)

    def scan(self, bucket: str, prefix: str = "") -> Iterator[ObjectInfo]:
        check_address(bucket, f"{prefix}x")
        *parents, start = prefix.split("/")
        with suppress(ObjectNotFound), self._explained(bucket, prefix), self._folder([bucket, *parents]) as folder:
            for name in sorted(os.listdir(folder)):  # noqa: PTH208 (a descriptor, not a path)
                if name.startswith(start) and not name.startswith(_OURS):
                    key = "/".join([*parents, name])
                    with suppress(FileNotFoundError, ExtractionError):  # gone meanwhile, or not addressable
                        found = os.stat(name, dir_fd=folder, follow_symlinks=False)
                        if stat.S_ISDIR(found.st_mode):
                            yield from self.scan(bucket, f"{key}/")
                        elif stat.S_ISREG(found.st_mode) and key != prefix:
                            yield _info(key, found)

    def buckets(self) -> list[str]:
        return sorted(path.name for path in self._root.glob("[!.]*") if path.is_dir() and not path.is_symlink())

    def make_bucket(self, bucket: str) -> None:
        check_bucket(bucket)
        with self._explained(bucket, "", writing=True), self._folder([bucket], make=True):
            pass

    def check(self) -> None:
        try:
            with self._folder([], make=True) as root:
                fcntl.flock(root, fcntl.LOCK_EX)
                _replace(root, f"{_OURS}check", b"There is room.")
                os.unlink(f"{_OURS}check", dir_fd=root)
        except OSError as error:
            raise self._outage(error) from None

    def locate(self, bucket: str, key: str = "") -> str:
        return str(self._root / bucket / key)

    @contextmanager
    def _folder(self, parts: Sequence[str], *, make: bool = False) -> Iterator[int]:
        if make:
            self._root.mkdir(parents=True, exist_ok=True)
        folder = os.open(self._root, _FOLDER)
        try:
            for part in parts:
                if make:
                    with suppress(FileExistsError):
                        os.mkdir(part, dir_fd=folder)
                        os.fsync(folder)
                if stat.S_ISLNK(os.stat(part, dir_fd=folder, follow_symlinks=False).st_mode):
                    raise OSError(errno.ELOOP, "A link")  # O_NOFOLLOW refuses it too, but as if it were a file
                outer, folder = folder, os.open(part, _FOLDER | os.O_NOFOLLOW, dir_fd=folder)
                os.close(outer)
            yield folder
        finally:
            os.close(folder)

    @contextmanager
    def _explained(self, bucket: str, key: str, *, writing: bool = False) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._explain(error, bucket, key, writing) from None

    def _explain(self, error: OSError, bucket: str, key: str, writing: bool) -> DocmillError:
        if error.errno in _OUTAGES:
            return self._outage(error)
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


def _parts(bucket: str, key: str) -> list[str]:
    check_address(bucket, key)
    if f"/{_OURS}" in f"/{key}":
        raise bad_key(key, f"the folder store keeps names that start with {_OURS} for itself")
    return [bucket, *key.split("/")]


def _open_file(folder: int, name: str) -> BinaryIO:
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)  # a pipe must not block
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EISDIR, "Not a plain file")
    return os.fdopen(descriptor, "rb")


def _info(key: str, found: os.stat_result) -> ObjectInfo:
    return ObjectInfo(key, found.st_size, f"{found.st_size:x}-{found.st_mtime_ns:x}", found.st_mtime)


def _digest(file: BinaryIO) -> str:
    digest = hashlib.sha256(file.read()).hexdigest()
    file.seek(0)
    return digest


def _beside(name: str, extension: str) -> str:
    return f"{_OURS}{hashlib.sha256(name.encode()).hexdigest()}.{extension}"


def _read_contents(folder: int, name: str) -> dict[str, dict[str, str]]:
    try:
        with _open_file(folder, _beside(name, "json")) as file:
            stored = json.load(file)
    except FileNotFoundError:
        return {}
    if stored["version"] > _VERSION:
        raise ExtractionError(
            "NEWER_FORMAT", f"The metadata of {name!r} has version {stored['version']}. Upgrade docmill to read it."
        )
    return dict(stored["contents"])


def _replace(folder: int, name: str, data: bytes) -> None:
    """Under the folder's lock. The draft's name is fixed, so the next try clears away what a crash left."""
    draft = _beside(name, "draft")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, 0o666, dir_fd=folder)
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.utime(descriptor, ns=(time.time_ns(),) * 2)  # the kernel's own stamp is too coarse for an ETag
            os.fsync(descriptor)
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        with suppress(OSError):
            os.unlink(draft, dir_fd=folder)
        raise
    os.fsync(folder)
