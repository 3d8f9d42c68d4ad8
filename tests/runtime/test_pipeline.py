"""The pipeline's rules on time, limits and tenants, on a clock that jumps."""

import json
from itertools import pairwise

import pytest

from docmill import BulkDocumentWorker, DocumentWorker, TransientError
from docmill.brokers.base import Message
from docmill.runtime.job import Job
from docmill.runtime.lobby import Lobby
from docmill.testing.in_process import InProcessRuntime
from docmill.wire.base import ERROR_CODE, REASON, REDELIVERIES
from docmill.wire.json import JsonWire
from tests.runtime.test_every_message_ends_once import RefusingBroker

WIRE = JsonWire("in", "dead", output_queue="out", error_queue="error", max_depth=9)


def rig_for(process=lambda _: None, **options):
    worker = type("Worker", (DocumentWorker,), {"process_document": lambda _, document: process(document)})
    return InProcessRuntime(worker, WIRE, **options)


def task(reference, tenant="", **properties):
    return Message(json.dumps({"reference": reference, "customData": {"tenantId": tenant}}).encode(), properties)


def references(messages):
    return [json.loads(message.body)["reference"] for message in messages]


def test_waits_double_up_to_a_minute():
    times = []

    def process(_):
        times.append(rig.now)
        raise TransientError

    with rig_for(process) as rig:
        rig.send(task("a"))
        rig.settle()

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
                self.outage_on_another_seat()
                raise TransientError
            if self.down or document.reference == "bad":
                raise TransientError

        def outage_on_another_seat(self):
            self.down = True
            rig.send(task("quick"))
            rig.step()
            assert rig.pipeline.outage
            self.down = False
            if resumed:
                rig.now += 1
                rig.pipeline.tick()
                rig.step()
            assert (rig.pipeline.outage is None) == resumed

    with InProcessRuntime(Worker, WIRE, retry_limit=1) as rig:
        rig.send(task("slow"))
        while rig.step():
            pass
        assert rig.pipeline.courier.waiting == 0  # nothing waits for a retry
        rig.settle()
        rig.send(task("bad"))
        rig.settle()

        assert sorted(references(rig.queue("out"))) == ["quick", "slow"]
        assert references(rig.queue("dead")) == ["bad"]


def test_messages_that_wait_for_a_retry_do_not_fill_the_window():
    def process(document):
        if document.reference == "bad":
            raise TransientError

    with rig_for(process, prefetch=2) as rig:
        for name in ["bad"] * 10 + ["good"]:
            rig.send(task(name))
        while rig.step():
            pass

        assert (rig.now, references(rig.queue("out"))) == (0, ["good"])


@pytest.mark.parametrize(("body", "code"), [(b"\xff", "BAD_MESSAGE"), (b"{}" + b" " * 999, "MESSAGE_TOO_LARGE")])
def test_a_message_that_cannot_be_read_is_set_aside_whole(body, code):
    with rig_for(max_message_bytes=1000) as rig:
        rig.send(Message(body, {"theirs": 1}, text=False))
        rig.settle()

    [dead] = rig.queue("dead")
    assert (dead.body, dead.text, dead.properties["theirs"], dead.properties[ERROR_CODE]) == (body, False, 1, code)
    assert dead.properties[REASON]


def test_a_result_past_the_limit_is_a_named_failure():
    with rig_for(lambda document: document.field("A").add("x" * 1000), max_message_bytes=1000) as rig:
        rig.send(task("a"))
        rig.settle()

    assert b"RESULT_TOO_LARGE" in rig.queue("error")[0].body
    assert references(rig.queue("dead")) == ["a"]


def test_a_result_that_the_broker_keeps_refusing_sets_the_message_aside():
    with rig_for(broker=RefusingBroker()) as rig:
        rig.send(task("a"))
        rig.broker.refusals = 13
        rig.settle()

    assert (rig.queue("out"), rig.queue("dead")[0].properties[ERROR_CODE]) == ([], "RESULT_REFUSED")


def test_a_redelivered_message_is_renewed_and_counted_and_at_last_given_up():
    with rig_for() as rig:
        rig.broker.queues["in"].append((task("once"), True))
        rig.broker.queues["in"].append((task("always", **{REDELIVERIES: 50}), True))
        rig.broker.deliver()
        [renewed] = rig.broker.consumers[0].unsettled
        assert (renewed.redelivered, renewed.message.properties) == (False, {REDELIVERIES: 1})
        rig.settle()

    assert [references(rig.queue(name)) for name in ("out", "error", "dead")] == [["once"], ["always"], ["always"]]


def test_a_message_that_waits_long_goes_back_before_the_brokers_time_out():
    with rig_for() as rig:
        rig.send(task("a"))
        rig.broker.deliver()
        rig.now += 301
        rig.pipeline.tick()

        assert not rig.broker.consumers[0].unsettled
        assert list(rig.broker.queues["in"]) == [(task("a"), False)]


def test_trace_context_is_carried_to_the_result():
    context = {"traceparent": f"00-{'a' * 32}-{'b' * 16}-01", "tracestate": "x=1"}
    with rig_for() as rig:
        rig.send(task("a", other="stays behind", **context))
        rig.settle()

    assert rig.queue("out")[0].properties == context


@pytest.mark.parametrize(("backlog", "most"), [(True, 15), (False, 300)])
def test_one_tenants_bulk_import_does_not_starve_another(backlog, most):
    def process(_):
        rig.now += 0.2
        rig.pipeline.tick()

    with rig_for(process, tenant_backlog=backlog) as rig:
        for number in range(300):
            rig.send(task(f"a{number}", "a"))
        rig.send(task("b", "b"))
        rig.settle()

    done = references(rig.queue("out"))
    assert len(set(done)) == len(done) == 301
    assert most // 2 * (not backlog) < done.index("b") < most


def test_quick_work_is_not_moved_to_the_backlog():
    def process(_):
        rig.now += 0.002
        rig.pipeline.tick()
        assert not rig.broker.consumers[1].unsettled

    with rig_for(process) as rig:
        for number in range(1000):
            rig.send(task(str(number), "a"))
        rig.settle()

    assert len(rig.queue("out")) == 1000


def test_no_tenant_takes_every_seat():
    lobby = Lobby(seats=8)
    for _ in range(20):
        lobby.put(Job(None, "in", 0, tenant="a"))
    seated = list(iter(lambda: lobby.next(1, wait=False), None))
    lobby.put(Job(None, "in", 0, tenant="b"))

    assert len(seated) == 6
    assert lobby.next(1, wait=False)[0].tenant == "b"
    lobby.leave(seated[0][0])
    lobby.leave(seated[1][0])
    assert lobby.next(1, wait=False)[0].tenant == "a"
