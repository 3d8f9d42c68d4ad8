"""Scripts in a Java worker and in docmill, and a workflow that runs through both."""

import base64
import json
from contextlib import ExitStack

import pytest

from docmill.core.document import Document
from docmill.wire.caf import payloads
from tests.interop.caf.comparison import comparable, sent_by_docmill, sent_by_java
from tests.scripts.cases import INVALID, TASKS
from tests.support.files import text_pdf
from tests.wire.caf.messages import decoded, orders, task, values
from tests.wire.caf.process import Worker

pytestmark = pytest.mark.interop

WORKFLOW = """
arguments:
  - name: method
    defaultValue: text
actions:
  - name: extract
    conditionFunction: function condition(document) { return fieldExists(document, 'FILE'); }
  - name: java
    conditionFunction: |
      function condition(document, args) { return fieldHasStringValue(document, 'METHOD', args.method); }
    customData: {step: "'2'"}
    scripts:
      - name: count.js
        engine: GRAAL_JS
        script: |
          function onAfterProcessTask(e) {
            var text = e.rootDocument.getField('TEXT').getStringValues().get(0);
            e.rootDocument.getField('WORDS').set(String(text.trim().split(/\\s+/).length));
          }
  - name: index
    customData: {method: method}
    scripts:
      - name: note.js
        engine: GRAAL_JS
        script: function onProcessDocument(e) { e.document.getField('NOTE').set(e.task.getCustomData('method')); }
"""


@pytest.mark.parametrize("name", [*TASKS, *INVALID])
def test_both_run_a_script_alike(workers, name):
    body = (TASKS | INVALID)[name]
    workers.queues.put("w-in", body)
    ours = sent_by_docmill(body, DOCMILL_CAF_SCRIPTS="run")
    ours.pop("w-reject", None)
    assert comparable(ours) == comparable(sent_by_java(workers.queues))


def test_a_workflow_runs_through_the_extractor_a_java_worker_and_a_bulk_worker(workers, rabbitmq, tmp_path):
    (tmp_path / "bills.yaml").write_text(WORKFLOW)
    variables = {
        "CAF_WORKER_DATASTORE_PATH": str(workers.store),
        "CAF_WORKFLOW_WORKER_WORKFLOWS_DIRECTORY": str(tmp_path),
        "CAF_WORKFLOW_ACTION_JAVA_INPUT_QUEUE": "w-in",
        "DOCMILL_CAF_SCRIPTS": "run",
    }
    pdf = base64.b64encode(text_pdf("Example Mill sends this invoice for twelve sacks of rye flour")).decode()
    file = {"FILE": [{"data": pdf, "encoding": "base64"}]}
    documents = {
        "invoice": orders("batch", fields=file | {"DO2": values("fail:LATE:overdue")}),
        "exception in Java": orders("batch", fields=file | {"DO2": values("boom")}),
        "no file": orders("batch"),
    }
    with ExitStack() as stack:
        targets = {
            "workflow": "docmill:WorkflowWorker",
            "extract": "docmill:TextExtractor",
            "index": "BulkFollowsOrders",
        }
        for name, target in targets.items():
            stack.enter_context(Worker(tmp_path, rabbitmq, name, **variables).running(target))
        for name, document in documents.items():
            payload = {"document": document, "customData": {"workflowName": "bills", "tenantId": "t1"}}
            workers.queues.put("workflow-in", task(payload, to="workflow-in", taskId=name))
        replies = [decoded(workers.queues.take("index-out")[1]) for _ in documents]

    def summary(reply):
        document = Document(payloads.document_of(reply["taskData"]), {})
        assert (document.failures, document.field("NOTE").values) == ([], ["text"])
        assert document.field("BATCH") and reply["taskData"]["customData"]["tenantId"] == "t1"
        failures = [json.loads(text) for text in document.field("FAILURES").values]
        return (
            document.field("CAF_WORKFLOW_ACTIONS_COMPLETED").values,
            document.field("WORDS").values,
            [(failure["ID"], failure["COMPONENT"]) for failure in failures],
        )

    assert {reply["taskId"]: summary(reply) for reply in replies} == {
        "invoice": (["extract", "java", "index"], ["11"], [("LATE", "w 1.0")]),
        "exception in Java": (["extract", "java", "index"], [], [("UNHANDLED_ERROR", "w 1.0")]),
        "no file": (["index"], [], []),
    }
