"""The channel that publishes."""

import re
from collections import OrderedDict
from typing import Any

from pika import spec

from docmill.brokers.network.connection import Connection, OutgoingMessage
from docmill.brokers.rabbitmq.channel import Channel, RefusedError, decode_method
from docmill.brokers.rabbitmq.frames import ACK, NACK, Output, content_frames, decode_confirmation, publish_frame
from docmill.core.errors import BrokerError

_SIZE_LIMIT = re.compile(r"larger than (?:configured )?max size (\d+)")


class PublisherChannel(Channel):
    """Sends messages in confirm mode, and matches each confirmation to its message."""

    def __init__(self, connection: Connection, number: int, output: Output) -> None:
        super().__init__(connection, number, output)
        self.size_limit: int | None = None
        """The broker's limit on a body. It tells us only by closing the channel of a message that is over it."""
        self._count = 0
        self._sent: OrderedDict[int, OutgoingMessage] = OrderedDict()
        self._returned: set[OutgoingMessage] = set()
        self.send(spec.Confirm.Select(nowait=True))

    def publish(self, outgoing: OutgoingMessage, frame_bytes: int) -> None:
        content = content_frames(self.number, outgoing.message, frame_bytes)
        self._output.append(publish_frame(self.number, outgoing.queue))
        self._output += content
        self._count += 1
        self._sent[self._count] = outgoing

    def on_method(self, payload: bytes) -> None:
        if not payload.startswith((ACK, NACK)):
            super().on_method(payload)
            return
        tag, multiple = decode_confirmation(payload)
        accepted = payload.startswith(ACK)
        if multiple:
            while self._sent and next(iter(self._sent)) <= tag:
                self._on_confirmation(self._sent.popitem(last=False)[1], accepted)
        elif outgoing := self._sent.pop(tag, None):
            self._on_confirmation(outgoing, accepted)

    def on_reply(self, method: Any) -> None:
        """No request is made on this channel."""

    def on_message(self, method: bytes, header: bytes, body: bytes) -> None:
        # A message with no queue is returned without its tag, and then confirmed like any other.
        # Identical messages are treated as returned too: at worst they are sent twice.
        queue = decode_method(method).routing_key
        self._returned.update(each for each in self._sent.values() if each.queue == queue and each.message.body == body)

    def on_refusal(self, refusal: RefusedError) -> None:
        if match := _SIZE_LIMIT.search(str(refusal)):
            self.size_limit = int(match[1])
        for outgoing in self._sent.values():
            if self.size_limit is None:
                self._connection.finish(outgoing, refusal)
            else:
                self._connection.publish(outgoing)  # Now that the limit is known, only those over it fail.
        self._sent.clear()

    def _on_confirmation(self, outgoing: OutgoingMessage, accepted: bool) -> None:
        if outgoing in self._returned:
            self._returned.remove(outgoing)
            self._connection.on_unroutable(outgoing)
        elif accepted:
            self._connection.finish(outgoing)
        else:
            error = BrokerError(f"The broker refused a message for {outgoing.queue!r}: its queue may be full.")
            self._connection.finish(outgoing, error)
