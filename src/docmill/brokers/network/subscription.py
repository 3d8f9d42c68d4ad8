"""A consumer that subscribes again after each loss of its connection, its channel or its queue."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import structlog

from docmill.brokers.base import Consumer
from docmill.brokers.names import is_reply
from docmill.brokers.network.connection import Connection
from docmill.brokers.network.feed import Feed, Terms
from docmill.core.errors import BrokerError

log = structlog.get_logger()

_FIRST_WAIT_SECONDS = 0.1
_LONGEST_WAIT_SECONDS = 5


class Subscription(Consumer):
    def __init__(self, terms: Terms, on_close: Callable[["Subscription"], None]) -> None:
        self.terms = terms
        self._on_close = on_close
        self._connection: Connection | None = None
        self._feed: Feed | None = None
        self._changing = asyncio.Lock()

    def pause(self) -> None:
        self.terms.mailbox.post(self._set_paused, True)

    def resume(self) -> None:
        self.terms.mailbox.post(self._set_paused, False)

    def close(self) -> None:
        self.terms.closed = True
        self._on_close(self)

    def _set_paused(self, paused: bool) -> None:
        self.terms.paused = paused

    async def attach(self, connection: Connection) -> None:
        """Subscribe, unless that is done. Raises BrokerError."""
        async with self._changing:
            if not self.terms.closed and (self._feed is None or self._feed.cause):
                self._connection, self._feed = connection, await connection.attach(self.terms)

    async def keep(self, connection: Connection) -> None:
        """Stay subscribed for as long as this connection lasts."""
        wait_seconds = _FIRST_WAIT_SECONDS
        while not self.terms.closed:
            try:
                await self.attach(connection)
                wait_seconds = _FIRST_WAIT_SECONDS
                await connection.until(lambda: self._feed is None or self._feed.cause)
                cause = self._feed and self._feed.cause
            except BrokerError as error:
                cause = str(error)
            if connection.problem or self.terms.closed:
                return
            log.warning("The broker ended a subscription; subscribing again", queue=self.terms.queue, cause=cause)
            await asyncio.sleep(wait_seconds)
            wait_seconds = min(2 * wait_seconds, _LONGEST_WAIT_SECONDS)

    async def detach(self) -> None:
        self.terms.closed = True
        async with self._changing:
            if self._connection and self._feed and self._feed.cause is None:
                with suppress(BrokerError):  # the broker takes back what a lost connection held
                    await self._feed.close()
                    if is_reply(self.terms.queue):
                        await self._connection.delete_queue(self.terms.queue)
