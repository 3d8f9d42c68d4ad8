"""Runs documents through a workflow file in this process, with the messages and scripts that real workers exchange."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from docmill.app.scripts import script_policy
from docmill.app.service import data_store
from docmill.brokers.base import Message
from docmill.core.action_spec import Worker
from docmill.core.document import Data, Document, StorageRef
from docmill.core.errors import ConfigError, DocmillError
from docmill.core.whole_chain import as_one_worker
from docmill.core.worker import DataStore, DocumentWorker
from docmill.core.worker_settings import suggestion
from docmill.runtime import logs
from docmill.runtime.loading import load_worker
from docmill.settings.loading import Config
from docmill.settings.workers import worker_settings
from docmill.testing.in_process import InProcessRuntime
from docmill.wire.base import Task
from docmill.wire.caf import client, payloads
from docmill.wire.caf.job_service import HttpJobService
from docmill.wire.caf.replies import ReplyBuilder
from docmill.wire.caf.wire import CafWire
from docmill.wire.json_body import CHANGE_DEPTH_FACTOR
from docmill.workflow.definition import read_workflow
from docmill.workflow.script import is_expression, queue_of
from docmill.workflow.settings_service import SettingsService
from docmill.workflow.worker import WorkflowWorker

WORKFLOW_WORKER = "workflow worker"

# Every worker of a trial has these queues. Real names are only displayed, so any of them may be shared or odd.
_INPUT = "docmill.trial.in"
_OUTPUT = "docmill.trial.out"
_FAILURE = "docmill.trial.failed"
_REJECT = "docmill.trial.reject"
_MAX_VISITS_PER_ACTION = 10  # A script can send a document back to an earlier action, and so make a loop.


@dataclass(frozen=True)
class Visit:
    """What one worker did to a document."""

    action: str
    skipped_before: Sequence[str]
    """The actions before this one whose conditions were false."""
    custom_data: Mapping[str, str]
    changes: Sequence[Data]


@dataclass
class Route:
    """One document's way through a workflow."""

    visits: list[Visit] = field(default_factory=list)
    skipped_at_end: Sequence[str] = ()
    end: str = ""
    """`output queue`, `failure queue`, `no reply`, or `queue NAME` if a script chose another."""


class WorkflowTrial:
    """Stands in for the broker. An action with no worker of its own changes nothing, but its scripts run."""

    def __init__(
        self, path: Path, targets: Mapping[str, str], config: Config, stack: ExitStack, warn: Callable[[str], object]
    ) -> None:
        """`targets` gives actions their workers. Raises ConfigError."""
        logs.configure_for_command("error")
        self._workflow = read_workflow(path)
        self._names = [action.name for action in self._workflow.actions]
        for name in targets.keys() - self._names:
            raise ConfigError(f"{path} has no action {name!r}. {suggestion(name, self._names)}")
        self._config = replace(config, values=config.values | {"caf_scripts": "run", "worker_workflows": str(path)})
        self._store = _TrialStore(data_store(config))
        self._stack = stack
        self._warn = warn
        self._first = self._start(WORKFLOW_WORKER, _TrialWorkflowWorker)
        self._warn_of_unknown_arguments()
        self._actions = {
            name: self._start(name, as_one_worker(load_worker(targets[name])) if name in targets else _StandIn)
            for name in self._names
        }
        workflow_worker = self._first.slots[0][0].plan.worker_settings
        if self._workflow.uses_settings_service and not getattr(workflow_worker, "settings_service_url", None):
            warn("CAF_SETTINGS_SERVICE_URL is not set, so the settings service has no values.")

    def run(self, task: Task) -> Route:
        route = Route()
        payload: Data = {
            "document": task.document,
            "scripts": task.envelope,
            "customData": {"workflowName": self._workflow.name, **task.custom_data},
        }
        name = WORKFLOW_WORKER
        runtime = self._first
        skipped: Sequence[str] = ()
        for _ in range(_MAX_VISITS_PER_ACTION * len(self._names) + 1):
            custom_data = payloads.custom_data_of(payload)
            if (reply := _exchange(runtime, client.request_with(payload, _INPUT))) is None:
                route.visits.append(Visit(name, skipped, custom_data, ()))
                return replace(route, end="no reply")
            queue, message = reply
            payload = client.payload_of_reply(message, CHANGE_DEPTH_FACTOR * self._config.settings.max_message_depth)
            route.visits.append(Visit(name, skipped, custom_data, payload["changeLog"][-1].get("changes") or ()))
            if queue == _FAILURE:
                return replace(route, end="failure queue")
            document = Document(payloads.document_of(payload), {})
            following = next(iter(document.field("CAF_WORKFLOW_ACTION").values), None)
            skipped = self._between(name, following, document.field("CAF_WORKFLOW_ACTIONS_COMPLETED").values)
            if queue == _OUTPUT:
                return replace(route, skipped_at_end=skipped, end="output queue")
            if following not in self._actions or not self._leads_to(queue, following):
                return replace(route, end=f"queue {queue}")
            name = following
            runtime = self._actions[name]
        raise DocmillError(f"{task.name} keeps coming back to the action {name!r}. Check the scripts for a loop.")

    def _warn_of_unknown_arguments(self) -> None:
        """CAF allows these, but they are usually text that lacks its inner quotes."""
        arguments = {argument.name for argument in self._workflow.arguments}
        for action in self._workflow.actions:
            for key, value in action.custom_data.items():
                if not is_expression(value.text) and value.text not in arguments:
                    self._warn(
                        f"{value.place()}: The custom data {key!r} is left out, because no argument is named "
                        f"{value.text!r}. For fixed text, write \"'{value.text}'\"."
                    )

    def _leads_to(self, queue: str, name: str) -> bool:
        """A prioritized action's staging queue has a suffix after `»`."""
        return queue.partition("»")[0] == queue_of(name, os.environ)

    def _between(self, finished: str, following: str | None, completed: Sequence[str]) -> list[str]:
        start = self._names.index(finished) + 1 if finished in self._names else 0
        stop = self._names.index(following) if following in self._names else len(self._names)
        return [name for name in self._names[start:stop] if name not in completed]

    def _start(self, name: str, worker: Worker) -> InProcessRuntime:
        replies = ReplyBuilder(name=name, version="0", friendly_name=name, output_queue=_OUTPUT, failure_queue=_FAILURE)
        settings = self._config.settings
        scripts = script_policy(self._config, replies, worker, in_process=True)
        wire = CafWire(
            _INPUT, _REJECT, replies, jobs=HttpJobService(()), max_depth=settings.max_message_depth, scripts=scripts
        )
        # A setting is meant for one of the workers, so the others' warnings about it are dropped.
        settings_of = worker_settings(worker, replace(self._config, warnings=[]))
        runtime = InProcessRuntime(
            worker,
            wire,
            settings=settings_of,
            store=self._store,
            runtime_settings=settings,
            on_batch_failure=self._warn,
        )
        return self._stack.enter_context(runtime)


def _exchange(runtime: InProcessRuntime, request: Message) -> tuple[str, Message] | None:
    """Return the reply and its queue."""
    runtime.send(request)
    runtime.drain()
    replies = [
        (queue, sent) for queue in list(runtime.broker.queues) if queue != _REJECT for sent in runtime.queue(queue)
    ]
    for messages in runtime.broker.queues.values():
        messages.clear()
    return replies[0] if replies else None


class _StandIn(DocumentWorker):
    """The worker of an action that was given none."""

    def process_document(self, document: Document) -> None:
        pass


class _TrialWorkflowWorker(WorkflowWorker):
    """Does without the settings service, unless its URL is set."""

    def _connect(self, workflow_name: str) -> SettingsService | None:
        return super()._connect(workflow_name) if self.settings.settings_service_url else None


class _TrialStore:
    """The configured data store, except that the routing script stays in memory."""

    def __init__(self, store: DataStore) -> None:
        self._store = store
        self._scripts: dict[str, bytes] = {}

    def read(self, ref: StorageRef) -> bytes:
        return self._scripts.get(getattr(ref, "key", "")) or self._store.read(ref)

    def write(self, data: bytes, *, prefix: str = "") -> StorageRef:
        return self._store.write(data, prefix=prefix)

    def write_at(self, key: str, data: bytes) -> None:
        self._scripts[key] = data
