"""Send a CAF task and read its reply, as `docmill submit` and `docmill try` do."""

import uuid
from collections.abc import Mapping, Sequence

from docmill.brokers.base import Message
from docmill.core.document import Data
from docmill.wire.base import ERROR_CODE, BadMessage, RuntimeFailure
from docmill.wire.caf import envelope, payloads
from docmill.wire.json_body import load_object


def request(document: Data, custom_data: Mapping[str, str], queue: str, scripts: Sequence[Data] = ()) -> Message:
    """Make a `DocumentWorkerTask` for the worker on that queue."""
    optional = {"customData": dict(custom_data), "scripts": list(scripts)}
    return request_with({"document": document} | {name: value for name, value in optional.items() if value}, queue)


def request_with(payload: Data, queue: str) -> Message:
    version = payloads.API_VERSION_WITH_SCRIPTS if payload.get("scripts") else 1
    body = envelope.write(str(uuid.uuid4()), payloads.DOCUMENT_TASK, version, payload, envelope.NEW_TASK, to=queue)
    return Message(body, content_type=envelope.CONTENT_TYPE)


def payload_of_reply(message: Message, max_depth: int) -> Data:
    """An error reply becomes a payload whose change log has that failure. Raises BadMessage."""
    reply = load_object(message.body, max_depth)
    data = envelope.read(message.body, max_depth).get("taskData")
    if (status := reply.get("taskStatus")) != envelope.RESULT_SUCCESS:
        text = data.decode(errors="replace") if isinstance(data, bytes) else ""
        failure = RuntimeFailure(str(message.properties.get(ERROR_CODE, status)), text)
        return {"changeLog": [{"changes": [failure.as_change()]}]}
    try:
        return payloads.validate(
            payloads.DOCUMENT_TASK, load_object(data, max_depth) if isinstance(data, bytes) else data
        )
    except payloads.PayloadError as error:
        raise BadMessage(str(error)) from None


def changes_in_reply(message: Message, max_depth: int) -> list[Data]:
    """Return the changes in the reply to a `request`. Raises BadMessage."""
    log = payload_of_reply(message, max_depth).get("changeLog") or ()
    return [change for entry in log for change in entry.get("changes") or ()]
