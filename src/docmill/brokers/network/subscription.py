"""The consumer of a network broker."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import structlog

from docmill.brokers.base import Consumer
from docmill.brokers.names import is_reply
from docmill.brokers.network.connection import Connection
from docmill.brokers.network.delivery_stream import ConsumerState, DeliveryStream
from docmill.core.errors import BrokerError

log = structlog.get_logger()

# The backoff between attempts to subscribe again.
_FIRST_WAIT_SECONDS = 0.1
_LONGEST_WAIT_SECONDS = 5


class Subscription(Consumer):
    """A consumer that subscribes again after each loss of its connection, its channel or its queue."""

    def __init__(self, state: ConsumerState, on_close: Callable[["Subscription"], None]) -> None:
        self.state = state
        self.refused = False
        """Whether the broker refused the latest attempt to subscribe again, so that no messages arrive."""
        self._on_close = on_close
        self._connection: Connection | None = None
        self._stream: DeliveryStream | None = None
        self._lock = asyncio.Lock()

    def pause(self) -> None:
        self.state.dispatcher.call_soon(self._set_paused, True)

    def resume(self) -> None:
        self.state.dispatcher.call_soon(self._set_paused, False)

    def close(self) -> None:
        self.state.closed = True
        self._on_close(self)

    def _set_paused(self, paused: bool) -> None:
        self.state.paused = paused

    async def subscribe(self, connection: Connection) -> None:
        """Subscribe, unless that is done. Raises BrokerError."""
        async with self._lock:
            if not self.state.closed and (self._stream is None or self._stream.end_reason):
                self._stream = await connection.subscribe(self.state)
                self._connection = connection

    async def stay_subscribed(self, connection: Connection) -> None:
        """Stay subscribed for as long as this connection lasts."""
        wait_seconds = _FIRST_WAIT_SECONDS
        while not self.state.closed:
            try:
                await self.subscribe(connection)
                self.refused = False
                wait_seconds = _FIRST_WAIT_SECONDS
                await connection.until(lambda: self._stream is None or self._stream.end_reason)
                cause = self._stream and self._stream.end_reason
            except BrokerError as error:
                cause = str(error)
                self.refused = connection.error is None
            if connection.error or self.state.closed:
                return
            log.warning("The broker ended a subscription; subscribing again", queue=self.state.queue, cause=cause)
            await asyncio.sleep(wait_seconds)
            wait_seconds = min(2 * wait_seconds, _LONGEST_WAIT_SECONDS)

    async def unsubscribe(self) -> None:
        self.state.closed = True
        async with self._lock:
            if self._connection and self._stream and self._stream.end_reason is None:
                with suppress(BrokerError):  # The broker requeues the messages of a lost connection by itself.
                    await self._stream.close()
                    if is_reply(self.state.queue):
                        await self._connection.delete_queue(self.state.queue)
