"""Workers under `docmill run`, with real processes, signals and brokers."""

import json
import resource
import signal
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.runtime.worker_service import WorkerService
from tests.support.running import docmill, fetch, wait_for
from tests.support.servers import free_port


@pytest.mark.parametrize(("worker", "url"), [("Bulk", "url_091"), ("Obedient", "url")])
def test_a_thousand_documents_with_seven_bad_ones_on_rabbitmq(rabbitmq, tmp_path, worker, url):
    bad = {"50": "raise", "51": "raise", "300": "raise", "640": "raise", "999": "raise", "420": "crash", "130": "hang"}
    with (
        WorkerService(tmp_path, getattr(rabbitmq, url), processes=2, document_timeout_seconds=3) as service,
        service.running(worker),
    ):
        service.send({str(number): bad.get(str(number), "") for number in range(1000)})
        codes = service.codes(1000)

        names = {"raise": "WORKER_ERROR", "crash": "PROCESS_CRASHED", "hang": "DOCUMENT_TIMEOUT"}
        assert {name: code for name, code in codes.items() if code} == {name: names[do] for name, do in bad.items()}
        right = [r for r in service.results if r["changes"][0].get("setFields", {}).get("ECHO") == [r["reference"]]]
        assert len(right) == 993
        wait_for(lambda: service.metric("docmill_queue_messages", queue=f"{service.input}.dead") == 1)
        wait_for(lambda: service.metric("docmill_outcomes_total", code="OK") == 993)
        assert service.metric("docmill_retries_total") == 2
        assert service.metric("docmill_restarts_total", cause="crash") >= 3
        wait_for(lambda: service.metric("docmill_in_flight") == 0)


def test_a_memory_blow_up_costs_one_document(tmp_path):
    with WorkerService(tmp_path, memory_limit_mb=250, retry_limit=1) as service, service.running("Obedient"):
        service.send({"a": "", "big": "grow", "b": ""})

        assert service.codes(3) == {"a": None, "big": "OUT_OF_MEMORY", "b": None}


def test_changes_that_cannot_be_passed_on_fail_their_document_alone(tmp_path):
    with WorkerService(tmp_path) as service, service.running("Bulk"):
        service.send({"deep": "nest", "next": ""})

        assert service.codes(2) == {"deep": "WORKER_ERROR", "next": None}


@pytest.mark.parametrize("worker", ["Threaded", "ThreadedBulk"])
def test_a_thread_that_hangs_is_left_behind(tmp_path, worker):
    with WorkerService(tmp_path, document_timeout_seconds=1, threads=1) as service, service.running(worker):
        service.send({"stuck": "hang", "next": ""})

        assert service.codes(2) == {"stuck": "DOCUMENT_TIMEOUT", "next": None}


def test_a_batch_waits_for_documents_that_come_later(tmp_path):
    with WorkerService(tmp_path, max_batch_size=3, max_batch_time=600_000) as service, service.running("Bulk"):
        (tmp_path / "go").touch()
        for name in "abc":
            service.send({name: "wait"})
            wait_for((tmp_path / f"waiting-{name}").exists)
        service.codes(3)

    assert [result["changes"][0]["setFields"]["BATCH"] for result in service.results] == [["3"]] * 3


def test_an_outage_pauses_consuming_and_readiness_and_both_come_back(tmp_path):
    with WorkerService(tmp_path, retry_limit=0) as service, service.running("Obedient"):
        (tmp_path / "down").touch()
        service.send({"a": "", "b": ""})
        wait_for(lambda: service.get("/health/ready")[0] == 503)
        assert (service.get("/health/live")[0], service.metric("docmill_paused"), service.results) == (200, 1, [])
        (tmp_path / "down").unlink()

        assert service.codes(2) == {"a": None, "b": None}
        assert service.get("/health/ready")[0] == 200
    assert any("The catalogue is down." in line.get("reason", "") for line in service.log())


@pytest.mark.parametrize("worker", ["Obedient", "Threaded"])
def test_sigterm_finishes_the_work_in_progress_and_closes_the_worker(tmp_path, worker):
    with WorkerService(tmp_path, threads=1) as service, service.running(worker) as process:
        service.send({"retried": "retry", "slow": "wait"})
        wait_for((tmp_path / "waiting-slow").exists)
        service.send({"unseen": ""})
        process.terminate()
        wait_for(lambda: any(line["event"] == "Stopping" for line in service.log()))
        wait_for(lambda: service.broker.depth(service.input) == 2)
        (tmp_path / "go").touch()

        assert process.wait(30) == 0
        assert service.codes(1) == {"slow": None}
        assert len(list(tmp_path.glob("closed-*"))) == 1


@pytest.mark.parametrize("worker", ["Obedient", "Threaded", "Bulk"])
def test_work_that_outlasts_the_stop_is_requeued_at_no_cost(tmp_path, worker):
    with WorkerService(tmp_path, stop_timeout_seconds=0.2) as service, service.running(worker) as process:
        service.send({"slow": "wait"})
        wait_for((tmp_path / "waiting-slow").exists)
        children = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)

        assert process.wait(30) == 0
        assert not any(child.is_running() for child in children)
        deliveries = []
        service.broker.consume(service.input, deliveries.append, prefetch=5)
        [delivery] = wait_for(lambda: deliveries)
        assert (delivery.redelivered, dict(delivery.message.properties), service.results) == (False, {}, [])


def test_it_waits_for_a_broker_that_is_not_up_and_keeps_the_password_out_of_its_log(tmp_path):
    service = WorkerService(tmp_path, f"rabbitmq://user:s3cret@127.0.0.1:{free_port()}")
    with service.running("Obedient", ready=False) as process:
        wait_for(lambda: "Waiting for the broker" in (tmp_path / "log").read_text())
        assert (service.get("/health/live")[0], service.get("/health/ready")[0], service.get("/other")[0]) == (
            200,
            503,
            404,
        )
        process.terminate()

        assert process.wait(30) == 0
    assert "s3cret" not in (tmp_path / "log").read_text()


def test_a_chain_has_an_action_behind_another_queue(tmp_path):
    far = {"DOCMILL_INPUT_QUEUE": "far-in", "DOCMILL_HTTP_PORT": ""}
    with (
        WorkerService(tmp_path, **{"worker.first.tag": "one", "worker.tag": "other"}) as service,
        service.running("with_remote"),
        service.running("Obedient", ready=False, **far),
    ):
        service.send({"good": "", "bad": "raise"})

        assert service.codes(2) == {"good": None, "bad": "WORKER_ERROR"}
    assert next(result["changes"] for result in service.results if result["reference"] == "good") == [
        {"addFields": {"TAGS": ["one"]}},
        {"setFields": {"ECHO": ["good"]}},
        {"addFields": {"TAGS": ["other"]}},
    ]


def test_log_lines_are_json_whatever_the_text_and_a_span_joins_the_trace(tmp_path):
    spans = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            spans.extend(request.resource_spans[0].scope_spans[0].spans)
            self.send_response(200)
            self.end_headers()

    name = 'a "b"\n\x1b[31m %s {x}'
    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{collector.server_port}"
        with (
            WorkerService(tmp_path, otlp_endpoint=endpoint, log_file="logs/a.log") as service,
            service.running("Obedient") as process,
        ):
            service.send({name: "log"}, traceparent=f"00-{'a' * 32}-{'b' * 16}-01")
            service.codes(1)
            process.terminate()
            process.wait(30)
        collector.shutdown()

    [span] = spans
    assert (span.trace_id.hex(), span.parent_span_id.hex()) == ("a" * 32, "b" * 16)
    assert service.results[0]["properties"]["traceparent"] == f"00-{'a' * 32}-{span.span_id.hex()}-01"
    assert [line["document"] for line in service.log() if line["event"] == "Document done"] == [name]
    assert [line["text"] for line in service.log() if line.get("source") == "own"] == ["line one\nline two %s"]
    assert sorted((tmp_path / "logs/a.log").read_text().splitlines()) == sorted(
        (tmp_path / "log").read_text().splitlines()
    )


def test_a_worker_that_cannot_start_stops_the_command_with_the_cause(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import docmill\n"
        "class Worker(docmill.DocumentWorker):\n"
        "    def start(self): open('model.bin')\n"
        "    def process_document(self, document): pass\n"
    )
    done = docmill("run", "mine.py:Worker", DOCMILL_PROCESSES="1", cwd=tmp_path)

    assert done.returncode == 2
    assert "Worker cannot start" in done.stderr
    assert "model.bin" in done.stderr


def test_a_stop_ends_the_process_whatever_the_worker_leaves_running(tmp_path):
    with WorkerService(tmp_path, stop_timeout_seconds=0.2) as service, service.running("Stubborn") as process:
        service.send({"slow": "wait"})
        wait_for((tmp_path / "waiting-slow").exists)
        process.terminate()

        assert process.wait(30) == 0
        assert service.broker.depth(service.input) == 1


def test_a_full_disk_under_the_embedded_queue_is_a_stall_and_costs_nothing(tmp_path):
    with WorkerService(tmp_path) as service, service.running("Obedient") as process:
        service.send({"good": "wait"})
        wait_for((tmp_path / "waiting-good").exists)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        (tmp_path / "go").touch()
        wait_for(lambda: service.get("/health/ready")[0] == 503)

        assert "The broker takes no messages" in json.loads(service.get("/health/ready")[1])["reason"]
        assert (service.get("/health/live")[0], service.metric("docmill_stalled")) == (200, 1)
        assert not service.metric("docmill_outcomes_total")
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        assert service.codes(1) == {"good": None}
        wait_for(lambda: service.get("/health/ready")[0] == 200)


@pytest.mark.parametrize("url", ["url_091", "url"])
def test_a_memory_alarm_is_a_stall_and_an_instance_that_starts_in_one_waits(rabbitmq, tmp_path, url):
    with WorkerService(tmp_path, getattr(rabbitmq, url)) as service, service.running("Obedient"):
        service.send({"good": "wait"})
        wait_for((tmp_path / "waiting-good").exists)
        port = free_port()
        with ExitStack() as second_instance:
            with rabbitmq.memory_alarm():
                (tmp_path / "go").touch()
                wait_for(lambda: service.get("/health/ready")[0] == 503)
                assert service.metric("docmill_stalled") == 1
                running = service.running("Obedient", ready=False, DOCMILL_HTTP_PORT=str(port))
                second = second_instance.enter_context(running)
                wait_for(lambda: sum(line["event"] == "Starting" for line in service.log()) == 2)
                wait_for(
                    lambda: (
                        any(line["event"] == "Waiting for the broker" for line in service.log())
                        or fetch(port, "/health/ready")[0] == 200
                    )
                )

            assert service.codes(1) == {"good": None}
            wait_for(lambda: service.get("/health/ready")[0] == fetch(port, "/health/ready")[0] == 200)
            assert second.poll() is None
