"""Works on several items at once, and keeps their order."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def read_ahead(
    read: Callable[[Item], Result], items: Iterable[Item], *, threads: int, ahead: int, serial_seconds: float = 0
) -> Iterator[tuple[Item, Callable[[], Result]]]:
    """Yield each item with a call that returns its result or raises its error. Up to `ahead` more are in progress.

    For the first `serial_seconds`, the items are read one at a time.
    """
    if threads == 1:
        yield from ((item, partial(read, item)) for item in items)
        return
    from concurrent.futures import ThreadPoolExecutor, wait  # A single file starts faster without this import.

    parallel_at = time.monotonic() + serial_seconds
    executor = ThreadPoolExecutor(threads)
    pending: deque[tuple[Item, Callable[[], Result]]] = deque()
    try:
        for item in items:
            future = executor.submit(read, item)
            pending.append((item, future.result))
            seconds_left = parallel_at - time.monotonic()
            if len(pending) > ahead or (seconds_left > 0 and wait([future], seconds_left).done):
                yield pending.popleft()
        while pending:
            yield pending.popleft()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
