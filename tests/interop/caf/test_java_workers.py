"""docmill between two real Java workers, and beside one that gets the same tasks."""

import pytest

from docmill.core.document import apply_changes
from docmill.stores.datastore import FileDataStore
from tests.interop.caf.comparison import POISON, comparable, sent_by_docmill, sent_by_java
from tests.wire.caf.in_process import set_up
from tests.wire.caf.messages import decoded, orders, task, tracking, values
from tests.wire.caf.peers import get, job_service

pytestmark = pytest.mark.interop

FAMILY = orders(
    "reference:new",
    "clear:GONE",
    "add:F:é😀",
    "set:G:1",
    "bytes:H:ÿ",
    "child:born:x",
    reference="root",
    fields={"F": values("0"), "G": values("0")},
    subdocuments=[
        orders("delete", reference="a"),
        {"reference": "b", "subdocuments": [orders("add:F:1")]},
        orders("set:F:2"),
    ],
)
LOG = [
    {"addSubdocument": orders("copy:F:SEEN", reference="z"), "setReference": {"value": "logged"}},
    {"insertSubdocument": {"index": 0, "subdocument": orders("add:F:inserted")}},
    {"updateSubdocument": {"index": 1, "reference": "z", "changes": [{"addFields": {"F": values("1", "2")}}]}},
    {"addFields": {"F": values("1")}, "setFields": {"F": values("2"), "G": None}, "removeFields": ["H"]},
    {"addFailure": {"failureId": "OLD"}},
    {"setFailures": [{"failureId": "OLDER"}]},
]
ENCODED = [{"data": "w6k=", "encoding": "base64"}, {"data": "/w==", "encoding": "base64"}, {}]
ENCODED += [{"data": "key", "encoding": "storage_ref"}, {"data": 7}, {"data": True, "encoding": None}]
FIELDS = {"taskClassifier": "DocumentWorker"}
TASKS = {
    "empty": task({}, context={"k": "AA=="}, priority=2, novel=1, taskStatus="RESULT_SUCCESS", to="W-IN"),
    "family": task({"document": FAMILY, "customData": {"tenantId": "a"}}, taskApiVersion=3),
    "log": task({"document": orders("copy:F:SEEN", "copy:G:SEEN"), "changeLog": [{"name": "n", "changes": LOG}]}),
    "encodings": task({"document": orders("copy:F:SEEN", fields={"F": ENCODED, "NULL": None, "EMPTY": []})}),
    "deep failure": task({"document": {"subdocuments": [orders("fail:ID:why")]}}, tracking=tracking()),
    "inherited failure": task({"document": orders(failures=[{"failureId": "OLD", "failureStack": None}])}),
    "cleared failures": task({"document": orders("clear-failures", failures=[{"failureId": "OLD"}])}),
    "replaced failures": task({"document": orders("clear-failures", "fail:NEW:why", failures=[{"failureId": "OLD"}])}),
    "response": task({"document": orders("custom:k:v", "success:end")}, tracking=tracking()),
    "no reply": task({"document": orders("disable-queue")}, tracking=tracking(trackTo=None)),
    "exception": task({"document": orders("add:F:1", "custom:k:v", "failure:other", "boom")}, tracking=tracking()),
    "fields": task(orders("add:A:1", "set:B:2", "clear:C", "bytes:D:é", "fail:ID:why"), **FIELDS),
    "fields unchanged": task({}, **FIELDS),
    "fields exception": task(orders("failure:other", "boom"), tracking=tracking(), **FIELDS),
    "fields with a child": task(orders("child:c"), **FIELDS),
    "fields with custom data": task(orders("custom:k:v"), **FIELDS),
    "forwarded": task({}, to="other", tracking=tracking()),
    "forwarded to the end": task({}, to="end", tracking=tracking(), priority=2),
}
INVALID = {
    "key": task({"novel": 1}, tracking=tracking(), taskApiVersion=2),
    "classifier": task({}, taskClassifier="Other", taskApiVersion=7),
    "reference": task({"document": FAMILY, "changeLog": [{"changes": [{"removeSubdocument": {"reference": "b"}}]}]}),
    "script": task({"scripts": [{"name": "two.js", "engine": "GRAAL_JS", "script": "1", "storageRef": "key"}]}),
}


def test_a_document_goes_through_java_docmill_and_java(workers):
    fields = {
        "DO": values("write:JAVA:from Java", "child:attachment:first", "custom:step:2"),
        "DO2": values("read:JAVA:READ", "write:PYTHON:från Python", "bytes:BYTES:é", "clear:DO", "custom:step:3"),
        "DO3": values("read:PYTHON:READ", "copy:BYTES:READ", "copy:DO:READ"),
    }
    body = task(
        {"document": {"fields": fields}}, to="first-in", context={"k": "AA=="}, tracking=tracking(trackTo="w-out")
    )
    workers.queues.put("first-in", body)

    reply = decoded(workers.queues.take("w-out")[1])
    assert (reply["taskId"], reply["correlationId"], reply["context"]) == ("t7", "c1", {"k": "AA=="})
    log = reply["taskData"]["changeLog"]
    assert [entry["name"] for entry in log] == ["first:1.0", "FollowsOrders:2", "w:1.0"]
    document = apply_changes(reply["taskData"]["document"], [change for entry in log for change in entry["changes"]])
    assert document["fields"]["READ"] == values("from Java", "från Python", "é")
    assert document["subdocuments"][0]["fields"]["BORN"] == values("first")
    reports = [decoded(workers.queues.take("reports")[1])["taskData"]["trackingReports"][0] for _ in range(3)]
    assert [report["status"] for report in reports] == ["Progress", "Progress", "Complete"]


@pytest.mark.parametrize("name", TASKS)
def test_both_reply_to_a_task_alike(workers, name):
    workers.queues.put("w-in", TASKS[name])
    assert comparable(sent_by_docmill(TASKS[name], store=FileDataStore(workers.store))) == comparable(
        sent_by_java(workers.queues)
    )


@pytest.mark.parametrize("name", INVALID)
def test_both_refuse_a_task_alike_but_docmill_keeps_it(workers, name):
    workers.queues.put("w-in", INVALID[name])
    ours = sent_by_docmill(INVALID[name])
    assert [message.body for message in ours.pop("w-reject")] == [INVALID[name]]
    assert comparable(ours) == comparable(sent_by_java(workers.queues))


@pytest.mark.parametrize(
    ("text", "status"), [('"Active"', 200), ("Paused", 200), ("Cancelled", 200), ("", 404), ("", 500)]
)
def test_both_follow_a_jobs_status_alike(workers, text, status):
    with job_service() as jobs:
        body = task({}, tracking=tracking(statusCheckUrl=jobs.url(text, status, Cache_Control="max-age=7")))
        workers.queues.put("w-in", body)
        assert comparable(sent_by_docmill(body)) == comparable(sent_by_java(workers.queues))
        assert len(jobs.calls) == 2


def test_both_exhaust_retries_alike_and_javas_copy_can_be_replayed(workers):
    assert comparable(sent_by_docmill(POISON)) == comparable(workers.poison)
    replayed = decoded(set_up()[1].replay(workers.poison["w-reject"][0]).message.body)
    assert (replayed["to"], replayed["taskData"]) == ("w-in", decoded(POISON)["taskData"])


def test_both_have_the_same_health_routes(workers):
    _, health_port, admin_port = workers.java
    for query in ("?name=all&type=READY", "?name=all&type=ALIVE", "?name=queue", ""):
        (status, theirs), (our_status, ours) = (
            get(port, f"/health-check{query}") for port in (health_port, workers.ours.health_port)
        )
        assert (our_status, sorted(ours, key=str)) == (status, sorted(theirs, key=str))
    (status, theirs), (our_status, ours) = (get(port, "/healthcheck") for port in (admin_port, workers.ours.admin_port))
    assert (our_status, {name: check["healthy"] for name, check in ours.items()}) == (
        status,
        {name: check["healthy"] for name, check in theirs.items()},
    )
