"""The invoice fields that `write_invoices` stores beside a text."""

import json

import pytest

from docmill import ConfigError
from tests.app.deployment import Deployment, Source
from tests.support.containers import eml, zipped
from tests.support.files import invoice_pdf, locked_pdf
from tests.support.invoices import expected_details, invoice_with_another_account_in_its_qr_code
from tests.text_extractor.driver import ExtractorDriver

KEY = "extracted-text/invoices/a.json"


@pytest.fixture
def extractor(make_extractor):
    return make_extractor(write_invoices=True, all_file_types=True)


def number(extractor, key=KEY):
    return json.loads(extractor.text(key))["fields"]["invoice_number"]["value"]


def test_an_event_points_to_the_fields_and_a_repeated_command_writes_nothing(tmp_path):
    source = Source(invoice_with_another_account_in_its_qr_code())
    with Deployment(tmp_path) as served:
        served.start(write_invoices="true")
        served.send(source)
        (event,) = served.first_events(source)
        key = event.message.properties["invoiceRef"]
        written = served.store.stat(served.bucket, key)
        served.publish(served.command(source))
        served.wait(lambda: len(served.events[source.id]) == 2, "the same event again")

        assert served.events[source.id][1].message.properties["invoiceRef"] == key
        assert served.store.stat(served.bucket, key) == written
        assert json.loads(served.store.get(served.bucket, key)) == expected_details(
            invoice_with_another_account_in_its_qr_code()
        )


def test_an_existing_text_gets_fields_and_they_follow_its_source(make_extractor, extractor):
    plain = make_extractor()
    assert "INVOICE_KEY" not in plain.extract("a.pdf", invoice_pdf("1101"))
    assert extractor.extract("a.pdf")["INVOICE_KEY"] == KEY
    assert number(extractor) == "1101"

    plain.extract("a.pdf", invoice_pdf("2202"))
    extractor.extract("a.pdf")
    assert number(extractor) == "2202"


def test_the_java_services_text_stays_and_gets_fields_once(extractor):
    extractor.put("a.pdf", invoice_pdf("1101"))
    extractor.put("extracted-text/a.txt", b"From Java")

    assert extractor.extract("a.pdf").items() >= {"TEXT": "From Java", "INVOICE_KEY": KEY}.items()
    written = extractor.written(KEY)
    assert extractor.extract("a.pdf")["INVOICE_KEY"] == KEY
    assert (number(extractor), extractor.written(KEY)) == ("1101", written)


def test_a_slow_write_cannot_replace_the_fields_of_a_newer_source(make_extractor, extractor, monkeypatch):
    other = make_extractor(write_invoices=True)
    store = extractor.worker._object_store
    put = store.put

    def overtaken_put(bucket, key, *arguments, **options):
        if key == KEY:
            monkeypatch.undo()
            other.extract("a.pdf", invoice_pdf("2202"))
        return put(bucket, key, *arguments, **options)

    monkeypatch.setattr(store, "put", overtaken_put)

    assert "2202" in extractor.extract("a.pdf", invoice_pdf("1101"))["TEXT"]
    assert number(extractor) == "2202"


def test_each_attachment_that_was_read_has_fields(extractor):
    mail = eml({"locked.pdf": locked_pdf(), "b.zip": zipped({"c.pdf": invoice_pdf("1101")})})
    index = json.loads(extractor.text(extractor.extract("a.eml", mail)["ATTACHMENTS_KEY"]))
    locked, archive = index["attachments"]

    assert locked["invoice_key"] is None
    assert number(extractor, archive["attachments"][0]["invoice_key"]) == "1101"


def test_details_without_invoice_data_are_made_again(make_extractor):
    make_extractor(write_details=True).extract("a.pdf", invoice_pdf())
    extractor = make_extractor(write_invoice_data=True)

    assert json.loads(extractor.text(extractor.extract("a.pdf")["DETAILS_KEY"]))["has_invoice_data"]


@pytest.mark.parametrize("settings", [{"layout": "reading"}, {"include_hidden_text": True}, {"invoice_labels": "none"}])
def test_settings_that_would_give_wrong_fields_are_refused_at_the_start(tmp_path, settings):
    with pytest.raises(ConfigError):
        ExtractorDriver(data_dir=tmp_path, write_invoices=True, **settings).worker.start()
