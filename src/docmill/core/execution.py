"""Runs one action on one task, and decides whether its chain goes on.

The runtime and `Chain.process_document` both use this, so a chain gives the same result served and called.
"""

import copy
import errno
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from docmill.core.action_spec import ActionSpec
from docmill.core.document import Data, Document, Response, added_failures, apply_changes, changes_of
from docmill.core.document.values import text
from docmill.core.errors import CrashError, DocmillError, OutageError, SuspectedOutageError, TransientError
from docmill.core.middleware import Middleware, TaskContext
from docmill.core.worker import DataStore, DocumentWorker

ActionInput = tuple[Data, Mapping[str, str], Middleware | None]
"""A task's document, custom data and middleware. It is a plain tuple, since those are the quickest to pickle."""


class ActionResult(NamedTuple):
    """What one action did to one task. It can be pickled."""

    kind: Literal["done", "raised", "transient", "suspected outage", "outage", "crash"]
    changes: Sequence[Data] = ()
    response: Response | None = None
    code: str = ""
    message: str = ""
    stack: str | None = None
    middleware: Middleware | None = None

    @property
    def retryable(self) -> bool:
        """Whether another try could succeed. Such a result has no changes."""
        return self.kind not in ("done", "raised")


class ActionRun:
    """One action's work on one task. It gets a fresh Document, so `reset` undoes only this action's changes."""

    def __init__(
        self, action: ActionSpec, action_input: ActionInput, store: DataStore | None, parent: Document | None = None
    ) -> None:
        data, custom_data, middleware = action_input
        self.error: Exception | None = None
        """What `process` or `join_batch` caught, if anything."""
        self._action = action
        self._store = store
        self._root = Document(data, action.with_own_custom_data(custom_data), parent)
        self._middleware = middleware and copy.copy(middleware)
        self._in_batch: list[Document] = []

    def process(self, worker: DocumentWorker) -> ActionResult:
        """Pass the task's documents to the worker one by one. An exception becomes the result."""
        middleware = self._middleware
        try:
            if middleware:
                middleware.before_task(TaskContext(self._root, self._action.name, self._store))
            for document in self._action.select_documents(self._root):
                if middleware is None:
                    worker.process_document(document)
                elif middleware.before_document(document):
                    worker.process_document(document)
                    middleware.after_document(document)
            if middleware:
                middleware.after_task()
            return self._result()
        except Exception as error:
            return self._handle_error(error)

    def join_batch(self) -> list[Document]:
        """Return the task's documents for a batch."""
        documents = self._action.select_documents(self._root)
        try:
            if self._middleware:
                self._middleware.before_task(TaskContext(self._root, self._action.name, self._store))
                documents = filter(self._middleware.before_document, documents)
            self._in_batch = list(documents)
        except Exception as error:
            self.error = error  # It passes through the worker's loop, which may catch it.
            raise
        return self._in_batch

    def leave_batch(self) -> ActionResult:
        """Return the task's result, once its batch is done."""
        if self.error:
            raise self.error
        if self._middleware:
            for document in self._in_batch:
                self._middleware.after_document(document)
            self._middleware.after_task()
        return self._result()

    def _handle_error(self, error: Exception) -> ActionResult:
        if self._middleware and not result_of_error(error).retryable:
            try:
                if self._middleware.on_error(error):
                    return self._result()
            except Exception as later_error:
                error = later_error
        self.error = error
        failed = result_of_error(error)
        if failed.retryable:
            return failed
        try:
            return self._result()._replace(kind="raised", code=failed.code, message=failed.message, stack=failed.stack)
        except Exception:  # The changes themselves are the trouble, for example because they are nested too deeply.
            return failed

    def _result(self) -> ActionResult:
        response = self._root._response
        return ActionResult(
            "done", changes_of(self._root), response and _checked(response), middleware=self._middleware
        )


@dataclass(slots=True)
class ChainState:
    """A task on its way through a chain."""

    document: Data
    """The input of the next action, which has the changes of those before it."""
    changes: list[Data] = field(default_factory=list)
    response: Response | None = None
    middleware: Middleware | None = None
    position: int = 0
    """How many actions have finished."""

    def custom_data(self, of_task: Mapping[str, str]) -> Mapping[str, str]:
        """Return the next action's custom data: the task's, and what earlier actions put on the response."""
        return {**of_task, **self.response.custom_data} if self.response else of_task

    def advance(self, action: ActionSpec, result: ActionResult, *, is_last: bool) -> bool:
        """Take in an action's result, and return whether the chain goes on.

        If the action raised and the chain goes on, the exception is recorded as a failure. If the chain ends
        there, reporting the exception is left to the caller.
        """
        self.position += 1
        self.changes += result.changes
        self.response = merge_responses(self.response, result.response)
        self.middleware = result.middleware or self.middleware
        raised = result.kind == "raised"
        if is_last or (action.stops_on_failure and (raised or any(added_failures(result.changes)))):
            return False
        failures = [failure_change(result.code, result.message, result.stack)] if raised else []
        self.changes += failures
        self.document = apply_changes(self.document, [*result.changes, *failures])
        return True


def failure_change(code: str, message: str, stack: str | None) -> Data:
    """Return the change that adds this failure to a document."""
    failure = {"failureId": code, "failureMessage": message}
    return {"addFailure": failure | ({"failureStack": stack} if stack else {})}


def merge_responses(earlier: Response | None, later: Response | None) -> Response | None:
    """Return the response of two actions together. What the later one has set wins."""
    if earlier is None or later is None:
        return earlier or later
    return Response(
        earlier.custom_data | later.custom_data,
        earlier.success_queue if later.success_queue is None else later.success_queue,
        earlier.failure_queue if later.failure_queue is None else later.failure_queue,
    )


def result_of_error(error: Exception) -> ActionResult:
    """Classify an exception from a worker."""
    if isinstance(error, OutageError) or _is_full_disk(error) or _is_full_disk(error.__cause__):
        return ActionResult("outage", message=describe_error(error))
    if isinstance(error, SuspectedOutageError):
        return ActionResult("suspected outage", message=describe_error(error))
    if isinstance(error, CrashError):
        return ActionResult("crash", code=error.code, message=str(error))
    if isinstance(error, MemoryError):
        return ActionResult("crash", code="OUT_OF_MEMORY", message="The worker asked for more memory than there is.")
    if isinstance(error, TransientError):
        return ActionResult("transient", message=describe_error(error))
    stack = "".join(traceback.format_exception(error))
    return ActionResult("raised", code="WORKER_ERROR", message=describe_error(error), stack=stack)


def describe_error(error: Exception) -> str:
    """Return an exception in one line. docmill's own errors need no class name."""
    if isinstance(error, DocmillError) and error.args:
        return str(error)
    return traceback.format_exception_only(error)[0].strip()


def _is_full_disk(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _checked(response: Response) -> Response:
    """A worker can put anything in its response, so the types are checked before it leaves the worker."""
    queues = [
        None if queue is None else text(queue, "A queue's name")
        for queue in (response.success_queue, response.failure_queue)
    ]
    custom_data = {
        text(key, "A key of custom data"): text(value, "Custom data") for key, value in response.custom_data.items()
    }
    return Response(custom_data, *queues)
