"""Gives documents to a worker, in this process or through its queue."""

from collections.abc import Callable, Iterator, Sequence

from docmill.app.request_reply import send_requests
from docmill.app.scripts import runs_scripts, script_policy
from docmill.app.service import connect, data_store
from docmill.app.wires import WireName, name_and_version
from docmill.core.action_spec import Worker
from docmill.core.document import Data
from docmill.core.whole_chain import as_one_worker
from docmill.runtime import logs
from docmill.runtime.loading import load_worker
from docmill.settings.loading import Config
from docmill.settings.workers import worker_settings
from docmill.testing.results import Result, run_tasks
from docmill.wire import json as json_wire
from docmill.wire.base import Task
from docmill.wire.caf import client as caf
from docmill.wire.caf.payloads import DOCUMENT_TASK
from docmill.wire.caf.replies import ReplyBuilder
from docmill.wire.json_body import CHANGE_DEPTH_FACTOR


def local_runner(
    target: str, config: Config, warn: Callable[[str], object]
) -> Callable[[list[Task]], Sequence[Result]]:
    """Load a worker, and return a function that runs it with no broker. This adds to the settings' warnings."""
    logs.configure_for_command("error")
    worker = load_worker(target)
    if runs_scripts(config):
        worker = as_one_worker(worker)
    settings = worker_settings(worker, config)
    store = data_store(config)

    def run(tasks: list[Task]) -> Sequence[Result]:
        _attach_scripts(tasks, config, worker, target)
        return run_tasks(
            worker, tasks, settings=settings, store=store, runtime_settings=config.settings, on_batch_failure=warn
        )

    return run


def _attach_scripts(tasks: Sequence[Task], config: Config, worker: Worker, target: str) -> None:
    if scripted := [task for task in tasks if task.envelope]:
        name, version = name_and_version(target)
        settings = config.settings
        replies = ReplyBuilder(
            name=name,
            version=version,
            friendly_name=name,
            output_queue=settings.output_queue,
            failure_queue=settings.error_queue,
        )
        policy = script_policy(config, replies, worker, in_process=True)
        for task in scripted:
            task.middleware = policy.middleware_for(DOCUMENT_TASK, {"scripts": task.envelope})


def submit(
    config: Config, wire: WireName, tasks: Sequence[Task], *, timeout_seconds: float
) -> Iterator[tuple[Task, Sequence[Data]]]:
    """Publish the tasks on the input queue, and yield each with its changes as the replies arrive."""
    queue = config.settings.input_queue
    depth = CHANGE_DEPTH_FACTOR * config.settings.max_message_depth
    is_caf = wire is WireName.caf
    requests = [
        caf.request(task.document, task.custom_data, queue, task.envelope or ())
        if is_caf
        else json_wire.request(task.document, task.custom_data)
        for task in tasks
    ]
    with connect(config) as broker:
        for index, reply in send_requests(broker, queue, requests, timeout_seconds=timeout_seconds):
            changes = caf.changes_in_reply(reply, depth) if is_caf else json_wire.read_result(reply, depth)[0]
            yield tasks[index], json_wire.result(None, changes)["changes"]
