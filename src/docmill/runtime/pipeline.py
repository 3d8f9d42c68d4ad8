"""The path of a message: it is decoded, passed from action to action, and given its outcome."""

import threading
from collections.abc import Callable, Sequence
from functools import partial

import structlog

from docmill.brokers.base import Broker, Consumer, Delivery
from docmill.core.errors import BrokerError, BrokerUnavailableError
from docmill.core.execution import ActionResult
from docmill.core.queue_names import backlog_queue
from docmill.runtime.action_queue import ActionQueue
from docmill.runtime.backlog import Backlog, Prefetch
from docmill.runtime.health_monitor import HealthMonitor
from docmill.runtime.in_flight import InFlightMessage
from docmill.runtime.local_action import LocalAction
from docmill.runtime.outcomes import OutcomeHandler
from docmill.runtime.plan import ActionPlan, prefetch_for
from docmill.runtime.progress import ProgressMonitor
from docmill.runtime.publisher import ResultPublisher
from docmill.runtime.remote_action import RemoteAction
from docmill.runtime.retries import MAX_QUEUED_SECONDS, RetryPolicy
from docmill.runtime.retry_waits import RetryWaits
from docmill.runtime.tracing import Tracer
from docmill.settings.runtime import RuntimeSettings
from docmill.wire.base import NOT_BEFORE, BadMessage, DeferredDecode, ImmediateReply, RuntimeFailure, Task, Wire

_log = structlog.get_logger()

_PARKED_SHARE_OF_BYTES = 0.25  # Of max_prefetch_bytes, so that waiting retries leave room for new messages.

_Decoder = Callable[[], Task | ImmediateReply | DeferredDecode]


class Pipeline:
    """Connects the parts of the runtime. It starts no thread and reads no clock of its own, so tests can simulate it.

    Its owner calls `tick` often, and `run_next` of each local action from that action's slots. `run_blocking` runs
    a call that may block, on another thread.
    """

    def __init__(
        self,
        broker: Broker,
        wire: Wire,
        plans: Sequence[ActionPlan],
        settings: RuntimeSettings,
        *,
        tracer: Tracer,
        run_blocking: Callable[[Callable[[], None]], object],
        now: Callable[[], float],
        wall_clock: Callable[[], float],
    ) -> None:
        self._broker = broker
        self._wire = wire
        self._settings = settings
        self._tracer = tracer
        self._run_blocking = run_blocking
        self._now = now
        self._lock = threading.RLock()
        self._consumers: dict[str, Consumer] = {}
        self._paused = False
        self._backlog: Backlog | None = None
        max_bytes = settings.max_prefetch_bytes
        self._prefetches = [Prefetch(wire.input_queue, prefetch_for(plans, settings), max_bytes)]

        policy = RetryPolicy(settings.retry_limit)
        self.progress = ProgressMonitor(settings.stall_timeout_seconds, now)
        self.publisher = ResultPublisher(
            broker, wire, policy, self.progress, max_bytes=max_bytes, on_backpressure=self._pause_actions, now=now
        )
        self._retry_waits = RetryWaits(
            wire.input_queue, self.publisher, max_bytes=int(_PARKED_SHARE_OF_BYTES * max_bytes), wall_clock=wall_clock
        )
        self._outcomes = OutcomeHandler(
            wire,
            self.publisher,
            policy,
            self._retry_waits,
            self.progress,
            tracer,
            max_message_bytes=settings.max_message_bytes,
            now=now,
        )
        self._actions = self._build_actions(plans)
        self.local_actions = [action for action in self._actions if isinstance(action, LocalAction)]
        self._remote_actions = [action for action in self._actions if isinstance(action, RemoteAction)]

    @property
    def outage(self) -> str | None:
        """Why a worker is unhealthy, if one is."""
        return next((action.health.outage for action in self.local_actions if action.health.outage), None)

    @property
    def monitored_queues(self) -> list[str]:
        """The queues whose depth tells an operator something."""
        return [*(prefetch.queue for prefetch in self._prefetches), self._wire.dead_letter_queue]

    def start(self) -> None:
        """Declare the queues, and consume. This waits for the broker. After a BrokerError it can be called again."""
        self._broker.declare(self._wire.input_queue)
        self._broker.declare(self._wire.dead_letter_queue)
        for queue in dict.fromkeys(self._wire.output_queues):
            self._broker.declare(queue, output=True)
        if self._settings.tenant_backlog and len(self._prefetches) == 1:
            self._declare_backlog()
        for remote in self._remote_actions:
            remote.subscribe(self._prefetches[0].messages)
        for queue, messages, max_bytes in self._prefetches:
            if queue in self._consumers:
                continue
            consumer = self._broker.consume(
                queue, partial(self._receive, queue), prefetch=messages, max_bytes=max_bytes
            )
            with self._lock:
                self._consumers[queue] = consumer
                if self._paused:
                    consumer.pause()

    def tick(self) -> None:
        """Do all that depends on time. It never waits."""
        self.publisher.tick()
        for remote in self._remote_actions:
            remote.tick()
        must_requeue = partial(self._must_requeue, self._now(), self.outage is not None)
        for action in self.local_actions:
            action.health.tick()
            for message in action.queue.remove(must_requeue):
                self._outcomes.requeue(message)
        if self._backlog and not self._paused:
            self._backlog.tick(self.publisher.in_progress(), self._retry_waits.failing_tenants)
        self.progress.update(
            held=self.publisher.held,
            unconfirmed_seconds=self.publisher.unconfirmed_seconds,
            broker_problem=self._broker.problem,
            paused=self._paused or not self._broker.connected,
        )

    def stop(self) -> None:
        """Take no more messages, and requeue those that no worker has begun."""
        self.publisher.stopping = True
        self._pause_or_resume_consuming()
        for action in self.local_actions:
            action.queue.stop_filling_batches()
        self.tick()

    def requeue_all(self) -> None:
        """Requeue what is left, once the actions' slots have ended."""
        messages = [message for action in self.local_actions for message in action.queue.remove(lambda _: True)]
        messages += [message for remote in self._remote_actions for message in remote.remove_all()]
        for message in messages:
            self._outcomes.requeue(message)

    def _build_actions(self, plans: Sequence[ActionPlan]) -> list[LocalAction | RemoteAction]:
        """Build them from the last to the first, because each queue must know the one after it."""
        actions: list[LocalAction | RemoteAction] = []
        queue = None
        for plan in reversed(plans):
            if plan.action.queue:
                actions.append(self._remote_action(plan))
            else:
                queue = ActionQueue(plan.slots, limit_tenants=plan.threaded, now=self._now, next_queue=queue)
                actions.append(self._local_action(plan, queue))
        return actions[::-1]

    def _remote_action(self, plan: ActionPlan) -> RemoteAction:
        return RemoteAction(
            plan, self._broker, self._outcomes, self.progress, self._settings, on_result=self._advance, now=self._now
        )

    def _local_action(self, plan: ActionPlan, queue: ActionQueue) -> LocalAction:
        health = HealthMonitor(
            plan.name,
            queue,
            self.progress,
            interval_seconds=self._settings.health_interval_seconds,
            on_change=self._pause_or_resume_consuming,
            now=self._now,
        )
        return LocalAction(
            plan,
            queue,
            health,
            self._outcomes,
            self.progress,
            timeout_seconds=self._settings.document_timeout_seconds,
            on_result=self._advance,
            now=self._now,
        )

    def _declare_backlog(self) -> None:
        [input_prefetch] = self._prefetches
        queue = backlog_queue(input_prefetch.queue)
        try:
            self._broker.declare(queue)
        except BrokerUnavailableError:
            raise
        except BrokerError as error:
            _log.warning("No backlog queue, so one tenant's bulk import can delay the others", reason=str(error))
            return
        prefetch = Prefetch(queue, max(input_prefetch.messages // 2, 1), max(input_prefetch.max_bytes // 2, 1))
        self._prefetches.append(prefetch)
        self._retry_waits.backlog_queue = queue
        first = self._actions[0]
        if isinstance(first, LocalAction):
            self._backlog = Backlog(input_prefetch, prefetch, first.queue, self._outcomes, self._now)

    def _must_requeue(self, now: float, in_outage: bool, message: InFlightMessage) -> bool:
        """Requeuing a message that has begun repeats its earlier actions, so only an outage is a reason to do that."""
        if message.delivery.lost:
            return True
        if message.state.position > 0 and not in_outage:
            return False
        return self.publisher.stopping or now - message.arrived - message.worked_seconds > MAX_QUEUED_SECONDS

    def _pause_or_resume_consuming(self) -> None:
        with self._lock:
            paused = self.publisher.stopping or self.outage is not None
            if paused != self._paused:
                self._paused = paused
                for consumer in self._consumers.values():
                    (consumer.pause if paused else consumer.resume)()

    def _pause_actions(self, paused: bool) -> None:
        """Results can be far larger than their tasks, so no work starts while too many bytes are unconfirmed."""
        for action in self.local_actions:
            action.queue.set_paused("unconfirmed results", paused)

    def _receive(self, queue: str, delivery: Delivery) -> None:
        message = InFlightMessage(delivery, queue, self._now())
        message.unbatched = message.arrived_unbatched
        self.publisher.hold(message)
        if NOT_BEFORE in delivery.message.properties and (seconds := self._retry_waits.seconds_until_due(message)) > 0:
            if queue == self._wire.input_queue:
                delivery.park()
            self.publisher.wait(message, seconds, partial(self._admit, message))
        else:
            self._admit(message)

    def _admit(self, message: InFlightMessage) -> None:
        original = message.delivery.message
        limit = self._settings.max_message_bytes
        if len(original.body) > limit:
            reason = f"The message has {len(original.body)} bytes, and max_message_bytes is {limit}."
            fix = "Send a reference to the data, or raise the limit."
            self._outcomes.reject(message, "MESSAGE_TOO_LARGE", f"{reason} {fix}")
        elif not message.delivery.redelivered:
            self._tracer.begin(message)
            self._decode(message, partial(self._wire.decode, original), self._enqueue)
        elif not self._outcomes.republish(message):
            # It has come back too often, and is decoded only so that its failure can be reported.
            self._decode(message, partial(self._wire.decode, original), self._outcomes.end_redelivered)

    def _decode(self, message: InFlightMessage, decoder: _Decoder, on_task: Callable[[InFlightMessage], None]) -> None:
        try:
            decoded = decoder()
        except BadMessage as error:
            self._outcomes.handle_bad_message(message, error)
            return
        except Exception as error:
            _log.exception("Cannot decode a message")
            self._outcomes.reject(message, "BAD_MESSAGE", f"The message cannot be decoded: {error!r}")
            return
        if isinstance(decoded, Task):
            message.begin(decoded)
            on_task(message)
        elif isinstance(decoded, ImmediateReply):
            self._outcomes.reply_immediately(message, decoded)
        else:
            self._run_blocking(partial(self._decode, message, decoded.resolve, on_task))

    def _enqueue(self, message: InFlightMessage) -> None:
        action = self._actions[message.state.position]
        if self.publisher.stopping and message.state.position == 0:
            self._outcomes.requeue(message)
        elif isinstance(action, LocalAction):
            action.queue.put(message)
        else:
            self._run_blocking(partial(action.send, message))

    def _advance(self, message: InFlightMessage, result: ActionResult) -> None:
        """Take in one action's result, and pass the message to the next action or to its outcome."""
        state = message.state
        action = self._actions[state.position].plan.action
        if state.advance(action, result, is_last=state.position == len(self._actions) - 1):
            self.progress.record_progress()
            message.unbatched = message.arrived_unbatched
            self._enqueue(message)
        elif result.kind == "raised":
            self._outcomes.complete(message, RuntimeFailure(result.code, result.message, result.stack, raised=True))
        else:
            self._outcomes.complete(message)
