"""JSON bodies, read within a limit on nesting."""

import json
from collections.abc import Callable
from typing import Any

from docmill.wire.base import BadMessage


def load_object(body: bytes, max_depth: int, *, numbers: Callable[[str], object] | None = None) -> dict[str, Any]:
    """The JSON object in a body. `numbers` converts them, if given. Raises BadMessage."""
    try:
        value = json.loads(body, parse_int=numbers, parse_float=numbers, parse_constant=numbers)
    except RecursionError:
        raise too_deep(max_depth) from None
    except ValueError as error:
        raise BadMessage(f"The body is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise BadMessage("The body is JSON, but not an object.")
    if body.count(b"{") + body.count(b"[") > max_depth:
        check_depth(value, max_depth)
    return value


def check_depth(value: object, max_depth: int, max_members: float = float("inf")) -> None:
    """`max_members` is for YAML, whose aliases let a small text stand for a vast one."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(max_depth):
        if (max_members := max_members - sum(map(len, level))) < 0:
            raise BadMessage("The document is larger than max_message_bytes allows.", code="MESSAGE_TOO_LARGE")
        groups = (item.values() if isinstance(item, dict) else item for item in level)
        if not (level := [member for group in groups for member in group if isinstance(member, dict | list)]):
            return
    raise too_deep(max_depth)


def too_deep(max_depth: int) -> BadMessage:
    return BadMessage(
        f"The body is nested more than {max_depth} levels deep. Flatten it, or raise max_message_depth.",
        code="MESSAGE_TOO_DEEP",
    )
