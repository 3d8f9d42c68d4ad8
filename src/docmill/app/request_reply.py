"""Sends messages, and waits for their replies on a private queue, so that the consumers' queues are left alone."""

import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from queue import Empty, SimpleQueue

from docmill.brokers.base import Broker, Delivery, Message
from docmill.brokers.callbacks import publish_future
from docmill.core.errors import BrokerError, DocmillError
from docmill.core.queue_names import REPLY_PREFIX

_PREFETCH = 100


def send_requests(
    broker: Broker, queue: str, messages: Sequence[Message], *, timeout_seconds: float
) -> Iterator[tuple[int, Message]]:
    """Yield each message's index and reply as they arrive. Raises DocmillError if none arrives within the timeout."""
    token = uuid.uuid4().hex
    waiting: dict[object, int] = {f"{token}-{index}": index for index in range(len(messages))}
    events: SimpleQueue[Delivery | Future[None]] = SimpleQueue()
    broker.declare(queue)
    consumer = broker.consume(REPLY_PREFIX + token, events.put, prefetch=_PREFETCH)
    try:
        for correlation_id, message in zip(waiting, messages, strict=True):
            request = replace(message, reply_to=REPLY_PREFIX + token, correlation_id=correlation_id)
            publish_future(broker, queue, request).add_done_callback(events.put)
        while waiting:
            try:
                event = events.get(timeout=timeout_seconds)
            except Empty:
                raise DocmillError(
                    f"No reply came in {timeout_seconds:g} seconds for {len(waiting)} of {len(messages)} messages. "
                    f"They stay on the queue {queue!r}. Check that a service with the same settings is running."
                ) from None
            if isinstance(event, Delivery):
                event.ack()
                if (index := waiting.pop(event.message.correlation_id, None)) is not None:
                    yield index, event.message
            elif error := event.exception():
                raise BrokerError(f"Cannot send to the queue {queue!r}: {error}")
    finally:
        consumer.close()
