"""What a worker answers to a task, before it is put in an envelope."""

from dataclasses import dataclass
from typing import NamedTuple

from docmill.core.document import Data, Response, added_failures
from docmill.wire.base import Outcome, RuntimeFailure
from docmill.wire.caf import payloads
from docmill.wire.caf.envelope import RESULT_EXCEPTION, RESULT_SUCCESS
from docmill.wire.caf.payloads import DOCUMENT_TASK, FIELDS_TASK
from docmill.wire.caf.shapes import queue_name

_NO_RESPONSE = Response()


class Reply(NamedTuple):
    queue: str
    """Empty if the worker wants none sent."""
    status: str
    classifier: str
    api_version: int
    payload: Data | str


@dataclass(frozen=True, slots=True, kw_only=True)
class Replies:
    name: str
    version: str
    friendly_name: str
    output_queue: str
    failure_queue: str
    exception_on_failure: bool = False

    def to(self, classifier: str, request: Data, outcome: Outcome) -> Reply:
        try:
            return self._reply(classifier, request, outcome)
        except ValueError as error:  # the worker asked for what no reply can carry, which counts as its exception
            changes = outcome.changes if classifier == DOCUMENT_TASK else ()
            fault = RuntimeFailure("WORKER_ERROR", f"The worker's result cannot be sent. {error}", raised=True)
            return self._reply(classifier, request, Outcome(changes, failure=outcome.failure or fault))

    def _reply(self, classifier: str, request: Data, outcome: Outcome) -> Reply:
        response = outcome.response or _NO_RESPONSE
        changes = list(outcome.changes)
        if outcome.failure:
            fault = self._as_java_tells_it(outcome.failure)
            if classifier == FIELDS_TASK:
                return Reply(self.failure_queue, RESULT_EXCEPTION, classifier, 1, fault.stack or fault.message)
            changes.append(fault.as_change())
        if failures := list(added_failures(changes)):
            queue = _chosen(response.failure_queue, self.failure_queue)
        else:
            queue = _chosen(response.success_queue, self.output_queue)
        if classifier == FIELDS_TASK:
            return Reply(queue, RESULT_SUCCESS, classifier, 1, payloads.fields_result(changes, response.custom_data))
        if failures and self.exception_on_failure:
            lines = "\n".join(f"{failure.get('failureId')}: {failure.get('failureMessage')}" for failure in failures)
            return Reply(queue, RESULT_EXCEPTION, "DocumentWorkerException", 1, lines)
        result = payloads.document_result(request, f"{self.name}:{self.version}", changes, response.custom_data)
        return Reply(queue, RESULT_SUCCESS, classifier, 3 if "scripts" in result else 1, result)

    def _as_java_tells_it(self, fault: RuntimeFailure) -> RuntimeFailure:
        if fault.raised:
            return fault._replace(code="DW-GENERAL_FAILURE")
        if fault.code in ("DOCUMENT_TIMEOUT", "RESULT_TOO_LARGE"):  # one attempt, which Java has no words for
            return RuntimeFailure("DW-PROCESSING_FAILED", fault.message)
        return RuntimeFailure("DW-PROCESSING_FAILED", f"{self.friendly_name} max processing attempts exceeded.")


def _chosen(queue: object, configured: str) -> str:
    if queue is None:
        return configured
    if not isinstance(queue, str):
        raise ValueError(f"A response's queue must be text, not {type(queue).__name__}.")
    return queue_name(queue)
