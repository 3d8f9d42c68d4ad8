"""What to run, and within which limits."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from docmill.core.chain import Action, Worker, actions_of
from docmill.core.errors import ConfigError
from docmill.core.worker import BulkDocumentWorker
from docmill.settings.runtime import RuntimeSettings

_HOOKS = ("start", "process_document", "process_documents", "check_health", "close")


@dataclass(frozen=True)
class Step:
    """An action, with all that was decided about it."""

    action: Action
    settings: object = None
    seats: int = 0
    """How many processes or threads run it."""
    threaded: bool = False
    batch_size: int = 0
    """0 for a worker that takes no batches."""
    batch_seconds: float = 0

    @property
    def name(self) -> str:
        return self.action._name


def plan(worker: Worker, policy: RuntimeSettings, settings: Callable[[Action], object]) -> list[Step]:
    actions = actions_of(worker)
    return [Step(action) if action._queue else _step(action, policy, settings(action)) for action in actions]


def prefetch(steps: Sequence[Step], policy: RuntimeSettings) -> int:
    """Enough for every seat to fill a batch while the last one's results are on their way, whatever is set."""
    least = 2 * sum(step.seats * step.batch_size for step in steps)
    usual = max(128, least * 3 // 2, *(4 * step.seats for step in steps))
    return min(max(policy.prefetch or usual, least), 65535)  # the protocol's own ceiling


def _step(action: Action, policy: RuntimeSettings, settings: object) -> Step:
    kind, worker = action._kind, action._worker
    assert worker is not None
    if missing := sorted(kind.__abstractmethods__):
        raise ConfigError(f"{action._name} lacks the method {missing[0]}. Add it.")
    for name in _HOOKS:
        hook = getattr(kind, name, None)
        if inspect.iscoroutinefunction(hook) or inspect.isgeneratorfunction(hook):
            raise ConfigError(f"{action._name}.{name} would never run. Make it a plain method, with no async or yield.")
    threaded = worker.threads > 0
    seats = (policy.threads or worker.threads) if threaded else policy.processes
    if not issubclass(kind, BulkDocumentWorker):
        return Step(action, settings, seats, threaded)
    own = worker if isinstance(worker, BulkDocumentWorker) else kind
    size = policy.max_batch_size or own.max_batch_size
    milliseconds = own.max_batch_time if policy.max_batch_time is None else policy.max_batch_time
    if size < 1:
        raise ConfigError(f"{action._name}.max_batch_size is {size}. Make it 1 or more.")
    return Step(action, settings, seats, threaded, size, milliseconds / 1000)
