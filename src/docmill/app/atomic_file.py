"""Writes a file completely or not at all."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a temporary file and rename it, so that a failure leaves the earlier file as it was. Raises OSError."""
    exists = path.exists()
    if exists and not path.is_file():  # A pipe or a device, such as /dev/stdout, must not be replaced.
        with path.open("wb") as stream:
            stream.writelines(chunks)
        return
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    target = path.resolve() if path.is_symlink() else path  # A symbolic link keeps pointing to the file.
    temporary = target.with_name(f".docmill-{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            if exists:
                temporary.chmod(target.stat().st_mode)
            file.writelines(chunks)
        temporary.replace(target)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
