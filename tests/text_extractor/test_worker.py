"""The extractor as a worker: its fields, limits and place in a chain."""

import errno
import json
import os
import re
import subprocess
import sys
import threading

import pytest
from prometheus_client import REGISTRY
from structlog.testing import CapturingLogger

from docmill import Chain, DocumentWorker, StorageRef, TextExtractor, testing
from docmill.brokers.base import Message
from docmill.stores.base import Download
from docmill.stores.datastore import FileDataStore
from docmill.stores.folder import FolderStore
from docmill.testing.in_process import InProcessRuntime
from docmill.text_extractor import memory_budget, metered_pool
from docmill.wire.boost import BoostWire
from docmill.wire.json import JsonWire
from tests.support.files import invoice_pdf, raw_pdf, shown
from tests.text_extractor.driver import pdf


class FindNumber(DocumentWorker):
    def process_document(self, document):
        for text in document.field("TEXT").values:
            document.field("NUMBER").set(*re.findall(r"Invoice number (\d+)", text))


def test_later_actions_read_the_text_of_bytes_and_objects(tmp_path):
    FolderStore(tmp_path / "store").put("boost.app.a", "a.pdf", invoice_pdf("22"))
    in_bucket = {"BUCKET": "boost.app.a", "KEY": "a.pdf"}
    mail = testing.document(subdocuments=[testing.document({"FILE": invoice_pdf("33")}), testing.document()])
    documents = [*map(testing.document, [{"FILE": invoice_pdf("11")}, in_bucket, in_bucket]), mail]
    results = testing.run(Chain(TextExtractor, FindNumber), documents, settings={"data_dir": tmp_path})
    assert [result.failures for result in results] == [[]] * 4
    read = [result.document for result in results[:3]] + results[3].document.subdocuments
    assert [document.field("NUMBER").values for document in read] == [["11"], ["22"], ["22"], ["33"], []]


def test_a_pages_warning_is_logged_and_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(metered_pool, "log", log := CapturingLogger())
    data = raw_pdf(b"", shown("two"), b"")
    FolderStore(tmp_path / "store").put("boost.app.a", "a.pdf", data)
    sources = {"in a field": {"FILE": data}, "in a bucket": {"BUCKET": "boost.app.a", "KEY": "a.pdf"}}
    documents = [testing.document(fields | {"TENANT": "a"}, reference=name) for name, fields in sources.items()]
    before = REGISTRY.get_sample_value("docmill_warned_pages_total")
    testing.run(TextExtractor, documents, settings={"data_dir": tmp_path})
    expected = {"problem": "The page has no text.", "pages": [1, 3], "tenant": "a"}
    assert [call.kwargs for call in log.calls] == [expected | {"document": name} for name in sources]
    assert REGISTRY.get_sample_value("docmill_warned_pages_total") == before + 4


def test_a_storage_reference_is_read_and_needs_no_object_store(tmp_path):
    store = FileDataStore(tmp_path)
    value = {"data": store.write(invoice_pdf("44")).key, "encoding": "storage_ref"}
    wire = JsonWire("in", "dead", output_queue="out", error_queue="errors", max_depth=100)
    with InProcessRuntime(
        Chain(TextExtractor, FindNumber), wire, store=store, settings={"data_dir": tmp_path / "unused"}
    ) as runtime:
        runtime.send(Message(json.dumps({"fields": {"FILE": [value]}}).encode()))
        runtime.drain()
        assert b'"44"' in runtime.queue("out")[0].body
    assert not (tmp_path / "unused").exists()


def test_a_document_with_no_single_source_fails():
    fields = [{}, {"FILE": "/etc/passwd"}, {"FILE": [b"a", StorageRef("b")]}, {"KEY": "a.pdf"}]
    results = testing.run(TextExtractor, list(map(testing.document, fields)))
    assert [[failure.id for failure in result.failures] for result in results] == [["NO_SOURCE"]] * 4


def test_importing_it_loads_no_pdf_ocr_or_s3_library():
    code = "import sys; from docmill import TextExtractor; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pypdfium2", "numpy", "PIL", "obstore", "rapidocr", "prometheus_client"} & set(loaded)


@pytest.mark.parametrize(
    "declared", ["", " Application/PDF; q=1", "image/jpg", "image/png", "application/octet-stream"]
)
def test_the_bytes_decide_among_supported_types(extractor, declared):
    assert "Alpha" in extractor.extract("a", pdf("Alpha"), CONTENT_TYPE=declared)["TEXT"]


@pytest.mark.parametrize(
    ("declared", "code", "message"),
    [
        ("text/html; charset=utf-8", "UNSUPPORTED_TYPE", "Unsupported content type: text/html; charset=utf-8"),
        ("", "UNSUPPORTED_TYPE", "Unsupported content type: application/octet-stream"),
        ("application/pdf", "CORRUPT_FILE", "The file is said to be application/pdf"),
    ],
)
def test_other_types_are_refused(extractor, declared, code, message):
    result = extractor.extract("a", b"<html>", CONTENT_TYPE=declared)
    assert (result["code"], result["message"][: len(message)]) == (code, message)


def test_a_file_past_the_limit_is_refused_unread(make_extractor, monkeypatch):
    extractor = make_extractor(max_file_bytes=100)
    monkeypatch.setattr("docmill.stores.folder.Download", lambda info, _: Download(info, pytest.fail))
    assert extractor.extract("a.pdf", pdf("Alpha"))["code"] == "FILE_TOO_LARGE"


def test_a_details_file_is_stored_beside_the_text_and_is_made_if_it_is_missing(make_extractor):
    assert "DETAILS_KEY" not in make_extractor().extract("d/a.pdf", pdf("Alpha"))
    extractor = make_extractor(write_details=True)
    result = extractor.extract("d/a.pdf")
    assert result["DETAILS_KEY"] == "d/extracted-text/a.json"
    assert extractor.extract("d/a.pdf") == result
    extractor.extract("d/a.pdf", pdf("Bravo"))
    details = json.loads(extractor.text(result["DETAILS_KEY"]))
    assert (details["version"], details["pages"][0]["words"][0]["text"]) == (1, "Bravo")


def test_a_partial_text_names_its_missing_pages_and_is_never_reused(make_extractor):
    result = make_extractor(allow_partial=True).extract("a.pdf", raw_pdf(shown("One"), None, shown("Three")))
    assert (result["PAGE_COUNT"], result["MISSING_PAGES"]) == ("3", "2")
    assert make_extractor().extract("a.pdf")["code"] == "PAGE_UNREADABLE"


def test_a_full_disk_pauses_the_service_and_fails_no_document(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    FolderStore(tmp_path / "store").put("boost.app.a", "a.pdf", pdf("Alpha"))
    wire = BoostWire("in", "out", "errors", "dead")
    with InProcessRuntime(TextExtractor, wire, settings={"data_dir": tmp_path}, retry_limit=0) as runtime:
        monkeypatch.setattr(os, "fsync", full)
        runtime.send(Message(b'{"UUID": "1", "serverFilename": "a.pdf", "location": "boost.app.a"}'))
        while runtime.step():
            pass
        assert "No space left" in runtime.pipeline.outage
        monkeypatch.undo()
        runtime.drain()
        assert [len(runtime.queue(name)) for name in ("out", "errors", "dead")] == [1, 0, 0]


def test_a_storage_reference_past_the_limit_is_refused_unread(make_extractor, tmp_path, monkeypatch):
    worker = make_extractor(max_file_bytes=100).worker
    worker.store = FileDataStore(tmp_path)
    document = testing.document({"FILE": worker.store.write(pdf("Alpha"))})
    monkeypatch.setattr(worker.store, "read", pytest.fail)
    worker.process_document(document)
    assert [failure.id for failure in document.failures] == ["FILE_TOO_LARGE"]


@pytest.mark.parametrize("source", ["object", "storage reference"])
def test_a_large_file_waits_for_memory(make_extractor, tmp_path, monkeypatch, source):
    monkeypatch.setattr(memory_budget, "LARGE_FILE_BYTES", 100)
    extractor = make_extractor()
    extractor.put("a.pdf", pdf("Large"))
    worker = extractor.worker
    worker.store = FileDataStore(tmp_path)
    in_bucket = {"BUCKET": extractor.bucket, "KEY": "a.pdf"}
    document = testing.document(in_bucket if source == "object" else {"FILE": worker.store.write(pdf("Large"))})
    thread = threading.Thread(target=worker.process_document, args=(document,))
    with worker._pool.memory.reserve("another", memory_budget.BUDGET_BYTES):
        thread.start()
        while not worker._pool.memory._waiting:
            assert thread.is_alive()
            thread.join(0.01)
    thread.join()
    assert "Large" in document.field("TEXT").values[0]
