"""Formats log lines, and sends them to stdout and the log file. A destination that stalls never stops the work."""

import atexit
import logging
import os
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import structlog
from structlog.typing import EventDict, Processor

from docmill.core.escaping import escape_controls
from docmill.runtime.log_file import LogFile
from docmill.runtime.log_writer import LogWriter

if TYPE_CHECKING:
    from prometheus_client import Counter

_EXIT_FLUSH_SECONDS = 1.0  # A working destination takes a full buffer in far less.
_MAX_WAIT_SECONDS = 0.25  # This is enough for the writer's thread to get its turn on a busy machine.
_MAX_WAIT_SHARE = 0.02  # In the long run, a slow destination costs a process at most this share of its time.
_STDOUT_FD = 1
_STDERR_FD = 2
_ENCODING = sys.getfilesystemencoding()

_writers: list[LogWriter] = []
_console_renderer = structlog.dev.ConsoleRenderer(colors=False, repr_native_str=True, sort_keys=False)


def configure(
    level: str, *, json: bool, file: Path | None, stream: int = _STDOUT_FD, main_process: bool = False
) -> None:
    """Set up our own log, and that of libraries and workers that use `logging`.

    A service's main process never waits for a line to be written, and counts dropped lines in a metric. Any other
    process waits briefly, because a child may crash or be killed right after its most useful line.
    """
    processors: list[Processor] = [
        _drop_empty_values,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
        structlog.processors.JSONRenderer() if json else _render_text,
    ]
    destinations: dict[str, Callable[[], int]] = {"stdout": lambda: stream}
    if file:
        destinations["file"] = LogFile(file, on_error=_warn_of_file if main_process else lambda _: None).descriptor
    writers = []
    for name, descriptor in destinations.items():
        on_drop = _dropped_lines().labels(name).inc if main_process else lambda _: None
        writers.append(LogWriter(descriptor, on_drop, partial(_describe_drops, processors)))
    _writers.extend(writers)
    sink = _Sink(writers, wait=not main_process)
    level_number = logging.getLevelNamesMapping()[level.upper()]
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(level_number),
        logger_factory=lambda *_: sink,
        cache_logger_on_first_use=True,
    )
    logging.basicConfig(level=level_number, handlers=[_StructlogHandler()], force=True)
    for library in ("pika", "proton"):  # Their lines may show credentials, and our adapters log what matters.
        logging.getLogger(library).setLevel(logging.CRITICAL)
    atexit.unregister(flush)
    atexit.register(flush, _EXIT_FLUSH_SECONDS)


def configure_for_command(level: str) -> None:
    """Send the log to stderr as text, since a command's stdout is for its results."""
    configure(level, json=False, file=None, stream=_STDERR_FD)


def flush(timeout_seconds: float) -> bool:
    """Wait until the buffered lines are written. Return False if the time ran out."""
    return _flush(_writers, timeout_seconds)


def _flush(writers: list[LogWriter], timeout_seconds: float) -> bool:
    deadline = time.monotonic() + timeout_seconds
    flushed = [writer.flush(deadline - time.monotonic()) for writer in writers]
    return all(flushed)


def _restart_writers() -> None:
    for writer in _writers:
        writer.start()


os.register_at_fork(after_in_child=_restart_writers)


@cache
def _dropped_lines() -> "Counter":
    from prometheus_client import Counter  # Children have no metrics, and start faster without this import.

    return Counter("docmill_log_lines_dropped", "Log lines that could not be written", ["destination"])


def _describe_drops(processors: list[Processor], count: int) -> bytes:
    event: Any = {"event": "Log lines were dropped, because this log was stalled or full", "lines": count}
    for process in processors:
        event = process(None, "warning", event)
    return f"{event}\n".encode()


def _warn_of_file(error: OSError) -> None:
    log = structlog.get_logger()
    log.warning("Logs go to stdout alone. Set log_file to a place that can be written, or none", reason=str(error))


def _drop_empty_values(_logger: object, _method: str, event: EventDict) -> EventDict:
    return {name: value for name, value in event.items() if value is not None}


def _render_text(logger: object, method: str, event: EventDict) -> str:
    """Escape everything, and mark the lines of a traceback, so that no document's text can pass for a log line."""
    stack = [line for key in ("stack", "exception") for line in str(event.pop(key, "")).split("\n") if line]
    lines = [_console_renderer(logger, method, event), *(f"  | {line}" for line in stack)]
    return "\n".join(map(escape_controls, lines))


class _StructlogHandler(logging.Handler):
    """Passes the records of the `logging` module on to structlog."""

    def emit(self, record: logging.LogRecord) -> None:
        standard_level = min(max(record.levelno // 10 * 10, logging.DEBUG), logging.CRITICAL)
        try:
            text = record.getMessage()
        except Exception as error:  # `handleError` would write to stderr, which may block.
            text = f"The message at {record.pathname}:{record.lineno} cannot be formatted: {type(error).__name__}"
        log = structlog.get_logger()
        log.log(standard_level, "Log record", source=record.name, text=text, exc_info=record.exc_info)


class _Sink:
    """Gives each rendered line to the writers. With `wait`, it waits for them while its allowance of time lasts."""

    def __init__(self, writers: list[LogWriter], *, wait: bool) -> None:
        self._writers = writers
        self._wait = wait
        self._allowance_seconds = _MAX_WAIT_SECONDS
        self._refilled_at = time.monotonic()

    def msg(self, line: str) -> None:
        data = line.encode(_ENCODING, "backslashreplace") + b"\n"
        for writer in self._writers:
            writer.write(data)
        if self._wait:
            self._wait_for_writers()

    # structlog calls the method that is named after the line's level.
    debug = msg
    info = msg
    warning = msg
    error = msg
    critical = msg
    exception = msg

    def _wait_for_writers(self) -> None:
        now = time.monotonic()
        earned = (now - self._refilled_at) * _MAX_WAIT_SHARE
        self._refilled_at = now
        self._allowance_seconds = min(self._allowance_seconds + earned, _MAX_WAIT_SECONDS)
        if self._allowance_seconds > 0:
            _flush(self._writers, self._allowance_seconds)
            self._allowance_seconds -= time.monotonic() - now
