"""A step that another instance runs, behind its own queue and on the plain wire."""

import threading
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from docmill.brokers.base import Broker, Delivery
from docmill.core.document import Document, apply_changes
from docmill.core.queue_names import REPLY_PREFIX
from docmill.runtime.job import Job
from docmill.runtime.plan import Step
from docmill.runtime.runner import Result
from docmill.runtime.tracing import carried
from docmill.runtime.verdicts import Verdicts
from docmill.settings.runtime import RuntimeSettings
from docmill.wire import json as json_wire
from docmill.wire.base import BadMessage


class Remote:
    """The task's own message stays unsettled here until the answer has come, so nothing is lost on the way."""

    def __init__(
        self,
        step: Step,
        policy: RuntimeSettings,
        verdicts: Verdicts,
        broker: Broker,
        *,
        advance: Callable[[Job, Result], None],
        now: Callable[[], float],
    ) -> None:
        assert step.action._queue
        self.step = step
        self._queue = step.action._queue
        self._policy, self._verdicts, self._broker, self._advance, self._now = policy, verdicts, broker, advance, now
        self._reply_queue = f"{REPLY_PREFIX}{uuid.uuid4().hex}"
        self._lock = threading.Lock()
        self._asked: dict[object, tuple[Job, float]] = {}

    def open(self, prefetch: int) -> None:
        self._broker.declare(self._queue)
        self._broker.consume(self._reply_queue, self._on_reply, prefetch=prefetch)

    def ask(self, job: Job) -> None:
        """Runs the action's condition, so it is not for the broker's thread."""
        try:
            wanted = any(self.step.action._documents(Document(*job.item)))
        except Exception as error:
            self._advance(job, Result("raised", code="WORKER_ERROR", message=f"The condition raised {error!r}"))
            return
        if not wanted:
            self._advance(job, Result("done"))
            return
        key = uuid.uuid4().hex
        request = json_wire.request(*job.item)
        properties = carried(job.delivery.message)
        with self._lock:
            self._asked[key] = job, self._now()
        message = replace(request, properties=properties, correlation_id=key, reply_to=self._reply_queue)
        self._broker.publish(self._queue, message, partial(self._sent, key))

    def tick(self) -> None:
        now, limit = self._now(), self._policy.document_timeout_seconds
        for job in self.remove(lambda job, asked: job.worked + now - asked > limit or job.delivery.lost):
            if job.delivery.lost:
                self._verdicts.hand_back(job)
            else:
                self._verdicts.retry(job, f"No answer came from the queue {self._queue!r}. Check that it is served.")

    def remove(self, wanted: Callable[[Job, float], bool]) -> list[Job]:
        with self._lock:
            return [self._asked.pop(key)[0] for key, asked in list(self._asked.items()) if wanted(*asked)]

    def _pop(self, key: object) -> tuple[Job, float] | None:
        with self._lock:
            return self._asked.pop(key, None)

    def _sent(self, key: str, error: BaseException | None) -> None:
        if error and (asked := self._pop(key)):
            self._verdicts.retry(asked[0], f"Cannot send to the queue {self._queue!r}: {error}")

    def _on_reply(self, delivery: Delivery) -> None:
        delivery.ack()
        if not (asked := self._pop(delivery.message.correlation_id)):
            return
        job, since = asked
        job.worked += self._now() - since
        try:
            changes, response = json_wire.read_result(delivery.message, 3 * self._policy.max_message_depth)
            apply_changes(job.document, changes)
        except (BadMessage, ValueError, TypeError, AttributeError) as error:
            reason = f"The answer from the queue {self._queue!r} is no result of this document: {error}"
            self._advance(job, Result("raised", code="BAD_ANSWER", message=reason))
        else:
            self._advance(job, Result("done", changes, response))
