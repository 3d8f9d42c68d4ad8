"""Choose the queue, status and payload of the reply to a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from docmill.core.document import Data, Response, added_failures
from docmill.wire.base import Outcome, RuntimeFailure
from docmill.wire.caf import payloads
from docmill.wire.caf.envelope import RESULT_EXCEPTION, RESULT_SUCCESS
from docmill.wire.caf.payloads import DOCUMENT_TASK, FIELDS_TASK
from docmill.wire.caf.schema import queue_name

_NO_RESPONSE = Response()


class Reply(NamedTuple):
    """A reply before it is put in an envelope."""

    queue: str
    """Empty if the worker disabled the queue, so that no reply is sent."""
    status: str
    classifier: str
    api_version: int
    payload: Data | str


@dataclass(frozen=True, slots=True, kw_only=True)
class ReplyBuilder:
    """Builds the replies of one worker, as a Java worker with the same configuration would."""

    name: str
    version: str
    friendly_name: str
    output_queue: str
    failure_queue: str
    exception_on_failure: bool = False

    def build(self, classifier: str, request: Data, outcome: Outcome, scripts: Sequence[Data]) -> Reply:
        try:
            return self._build(classifier, request, outcome, scripts)
        except ValueError as error:  # The worker asked for something that no reply can carry.
            changes = outcome.changes if classifier == DOCUMENT_TASK else ()
            failure = RuntimeFailure("WORKER_ERROR", f"The worker's result cannot be sent. {error}", raised=True)
            return self._build(classifier, request, Outcome(changes, failure=outcome.failure or failure), scripts)

    def _build(self, classifier: str, request: Data, outcome: Outcome, scripts: Sequence[Data]) -> Reply:
        response = outcome.response or _NO_RESPONSE
        changes = list(outcome.changes)
        if outcome.failure:
            failure = self._as_java_reports_it(outcome.failure)
            if classifier == FIELDS_TASK:
                return Reply(self.failure_queue, RESULT_EXCEPTION, classifier, 1, failure.stack or failure.message)
            changes.append(failure.as_change())
        if failures := list(added_failures(changes)):
            queue = _queue_or_default(response.failure_queue, self.failure_queue)
        else:
            queue = _queue_or_default(response.success_queue, self.output_queue)
        if classifier == FIELDS_TASK:
            return Reply(queue, RESULT_SUCCESS, classifier, 1, payloads.fields_result(changes, response.custom_data))
        if failures and self.exception_on_failure:
            lines = "\n".join(f"{added.get('failureId')}: {added.get('failureMessage')}" for added in failures)
            return Reply(queue, RESULT_EXCEPTION, "DocumentWorkerException", 1, lines)
        result = payloads.document_result(request, f"{self.name}:{self.version}", changes, response.custom_data)
        if scripts:
            result["scripts"] = scripts
        return Reply(queue, RESULT_SUCCESS, classifier, payloads.API_VERSION_WITH_SCRIPTS if scripts else 1, result)

    def _as_java_reports_it(self, failure: RuntimeFailure) -> RuntimeFailure:
        if failure.raised:
            return failure._replace(code="DW-GENERAL_FAILURE")
        if failure.code in ("DOCUMENT_TIMEOUT", "RESULT_TOO_LARGE"):  # These are not retried, so Java's text is untrue.
            return RuntimeFailure("DW-PROCESSING_FAILED", failure.message)
        return RuntimeFailure("DW-PROCESSING_FAILED", f"{self.friendly_name} max processing attempts exceeded.")


def _queue_or_default(queue: object, configured: str) -> str:
    if queue is None:
        return configured
    if not isinstance(queue, str):
        raise ValueError(f"A response's queue must be text, not {type(queue).__name__}.")
    return queue_name(queue)
