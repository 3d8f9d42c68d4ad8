"""The pipeline's rules on time, limits and tenants, on a simulated clock."""

import json
from itertools import pairwise

import pytest
from prometheus_client import REGISTRY
from structlog.testing import capture_logs

from docmill import BulkDocumentWorker, Chain, DocumentWorker, TransientError
from docmill.brokers.base import Message
from docmill.core.errors import DocmillError, SuspectedOutageError
from docmill.runtime.publisher import MAX_PARKED
from docmill.testing.in_process import InProcessRuntime
from docmill.wire.base import ERROR_CODE, REASON, REDELIVERIES
from docmill.wire.json import JsonWire
from tests.runtime.faulty_broker import FaultyBroker

WIRE = JsonWire("in", "dead", output_queue="out", error_queue="error", max_depth=9)


def runtime_for(process=lambda _: None, **options):
    worker = type("Worker", (DocumentWorker,), {"process_document": lambda _, document: process(document)})
    return InProcessRuntime(worker, WIRE, **options)


def task(reference, tenant="", **properties):
    return Message(json.dumps({"reference": reference, "customData": {"tenantId": tenant}}).encode(), properties)


def references(messages):
    return [json.loads(message.body)["reference"] for message in messages]


def test_a_passing_check_clears_the_error_of_a_failed_start():
    start_errors = []

    class Worker(DocumentWorker):
        def start(self):
            if start_errors:
                raise start_errors.pop()

        def process_document(self, document):
            pass

    with InProcessRuntime(Worker, WIRE) as runtime:
        [(action, executor)] = runtime.slots
        executor.close(0)  # The next call starts the worker again, as it does after a crash.
        start_errors.append(ValueError("no model"))
        action.health.check(executor)
        assert "no model" in action.health.start_error

        action.health.check(executor)

        assert (action.health.outage, action.health.start_error) == (None, None)


def test_waits_double_up_to_a_minute():
    times = []

    def process(_):
        times.append(runtime.now)
        raise TransientError

    with runtime_for(process) as runtime:
        runtime.send(task("a"))
        runtime.drain()

    waits = [later - earlier for earlier, later in pairwise(times)]
    for wait, most in zip(waits, [0.5, 1, 2, 4, 8, 16, 32, 60, 60, 60], strict=True):
        assert 0.75 * most <= wait <= most


@pytest.mark.parametrize("base", [DocumentWorker, BulkDocumentWorker])
@pytest.mark.parametrize("resumed", [False, True])
def test_a_try_that_an_outage_spoiled_spends_no_retry_though_the_outage_is_over_by_its_end(base, resumed):
    tries = []

    class Worker(base):
        down = False

        def check_health(self):
            if self.down:
                raise ConnectionError

        def process_documents(self, batch):
            for document in batch:
                self.process_document(document)

        def process_document(self, document):
            tries.append(document.reference)
            if len(tries) == 1:
                self.outage_on_another_slot()
                raise TransientError
            if self.down or document.reference == "bad":
                raise TransientError

        def outage_on_another_slot(self):
            self.down = True
            runtime.send(task("quick"))
            runtime.step()
            assert runtime.pipeline.outage
            self.down = False
            if resumed:
                runtime.now += 1
                runtime.pipeline.tick()
                runtime.step()
            assert (runtime.pipeline.outage is None) == resumed

    with InProcessRuntime(Worker, WIRE, retry_limit=1) as runtime:
        runtime.send(task("slow"))
        while runtime.step():
            pass
        assert runtime.pipeline.publisher.waiting == 0  # nothing waits for a retry
        runtime.drain()
        runtime.send(task("bad"))
        runtime.drain()

        assert sorted(references(runtime.queue("out"))) == ["quick", "slow"]
        assert references(runtime.queue("dead")) == ["bad"]


@pytest.mark.parametrize("base", [DocumentWorker, BulkDocumentWorker])
def test_a_suspected_outage_spends_no_retry_pauses_nobody_and_shows_as_a_stall(base):
    full = {"a"}
    tries = []

    class Worker(base):
        def process_documents(self, batch):
            for document in batch:
                self.process_document(document)

        def process_document(self, document):
            tries.append(document.reference)
            if document.reference in full:
                raise SuspectedOutageError

    with InProcessRuntime(Worker, WIRE, retry_limit=0) as runtime:
        runtime.send(task("a", "full"))
        with pytest.raises(DocmillError, match="looks like an outage"):
            runtime.drain()
        assert len(tries) < 25  # The waits grow to a minute, and more than ten minutes have passed.

        runtime.send(task("b", "other"))
        while runtime.step():
            pass
        runtime.pipeline.tick()
        assert (references(runtime.queue("out")), runtime.pipeline.progress.stall) == (["b"], None)

        full.clear()
        runtime.drain()
        assert (references(runtime.queue("out")), runtime.queue("dead")) == (["b", "a"], [])


def test_messages_that_wait_for_a_retry_do_not_fill_the_prefetch():
    def process(document):
        if document.reference == "bad":
            raise TransientError

    with runtime_for(process, prefetch=2) as runtime:
        for name in ["bad"] * 10 + ["good"]:
            runtime.send(task(name))
        while runtime.step():
            pass

        assert (runtime.now, references(runtime.queue("out"))) == (0, ["good"])


@pytest.mark.parametrize(("body", "code"), [(b"\xff", "BAD_MESSAGE"), (b"{}" + b" " * 999, "MESSAGE_TOO_LARGE")])
def test_a_message_that_cannot_be_read_is_dead_lettered_whole(body, code):
    with runtime_for(max_message_bytes=1000) as runtime:
        runtime.send(Message(body, {"theirs": 1}, text=False))
        runtime.drain()

    [dead] = runtime.queue("dead")
    assert (dead.body, dead.text, dead.properties["theirs"], dead.properties[ERROR_CODE]) == (body, False, 1, code)
    assert dead.properties[REASON]


def test_a_result_past_the_limit_is_a_named_failure():
    with runtime_for(lambda document: document.field("A").add("x" * 1000), max_message_bytes=1000) as runtime:
        runtime.send(task("a"))
        runtime.drain()

    assert b"RESULT_TOO_LARGE" in runtime.queue("error")[0].body
    assert references(runtime.queue("dead")) == ["a"]


def test_a_result_that_the_broker_keeps_refusing_makes_a_dead_letter():
    with runtime_for(broker=FaultyBroker()) as runtime:
        runtime.send(task("a"))
        runtime.broker.refusals_to_come = 13
        runtime.drain()

    assert (runtime.queue("out"), runtime.queue("dead")[0].properties[ERROR_CODE]) == ([], "RESULT_REFUSED")


def test_a_redelivered_message_is_republished_and_counted_and_at_last_given_up():
    with runtime_for() as runtime:
        runtime.broker.queues["in"].append((task("once"), True))
        runtime.broker.queues["in"].append((task("always", **{REDELIVERIES: 50}), True))
        runtime.broker.deliver()
        [republished] = runtime.broker.consumers[0].unacknowledged
        assert (republished.redelivered, republished.message.properties) == (False, {REDELIVERIES: 1})
        runtime.drain()

    assert [references(runtime.queue(name)) for name in ("out", "error", "dead")] == [["once"], ["always"], ["always"]]


def test_a_message_that_waits_long_goes_back_before_the_brokers_time_out():
    with runtime_for() as runtime:
        runtime.send(task("a"))
        runtime.broker.deliver()
        runtime.now += 301
        runtime.pipeline.tick()

        assert not runtime.broker.consumers[0].unacknowledged
        assert list(runtime.broker.queues["in"]) == [(task("a"), False)]


def test_trace_context_is_carried_to_the_result():
    context = {"traceparent": f"00-{'a' * 32}-{'b' * 16}-01", "tracestate": "x=1"}
    with runtime_for() as runtime:
        runtime.send(task("a", other="stays behind", **context))
        runtime.drain()

    assert runtime.queue("out")[0].properties == context


@pytest.mark.parametrize(("backlog", "most"), [(True, 15), (False, 300)])
def test_one_tenants_bulk_import_does_not_starve_another(backlog, most):
    def process(_):
        runtime.now += 0.2
        runtime.pipeline.tick()

    with runtime_for(process, tenant_backlog=backlog) as runtime:
        for number in range(300):
            runtime.send(task(f"a{number}", "a"))
        runtime.send(task("b", "b"))
        runtime.drain()

    done = references(runtime.queue("out"))
    assert len(set(done)) == len(done) == 301
    assert most // 2 * (not backlog) < done.index("b") < most


def test_quick_work_is_not_moved_to_the_backlog():
    def process(_):
        runtime.now += 0.002
        runtime.pipeline.tick()
        assert not runtime.broker.consumers[1].unacknowledged

    with runtime_for(process) as runtime:
        for number in range(1000):
            runtime.send(task(str(number), "a"))
        runtime.drain()

    assert len(runtime.queue("out")) == 1000


def work(runtime):
    while runtime.step():
        pass


def pass_time(runtime, seconds):
    for _ in range(seconds):
        runtime.now += 1
        runtime.pipeline.tick()


def fail_for_tenant(tenant):
    def process(document):
        if document.custom_data["tenantId"] == tenant:
            raise TransientError

    return process


@pytest.mark.parametrize("tenant", ["denied", ""])
def test_any_number_of_waiting_retries_delays_no_other_tenant(tenant):
    with runtime_for(fail_for_tenant(tenant)) as runtime:
        for number in range(3 * MAX_PARKED):
            runtime.send(task(str(number), tenant, docmillRetries=7))
        runtime.send(task("healthy", "acme"))
        work(runtime)

        assert (runtime.now, references(runtime.queue("out"))) == (0, ["healthy"])
        assert not tenant or runtime.pipeline.publisher.held < MAX_PARKED + 128


def test_a_retry_that_waits_in_the_backlog_is_not_tried_early():
    times = []

    def process(_):
        times.append(runtime.now)
        raise TransientError

    with runtime_for(process, max_prefetch_bytes=100_000, retry_limit=8) as runtime:
        runtime.send(task("x" * 70_000, "a", docmillRetries=7))
        work(runtime)
        assert runtime.broker.consumers[1].unacknowledged
        runtime.drain()

    assert len(times) == 2
    assert 45 <= times[1] <= 60.5


def test_a_failing_tenant_does_not_hold_up_the_backlog():
    def process(document):
        if document.custom_data["tenantId"] == "silent":
            pass_time(runtime, 1)
            raise TransientError

    with runtime_for(process) as runtime:
        for number in range(1000):
            runtime.broker.queues["in.backlog"].append((task(str(number), "silent"), False))
        runtime.broker.queues["in.backlog"].append((task("healthy", "acme"), False))
        while runtime.now < 60 and runtime.step():
            pass

        assert references(runtime.queue("out")) == ["healthy"]


def test_held_messages_and_unconfirmed_results_are_bounded_in_bytes():
    with runtime_for(
        lambda document: document.field("A").add("x" * 40_000), broker=FaultyBroker(), max_prefetch_bytes=100_000
    ) as runtime:
        runtime.broker.trouble = "silent"
        for _ in range(50):
            runtime.send(task("x" * 10_000))
        work(runtime)

        assert runtime.pipeline.publisher.held == 10
        assert len(runtime.broker.unanswered) <= 3
        runtime.broker.recover()
        runtime.drain()
        assert len(runtime.queue("out")) == 50


@pytest.mark.parametrize("tenant", ["", "acme"])
def test_a_quick_action_before_a_slow_one_runs_once_for_each_message(tenant):
    runs = []

    class Quick(DocumentWorker):
        def process_document(self, document):
            runs.append(document.reference)

    class Slow(DocumentWorker):
        def process_document(self, document):
            pass_time(runtime, 5)
            assert runtime.pipeline.progress.stall is None

    with InProcessRuntime(Chain(Quick, Slow), WIRE) as runtime:
        for number in range(120):
            runtime.send(task(str(number), tenant))
        runtime.drain()

    assert len(runs) == len(runtime.queue("out")) == 120


def test_a_slow_document_within_its_time_limit_is_no_stall_and_one_past_it_is():
    stalls = []

    def process(_):
        for seconds in (1200, 31):
            pass_time(runtime, seconds)
            stalls.append(runtime.pipeline.progress.stall)

    with runtime_for(process) as runtime:
        runtime.send(task("a"))
        runtime.drain()
        runtime.pipeline.tick()

    assert stalls == [None, "The service holds messages, and none has moved for 30 seconds."]
    assert runtime.pipeline.progress.stall is None


def test_a_stall_is_logged_once_and_requeuing_does_not_end_it():
    with runtime_for() as runtime, capture_logs() as logs:
        runtime.send(task("a"))
        stalled = []
        for _ in range(700):
            runtime.broker.deliver()
            pass_time(runtime, 1)
            stalled.append(runtime.pipeline.progress.stall is not None)

    assert stalled == [False] * 30 + [True] * 670
    assert [line["event"] for line in logs].count("The service is stalled") == 1


@pytest.mark.parametrize(("trouble", "words"), [("silent", "unconfirmed"), ("disk full", "The disk is full")])
def test_a_broker_that_takes_nothing_is_a_stall_and_makes_no_dead_letter(trouble, words):
    with runtime_for(broker=FaultyBroker()) as runtime:
        runtime.broker.trouble = trouble
        runtime.send(task("a"))
        work(runtime)
        pass_time(runtime, 1000)
        assert words in runtime.pipeline.progress.stall
        runtime.broker.recover()
        runtime.drain()

    assert (references(runtime.queue("out")), runtime.queue("dead")) == (["a"], [])


def test_a_refused_result_is_counted_as_refused_and_not_as_ok():
    def count(code):
        return REGISTRY.get_sample_value("docmill_outcomes_total", {"code": code}) or 0

    before = count("OK"), count("RESULT_REFUSED")
    with runtime_for(broker=FaultyBroker()) as runtime:
        runtime.broker.full_queues = {"out"}
        runtime.send(task("a"))
        runtime.drain()

    assert (count("OK"), count("RESULT_REFUSED")) == (before[0], before[1] + 1)


def test_one_tenants_full_queue_does_not_fill_the_prefetch():
    def process(document):
        if document.reference == "full":
            document.response.success_queue = "theirs"

    with runtime_for(process, broker=FaultyBroker(), prefetch=2) as runtime:
        runtime.broker.full_queues = {"theirs"}
        for name in ["full"] * 10 + ["good"]:
            runtime.send(task(name))
        work(runtime)

        assert references(runtime.queue("out")) == ["good"]


def test_a_stop_costs_no_retry_and_makes_no_dead_letter():
    def process(document):
        if document.reference == "interrupted":
            runtime.pipeline.stop()
            raise TransientError

    with runtime_for(process, broker=FaultyBroker(), retry_limit=0) as runtime:
        runtime.broker.full_queues = {"out"}
        for name in ("refused", "interrupted"):
            runtime.send(task(name))
            work(runtime)
        pass_time(runtime, 30)
        runtime.broker.close()

    assert runtime.queue("dead") == runtime.queue("error") == []
    assert runtime.queue("in") == [task("refused"), task("interrupted")]


def test_a_dead_letter_that_is_too_large_with_its_reason_goes_without_it():
    with runtime_for(broker=FaultyBroker()) as runtime:
        runtime.broker.max_bytes = 1000
        runtime.send(Message(b"x" * 1000))
        work(runtime)

    assert runtime.queue("dead") == [Message(b"x" * 1000)]


def test_a_result_that_is_too_large_for_the_broker_is_a_named_failure_at_once():
    with runtime_for(lambda document: document.field("A").add("x" * 1000), broker=FaultyBroker()) as runtime:
        runtime.broker.max_bytes = 1000
        runtime.send(task("a"))
        work(runtime)

    assert b"RESULT_TOO_LARGE" in runtime.queue("error")[0].body
    assert references(runtime.queue("dead")) == ["a"]


def test_a_retry_that_is_too_large_for_the_broker_ends_as_a_dead_letter():
    message = Message(task("a").body + b" " * 1000)
    with runtime_for(fail_for_tenant(""), broker=FaultyBroker()) as runtime:
        runtime.broker.max_bytes = len(message.body)
        runtime.send(message)
        runtime.drain()

    assert b"MESSAGE_TOO_LARGE" in runtime.queue("error")[0].body
    assert runtime.queue("dead") == [message]
