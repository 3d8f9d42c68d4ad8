"""A log file that several processes share, rotated daily."""

import datetime
import fcntl
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_RETENTION_DAYS = 30  # The Java service keeps its logs for as long.


class LogFile:
    """Opens today's file. The first process to write on a new day rotates it, and the others find the new one.

    If the file cannot be opened at the start, `on_error` gets the error, and the file is left out for that day.
    """

    def __init__(self, path: Path, *, on_error: Callable[[OSError], object]) -> None:
        self._path = path
        self._on_error = on_error
        self._descriptor: int | None = None
        self._reopens_at = 0.0

    def descriptor(self) -> int:
        """Return the descriptor to append to. Only one thread may call this. Raises OSError."""
        if self._descriptor is None or time.time() >= self._reopens_at:
            today = datetime.date.today()
            self._reopens_at = time.mktime((today + datetime.timedelta(days=1)).timetuple())
            try:
                opened = self._open(today)
            except OSError as error:
                if self._descriptor is not None:  # The rotation failed, so the next write tries it again.
                    self._reopens_at = 0
                    raise
                self._on_error(error)
                opened = os.open(os.devnull, os.O_WRONLY)
            if self._descriptor is not None:
                os.close(self._descriptor)
            self._descriptor = opened
        return self._descriptor

    def _open(self, today: datetime.date) -> int:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            _rotate(self._path, today)
            return os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        finally:
            os.close(folder)


def _rotate(path: Path, today: datetime.date) -> None:
    if path.is_file() and (written := datetime.date.fromtimestamp(path.stat().st_mtime)) < today:
        path.rename(path.with_name(f"{path.stem}.{written}{path.suffix}"))
    for old in path.parent.iterdir():
        with suppress(ValueError):
            day = datetime.date.fromisoformat(old.name.removeprefix(f"{path.stem}.").removesuffix(path.suffix))
            if old.name == f"{path.stem}.{day}{path.suffix}" and (today - day).days > _RETENTION_DAYS:
                old.unlink()
