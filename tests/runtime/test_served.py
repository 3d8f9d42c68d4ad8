"""Workers under `docmill run`, with real processes, signals and brokers."""

import signal
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.runtime.instance import Site
from tests.support.running import docmill, wait_for
from tests.support.servers import free_port


@pytest.mark.parametrize(("worker", "url"), [("Bulk", "url_091"), ("Obedient", "url")])
def test_a_thousand_documents_with_seven_bad_ones_on_rabbitmq(rabbitmq, tmp_path, worker, url):
    bad = {"50": "raise", "51": "raise", "300": "raise", "640": "raise", "999": "raise", "420": "crash", "130": "hang"}
    with Site(tmp_path, getattr(rabbitmq, url), processes=2, document_timeout_seconds=3) as site, site.running(worker):
        site.send({str(number): bad.get(str(number), "") for number in range(1000)})
        codes = site.codes(1000)

        names = {"raise": "WORKER_ERROR", "crash": "PROCESS_CRASHED", "hang": "DOCUMENT_TIMEOUT"}
        assert {name: code for name, code in codes.items() if code} == {name: names[do] for name, do in bad.items()}
        right = [r for r in site.results if r["changes"][0].get("setFields", {}).get("ECHO") == [r["reference"]]]
        assert len(right) == 993
        wait_for(lambda: site.metric("docmill_queue_messages", queue=f"{site.input}.dead") == 1)
        assert site.metric("docmill_outcomes_total", code="OK") == 993
        assert site.metric("docmill_retries_total") == 2
        assert site.metric("docmill_restarts_total", cause="crash") >= 3
        wait_for(lambda: site.metric("docmill_in_flight") == 0)


def test_a_memory_blow_up_costs_one_document(tmp_path):
    with Site(tmp_path, memory_limit_mb=250, retry_limit=1) as site, site.running("Obedient"):
        site.send({"a": "", "big": "grow", "b": ""})

        assert site.codes(3) == {"a": None, "big": "OUT_OF_MEMORY", "b": None}


def test_changes_that_cannot_be_passed_on_fail_their_document_alone(tmp_path):
    with Site(tmp_path) as site, site.running("Bulk"):
        site.send({"deep": "nest", "next": ""})

        assert site.codes(2) == {"deep": "WORKER_ERROR", "next": None}


@pytest.mark.parametrize("worker", ["Threaded", "ThreadedBulk"])
def test_a_thread_that_hangs_is_left_behind(tmp_path, worker):
    with Site(tmp_path, document_timeout_seconds=1, threads=1) as site, site.running(worker):
        site.send({"stuck": "hang", "next": ""})

        assert site.codes(2) == {"stuck": "DOCUMENT_TIMEOUT", "next": None}


def test_a_batch_waits_for_documents_that_come_later(tmp_path):
    with Site(tmp_path, max_batch_size=3, max_batch_time=600_000) as site, site.running("Bulk"):
        (tmp_path / "go").touch()
        for name in "abc":
            site.send({name: "wait"})
            wait_for((tmp_path / f"waiting-{name}").exists)
        site.codes(3)

    assert [result["changes"][0]["setFields"]["BATCH"] for result in site.results] == [["3"]] * 3


def test_an_outage_pauses_intake_and_readiness_and_both_come_back(tmp_path):
    with Site(tmp_path, retry_limit=0) as site, site.running("Obedient"):
        (tmp_path / "down").touch()
        site.send({"a": "", "b": ""})
        wait_for(lambda: site.get("/health/ready")[0] == 503)
        assert (site.get("/health/live")[0], site.metric("docmill_paused"), site.results) == (200, 1, [])
        (tmp_path / "down").unlink()

        assert site.codes(2) == {"a": None, "b": None}
        assert site.get("/health/ready")[0] == 200
    assert any("The catalogue is down." in line.get("reason", "") for line in site.log())


@pytest.mark.parametrize("worker", ["Obedient", "Threaded"])
def test_sigterm_finishes_the_work_in_hand_and_closes_the_worker(tmp_path, worker):
    with Site(tmp_path, threads=1) as site, site.running(worker) as process:
        site.send({"retried": "retry", "slow": "wait"})
        wait_for((tmp_path / "waiting-slow").exists)
        site.send({"unseen": ""})
        process.terminate()
        wait_for(lambda: any(line["event"] == "Stopping" for line in site.log()))
        wait_for(lambda: site.broker.depth(site.input) == 2)
        (tmp_path / "go").touch()

        assert process.wait(30) == 0
        assert site.codes(1) == {"slow": None}
        assert len(list(tmp_path.glob("closed-*"))) == 1


@pytest.mark.parametrize("worker", ["Obedient", "Threaded", "Bulk"])
def test_work_that_outlasts_the_stop_is_handed_back_unpunished(tmp_path, worker):
    with Site(tmp_path, stop_timeout_seconds=0.2) as site, site.running(worker) as process:
        site.send({"slow": "wait"})
        wait_for((tmp_path / "waiting-slow").exists)
        children = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)

        assert process.wait(30) == 0
        assert not any(child.is_running() for child in children)
        deliveries = []
        site.broker.consume(site.input, deliveries.append, prefetch=5)
        [delivery] = wait_for(lambda: deliveries)
        assert (delivery.redelivered, dict(delivery.message.properties), site.results) == (False, {}, [])


def test_it_waits_for_a_broker_that_is_not_up_and_keeps_the_password_out_of_its_log(tmp_path):
    site = Site(tmp_path, f"rabbitmq://user:s3cret@127.0.0.1:{free_port()}")
    with site.running("Obedient", ready=False) as process:
        wait_for(lambda: "Waiting for the broker" in (tmp_path / "log").read_text())
        assert (site.get("/health/live")[0], site.get("/health/ready")[0], site.get("/other")[0]) == (200, 503, 404)
        process.terminate()

        assert process.wait(30) == 0
    assert "s3cret" not in (tmp_path / "log").read_text()


def test_a_chain_has_an_action_behind_another_queue(tmp_path):
    far = {"DOCMILL_INPUT_QUEUE": "far-in", "DOCMILL_HTTP_PORT": ""}
    with (
        Site(tmp_path, **{"worker.first.tag": "one", "worker.tag": "other"}) as site,
        site.running("with_remote"),
        site.running("Obedient", ready=False, **far),
    ):
        site.send({"good": "", "bad": "raise"})

        assert site.codes(2) == {"good": None, "bad": "WORKER_ERROR"}
    assert next(result["changes"] for result in site.results if result["reference"] == "good") == [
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
        with Site(tmp_path, otlp_endpoint=endpoint, log_file="logs/a.log") as site, site.running("Obedient") as process:
            site.send({name: "log"}, traceparent=f"00-{'a' * 32}-{'b' * 16}-01")
            site.codes(1)
            process.terminate()
            process.wait(30)
        collector.shutdown()

    [span] = spans
    assert (span.trace_id.hex(), span.parent_span_id.hex()) == ("a" * 32, "b" * 16)
    assert site.results[0]["properties"]["traceparent"] == f"00-{'a' * 32}-{span.span_id.hex()}-01"
    assert [line["document"] for line in site.log() if line["event"] == "Document done"] == [name]
    assert [line["text"] for line in site.log() if line.get("source") == "own"] == ["line one\nline two %s"]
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
