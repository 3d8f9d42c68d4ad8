"""Decide whether a CAF task is processed, forwarded, paused or refused, and send its reply and tracking report."""

import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace

from docmill.brokers.base import Message
from docmill.core.document import Data
from docmill.wire.base import (
    ERROR_CODE,
    BadMessage,
    DeferredDecode,
    ImmediateReply,
    Outcome,
    Outgoing,
    Task,
    Wire,
    private_reply_queue,
    read_counter,
    with_properties,
)
from docmill.wire.caf import envelope, payloads, rejects, tracking
from docmill.wire.caf.envelope import CONTENT_TYPE, INVALID_TASK, NEW_TASK, same_queue
from docmill.wire.caf.replies import Reply, ReplyBuilder
from docmill.wire.caf.scripts import ScriptPolicy
from docmill.wire.json_body import load_object

RETRY = "x-caf-worker-retry"
REJECTED = "x-caf-worker-rejected"

# An error quotes only this much of what came in the message.
_SHOWN_CHARACTERS = 100


class CafWire(Wire):
    """The messages of a Java document worker. CAF's reject queue serves as the dead-letter queue."""

    def __init__(
        self,
        input_queue: str,
        reject_queue: str,
        replies: ReplyBuilder,
        *,
        jobs: tracking.JobService,
        retry_queue: str | None = None,
        paused_queue: str | None = None,
        max_depth: int = 100,
        forward: bool = True,
        report_progress: bool = True,
        scripts: ScriptPolicy,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__(input_queue, reject_queue)
        self._replies = replies
        self._source = {"name": replies.name, "version": replies.version}
        self._jobs = jobs
        self._retry_queue = retry_queue or input_queue
        self._paused_queue = paused_queue
        self._max_depth = max_depth
        self._forwards = forward
        self._report_progress = report_progress
        self._scripts = scripts
        self._clock = clock

    @property
    def output_queues(self) -> Sequence[str]:
        queues = (self._replies.output_queue, self._replies.failure_queue, self._retry_queue, self._paused_queue)
        return [queue for queue in dict.fromkeys(queues) if queue and queue != self.input_queue]

    def decode(self, message: Message) -> Task | ImmediateReply | DeferredDecode:
        request = envelope.read(message.body, self._max_depth)
        tracked = request.get("tracking")
        url = tracking.due_url(tracked, self._now_millis()) if tracked else None
        if not (url and self._jobs.allows(url)):
            return self._route(message, request, None)
        if status := self._jobs.cached(url):
            return self._route(message, request, status)
        return DeferredDecode(lambda: self._route(message, request, self._jobs.fetch(url)))

    def encode(self, message: Message, task: Task, outcome: Outcome) -> Sequence[Outgoing]:
        request = task.envelope
        scripts = self._scripts.for_reply(request["taskData"], outcome.middleware)
        reply = self._replies.build(request["taskClassifier"], request["taskData"], outcome, scripts)
        return self._reply_messages(message, request, reply, outcome.failure.code if outcome.failure else None)

    def retries(self, message: Message) -> int:
        # The broker's x-delivery-count is not used, because a restart raises it for every prefetched message.
        return read_counter(message, RETRY)

    def retry(self, message: Message) -> Outgoing:
        return Outgoing(self._retry_queue, with_properties(message, {RETRY: str(self.retries(message) + 1)}))

    def dead_letter(self, message: Message, task: Task | None, code: str, reason: str) -> Outgoing:
        if task is None:
            message = with_properties(message, {REJECTED: envelope.UNREADABLE})
        else:
            message = rejects.poison_copy(message, self.dead_letter_queue, self._max_depth)
        return super().dead_letter(message, task, code, reason)

    def replay(self, message: Message) -> Outgoing:
        body = rejects.original_body(message, self.dead_letter_queue, self.input_queue, self._max_depth)
        properties = {name: value for name, value in message.properties.items() if name not in (RETRY, REJECTED)}
        return super().replay(replace(message, body=body, properties=properties))

    def _route(self, message: Message, request: Data, status: tracking.JobStatus | None) -> Task | ImmediateReply:
        if status:
            if status.name in tracking.ENDED:
                return ImmediateReply("JOB_ENDED", reason=f"The status of the task's job is {status.name}.")
            checked = {"lastStatusCheckTime": self._now_millis(), "statusCheckIntervalMillis": status.interval_millis}
            request["tracking"] |= checked
        if self._forwards and (to := request.get("to")) and not same_queue(to, self.input_queue):
            return ImmediateReply("FORWARDED", [self._forward_to(message, request, to)])
        if status and status.name == tracking.PAUSED and self._paused_queue:
            return ImmediateReply("JOB_PAUSED", [self._forward_to(message, request, self._paused_queue)])
        classifier = request.get("taskClassifier") or ""
        if (newest := payloads.NEWEST_API_VERSION.get(classifier)) is None:
            reason = f"No task type is called {classifier[:_SHOWN_CHARACTERS]!r}. Send a {payloads.DOCUMENT_TASK}."
            raise self._invalid(message, request, INVALID_TASK, reason)
        if (version := request.get("taskApiVersion") or 0) > newest:
            reason = f"{classifier} is known up to API version {newest}, and this one has version {version}."
            error = self._invalid(message, request, "TASK_VERSION_TOO_NEW", reason)
            error.retryable = True  # A newer worker may share the queue during an upgrade.
            raise error
        return self._task(message, request, classifier)

    def _task(self, message: Message, request: Data, classifier: str) -> Task:
        data = request.get("taskData")
        request["inline"] = isinstance(data, dict)
        may_have_nulls = not isinstance(data, bytes) or b"null" in data
        try:
            if isinstance(data, bytes):
                data = load_object(data, self._max_depth, numbers=str)  # As text, 1.50 keeps its digits.
            payload = payloads.validate(classifier, data)
            if may_have_nulls:
                payload = payloads.without_nulls(payload)
            request["taskData"] = payload
            document = payloads.document_of(payload)
        except BadMessage as error:
            code = INVALID_TASK if error.code == "BAD_MESSAGE" else error.code
            raise self._invalid(message, request, code, f"The taskData cannot be read. {error}") from None
        except payloads.PayloadError as error:
            raise self._invalid(message, request, INVALID_TASK, str(error)) from None
        try:
            middleware = self._scripts.middleware_for(classifier, payload)
        except BadMessage as error:
            raise self._invalid(message, request, error.code, str(error)) from None
        custom_data = payloads.custom_data_of(payload)
        name = document.get("reference") or request["taskId"]
        return Task(document, custom_data, custom_data.get("tenantId", ""), name, request, middleware)

    def _invalid(self, message: Message, request: Data, code: str, reason: str) -> BadMessage:
        classifier = request.get("taskClassifier") or ""
        version = request.get("taskApiVersion") or 0
        reply = Reply(self._replies.failure_queue, INVALID_TASK, classifier, version, reason)
        return BadMessage(reason, code=code, outgoing=self._reply_messages(message, request, reply, code))

    def _forward_to(self, message: Message, request: Data, queue: str) -> Outgoing:
        if tracked := request.get("tracking"):
            whole = load_object(message.body, self._max_depth)
            message = replace(
                message, body=envelope.dump(whole | {"tracking": tracking.for_next_queue(tracked, queue)})
            )
        return Outgoing(queue, message)

    def _reply_messages(self, message: Message, request: Data, reply: Reply, code: str | None) -> list[Outgoing]:
        tracked = request.get("tracking")
        outgoing = self._tracking_report(request, tracked, reply) if tracked and tracked["trackingPipe"] else []
        private_queue = private_reply_queue(message)
        if queue := private_queue or reply.queue:
            body = envelope.write(
                request["taskId"],
                reply.classifier,
                reply.api_version,
                reply.payload,
                reply.status,
                to=reply.queue,
                inline=request.get("inline", False),
                context=request.get("context"),
                tracking=tracking.for_next_queue(tracked, reply.queue),
                source=self._source,
                correlation_id=request.get("correlationId"),
            )
            properties = {ERROR_CODE: code} if code else {}
            correlation_id = message.correlation_id if private_queue else None
            outgoing.append(
                Outgoing(queue, Message(body, properties, correlation_id=correlation_id, content_type=CONTENT_TYPE))
            )
        return outgoing

    def _tracking_report(self, request: Data, tracked: Data, reply: Reply) -> list[Outgoing]:
        text = reply.payload if isinstance(reply.payload, str) else ""
        report = tracking.report(tracked, reply.queue, reply.status, text, self._replies.name, self._now_millis())
        if report["status"] == "Progress" and not self._report_progress:
            return []
        pipe = tracked["trackingPipe"]
        body = envelope.write(
            str(uuid.uuid4()),
            tracking.REPORT_TASK,
            1,
            {"trackingReports": [report]},
            NEW_TASK,
            to=pipe,
            correlation_id=request.get("correlationId"),
        )
        return [Outgoing(pipe, Message(body, content_type=CONTENT_TYPE))]

    def _now_millis(self) -> int:
        return int(self._clock() * 1000)
