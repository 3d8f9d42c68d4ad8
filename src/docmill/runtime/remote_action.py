"""An action that another instance runs, behind its own queue and on the JSON wire."""

import threading
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from docmill.brokers.base import Broker, Delivery
from docmill.core.document import Document, apply_changes
from docmill.core.errors import BrokerUnavailableError
from docmill.core.execution import ActionResult
from docmill.core.queue_names import REPLY_PREFIX
from docmill.runtime.in_flight import InFlightMessage
from docmill.runtime.outcomes import OutcomeHandler
from docmill.runtime.plan import ActionPlan
from docmill.runtime.progress import ProgressMonitor
from docmill.runtime.tracing import trace_context
from docmill.settings.runtime import RuntimeSettings
from docmill.wire import json as json_wire
from docmill.wire.json_body import CHANGE_DEPTH_FACTOR


class _Request(NamedTuple):
    """A message that waits for the remote worker's reply."""

    message: InFlightMessage
    sent: float


class RemoteAction:
    """Sends requests and matches their replies. The task's own message stays unacknowledged here meanwhile."""

    def __init__(
        self,
        plan: ActionPlan,
        broker: Broker,
        outcomes: OutcomeHandler,
        progress: ProgressMonitor,
        settings: RuntimeSettings,
        *,
        on_result: Callable[[InFlightMessage, ActionResult], None],
        now: Callable[[], float],
    ) -> None:
        assert plan.action.queue
        self.plan = plan
        self._queue = plan.action.queue
        self._broker = broker
        self._outcomes = outcomes
        self._progress = progress
        self._settings = settings
        self._on_result = on_result
        self._now = now
        self._reply_queue = f"{REPLY_PREFIX}{uuid.uuid4().hex}"
        self._subscribed = False
        self._lock = threading.Lock()
        self._requests: dict[object, _Request] = {}

    def subscribe(self, prefetch: int) -> None:
        """Declare the action's queue, and consume its replies. Raises BrokerError, and can then be called again."""
        if not self._subscribed:
            self._broker.declare(self._queue)
            max_bytes = self._settings.max_prefetch_bytes
            self._broker.consume(self._reply_queue, self._on_reply, prefetch=prefetch, max_bytes=max_bytes)
            self._subscribed = True

    def send(self, message: InFlightMessage) -> None:
        """Send the request. This runs the action's condition, which is a user's code and may block."""
        document = message.state.document
        custom_data = self.plan.action.with_own_custom_data(message.state.custom_data(message.task.custom_data))
        try:
            wanted = any(self.plan.action.select_documents(Document(document, custom_data)))
        except Exception as error:
            reason = f"The condition raised {error!r}"
            self._on_result(message, ActionResult("raised", code="WORKER_ERROR", message=reason))
            return
        if not wanted:
            self._on_result(message, ActionResult("done"))
            return
        key = uuid.uuid4().hex
        request = replace(
            json_wire.request(document, custom_data),
            properties=trace_context(message.delivery.message),
            correlation_id=key,
            reply_to=self._reply_queue,
        )
        self._progress.allow(key, self._settings.document_timeout_seconds - message.worked_seconds)
        with self._lock:
            self._requests[key] = _Request(message, self._now())
        self._broker.publish(self._queue, request, partial(self._on_sent, key))

    def tick(self) -> None:
        """End the requests whose time is over, or whose own message is lost."""
        now = self._now()
        with self._lock:
            requests = list(self._requests.items())
        for key, (message, sent) in requests:
            timed_out = message.worked_seconds + now - sent > self._settings.document_timeout_seconds
            if not (timed_out or message.delivery.lost) or not self._end_request(key):
                continue
            if message.delivery.lost or self._broker.problem:
                self._outcomes.requeue(message)
            else:
                reason = f"No reply came from the queue {self._queue!r}. Check that it is served."
                self._outcomes.retry_after_transient_error(message, reason)

    def remove_all(self) -> list[InFlightMessage]:
        """End every request, and return their messages."""
        with self._lock:
            keys = list(self._requests)
        return [request.message for key in keys if (request := self._end_request(key))]

    def _end_request(self, key: object) -> _Request | None:
        with self._lock:
            request = self._requests.pop(key, None)
        if request:
            self._progress.finish(key)
        return request

    def _on_sent(self, key: str, error: BaseException | None) -> None:
        if error is None or not (request := self._end_request(key)):
            return
        if isinstance(error, BrokerUnavailableError):
            self._outcomes.requeue(request.message)
        else:
            reason = f"Cannot send to the queue {self._queue!r}: {error}"
            self._outcomes.retry_after_transient_error(request.message, reason)

    def _on_reply(self, delivery: Delivery) -> None:
        delivery.ack()
        request = self._end_request(delivery.message.correlation_id)
        if request is None:
            return
        message = request.message
        message.worked_seconds += self._now() - request.sent
        try:
            max_depth = CHANGE_DEPTH_FACTOR * self._settings.max_message_depth
            changes, response = json_wire.read_result(delivery.message, max_depth)
            apply_changes(message.state.document, changes)  # This checks that they fit the document.
            result = ActionResult("done", changes, response)
        except Exception as error:
            reason = f"The reply from the queue {self._queue!r} is no result of this document: {error}"
            result = ActionResult("raised", code="BAD_ANSWER", message=reason)
        self._on_result(message, result)
