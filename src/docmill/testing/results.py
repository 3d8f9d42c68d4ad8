"""Runs a worker over documents, and tells what became of each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from docmill.brokers.base import Message
from docmill.core.action_spec import Worker
from docmill.core.chain import actions_of
from docmill.core.document import Document, Failure, Response, added_failures, apply_changes, current_data
from docmill.core.errors import ConfigError
from docmill.core.worker import DataStore
from docmill.settings.runtime import DEFAULT_RETRY_LIMIT
from docmill.testing.in_process import InProcessRuntime
from docmill.wire import json as json_wire
from docmill.wire.base import CRASHES, Outcome, Outgoing, Task, Wire, read_counter


@dataclass(frozen=True)
class Result:
    """What became of one document."""

    document: Document
    """With the changes applied, and with the worker's `response`."""
    changes: list[dict[str, Any]]
    """As the JSON wire sends them."""
    failures: list[Failure]
    """Those recorded in this run, at any depth."""
    tries: int
    set_aside: bool
    """Whether the message went to the dead-letter queue."""


def run(
    worker: Worker,
    documents: Document | Iterable[Document],
    *,
    settings: Mapping[str, object] | None = None,
    store: DataStore | None = None,
    max_batch_size: int | None = None,
    retry_limit: int = DEFAULT_RETRY_LIMIT,
) -> list[Result]:
    """Start the worker, give it the documents, and close it. The results are in the documents' order.

    It runs on the calling thread, so mocks and debuggers work, and time and memory have no limit. Without a
    `store`, a temporary one is used. Raises DocmillError if the worker cannot start or stays unhealthy.
    """
    documents = [documents] if isinstance(documents, Document) else documents
    tasks = [Task(current_data(each), dict(each.custom_data), name=each.reference) for each in documents]
    return run_tasks(
        worker, tasks, settings=settings, store=store, max_batch_size=max_batch_size, retry_limit=retry_limit
    )


def run_tasks(worker: Worker, tasks: Sequence[Task], **options: Any) -> list[Result]:
    """Do as `run` does, for tasks. The options are those of InProcessRuntime."""
    if remote := next((action.queue for action in actions_of(worker) if action.queue), None):
        raise ConfigError(f"The action behind {remote!r} needs a broker. Use `docmill run` and `docmill submit`.")
    wire = _RecordingWire(tasks)
    with InProcessRuntime(worker, wire, **options) as runtime:
        for index in range(len(wire.tasks)):
            runtime.send(Message(b"%d" % index))
        runtime.drain()
        dead = {int(message.body) for message in runtime.queue(wire.dead_letter_queue)}
    return [replace(wire.results[index], set_aside=index in dead) for index in range(len(wire.tasks))]


class _RecordingWire(Wire):
    """A wire that keeps each result instead of publishing it. A message's body is the number of its task."""

    output_queues = ()

    def __init__(self, tasks: Sequence[Task]) -> None:
        super().__init__("in", "dead")
        self.tasks = tasks
        self.results: dict[int, Result] = {}

    def decode(self, message: Message) -> Task:
        return self.tasks[int(message.body)]

    def encode(self, message: Message, task: Task, outcome: Outcome) -> list[Outgoing]:
        changes = outcome.all_changes()
        document = Document(apply_changes(task.document, changes), task.custom_data)
        document._response = outcome.response or Response()
        failures = Document({"failures": list(added_failures(changes))}, {}).failures
        tries = 1 + self.retries(message) + read_counter(message, CRASHES)
        self.results[int(message.body)] = Result(
            document, json_wire.result(None, changes)["changes"], failures, tries, False
        )
        return []
