"""What a release offered keeps working, and what it stored still opens. `record.py` adds a release."""

import json
import os
import shutil

import jsonschema
import pytest

import docmill
import docmill.testing
from tests.compatibility import interface, service
from tests.compatibility.record import RELEASES, SOURCE_KEY
from tests.support import running


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def offered(tmp_path_factory):
    return interface.offered(tmp_path_factory.mktemp("interface"))


@pytest.fixture
def contents(release, tmp_path):
    """Copy the release's data to `tmp_path`, and return its description."""
    shutil.copytree(release / "data", tmp_path / "data")
    described = json.loads((release / "contents.json").read_text())
    for name, nanoseconds in described["modified_ns"].items():
        os.utime(tmp_path / name, ns=(nanoseconds, nanoseconds))
    return described


def lost(release, facts, kind=""):
    recorded = (release / "interface.txt").read_text().splitlines()
    return [fact for fact in recorded if fact.startswith(kind) and fact not in facts]


def test_everything_that_a_release_offered_is_still_offered(release, offered):
    missing = lost(release, offered)
    assert not missing, "\n".join(missing)


def test_a_removed_name_a_removed_member_and_a_renamed_argument_are_noticed(release, monkeypatch):
    monkeypatch.setattr(docmill, "__all__", [name for name in docmill.__all__ if name != "Word"])
    monkeypatch.delattr(docmill.Field, "rename")
    monkeypatch.setattr(docmill.Document, "field", lambda self, key: None)

    assert {
        "python docmill.Word",
        "python docmill.Field.rename",
        "python docmill.Document.field() takes name by name",
    } <= set(lost(release, set(interface.python_api()), "python"))


def test_a_releases_queue_file_gives_every_message_back(contents, tmp_path):
    assert set(contents["queues"]) == set(service.QUEUES)
    assert service.take_all(tmp_path) == contents["queues"]


def test_a_releases_dead_letter_is_listed_with_its_code(contents, tmp_path):
    listed = running.docmill("dead", "list", cwd=tmp_path, DOCMILL_DATA_DIR="data")
    assert "BAD_MESSAGE" in listed.stdout, listed


def test_a_releases_waiting_command_gets_the_same_event_from_the_stored_text(contents, tmp_path):
    """This needs the queue file, the folder store's metadata, the text's metadata and the details file."""
    bucket = service.bucket_folder(tmp_path)
    before = {path: path.read_bytes() for path in bucket.rglob("*") if path.is_file()}
    with service.connected(tmp_path) as broker, service.running(tmp_path, "serve", write_details=True) as port:
        old, new = service.take(broker, service.OUTPUT_QUEUE, 2)
        assert running.metric(port, "docmill_texts_total", origin="reused") == 1

    assert json.loads(new["body"]) == json.loads(old["body"])
    assert new["properties"].items() >= old["properties"].items()
    assert {path: path.read_bytes() for path in before} == before


def test_a_releases_details_file_fits_todays_schema(release):
    details = service.bucket_folder(release) / "extracted-text" / SOURCE_KEY.replace(".pdf", ".json")
    schema = json.loads((interface.PACKAGE / "extraction/details.schema.json").read_text())
    jsonschema.validate(json.loads(details.read_text()), schema)
