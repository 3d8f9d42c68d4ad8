import json
import uuid

import pytest

from docmill.brokers.base import Message
from tests.wire.caf.in_process import changes, deliver, replies_to, reply_to_task, set_up
from tests.wire.caf.messages import decoded, orders, task, tracking

RETRY = "x-caf-worker-retry"
SCRIPTS = [{"name": "workflow.js", "engine": "GRAAL_JS", "storageRef": "key"}]


def log(*entries):
    return {"document": {"subdocuments": [{"reference": "a"}]}, "changeLog": [{"changes": list(entries)}]}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"not JSON", "not JSON"),
        (b"[]", "not an object"),
        (b"\xff", "not JSON"),
        (b"[" * 100_000, "levels deep"),
        (task({}, taskId=None), "taskId"),
        (task({}, taskData="no base64!"), "not base64"),
        (task({}, taskApiVersion="one"), "taskApiVersion"),
        (task({}, context={"k": "?"}), "context.k"),
        (task({}, to="x" * 256), "cannot name a queue"),
        (task({}, to="amq.topic"), "cannot name a queue"),
        (task({}, tracking=tracking(trackingPipe="a\0")), "cannot name a queue"),
        (task({}, tracking=tracking(lastStatusCheckTime="noon")), "lastStatusCheckTime"),
    ],
    ids=range(12),
)
def test_an_unreadable_envelope_goes_to_the_reject_queue_whole(body, cause):
    ((queue, (message,)),) = deliver(body).items()
    assert (queue, message.body) == ("w-reject", body)
    assert message.properties["x-caf-worker-rejected"] == "TASKMESSAGE_INVALID"
    assert cause in message.properties["docmillReason"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (task({}, taskClassifier="Other", taskApiVersion=7), "'Other'"),
        (task(b"text"), "not JSON"),
        (task(None, version=4), "valid dictionary"),
        (task({"entities": []}), "'entities'"),
        (task({"document": {}}, taskClassifier="DocumentWorker"), "'document'"),
        (task({"document": {"fields": {"F": [{"encoding": "local_ref"}]}}}), "document.fields.F.0.encoding"),
        (task({"document": {"fields": {"F": "secret"}}}), "document.fields.F"),
        (task(log({"renameField": {}})), "renameField"),
        (task(log({"removeSubdocument": {"index": 1}})), "subdocument 1"),
        (task(log({"updateSubdocument": {"index": -1}})), "subdocument -1"),
        (task(log({"removeSubdocument": {"index": 0, "reference": "b"}})), "to be 'b'"),
        (task({"scripts": [{"name": "a.js", "script": "1", "url": "file:a"}]}), "exactly one of"),
        (task({"scripts": SCRIPTS}), "SCRIPTS_NOT_SUPPORTED: The task carries scripts ('workflow.js')"),
        (task(b'{"document":' + b'{"subdocuments":[' * 60 + b"]}" * 60 + b"}"), "max_message_depth"),
    ],
    ids=range(14),
)
def test_an_invalid_task_is_replied_to_and_kept(body, cause):
    queues = deliver(body)
    request = json.loads(body)
    assert {name: len(held) for name, held in queues.items()} == {"w-failed": 1, "w-reject": 1}
    reply = decoded(queues["w-failed"][0].body)
    assert (reply["taskStatus"], reply["version"]) == ("INVALID_TASK", 3)
    assert all(reply[name] == request[name] for name in ("taskId", "taskClassifier", "taskApiVersion"))
    assert cause in reply["taskData"]
    assert "secret" not in reply["taskData"]
    assert queues["w-reject"][0].body == body


def test_scripts_are_passed_on_if_a_setting_says_so():
    reply = reply_to_task(task({"scripts": SCRIPTS}), DOCMILL_CAF_SCRIPTS="pass")
    assert (reply["to"], reply["taskApiVersion"], reply["taskData"]["scripts"]) == ("w-out", 3, SCRIPTS)


def test_a_task_from_the_future_is_counted_and_then_rejected():
    queues = deliver(task({}, taskApiVersion=4))
    assert decoded(queues["w-failed"][0].body)["taskStatus"] == "INVALID_TASK"
    (rejected,) = queues["w-reject"]
    assert (rejected.properties[RETRY], rejected.properties["docmillErrorCode"]) == ("2", "TASK_VERSION_TOO_NEW")


@pytest.mark.parametrize(("before", "after"), [({}, "1"), ({RETRY: "1"}, "2"), ({RETRY: 1}, "2"), ({RETRY: "x"}, "1")])
def test_a_retry_goes_to_the_retry_queue_with_its_count_as_text(before, after):
    body = task({"document": orders("busy")})
    ((queue, (message,)),) = deliver(Message(body, before), CAF_WORKER_RETRY_QUEUE="later").items()
    assert (queue, message.body, message.properties[RETRY]) == ("later", body, after)


def test_poison_is_replied_to_as_java_does_and_can_be_replayed():
    payload = {"document": orders("add:A:1", "busy"), "customData": {"k": "v"}}
    body = task(payload, context={"k": "AA=="}, tracking=tracking(trackingPipe=None), priority=2)
    queues = deliver(body, CAF_WORKER_FRIENDLY_NAME="Lookup")
    failure = {"failureId": "DW-PROCESSING_FAILED", "failureMessage": "Lookup max processing attempts exceeded."}
    assert changes(decoded(queues["w-failed"][0].body)) == [{"addFailure": failure}]

    (message,) = queues["w-reject"]
    copy = decoded(message.body)
    fresh = {"taskId": str(uuid.UUID(copy["taskId"])), "taskStatus": "RESULT_EXCEPTION", "context": {}}
    assert copy == decoded(body) | fresh | {"to": "w-reject", "priority": None}
    assert (message.properties["docmillErrorCode"], message.properties[RETRY]) == ("RETRY_LIMIT", "2")
    assert "Busy." in message.properties["docmillReason"]

    queue, replayed = set_up()[1].replay(message)
    assert (queue, json.loads(replayed.body), replayed.properties) == ("w-in", json.loads(body), {})


def test_a_poison_fields_task_is_replied_to_in_text():
    (reply,) = replies_to(task(orders("busy"), taskClassifier="DocumentWorker"))["w-failed"]
    assert (reply["taskStatus"], reply["taskData"]) == ("RESULT_EXCEPTION", "w max processing attempts exceeded.")


def test_poison_whose_context_fits_no_header_is_kept_as_it_is():
    body = task({"document": orders("busy")}, context={"k": "AAAA" * 50_000})
    (message,) = deliver(body)["w-reject"]
    assert message.body == body
    assert len(repr(message.properties)) < 2000


def test_a_java_workers_copy_is_replayed_for_this_worker_not_forwarded_back():
    _, replayed = set_up()[1].replay(Message(task({}, to="w-reject", taskStatus="RESULT_EXCEPTION")))
    assert reply_to_task(replayed)["to"] == "w-out"


def test_an_unreadable_message_is_replayed_as_it_was():
    (message,) = deliver(b"\xff")["w-reject"]
    assert set_up()[1].replay(message) == ("w-in", Message(b"\xff"))


def test_restarts_spend_no_retries():
    wire = set_up()[1]
    message = Message(task({}), {"x-delivery-count": 15, "docmillRedeliveries": 15})
    assert wire.retries(message) == 0
    assert reply_to_task(message)["to"] == "w-out"
