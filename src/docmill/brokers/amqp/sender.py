"""The link that publishes to one queue, and hears the broker's verdict on each message."""

from collections import deque

import cproton as pn

from docmill.brokers.amqp.links import Handle, Link, Session, condition_text
from docmill.brokers.network.connection import Connection, Publication
from docmill.core.errors import BrokerError

_NO_QUEUE = ("(amqp:not-found)", "(amqp:resource-deleted)")


class Sender(Link):
    def __init__(self, connection: Connection, session: Session, address: str) -> None:
        super().__init__(session, address, sends=True)
        self._connection = connection
        self._waiting: deque[tuple[Publication, bytes]] = deque()
        self._sent: deque[tuple[Publication, Handle]] = deque()
        self.closing = False
        self.open_to_queue()

    @property
    def idle(self) -> bool:
        return not (self._waiting or self._sent)

    def send(self, publication: Publication, data: bytes) -> None:
        self._waiting.append((publication, data))

    def flush(self) -> None:
        if not self._waiting or self.closing:
            return
        largest = pn.pn_link_remote_max_message_size(self.handle)
        while self._waiting and pn.pn_link_credit(self.handle) > 0:
            publication, data = self._waiting.popleft()
            if 0 < largest < len(data):  # sending it would cost its neighbours the link
                self._refused(publication, f"it has {len(data)} bytes, and the broker takes {largest}")
            else:
                self._sent.append((publication, self.transfer(data)))

    def close(self) -> None:
        if not (self.closing or self.reason):
            self.closing = True
            pn.pn_link_close(self.handle)

    def review(self) -> None:
        while self._sent:
            publication, delivery = self._sent[0]
            outcome = pn.pn_delivery_remote_state(delivery)
            if outcome in (0, pn.PN_RECEIVED) and not pn.pn_delivery_settled(delivery):
                return
            self._sent.popleft()
            if outcome == pn.PN_ACCEPTED:
                self._connection.conclude(publication)
            elif outcome == pn.PN_RELEASED:  # RabbitMQ's word for "no such queue"
                self._connection.missed(publication)
            else:
                reason = condition_text(pn.pn_disposition_condition(pn.pn_delivery_remote(delivery)))
                self._refused(publication, reason or "its queue may be full")
            pn.pn_delivery_settle(delivery)

    def on_end(self) -> None:
        for publication, _ in (*self._sent, *self._waiting):
            if self.reason.endswith(_NO_QUEUE):
                self._connection.missed(publication)
            else:
                self._refused(publication, self.reason)
        self._sent.clear()
        self._waiting.clear()

    def _refused(self, publication: Publication, reason: str) -> None:
        error = BrokerError(f"The broker refused a message for {publication.queue!r}: {reason}.")
        self._connection.conclude(publication, error)
