"""The commands themselves, on a real broker."""

import json
import signal
import socket
from contextlib import closing
from types import SimpleNamespace

import pytest
from structlog.testing import capture_logs

from tests.support.running import wait_for
from tests.wire.caf.in_process import changes, set_up
from tests.wire.caf.messages import decoded, orders, task, values
from tests.wire.caf.peers import Queues, get
from tests.wire.caf.process import Worker


@pytest.fixture
def queues(rabbitmq):
    with closing(Queues(rabbitmq.port)) as queues:
        yield queues


@pytest.fixture(scope="module")
def worker(rabbitmq, tmp_path_factory):
    worker = Worker(tmp_path_factory.mktemp("caf"), rabbitmq, "caf", CAF_WORKER_RETRY_LIMIT="0")
    with worker.running():
        yield worker


def test_a_task_that_kills_its_process_is_poison_and_can_be_retried(worker, queues):
    queues.put("caf-in", task({"document": orders("crash", reference="bomb")}, to="caf-in"))
    properties, body = queues.take("caf-out")
    assert (properties.content_type, properties.delivery_mode) == ("text/plain", 2)
    assert changes(decoded(body))[0]["addFailure"]["failureId"] == "DW-PROCESSING_FAILED"
    assert worker.command("dead", "list").split("\t")[1:3] == ["PROCESS_CRASHED", "bomb"]
    worker.command("dead", "retry", "--all")
    assert decoded(queues.take("caf-out")[1])["taskId"] == "t7"


def test_submit_shows_the_changes(worker):
    (worker.folder / "a.json").write_text(json.dumps({"document": orders("write:FILE:text", "read:FILE:READ")}))
    (change,) = json.loads(worker.command("submit", "a.json", "--json"))["changes"]
    assert change["addFields"]["READ"] == ["text"]
    assert (worker.folder / "store" / change["addFields"]["FILE"][0]["data"]).read_text() == "text"


def test_an_unhealthy_worker_is_alive_but_not_ready_and_its_tasks_wait(worker, queues):
    (worker.folder / "unhealthy").touch()
    wait_for(lambda: get(worker.admin_port, "/healthcheck")[0] == 500)
    status, checks = get(worker.health_port, "/health-check?name=all&type=READY")
    assert (status, worker.status("ALIVE")) == (503, 200)
    assert {check["name"] for check in checks if not check["healthy"]} == {"worker-ready", "transient"}
    queues.put("caf-in", task({"document": orders("add:A:1")}, to="caf-in"))
    (worker.folder / "unhealthy").unlink()
    assert changes(decoded(queues.take("caf-out")[1])) == [{"addFields": {"A": values("1")}}]
    assert (worker.status("READY"), get(worker.admin_port, "/healthcheck")[0]) == (200, 200)


def test_redelivered_tasks_are_no_poison_and_prefetch_never_caps_a_batch(rabbitmq, queues, tmp_path):
    for _ in range(10):
        queues.put("bulk-in", task({"customData": {"count": "yes"}}, to="bulk-in"))
    for _ in range(2):  # This happens when an instance that has prefetched them is killed.
        for delivery in [wait_for(lambda: queues.channel.basic_get("bulk-in")[0]) for _ in range(10)]:
            queues.channel.basic_reject(delivery.delivery_tag)
    variables = {
        "CAF_WORKER_RETRY_LIMIT": "1",
        "CAF_RABBITMQ_PREFETCH_BUFFER": "1",
        "CAF_WORKER_MAX_BATCH_SIZE": "10",
        "CAF_WORKER_MAX_BATCH_TIME": "180000",
    }
    with Worker(tmp_path, rabbitmq, "bulk", **variables).running("Lookup") as process:
        results = [changes(decoded(queues.take("bulk-out")[1]))[-1] for _ in range(10)]
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert results == [{"setFields": {"BATCH": values("10")}}] * 10
    assert [queues.declare(name).message_count for name in ("bulk-in", "bulk-reject")] == [0, 0]


def test_a_default_port_that_is_taken_costs_only_its_route(monkeypatch):
    def taken(*_, **__):
        raise OSError

    monkeypatch.setattr(socket, "create_server", taken)
    with capture_logs() as logs:
        ports = set_up(DOCMILL_CAF_ADMIN_PORT="9081")[2](SimpleNamespace())
    assert {port: list(routes) for port, routes in ports.items()} == {9081: ["/healthcheck"]}
    assert [entry["setting"] for entry in logs] == ["caf_health_port"]
