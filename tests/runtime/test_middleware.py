"""A wire's middleware surrounds the worker's calls, singly, in batches and in chains."""

import json

import pytest

from docmill import BulkDocumentWorker, Chain, DocumentWorker, TransientError
from docmill.brokers.base import Message
from docmill.core.middleware import Middleware
from docmill.testing.in_process import InProcessRuntime
from docmill.wire.json import JsonWire


class Recorder(Middleware):
    calls = ()

    def record(self, call):
        self.calls += (call,)

    def before_task(self, context):
        self.record(f"begin {context.action_name}")

    def before_document(self, document):
        self.record(f"before {document.reference}")
        return document.reference != "skip"

    def after_document(self, document):
        self.record(f"after {document.reference}")

    def after_task(self):
        self.record("end")

    def on_error(self, error):
        self.record(f"error {error}")
        return str(error) == "handled"


class RecordingWire(JsonWire):
    def decode(self, message):
        task = super().decode(message)
        task.middleware = Recorder()
        return task

    def encode(self, message, task, outcome):
        self.outcome = outcome
        return super().encode(message, task, outcome)


class Single(DocumentWorker):
    def process_document(self, document):
        if document.reference in ("handled", "unhandled"):
            raise ValueError(document.reference)
        if document.reference == "transient":
            raise TransientError
        assert document.reference != "skip"


class Bulk(Single, BulkDocumentWorker):
    def process_documents(self, batch):
        for document in batch:
            self.process_document(document)


def outcome_of(worker, root, *children):
    wire = RecordingWire("in", "dead", output_queue="out", error_queue="error", max_depth=9)
    body = {"reference": root, "subdocuments": [{"reference": child} for child in children]}
    with InProcessRuntime(worker, wire, retry_limit=0) as runtime:
        runtime.send(Message(json.dumps(body).encode()))
        runtime.drain()
    return wire.outcome


@pytest.mark.parametrize(
    ("worker", "calls"),
    [
        (Single, "begin Single, before a, after a, before skip, before b, after b, end"),
        (Bulk, "begin Bulk, before a, before skip, before b, after a, after b, end"),
    ],
)
def test_the_order_of_the_hooks(worker, calls):
    outcome = outcome_of(worker, "a", "skip", "b")
    assert (", ".join(outcome.middleware.calls), outcome.failure) == (calls, None)


def test_its_state_passes_from_action_to_action():
    calls = outcome_of(Chain(Single, Bulk), "a").middleware.calls
    assert ", ".join(calls) == "begin Single, before a, after a, end, begin Bulk, before a, after a, end"


@pytest.mark.parametrize("worker", [Single, Bulk])
@pytest.mark.parametrize(("error", "code"), [("handled", None), ("unhandled", "WORKER_ERROR")])
def test_an_error_reaches_it_once_and_can_be_handled(worker, error, code):
    outcome = outcome_of(worker, error)
    assert outcome.middleware.calls[1:] == (f"before {error}", f"error {error}")
    assert (outcome.failure and outcome.failure.code) == code


def test_a_transient_error_is_retried_and_not_offered_to_it(monkeypatch):
    monkeypatch.setattr(Recorder, "on_error", lambda *_: True)
    assert outcome_of(Single, "transient").failure.code == "RETRY_LIMIT"
