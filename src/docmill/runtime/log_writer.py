"""Writes log lines from a thread, so that a full pipe or a stalled disk cannot stop the code that logs."""

import os
import select
import threading
import time
from collections.abc import Callable, Iterator

MAX_BUFFER_BYTES = 4 << 20  # This is about 20,000 lines, or five seconds of the busiest service.
_BATCH_SECONDS = 0.02  # Waking the thread costs more than a line does, so it collects lines for this long.


class LogWriter:
    """A bounded buffer in front of one destination. A line that does not fit, or cannot be written, is dropped.

    `descriptor` returns the file descriptor to write to, and may block or raise OSError. `on_drop` gets the number of
    lines whenever some are dropped. `describe_drops` makes the line that reports them once writing works again.
    """

    def __init__(
        self, descriptor: Callable[[], int], on_drop: Callable[[int], object], describe_drops: Callable[[int], bytes]
    ) -> None:
        self._descriptor = descriptor
        self._on_drop = on_drop
        self._describe_drops = describe_drops
        self.start()

    def start(self) -> None:
        """Start with an empty buffer. A forked process calls this again, because it inherits no thread."""
        self._lock = threading.RLock()  # It is reentrant because a signal handler may log.
        self._wake_up = threading.Condition(self._lock)
        self._progress = threading.Condition(self._lock)
        self._lines: list[bytes] = []
        self._accepted_bytes = 0
        self._finished_bytes = 0
        self._flush_target = 0
        self._unreported_drops = 0
        self._ends_mid_line = False
        threading.Thread(target=self._run, name="log-writer", daemon=True).start()

    def write(self, line: bytes) -> None:
        """Buffer a line, which ends with a line feed. This never waits for the destination."""
        with self._lock:
            if self._accepted_bytes - self._finished_bytes + len(line) > MAX_BUFFER_BYTES:
                self._drop(1)
                return
            self._accepted_bytes += len(line)
            self._lines.append(line)
            if len(self._lines) == 1:
                self._wake_up.notify()

    def flush(self, timeout_seconds: float) -> bool:
        """Wait until the lines so far have left the buffer. Return False if the time ran out."""
        with self._lock:
            target = self._accepted_bytes
            self._flush_target = target
            self._wake_up.notify()
            return self._progress.wait_for(lambda: self._finished_bytes >= target, timeout_seconds)

    def _run(self) -> None:
        while True:
            with self._lock:
                self._wake_up.wait_for(lambda: self._lines)
                self._wake_up.wait_for(lambda: self._flush_target > self._finished_bytes, _BATCH_SECONDS)
                lines = self._lines
                self._lines = []
            failed = sum(len(group) for group in _atomic_groups(lines) if not self._send(b"".join(group)))
            if failed:
                self._drop(failed)
            elif (drops := self._unreported_drops) and self._send(self._describe_drops(drops)):
                with self._lock:
                    self._unreported_drops -= drops
            with self._lock:
                self._finished_bytes += sum(map(len, lines))
                self._progress.notify_all()

    def _drop(self, count: int) -> None:
        with self._lock:
            self._unreported_drops += count
        self._on_drop(count)

    def _send(self, data: bytes) -> bool:
        if self._ends_mid_line:  # A disk that filled up has cut the previous line short.
            data = b"\n" + data
        try:
            descriptor = self._descriptor()
            while data:
                try:
                    data = data[os.write(descriptor, data) :]
                    self._ends_mid_line = bool(data)
                except BlockingIOError:  # Whoever started us has made the pipe non-blocking, and it is full.
                    time.sleep(_BATCH_SECONDS)
        except OSError:
            return False
        return True


def _atomic_groups(lines: list[bytes]) -> Iterator[list[bytes]]:
    """Group whole lines into writes that are so small that a pipe never mixes them with another process's."""
    group: list[bytes] = []
    size = 0
    for line in lines:
        if group and size + len(line) > select.PIPE_BUF:
            yield group
            group = []
            size = 0
        group.append(line)
        size += len(line)
    yield group
