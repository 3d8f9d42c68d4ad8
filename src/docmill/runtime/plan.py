"""Decides how each action of a worker runs: on how many processes or threads, and in what batches."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from docmill.core.action_spec import ActionSpec, Worker
from docmill.core.chain import actions_of, resolve_settings
from docmill.core.errors import ConfigError
from docmill.core.worker import BulkDocumentWorker
from docmill.settings.runtime import RuntimeSettings

_WORKER_METHODS = ("start", "process_document", "process_documents", "check_health", "close")

_DEFAULT_PREFETCH = 128
_PREFETCH_PER_SLOT = 4
_MIN_BATCHES_PER_SLOT = 2  # One fills while the last one is being published.
_DEFAULT_BATCHES_PER_SLOT = 3  # A further one is on its way from the broker.
_MAX_PREFETCH = 65535  # AMQP 0-9-1 has 16 bits for it.


@dataclass(frozen=True)
class ActionPlan:
    """An action, with all that was decided about how it runs."""

    action: ActionSpec
    worker_settings: object = None
    slots: int = 0
    """How many processes or threads run it. A remote action has none."""
    threaded: bool = False
    batch_size: int = 0
    """It is 0 for a worker that takes no batches."""
    batch_seconds: float = 0

    @property
    def name(self) -> str:
        """What logs and metrics call the action."""
        return self.action.name


def plan_actions(
    worker: Worker, settings: RuntimeSettings, settings_of: Callable[[ActionSpec], object]
) -> list[ActionPlan]:
    """Plan each action of a worker or a chain. `settings_of` gives a worker's own settings. Raises ConfigError."""
    return [
        ActionPlan(action) if action.queue else _plan_local(action, settings, resolve_settings(action, settings_of))
        for action in actions_of(worker)
    ]


def prefetch_for(plans: Sequence[ActionPlan], settings: RuntimeSettings) -> int:
    """Return the prefetch limit. Whatever is set, each slot can fill a batch while its last one is being published."""
    batched = sum(plan.slots * plan.batch_size for plan in plans)
    most_slots = max(plan.slots for plan in plans)
    default = max(_DEFAULT_PREFETCH, _DEFAULT_BATCHES_PER_SLOT * batched, _PREFETCH_PER_SLOT * most_slots)
    return min(max(settings.prefetch or default, _MIN_BATCHES_PER_SLOT * batched), _MAX_PREFETCH)


def _plan_local(action: ActionSpec, settings: RuntimeSettings, worker_settings: object) -> ActionPlan:
    worker = action.worker
    assert worker is not None
    _check_methods(action)
    threaded = worker.threads > 0
    slots = (settings.threads or worker.threads) if threaded else settings.processes
    if not issubclass(action.worker_class, BulkDocumentWorker):
        return ActionPlan(action, worker_settings, slots, threaded)

    bulk = worker if isinstance(worker, BulkDocumentWorker) else action.worker_class
    size = settings.max_batch_size or bulk.max_batch_size
    milliseconds = bulk.max_batch_time if settings.max_batch_time is None else settings.max_batch_time
    if size < 1:
        raise ConfigError(f"{action.name}.max_batch_size is {size}. Make it 1 or more.")
    return ActionPlan(action, worker_settings, slots, threaded, size, milliseconds / 1000)


def _check_methods(action: ActionSpec) -> None:
    if missing := sorted(action.worker_class.__abstractmethods__):
        raise ConfigError(f"{action.name} lacks the method {missing[0]}. Add it.")
    for name in _WORKER_METHODS:
        method = getattr(action.worker_class, name, None)
        if inspect.iscoroutinefunction(method) or inspect.isgeneratorfunction(method):
            raise ConfigError(f"{action.name}.{name} would never run. Make it a plain method, with no async or yield.")
