"""Workers, one after another."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

from docmill.core.document import Document, added_failures, changes_of, walk
from docmill.core.errors import ConfigError
from docmill.core.worker import DocumentWorker

Worker = type[DocumentWorker] | DocumentWorker
Condition = Callable[[Document], object] | Mapping[str, bool | str | Sequence[str]]


class Action:
    """One step of a chain: a `worker` that runs here, or one that `docmill run` serves behind a `queue`.

    `when` is a function of the document, or a table of fields that must all match: True (has values), False
    (has none), a text or a list of texts (has one of them). After an action has recorded a failure,
    `on_failure="stop"` skips the rest of the chain, and `"continue"` goes on. The failure stays either way.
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
    ) -> None:
        if (worker is None) == (not queue):
            raise ConfigError("An action needs either a worker or a queue.")
        kind = worker if isinstance(worker, type) else type(worker)
        if worker is not None and not issubclass(kind, DocumentWorker):
            raise ConfigError(f"{worker!r} is not a worker. Subclass docmill.DocumentWorker.")
        if issubclass(kind, Chain):
            raise ConfigError("A chain cannot be one action. List it in the outer Chain as it is.")
        if queue and settings:
            raise ConfigError(f"The action behind {queue!r} cannot take settings here. Set them where it runs.")
        if on_failure not in ("stop", "continue"):
            raise ConfigError(f'on_failure is {on_failure!r}. Make it "stop" or "continue".')
        self._worker = worker
        self._kind: type[DocumentWorker] = kind  # type: ignore[assignment]
        self._queue = queue
        self._name = name or queue or kind.__name__
        self._when = _from_table(when) if isinstance(when, Mapping) else when
        self._stops = on_failure == "stop"
        self._settings = dict(settings or {})

    def _instance(self) -> DocumentWorker:
        if self._worker is None:
            raise ConfigError(f"The action behind {self._queue!r} needs a broker. Use `docmill run`.")
        return self._worker() if isinstance(self._worker, type) else copy.copy(self._worker)

    def _documents(self, root: Document) -> Iterator[Document]:
        """Those of a task that the worker gets, each judged when its turn comes."""
        documents = walk(root) if self._queue is None and self._kind.process_subdocuments else iter([root])
        return documents if self._when is None else filter(self._when, documents)


class Chain(DocumentWorker):
    """A worker made of others. Each sees the changes of those before it.

    The runtime gives each action its own processes and batches. Called directly, a chain runs its actions in turn.
    """

    process_subdocuments = False  # each action has its own say

    def __init__(self, *actions: "Worker | Action") -> None:
        if not actions:
            raise ConfigError("A chain needs at least one action.")
        self._actions = [action for each in actions for action in actions_of(each)]
        self._started: list[DocumentWorker] = []

    def start(self) -> None:
        from docmill.core.worker_settings import settings_for

        for action in self._actions:
            worker = action._instance()
            worker.settings = settings_for(action, {})
            if hasattr(self, "store"):
                worker.store = self.store
            worker.start()
            self._started.append(worker)

    def process_document(self, document: Document) -> None:
        if not self._started:
            self.start()
        for action, worker in zip(self._actions, self._started, strict=True):
            before = _failure_count(document)
            for each in action._documents(document):
                worker.process_document(each)
            if action._stops and _failure_count(document) > before:
                return

    def check_health(self) -> None:
        for worker in self._started:
            worker.check_health()

    def close(self) -> None:
        while self._started:
            self._started.pop().close()


def actions_of(worker: Worker | Action) -> list[Action]:
    if isinstance(worker, type) and issubclass(worker, Chain):
        worker = worker()
    if isinstance(worker, Chain):
        return worker._actions
    return [worker if isinstance(worker, Action) else Action(worker)]


def _failure_count(document: Document) -> int:
    return len(list(added_failures(changes_of(document))))


def _from_table(table: Mapping[str, object]) -> Callable[[Document], bool]:
    present: dict[str, bool] = {}
    one_of: dict[str, set[str]] = {}
    for name, wanted in table.items():
        texts = [wanted] if isinstance(wanted, str) else wanted
        if isinstance(wanted, bool):
            present[name] = wanted
        elif isinstance(texts, list | tuple | set) and all(isinstance(text, str) for text in texts):
            one_of[name] = set(texts)
        else:
            raise ConfigError(
                f"The condition on {name!r} is {wanted!r}. Make it true, false, a text or a list of texts."
            )

    def holds(document: Document) -> bool:
        return all(bool(document.field(name)) == wanted for name, wanted in present.items()) and all(
            texts.intersection(document.field(name).values) for name, texts in one_of.items()
        )

    return holds
