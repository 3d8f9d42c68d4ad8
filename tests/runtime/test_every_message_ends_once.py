"""Under any mix of failures, closes, time-outs, outages and restarts, each message ends in exactly one place."""

import json
from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from docmill import BulkDocumentWorker, Chain, DocumentWorker, TransientError
from docmill.brokers.base import Message
from docmill.core.errors import BrokerError
from docmill.isolation import JobCrashed, JobTimedOut
from docmill.testing.in_process import InlineHost, InProcessRuntime
from docmill.testing.memory_broker import MemoryBroker
from docmill.wire.base import ERROR_CODE
from docmill.wire.json import JsonWire

# For each kind of message: the queues that it must end in, and with which code.
PLACES = {
    "fine": {"out": None},
    "close": {"out": None},
    "stop-iterating": {"out": None},
    "spoil-batch": {"out": None},
    "fail": {"error": "REFUSED"},
    "raise": {"error": "WORKER_ERROR"},
    "hang": {"error": "DOCUMENT_TIMEOUT"},
    "crash": {"error": "PROCESS_CRASHED", "dead": "PROCESS_CRASHED"},
    "transient": {"error": "RETRY_LIMIT", "dead": "RETRY_LIMIT"},
    "garbage": {"dead": "BAD_MESSAGE"},
}


class Killed(BaseException):
    """Passes through a worker as the death of its process would."""


class MortalHost(InlineHost):
    def call(self, *arguments, **options):
        try:
            return super().call(*arguments, **options)
        except Killed as killed:
            raise killed.args[0] from None


class RefusingBroker(MemoryBroker):
    refusals = 0

    def publish(self, queue, message, on_end):
        if not self.refusals:
            return super().publish(queue, message, on_end)
        self.refusals -= 1
        return on_end(BrokerError("Full."))


def kind_of(document):
    return document.reference.partition(" ")[0]


def workers(world):
    class Single(DocumentWorker):
        def process_document(self, document):
            kind = kind_of(document)
            if world.down or kind == "transient":
                raise TransientError
            if kind in ("crash", "hang"):
                raise Killed(JobCrashed("it died") if kind == "crash" else JobTimedOut("it hung"))
            if kind == "raise":
                raise ValueError
            if kind == "fail":
                document.add_failure("REFUSED", "No.")
            document.field("SEEN").add(document.reference)

        def check_health(self):
            if world.down:
                raise ConnectionError

    class Bulk(Single, BulkDocumentWorker):
        max_batch_size = 4

        def process_documents(self, batch):
            for document in batch:
                world.broker.deliver()
                kind = kind_of(document)
                if kind == "spoil-batch":
                    raise RuntimeError
                self.process_document(document)
                if kind == "close":
                    batch.close()
                if kind == "stop-iterating":
                    return

    return {"single": (Single, 1), "bulk": (Bulk, 1), "chain": (Chain(Single, Bulk), 2)}


class Messages(RuleBasedStateMachine):
    down = False
    rig = None

    @initialize(shape=st.sampled_from(["single", "bulk", "chain"]))
    def begin(self, shape):
        self.broker, self.sent = RefusingBroker(), []
        self.worker, self.steps = workers(self)[shape]
        self.start()

    def start(self):
        wire = JsonWire("in", "dead", output_queue="out", error_queue="error", max_depth=9)
        self.rig = InProcessRuntime(self.worker, wire, broker=self.broker, host=MortalHost, retry_limit=2, prefetch=4)

    @rule(kinds=st.lists(st.sampled_from(list(PLACES)), min_size=1, max_size=8), tenant=st.sampled_from("ab"))
    def send(self, kinds, tenant):
        for kind in kinds:
            self.sent.append(name := f"{kind} {len(self.sent)}")
            body = name if kind == "garbage" else json.dumps({"reference": name, "customData": {"tenantId": tenant}})
            self.broker.queues["in"].append((Message(body.encode(), correlation_id=name), False))

    @rule()
    def deliver(self):
        self.broker.deliver()

    @rule()
    def work(self):
        self.rig.step()

    @rule(seconds=st.sampled_from([0.2, 1, 400]))
    def wait(self, seconds):
        self.rig.now += seconds
        self.rig.pipeline.tick()

    @rule()
    def outage_begins_or_ends(self):
        self.down = not self.down

    @rule(count=st.integers(1, 3))
    def broker_refuses(self, count):
        self.broker.refusals = count

    @rule(orderly=st.booleans())
    def restart(self, orderly):
        if orderly:
            self.rig.pipeline.stop()
            self.rig.pipeline.abandon()
        self.broker.close()
        self.rig.close()
        self.start()

    def ended(self):
        return [(queue, message) for queue in ("out", "error", "dead") for message in self.rig.queue(queue)]

    @invariant()
    def each_message_is_somewhere_and_only_there(self):
        held = [delivery.message for consumer in self.broker.consumers for delivery in consumer.unsettled]
        open_ = Counter(m.correlation_id for m in [*held, *self.rig.queue("in"), *self.rig.queue("in.backlog")])
        ended = {message.correlation_id for _, message in self.ended()}
        assert all(open_[name] + (name in ended) == 1 for name in self.sent)

    def teardown(self):
        if self.rig is None:
            return
        self.down = False
        with self.rig:
            self.rig.settle()
        found = []
        for queue, message in self.ended():
            code = message.properties.get(ERROR_CODE)
            if queue != "dead":
                result = json.loads(message.body)
                code = result["failures"][0]["failureId"] if result["failures"] else None
            if queue == "out":
                assert result["changes"] == [{"addFields": {"SEEN": [message.correlation_id]}}] * self.steps
            found.append((message.correlation_id, queue, code))
        expected = [(name, *place) for name in self.sent for place in PLACES[name.partition(" ")[0]].items()]
        assert Counter(found) == Counter(expected)


TestMessages = Messages.TestCase
TestMessages.settings = settings(max_examples=150, stateful_step_count=30)
