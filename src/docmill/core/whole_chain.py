"""A chain that runs as one worker, so that a middleware's hooks surround all of its actions in one process."""

from collections import deque
from collections.abc import Sequence

from docmill.core.action_spec import Worker
from docmill.core.batch import Batch
from docmill.core.chain import Chain, actions_of, is_plain_chain
from docmill.core.document import Document, current_data
from docmill.core.errors import ConfigError
from docmill.core.execution import ActionResult, ActionRun, ChainState
from docmill.core.worker import BulkDocumentWorker


class WholeChain(Chain):
    """Runs its actions in turn, on one document at a time."""

    _action_name = "Chain"  # Failures, logs and metrics show this, and not the name of a private class.

    def process_document(self, document: Document) -> None:
        super().process_document(document)  # Overriding this keeps the runtime from scheduling each action.


class WholeBulkChain(WholeChain, BulkDocumentWorker):
    """Runs its actions in turn on a whole batch, so that its bulk workers still get batches."""

    def process_documents(self, batch: Batch) -> None:
        states = {document: ChainState(current_data(document)) for document in batch}
        for action, worker in zip(self._actions, self._workers, strict=True):
            runs = [self._prepare(action, document, state) for document, state in states.items()]
            if isinstance(worker, BulkDocumentWorker):
                results = _run_in_batches(worker, runs)
            else:
                results = [run.process(worker) for run in runs]
            for (document, state), run, result in zip(list(states.items()), runs, results, strict=True):
                if not self._take_result(document, state, run, result):
                    del states[document]


def as_one_worker(worker: Worker) -> Worker:
    """Return a chain as a WholeChain, and any other worker as it is."""
    if not is_plain_chain(worker if isinstance(worker, type) else type(worker)):
        return worker
    actions = actions_of(worker)
    if remote := next((action.queue for action in actions if action.queue), None):
        raise ConfigError(
            f"With caf_scripts=run a chain runs in one process, so it cannot call the action behind {remote!r}. "
            "Make that action a step of the workflow."
        )
    bulk = [action.worker for action in actions if issubclass(action.worker_class, BulkDocumentWorker)]
    if not bulk:
        return WholeChain(worker)
    chain = WholeBulkChain(worker)
    for limit in ("max_batch_size", "max_batch_time"):
        setattr(chain, limit, min(getattr(each, limit) for each in bulk))
    return chain


def _run_in_batches(worker: BulkDocumentWorker, runs: Sequence[ActionRun]) -> list[ActionResult]:
    """A worker may close its batch early, or be given more subdocuments than it takes, so it may need several."""
    waiting = deque(runs)
    while waiting:
        before = len(waiting)
        worker.process_documents(
            Batch(lambda _: waiting.popleft().join_batch() if waiting else None, worker.max_batch_size)
        )
        if len(waiting) == before:
            raise ConfigError("The batch was not iterated.")
    return [run.leave_batch() for run in runs]
