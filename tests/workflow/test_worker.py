"""The workflow worker, and its routing script in the workers that follow it."""

import json
import uuid
from urllib.parse import parse_qs, urlsplit

import pytest

from docmill import ConfigError, StorageRef, TransientError, WorkflowWorker
from docmill.core.document import Document
from docmill.stores.datastore import FileDataStore
from docmill.testing import document
from docmill.wire.caf import payloads
from docmill.workflow.settings_service import SettingsService
from tests.scripts.cases import script
from tests.stores.http_store import http_store
from tests.wire.caf.in_process import replies_to, reply_to_task
from tests.wire.caf.messages import orders, task, values
from tests.wire.caf.workers import BulkFollowsOrders, FollowsOrders

BILLS = """
arguments:
  - name: language
    defaultValue: sv
    sources:
      - {name: WANTED, type: FIELD}
      - {name: wanted, type: CUSTOM_DATA}
  - name: unset
actions:
  - name: extract
    customData: {step: "'1'", language: language, absent: unset, twice: "args['language'].repeat(2)"}
  - name: translate
    conditionFunction: |
      function condition(document, args) { return fieldHasStringValue(document, 'LANG', args.language); }
    customData: {step: "'2'"}
    terminateOnFailure: true
    applyMessagePrioritization: true
    scripts:
      - name: note.js
        engine: GRAAL_JS
        script: function onAfterProcessTask(e) { e.rootDocument.getField('NOTE').set('ran'); }
  - name: index
    customData: {step: "'3'"}
"""
CUSTOM_DATA = {"workflowName": "bills", "tenantId": "t1", "correlationId": "c1"}


@pytest.fixture
def workflows(tmp_path):
    return Workflows(tmp_path)


class Workflows:
    """Passes each reply on to the next worker, as the broker would."""

    def __init__(self, folder):
        self.folder = folder
        self.store = FileDataStore(folder / "store")
        self.variables = {"CAF_WORKFLOW_WORKER_WORKFLOWS_DIRECTORY": str(folder)}
        (folder / "bills.yaml").write_text(BILLS)

    def start(self, fields=None, custom_data=CUSTOM_DATA, **members):
        fields = {name: values(*texts) for name, texts in (fields or {}).items()}
        return self.send({"document": {"fields": fields, **members}, "customData": custom_data})

    def send(self, payload):
        return reply_to_task(task(payload), worker=WorkflowWorker, store=self.store, **self.variables)

    def follow(self, reply, worker=FollowsOrders):
        """Return the replies of all the actions."""
        replies = []
        while reply["to"].partition("»")[0].endswith("-in"):
            body = task(reply["taskData"], taskApiVersion=3)
            reply = reply_to_task(body, worker=worker, store=self.store, DOCMILL_CAF_SCRIPTS="run", **self.variables)
            replies.append(reply)
        return replies


def root(reply):
    return Document(payloads.document_of(reply["taskData"]), {})


def records(document, name):
    return [json.loads(text) for text in document.field(name).values]


def test_the_first_action_gets_its_custom_data_and_the_stored_script(workflows):
    reply = workflows.start(custom_data=CUSTOM_DATA | {"other": "ends here"})
    assert (reply["to"], reply["taskApiVersion"]) == ("extract-in", 3)
    expected = {"tenantId": "t1", "correlationId": "c1", "step": "1", "language": "sv", "twice": "svsv"}
    assert reply["taskData"]["customData"] == expected
    assert {field.name: field.values for field in root(reply).fields} == {
        "CAF_WORKFLOW_NAME": ["bills"],
        "CAF_WORKFLOW_SETTINGS": ['{"language":"sv"}'],
        "CAF_WORKFLOW_ACTION": ["extract"],
    }
    (entry,) = reply["taskData"]["scripts"]
    assert (entry["name"], b"var ACTIONS" in workflows.store.read(StorageRef(entry["storageRef"]))) == (
        "workflow.js",
        True,
    )


def test_a_restart_reuses_the_stored_script_and_a_change_keeps_the_old_one(workflows):
    workflows.start()
    workflows.start()
    assert len(list(workflows.folder.glob("store/workflow-scripts/*"))) == 1
    workflows.variables["CAF_WORKFLOW_ACTION_EXTRACT_INPUT_QUEUE"] = "elsewhere"
    assert workflows.start()["to"] == "elsewhere"
    assert len(list(workflows.folder.glob("store/workflow-scripts/*"))) == 2


@pytest.mark.parametrize(("field", "custom", "expected"), [("de", "fr", "de"), ("", "fr", "fr"), ("", "", "sv")])
def test_an_argument_is_the_first_source_that_is_not_empty(workflows, field, custom, expected):
    fields = {"WANTED": [field], "CAF_WORKFLOW_SETTINGS": ['{"language":"brought along"}']}
    reply = workflows.start(fields, CUSTOM_DATA | {"wanted": custom})
    assert records(root(reply), "CAF_WORKFLOW_SETTINGS") == [{"language": expected}]


@pytest.mark.parametrize("worker", [FollowsOrders, BulkFollowsOrders])
@pytest.mark.parametrize(
    ("fields", "queues", "failures", "recorded"),
    [
        ({}, ["index-in", "w-out"], [], []),
        ({"DO1": ["add:LANG:sv"]}, ["translate-in", "index-in", "w-out"], [], []),
        ({"LANG": ["en", "sv"]}, ["index-in", "w-out"], [], []),
        ({"DO1": ["fail:BLURRED:x"]}, ["index-in", "w-out"], [], ["BLURRED"]),
        ({"LANG": ["sv"], "DO2": ["fail:NO:x"]}, ["translate-in", "w-failed"], ["NO"], []),
        ({"LANG": ["sv"], "DO2": ["boom"]}, ["translate-in", "index-in", "w-out"], [], ["UNHANDLED_ERROR"]),
        ({"DO3": ["fail:LAST:x"]}, ["index-in", "w-failed"], ["LAST"], []),
        ({"DO3": ["boom"]}, ["index-in", "w-failed"], ["UNHANDLED_ERROR", "DW-GENERAL_FAILURE"], []),
    ],
)
def test_conditions_and_failures_decide_the_route(workflows, worker, fields, queues, failures, recorded):
    replies = workflows.follow(workflows.start(fields), worker)
    last = root(replies[-1])
    assert [reply["to"] for reply in replies] == queues
    assert [failure.id for failure in last.failures] == failures
    assert [record["ID"] for record in records(last, "FAILURES")] == recorded


def test_a_subdocument_can_meet_the_condition_alone(workflows):
    child = {"fields": {"LANG": values("sv"), "DO2": values("add:DONE:1")}}
    last = root(workflows.follow(workflows.start({"DO2": ["add:DONE:1"]}, subdocuments=[child]))[-1])
    assert [each.field("DONE").values for each in (last, *last.subdocuments)] == [[], ["1"]]
    assert last.field("NOTE").values == ["ran"]
    assert last.field("CAF_WORKFLOW_ACTIONS_COMPLETED").values == ["extract", "translate", "index"]
    assert last.subdocuments[0].field("PROCESSING_W_VERSION").values == ["1.0"]


def test_failures_and_warnings_are_recorded_as_java_records_them(workflows):
    context = workflows.folder / "context.js"
    context.write_text("function isWarning(failure) { return failure.getFailureId() === `MILD`; } // No line break")
    workflows.variables["CAF_WORKFLOW_WORKER_CONTEXT_JAVASCRIPT_PATH"] = str(context)
    extra = {
        "extraFailuresSubfieldKey0": "LOST",
        "extraFailuresSubfieldKey1": "BATCH",
        "extraFailuresSubfieldValue1": "7",
    }
    fields = {"DO1": [f"fail:{'X' * 40}:long", "fail:FAINT-WARNING:pale", "fail:MILD:fine"]}
    last = root(workflows.follow(workflows.start(fields, CUSTOM_DATA | extra, failures=[{"failureId": "OLD"}]))[-1])
    (failure,) = records(last, "FAILURES")
    assert failure.pop("DATE").endswith("Z")
    assert failure == {
        "ID": "X" * 32,
        "WORKFLOW_ACTION": "extract",
        "COMPONENT": "w 1.0",
        "WORKFLOW_NAME": "bills",
        "MESSAGE": "long",
        "CORRELATION_ID": "c1",
        "BATCH": "7",
    }
    assert [(record["ID"], "BATCH" in record) for record in records(last, "WARNINGS")] == [
        ("FAINT", False),
        ("MILD", False),
    ]
    assert [each.id for each in last.failures] == ["OLD"]


def test_an_actions_script_can_record_failures_through_the_workflow_script(workflows):
    text = """function onProcessTask(e) {
        eval(e.task.getScripts().get(0).getObject());
        addFailures(e.rootDocument, e.rootDocument.getFailures(), failure => 'sender', 'earlier'); }"""
    reply = workflows.start(failures=[{"failureId": "OLD"}])
    reply["taskData"]["scripts"].append(script(text))
    (record,) = records(root(workflows.follow(reply)[-1]), "FAILURES")
    assert (record["ID"], record["COMPONENT"], record["WORKFLOW_ACTION"]) == ("OLD", "sender", "earlier")


def test_a_poison_task_that_is_sent_back_resumes_after_its_action(workflows):
    first = workflows.start({"DO1": ["busy"], "LANG": ["de"]}, CUSTOM_DATA | {"wanted": "de"})
    body = task(first["taskData"], taskApiVersion=3)
    (poison,) = replies_to(body, store=workflows.store, DOCMILL_CAF_SCRIPTS="run")["w-failed"]
    resumed = workflows.send(poison["taskData"])
    assert (resumed["to"], [entry["name"] for entry in resumed["taskData"]["scripts"]]) == (
        "translate-in",
        ["workflow.js", "note.js"],
    )
    assert uuid.UUID(resumed["taskData"]["customData"]["correlationId"])


def test_prioritized_actions_have_a_queue_for_each_tenant_and_workflow(workflows):
    workflows.variables["CAF_WMP_ENABLED"] = "TRUE"
    assert workflows.follow(workflows.start({"LANG": ["sv"]}))[0]["to"] == "translate-in»/t1/bills"


@pytest.mark.parametrize(
    ("fields", "custom_data", "failure"),
    [
        ({}, {}, "WORKFLOW_NOT_SPECIFIED"),
        ({}, {"workflowName": "../bills"}, "WORKFLOW_NOT_FOUND"),
        ({}, CUSTOM_DATA | {"settingsServiceLastUpdateTimeMillis": "1_0"}, "WORKFLOW_CUSTOM_DATA_INVALID"),
    ],
)
def test_a_task_that_cannot_start_gets_a_failure(workflows, fields, custom_data, failure):
    reply = workflows.start(fields, custom_data)
    assert (reply["to"], [each.id for each in root(reply).failures]) == ("w-failed", [failure])
    assert "scripts" not in reply["taskData"]


def test_of_several_names_the_first_is_used(workflows):
    reply = workflows.start({"CAF_WORKFLOW_NAME": ["bills", "other"]}, {})
    assert (reply["to"], [each.id for each in root(reply).failures]) == ("extract-in", ["WORKFLOW_MULTIPLE_WORKFLOWS"])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (task(orders(), taskClassifier="DocumentWorker"), "cannot route"),
        (task({"scripts": [script("1")]}), "caf_scripts"),
    ],
)
def test_fields_tasks_and_foreign_scripts_are_refused(workflows, body, cause):
    (reply,) = replies_to(body, worker=WorkflowWorker, store=workflows.store, **workflows.variables)["w-failed"]
    assert (reply["taskStatus"], cause in reply["taskData"]) == ("INVALID_TASK", True)


def test_a_folder_without_workflows_stops_the_start(workflows):
    (workflows.folder / "bills.yaml").rename(workflows.folder / "bills.yml")
    with pytest.raises(ConfigError, match=r"Name each file NAME\.yaml"):
        workflows.start()


@pytest.fixture
def service(tmp_path):
    with http_store(tmp_path) as server:
        server.intercept = lambda handler: handler.reply(*((404,) if "healthcheck" in handler.path else server.reply))
        server.reply = (200, b'{"value": "de"}')
        yield server


def test_the_settings_service_is_asked_with_the_documents_scopes(workflows, service):
    options = "repo-%f:REPO%,none-%f:ABSENT%,t-%cd:tenantId%-x,as%f:K1%written"
    source = f"{{name: a/b, type: SETTINGS_SERVICE, options: '{options}'}}"
    (workflows.folder / "bills.yaml").write_text(BILLS.replace("{name: WANTED, type: FIELD}", source))
    with pytest.raises(ConfigError, match="CAF_SETTINGS_SERVICE_URL"):
        workflows.start()
    workflows.variables["CAF_SETTINGS_SERVICE_URL"] = service.url
    assert workflows.start({"REPO": ["1", "", "2&x=y"]})["taskData"]["customData"]["language"] == "de"
    health, url = (urlsplit(path) for _, path, _ in service.requests)
    assert (health.path, url.path) == ("/store/settings/healthcheck", "/store/settings/a%2Fb/resolved")
    assert parse_qs(url.query) == {"scopes": ["repo-1,repo-2&x=y,t-t1-x,as%f:K1%written"], "priorities": ["1,1,2,3"]}


def test_a_value_is_cached_for_five_minutes_or_until_an_update(service):
    now = [1000.0]
    client = SettingsService(service.url, lambda: now[0])

    def requests_after(seconds, updated_millis=None):
        now[0] += seconds
        assert client.resolve("a", ["b"], document(), updated_millis) == "de"
        return len(service.requests)

    counts = [requests_after(0), requests_after(299, 1_000_000), requests_after(0, 1_000_001), requests_after(301)]
    assert counts == [1, 1, 2, 3]


def test_a_missing_setting_has_no_value_and_other_errors_are_retried(service):
    client = SettingsService(service.url)
    service.reply = (404,)
    assert client.resolve("a", [], document(), None) is None
    for service.reply in [(500,), (302,), (200, b"<html>")]:
        with pytest.raises(TransientError, match="settings service"):
            client.resolve("a", [], document(), None)
