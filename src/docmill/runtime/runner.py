"""Calls a worker's own code, in whichever process it runs."""

import threading
import time
import traceback
from collections import deque
from collections.abc import Sequence
from typing import Any, Protocol

from docmill.core.action_spec import ActionSpec
from docmill.core.batch import Batch
from docmill.core.chain import create_worker
from docmill.core.document import Document
from docmill.core.errors import DocmillError, OutageError, TransientError
from docmill.core.execution import ActionInput, ActionResult, ActionRun, describe_error, result_of_error
from docmill.core.worker import BulkDocumentWorker, DataStore, DocumentWorker

# A call ends after this long, so that a slow document does not hold up those that were sent with it.
_MAX_SECONDS_PER_CALL = 0.05
_TRACEBACK_FRAMES = 3


class ParentChannel(Protocol):
    """The way back to the caller while a call is in progress."""

    def ask(self, question: Any) -> Any:
        """Send a question, and wait for the reply."""

    def report(self, progress: Any) -> None:
        """Send a partial result. This restarts the call's time limit."""


class WorkerStartError(OutageError):
    """A worker's `start` failed in a way that waiting is unlikely to fix. At the service's start, that is fatal."""


class Runner:
    """Holds one instance of an action's worker. An executor calls these methods by name."""

    def __init__(self, action: ActionSpec, settings: object, store: DataStore) -> None:
        self._action = action
        self._settings = settings
        self._store = store
        self._lock = threading.Lock()
        self._worker: DocumentWorker | None = None

    def start(self) -> DocumentWorker:
        """Return the worker, which is started first if need be. Raises OutageError."""
        with self._lock:
            if self._worker is None:
                self._worker = self._start_worker()
            return self._worker

    def check_health(self, _: ParentChannel) -> str | None:
        """Return why the worker is unhealthy, if it is."""
        worker = self.start()
        try:
            if check_store := getattr(self._store, "check", None):
                check_store()
            if worker.check_health() is False:  # type: ignore[func-returns-value]
                return "check_health returned False."
        except Exception as error:
            return describe_error(error)
        return None

    def close(self, _: ParentChannel) -> None:
        """Close the worker, if it was started."""
        with self._lock:
            worker = self._worker
            self._worker = None
        if worker is not None:
            worker.close()

    def run_each(self, parent: ParentChannel, inputs: Sequence[ActionInput]) -> ActionResult | None:
        """Report a result for one input after another. It may stop before the last.

        A result that may lead to a retry is returned instead, and ends the call.
        """
        worker = self.start()
        deadline = time.monotonic() + _MAX_SECONDS_PER_CALL
        for action_input in inputs:
            result = ActionRun(self._action, action_input, self._store).process(worker)
            if result.retryable:
                return result
            try:
                parent.report(result)
            except Exception as error:  # The changes cannot be sent, for example because they are nested too deeply.
                parent.report(result._replace(changes=()) if result.kind == "raised" else result_of_error(error))
            if time.monotonic() > deadline:
                break
        return None

    def run_batch(
        self, parent: ParentChannel, inputs: Sequence[ActionInput], max_size: int
    ) -> tuple[int, list[ActionResult] | ActionResult]:
        """Return how many inputs joined the batch, and a result for each, or the one error that ended them all."""
        worker = self.start()
        assert isinstance(worker, BulkDocumentWorker)
        offered = deque(inputs)
        runs: list[ActionRun] = []

        def admit(room: int) -> list[Document] | None:
            if not offered:
                offered.extend(parent.ask(room))
            if not offered:
                return None
            runs.append(ActionRun(self._action, offered.popleft(), self._store))
            return runs[-1].join_batch()

        batch = Batch(admit, max_size)
        try:
            worker.process_documents(batch)
            return len(runs), [run.leave_batch() for run in runs]
        except Exception as error:
            return len(runs), result_of_error(error)
        finally:
            batch.close()

    def _start_worker(self) -> DocumentWorker:
        try:
            worker = create_worker(self._action, self._settings, self._store)
            worker.start()
        except (TransientError, ConnectionError, TimeoutError) as error:
            raise OutageError(f"{self._action.name} cannot start yet: {describe_error(error)}") from None
        except DocmillError as error:
            raise WorkerStartError(f"{self._action.name} cannot start: {error}") from None
        except Exception:
            stack = traceback.format_exc(-_TRACEBACK_FRAMES).rstrip()
            raise WorkerStartError(f"{self._action.name} cannot start: \n{stack}") from None
        return worker
