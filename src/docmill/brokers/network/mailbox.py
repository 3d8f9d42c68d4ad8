"""How other threads reach the adapter's event loop: in order, and with one wake-up for all that has gathered."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

import structlog

from docmill.core.errors import BrokerError

log = structlog.get_logger()

T = TypeVar("T")

_ANSWER_SECONDS = 30


class Mailbox:
    """Takes posts from its making, runs them between `open` and `close`, and refuses them after that."""

    def __init__(self, after_posts: Callable[[], None]) -> None:
        self._after_posts = after_posts
        self._lock = threading.Lock()
        self._posts: list[tuple[Callable[[Any], object], object]] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread_id: int | None = None
        self._closed = False
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def on_loop(self) -> bool:
        return threading.get_ident() == self._thread_id

    def open(self) -> None:
        with self._lock:
            self._loop, self._thread_id = asyncio.get_running_loop(), threading.get_ident()
        self._deliver()

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._deliver()

    def post(self, function: Callable[[T], object], argument: T) -> bool:
        with self._lock:
            if self._closed:
                return False
            self._posts.append((function, argument))
            loop = self._loop if len(self._posts) == 1 else None
            if loop and self.on_loop:
                loop.call_soon(self._deliver)
            elif loop:
                loop.call_soon_threadsafe(self._deliver)
        return True

    def call(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Run a coroutine after the posts made so far, and wait for its result. Raises BrokerError."""
        answer: Future[T] = Future()

        async def run() -> None:
            try:
                answer.set_result(await work())
            except Exception as error:
                answer.set_exception(error)

        def finish(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not answer.done():
                answer.set_exception(BrokerError("The connection is closed."))

        def start(_: None) -> None:
            task = asyncio.create_task(run())
            self._tasks.add(task)
            task.add_done_callback(finish)

        if not self.post(start, None):
            raise BrokerError("The connection is closed.")
        try:
            return answer.result(_ANSWER_SECONDS)
        except TimeoutError:
            raise BrokerError(f"The broker gave no answer in {_ANSWER_SECONDS} seconds. Preview at its log.") from None

    def _deliver(self) -> None:
        with self._lock:
            posts, self._posts = self._posts, []
        for function, argument in posts:
            try:
                function(argument)
            except Exception:
                log.exception("A request to the broker failed")
        self._after_posts()
