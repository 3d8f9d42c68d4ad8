"""Sends messages, and waits for their answers on a private queue, so that the consumers' queues are left alone."""

import queue as queues
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace

from docmill.brokers.base import Broker, Delivery, Message
from docmill.brokers.callbacks import publish_future
from docmill.core.errors import BrokerError, DocmillError
from docmill.core.queue_names import REPLY_PREFIX


def exchange(
    broker: Broker, queue: str, messages: Sequence[Message], *, timeout_seconds: float
) -> Iterator[tuple[int, Message]]:
    """Each message's index with its answer, as they come. Raises DocmillError after that long a silence."""
    token = uuid.uuid4().hex
    waiting: dict[object, int] = {f"{token}-{index}": index for index in range(len(messages))}
    events: queues.SimpleQueue[Delivery | Future[None]] = queues.SimpleQueue()
    broker.declare(queue)
    consumer = broker.consume(REPLY_PREFIX + token, events.put, prefetch=100)
    try:
        for key, message in zip(waiting, messages, strict=True):
            asking = replace(message, reply_to=REPLY_PREFIX + token, correlation_id=key)
            publish_future(broker, queue, asking).add_done_callback(events.put)
        while waiting:
            try:
                event = events.get(timeout=timeout_seconds)
            except queues.Empty:
                raise DocmillError(
                    f"No answer came in {timeout_seconds:g} seconds for {len(waiting)} of {len(messages)} messages. "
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
