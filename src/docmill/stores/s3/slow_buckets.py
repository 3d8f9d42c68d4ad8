"""Keeps a bucket that does not respond from occupying all of the caller's threads (a bulkhead).

The runtime limits each tenant's threads, but that is not enough when many tenants share a bucket.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from docmill.core.errors import SuspectedOutageError
from docmill.stores.base import StoreTimeout

# A healthy store responds within a fraction of this. Until then, a silent bucket may take every thread.
SLOW_SECONDS = 5.0
# A document makes two kinds of request at once, so a silent bucket occupies 4 to 8 of the extractor's 32 threads.
MAX_WAITING_REQUESTS = 4


class BucketBusy(StoreTimeout, SuspectedOutageError):
    """A request was not sent, and those that wait for its bucket may yet get a response."""


@dataclass
class _SlowBucket:
    """The state of a bucket that has been slow."""

    waiting_requests: int = 0
    waiting_since: float = 0
    """Since when there has been a waiting request all the time."""
    timed_out: bool = False
    """Whether the latest request to finish waited for its full time limit in vain."""
    responds: bool = False
    """Whether the latest request to finish got a response. If so, the bucket is slow but not silent."""


class SlowBuckets:
    """The buckets that took more than SLOW_SECONDS to respond, and have not responded quickly since.

    Each kind of request is tracked separately, because a bucket may serve reads while its writes hang.
    """

    def __init__(self) -> None:
        self._buckets: dict[tuple[str, str], _SlowBucket] = {}
        self._lock = threading.Lock()

    def is_slow(self, bucket: str, operation: str) -> bool:
        return (bucket, operation) in self._buckets

    @contextmanager
    def waiting_for(self, bucket: str, operation: str) -> Iterator[None]:
        """Enclose a request that may wait for its full time limit. Raise StoreTimeout if too many do so in vain."""
        started = time.monotonic()
        with self._lock:
            state = self._buckets.setdefault((bucket, operation), _SlowBucket())
            if state.waiting_requests >= MAX_WAITING_REQUESTS and not state.responds:
                # The whole store may be frozen for a moment, or may be back after an outage.
                is_silent = state.timed_out and started - state.waiting_since > SLOW_SECONDS
                raise (StoreTimeout if is_silent else BucketBusy)(
                    f"The bucket {bucket!r} does not respond, and {MAX_WAITING_REQUESTS} requests are waiting for it. "
                    "Check the store."
                )
            if not state.waiting_requests:
                state.waiting_since = started
            state.waiting_requests += 1
        timed_out = False
        try:
            yield
        except StoreTimeout:
            timed_out = True
            raise
        finally:
            with self._lock:
                state.waiting_requests -= 1
                state.timed_out = timed_out
                state.responds = not timed_out
                if state.responds and time.monotonic() - started < SLOW_SECONDS:
                    self._buckets.pop((bucket, operation), None)
