"""Send a CAF task and read its reply, as `docmill submit` does."""

import uuid
from collections.abc import Mapping

from docmill.brokers.base import Message
from docmill.core.document import Data
from docmill.wire.base import ERROR_CODE, BadMessage, RuntimeFailure
from docmill.wire.caf import envelope, payloads
from docmill.wire.json_body import load_object


def request(document: Data, custom_data: Mapping[str, str], queue: str) -> Message:
    """Make a `DocumentWorkerTask` for the worker on that queue."""
    payload = {"document": document} | ({"customData": dict(custom_data)} if custom_data else {})
    body = envelope.write(str(uuid.uuid4()), payloads.DOCUMENT_TASK, 1, payload, envelope.NEW_TASK, to=queue)
    return Message(body, content_type=envelope.CONTENT_TYPE)


def changes_in_reply(message: Message, max_depth: int) -> list[Data]:
    """Return the changes in the reply to a `request`. An error reply becomes a failure. Raises BadMessage."""
    reply = load_object(message.body, max_depth)
    data = envelope.read(message.body, max_depth).get("taskData")
    if (status := reply.get("taskStatus")) != envelope.RESULT_SUCCESS:
        text = data.decode(errors="replace") if isinstance(data, bytes) else ""
        return [RuntimeFailure(str(message.properties.get(ERROR_CODE, status)), text).as_change()]
    try:
        result = payloads.validate(
            payloads.DOCUMENT_TASK, load_object(data, max_depth) if isinstance(data, bytes) else data
        )
    except payloads.PayloadError as error:
        raise BadMessage(str(error)) from None
    return [change for entry in result.get("changeLog") or () for change in entry.get("changes") or ()]
