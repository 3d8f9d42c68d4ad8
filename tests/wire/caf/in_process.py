"""A worker on the caf wire, set up from environment variables as `docmill run` does, on the in-process runtime."""

import os
from unittest import mock

from docmill.app.caf import load_caf_wire
from docmill.app.scripts import runs_scripts
from docmill.brokers.base import Message
from docmill.core.whole_chain import as_one_worker
from docmill.testing.in_process import InProcessRuntime
from tests.wire.caf.messages import decoded
from tests.wire.caf.workers import FollowsOrders

VARIABLES = {"CAF_WORKER_NAME": "w", "CAF_WORKER_FAILURE_QUEUE": "w-failed", "CAF_WORKER_RETRY_LIMIT": "2"}


def set_up(worker=None, **variables):
    with mock.patch.dict(os.environ, VARIABLES | variables):
        return load_caf_wire(None, "w", "1.0", worker)


def deliver(*messages, worker=FollowsOrders, store=None, **variables):
    """What the queues hold once the messages, or bodies, are done. Empty queues are left out."""
    config, wire, _ = set_up(worker, **variables)
    worker = as_one_worker(worker) if runs_scripts(config) else worker
    with (
        mock.patch.dict(os.environ, variables),
        InProcessRuntime(worker, wire, store=store, retry_limit=config.settings.retry_limit) as runtime,
    ):
        for message in messages:
            runtime.send(message if isinstance(message, Message) else Message(message))
        runtime.drain()
        return {name: runtime.queue(name) for name in list(runtime.broker.queues) if runtime.queue(name)}


def replies_to(*messages, **options):
    """Deliver the messages, and decode the envelopes on each queue."""
    return {name: [decoded(each.body) for each in held] for name, held in deliver(*messages, **options).items()}


def reply_to_task(message, **options):
    """Deliver a task, and return its only reply."""
    ((queue, (reply,)),) = replies_to(message, **options).items()
    assert reply["to"] == queue
    return reply


def changes(reply):
    """The changes in a reply's last log entry."""
    return reply["taskData"]["changeLog"][-1].get("changes")
