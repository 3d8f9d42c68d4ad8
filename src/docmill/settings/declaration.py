"""How a setting is declared: as a field of a plain dataclass, with its default, meaning and limits.

The loader validates these fields with pydantic. This module does not import pydantic, because the processes that
read files use the same dataclasses and must start quickly.
"""

import dataclasses
import re
from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import urlsplit

from docmill.core.queue_names import REPLY_PREFIX

MAX_PORT = 65535
MAX_SECONDS = 1_000_000  # Longer waits overflow some of the system's timers.
MAX_QUEUE_NAME_BYTES = 240  # AMQP allows 255, and we append suffixes such as ".backlog".

_PLAIN_URL = re.compile(r"[\w.~%/:\[\]-]+", re.ASCII)


def setting(default: Any, description: str, **limits: Any) -> Any:
    """Declare a setting. The limits are those of `pydantic.Field`, such as `gt` and `le`."""
    metadata = {"description": description, **limits}
    if callable(default):
        return dataclasses.field(default_factory=default, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def seconds(default: float, description: str) -> Any:
    """Declare a setting that is a time limit or an interval."""
    return setting(default, description, gt=0, le=MAX_SECONDS, allow_inf_nan=False)


class Convert:
    """An annotation whose function gets the value as it was written, before its type is checked."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema  # See the module's docstring.

        return core_schema.no_info_before_validator_function(self.function, handler(source))


class Check:
    """An annotation whose function gets the typed value, and returns it or raises ValueError with the fix."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema  # See the module's docstring.

        return core_schema.no_info_after_validator_function(self.function, handler(source))


def _lower_case(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _check_queue_name(name: str) -> str:
    if name[:1] in "\"'" or " #" in name or not name.isprintable():
        raise ValueError("write the queue's name alone, with no quotes, comment or control character")
    if name.startswith(REPLY_PREFIX) or len(name.encode()) > MAX_QUEUE_NAME_BYTES:
        raise ValueError(
            f"a queue's name has at most {MAX_QUEUE_NAME_BYTES} bytes, and does not begin with {REPLY_PREFIX}"
        )
    return name


def check_http_url(url: str) -> str:
    """Accept the base address of a service. A login is refused, because errors and logs show this URL."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and _PLAIN_URL.fullmatch(url):
            return url
    except ValueError:
        pass
    raise ValueError("write http://host[:port][/path] or the same with https, with no login, query or space")


ANY_CASE = Convert(_lower_case)
QueueName = Annotated[str, Check(_check_queue_name)]
