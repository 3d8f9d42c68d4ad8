"""CAF's file data store: a folder that workers share, whose keys are paths below it."""

import errno
import os
import uuid
from contextlib import suppress
from pathlib import Path

from docmill.core.document import StorageRef
from docmill.core.errors import DocmillError, OutageError, TransientError

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_IMPOSSIBLE_PATH = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.ELOOP)


class FileDataStore:
    """Reads and writes the bytes of storage references. The folder is made on the first write."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self._root = Path(root).absolute()

    def read(self, ref: StorageRef) -> bytes:
        """Return the stored bytes. A missing file is a TransientError, because a shared folder can lag."""
        if not isinstance(ref, StorageRef):
            raise TypeError(f"The store reads a StorageRef, not {type(ref).__name__}. Take one from field.raw_values.")
        try:
            return self._path(ref.key).read_bytes()
        except OSError as error:
            raise self._translate(error, f"read {ref.key!r}") from error

    def size(self, ref: StorageRef) -> int:
        """Return the number of stored bytes without reading them. The errors are those of `read`."""
        try:
            return self._path(ref.key).stat().st_size
        except OSError as error:
            raise self._translate(error, f"read {ref.key!r}") from error

    def write(self, data: bytes, *, prefix: str = "") -> StorageRef:
        """Store the bytes under a new key, `[prefix/]<uuid>`. They are on the disk when this returns."""
        folder = self._path(prefix)
        path = folder / str(uuid.uuid4())
        try:
            _write_durably(path, memoryview(data))
        except OSError as error:
            with suppress(OSError):
                path.unlink()
            raise self._translate(error, f"write under {prefix!r}" if prefix else "write") from error
        return StorageRef(path.relative_to(self._path("")).as_posix())

    def write_at(self, key: str, data: bytes) -> None:
        """Store the bytes under a key that only these bytes can have, such as their hash. Readers see all or none."""
        path = self._path(key)
        temporary = self._path(self.write(data, prefix=key.rpartition("/")[0]).key)
        try:
            temporary.replace(path)
            _sync_folder(path.parent)
        except OSError as error:
            temporary.unlink(missing_ok=True)
            raise self._translate(error, f"write {key!r}") from error

    def check(self) -> None:
        """Raise TransientError if the folder cannot be opened. A folder that does not exist yet passes."""
        try:
            with suppress(FileNotFoundError):
                os.scandir(self._root).close()
        except OSError as error:
            raise TransientError(
                f"The data store {self._root} cannot be opened: {error.strerror}. Check its mount and its rights."
            ) from error

    def _path(self, key: str) -> Path:
        root = os.path.realpath(self._root)
        with suppress(ValueError):  # The key has a NUL or a lone surrogate.
            if (path := Path(os.path.realpath(Path(root, key)))).is_relative_to(root):
                return path
        raise DocmillError(f"The key {key!r} is not a path inside the data store. Use one relative to its folder.")

    def _translate(self, error: OSError, action: str) -> DocmillError:
        cause = f"The data store {self._root} could not {action}: {error.strerror}."
        if error.errno in _DISK_FULL:
            return OutageError(f"{cause} Make room there.")
        if error.errno in _IMPOSSIBLE_PATH:
            return DocmillError(f"{cause} Fix the key where it is written.")
        return TransientError(f"{cause} Check that all workers share this folder, and may use it.")


def _write_durably(path: Path, data: memoryview) -> None:
    # Nobody knows the key before it is returned, so no reader can see a partial file, and no rename is needed.
    folders = [path.parent]
    while not folders[-1].exists():
        folders.append(folders[-1].parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    for folder in folders:
        _sync_folder(folder)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
