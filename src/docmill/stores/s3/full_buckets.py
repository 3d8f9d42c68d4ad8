"""Tells a full bucket from a full store. The status is 507 for both, so the other buckets' writes must show which."""

import math
import threading
import time

from docmill.core.errors import OutageError, SuspectedOutageError, TransientError

_FULL_BUCKETS_FOR_OUTAGE = 3  # One or two may have quotas of their own.
RECENT_WRITE_SECONDS = 60.0  # An older write says nothing about the room that the store has now.


class FullBuckets:
    """Remembers which buckets have refused a write for lack of room, and which took one last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._full_since: dict[str, float] = {}
        self._full_since_last_write: set[str] = set()
        self._last_written_bucket: str | None = None
        self._last_written_at = -math.inf

    def record_write(self, bucket: str) -> None:
        with self._lock:
            self._full_since.pop(bucket, None)
            self._full_since_last_write.clear()
            self._last_written_bucket = bucket
            self._last_written_at = time.monotonic()

    def record_refusal(self, bucket: str, reason: str) -> TransientError:
        """Return the error to raise. It costs a retry only if another bucket has shown that the store has room."""
        with self._lock:
            now = time.monotonic()
            full_since = self._full_since.setdefault(bucket, now)
            self._full_since_last_write.add(bucket)
            if len(self._full_since_last_write) >= _FULL_BUCKETS_FOR_OUTAGE:
                return OutageError("The store's disk is full. Make room on it.")
            written_meanwhile = self._last_written_at > max(full_since, now - RECENT_WRITE_SECONDS)
            if written_meanwhile and self._last_written_bucket not in self._full_since:
                return TransientError(reason)
            return SuspectedOutageError(reason)
