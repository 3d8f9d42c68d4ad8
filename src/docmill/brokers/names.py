"""Which queue names every broker can take."""

import re

from docmill.core.errors import BrokerError, QueueGoneError
from docmill.core.queue_names import REPLY_PREFIX

_MAX_BYTES = 255
# A reply queue's name comes from a message, and to ActiveMQ "a,b" and "a::b" name other queues.
_REPLY_NAME = re.compile(rf"[A-Za-z0-9._-]{{1,{_MAX_BYTES}}}")


def is_reply(queue: str) -> bool:
    return queue.startswith(REPLY_PREFIX)


def check_name(queue: str) -> None:
    if is_reply(queue):
        if not _REPLY_NAME.fullmatch(queue):
            raise QueueGoneError(
                f"No reply queue can be named {queue[:_MAX_BYTES]!r}. Use letters, digits, dots, - and _."
            )
    elif not (queue and queue.isprintable() and len(queue.encode()) <= _MAX_BYTES):
        raise BrokerError(
            f"No queue can be named {queue[:_MAX_BYTES]!r}. Use 1 to {_MAX_BYTES} bytes of printable characters."
        )


def queue_gone_error(queue: str) -> QueueGoneError:
    return QueueGoneError(f"The reply queue {queue!r} is gone: nobody waits on it any more.")
