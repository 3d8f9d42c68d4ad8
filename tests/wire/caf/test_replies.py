import json

import pytest

from docmill import Chain, DocumentWorker
from docmill.brokers.base import Message
from docmill.core.document import apply_changes
from docmill.wire.base import Outcome, RuntimeFailure
from docmill.wire.caf import client
from tests.wire.caf.in_process import changes, deliver, replies_to, reply_to_task, set_up
from tests.wire.caf.messages import decoded, orders, task, values
from tests.wire.caf.workers import FollowsOrders, Lookup


def fields_task(payload, **members):
    return task(payload, taskClassifier="DocumentWorker", **members)


def seen(payload):
    """The document that a worker is given."""
    return apply_changes(set_up()[1].decode(Message(task(payload))).document, ())


def test_a_reply_keeps_the_request_and_adds_one_log_entry():
    document = orders("add:LANG:fr", reference="a.txt")
    log = [{"name": "earlier:1"}]
    payload = {"document": document, "changeLog": log, "customData": {"tenantId": "a"}}
    body = task(payload, context={"k": "AA=="}, priority=4, taskStatus="RESULT_SUCCESS", taskApiVersion=2, novel=1)
    (message,) = deliver(Message(body, {"x-caf-worker-retry": "1"}, priority=4))["w-out"]
    assert (message.content_type, message.priority, message.properties) == ("text/plain", None, {})
    assert decoded(message.body) == {
        "version": 3,
        "taskId": "t7",
        "taskClassifier": "DocumentWorkerTask",
        "taskApiVersion": 1,
        "taskData": {
            "document": document,
            "changeLog": [*log, {"name": "w:1.0", "changes": [{"addFields": {"LANG": values("fr")}}]}],
        },
        "taskStatus": "RESULT_SUCCESS",
        "context": {"k": "AA=="},
        "to": "w-out",
        "tracking": None,
        "sourceInfo": {"name": "w", "version": "1.0"},
        "priority": None,
        "correlationId": "c1",
    }


@pytest.mark.parametrize(("version", "kind"), [(3, str), (4, dict)])
def test_a_reply_has_the_form_of_the_task_data_whatever_version_is_claimed(version, kind):
    body = json.dumps(json.loads(task({}, version=version)) | {"version": 7 - version}).encode()
    reply = json.loads(deliver(body)["w-out"][0].body)
    assert (reply["version"], type(reply["taskData"])) == (version, kind)


def test_an_error_in_plain_text_goes_as_version_3():
    reply = reply_to_task(fields_task(orders("boom"), version=4))
    assert (reply["version"], reply["taskStatus"], reply["to"]) == (3, "RESULT_EXCEPTION", "w-failed")
    assert "ValueError: boom" in reply["taskData"]


A, B, C = ({"reference": name} for name in "abc")
FAILED = {"failureId": "X"}


@pytest.mark.parametrize(
    ("change", "changed"),
    [
        ({"setReference": {"value": "new"}}, {"reference": "new"}),
        ({"addFields": {"F": values("2")}}, {"fields": {"F": values("1", "2")}}),
        ({"setFields": {"F": values("2")}}, {"fields": {"F": values("2")}}),
        ({"setFields": {"F": None}}, {"fields": {}}),
        ({"removeFields": ["F", "ABSENT"]}, {"fields": {}}),
        ({"addFailure": {"failureId": "Y"}}, {"failures": [FAILED, {"failureId": "Y"}]}),
        ({"setFailures": []}, {"failures": []}),
        ({"addSubdocument": C}, {"subdocuments": [A, B, C]}),
        ({"insertSubdocument": {"index": 1, "subdocument": C}}, {"subdocuments": [A, C, B]}),
        ({"updateSubdocument": {"index": 1, "changes": [{"setReference": {"value": "c"}}]}}, {"subdocuments": [A, C]}),
        ({"removeSubdocument": {"index": 0, "reference": "a"}}, {"subdocuments": [B]}),
        ({"setFields": {"F": values("3")}, "addFields": {"F": values("2")}}, {"fields": {"F": values("3")}}),
    ],
)
def test_the_worker_sees_the_log_replayed(change, changed):
    document = {"fields": {"F": values("1")}, "failures": [FAILED], "subdocuments": [A, B]}
    expected = {name: member for name, member in (document | changed).items() if member}
    assert seen({"document": document, "changeLog": [{"name": "x", "changes": [change]}]}) == expected


def test_scalars_are_text_and_nulls_are_left_out():
    body = b'{"document":{"reference":7,"failures":null,'
    body += b'"fields":{"fields":[{"data":1.50,"encoding":null},{"data":true}]}},'
    body += b'"changeLog":[{"name":null,"changes":[{"setFields":{"B":null}}]}],"customData":{"a":null},"scripts":null}'
    assert reply_to_task(b"\xef\xbb\xbf " + task(b"\xef\xbb\xbf" + body, context=None, taskId=7) + b"\r\n")[
        "taskData"
    ] == {
        "document": {"reference": "7", "fields": {"fields": values("1.50", "true")}},
        "changeLog": [{"changes": [{"setFields": {"B": None}}]}, {"name": "w:1.0"}],
    }


@pytest.mark.parametrize("version", [3, 4])
def test_a_lone_surrogate_from_java_passes_through(version):
    document = orders("copy:F:G", fields={"F": values("a\ud83d"), "\ud83d": values("é😀")})
    reply = reply_to_task(task({"document": document, "customData": {"\ud83d": "\ud83d"}}, version=version))
    assert reply["taskData"]["document"] == document
    assert changes(reply) == [{"addFields": {"G": values("a\ud83d")}}]


@pytest.mark.parametrize(
    ("document", "queue"),
    [
        (orders(failures=[FAILED]), "w-out"),
        (orders("clear-failures", failures=[FAILED]), "w-out"),
        (orders("fail:ID:why"), "w-failed"),
        ({"subdocuments": [{"subdocuments": [orders("fail:ID:why")]}]}, "w-failed"),
        (orders("success:good", "failure:bad"), "good"),
        (orders("success:good", "failure:bad", "fail:ID:why"), "bad"),
        (orders("failure:bad", "boom"), "bad"),
    ],
)
def test_only_this_workers_failures_choose_the_failure_queue(document, queue):
    reply = reply_to_task(task({"document": document}))
    assert (reply["to"], reply["taskStatus"]) == (queue, "RESULT_SUCCESS")


def test_failures_go_to_the_output_queue_by_default():
    reply = reply_to_task(
        task({"document": orders("fail:ID:why")}), CAF_WORKER_FAILURE_QUEUE="", DOCMILL_OUTPUT_QUEUE="next"
    )
    assert reply["to"] == "next"


def test_a_disabled_queue_gets_no_reply():
    assert replies_to(task({"document": orders("disable-queue")})) == {}


def test_only_the_responses_custom_data_travels_on():
    reply = reply_to_task(task({"document": orders("custom:k:v"), "customData": {"tenantId": "a"}}))
    assert reply["taskData"]["customData"] == {"k": "v"}


def test_the_tenant_comes_from_the_custom_data():
    assert set_up()[1].decode(Message(task({"customData": {"tenantId": "a"}}))).tenant == "a"


def test_an_exception_is_a_general_failure_that_keeps_the_edits():
    edit, failure = changes(reply_to_task(task({"document": orders("add:A:1", "boom")})))
    assert edit == {"addFields": {"A": values("1")}}
    assert failure["addFailure"]["failureId"] == "DW-GENERAL_FAILURE"
    assert "ValueError: boom" in failure["addFailure"]["failureStack"]


def test_a_queue_that_cannot_exist_fails_the_document():
    reply = reply_to_task(task({"document": orders("success:amq.direct")}))
    assert reply["to"] == "w-failed"
    assert "cannot name a queue" in changes(reply)[0]["addFailure"]["failureMessage"]


def test_a_time_limit_keeps_its_own_words():
    wire = set_up()[1]
    message = Message(task({}))
    ((queue, reply),) = wire.encode(
        message, wire.decode(message), Outcome(failure=RuntimeFailure("DOCUMENT_TIMEOUT", "Slow."))
    )
    assert (queue, reply.properties) == ("w-failed", {"docmillErrorCode": "DOCUMENT_TIMEOUT"})
    assert changes(decoded(reply.body)) == [
        {"addFailure": {"failureId": "DW-PROCESSING_FAILED", "failureMessage": "Slow."}}
    ]


def test_failures_can_be_reported_as_an_exception():
    reply = reply_to_task(
        task({"document": orders("fail:A:one", "fail:B:two")}), DOCMILL_CAF_EXCEPTION_ON_FAILURE="true"
    )
    assert (reply["taskClassifier"], reply["taskStatus"]) == ("DocumentWorkerException", "RESULT_EXCEPTION")
    assert (reply["to"], reply["taskData"]) == ("w-failed", "A: one\nB: two")


def test_a_fields_task_gets_field_changes():
    reply = reply_to_task(fields_task(orders("add:A:1", "set:B:2", "clear:C", "fail:ID:why")))
    assert (reply["taskClassifier"], reply["to"]) == ("DocumentWorker", "w-failed")
    assert reply["taskData"] == {
        "fieldChanges": {
            "A": {"action": "add", "values": values("1")},
            "B": {"action": "replace", "values": values("2")},
            "C": {"action": "replace", "values": []},
        },
        "failures": [{"failureId": "ID", "failureMessage": "why"}],
    }
    assert reply_to_task(fields_task({}))["taskData"] == {}


def test_a_chains_changes_to_one_field_are_merged_for_a_fields_task():
    class Append(DocumentWorker):
        def process_document(self, document):
            document.field("A").add("2")
            document.field("B").add("2")

    reply = reply_to_task(fields_task(orders("set:A:1", "add:B:1")), worker=Chain(FollowsOrders, Append))
    assert reply["taskData"]["fieldChanges"] == {
        "A": {"action": "replace", "values": values("1", "2")},
        "B": {"action": "add", "values": values("1", "2")},
    }


@pytest.mark.parametrize("order", ["reference:new", "child:c", "custom:k:v"])
def test_a_fields_task_cannot_carry_more(order):
    reply = reply_to_task(fields_task(orders(order)))
    assert (reply["taskStatus"], reply["to"]) == ("RESULT_EXCEPTION", "w-failed")
    assert "Send a DocumentWorkerTask" in reply["taskData"]


def test_an_invalid_task_is_replied_to_alone_and_the_batch_goes_on():
    good = task({"document": {}, "customData": {"count": "yes"}})
    queues = replies_to(good, task({"nonsense": 1}), good, worker=Lookup)
    assert [changes(reply)[-1] for reply in queues["w-out"]] == [{"setFields": {"BATCH": values("2")}}] * 2
    assert [reply["taskStatus"] for reply in queues["w-failed"]] == ["INVALID_TASK"]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (orders("add:A:1", "disable-queue"), {"addFields": {"A": values("1")}}),
        (
            {"colour": "red"},
            {
                "addFailure": {
                    "failureId": "INVALID_TASK",
                    "failureMessage": "The payload is wrong at 'document.colour': No such key is known.",
                }
            },
        ),
    ],
)
def test_whoever_submits_gets_the_reply(document, expected):
    wire = set_up()[1]
    request = client.request(document, {"k": "v"}, "w-in")
    queues = deliver(Message(request.body, correlation_id="17", reply_to="docmill.reply.me"))
    (reply,) = queues.pop("docmill.reply.me")
    assert reply.correlation_id == "17"
    assert client.changes_in_reply(reply, 100) == [expected]
    assert set(queues) <= {wire.dead_letter_queue}
