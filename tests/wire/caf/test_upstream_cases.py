"""Upstream's own test data, with the results that the README beside it states."""

import json

import pytest
import yaml

from docmill import DocumentWorker, StorageRef
from docmill.testing import run
from docmill.testing.caf import caf_case
from tests.support import SHARED
from tests.wire.caf.in_process import replies_to, reply_to_task
from tests.wire.caf.messages import task
from tests.wire.caf.workers import Lookup

pytestmark = [pytest.mark.corpus, pytest.mark.parametrize("version", [3, 4])]

CASES = SHARED / "caf" / "cases"


def payload(name):
    return (json.loads if name.endswith(".json") else yaml.safe_load)((CASES / name).read_text())


def watch(name, version):
    """The reply of a worker that changes nothing, and the documents that it was called with."""
    seen = []

    class Watcher(DocumentWorker):
        def process_document(self, document):
            seen.append(document)

    return reply_to_task(task(payload(name), version=version), worker=Watcher), seen


def without_nulls(value):
    return json.loads(json.dumps(value), object_hook=lambda item: {k: v for k, v in item.items() if v is not None})


def references(document):
    yield document.get("reference")
    for child in document.get("subdocuments") or ():
        yield from references(child)


class SingleLookup(DocumentWorker):
    process_document = Lookup.process_document


@pytest.mark.parametrize("worker", [SingleLookup, Lookup])
def test_the_archetypes_test_case(worker, version):
    written = payload("archetype/test1.yaml.testcase")
    requests = [written["inputData"]["task"], payload("archetype/test1.yaml")]
    replies = replies_to(
        *(task(each, version=version, taskClassifier="DocumentWorker") for each in requests), worker=worker
    )
    assert [reply["taskData"] for reply in replies["w-out"]] == [written["expectedOutputData"]["result"]] * 2

    case = caf_case(CASES / "archetype/test1.yaml.testcase")
    for result in run(worker, [case.document, caf_case(CASES / "archetype/test1.yaml").document]):
        case.check(result)
        assert result.document.field("UNIQUE_ID").values == ["1001", "45"]


@pytest.mark.parametrize("name", ["tasks/test-task.json", "tasks/test-task.yaml"])
def test_all_three_encodings(name, version):
    for document in (*watch(name, version)[1], caf_case(CASES / name).document):
        assert document.field("field1").values == ["value1-1", "value1-2"]
        assert document.field("field2").raw_values == [b"value2-1", StorageRef("value2-2")]
        assert document.field("field2").values == ["value2-1"]
        assert document.custom_data == {"data1": "value1", "data2": "value2"}


@pytest.mark.parametrize("name", ["validEmptyDocument", "invalidScriptsDocument"])
def test_an_empty_document_is_accepted(name, version):
    reply, (document,) = watch(f"schema/{name}.json", version)
    assert (reply["to"], reply["taskStatus"], document.fields) == ("w-out", "RESULT_SUCCESS", [])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("validChangeLogOnly", "subdocument 0"),
        ("validDocumentOnly", "encoding"),
        ("invalidPropertiesDocument", "entities"),
    ],
)
def test_what_a_worker_refuses(name, cause, version):
    (reply,) = replies_to(task(payload(f"schema/{name}.json"), version=version))["w-failed"]
    assert reply["taskStatus"] == "INVALID_TASK"
    assert cause in reply["taskData"]


def test_a_log_is_replayed_and_false_base64_passes_through(version):
    name = "schema/validDocAndChangeLog.json"
    reply, seen = watch(name, version)
    assert seen[0].field("SUSPECTED_REFERENCE").values == ["reference1", "reference3"]
    assert [document.reference for document in seen] == [None, "1", "2"]
    written = payload(name)["document"]
    for document in seen:
        assert document.field("FAMILY_THREAD_DATE").values == ["858429997"]
        assert document.field("SAMPLE_FIELD").values[0].endswith("updated value")
        assert document.field("LANG_CODE").values == [written["fields"]["LANG_CODE"][0]["data"]]
        written = written.get("subdocuments", [None])[0]
    assert reply["taskData"]["document"] == payload(name)["document"]


def test_workflow_documents_come_back_as_they_came(version):
    names = [f"workflow/{path.name}" for path in CASES.glob("workflow/input-*.json")]
    assert len(names) == 9
    for name in names:
        reply, seen = watch(name, version)
        document = payload(name)["document"]
        assert [each.reference for each in seen] == list(references(document)), name
        assert reply["to"] == "w-out", name
        assert reply["taskData"] == {"document": without_nulls(document), "changeLog": [{"name": "w:1.0"}]}, name
