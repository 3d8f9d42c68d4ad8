"""Workers that run one after another."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from docmill.core.action_spec import ActionSpec, Worker
from docmill.core.document import Document, current_data, replay_changes
from docmill.core.errors import ConfigError
from docmill.core.execution import ActionResult, ActionRun, ChainState, merge_responses
from docmill.core.worker import DataStore, DocumentWorker

Condition = Callable[[Document], object] | Mapping[str, bool | str | Sequence[str]]


class Action:
    """One step of a chain: a `worker` that runs here, or one that `docmill run` serves behind a `queue`.

    `when` is a function of the document, or a table of fields that must all match: True (has values), False
    (has none), a text or a list of texts (has one of them). After an action has recorded a failure,
    `on_failure="stop"` skips the rest of the chain, and `"continue"` goes on. The failure stays either way.

    The action sees the task's custom data, then what earlier actions put on the response, then its own
    `custom_data`. Of two values for one key, the later wins.
    """

    def __init__(
        self,
        worker: Worker | None = None,
        *,
        queue: str | None = None,
        name: str | None = None,
        when: Condition | None = None,
        on_failure: Literal["stop", "continue"] = "stop",
        settings: Mapping[str, object] | None = None,
        custom_data: Mapping[str, str] | None = None,
    ) -> None:
        if (worker is None) == (not queue):
            raise ConfigError("An action needs either a worker or a queue.")
        worker_class = worker if isinstance(worker, type) else type(worker)
        if worker is not None and not issubclass(worker_class, DocumentWorker):
            raise ConfigError(f"{worker!r} is not a worker. Subclass docmill.DocumentWorker.")
        if is_plain_chain(worker_class):
            raise ConfigError("A chain cannot be one action. List it in the outer Chain as it is.")
        if queue and settings:
            raise ConfigError(f"The action behind {queue!r} cannot take settings here. Set them where it runs.")
        if on_failure not in ("stop", "continue"):
            raise ConfigError(f'on_failure is {on_failure!r}. Make it "stop" or "continue".')
        if not all(isinstance(text, str) for pair in (custom_data or {}).items() for text in pair):
            raise ConfigError("An action's custom_data maps text to text. Put each value in quotes.")
        self._spec = ActionSpec(
            name=name or queue or worker_class.__name__,
            worker=worker,
            queue=queue,
            condition=_condition_from_table(when) if isinstance(when, Mapping) else when,
            stops_on_failure=on_failure == "stop",
            settings=dict(settings or {}),
            custom_data=dict(custom_data or {}),
        )


class Chain(DocumentWorker):
    """A worker made of others. Each sees the changes of those before it.

    The runtime gives each action its own processes and batches. Called directly, a chain runs its actions in turn,
    with the same result. A subclass that overrides `process_document` is run as one ordinary worker.
    """

    process_subdocuments = False  # Each action decides this for itself.

    _action_name: str | None = None  # For a chain that runs as one worker, if the name of its class would not do.

    def __init__(self, *actions: "Worker | Action") -> None:
        if not actions:
            raise ConfigError("A chain needs at least one action.")
        self._actions = [action for each in actions for action in actions_of(each)]
        self._action_settings: Sequence[object] | None = None
        self._workers: list[DocumentWorker] = []

    def start(self) -> None:
        """Start each action's worker."""
        # This loads pydantic, which a worker's child process seldom needs.
        from docmill.core.worker_settings import settings_for

        all_settings = self._action_settings or [
            resolve_settings(action, lambda each: settings_for(each, {})) for action in self._actions
        ]
        workers = []
        for action, settings in zip(self._actions, all_settings, strict=True):
            worker = create_worker(action, settings, getattr(self, "store", None))
            worker.start()
            workers.append(worker)
        self._workers = workers

    def process_document(self, document: Document) -> None:
        """Run the actions in turn. An exception that ends the chain, or that leads to a retry, is raised."""
        if not self._workers:
            self.start()
        state = ChainState(current_data(document))
        for action, worker in zip(self._actions, self._workers, strict=True):
            run = self._prepare(action, document, state)
            if not self._take_result(document, state, run, run.process(worker)):
                return

    def check_health(self) -> None:
        """Run each action's health check."""
        for worker in self._workers:
            worker.check_health()

    def close(self) -> None:
        """Close the actions' workers, from the last to the first."""
        while self._workers:
            self._workers.pop().close()

    def _prepare(self, action: ActionSpec, document: Document, state: ChainState) -> ActionRun:
        return ActionRun(action, (state.document, state.custom_data(document.custom_data), None), None, document.parent)

    def _take_result(self, document: Document, state: ChainState, run: ActionRun, result: ActionResult) -> bool:
        """Make an action's changes to the caller's document, and return whether the chain goes on."""
        if run.error and result.retryable:
            raise run.error
        is_last = state.position == len(self._actions) - 1
        goes_on = state.advance(self._actions[state.position], result, is_last=is_last)
        replay_changes(document, state.changes)
        state.changes = []
        if result.response:
            document._response = merge_responses(document._response, result.response)
        if run.error and not goes_on:
            raise run.error
        return goes_on


class _ChainSettings(NamedTuple):
    """The settings of a chain that runs as one worker: its own, and those of each of its actions."""

    own: object
    of_actions: list[object]


def actions_of(worker: Worker | Action) -> list[ActionSpec]:
    """Return the actions that the runtime schedules for a worker, an action or a chain."""
    if isinstance(worker, Action):
        return [worker._spec]
    if is_plain_chain(worker if isinstance(worker, type) else type(worker)):
        return _inner_actions(worker)
    return [Action(worker, name=worker._action_name if isinstance(worker, Chain) else None)._spec]


def local_actions_of(worker: Worker) -> Iterator[ActionSpec]:
    """Yield every action that can take settings, even those inside a chain that runs as one worker."""
    pending = list(actions_of(worker))
    for action in pending:
        if action.worker is not None:
            yield action
            pending += _inner_actions(action.worker)


def resolve_settings(action: ActionSpec, settings_of: Callable[[ActionSpec], object]) -> object:
    """Return the settings to pass to `create_worker`."""
    if action.worker is None:
        raise ConfigError(f"The action behind {action.queue!r} needs a broker. Use `docmill run`.")
    if inner := _inner_actions(action.worker):
        return _ChainSettings(settings_of(action), [resolve_settings(each, settings_of) for each in inner])
    return settings_of(action)


def create_worker(action: ActionSpec, settings: object, store: DataStore | None) -> DocumentWorker:
    """Return a new instance of a local action's worker, with its settings and its store. It is not started."""
    assert action.worker is not None
    worker = action.worker() if isinstance(action.worker, type) else copy.copy(action.worker)
    if isinstance(worker, Chain) and isinstance(settings, _ChainSettings):
        worker._action_settings = settings.of_actions
        settings = settings.own
    if settings is not None:
        worker.settings = settings
    if store is not None:
        worker.store = store
    return worker


def is_plain_chain(worker_class: type) -> bool:
    """Return whether the runtime schedules each of this worker's actions by itself."""
    return issubclass(worker_class, Chain) and worker_class.process_document is Chain.process_document


def _inner_actions(worker: Worker) -> list[ActionSpec]:
    if isinstance(worker, type) and issubclass(worker, Chain):
        worker = worker()
    return worker._actions if isinstance(worker, Chain) else []


def _condition_from_table(table: Mapping[str, object]) -> Callable[[Document], bool]:
    has_values: dict[str, bool] = {}
    has_one_of: dict[str, set[str]] = {}
    for name, wanted in table.items():
        texts = [wanted] if isinstance(wanted, str) else wanted
        if isinstance(wanted, bool):
            has_values[name] = wanted
        elif isinstance(texts, list | tuple | set) and all(isinstance(text, str) for text in texts):
            has_one_of[name] = set(texts)
        else:
            raise ConfigError(
                f"The condition on {name!r} is {wanted!r}. Make it true, false, a text or a list of texts."
            )

    def holds(document: Document) -> bool:
        if any(bool(document.field(name)) != wanted for name, wanted in has_values.items()):
            return False
        return all(texts.intersection(document.field(name).values) for name, texts in has_one_of.items())

    return holds
