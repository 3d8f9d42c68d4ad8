"""Carries out what becomes of a message: a result, another try, a requeue or a dead letter."""

from collections.abc import Callable, Sequence
from functools import partial

import structlog

from docmill.core.document import Data, added_failures
from docmill.core.errors import MessageTooLargeError
from docmill.runtime import metrics
from docmill.runtime.in_flight import InFlightMessage
from docmill.runtime.progress import ProgressMonitor
from docmill.runtime.publisher import Publication, ResultPublisher
from docmill.runtime.retries import RetryPolicy, backoff_seconds, suspected_outage_wait_seconds
from docmill.runtime.retry_waits import RetryWaits
from docmill.runtime.tracing import REQUEUED, Tracer
from docmill.wire.base import (
    CRASHES,
    REDELIVERIES,
    UNBATCHED,
    BadMessage,
    ImmediateReply,
    Outcome,
    Outgoing,
    RuntimeFailure,
    Wire,
    read_counter,
    with_properties,
)

_log = structlog.get_logger()

_LARGE_RESULT_FIX = "Put large values in the data store, or raise"


class OutcomeHandler:
    """Asks the retry policy, has the wire encode the messages, and counts each outcome once it is confirmed."""

    def __init__(
        self,
        wire: Wire,
        publisher: ResultPublisher,
        policy: RetryPolicy,
        retry_waits: RetryWaits,
        progress: ProgressMonitor,
        tracer: Tracer,
        *,
        max_message_bytes: int,
        now: Callable[[], float],
    ) -> None:
        self.completed = 0
        """How many tasks have got their result."""
        self._wire = wire
        self._publisher = publisher
        self._policy = policy
        self._retry_waits = retry_waits
        self._progress = progress
        self._tracer = tracer
        self._max_message_bytes = max_message_bytes
        self._now = now

    def complete(self, message: InFlightMessage, failure: RuntimeFailure | None = None) -> None:
        """Publish the task's result, with its changes so far."""
        state = message.state
        outcome = Outcome(state.changes, state.response, failure, message.worked_seconds, state.middleware)
        self._retry_waits.record_result(message.tenant)
        self._publisher.publish(message, self._result(message, outcome))

    def reply_immediately(self, message: InFlightMessage, reply: ImmediateReply) -> None:
        """Publish the reply to a message that needs no worker."""

        def on_confirmed() -> None:
            self._count(message, reply.code)
            _log.info("Message needs no worker", code=reply.code, reason=reply.reason or None)

        outgoing = self._tracer.end(message, reply.code, reply.outgoing)
        self._publisher.publish(message, Publication(outgoing, on_confirmed, partial(self._undeliverable, message)))

    def reject(self, message: InFlightMessage, code: str, reason: str, replies: Sequence[Outgoing] = ()) -> None:
        """Dead-letter a message that has no result."""
        self._publisher.publish(message, self._rejection(message, code, reason, replies))

    def handle_bad_message(self, message: InFlightMessage, error: BadMessage) -> None:
        """Dead-letter a message that the wire cannot decode, unless it should first get another try."""
        original = message.delivery.message
        if error.retryable and self._policy.allows_retry(self._wire.retries(original)):
            self.reply_immediately(message, ImmediateReply(error.code, [self._wire.retry(original)], str(error)))
        else:
            self.reject(message, error.code, str(error), error.outgoing)

    def retry_after_transient_error(self, message: InFlightMessage, reason: str) -> None:
        """Publish the message again after a wait, or end it if its retries are exhausted."""
        original = message.delivery.message
        retries = self._wire.retries(original)
        if self._publisher.stopping:
            self.requeue(message)  # The stop may be what caused the error.
        elif self._policy.allows_retry(retries):
            self._progress.end_suspected_outage()
            self._retry(message, self._wire.retry(original), backoff_seconds(retries), "transient", reason)
        else:
            self._exhausted(message, "RETRY_LIMIT", f"{reason} (Given up after {retries + 1} tries: see retry_limit.)")

    def retry_after_suspected_outage(self, message: InFlightMessage, reason: str) -> None:
        """Publish the message again after a wait, at no cost to its retries."""
        seconds = suspected_outage_wait_seconds(self._progress.record_suspected_outage())
        self._retry(message, Outgoing(message.queue, message.delivery.message), seconds, "transient", reason)

    def may_retry_in_batch(self, message: InFlightMessage) -> bool:
        """Whether the message is retried together with its batch, as opposed to running unbatched first."""
        return self._policy.allows_retry_in_batch(self._wire.retries(message.delivery.message))

    def retry_after_crash(self, message: InFlightMessage, code: str, reason: str) -> None:
        """Publish the message again, marked to run unbatched, or end it if it has crashed too often."""
        original = message.delivery.message
        crashes = read_counter(original, CRASHES) + 1
        if self._publisher.stopping:
            self.requeue(message)  # A supervisor that stops us may have signalled our children too.
        elif self._policy.allows_retry_after_crash(crashes):
            marked = Outgoing(message.queue, with_properties(original, {CRASHES: crashes, UNBATCHED: True}))
            self._retry(message, marked, backoff_seconds(crashes - 1), "crash", reason)
        else:
            self._exhausted(message, code, f"{reason} (Given up after {crashes} such tries.)")

    def republish(self, message: InFlightMessage) -> bool:
        """Publish a redelivered message as a new one, so that the broker's own delivery count never runs out.

        Return False, and do nothing, if it has been redelivered too often.
        """
        original = message.delivery.message
        redeliveries = read_counter(original, REDELIVERIES) + 1
        if not self._policy.allows_redelivery(redeliveries):
            return False
        _log.info("Redelivered message goes back as a new one", queue=message.queue)
        copy = Outgoing(message.queue, with_properties(original, {REDELIVERIES: redeliveries}))
        self._publisher.publish(message, self._copy(message, copy, metrics.redeliveries.inc))
        return True

    def end_redelivered(self, message: InFlightMessage) -> None:
        """End a task that has been redelivered too often."""
        reason = "The message keeps coming back: each instance that takes it ends, or loses its connection."
        self._exhausted(message, "REDELIVERY_LIMIT", reason)

    def requeue(self, message: InFlightMessage) -> None:
        """Put the message back at the end of its queue, at no cost to its retries."""
        self._move(message, message.queue, None)

    def move_to_backlog(self, message: InFlightMessage, backlog_queue: str) -> None:
        """Put the message at the end of the backlog queue."""
        self._move(message, backlog_queue, metrics.moved_to_backlog.inc)

    def _move(self, message: InFlightMessage, queue: str, on_confirmed: Callable[[], None] | None) -> None:
        # It is published as a new message, because releasing it would count against the broker's delivery limit.
        copy = message.delivery.message
        if message.unbatched:
            copy = with_properties(copy, {UNBATCHED: True})
        self._tracer.end(message, REQUEUED, ())
        self._publisher.publish(message, self._copy(message, Outgoing(queue, copy), on_confirmed))

    def _retry(self, message: InFlightMessage, copy: Outgoing, seconds: float, cause: str, reason: str) -> None:
        _log.warning(
            "Document will be tried again", reason=reason, wait_seconds=round(seconds, 1), **message.log_fields
        )
        self._tracer.end(message, "RETRY", ())
        self._progress.record_progress()

        def publish(outgoing: Outgoing) -> None:
            self._publisher.publish(message, self._copy(message, outgoing, metrics.retries.labels(cause).inc))

        self._retry_waits.schedule(message, copy, seconds, publish)

    def _copy(self, message: InFlightMessage, copy: Outgoing, on_confirmed: Callable[[], None] | None) -> Publication:
        """A copy of the input waits for as long as its queue is full, but one that is too large never fits."""

        def fallback(_: Outgoing, error: BaseException) -> Publication | None:
            if not isinstance(error, MessageTooLargeError):
                return None
            reason = f"The message cannot go back on its queue: {error} Send a reference to the data instead."
            if hasattr(message, "task"):
                return self._failure_with_dead_letter(message, RuntimeFailure("MESSAGE_TOO_LARGE", reason))
            return self._rejection(message, "MESSAGE_TOO_LARGE", reason)

        return Publication([copy], on_confirmed, fallback)

    def _exhausted(self, message: InFlightMessage, code: str, reason: str) -> None:
        self._publisher.publish(message, self._failure_with_dead_letter(message, RuntimeFailure(code, reason)))

    def _failure_with_dead_letter(self, message: InFlightMessage, failure: RuntimeFailure) -> Publication:
        return self._result(message, Outcome(failure=failure, seconds=message.worked_seconds), dead_letter=True)

    def _result(self, message: InFlightMessage, outcome: Outcome, *, dead_letter: bool = False) -> Publication:
        try:
            outgoing = self._wire.encode(message.delivery.message, message.task, outcome)
            first_failure = _first_failure(outcome)
            code = (first_failure.get("failureId") or "FAILED") if first_failure else "OK"
        except Exception as error:
            _log.exception("Cannot encode a result", **message.log_fields)
            return self._rejection(message, "INTERNAL_ERROR", f"The result cannot be encoded: {error!r}")
        if not dead_letter and any(len(each.message.body) > self._max_message_bytes for each in outgoing):
            reason = f"The result has more than {self._max_message_bytes} bytes. {_LARGE_RESULT_FIX} max_message_bytes."
            return self._failure_with_dead_letter(message, RuntimeFailure("RESULT_TOO_LARGE", reason))
        self.completed += 1
        outgoing = self._tracer.end(message, code, outgoing)

        def on_confirmed() -> None:
            milliseconds = round(1000 * self._count(message, code))
            if not first_failure:
                _log.info("Document done", ms=milliseconds, **message.log_fields)
                return
            _log.warning(
                "Document failed",
                code=code,
                ms=milliseconds,
                reason=first_failure.get("failureMessage"),
                stack=outcome.failure and outcome.failure.stack,
                set_aside=dead_letter,
                **message.log_fields,
            )

        if dead_letter and outcome.failure:
            return self._dead_letter(message, code, outcome.failure.message, outgoing, on_confirmed)
        return Publication(outgoing, on_confirmed, partial(self._undeliverable, message))

    def _undeliverable(self, message: InFlightMessage, refused: Outgoing, error: BaseException) -> Publication:
        if isinstance(error, MessageTooLargeError) and hasattr(message, "task"):
            reason = f"The result is too large for the broker. {_LARGE_RESULT_FIX} the broker's limit."
            return self._failure_with_dead_letter(message, RuntimeFailure("RESULT_TOO_LARGE", reason))
        reason = f"The broker keeps refusing the result for the queue {refused.queue!r}: {error}"
        return self._rejection(message, "RESULT_REFUSED", reason)

    def _rejection(
        self, message: InFlightMessage, code: str, reason: str, replies: Sequence[Outgoing] = ()
    ) -> Publication:
        def on_confirmed() -> None:
            self._count(message, code)
            _log.warning("Message dead-lettered", code=code, reason=reason, **message.log_fields)

        return self._dead_letter(message, code, reason, self._tracer.end(message, code, replies), on_confirmed)

    def _dead_letter(
        self,
        message: InFlightMessage,
        code: str,
        reason: str,
        replies: Sequence[Outgoing],
        on_confirmed: Callable[[], None],
    ) -> Publication:
        """The dead letter goes first, so that whoever hears of the failure finds it."""
        original = message.delivery.message
        with_reason = self._wire.dead_letter(original, getattr(message, "task", None), code, reason)
        without_reason = Outgoing(with_reason.queue, original)

        def fallback(refused: Outgoing, error: BaseException) -> Publication | None:
            if refused is with_reason and isinstance(error, MessageTooLargeError):
                # The broker has taken the original once, so it fits without our properties. The log has the reason.
                return Publication([without_reason, *replies], on_confirmed, fallback)
            if refused is with_reason or refused is without_reason:
                return None
            _log.error("No reply is sent for a dead letter", queue=refused.queue, **message.log_fields)
            return Publication([], on_confirmed)

        return Publication([with_reason, *replies], on_confirmed, fallback)

    def _count(self, message: InFlightMessage, code: str) -> float:
        """Count an outcome, and return the seconds since its message arrived."""
        seconds = self._now() - message.arrived
        metrics.count_outcome(code, seconds)
        self._progress.end_suspected_outage()
        self._progress.record_progress()
        return seconds


def _first_failure(outcome: Outcome) -> Data | None:
    if outcome.failure:
        failure: Data = outcome.failure.as_change()["addFailure"]
        return failure
    return next(added_failures(outcome.changes), None)
