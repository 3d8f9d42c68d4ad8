"""The way of a message: decoded, passed from step to step, and answered. It starts no thread, and never waits."""

import threading
from collections.abc import Callable, Sequence
from functools import partial

import structlog

from docmill.brokers.base import Broker, Consumer, Delivery
from docmill.core.document import Response, added_failures, apply_changes
from docmill.core.errors import BrokerError
from docmill.core.queue_names import backlog_queue
from docmill.runtime.backlog import Backlog
from docmill.runtime.courier import Courier
from docmill.runtime.job import Job
from docmill.runtime.plan import Step, prefetch
from docmill.runtime.remote import Remote
from docmill.runtime.runner import Result
from docmill.runtime.stage import Stage
from docmill.runtime.tracing import Tracer
from docmill.runtime.verdicts import Verdicts
from docmill.settings.runtime import RuntimeSettings
from docmill.wire.base import (
    REDELIVERIES,
    UNBATCHED,
    BadMessage,
    DeferredDecode,
    ImmediateReply,
    Outgoing,
    RuntimeFailure,
    Task,
    Wire,
    read_counter,
    with_properties,
)

_log = structlog.get_logger()

# A message that has only waited this long goes back, so that with its work it stays within the broker's time-out.
_HOLD_SECONDS = 300


class Pipeline:
    """Its owner calls `tick` often, and each stage's `serve` from its seats. `offload` runs what may block."""

    def __init__(
        self,
        broker: Broker,
        wire: Wire,
        steps: Sequence[Step],
        policy: RuntimeSettings,
        *,
        tracer: Tracer,
        offload: Callable[[Callable[[], None]], object],
        now: Callable[[], float],
    ) -> None:
        self._broker, self._wire, self._policy = broker, wire, policy
        self._tracer, self._offload, self._now = tracer, offload, now
        self.courier = Courier(broker, now)
        self._verdicts = verdicts = Verdicts(wire, self.courier, policy, tracer, now)
        self._steps = [
            Remote(step, policy, verdicts, broker, advance=self._advance, now=now)
            if step.action._queue
            else Stage(step, policy, verdicts, advance=self._advance, on_health=self._regulate, now=now)
            for step in steps
        ]
        self.stages = [step for step in self._steps if isinstance(step, Stage)]
        self._remotes = [step for step in self._steps if isinstance(step, Remote)]
        self._window = prefetch(steps, policy)
        self._backlog: Backlog | None = None
        self._lock = threading.RLock()
        self._consumers: list[Consumer] = []
        self._paused = self.stopping = False

    @property
    def outage(self) -> str | None:
        return next((stage.watch.outage for stage in self.stages if stage.watch.outage), None)

    @property
    def queues(self) -> list[str]:
        """Those whose depth tells an operator something."""
        backlog = [backlog_queue(self._wire.input_queue)] if self._backlog else []
        return [self._wire.input_queue, *backlog, self._wire.dead_letter_queue]

    def declare(self) -> None:
        """Make the queues, and subscribe to those of answers. Raises BrokerError."""
        for queue in dict.fromkeys([self._wire.input_queue, self._wire.dead_letter_queue, *self._wire.output_queues]):
            self._broker.declare(queue)
        if self._policy.tenant_backlog:
            try:
                self._broker.declare(backlog_queue(self._wire.input_queue))
            except BrokerError as error:
                if not self._broker.connected:
                    raise
                _log.warning("No backlog queue, so one tenant's bulk import can delay the others", reason=str(error))
            else:
                lobbies = [stage.lobby for stage in self.stages]
                self._backlog = Backlog(self._wire.input_queue, self._window, lobbies, self._verdicts, self._now)

    def consume(self) -> None:
        for remote in self._remotes:
            remote.open(self._window)
        windows = {self._wire.input_queue: self._window}
        if self._backlog:
            windows[backlog_queue(self._wire.input_queue)] = max(self._window // 2, 1)
        for queue, window in windows.items():
            consumer = self._broker.consume(queue, partial(self._receive, queue), prefetch=window)
            with self._lock:
                self._consumers.append(consumer)
                if self._paused:
                    consumer.pause()

    def tick(self) -> None:
        now = self._now()
        self.courier.tick(everything=self.stopping)
        for remote in self._remotes:
            remote.tick()
        for stage in self.stages:
            stage.watch.tick()
            # At the stop, a job that a chain has begun may still finish.
            leaving = self.stopping and (stage is self._steps[0] or stage.watch.outage is not None)
            stale = (lambda _: True) if leaving else partial(_is_stale, now)
            for job in stage.lobby.remove(stale):
                self._verdicts.hand_back(job)
        if self._backlog and not self._paused:
            self._backlog.tick(self.courier.in_work())

    def stop(self) -> None:
        """Take no more messages. Those that no worker has begun go back."""
        self.stopping = True
        self._regulate()
        for stage in self.stages:
            stage.lobby.hurry()
        self.tick()

    def abandon(self) -> None:
        """Hand back what is left, once the stages' seats are gone."""
        jobs = [job for stage in self.stages for job in stage.lobby.remove(lambda _: True)]
        for job in jobs + [job for remote in self._remotes for job in remote.remove(lambda *_: True)]:
            self._verdicts.hand_back(job)

    def _regulate(self) -> None:
        with self._lock:
            paused = self.stopping or self.outage is not None
            if paused != self._paused:
                self._paused = paused
                for consumer in self._consumers:
                    (consumer.pause if paused else consumer.resume)()

    def _receive(self, queue: str, delivery: Delivery) -> None:
        job = Job(delivery, queue, self._now(), alone=bool(delivery.message.properties.get(UNBATCHED)))
        self.courier.hold(job)
        self._decode(job, partial(self._open, job), spent=False)

    def _open(self, job: Job) -> Task | ImmediateReply | DeferredDecode | None:
        message, limit = job.delivery.message, self._policy.max_message_bytes
        if len(message.body) > limit:
            reason = f"The message has {len(message.body)} bytes, and max_message_bytes is {limit}."
            raise BadMessage(f"{reason} Send a reference to the data, or raise the limit.", code="MESSAGE_TOO_LARGE")
        if not job.delivery.redelivered:
            self._tracer.begin(job)
            return self._wire.decode(message)
        times = read_counter(message, REDELIVERIES) + 1
        if times <= 50:
            self._verdicts.renew(job, Outgoing(job.queue, with_properties(message, {REDELIVERIES: times})))
        else:
            self._decode(job, partial(self._wire.decode, message), spent=True)
        return None

    def _decode(
        self, job: Job, decode: Callable[[], Task | ImmediateReply | DeferredDecode | None], *, spent: bool
    ) -> None:
        """A `spent` message has been redelivered too often, and is decoded only so that it can be answered."""
        try:
            decoded = decode()
        except BadMessage as error:
            self._verdicts.refuse(job, error.code, str(error), error.outgoing)
            return
        except Exception as error:
            _log.exception("Cannot decode a message")
            self._verdicts.refuse(job, "BAD_MESSAGE", f"The message cannot be decoded: {error!r}")
            return
        if isinstance(decoded, Task):
            job.task, job.document, job.tenant, job.name = decoded, decoded.document, decoded.tenant, decoded.name
            if spent:
                self._verdicts.give_up_redelivered(job)
            else:
                self._enter(job)
        elif isinstance(decoded, ImmediateReply):
            self._verdicts.answer_at_once(job, decoded)
        elif isinstance(decoded, DeferredDecode):
            self._offload(partial(self._decode, job, decoded.resolve, spent=spent))

    def _enter(self, job: Job) -> None:
        step = self._steps[job.step]
        if self.stopping and job.step == 0:
            self._verdicts.hand_back(job)
        elif isinstance(step, Stage):
            step.lobby.put(job)
        else:
            self._offload(partial(step.ask, job))

    def _advance(self, job: Job, result: Result) -> None:
        action = self._steps[job.step].step.action
        fault = (
            RuntimeFailure(result.code, result.message, result.stack, raised=True) if result.kind == "raised" else None
        )
        job.changes += result.changes
        job.response = _merged(job.response, result.response)
        job.step += 1
        if job.step == len(self._steps) or (action._stops and (fault or any(added_failures(result.changes)))):
            self._verdicts.answer(job, fault)
            return
        changes = [*result.changes, fault.as_change()] if fault else result.changes
        job.changes += changes[len(result.changes) :]
        job.document = apply_changes(job.document, changes)
        job.alone = bool(job.delivery.message.properties.get(UNBATCHED))
        self._enter(job)


def _is_stale(now: float, job: Job) -> bool:
    return job.delivery.lost or now - job.arrived - job.worked > _HOLD_SECONDS


def _merged(earlier: Response | None, later: Response | None) -> Response | None:
    if earlier is None or later is None:
        return earlier or later
    return Response(
        earlier.custom_data | later.custom_data,
        earlier.success_queue if later.success_queue is None else later.success_queue,
        earlier.failure_queue if later.failure_queue is None else later.failure_queue,
    )
