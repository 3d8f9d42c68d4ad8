"""One connection to a broker, from its handshake to its end. All of it runs on the adapter's event loop."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from typing import Any, cast

from docmill.brokers.base import Message, OnEnd
from docmill.brokers.callbacks import tell_end
from docmill.brokers.endpoints import Endpoint
from docmill.brokers.names import gone, is_reply
from docmill.brokers.network.feed import Feed, Terms
from docmill.brokers.network.tls import explain
from docmill.core.errors import BrokerError, DocmillError


class Publication:
    __slots__ = ("message", "on_end", "queue", "repeated")

    def __init__(self, queue: str, message: Message, on_end: OnEnd) -> None:
        self.queue = queue
        self.message = message
        self.on_end = on_end
        self.repeated = False


class Connection(asyncio.Protocol, ABC):
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.product = ""
        self.problem: DocmillError | None = None
        """Why the connection has ended, once it has."""
        self.feeds: list[Feed] = []
        self.unconfirmed: set[Publication] = set()
        self._loop = asyncio.get_running_loop()
        self._socket: asyncio.Transport | None = None
        self._flush_due = False
        self._waiters: list[tuple[Callable[[], object], asyncio.Future[None]]] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._declared: set[str] = set()
        self._awaiting_queue: dict[str, list[Publication]] = {}

    # What a protocol supplies. The coroutines raise BrokerError.

    @abstractmethod
    async def greet(self) -> None:
        """Log in and learn the product. Raises ConfigError if we are refused."""

    @abstractmethod
    async def make_queue(self, queue: str) -> None:
        """See that a queue exists."""

    @abstractmethod
    async def delete_queue(self, queue: str) -> None: ...

    @abstractmethod
    async def depth(self, queue: str) -> int | None: ...

    @abstractmethod
    async def attach(self, terms: Terms) -> Feed:
        """Subscribe to a queue, made if it is missing, with a feed that is in `feeds` until it is lost."""

    @abstractmethod
    async def say_goodbye(self) -> None: ...

    @abstractmethod
    def _send(self, publication: Publication) -> None:
        """Put a message on its way, and later call `conclude` or `missed`. Raises BrokerError."""

    @abstractmethod
    def _take_in(self, data: bytes) -> None: ...

    @abstractmethod
    def _give_out(self) -> bytes:
        """Return all that waits to be written."""

    def _clean_up(self) -> None:
        """Free what the protocol holds. No other method of a protocol is called after this one."""

    # The socket

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.problem is None:
            try:
                self._take_in(data)
            except Exception as error:
                self._break(error)
            self.flush_soon()

    def connection_lost(self, exc: Exception | None) -> None:
        self.end(explain(self.endpoint, exc or ConnectionResetError("the other side closed the connection")))

    def flush_soon(self) -> None:
        if not self._flush_due:
            self._flush_due = True
            self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        self._flush_due = False
        if self.problem or self._socket is None:
            return
        try:
            for feed in self.feeds:
                feed.flush()
            if data := self._give_out():
                self._socket.write(data)
            for condition, waiter in self._waiters:
                if not waiter.done() and condition():
                    waiter.set_result(None)
        except Exception as error:
            self._break(error)

    def _break(self, error: Exception) -> None:
        if not isinstance(error, DocmillError):
            error = BrokerError(f"Could not follow what {self.endpoint} sent: {error!r}.")
        self.end(error)

    def end(self, problem: DocmillError) -> None:
        """Drop the connection, and fail all that waits on it."""
        if self.problem:
            return
        self.problem = problem
        if self._socket:
            self._socket.abort()
        for feed in list(self.feeds):
            feed.lose(str(problem))
        for publication in list(self.unconfirmed):
            self.conclude(publication, BrokerError(str(problem)))
        for _, waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)
        self._clean_up()

    # Waiting

    def check(self) -> None:
        """Raise BrokerError if the connection has ended."""
        if self.problem:
            raise BrokerError(str(self.problem))

    async def until(self, condition: Callable[[], object]) -> None:
        """Write what is due, and wait for a condition. Raises BrokerError if the connection ends first."""
        self.check()
        entry = (condition, self._loop.create_future())
        self._waiters.append(entry)
        self.flush_soon()
        try:
            await entry[1]
        finally:
            self._waiters.remove(entry)
        self.check()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self._break(error)  # otherwise whoever depends on the task would wait for ever

    # Publishing

    async def declare(self, queue: str) -> None:
        self.check()
        await self.make_queue(queue)
        if not is_reply(queue):
            self._declared.add(queue)

    def publish(self, publication: Publication) -> None:
        self.unconfirmed.add(publication)
        queue = publication.queue
        if self.problem:
            self.conclude(publication, BrokerError(str(self.problem)))
        elif queue in self._awaiting_queue:
            self._awaiting_queue[queue].append(publication)
        elif queue in self._declared or is_reply(queue):
            self._try_to_send(publication)
        else:
            self._awaiting_queue[queue] = [publication]
            self.spawn(self._declare_and_send(queue))

    def conclude(self, publication: Publication, error: BrokerError | None = None) -> None:
        if publication in self.unconfirmed:
            self.unconfirmed.remove(publication)
            tell_end(publication.on_end, error)

    def missed(self, publication: Publication) -> None:
        """The message found no queue. One that was deleted since we declared it is made again."""
        if is_reply(publication.queue):
            self.conclude(publication, gone(publication.queue))
        elif publication.repeated:
            self.conclude(publication, BrokerError(f"The queue {publication.queue!r} does not take messages."))
        else:
            publication.repeated = True
            self._declared.discard(publication.queue)
            self.publish(publication)

    def _try_to_send(self, publication: Publication) -> None:
        try:
            self.check()
            self._send(publication)
        except BrokerError as error:
            self.conclude(publication, error)

    async def _declare_and_send(self, queue: str) -> None:
        try:
            await self.declare(queue)
        except BrokerError as error:
            for publication in self._awaiting_queue.pop(queue):
                self.conclude(publication, error)
        else:
            for publication in self._awaiting_queue.pop(queue):
                self._try_to_send(publication)
        self.flush_soon()
