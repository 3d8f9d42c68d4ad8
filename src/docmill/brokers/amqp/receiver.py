"""The link that consumes one queue. Its credit is the room in the window."""

import cproton as pn

from docmill.brokers.amqp.dialects import Dialect
from docmill.brokers.amqp.links import Handle, Link, Session
from docmill.brokers.amqp.messages import decode
from docmill.brokers.network.connection import Connection
from docmill.brokers.network.feed import Feed, Terms


class Receiver(Link, Feed):
    def __init__(self, connection: Connection, session: Session, terms: Terms, dialect: Dialect) -> None:
        Link.__init__(self, session, dialect.address(terms.queue), sends=False)
        Feed.__init__(self, terms, connection.feeds)
        self._connection = connection
        self._dialect = dialect
        self._unsettled: dict[int, Handle] = {}
        self._count = 0
        self._draining = False
        self.open_to_queue()

    def review(self) -> None:
        while received := self.receive():
            self._count += 1
            self._unsettled[self._count] = received[0]
            if self.cause is None:
                self.arrive(self._count, *decode(received[1], self._dialect))

    def on_end(self) -> None:
        self.lose(self.reason)
        self.session.close()

    def _settle(self, tag: int, *, ack: bool) -> None:
        # "Released", unlike "modified", does not use up Artemis's ten attempts.
        delivery = self._unsettled.pop(tag)
        pn.pn_delivery_update(delivery, pn.PN_ACCEPTED if ack else pn.PN_RELEASED)
        pn.pn_delivery_settle(delivery)

    def _exchange(self) -> None:
        credit = pn.pn_link_credit(self.handle)
        if self._draining and credit > 0:
            return
        self._draining = False
        if credit > 0 and (self.terms.paused or self.terms.closed):
            self._draining = True
            pn.pn_link_drain(self.handle, 0)
        # Each grant is a write to a quorum queue's log, so credit goes out in lumps.
        elif (wanted := self.room - credit) >= max(credit, 1):
            pn.pn_link_flow(self.handle, wanted)

    async def close(self) -> None:
        # With credit left, the broker would send back what we release, and count that as a failed delivery.
        await self._connection.until(lambda: self.reason or pn.pn_link_credit(self.handle) <= 0)
        if not self.reason:
            for tag in list(self._unsettled):
                self._settle(tag, ack=False)
            self.lose("The consumer is closed.")
            pn.pn_link_close(self.handle)
        await self._connection.until(lambda: self.session.ended)
