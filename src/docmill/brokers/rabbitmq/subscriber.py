"""The channel that consumes one queue.

On a quorum queue a consumer's prefetch is fixed, and parked messages count against it. So when they are all that
keeps new messages away, the consumer is replaced by a fresh one. The channel keeps what the old one was given.
"""

from contextlib import suppress
from itertools import takewhile
from typing import Any

from pika import spec

from docmill.brokers.network.connection import Connection
from docmill.brokers.network.feed import Feed, Terms
from docmill.brokers.rabbitmq.channel import Channel, RefusedError
from docmill.brokers.rabbitmq.frames import ack_frame, decode_message
from docmill.core.errors import BrokerError

_LARGEST_PREFETCH = 65535


class Subscriber(Channel, Feed):
    def __init__(self, connection: Connection, number: int, output: list[bytes], terms: Terms) -> None:
        Channel.__init__(self, connection, number, output)
        Feed.__init__(self, terms, connection.feeds)
        self._prefetch = min(terms.prefetch, _LARGEST_PREFETCH)
        self._consumers = 0
        self._consuming = False
        self._changing = True
        self._unsettled: dict[int, int] = {}  # each tag, in order, with the consumer that got it
        self._with_newest = 0
        self._acked: set[int] = set()

    async def start(self) -> None:
        await self.ask(spec.Basic.Qos(prefetch_count=self._prefetch))
        await self._change()

    async def close(self) -> None:
        await self._connection.until(lambda: not self._changing or self.cause)
        if self.cause is None:
            self._send_acks()
            await self._change()  # a cancellation makes a busy quorum queue take the acknowledgements first
            self._send_acks()
            self.lose("The consumer is closed.")
            self.leave()
            await self._connection.until(lambda: self.free)

    def on_message(self, method: bytes, header: bytes, body: bytes) -> None:
        if self.cause is None:
            at = 5 + method[4]
            consumer, tag = int(method[5:at]), int.from_bytes(method[at : at + 8])
            self._unsettled[tag] = consumer
            self._with_newest += consumer == self._consumers
            self.arrive(tag, decode_message(header, body), bool(method[at + 8] & 1))

    def on_other(self, method: Any) -> None:
        if isinstance(method, spec.Basic.Cancel):
            self._send_acks()
            self.lose("The queue was deleted, or its node is down.")
            self.leave()
        else:
            super().on_other(method)

    def on_refusal(self, refusal: RefusedError) -> None:
        self.lose(str(refusal))

    def _settle(self, tag: int, *, ack: bool) -> None:
        self._with_newest -= self._unsettled[tag] == self._consumers
        if ack:
            self._acked.add(tag)
        else:
            del self._unsettled[tag]
            self.tell(spec.Basic.Reject(tag, requeue=True))

    def _exchange(self) -> None:
        self._send_acks()
        if self._changing or self.terms.closed:
            return
        blocked = self._with_newest >= self._prefetch and self.room > 0
        if self._consuming == self.terms.paused or blocked:
            self._changing = True
            self._connection.spawn(self._change_in_background())

    def _send_acks(self) -> None:
        """One frame serves for the oldest messages, as far as every one of them is acknowledged."""
        if not self._acked:
            return
        if oldest := list(takewhile(self._acked.__contains__, self._unsettled)):
            self._output.append(ack_frame(self.number, oldest[-1], with_all_before=len(oldest) > 1))
        for tag in sorted(self._acked.difference(oldest)):
            self._output.append(ack_frame(self.number, tag, with_all_before=False))
        for tag in self._acked:
            del self._unsettled[tag]
        self._acked.clear()

    async def _change_in_background(self) -> None:
        with suppress(BrokerError):  # the feed is then lost, and says why
            await self._change()

    async def _change(self) -> None:
        """Cancel the consumer, if there is one, and start another, if messages are wanted."""
        self._changing = True
        try:
            if self._consuming:
                await self.ask(spec.Basic.Cancel(str(self._consumers)))
                self._consuming = False
            if not (self.terms.paused or self.terms.closed):
                self._consumers += 1
                self._with_newest = 0
                await self.ask(spec.Basic.Consume(queue=self.terms.queue, consumer_tag=str(self._consumers)))
                self._consuming = True
        finally:
            self._changing = False
            self._connection.flush_soon()
