"""A running service, as its producers and consumers see it."""

import json
from dataclasses import replace

import pytest

from docmill.brokers.base import Message
from tests.app.deployment import Source, digital
from tests.support.files import image_file, invoice_pdf, locked_pdf
from tests.support.running import docmill

TRACE = "0af7651916cd43dd8448eb211c80319c"


def test_a_command_gives_text_and_an_event(served):
    source = Source(digital("First", "Second"), "Mina filer/Faktura åäö.v2.pdf")
    served.upload(source)
    properties = {"traceparent": f"00-{TRACE}-b7ad6b7169203331-01"}
    served.publish(replace(served.command(source), properties=properties, correlation_id="c-1"))
    (event,) = served.first_events(source)
    assert event.body == {
        "documentUUID": source.id,
        "entityUUID": f"entity-{source.id}",
        "tenantUUID": "org-1",
        "textRef": "Mina filer/extracted-text/Faktura åäö.v2.txt",
        "textBucket": served.bucket,
        "engineUsed": "PDFBOX",
        "pageCount": 2,
        "confidence": 1.0,
        "detectedLanguage": "eng",
        "processingTimeMs": event.body["processingTimeMs"],
        "success": True,
    }
    assert (event.queue, event.message.correlation_id) == (served.output, "c-1")
    assert {"tenantUUID": "org-1", "engine": "pdfium"}.items() <= event.message.properties.items()
    assert TRACE in event.message.properties["traceparent"]
    assert [page.split()[0] for page in served.text(event).split("\f")] == ["First", "Second"]

    served.publish(served.command(source))
    served.wait(lambda: len(served.events[source.id]) == 2, "a second event")
    assert served.events[source.id][1].body == event.body


def test_a_scan_is_read_whatever_it_is_called(served):
    source = Source(image_file("Harbour market"), content_type="application/octet-stream")
    served.send(source)
    (event,) = served.first_events(source)
    assert (event.body["engineUsed"], event.message.properties["engine"]) == ("TESSERACT", "rapidocr")
    assert served.text(event).split() == ["Harbour", "market"]
    assert served.instances[0].metric("docmill_pages_total", method="ocr") == 1
    assert served.instances[0].metric("docmill_extractor_stage_seconds_count", stage="upload") >= 1


@pytest.mark.parametrize(
    ("source", "changes", "code", "words"),
    [
        (Source(None, content_type="application/zip"), {}, "UNSUPPORTED_TYPE", "content type: application/zip"),
        (Source(b"%PDF-1.7 and no more"), {}, "CORRUPT_FILE", ""),
        (Source(b""), {}, "EMPTY_FILE", "empty"),
        (Source(locked_pdf()), {}, "PASSWORD_PROTECTED", "password"),
        (Source(digital(*"123456")), {}, "TOO_MANY_PAGES", "max_pages"),
        (Source(digital("x") + bytes(100_000)), {}, "FILE_TOO_LARGE", "max_file_bytes"),
        (Source(None), {"location": "https://s3.example.com/payroll"}, "BUCKET_NOT_ALLOWED", "allowed_buckets"),
        (Source(None, "../boost.app.other/a.pdf"), {}, "BAD_KEY", "'..'"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isupper() else "",
)
def test_a_refused_file_gets_an_error_event_and_is_settled(served, source, changes, code, words):
    served.send(source, **changes)
    (event,) = served.first_events(source)
    assert (event.queue, event.code, event.body["success"]) == (served.errors, code, False)
    assert words in event.body["errorMessage"]
    served.wait(lambda: served.instances[0].metric("docmill_in_flight") == 0, "the command to be settled")
    assert (served.waiting(), len(served.events[source.id])) == (0, 1)


def test_a_file_that_never_comes_is_given_up_and_its_command_kept(served):
    source = Source(None)
    served.send(source)
    assert served.first_events(source)[0].code == "RETRY_LIMIT"
    assert served.take(served.dead).body == served.command(source).body


@pytest.mark.parametrize(
    ("body", "code"),
    [(b"\xff not JSON", "BAD_MESSAGE"), (b"[" * 5000, "MESSAGE_TOO_DEEP"), (b" " * 20_001, "MESSAGE_TOO_LARGE")],
    ids=["not JSON", "deep", "large"],
)
def test_what_is_no_command_is_dead_lettered_whole(served, body, code):
    served.publish(Message(body, text=False))
    dead = served.take(served.dead)
    assert (dead.body, dead.properties["docmillErrorCode"]) == (body, code)


def test_send_prints_events_that_no_consumer_sees(served):
    (served.folder / "faktura å.pdf").write_bytes(invoice_pdf("7788"))
    (served.folder / "notes.txt").write_text("Not a PDF")
    before = set(served.events)
    result = docmill("send", "faktura å.pdf", "missing.pdf", "notes.txt", "--tenant", "acme", cwd=served.folder)
    first, second = map(json.loads, result.stdout.splitlines())
    assert (first["tenantUUID"], first["textBucket"]) == ("acme", "boost.app.acme")
    assert "7788" in served.store.get("boost.app.acme", first["textRef"]).decode()
    assert second["errorMessage"] == "Unsupported content type: text/plain"
    assert (result.returncode, result.stderr) == (1, "docmill: missing.pdf: Not sent: No such file or directory\n")
    assert set(served.events) == before


def test_logs_name_the_document_and_tenant_and_no_secret(served):
    source = Source(digital("Logged"))
    served.send(source)
    served.first_events(source)
    log_file = served.folder / "logs/document-extractor.log"
    served.wait(lambda: source.id in log_file.read_text(), "the line, which follows the broker's confirmation")
    log = log_file.read_text()
    lines = [json.loads(line) for line in log.splitlines() if source.id in line]
    assert [(line["document"], line["tenant"]) for line in lines] == [(source.id, "org-1")]
    assert served.settings.get("s3_secret_key", "guest:guest") not in log
