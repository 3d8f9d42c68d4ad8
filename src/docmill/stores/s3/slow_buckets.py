"""Keeps a bucket that does not respond from occupying all of the caller's threads (a bulkhead).

The runtime limits each tenant's threads, but that is not enough when many tenants share a bucket.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from docmill.stores.base import StoreTimeout

# A healthy store responds within a fraction of this. Until then, a silent bucket may take every thread.
SLOW_SECONDS = 5.0
# A document makes two kinds of request at once, so a silent bucket occupies 4 to 8 of the extractor's 32 threads.
MAX_WAITING_REQUESTS = 4


@dataclass
class _SlowBucket:
    """The state of a bucket that has been slow."""

    waiting_requests: int = 0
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
        with self._lock:
            state = self._buckets.setdefault((bucket, operation), _SlowBucket())
            if state.waiting_requests >= MAX_WAITING_REQUESTS and not state.responds:
                raise StoreTimeout(
                    f"The bucket {bucket!r} does not respond, and {MAX_WAITING_REQUESTS} requests are waiting for it. "
                    "Check the store."
                )
            state.waiting_requests += 1
        started = time.monotonic()
        timed_out = False
        try:
            yield
        except StoreTimeout:
            timed_out = True
            raise
        finally:
            with self._lock:
                state.waiting_requests -= 1
                state.responds = not timed_out
                if state.responds and time.monotonic() - started < SLOW_SECONDS:
                    self._buckets.pop((bucket, operation), None)
