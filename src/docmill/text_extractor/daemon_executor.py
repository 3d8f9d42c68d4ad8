"""A thread pool that never keeps the process alive."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

_T = TypeVar("_T")


class DaemonExecutor:
    """Runs each call at once, on an idle thread or a new one.

    Python joins a ThreadPoolExecutor's threads at exit, so one request to a silent store would delay a stop. And in a
    pool of a fixed size, requests to a silent bucket would make those to other buckets wait.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._idle_threads = threading.Semaphore(0)

    def submit(self, call: Callable[[], _T]) -> Future[_T]:
        if not self._idle_threads.acquire(blocking=False):
            threading.Thread(target=self._run, name=self._name, daemon=True).start()
        future: Future[_T] = Future()
        self._calls.put((future, call))
        return future

    def shutdown(self) -> None:
        """Let each thread end after its current call, without waiting for that."""
        self._calls.put(None)

    def _run(self) -> None:
        while item := self._calls.get():
            future, call = item
            try:
                future.set_result(call())
            except BaseException as error:
                future.set_exception(error)
            self._idle_threads.release()
        self._calls.put(None)  # This tells the next thread.
