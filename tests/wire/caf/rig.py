"""A worker on the caf wire, set up from variables as `docmill run` does, on the runtime's in-memory rig."""

import os
from unittest import mock

from docmill.app.caf import setup
from docmill.brokers.base import Message
from docmill.testing.in_process import InProcessRuntime
from tests.wire.caf.messages import opened
from tests.wire.caf.workers import Obedient

VARIABLES = {"CAF_WORKER_NAME": "w", "CAF_WORKER_FAILURE_QUEUE": "w-failed", "CAF_WORKER_RETRY_LIMIT": "2"}


def set_up(**variables):
    with mock.patch.dict(os.environ, VARIABLES | variables):
        return setup(None, "w", "1.0")


def deliver(*messages, worker=Obedient, store=None, **variables):
    """What the queues hold once the messages, or bodies, are done. Empty queues are left out."""
    config, wire, _ = set_up(**variables)
    with InProcessRuntime(worker, wire, store=store, retry_limit=config.settings.retry_limit) as rig:
        for message in messages:
            rig.send(message if isinstance(message, Message) else Message(message))
        rig.settle()
        return {name: rig.queue(name) for name in list(rig.broker.queues) if rig.queue(name)}


def answers(*messages, **options):
    """The same, as opened envelopes."""
    return {name: [opened(each.body) for each in held] for name, held in deliver(*messages, **options).items()}


def answer(message, **options):
    """The one message that comes of it."""
    ((queue, (reply,)),) = answers(message, **options).items()
    assert reply["to"] == queue
    return reply


def changes(reply):
    """Those of a reply's last log entry."""
    return reply["taskData"]["changeLog"][-1].get("changes")
