"""Calling the caller's code from an adapter's thread, which has to outlive it."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import structlog

from docmill.brokers.base import Delivery, OnEnd

log = structlog.get_logger()


def promise() -> Future[Any]:
    """Return a future that cannot be cancelled: a message on its way cannot be called back."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future


def tell_end(on_end: OnEnd, error: BaseException | None) -> None:
    try:
        on_end(error)
    except Exception:
        log.exception("A publisher failed on hearing of its message's end")


def hand_over(on_delivery: Callable[[Delivery], None], delivery: Delivery) -> None:
    try:
        on_delivery(delivery)
    except Exception:
        log.exception("A consumer failed on a message, which stays unsettled until the consumer closes")
