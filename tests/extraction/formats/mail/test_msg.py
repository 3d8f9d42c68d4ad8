import compressed_rtf
import pytest
from hypothesis import given

from docmill.core.errors import ExtractionError
from docmill.extraction import Options
from docmill.extraction.formats.mail.eml import EmlFormat
from docmill.extraction.formats.mail.mapi import Tag
from docmill.extraction.formats.mail.message import Attachment, Mail, damaged_attachment, parse_mail
from docmill.extraction.formats.mail.msg import MsgFormat
from tests.extraction.formats.embedded import files_of, members, outline, unpack_or_refuse
from tests.extraction.formats.parsing import changed, changes, pages
from tests.support.containers import msg, msg_storage
from tests.support.files import text_pdf

WRAPPED_HTML = (
    rb"{\rtf1\ansi\ansicpg1252\fromhtml1{\*\htmltag <table><tr><td>}\'c5r{\*\htmltag <td>}\htmlrtf\tab\htmlrtf0 Amount"
    rb"{\*\htmltag <tr><td>}2026{\*\htmltag <td>}546.00{\*\htmltag </table>}}"
)


def attached(name, data):
    return {Tag.FILE_NAME: name, Tag.ATTACHMENT_DATA: data}


def page_of(properties):
    (page,) = pages(MsgFormat(), msg(properties))
    return page


def test_a_mail_has_its_headers_its_body_and_its_attachments(read):
    properties = {
        Tag.SENDER_NAME: "Billing",
        Tag.SENDER_ADDRESS: "/O=EXCHANGE/CN=BILLING",
        Tag.SENDER_SMTP_ADDRESS: "billing@example.com",
        Tag.SUBMIT_TIME: 134_169_165_000_000_000,
        Tag.SUBJECT: "Räkning",
        Tag.BODY: "Hello\r\n",
    }
    recipients = [{Tag.RECIPIENT_TYPE: 2, Tag.ADDRESS: "payables@example.org"}]
    result = read(msg(properties, [attached("a.pdf", text_pdf("one")), {Tag.FILE_NAME: "link.pdf"}], recipients))

    assert result.media_type == "application/vnd.ms-outlook"
    assert result.text == (
        "From: Billing <billing@example.com>\nCc: payables@example.org\nDate: Mon, 02 Mar 2026 09:15:00 +0000\n"
        "Subject: Räkning\n\nHello\n"
    )
    assert outline(result) == {"a.pdf": "one\n", "link.pdf": "UNSUPPORTED_TYPE"}


@pytest.mark.parametrize(
    ("subject", "encoding", "hints"),
    [
        ("Счёт", "cp1251", {Tag.CODE_PAGE: 1251}),
        ("Płatność", "cp1250", {Tag.LOCALE: 0x0415, Tag.INTERNET_CODE_PAGE: 65001}),
        ("發票", "cp950", {Tag.LOCALE: 0x0404}),
        ("Räkning", "cp1252", {Tag.INTERNET_CODE_PAGE: 65001}),
    ],
)
def test_an_eight_bit_subject_is_decoded(subject, encoding, hints):
    assert page_of({Tag.SUBJECT: subject.encode(encoding), **hints}).text == f"Subject: {subject}\n"


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ({Tag.HTML: "<p>Счёт".encode("koi8-r"), Tag.INTERNET_CODE_PAGE: 20866}, "Счёт\n"),
        ({Tag.COMPRESSED_RTF: compressed_rtf.compress(rb"{\rtf1 Rich}"), Tag.BODY: "Plain"}, "Rich\n"),
        ({Tag.COMPRESSED_RTF: compressed_rtf.compress(WRAPPED_HTML)}, "År    Amount\n2026  546.00\n"),
        ({Tag.COMPRESSED_RTF: bytes(30), Tag.BODY: "Plain"}, "Plain\n"),
    ],
    ids=["HTML", "RTF", "HTML in RTF", "damaged RTF"],
)
def test_the_richest_body_is_read(body, text):
    assert page_of(body).text == text


def test_a_lost_body_is_reported():
    assert "body is damaged" in page_of({Tag.COMPRESSED_RTF: bytes(30)}).warnings[0]


def test_an_attached_mail_is_a_document_with_its_own_attachments(read):
    innermost = msg_storage({Tag.BODY: "Ärende"}, [attached("å; b.pdf", text_pdf("one"))])
    inner = msg_storage({Tag.SUBJECT: "Räkning"}, [attached("First", innermost)])
    assert outline(read(msg({}, [attached("Second", inner)]))) == {
        "Second": "Subject: Räkning\n",
        "Second/First": "Ärende\n",
        "Second/First/å; b.pdf": "one\n",
    }


def test_mail_that_is_nested_too_deep_is_refused():
    storage = msg_storage({})
    for _ in range(12):
        storage = msg_storage({}, [attached("inner", storage)])
    with pytest.raises(ExtractionError, match="max_attachment_depth"):
        files_of(MsgFormat(), msg({}, [attached("inner", storage)]))


def test_a_file_that_is_cut_off_is_refused_as_damaged(read):
    with pytest.raises(ExtractionError) as caught:
        read(msg({Tag.BODY: "Hello"}, [attached("a", bytes(9000))])[:-600])
    assert caught.value.code == "CORRUPT_FILE"


@given(members)
def test_every_attachment_comes_out_as_it_went_in(files):
    assert files_of(MsgFormat(), msg({}, [attached(*item) for item in files.items()])) == files


@given(changes)
def test_a_damaged_mail_is_read_or_refused(edits):
    data = msg({Tag.SUBJECT: b"One", Tag.CODE_PAGE: 1252}, [attached("a", b"one"), attached("b", msg_storage({}))])
    same_length = [(place, inserted, len(inserted)) for place, inserted, _ in edits]
    unpack_or_refuse(MsgFormat(), changed(data, same_length))


def test_a_damaged_attachment_of_an_attached_mail_is_reported_as_damaged():
    inner = Mail([("From", "a@example.com")], [], [Attachment("a.pdf", damaged_attachment())], [])
    forwarded = next(parse_mail(Mail([], [], [Attachment("inner", inner)], []), Options())).content.read()

    assert files_of(EmlFormat(), forwarded) == {"a.pdf": "CORRUPT_FILE"}
