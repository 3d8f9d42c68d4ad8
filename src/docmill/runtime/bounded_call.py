"""Lets a health route or a metrics scrape use a call that may block, and still respond at once."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

Value = TypeVar("Value")

MAX_WAIT_SECONDS = 0.4
"""A route that waits this long twice still responds within a second."""


class BoundedCall(Generic[Value]):
    """Runs a function on a background thread, and never more than once at a time."""

    def __init__(self, function: Callable[[], Value]) -> None:
        self._function = function
        self._lock = threading.Lock()
        self._future: Future[Value] | None = None

    def result(self) -> Value | None:
        """Return the function's result, or None if it raises or takes too long."""
        with self._lock:
            if self._future is None or self._future.done():
                self._future = Future()
                threading.Thread(target=self._run, args=[self._future], name="docmill-probe", daemon=True).start()
            future = self._future
        try:
            return future.result(MAX_WAIT_SECONDS)
        except Exception:
            return None

    def _run(self, future: "Future[Value]") -> None:
        try:
            future.set_result(self._function())
        except Exception as error:
            future.set_exception(error)
