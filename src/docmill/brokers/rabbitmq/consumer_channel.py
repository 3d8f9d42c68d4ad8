"""The channel that consumes one queue."""

from contextlib import suppress
from itertools import takewhile
from typing import Any

from pika import spec

from docmill.brokers.network.connection import Connection
from docmill.brokers.network.delivery_stream import ConsumerState, DeliveryStream
from docmill.brokers.rabbitmq.channel import Channel, RefusedError
from docmill.brokers.rabbitmq.frames import Output, ack_frame, decode_deliver, decode_message
from docmill.core.errors import BrokerError

_MAX_PREFETCH = 65535  # The field has 16 bits.


class ConsumerChannel(Channel, DeliveryStream):
    """Starts and cancels AMQP consumers on one channel, so that messages come at the wanted rate.

    On a quorum queue a consumer's prefetch is fixed, and parked messages count against it. So a consumer that is
    full while we have room is replaced by a new one. The channel keeps the messages that the old one received.
    """

    def __init__(self, connection: Connection, number: int, output: Output, state: ConsumerState) -> None:
        Channel.__init__(self, connection, number, output)
        DeliveryStream.__init__(self, state, connection.streams)
        self._consumer_tag = 0  # The current consumer's. They are numbered from 1.
        self._consumer_prefetch = 0
        self._consumer_unacknowledged = 0
        self._consuming = False
        self._replacing = True
        self._unacknowledged: dict[int, int] = {}  # Each delivery tag, in order, with its consumer's tag.
        self._pending_acks: set[int] = set()

    async def replace_consumer(self) -> None:
        """Cancel the consumer, if there is one, and start another, if messages are wanted."""
        self._replacing = True
        try:
            if self._consuming:
                await self.request(spec.Basic.Cancel(str(self._consumer_tag)))
                self._consuming = False
            if prefetch := min(self.limit, _MAX_PREFETCH):
                if prefetch != self._consumer_prefetch:
                    await self.request(spec.Basic.Qos(prefetch_count=prefetch))
                    self._consumer_prefetch = prefetch
                self._consumer_tag += 1
                self._consumer_unacknowledged = 0
                await self.request(spec.Basic.Consume(queue=self.state.queue, consumer_tag=str(self._consumer_tag)))
                self._consuming = True
        finally:
            self._replacing = False
            self._connection.flush_soon()

    async def close(self) -> None:
        await self._connection.until(lambda: not self._replacing or self.end_reason)
        if self.end_reason is None:
            self._send_acks()
            await self.replace_consumer()  # A cancellation makes a busy quorum queue take the acknowledgements first.
            self._send_acks()
            self.end("The consumer is closed.")
            self.start_closing()
            await self._connection.until(lambda: self.closed)

    def on_message(self, method: bytes, header: bytes, body: bytes) -> None:
        if self.end_reason is None:
            consumer_tag, tag, redelivered = decode_deliver(method)
            self._unacknowledged[tag] = consumer_tag
            if consumer_tag == self._consumer_tag:
                self._consumer_unacknowledged += 1
            self.on_received(tag, decode_message(header, body), redelivered)

    def on_reply(self, method: Any) -> None:
        if isinstance(method, spec.Basic.Cancel):
            self._send_acks()
            self.end("The queue was deleted, or its node is down.")
            self.start_closing()
        else:
            super().on_reply(method)

    def on_refusal(self, refusal: RefusedError) -> None:
        self.end(str(refusal))

    def _acknowledge(self, tag: int) -> None:
        if self._unacknowledged[tag] == self._consumer_tag:
            self._consumer_unacknowledged -= 1
        self._pending_acks.add(tag)

    def _update_broker(self) -> None:
        self._send_acks()
        if self._replacing or self.state.closed:
            return
        if not self._consuming:
            replace = self.limit > 0
        elif self._consumer_unacknowledged >= self._consumer_prefetch:
            replace = self.limit == 0 or self.room > 0
        else:
            # Messages may be on their way, and a quorum queue would count those as redelivered after a cancellation.
            replace = self.state.paused
        if replace:
            self._replacing = True
            self._connection.spawn(self._replace_in_background())

    def _send_acks(self) -> None:
        """Send one frame for the oldest messages, as far as all are acknowledged, and one for each of the rest."""
        if not self._pending_acks:
            return
        if oldest := list(takewhile(self._pending_acks.__contains__, self._unacknowledged)):
            self._output.append(ack_frame(self.number, oldest[-1], multiple=len(oldest) > 1))
        for tag in sorted(self._pending_acks.difference(oldest)):
            self._output.append(ack_frame(self.number, tag, multiple=False))
        for tag in self._pending_acks:
            del self._unacknowledged[tag]
        self._pending_acks.clear()

    async def _replace_in_background(self) -> None:
        with suppress(BrokerError):  # The stream has then ended, and `end_reason` says why.
            await self.replace_consumer()
