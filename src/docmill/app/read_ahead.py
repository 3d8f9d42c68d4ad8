"""Works on several items at once, and keeps their order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def read_ahead(
    read: Callable[[Item], Result], items: Iterable[Item], *, threads: int, ahead: int
) -> Iterator[tuple[Item, Callable[[], Result]]]:
    """Yield each item with a call that returns its result or raises its error. Up to `ahead` more are in progress."""
    if threads == 1:
        yield from ((item, partial(read, item)) for item in items)
        return
    from concurrent.futures import ThreadPoolExecutor  # Extracting a single file starts faster without this import.

    executor = ThreadPoolExecutor(threads)
    pending: deque[tuple[Item, Callable[[], Result]]] = deque()
    try:
        for item in items:
            pending.append((item, executor.submit(read, item).result))
            if len(pending) > ahead:
                yield pending.popleft()
        while pending:
            yield pending.popleft()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
