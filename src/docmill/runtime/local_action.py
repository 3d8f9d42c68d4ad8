"""Runs one action of a chain in this instance: passes messages to an executor, and handles the results."""

from collections import deque
from collections.abc import Callable

import structlog

from docmill.core.errors import OutageError
from docmill.core.execution import ActionInput, ActionResult
from docmill.isolation import JobError, JobOutOfMemory, JobTimedOut
from docmill.runtime import metrics
from docmill.runtime.action_queue import ActionQueue, HealthCheckDue
from docmill.runtime.executors import Executor
from docmill.runtime.health_monitor import HealthMonitor
from docmill.runtime.in_flight import InFlightMessage
from docmill.runtime.outcomes import OutcomeHandler
from docmill.runtime.plan import ActionPlan
from docmill.runtime.progress import ProgressMonitor
from docmill.wire.base import RuntimeFailure

_log = structlog.get_logger()

# Quick documents go to a process several at a time, about this many seconds' worth, to save round trips.
_SECONDS_PER_CALL = 0.01
_MAX_MESSAGES_PER_CALL = 32
_AVERAGE_WEIGHT = 1 / 8  # The weight of the newest time in the moving average.
_MIN_SECONDS_PER_MESSAGE = 1e-6  # This keeps the average from reaching zero.
_TIME_LIMIT_TOLERANCE_SECONDS = 1


class LocalAction:
    """An action whose worker runs here. `on_result` gets each message for which the worker has finished."""

    def __init__(
        self,
        plan: ActionPlan,
        queue: ActionQueue,
        health: HealthMonitor,
        outcomes: OutcomeHandler,
        progress: ProgressMonitor,
        *,
        timeout_seconds: float,
        on_result: Callable[[InFlightMessage, ActionResult], None],
        now: Callable[[], float],
    ) -> None:
        self.plan = plan
        self.queue = queue
        self.health = health
        self.aborted = False
        """It is set when the service kills the calls in progress, whose errors then say nothing of the documents."""
        self.on_batch_failure: Callable[[str], object] = lambda _: None
        """Gets a sentence about each batch that failed, for a caller that shows no log."""
        self._outcomes = outcomes
        self._progress = progress
        self._timeout_seconds = timeout_seconds
        self._on_result = on_result
        self._now = now
        self._seconds_metric = metrics.action_seconds.labels(plan.name)
        self._average_seconds = _SECONDS_PER_CALL
        queue.messages_per_call = plan.batch_size or 1

    def run_next(self, executor: Executor, *, block: bool = True) -> bool:
        """Run one batch, a few single messages or one health check. Return False if there was nothing to do."""
        taken = self.queue.take(as_batch=self.plan.batch_size > 0, block=block)
        if taken is None:
            return False
        if isinstance(taken, HealthCheckDue):
            self.health.check(executor)
            return True
        first = taken[0]
        try:
            if self.plan.batch_size and not first.unbatched:
                self._run_batch(executor, taken, block)
            else:
                self._run_unbatched(executor, taken)
        finally:
            self.queue.release(first.tenant)
        return True

    def _run_unbatched(self, executor: Executor, messages: list[InFlightMessage]) -> None:
        remaining = deque(messages)
        allowed_seconds = self._seconds_left(messages)
        recoveries = self.health.recoveries
        started = self._now()

        def on_report(result: ActionResult) -> None:
            nonlocal started
            seconds = self._now() - started
            started += seconds
            self._average_seconds += _AVERAGE_WEIGHT * (seconds + _MIN_SECONDS_PER_MESSAGE - self._average_seconds)
            self._finish(remaining.popleft(), result, seconds)

        inputs = [message.action_input for message in messages]
        try:
            with self._progress.allowing(allowed_seconds):
                retryable = executor.call("run_each", inputs, timeout_seconds=allowed_seconds, on_report=on_report)
        except OutageError as error:
            self._begin_outage(str(error))
        except JobError as error:
            if remaining and not self.aborted:
                self._handle_lost_process(remaining.popleft(), error, allowed_seconds)
        else:
            if retryable:
                self._handle_retryable(executor, [remaining.popleft()], retryable, recoveries)
        finally:
            self.queue.put_back(remaining)
        if not self.plan.threaded and not self.plan.batch_size:
            fitting = int(_SECONDS_PER_CALL / self._average_seconds) + 1
            self.queue.messages_per_call = min(fitting, _MAX_MESSAGES_PER_CALL)

    def _run_batch(self, executor: Executor, offered: list[InFlightMessage], block: bool) -> None:
        started = self._now()
        closes = started + self.plan.batch_seconds
        recoveries = self.health.recoveries
        waited_seconds = 0.0

        def offer_more(room: int) -> list[ActionInput]:
            nonlocal waited_seconds
            asked = self._now()
            more = self.queue.take_for_open_batch(room, closes if block else asked) if asked < closes else []
            waited_seconds += self._now() - asked
            offered.extend(more)
            return [message.action_input for message in more]

        inputs = [message.action_input for message in offered]
        allowed_seconds = self._seconds_left(offered)
        try:
            with self._progress.allowing(allowed_seconds + self.plan.batch_seconds):
                count, results = executor.call(
                    "run_batch", inputs, self.plan.batch_size, timeout_seconds=allowed_seconds, on_ask=offer_more
                )
        except OutageError as error:
            self._begin_outage(str(error))
            self.queue.put_back(offered)
            return
        except Exception as error:
            self._unbatch(offered, f"The batch ended: {error}.")
            return

        # A worker that never looked at its batch would otherwise get the same first document for ever.
        admitted = offered[: max(count, 1)]
        self.queue.put_back(offered[len(admitted) :])
        if isinstance(results, ActionResult):
            if results.kind in ("transient", "suspected outage", "outage"):
                self._handle_retryable(executor, admitted, results, recoveries)
            else:
                self._unbatch(admitted, results.message)
        elif not count:
            self._unbatch(admitted, "The batch was not iterated.")
        else:
            metrics.batch_messages.observe(count)
            seconds = self._now() - started - waited_seconds
            for message, result in zip(admitted, results, strict=True):
                self._finish(message, result, seconds)

    def _seconds_left(self, messages: list[InFlightMessage]) -> float:
        return max(self._timeout_seconds - max(message.worked_seconds for message in messages), 0)

    def _finish(self, message: InFlightMessage, result: ActionResult, seconds: float) -> None:
        message.worked_seconds += seconds
        self._seconds_metric.observe(seconds)
        self._on_result(message, result)

    def _unbatch(self, messages: list[InFlightMessage], reason: str) -> None:
        if not self.aborted:
            _log.warning(
                "Batch failed, so its documents run one by one",
                action=self.plan.name,
                size=len(messages),
                reason=reason,
            )
            self.on_batch_failure(
                f"A batch of {self.plan.name} failed, so its {len(messages)} document(s) ran one by one: {reason}"
            )
            metrics.batch_fallbacks.inc()
            self._progress.record_progress()
            for message in messages:
                message.unbatched = True
        self.queue.put_back(messages)

    def _begin_outage(self, reason: str) -> None:
        if not self.aborted:
            self.health.begin_outage(reason)

    def _handle_retryable(
        self, executor: Executor, messages: list[InFlightMessage], result: ActionResult, recoveries: int
    ) -> None:
        """A transient error costs a retry only if the worker was healthy from the start of the try until now.

        A check that passes is not enough, because the outage that caused the error may have ended since.
        """
        if result.kind == "crash":
            self._outcomes.retry_after_crash(messages[0], result.code, result.message)
            return
        outage = result.message if result.kind == "outage" else self.health.probe(executor)
        if outage:
            self._begin_outage(outage)
        if outage or self.health.had_outage_since(recoveries):
            for message in messages:
                self.queue.put(message)
            return
        to_unbatch = []
        for message in messages:
            if result.kind == "suspected outage":
                self._outcomes.retry_after_suspected_outage(message, result.message)
            elif len(messages) == 1 or self._outcomes.may_retry_in_batch(message):
                self._outcomes.retry_after_transient_error(message, result.message)
            else:
                to_unbatch.append(message)
        if to_unbatch:
            self._unbatch(to_unbatch, result.message)

    def _handle_lost_process(self, message: InFlightMessage, error: JobError, allowed_seconds: float) -> None:
        reason = f"{self.plan.name} did not finish the document: {error}."
        if isinstance(error, JobOutOfMemory):
            fix = "Raise memory_limit_mb, or split the document."
            self._outcomes.retry_after_crash(message, "OUT_OF_MEMORY", f"{reason} {fix}")
        elif not isinstance(error, JobTimedOut):
            fix = "See the process's own output for the cause."
            self._outcomes.retry_after_crash(message, "PROCESS_CRASHED", f"{reason} {fix}")
        elif self._seconds_left([message]) > allowed_seconds + _TIME_LIMIT_TOLERANCE_SECONDS:
            # The limit that ran out was that of another message in the same call.
            message.unbatched = True
            self.queue.put_back([message])
        else:
            message.worked_seconds += allowed_seconds
            reason = f"{self.plan.name} did not finish the document within its {self._timeout_seconds:g} seconds."
            fix = "Raise document_timeout_seconds, or split it."
            if message.task.middleware is not None:
                fix = f"That time includes the task's scripts, so look for an endless loop in them. {fix}"
            self._outcomes.complete(message, RuntimeFailure("DOCUMENT_TIMEOUT", f"{reason} {fix}"))
