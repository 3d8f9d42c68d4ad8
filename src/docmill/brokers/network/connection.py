"""One connection to a broker, from its handshake to its end. All of it runs on the adapter's event loop."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, cast

from docmill.brokers.base import Message, OnEnd
from docmill.brokers.callbacks import call_on_end
from docmill.brokers.endpoints import Endpoint
from docmill.brokers.names import is_reply, queue_gone_error
from docmill.brokers.network.delivery_stream import ConsumerState, DeliveryStream
from docmill.brokers.network.tls import explain_socket_error
from docmill.core.errors import BrokerError, BrokerUnavailableError, DocmillError


@dataclass(slots=True, eq=False)
class OutgoingMessage:
    """A message from `publish` until the broker confirms or refuses it."""

    queue: str
    message: Message
    on_end: OnEnd
    redeclared: bool = False
    """Whether its queue was found missing once already."""


class Connection(asyncio.Protocol, ABC):
    """The socket, the unconfirmed messages and the waiting coroutines. A subclass speaks the protocol."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.product = ""
        self.error: DocmillError | None = None
        """Why the connection has ended, once it has."""
        self.streams: list[DeliveryStream] = []
        self.unconfirmed: set[OutgoingMessage] = set()
        self._loop = asyncio.get_running_loop()
        self._socket: asyncio.Transport | None = None
        self._timer: asyncio.TimerHandle | None = None  # For the next heartbeat.
        self._flush_due = False
        self._waiters: list[tuple[Callable[[], object], asyncio.Future[None]]] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._declared: set[str] = set()
        self._awaiting_queue: dict[str, list[OutgoingMessage]] = {}

    # What a protocol supplies. The coroutines raise BrokerError.

    @property
    @abstractmethod
    def blocked_reason(self) -> str | None:
        """Why the broker takes no messages on this connection just now. Any thread may ask."""

    @abstractmethod
    async def handshake(self) -> None:
        """Log in and learn the product. Raises ConfigError if we are refused."""

    @abstractmethod
    async def create_queue(self, queue: str) -> None:
        """Create a queue, unless it exists."""

    @abstractmethod
    async def delete_queue(self, queue: str) -> None: ...

    @abstractmethod
    async def depth(self, queue: str) -> int | None: ...

    @abstractmethod
    async def subscribe(self, state: ConsumerState) -> DeliveryStream:
        """Subscribe to a queue, creating it if it is missing. The stream is in `streams` until it ends."""

    @abstractmethod
    async def close(self) -> None:
        """Do the protocol's closing handshake."""

    @abstractmethod
    def _send(self, outgoing: OutgoingMessage) -> None:
        """Start sending a message, and later call `finish` or `on_unroutable`. Raises BrokerError."""

    @abstractmethod
    def _read_input(self, data: bytes) -> None:
        """Act on bytes from the broker."""

    @abstractmethod
    def _take_output(self) -> bytes:
        """Return all that waits to be written."""

    # The socket

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self.error is None:
            try:
                self._read_input(data)
            except Exception as error:
                self.abort(error)
            self.flush_soon()

    def connection_lost(self, exc: Exception | None) -> None:
        cause = exc or ConnectionResetError("the other side closed the connection")
        self.abort(explain_socket_error(self.endpoint, cause))

    def flush_soon(self) -> None:
        if not self._flush_due:
            self._flush_due = True
            self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        self._flush_due = False
        if self.error or self._socket is None:
            return
        try:
            for stream in self.streams:
                stream.flush()
            if data := self._take_output():
                self._socket.write(memoryview(data))  # With a view, a partial write copies the rest only once.
            for condition, waiter in self._waiters:
                if not waiter.done() and condition():
                    waiter.set_result(None)
        except Exception as error:
            self.abort(error)

    def abort(self, error: Exception) -> None:
        """Drop the connection, and fail all that waits on it."""
        if self.error:
            return
        if not isinstance(error, DocmillError):
            error = BrokerUnavailableError(f"Could not handle what {self.endpoint} sent: {error!r}.")
        self.error = error
        if self._socket:
            self._socket.abort()
        if self._timer:
            self._timer.cancel()
        for stream in list(self.streams):
            stream.end(str(error))
        for outgoing in list(self.unconfirmed):
            self.finish(outgoing, BrokerUnavailableError(str(error)))
        for _, waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)

    # Waiting

    def require_open(self) -> None:
        if self.error:
            raise BrokerUnavailableError(str(self.error))

    async def until(self, condition: Callable[[], object]) -> None:
        """Write what is due, and wait for a condition. Raises BrokerUnavailableError if the connection ends first."""
        self.require_open()
        waiter = self._loop.create_future()
        self._waiters.append((condition, waiter))
        self.flush_soon()
        try:
            await waiter
        finally:
            self._waiters.remove((condition, waiter))
        self.require_open()

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Run a task. If it fails, so does the connection, or whatever depends on the task would wait for ever."""
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_task_done)

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self.abort(error)

    # Publishing

    async def declare(self, queue: str) -> None:
        self.require_open()
        await self.create_queue(queue)
        if not is_reply(queue):
            self._declared.add(queue)

    def publish(self, outgoing: OutgoingMessage) -> None:
        self.unconfirmed.add(outgoing)
        queue = outgoing.queue
        if self.error:
            self.finish(outgoing, BrokerUnavailableError(str(self.error)))
        elif queue in self._awaiting_queue:
            self._awaiting_queue[queue].append(outgoing)
        elif queue in self._declared or is_reply(queue):
            self._try_to_send(outgoing)
        else:
            self._awaiting_queue[queue] = [outgoing]
            self.spawn(self._declare_and_send(queue))

    def finish(self, outgoing: OutgoingMessage, error: BrokerError | None = None) -> None:
        """Tell the publisher that a message is confirmed, or why it is not."""
        if outgoing in self.unconfirmed:
            self.unconfirmed.remove(outgoing)
            call_on_end(outgoing.on_end, error)

    def on_unroutable(self, outgoing: OutgoingMessage) -> None:
        """Handle a message that found no queue. A queue that was deleted since we declared it is created again."""
        if is_reply(outgoing.queue):
            self.finish(outgoing, queue_gone_error(outgoing.queue))
        elif outgoing.redeclared:
            self.finish(outgoing, BrokerError(f"The queue {outgoing.queue!r} does not take messages."))
        else:
            outgoing.redeclared = True
            self._declared.discard(outgoing.queue)
            self.publish(outgoing)

    def _try_to_send(self, outgoing: OutgoingMessage) -> None:
        try:
            self.require_open()
            self._send(outgoing)
        except BrokerError as error:
            self.finish(outgoing, error)

    async def _declare_and_send(self, queue: str) -> None:
        try:
            await self.declare(queue)
        except BrokerError as error:
            for outgoing in self._awaiting_queue.pop(queue):
                self.finish(outgoing, error)
        else:
            for outgoing in self._awaiting_queue.pop(queue):
                self._try_to_send(outgoing)
        self.flush_soon()
