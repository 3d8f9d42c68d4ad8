"""CAF messages, written and read without our wire."""

import base64
import json
from contextlib import suppress


def task(payload, *, version=3, **members):
    """A task message's body. A payload of bytes is taken as it is."""
    if version == 3:
        payload = base64.b64encode(payload if isinstance(payload, bytes) else json.dumps(payload).encode()).decode()
    envelope = {
        "version": version,
        "taskId": "t7",
        "taskClassifier": "DocumentWorkerTask",
        "taskApiVersion": 1,
        "taskData": payload,
        "taskStatus": "NEW_TASK",
        "context": {},
        "to": "w-in",
        "tracking": None,
        "sourceInfo": None,
        "priority": None,
        "correlationId": "c1",
    }
    return json.dumps(envelope | members).encode()


def decoded(body):
    """An envelope, with its taskData as JSON, or as text if it is none."""
    envelope = json.loads(body)
    if isinstance(envelope["taskData"], str):
        envelope["taskData"] = base64.b64decode(envelope["taskData"], validate=True).decode()
        with suppress(ValueError):
            envelope["taskData"] = json.loads(envelope["taskData"])
    return envelope


def values(*texts):
    return [{"data": text} for text in texts]


def orders(*texts, **members):
    """A document for the FollowsOrders worker."""
    return {**members, "fields": {"DO": values(*texts), **members.get("fields", {})}}


def tracking(**members):
    return {
        "jobTaskId": "job9.2",
        "lastStatusCheckTime": None,
        "statusCheckIntervalMillis": 0,
        "statusCheckUrl": None,
        "trackingPipe": "reports",
        "trackTo": "end",
    } | members
