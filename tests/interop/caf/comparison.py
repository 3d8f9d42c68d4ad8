"""Collects what a Java worker and docmill send for one task, in a form that can be compared."""

import json

from docmill.brokers.base import Message
from tests.wire.caf.in_process import deliver
from tests.wire.caf.messages import decoded, orders, task, tracking

POISON = task(
    {"document": orders("busy"), "customData": {"k": "v"}}, context={"k": "AA=="}, tracking=tracking(), priority=3
)
SAME_AS_JAVA = {
    "CAF_WORKER_PAUSED_QUEUE": "w-paused",
    "CAF_WORKER_FRIENDLY_NAME": "DocumentMessageProcessor",
    "DOCMILL_CAF_STATUS_HOSTS": "127.0.0.1",
}
OUTPUT_QUEUES = ("reports", "w-out", "w-failed", "w-reject", "w-paused", "other", "end")


def sent_by_java(queues):
    """All that the last worker has sent. It has one thread, so a marker comes after the rest."""
    queues.put("w-in", task({"document": orders("success:marker")}))
    queues.take("marker")
    sent = {}
    for queue in OUTPUT_QUEUES:
        for _ in range(queues.declare(queue).message_count):
            properties, body = queues.take(queue)
            sent.setdefault(queue, []).append(Message(body, content_type=properties.content_type))
    return sent


def comparable(sent):
    """Without ids, times, and the text of errors."""

    def blank(item):
        for key in ("failureStack", "failureTime", "lastStatusCheckTime"):
            if item.get(key):
                item[key] = "…"
        if item.get("failureId") in ("DW-GENERAL_FAILURE", "INVALID_TASK", "RESULT_EXCEPTION"):
            item["failureMessage"] = "…"
        if len(item.get("taskId", "")) == 36:
            item["taskId"] = "…"
        if isinstance(item.get("taskData"), str):
            item["taskData"] = "…"
        return item

    return {
        queue: [(each.content_type, json.loads(json.dumps(decoded(each.body)), object_hook=blank)) for each in held]
        for queue, held in sent.items()
    }


def sent_by_docmill(body, **options):
    return deliver(Message(body, content_type="text/plain"), **options, **SAME_AS_JAVA)
