"""The link that publishes to one queue."""

from collections import deque

import cproton as pn

from docmill.brokers.amqp.links import Handle, Link, Session, condition_text
from docmill.brokers.network.connection import Connection, OutgoingMessage
from docmill.core.errors import BrokerError, MessageTooLargeError

_NO_OUTCOME = 0
_NO_QUEUE = ("(amqp:not-found)", "(amqp:resource-deleted)")


class Sender(Link):
    """Sends messages as link credit allows, and reports the broker's outcome for each."""

    def __init__(self, connection: Connection, session: Session, address: str) -> None:
        super().__init__(session, address, sends=True)
        self._connection = connection
        self._waiting: deque[tuple[OutgoingMessage, bytes]] = deque()
        self._sent: deque[tuple[OutgoingMessage, Handle]] = deque()
        self.closing = False
        self.open_to_queue()

    @property
    def idle(self) -> bool:
        return not (self._waiting or self._sent)

    def send(self, outgoing: OutgoingMessage, data: bytes) -> None:
        self._waiting.append((outgoing, data))

    def flush(self) -> None:
        if not self._waiting or self.closing:
            return
        size_limit = pn.pn_link_remote_max_message_size(self.handle)
        while self._waiting and pn.pn_link_credit(self.handle) > 0:
            outgoing, data = self._waiting.popleft()
            if 0 < size_limit < len(data):  # Sending it would close the link, and fail the other messages too.
                error = MessageTooLargeError(f"The message has {len(data)} bytes, and the broker takes {size_limit}.")
                self._connection.finish(outgoing, error)
            else:
                self._sent.append((outgoing, self.transfer(data)))

    def close(self) -> None:
        if not (self.closing or self.close_reason):
            self.closing = True
            pn.pn_link_close(self.handle)

    def process_input(self) -> None:
        while self._sent:
            outgoing, delivery = self._sent[0]
            outcome = pn.pn_delivery_remote_state(delivery)
            if outcome in (_NO_OUTCOME, pn.PN_RECEIVED) and not pn.pn_delivery_settled(delivery):
                return
            self._sent.popleft()
            if outcome == pn.PN_ACCEPTED:
                self._connection.finish(outgoing)
            elif outcome == pn.PN_RELEASED:  # This is how RabbitMQ says that there is no such queue.
                self._connection.on_unroutable(outgoing)
            else:
                reason = condition_text(pn.pn_disposition_condition(pn.pn_delivery_remote(delivery)))
                self._fail(outgoing, reason or "its queue may be full")
            pn.pn_delivery_settle(delivery)

    def on_closed(self) -> None:
        for outgoing, _ in (*self._sent, *self._waiting):
            if self.close_reason.endswith(_NO_QUEUE):
                self._connection.on_unroutable(outgoing)
            else:
                self._fail(outgoing, self.close_reason)
        self._sent.clear()
        self._waiting.clear()

    def _fail(self, outgoing: OutgoingMessage, reason: str) -> None:
        error = BrokerError(f"The broker refused a message for {outgoing.queue!r}: {reason}.")
        self._connection.finish(outgoing, error)
