"""Log lines: to stdout, and to a file that several processes can share."""

import datetime
import fcntl
import logging
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import structlog
from structlog.typing import EventDict, Processor

_KEPT_DAYS = 30


def configure(level: str, *, json: bool, file: Path | None, stream: int = 1) -> None:
    """For our lines, and for those of libraries and workers that use `logging`. Raises OSError."""
    sink = _Sink(stream, file)
    # Both renderers quote every value, so a document's name cannot start a line or steer a terminal.
    renderer: Processor = (
        structlog.processors.JSONRenderer()
        if json
        else structlog.dev.ConsoleRenderer(colors=False, repr_native_str=True, sort_keys=False)
    )
    number = logging.getLevelNamesMapping()[level.upper()]
    structlog.configure(
        processors=[
            _without_blanks,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(number),
        logger_factory=lambda *_: sink,
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(level=number, handlers=[_Bridge()], force=True)
    for chatty in ("pika", "proton"):  # the adapters tell what matters, and these may show credentials
        logging.getLogger(chatty).setLevel(logging.CRITICAL)


def _without_blanks(_: object, __: str, event: EventDict) -> EventDict:
    return {name: value for name, value in event.items() if value is not None}


class _Bridge(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = min(max(record.levelno // 10 * 10, logging.DEBUG), logging.CRITICAL)
        try:
            text = record.getMessage()
            structlog.get_logger().log(level, "Log record", source=record.name, text=text, exc_info=record.exc_info)
        except Exception:
            self.handleError(record)


class _Sink:
    """A line is one appending write, so lines never mix. A log that cannot be written never stops the work."""

    def __init__(self, stream: int, path: Path | None) -> None:
        self._stream, self._path = stream, path
        self._lock = threading.Lock()
        self._file: int | None = None
        self._rolls_at = float("inf")
        if path:
            self._open(path)

    def msg(self, line: str) -> None:
        data = line.encode(sys.getfilesystemencoding(), "backslashreplace") + b"\n"
        with suppress(OSError):
            os.write(self._stream, data)
        if self._path:
            with suppress(OSError):
                if time.time() >= self._rolls_at:
                    self._open(self._path)
                if self._file is not None:
                    os.write(self._file, data)

    debug = info = warning = error = critical = exception = msg

    def _open(self, path: Path) -> None:
        """Whoever comes first on a new day rolls the file. The others find today's."""
        today = datetime.date.today()
        path.parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            _roll(path, today)
            file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        finally:
            os.close(folder)
        with self._lock:
            if self._file is None:
                self._file = file
            else:  # under the same number, which other threads may be about to write to
                os.dup2(file, self._file, inheritable=False)
                os.close(file)
        self._rolls_at = time.mktime((today + datetime.timedelta(days=1)).timetuple())


def _roll(path: Path, today: datetime.date) -> None:
    if path.is_file() and (written := datetime.date.fromtimestamp(path.stat().st_mtime)) < today:
        path.rename(path.with_name(f"{path.stem}.{written}{path.suffix}"))
    for old in path.parent.iterdir():
        with suppress(ValueError):
            day = datetime.date.fromisoformat(old.name.removeprefix(f"{path.stem}.").removesuffix(path.suffix))
            if old.name == f"{path.stem}.{day}{path.suffix}" and (today - day).days > _KEPT_DAYS:
                old.unlink()
