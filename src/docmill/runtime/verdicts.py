"""What becomes of a message: an answer, another try, or the dead-letter queue. The retry policy is all here."""

from collections.abc import Callable, Sequence
from functools import partial

import structlog

from docmill.core.document import added_failures
from docmill.runtime import metrics
from docmill.runtime.courier import Courier, backoff_seconds
from docmill.runtime.job import Job
from docmill.runtime.tracing import Tracer
from docmill.settings.runtime import RuntimeSettings
from docmill.wire.base import (
    CRASHES,
    UNBATCHED,
    ImmediateReply,
    Outcome,
    Outgoing,
    RuntimeFailure,
    Wire,
    read_counter,
    with_properties,
)

_log = structlog.get_logger()

_CRASH_TRIES = 3
_BATCH_RETRIES = 2


class Verdicts:
    def __init__(
        self, wire: Wire, courier: Courier, policy: RuntimeSettings, tracer: Tracer, now: Callable[[], float]
    ) -> None:
        self._wire, self._courier, self._policy, self._tracer, self._now = wire, courier, policy, tracer, now
        self.answered = 0

    def answer(self, job: Job, fault: RuntimeFailure | None = None, *, set_aside: bool = False) -> None:
        """Send the task's result, with its changes so far."""
        message, limit = job.delivery.message, self._policy.max_message_bytes
        seconds = self._now() - job.arrived
        try:
            outgoing = self._wire.encode(message, job.task, Outcome(job.changes, job.response, fault, job.worked))
            if any(len(each.message.body) > limit for each in outgoing):
                mend = "Put large values in the data store, or raise max_message_bytes."
                fault, set_aside = (
                    RuntimeFailure("RESULT_TOO_LARGE", f"The result has more than {limit} bytes. {mend}"),
                    True,
                )
                outgoing = self._wire.encode(message, job.task, Outcome(failure=fault, seconds=job.worked))
        except Exception as error:
            _log.exception("Cannot encode a result", **job.labels)
            self.refuse(job, "INTERNAL_ERROR", f"The result cannot be encoded: {error!r}")
            return
        failure = fault.as_change()["addFailure"] if fault else next(added_failures(job.changes), None)
        code = (failure.get("failureId") or "FAILED") if failure else "OK"
        outgoing = self._tracer.end(job, code, outgoing)
        self.answered += 1
        metrics.count_outcome(code, seconds)
        if failure:
            details = {"reason": failure.get("failureMessage"), "stack": fault and fault.stack, "set_aside": set_aside}
            _log.warning("Document failed", code=code, ms=round(seconds * 1000), **details, **job.labels)
        else:
            _log.info("Document done", ms=round(seconds * 1000), **job.labels)
        if fault and set_aside:
            outgoing = [self._dead_letter(job, fault.code, fault.message), *outgoing]
        self._courier.send(job, outgoing, None if set_aside else partial(self._undeliverable, job))

    def answer_at_once(self, job: Job, answer: ImmediateReply) -> None:
        metrics.count_outcome(answer.code, self._now() - job.arrived)
        _log.info("Message needs no worker", code=answer.code, reason=answer.reason or None)
        outgoing = self._tracer.end(job, answer.code, answer.outgoing)
        self._courier.send(job, outgoing, partial(self._undeliverable, job))

    def refuse(self, job: Job, code: str, reason: str, also: Sequence[Outgoing] = ()) -> None:
        """Set aside a message that has no result."""
        metrics.count_outcome(code, self._now() - job.arrived)
        _log.warning("Message set aside", code=code, reason=reason, **job.labels)
        self._courier.send(job, [self._dead_letter(job, code, reason), *self._tracer.end(job, code, also)])

    def retry(self, job: Job, reason: str) -> None:
        message = job.delivery.message
        retries = self._wire.retries(message)
        if retries >= self._policy.retry_limit:
            self._give_up(job, "RETRY_LIMIT", f"{reason} (Given up after {retries + 1} tries: see retry_limit.)")
        else:
            self._again(job, self._wire.retry(message), retries, "transient", reason)

    def may_retry_with_its_batch(self, job: Job) -> bool:
        """If not, it goes singly, so that it is never given up for a neighbour's transient errors."""
        return self._wire.retries(job.delivery.message) < min(_BATCH_RETRIES, self._policy.retry_limit)

    def crashed(self, job: Job, code: str, reason: str) -> None:
        message = job.delivery.message
        crashes = read_counter(message, CRASHES) + 1
        if crashes >= min(_CRASH_TRIES, self._policy.retry_limit + 1):
            self._give_up(job, code, f"{reason} (Given up after {crashes} such tries.)")
        else:
            marked = Outgoing(job.queue, with_properties(message, {CRASHES: crashes, UNBATCHED: True}))
            self._again(job, marked, crashes - 1, "crash", reason)

    def renew(self, job: Job, fresh: Outgoing) -> None:
        metrics.redeliveries.inc()
        _log.info("Redelivered message goes back as a new one", queue=job.queue)
        self._courier.send(job, [fresh._replace(queue=job.queue) if fresh.queue == self._wire.input_queue else fresh])

    def give_up_redelivered(self, job: Job) -> None:
        reason = "The message keeps coming back: each instance that takes it ends, or loses its connection."
        self._give_up(job, "REDELIVERY_LIMIT", reason)

    def hand_back(self, job: Job, queue: str | None = None) -> None:
        """As a new message, because releasing it would count against the broker's limit on deliveries."""
        message = job.delivery.message
        self._tracer.end(job, "HANDED_BACK", ())
        self._courier.send(
            job, [Outgoing(queue or job.queue, with_properties(message, {UNBATCHED: True}) if job.alone else message)]
        )

    def _again(self, job: Job, outgoing: Outgoing, attempt: int, cause: str, reason: str) -> None:
        seconds = backoff_seconds(attempt)
        metrics.retries.labels(cause).inc()
        _log.warning("Document will be tried again", reason=reason, wait_seconds=round(seconds, 1), **job.labels)
        self._tracer.end(job, "RETRY", ())
        self._courier.send_later(job, [outgoing], seconds)

    def _give_up(self, job: Job, code: str, reason: str) -> None:
        job.changes, job.response = [], None
        self.answer(job, RuntimeFailure(code, reason), set_aside=True)

    def _undeliverable(self, job: Job, reason: str) -> list[Outgoing]:
        _log.warning("Message set aside", code="RESULT_REFUSED", reason=reason, **job.labels)
        return [self._dead_letter(job, "RESULT_REFUSED", reason)]

    def _dead_letter(self, job: Job, code: str, reason: str) -> Outgoing:
        metrics.dead_letters.inc()
        return self._wire.dead_letter(job.delivery.message, getattr(job, "task", None), code, reason)
