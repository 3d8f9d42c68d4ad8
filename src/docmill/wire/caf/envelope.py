"""Read and write the envelope (CAF's `TaskMessage`) that carries a payload in its `taskData`."""

import base64
import json
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from docmill.core.document import Data
from docmill.wire.base import BadMessage
from docmill.wire.caf import schema
from docmill.wire.json_body import load_object

CONTENT_TYPE = "text/plain"
NEW_TASK = "NEW_TASK"
RESULT_SUCCESS = "RESULT_SUCCESS"
RESULT_EXCEPTION = "RESULT_EXCEPTION"
INVALID_TASK = "INVALID_TASK"
UNREADABLE = "TASKMESSAGE_INVALID"

_validate = TypeAdapter[Any](schema.Envelope).validator.validate_python
_NO_TRACKING: Data = dict.fromkeys(schema.Tracking.__annotations__)


def read(body: bytes, max_depth: int) -> Data:
    """Parse an envelope. Its `taskData` is bytes in version 3, and JSON in version 4. Raises BadMessage."""
    try:
        envelope: Data = _validate(load_object(body, max_depth))
    except ValidationError as error:
        raise BadMessage(f"The task message is wrong {schema.describe_first_error(error)}", code=UNREADABLE) from None
    if isinstance(data := envelope.get("taskData"), str):
        try:
            envelope["taskData"] = schema.from_base64(data)
        except ValueError:
            raise BadMessage("The task message's taskData is text, but not base64.", code=UNREADABLE) from None
    if (tracking := envelope.get("tracking")) is not None:
        interval = tracking.get("statusCheckIntervalMillis") or 0
        envelope["tracking"] = _NO_TRACKING | tracking | {"statusCheckIntervalMillis": interval}
    return envelope


def write(
    task_id: str,
    classifier: str,
    api_version: int,
    payload: Data | str,
    status: str,
    *,
    to: str,
    inline: bool = False,
    context: Data | None = None,
    tracking: Data | None = None,
    source: Data | None = None,
    correlation_id: str | None = None,
) -> bytes:
    """Serialize an envelope. `inline` asks for version 4, which only a JSON payload can have."""
    data: Data | str
    if isinstance(payload, str):
        data = base64.b64encode(payload.encode(errors="backslashreplace")).decode()
    else:
        data = payload if inline else base64.b64encode(dump(payload)).decode()
    return dump(
        {
            "version": 3 if isinstance(data, str) else 4,
            "taskId": task_id,
            "taskClassifier": classifier,
            "taskApiVersion": api_version,
            "taskData": data,
            "taskStatus": status,
            "context": context or {},
            "to": to,
            "tracking": tracking,
            "sourceInfo": source,
            "priority": None,
            "correlationId": correlation_id,
        }
    )


def dump(value: object) -> bytes:
    try:
        return to_json(value)
    except PydanticSerializationError:  # A Java string may hold a lone surrogate, which must be escaped.
        return json.dumps(value, separators=(",", ":")).encode()


def same_queue(one: str | None, other: str | None) -> bool:
    """Compare two queue names as Java workers do, ignoring letter case."""
    return (one or "").lower() == (other or "").lower()
