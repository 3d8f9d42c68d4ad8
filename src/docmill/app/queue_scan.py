"""Visits each message of a queue once, on any broker, and loses nothing if it is interrupted.

Not every broker lets a client read without consuming, and each requeue counts against a limit on deliveries. So a
message that stays is republished behind the others, with a marker by which we recognize it when it returns.
"""

import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue

from docmill.brokers.base import Broker, Delivery, Message
from docmill.brokers.callbacks import publish_future
from docmill.core.queue_names import backlog_queue
from docmill.wire.base import SEEN, Outgoing, with_properties

_PREFETCH = 100
_MAX_UNCONFIRMED = _PREFETCH // 2  # The other half keeps deliveries coming while we wait for confirmations.
_IDLE_SECONDS = 2  # A queue that delivers nothing for this long is taken to be empty.
_CONFIRM_TIMEOUT_SECONDS = 30


def scan_queue(broker: Broker, queue: str, route: Callable[[Message], Outgoing | None]) -> int:
    """Publish each message where `route` says, or delete it for None. Return the number of messages visited."""
    depth = broker.depth(queue)  # It is None if the broker does not report depths.
    if depth == 0:
        return 0
    marker = uuid.uuid4().hex
    deliveries: SimpleQueue[Delivery] = SimpleQueue()
    unconfirmed: deque[tuple[Future[None], Delivery]] = deque()
    consumer = broker.consume(queue, deliveries.put, prefetch=_PREFETCH)

    def acknowledge_confirmed(leave: int) -> None:
        while len(unconfirmed) > leave:
            confirmation, delivery = unconfirmed.popleft()
            confirmation.result(_CONFIRM_TIMEOUT_SECONDS)
            delivery.ack()

    visited = 0
    try:
        while visited != depth:
            acknowledge_confirmed(leave=0 if deliveries.empty() else _MAX_UNCONFIRMED)
            try:
                delivery = deliveries.get(timeout=_IDLE_SECONDS)
            except Empty:
                break
            if delivery.message.properties.get(SEEN) == marker:
                if depth is None:
                    break
                delivery.park()  # Its priority let it overtake messages that we have not visited yet.
                continue
            visited += 1
            if outgoing := route(delivery.message):
                marked = with_properties(outgoing.message, {SEEN: marker})
                unconfirmed.append((publish_future(broker, outgoing.queue, marked), delivery))
            else:
                delivery.ack()
    finally:
        acknowledge_confirmed(leave=0)
        consumer.close()
    return visited


def restore_backlog(broker: Broker, input_queue: str) -> int:
    """Move an input queue's backlog to that queue, and return the number of messages moved."""
    return scan_queue(broker, backlog_queue(input_queue), lambda message: Outgoing(input_queue, message))
