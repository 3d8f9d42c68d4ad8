"""Attachments in the store and as subdocuments."""

import json

import pytest

from docmill.core.document import Document
from docmill.core.document.document import current_data, walk
from docmill.core.errors import TransientError
from tests.support.containers import eml, pdf_holding, zipped
from tests.support.files import locked_pdf, text_pdf
from tests.text_extractor.driver import pdf

ODD_NAME = "../../x\x01/ä.pdf"
FILES = {"a.pdf": text_pdf("one"), "secret.pdf": locked_pdf()}
MAIL = eml({**FILES, "b.zip": zipped({ODD_NAME: text_pdf("two")})})


def process(extractor, key):
    fields = {"BUCKET": [{"data": extractor.bucket}], "KEY": [{"data": key}]}
    document = Document({"reference": "doc", "fields": fields}, {})
    extractor.worker.process_document(document)
    assert not document.failures
    return document


def values(document, name):
    return {each.reference: each.field(name).values[0] for each in walk(document) if each.field(name)}


@pytest.fixture
def inbox(make_extractor):
    extractor = make_extractor(all_file_types=True, write_details=True)
    extractor.use_bucket("boost.app.t1")
    return extractor


@pytest.mark.parametrize("content_type", ["message/rfc822", "application/octet-stream"])
def test_mail_is_refused_by_default(extractor, content_type):
    result = extractor.extract("a.eml", MAIL, CONTENT_TYPE=content_type)
    assert result == {"code": "UNSUPPORTED_TYPE", "message": f"Unsupported content type: {content_type}"}


def test_an_error_page_that_is_said_to_be_a_pdf_is_still_refused(inbox):
    assert inbox.extract("a.pdf", b"<html>Not found", CONTENT_TYPE="application/pdf")["code"] == "CORRUPT_FILE"


def test_each_attachment_has_its_own_text_and_subdocument(inbox):
    inbox.put("in/a.eml", MAIL)
    document = process(inbox, "in/a.eml")
    keys = values(document, "TEXT_KEY")

    assert values(document, "ATTACHMENT_PATH") == {
        "doc/1": "a.pdf",
        "doc/2": "secret.pdf",
        "doc/3": "b.zip",
        "doc/3/1": f"b.zip/{ODD_NAME}",
    }
    assert values(document, "ERROR_CODE") == {"doc/2": "PASSWORD_PROTECTED"}
    assert values(document, "UNREAD_ATTACHMENTS")["doc"] == "1"
    assert {reference: inbox.text(key) for reference, key in keys.items()} == values(document, "TEXT")
    assert (inbox.text(keys["doc/1"]), inbox.text(keys["doc/3/1"])) == ("one\n", "two\n")
    assert inbox.text(keys["doc"]).endswith("Two invoices follow.\n")
    assert keys["doc/3/1"] == values(document, "ATTACHMENTS_KEY")["doc"].replace("index.json", "3.1.txt")
    assert json.loads(inbox.text(values(document, "DETAILS_KEY")["doc/1"]))["pages"][0]["text"] == "one\n"


def test_a_file_in_a_field_gets_the_same_subdocuments_however_often_it_is_read(inbox):
    document = Document({"reference": "doc"}, {})
    document.field("FILE").set(MAIL)
    inbox.worker.process_document(document)
    again = Document(current_data(document), {})
    for each in walk(again):
        inbox.worker.process_document(each)

    assert [(each.reference, bool(each.field("FILE")), each.failures) for each in walk(again)] == [
        (reference, reference == "doc", []) for reference in ("doc", "doc/1", "doc/2", "doc/3", "doc/3/1")
    ]
    assert values(again, "TEXT")["doc/3/1"] == "two\n"


def test_a_repeated_command_gives_the_same_result_and_writes_nothing(extractor):
    extractor.put("a.pdf", pdf_holding(FILES, is_portfolio=True))
    first = process(extractor, "a.pdf")
    key = values(first, "TEXT_KEY")["doc/1"]
    written = extractor.written(key)

    assert current_data(process(extractor, "a.pdf")) == current_data(first)
    extractor.store.delete(extractor.bucket, "a.pdf")
    assert current_data(process(extractor, "a.pdf")) == current_data(first)
    assert extractor.written(key) == written


def test_a_new_version_of_a_source_leaves_the_texts_of_the_old_one_alone(inbox):
    keys = []
    for text in ("old", "newer"):
        inbox.put("a.zip", zipped({"a.pdf": text_pdf(text)}))
        keys.append(values(process(inbox, "a.zip"), "TEXT_KEY")["doc/1"])
    assert [inbox.text(key) for key in keys] == ["old\n", "newer\n"]


@pytest.mark.parametrize("failing", ["3.1.txt", "index.json", "extracted-text/a.txt"])
def test_a_retry_completes_an_upload_that_broke_off(inbox, monkeypatch, failing):
    inbox.put("a.eml", MAIL)
    store = inbox.worker._object_store
    put = store.put

    def fail(bucket, key, *arguments, **options):
        if key.endswith(failing):
            raise TransientError("The store is busy.")
        put(bucket, key, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(TransientError):
        patch.setattr(store, "put", fail)
        process(inbox, "a.eml")
    assert values(process(inbox, "a.eml"), "TEXT")["doc/3/1"] == "two\n"


@pytest.mark.parametrize("index", [None, b"{", b'{"version": 1, "attachments": [{"name": 1}]}'])
def test_a_lost_or_damaged_index_is_made_again(inbox, index):
    key = inbox.extract("a.eml", MAIL)["ATTACHMENTS_KEY"]
    inbox.store.delete(inbox.bucket, key)
    if index:
        inbox.put(key, index)
    assert values(process(inbox, "a.eml"), "TEXT")["doc/1"] == "one\n"


def test_skipped_attachments_are_counted_and_are_read_once_the_setting_is_on(make_extractor):
    plain = make_extractor()
    plain.use_bucket("boost.app.t1")
    assert plain.extract("a.pdf", pdf_holding(FILES))["UNREAD_ATTACHMENTS"] == "2"
    assert plain.extract("b.pdf", pdf("Alpha"))["UNREAD_ATTACHMENTS"] == "0"

    eager = make_extractor(attachments=True)
    result = eager.extract("a.pdf")
    assert result["UNREAD_ATTACHMENTS"] == "1"
    assert eager.extract("a.pdf") == plain.extract("a.pdf") == result


def test_the_attachments_of_an_older_text_are_counted_too(extractor):
    key = extractor.extract("a.pdf", pdf_holding(FILES))["TEXT_KEY"]
    released = dict(extractor.store.stat(extractor.bucket, key).metadata)
    del released["docmill-unread-attachments"]
    for metadata in (released, {}):
        extractor.put(key, b"Earlier", metadata=metadata)
        result = extractor.extract("a.pdf")
        assert (result["TEXT"], result["UNREAD_ATTACHMENTS"]) == ("Earlier", "2")
