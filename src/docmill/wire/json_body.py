"""Parse a message's JSON body, with a limit on its nesting."""

import gc
import json
from collections.abc import Callable
from functools import cache
from typing import Any

from docmill.wire.base import BadMessage

# A change to a subdocument is nested this many times as deeply as the subdocument itself, at most.
CHANGE_DEPTH_FACTOR = 3


def load_object(body: bytes, max_depth: int, *, numbers: Callable[[str], object] | None = None) -> dict[str, Any]:
    """Parse a body that must be a JSON object. `numbers` converts the text of each number. Raises BadMessage."""
    try:
        value = json.loads(body, cls=_decoder, numbers=numbers)  # type: ignore[arg-type]
    except RecursionError:
        raise too_deep(max_depth) from None
    except ValueError as error:
        raise BadMessage(f"The body is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise BadMessage("The body is JSON, but not an object.")
    level = [value]
    for _ in range(max_depth):
        # This collects the members of every list and object on one level, without a loop in Python.
        if not (level := gc.get_referents(*level)):
            return value
    if any(isinstance(member, dict | list) for member in level):
        raise too_deep(max_depth)
    return value


@cache
def _decoder(numbers: Callable[[str], object] | None) -> json.JSONDecoder:
    """Decoders are cached, because making one costs as much as parsing a small body."""
    return json.JSONDecoder(parse_int=numbers, parse_float=numbers, parse_constant=numbers)


def too_deep(max_depth: int) -> BadMessage:
    return BadMessage(
        f"The body is nested more than {max_depth} levels deep. Flatten it, or raise max_message_depth.",
        code="MESSAGE_TOO_DEEP",
    )
