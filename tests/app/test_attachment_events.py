"""A running service that takes mail, as its consumers see it."""

from tests.app.deployment import Deployment, Source
from tests.support.containers import eml, zipped
from tests.support.files import locked_pdf, text_pdf
from tests.support.running import docmill

ODD_NAME = "a\r\nb" + "ä" * 400
MAIL = eml({"secret.pdf": locked_pdf(), "b.zip": zipped({ODD_NAME: text_pdf("one")})})


def test_each_attachment_gets_an_event_and_a_repeated_command_gives_the_same_ones(tmp_path):
    source = Source(MAIL, content_type="message/rfc822")
    with Deployment(tmp_path) as served:
        served.start(all_file_types="true", attachment_events="true")
        served.send(source)
        served.wait(lambda: len(served.events) == 4, "four events")
        served.publish(served.command(source))
        served.wait(lambda: all(len(events) == 2 for events in served.events.values()), "the same four again")
        by_name = {first.message.properties.get("attachmentName"): first for first, _ in served.events.values()}
        parent, locked, archive, invoice = (by_name[name] for name in (None, "secret.pdf", "b.zip", "ä" * 255))

        assert len(served.events) == 4
        assert all(first.body == second.body for first, second in served.events.values())
        assert (parent.body["documentUUID"], parent.message.properties["unreadAttachments"]) == (source.id, "1")
        assert (locked.queue, locked.code) == (served.errors, "PASSWORD_PROTECTED")
        assert locked.message.properties["parentDocumentUUID"] == source.id
        assert (invoice.queue, served.text(invoice), invoice.body.keys()) == (
            served.output,
            "one\n",
            parent.body.keys(),
        )
        assert {
            "tenantUUID": "org-1",
            "parentDocumentUUID": archive.body["documentUUID"],
            "rootDocumentUUID": source.id,
            "attachmentType": "application/pdf",
            "unreadAttachments": "0",
        }.items() <= invoice.message.properties.items()

        (tmp_path / "a.eml").write_bytes(MAIL)
        sent = docmill("send", "a.eml", "--text", cwd=tmp_path)
        assert (sent.returncode, sent.stdout.count('"success"')) == (0, 1)
        assert "=== secret.pdf ===\nNot read: PASSWORD_PROTECTED" in sent.stdout


def test_by_default_a_mail_gets_one_event(tmp_path):
    sources = [Source(MAIL, content_type="message/rfc822") for _ in range(2)]
    with Deployment(tmp_path) as served:
        served.start(all_file_types="true")
        for source in sources:
            served.send(source)
            (event,) = served.first_events(source)

        assert list(served.events) == [source.id for source in sources]
        assert b"secret.pdf" in served.store.get(served.bucket, event.message.properties["attachmentsRef"])


def test_an_error_event_counts_the_attachments_that_were_found(tmp_path):
    three = dict.fromkeys("abc", text_pdf("one"))
    cases = [(eml(three), "3"), (zipped(three), "3"), (zipped({"a": b"\0\1"}), "1"), (locked_pdf(), "0")]
    with Deployment(tmp_path) as served:
        served.start(all_file_types="true", max_attachments="2")
        for data, count in cases:
            source = Source(data, content_type="application/octet-stream")
            served.send(source)
            (event,) = served.first_events(source)

            assert (event.queue, event.message.properties["unreadAttachments"]) == (served.errors, count)
