"""The channel that publishes, and hears the broker's confirmation of each message."""

from collections import OrderedDict
from typing import Any

from pika import spec

from docmill.brokers.network.connection import Connection, Publication
from docmill.brokers.rabbitmq.channel import Channel, RefusedError, decode_method
from docmill.brokers.rabbitmq.frames import ACK, NACK, content_frames, publish_frame
from docmill.core.errors import BrokerError


class Publisher(Channel):
    def __init__(self, connection: Connection, number: int, output: list[bytes]) -> None:
        super().__init__(connection, number, output)
        self._count = 0
        self._sent: OrderedDict[int, Publication] = OrderedDict()
        self._returned: set[Publication] = set()
        self.tell(spec.Confirm.Select(nowait=True))

    def send(self, publication: Publication, frame_bytes: int) -> None:
        content = content_frames(self.number, publication.message, frame_bytes)
        self._output += publish_frame(self.number, publication.queue), content
        self._count += 1
        self._sent[self._count] = publication

    def on_method(self, payload: bytes) -> None:
        if not payload.startswith((ACK, NACK)):
            super().on_method(payload)
            return
        last, accepted, sent = int.from_bytes(payload[4:12]), payload.startswith(ACK), self._sent
        if payload[12] & 1:  # and all before it
            while sent and next(iter(sent)) <= last:
                self._conclude(sent.popitem(last=False)[1], accepted)
        elif publication := sent.pop(last, None):
            self._conclude(publication, accepted)

    def on_other(self, method: Any) -> None:
        """Nothing is asked on this channel."""

    def on_message(self, method: bytes, header: bytes, body: bytes) -> None:
        # A message with no queue is returned, without its number, and then confirmed like any other.
        # Its twins are taken for returned too: at worst they are sent twice.
        queue = decode_method(method).routing_key
        self._returned.update(each for each in self._sent.values() if each.queue == queue and each.message.body == body)

    def on_refusal(self, refusal: RefusedError) -> None:
        for publication in self._sent.values():
            self._connection.conclude(publication, refusal)

    def _conclude(self, publication: Publication, accepted: bool) -> None:
        if publication in self._returned:
            self._returned.remove(publication)
            self._connection.missed(publication)
        elif accepted:
            self._connection.conclude(publication)
        else:
            error = BrokerError(f"The broker refused a message for {publication.queue!r}: its queue may be full.")
            self._connection.conclude(publication, error)
