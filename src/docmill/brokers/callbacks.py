"""Running callbacks on an adapter's thread, which must survive their errors."""

from collections.abc import Callable
from concurrent.futures import Future

import structlog

from docmill.brokers.base import Broker, Delivery, Message, OnEnd

log = structlog.get_logger()


def publish_future(broker: Broker, queue: str, message: Message) -> Future[None]:
    """Publish a message, and return a future for the broker's confirmation."""
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()  # A message that is on its way cannot be cancelled.
    broker.publish(queue, message, lambda error: future.set_exception(error) if error else future.set_result(None))
    return future


def call_on_end(on_end: OnEnd, error: BaseException | None) -> None:
    try:
        on_end(error)
    except Exception:
        log.exception("A publisher's callback failed")


def call_on_delivery(on_delivery: Callable[[Delivery], None], delivery: Delivery) -> None:
    try:
        on_delivery(delivery)
    except Exception:
        log.exception("A consumer failed on a message, which stays unacknowledged until the consumer closes")
