"""Copy a poison task for the reject queue, and restore the task from such a copy."""

import json
import uuid
from contextlib import suppress
from dataclasses import replace

from docmill.brokers.base import Message
from docmill.core.document import Data
from docmill.wire.base import BadMessage
from docmill.wire.caf.envelope import NEW_TASK, RESULT_EXCEPTION, dump, same_queue
from docmill.wire.json_body import load_object

ORIGINAL = "docmillOriginal"
_MAX_ORIGINAL_BYTES = 16_000  # All headers must fit in one frame of the protocol.


def poison_copy(message: Message, reject_queue: str, max_depth: int) -> Message:
    """Make the copy that Java workers make, and keep the members that it replaces in a header.

    If they do not fit there, the message stays as it is, so that nothing is lost.
    """
    envelope = load_object(message.body, max_depth)
    new: Data = {
        "taskId": str(uuid.uuid4()),
        "taskStatus": RESULT_EXCEPTION,
        "context": {},
        "to": reject_queue,
        "priority": None,
    }
    original = json.dumps({name: envelope.get(name) for name in new}, separators=(",", ":"))
    if len(original) > _MAX_ORIGINAL_BYTES:
        return message
    return replace(message, body=dump(envelope | new), properties={**message.properties, ORIGINAL: original})


def original_body(message: Message, reject_queue: str, input_queue: str, max_depth: int) -> bytes:
    """Restore the task from its copy on the reject queue. A Java worker's copy has lost its id and context."""
    with suppress(BadMessage):
        envelope = load_object(message.body, max_depth)
        if isinstance(to := envelope.get("to"), str) and same_queue(to, reject_queue):
            envelope |= {"taskStatus": NEW_TASK, "to": input_queue}
            if isinstance(original := message.properties.get(ORIGINAL), str):
                envelope |= load_object(original.encode(errors="replace"), max_depth)
            return dump(envelope)
    return message.body
