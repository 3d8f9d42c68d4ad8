"""How other threads run code on the adapter's event loop."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

import structlog

from docmill.core.errors import BrokerUnavailableError

log = structlog.get_logger()

T = TypeVar("T")

CLOSED = "The connection is closed."


class Dispatcher:
    """Runs calls on the event loop in order, with one wake-up for all that are pending.

    Calls made before `open` wait for it, and calls made after `close` are refused.
    """

    def __init__(self, after_calls: Callable[[], None]) -> None:
        self._after_calls = after_calls
        self._lock = threading.Lock()
        self._pending: list[tuple[Callable[[Any], object], object]] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread_id: int | None = None
        self._closed = False
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def on_loop(self) -> bool:
        return threading.get_ident() == self._thread_id

    def open(self) -> None:
        with self._lock:
            self._loop = asyncio.get_running_loop()
            self._thread_id = threading.get_ident()
        self._run_pending()

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._run_pending()

    def call_soon(self, function: Callable[[T], object], argument: T) -> bool:
        """Schedule a call, and return False if it is too late for that."""
        with self._lock:
            if self._closed:
                return False
            self._pending.append((function, argument))
            loop = self._loop if len(self._pending) == 1 else None
            if loop and self.on_loop:
                loop.call_soon(self._run_pending)
            elif loop:
                loop.call_soon_threadsafe(self._run_pending)
        return True

    def submit(self, work: Callable[[], Coroutine[Any, Any, T]]) -> Future[T]:
        """Start a coroutine after the calls made so far."""
        result: Future[T] = Future()

        async def run() -> None:
            try:
                result.set_result(await work())
            except Exception as error:
                result.set_exception(error)

        def finish(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not result.done():
                result.set_exception(BrokerUnavailableError(CLOSED))

        def start(_: None) -> None:
            task = asyncio.create_task(run())
            self._tasks.add(task)
            task.add_done_callback(finish)

        if not self.call_soon(start, None):
            result.set_exception(BrokerUnavailableError(CLOSED))
        return result

    def _run_pending(self) -> None:
        with self._lock:
            calls = self._pending
            self._pending = []
        for function, argument in calls:
            try:
                function(argument)
            except Exception:
                log.exception("A request to the broker failed")
        self._after_calls()
