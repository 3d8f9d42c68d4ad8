"""Gives documents to a worker, in this process or through its queue."""

from collections.abc import Callable, Iterator, Sequence

from docmill.app.request_reply import send_requests
from docmill.app.service import connect, data_store
from docmill.app.wires import WireName
from docmill.core.document import Data
from docmill.runtime import logs
from docmill.runtime.loading import load_worker
from docmill.settings.loading import Config
from docmill.settings.workers import worker_settings
from docmill.testing.results import Result, run_tasks
from docmill.wire import json as json_wire
from docmill.wire.base import Task
from docmill.wire.caf import client as caf

_REPLY_DEPTH_FACTOR = 3  # A change to a subdocument nests more deeply than the subdocument itself.


def local_runner(target: str, config: Config) -> Callable[[list[Task]], Sequence[Result]]:
    """Load a worker, and return a function that runs it with no broker. This adds to the settings' warnings."""
    logs.configure("error", json=False, file=None, stream=2)
    worker = load_worker(target)
    settings = worker_settings(worker, config)
    store = data_store(config)
    return lambda tasks: run_tasks(worker, tasks, settings=settings, store=store, runtime_settings=config.settings)


def submit(
    config: Config, wire: WireName, tasks: Sequence[Task], *, timeout_seconds: float
) -> Iterator[tuple[Task, Sequence[Data]]]:
    """Publish the tasks on the input queue, and yield each with its changes as the replies arrive."""
    queue = config.settings.input_queue
    depth = _REPLY_DEPTH_FACTOR * config.settings.max_message_depth
    is_caf = wire is WireName.caf
    requests = [
        caf.request(task.document, task.custom_data, queue)
        if is_caf
        else json_wire.request(task.document, task.custom_data)
        for task in tasks
    ]
    with connect(config) as broker:
        for index, reply in send_requests(broker, queue, requests, timeout_seconds=timeout_seconds):
            changes = caf.changes_in_reply(reply, depth) if is_caf else json_wire.read_result(reply, depth)[0]
            yield tasks[index], json_wire.result(None, changes)["changes"]
