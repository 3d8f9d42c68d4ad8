"""The link that consumes one queue."""

import cproton as pn

from docmill.brokers.amqp.dialects import Dialect
from docmill.brokers.amqp.links import Handle, Link, Session
from docmill.brokers.amqp.messages import decode
from docmill.brokers.network.connection import Connection
from docmill.brokers.network.delivery_stream import ConsumerState, DeliveryStream


class Receiver(Link, DeliveryStream):
    """Gives the broker as much link credit as the consumer has room for."""

    def __init__(self, connection: Connection, session: Session, state: ConsumerState, dialect: Dialect) -> None:
        Link.__init__(self, session, dialect.address(state.queue), sends=False)
        DeliveryStream.__init__(self, state, connection.streams)
        self._connection = connection
        self._dialect = dialect
        self._unacknowledged: dict[int, Handle] = {}
        self._count = 0
        self._draining = False
        self.open_to_queue()

    def process_input(self) -> None:
        while received := self.receive():
            delivery, data = received
            self._count += 1
            self._unacknowledged[self._count] = delivery
            if self.end_reason is None:
                self.on_received(self._count, *decode(data, self._dialect))

    def on_closed(self) -> None:
        self.end(self.close_reason)
        self.session.close()

    def _acknowledge(self, tag: int) -> None:
        self._send_outcome(tag, pn.PN_ACCEPTED)

    def _send_outcome(self, tag: int, outcome: int) -> None:
        delivery = self._unacknowledged.pop(tag)
        pn.pn_delivery_update(delivery, outcome)
        pn.pn_delivery_settle(delivery)

    def _update_broker(self) -> None:
        credit = pn.pn_link_credit(self.handle)
        if self._draining and credit > 0:
            return
        self._draining = False
        if credit > 0 and self.limit == 0:
            self._draining = True
            pn.pn_link_drain(self.handle, 0)
        # Each grant is a write to a quorum queue's log, so we wait until half of the credit is used.
        elif (wanted := self.room - credit) >= max(credit, 1):
            pn.pn_link_flow(self.handle, wanted)

    async def close(self) -> None:
        # With credit left, the broker would send back what we release, and count that as a failed delivery.
        await self._connection.until(lambda: self.close_reason or pn.pn_link_credit(self.handle) <= 0)
        if not self.close_reason:
            for tag in list(self._unacknowledged):
                # "Released", unlike "modified", does not use up Artemis's ten attempts.
                self._send_outcome(tag, pn.PN_RELEASED)
            self.end("The consumer is closed.")
            pn.pn_link_close(self.handle)
        await self._connection.until(lambda: self.session.ended)
