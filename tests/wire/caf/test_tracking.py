import socket
import time
import uuid

import pytest
from structlog.testing import capture_logs

from docmill.brokers.base import Message
from docmill.wire.base import DeferredDecode
from docmill.wire.caf.job_service import HttpJobService
from tests.wire.caf.in_process import deliver, replies_to, reply_to_task, set_up
from tests.wire.caf.messages import orders, task, tracking
from tests.wire.caf.peers import job_service


@pytest.fixture
def jobs():
    with job_service() as server:
        yield server


def asking(url, **members):
    return task({}, tracking=tracking(statusCheckUrl=url, trackingPipe=None), **members)


@pytest.mark.parametrize("to", ["W-IN", None, ""])
def test_a_task_for_this_queue_or_for_none_is_processed(to):
    assert reply_to_task(task({}, to=to))["to"] == "w-out"


def test_a_task_for_another_queue_is_forwarded_untouched():
    message = Message(task(b"not ours", to="next", taskClassifier="Other", novel=1), {"header": "kept"})
    assert deliver(message) == {"next": [message]}


def test_forwarding_can_be_switched_off():
    assert reply_to_task(task({}, to="next"), CAF_WORKER_ENABLE_DIVERTED_TASK_CHECKING="false")["to"] == "w-out"


@pytest.mark.parametrize(("to", "kept"), [("next", True), ("END", False)])
def test_a_forwarded_task_loses_its_tracking_at_the_queue_where_it_ends(to, kept):
    assert reply_to_task(task({}, to=to, tracking=tracking()))["tracking"] == (tracking() if kept else None)


@pytest.mark.parametrize(
    ("order", "track_to", "status", "kept"),
    [
        ("add:A:1", "end", "Progress", {"w-out": True}),
        ("add:A:1", "W-OUT", "Complete", {"w-out": False}),
        ("fail:ID:why", "w-out", "Progress", {"w-failed": True}),
        ("disable-queue", None, "Complete", {}),
        ("disable-queue", "end", "Progress", {}),
    ],
)
def test_the_tracking_pipe_hears_of_each_reply(order, track_to, status, kept):
    queues = replies_to(task({"document": orders(order)}, tracking=tracking(trackTo=track_to)))
    (report,) = queues.pop("reports")
    assert {name: reply["tracking"] is not None for name, (reply,) in queues.items()} == kept
    assert report == {
        "version": 3,
        "taskId": str(uuid.UUID(report["taskId"])),
        "taskClassifier": "TrackingReportTask",
        "taskApiVersion": 1,
        "taskData": {"trackingReports": [{"jobTaskId": "job9.2", "status": status, "estimatedPercentageCompleted": 0}]},
        "taskStatus": "NEW_TASK",
        "context": {},
        "to": "reports",
        "tracking": None,
        "sourceInfo": None,
        "priority": None,
        "correlationId": "c1",
    }


def test_an_invalid_task_fails_its_job():
    start = time.time() * 1000 - 1
    queues = replies_to(task({"x": 1}, tracking=tracking()), CAF_WORKER_DISABLE_ZERO_PROGRESS_REPORTING="true")
    (report,) = queues["reports"][0]["taskData"]["trackingReports"]
    assert report["status"] == "Failed"
    assert start <= report["failure"].pop("failureTime") <= time.time() * 1000
    text = queues["w-failed"][0]["taskData"]
    assert report["failure"] == {"failureId": "INVALID_TASK", "failureSource": "w", "failureMessage": text}


def test_progress_reports_can_be_switched_off():
    assert set(replies_to(task({}, tracking=tracking()), CAF_WORKER_DISABLE_ZERO_PROGRESS_REPORTING="true")) == {
        "w-out"
    }


@pytest.mark.parametrize(
    ("body", "status", "queues"),
    [
        ('"Active"', 200, {"w-out"}),
        ("Waiting", 200, {"w-out"}),
        ("<html>", 200, {"w-out"}),
        ("Cancelled", 500, {"w-out"}),
        ('"Paused"\r\n', 200, {"w-paused"}),
        ('"Cancelled"\nmore', 200, set()),
        ("Completed", 200, set()),
        ("Failed", 200, set()),
        ("", 404, set()),
    ],
)
def test_the_jobs_status_decides(jobs, body, status, queues):
    variables = {"DOCMILL_CAF_STATUS_HOSTS": jobs.host, "CAF_WORKER_PAUSED_QUEUE": "w-paused"}
    assert set(replies_to(asking(jobs.url(body, status)), **variables)) == queues


def test_only_our_own_tasks_pause_and_only_with_a_paused_queue(jobs):
    variables = {"DOCMILL_CAF_STATUS_HOSTS": "other.invalid, 127.0.0.1"}
    assert set(replies_to(asking(jobs.url("Paused")), **variables)) == {"w-out"}
    assert set(replies_to(asking(jobs.url("Paused"), to="next"), CAF_WORKER_PAUSED_QUEUE="p", **variables)) == {"next"}
    assert replies_to(asking(jobs.url("Cancelled"), to="next"), **variables) == {}


@pytest.mark.parametrize(("headers", "interval"), [({}, 120_000), ({"Cache_Control": "private, max-age=70"}, 70_000)])
@pytest.mark.parametrize("to", ["w-in", "next"])
def test_the_check_is_recorded_so_that_the_next_worker_need_not_ask(jobs, headers, interval, to):
    checked = reply_to_task(asking(jobs.url("Active", **headers), to=to), DOCMILL_CAF_STATUS_HOSTS=jobs.host)[
        "tracking"
    ]
    assert checked["statusCheckIntervalMillis"] == interval
    assert reply_to_task(task({}, tracking=checked), DOCMILL_CAF_STATUS_HOSTS=jobs.host)["tracking"] == checked
    assert len(jobs.calls) == 1
    overdue = checked | {"lastStatusCheckTime": checked["lastStatusCheckTime"] - interval}
    reply_to_task(task({}, tracking=overdue), DOCMILL_CAF_STATUS_HOSTS=jobs.host)
    assert len(jobs.calls) == 2


def test_decoding_leaves_the_call_for_later(jobs):
    wire = set_up(DOCMILL_CAF_STATUS_HOSTS=jobs.host)[1]
    assert isinstance(wire.decode(Message(asking(jobs.url("Active")))), DeferredDecode)
    assert jobs.calls == []


@pytest.mark.parametrize("hosts", ["", "127.0.0.1:1", "localhost"])
def test_a_host_that_is_not_listed_is_not_called_and_one_warning_says_what_that_means(jobs, hosts):
    body = asking(jobs.url("Cancelled"))
    with capture_logs() as logs:
        replies = replies_to(body, body, DOCMILL_CAF_STATUS_HOSTS=hosts)["w-out"]
    assert jobs.calls == []
    assert [reply["tracking"]["lastStatusCheckTime"] for reply in replies] == [None, None]
    assert [entry["host"] for entry in logs if "cancelled jobs will still run" in entry["event"]] == [jobs.host]


@pytest.mark.parametrize(
    "url", ["file://jobs/etc/passwd", "http://jobs@other/", "http://jobs.other/", "http://[", "jobs"]
)
def test_an_address_that_only_looks_listed_is_not_allowed(url):
    service = HttpJobService(["Jobs"])
    assert service.allows("https://JOBS:8443/status")
    assert not service.allows(url)


def test_a_redirect_is_followed_only_to_a_listed_host(jobs):
    with job_service() as other:
        url = jobs.url("", 302, Location=other.url("Cancelled"))
        assert HttpJobService([jobs.host]).fetch(url).name == ""
        assert other.calls == []
        assert HttpJobService([jobs.host, other.host]).fetch(url).name == "Cancelled"


def test_a_service_that_stays_silent_lets_the_task_go_on():
    with socket.create_server(("127.0.0.1", 0)) as silent, capture_logs() as logs:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/?token=secret"
        assert HttpJobService(["127.0.0.1"], timeout_seconds=0.05).fetch(url) == ("", 120_000)
    assert "timed out" in logs[0]["reason"]
    assert "secret" not in repr(logs)


@pytest.mark.parametrize(("cacheable", "calls"), [("true", [1, 1, 2]), ("false", [1, 2, 3])])
def test_a_status_is_cached_only_as_long_as_the_service_allows(jobs, cacheable, calls):
    now = 0
    service = HttpJobService([jobs.host], clock=lambda: now)
    url = jobs.url("Active", CacheableJobStatus=cacheable, Cache_Control="max-age=10")
    for now, expected in zip((0, 9, 11), calls, strict=True):
        assert service.fetch(url) == ("Active", 10_000), now
        assert len(jobs.calls) == expected
