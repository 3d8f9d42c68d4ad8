"""The runtime under random messages, tenants, chains, batches, crashes, refusals, outages and stops.

The clock is simulated and the choices are seeded. The last test puts known faults back, and checks that they are found.
"""

import json
import math
from collections import Counter

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from docmill import Action, BulkDocumentWorker, Chain, DocumentWorker, TransientError
from docmill.brokers.base import Message
from docmill.isolation import JobCrashed, JobTimedOut
from docmill.runtime import metrics, publisher, retry_waits
from docmill.runtime.action_queue import ActionQueue
from docmill.runtime.pipeline import Pipeline
from docmill.runtime.progress import ProgressMonitor
from docmill.runtime.publisher import ResultPublisher
from docmill.runtime.retries import MAX_QUEUED_SECONDS, MAX_WAIT_SECONDS
from docmill.testing.in_process import InlineExecutor, InProcessRuntime
from docmill.wire.base import CRASHES, ERROR_CODE, RETRIES, read_counter
from docmill.wire.json import JsonWire
from tests.runtime.faulty_broker import FaultyBroker

WIRE = JsonWire("in", "dead", output_queue="out", error_queue="error", max_depth=9)
BATCH_SIZE = 4
STALL_SECONDS = 30
TIMEOUT_SECONDS = 100
TICK_SECONDS = 20
REFUSALS_BEFORE_A_DEAD_LETTER = 13

# For each kind of message: the queues that it must end in, and with which code.
ENDINGS = {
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
    "bad-reply": {"out": None},  # Behind a remote action, it ends with BAD_ANSWER.
}
BROKER_TROUBLES = ["disk full", "silent", "output full", "a few refusals"]
SHAPES = ["single", "bulk", "single, bulk", "single, single", "bulk, single", "single, remote, single"]


class Killed(BaseException):
    """Passes through a worker as the death of its process would."""


class MortalExecutor(InlineExecutor):
    def call(self, *arguments, **options):
        try:
            return super().call(*arguments, **options)
        except Killed as killed:
            raise killed.args[0] from None


def kind_of(name):
    return name.partition(" ")[0]


def make_action(world, position, style):
    class Single(DocumentWorker):
        def process_document(self, document):
            kind = kind_of(document.reference)
            world.last_activity = world.runtime.now
            world.runs[position, document.reference] += 1
            if world.outage or kind == "transient":
                raise TransientError
            if kind in ("crash", "hang"):
                raise Killed(JobCrashed("it died") if kind == "crash" else JobTimedOut("it hung"))
            if kind == "raise":
                raise ValueError
            if kind == "fail":
                document.add_failure("REFUSED", "No.")
            document.field("SEEN").add(document.reference)

        def check_health(self):
            if world.outage:
                raise ConnectionError

    class Bulk(Single, BulkDocumentWorker):
        max_batch_size = BATCH_SIZE

        def process_documents(self, batch):
            joined = []
            try:
                for document in batch:
                    joined.append(document.reference)
                    world.deliver()
                    kind = kind_of(document.reference)
                    if kind == "spoil-batch":
                        world.last_activity = world.runtime.now
                        raise RuntimeError
                    self.process_document(document)
                    if kind == "close":
                        batch.close()
                    if kind == "stop-iterating":
                        return
            except BaseException:
                world.may_run_again.update(joined)
                raise

    return Action(queue="remote") if style == "remote" else Action({"single": Single, "bulk": Bulk}[style])


def read_counters():
    totals = Counter()
    for counter in (metrics._outcomes, metrics.dead_letters, metrics.retries):
        [family] = counter.collect()
        for sample in family.samples:
            if sample.name.endswith("_total"):
                totals[family.name] += sample.value
                totals["OK"] += sample.value * (sample.labels.get("code") == "OK")
    return totals


class Simulation(RuleBasedStateMachine):
    runtime = None

    @initialize(shape=st.sampled_from(SHAPES), max_parked=st.sampled_from([0, 1000]))
    def begin(self, shape, max_parked):
        self.styles = shape.split(", ")
        self.worker = Chain(*(make_action(self, *each) for each in enumerate(self.styles)))
        self.broker = FaultyBroker()
        self.outage = False
        self.sent = []
        self.runs = Counter()
        self.may_run_again = set()
        self.refused_during_a_stop = Counter()
        self.counters_at_start = read_counters()
        self.patch = pytest.MonkeyPatch()
        self.patch.setattr(retry_waits, "MAX_PARKED", max_parked)
        self.patch.setattr(retry_waits, "_PARKED_FOR_ANY_TENANT", 1)
        self.start(now=1000)

    def start(self, now):
        self.runtime = InProcessRuntime(
            self.worker,
            WIRE,
            broker=self.broker,
            executor=MortalExecutor,
            now=now,
            retry_limit=2,
            prefetch=12,
            stall_timeout_seconds=STALL_SECONDS,
            document_timeout_seconds=TIMEOUT_SECONDS,
        )
        self.last_activity = now

    # What may happen

    @rule(
        kinds=st.lists(st.sampled_from(list(ENDINGS)) | st.just("fine"), min_size=1, max_size=12),
        tenant=st.sampled_from(["a", "b", ""]),
    )
    def send(self, kinds, tenant):
        for kind in kinds:
            name = f"{kind} {len(self.sent)}"
            self.sent.append(name)
            body = name if kind == "garbage" else json.dumps({"reference": name, "customData": {"tenantId": tenant}})
            self.runtime.send(Message(body.encode(), correlation_id=name))
        self.deliver()

    @rule(seconds=st.sampled_from([1, 400]), trouble=st.sampled_from([None, *BROKER_TROUBLES]), busy=st.booleans())
    def a_burst_of_healthy_messages(self, seconds, trouble, busy):
        """Some faults need several steps in a row, which the other rules would seldom choose."""
        self.send(["fine"] * 8, "a")
        self.broker_changes(trouble)
        self.work(0, 10)
        if not busy:
            self.work(1, 10)
        self.wait(seconds)

    @rule()
    def deliver(self):
        self.broker.deliver()

    @rule(position=st.integers(0, 1), times=st.sampled_from([1, 1, 10]))
    def work(self, position, times):
        action, executor = self.runtime.slots[position % len(self.runtime.slots)]
        for _ in range(times):
            action.run_next(executor, block=False)

    @rule()
    def remote_worker_replies(self):
        while self.broker.queues["remote"]:
            request = self.broker.queues["remote"].popleft().message
            name = json.loads(request.body)["reference"]
            change = {"addFailure": "text"} if kind_of(name) == "bad-reply" else {"addFields": {"SEEN": [name]}}
            reply = Message(json.dumps({"changes": [change]}).encode(), correlation_id=request.correlation_id)
            self.broker.queues[request.reply_to].append((reply, False))
            self.last_activity = self.runtime.now
        self.deliver()

    @rule(seconds=st.sampled_from([0.2, 1, 40, 400]))
    def wait(self, seconds):
        for _ in range(math.ceil(seconds / TICK_SECONDS)):
            if self.broker.queues["remote"] or self.broker.unanswered or self.broker.refusals_to_come:
                self.keep_remote_requests_from_timing_out()
            self.runtime.now += min(seconds, TICK_SECONDS)
            self.tick()
            self.check_that_ready_implies_progress()

    def keep_remote_requests_from_timing_out(self):
        """A time-out is a transient error, which would change how a message ends."""
        if "remote" in self.styles:
            self.broker.recover()
            self.remote_worker_replies()

    def tick(self):
        published = len(self.broker.published)
        was_idle = not self.runtime.pipeline.publisher.held
        was_waiting = self.runtime.pipeline.publisher.waiting
        if self.runtime.pipeline.outage:
            self.may_run_again.update(self.held())
        self.runtime.pipeline.tick()
        retried = was_waiting > self.runtime.pipeline.publisher.waiting
        if (
            was_idle
            or retried
            or any(queue in ("out", "error", "dead") for queue, _ in self.broker.published[published:])
        ):
            self.last_activity = self.runtime.now

    @rule()
    def outage_begins_or_ends(self):
        self.outage = not self.outage
        self.may_run_again.update(self.held() if self.outage else ())

    @rule(trouble=st.sampled_from([None, None, *BROKER_TROUBLES]))
    def broker_changes(self, trouble):
        self.broker.full_queues = {"out"} if trouble == "output full" else set()
        self.broker.refusals_to_come = 0
        self.broker.recover()
        self.last_activity = self.runtime.now
        if trouble == "a few refusals" and "remote" not in self.styles:
            self.broker.refusals_to_come = 3
        elif trouble in ("disk full", "silent"):
            self.broker.trouble = trouble

    @rule(orderly=st.booleans())
    def restart(self, orderly):
        self.may_run_again.update(self.held())
        if orderly:
            refused_before = self.broker.refused.copy()
            self.runtime.pipeline.stop()
            for _ in range(2 * REFUSALS_BEFORE_A_DEAD_LETTER):
                self.runtime.now += 0.05
                self.runtime.pipeline.tick()
            self.runtime.pipeline.requeue_all()
            self.refused_during_a_stop += self.broker.refused - refused_before
        self.broker.close()
        self.runtime.close()
        self.start(self.runtime.now)

    # What must hold

    def held(self):
        consumers = self.broker.consumers
        return [delivery.message.correlation_id for consumer in consumers for delivery in consumer.unacknowledged]

    def ended(self):
        return [(queue, message) for queue in ("out", "error", "dead") for message in self.runtime.queue(queue)]

    @invariant()
    def each_message_is_in_exactly_one_place(self):
        queued = [message.correlation_id for queue in ("in", "in.backlog") for message in self.runtime.queue(queue)]
        open_messages = Counter(self.held() + queued)
        ended = {message.correlation_id for _, message in self.ended()}
        misplaced = [name for name in self.sent if open_messages[name] + (name in ended) != 1]
        assert not misplaced, "A message is lost or doubled"

    @invariant()
    def a_healthy_action_runs_once_for_each_message(self):
        if self.outage or (self.broker.trouble and "remote" in self.styles):
            self.may_run_again.update(self.held() + [each.correlation_id for each in self.runtime.queue("in")])
        repeated = [name for (_, name), runs in self.runs.items() if runs > 1 and kind_of(name) == "fine"]
        assert set(repeated) <= self.may_run_again, "An action ran twice"

    @invariant()
    def the_counters_equal_what_was_published(self):
        tries = Counter()
        for queue, message in self.broker.published:
            if queue in ("in", "in.backlog"):
                count = read_counter(message, RETRIES) + read_counter(message, CRASHES)
                tries[message.correlation_id] = max(count, tries[message.correlation_id])
        published = {
            "OK": len(self.runtime.queue("out")),
            "docmill_outcomes": len({message.correlation_id for _, message in self.ended()}),
            "docmill_dead_letters": len(self.runtime.queue("dead")),
            "docmill_retries": tries.total(),
        }
        assert read_counters() - self.counters_at_start == +Counter(published), "A counter is wrong"

    @invariant()
    def the_buffers_between_actions_stay_bounded(self):
        if "remote" in self.styles:  # Replies arrive when they will, so only the prefetch bounds them.
            return
        for (first, _), (second, _) in zip(self.runtime.slots, self.runtime.slots[1:], strict=False):
            self.largest_call = max(getattr(self, "largest_call", 1), second.queue.messages_per_call)
            limit = 2 * self.largest_call + first.plan.batch_size
            assert second.queue.length <= limit, "A buffer is over its limit"

    def check_that_ready_implies_progress(self):
        pipeline = self.runtime.pipeline
        if pipeline.outage or self.broker.problem:
            self.last_activity = self.runtime.now
        if self.held() and pipeline.progress.stall is None:
            longest_wait = TIMEOUT_SECONDS if "remote" in self.styles else MAX_WAIT_SECONDS
            quiet_seconds = self.runtime.now - self.last_activity
            assert quiet_seconds <= longest_wait + STALL_SECONDS + TICK_SECONDS, "It is ready, and nothing moves"
        assert not self.broker.problem or pipeline.progress.stall, "It is ready, and the broker takes nothing"

    def teardown(self):
        if self.runtime is None:
            return
        try:
            self.finish_all_messages()
            self.check_how_each_message_ended()
            self.a_healthy_action_runs_once_for_each_message()
            self.the_counters_equal_what_was_published()
        finally:
            self.runtime.close()
            self.patch.undo()

    def finish_all_messages(self):
        self.outage = False
        self.broker_changes(None)
        for _ in range(10_000):
            while self.runtime.step() or self.broker.queues["remote"]:
                self.remote_worker_replies()
            if not self.held() and not any(consumer.queue for consumer in self.broker.consumers):
                break
            self.wait(1)
        self.wait(2 * STALL_SECONDS)
        assert not self.held(), "A message never ends"
        assert self.runtime.pipeline.progress.stall is None, "It is not ready, and all is well"

    def check_how_each_message_ended(self):
        found = {name: {} for name in self.sent}
        for queue, message in self.ended():
            name = message.correlation_id
            code = message.properties.get(ERROR_CODE)
            if queue != "dead":
                result = json.loads(message.body)
                code = result["failures"][0]["failureId"] if result["failures"] else None
            if queue == "out":
                assert result["changes"] == [{"addFields": {"SEEN": [name]}}] * len(self.styles)
            assert queue not in found[name], "A message ended twice"
            found[name][queue] = code
        for name, ending in found.items():
            assert ending in self.possible_endings(name), f"{name} ended in the wrong way"

    def possible_endings(self, name):
        if kind_of(name) == "bad-reply" and "remote" in self.styles:
            yield {"error": "BAD_ANSWER"}
        else:
            yield ENDINGS[kind_of(name)]
        if self.broker.refused[name] - self.refused_during_a_stop[name] >= REFUSALS_BEFORE_A_DEAD_LETTER:
            yield {"dead": "RESULT_REFUSED"}


def simulate(examples, **options):
    run_state_machine_as_test(Simulation, settings=settings(max_examples=examples, stateful_step_count=30, **options))


def test_the_runtime_keeps_its_promises():
    simulate(120)


def without_backpressure(patch):
    patch.setattr(ActionQueue, "_room", lambda _: 1000)


def requeuing_messages_that_have_begun(patch):
    patch.setattr(
        Pipeline, "_must_requeue", lambda _, now, in_outage, message: now - message.arrived > MAX_QUEUED_SECONDS
    )


def taking_a_full_disk_for_a_refusal(patch):
    patch.setattr(publisher, "BrokerUnavailableError", InterruptedError)


def counting_refusals_during_a_stop(patch):
    on_published = ResultPublisher._on_published

    def as_if_not_stopping(self, *arguments):
        stopping = self.stopping
        self.stopping = False
        on_published(self, *arguments)
        self.stopping = stopping

    patch.setattr(ResultPublisher, "_on_published", as_if_not_stopping)


def counting_before_the_broker_confirms(patch):
    publish = ResultPublisher.publish

    def count_first(self, message, publication):
        if publication.on_confirmed:
            publication.on_confirmed()
        publication.on_confirmed = None
        publish(self, message, publication)

    patch.setattr(ResultPublisher, "publish", count_first)


def ready_whether_or_not_messages_move(patch):
    patch.setattr(ProgressMonitor, "_within_a_limit", lambda *_: True)


@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        (without_backpressure, "A buffer is over its limit"),
        (requeuing_messages_that_have_begun, "An action ran twice"),
        (taking_a_full_disk_for_a_refusal, "ended in the wrong way"),
        (counting_refusals_during_a_stop, "ended in the wrong way"),
        (counting_before_the_broker_confirms, "A counter is wrong"),
        (ready_whether_or_not_messages_move, "It is ready, and nothing moves"),
    ],
)
def test_the_simulation_finds_a_fault_that_is_put_back(monkeypatch, fault, finding):
    fault(monkeypatch)
    with pytest.raises(AssertionError, match=finding):
        simulate(2000, phases=[Phase.generate], report_multiple_bugs=False)
