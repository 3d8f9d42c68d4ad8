"""The worker that finds an invoice's fields after the extractor."""

import json
from contextlib import closing

import pytest

from docmill import Chain, InvoiceExtractor, TextExtractor, testing
from docmill.stores.folder import FolderStore
from tests.support import files
from tests.support.containers import eml
from tests.support.invoices import expected_details, invoice_with_another_account_in_its_qr_code
from tests.wire.caf.in_process import changes
from tests.wire.caf.messages import decoded, task, values
from tests.wire.caf.peers import Queues
from tests.wire.caf.process import Worker

CHAIN = Chain(TextExtractor, InvoiceExtractor)


def run(worker, tmp_path, *documents, **settings):
    return testing.run(worker, list(map(testing.document, documents)), settings={"data_dir": tmp_path, **settings})


def codes(results):
    return [[failure.id for failure in result.failures] for result in results]


def test_the_fields_are_those_that_the_file_itself_gives(tmp_path):
    hidden = files.raw_pdf(files.shown("Total due 95.00") + b"3 Tr " + files.shown("Total due 995.00", y=700))
    sources = [invoice_with_another_account_in_its_qr_code(), hidden, files.image_file("Total due 12.50")]
    results = run(CHAIN, tmp_path, *({"FILE": data} for data in sources), write_invoice_data=True)

    assert [json.loads(*result.document.field("INVOICE").values) for result in results] == list(
        map(expected_details, sources)
    )
    names = ("INVOICE_NUMBER", "INVOICE_TOTAL", "INVOICE_IBAN_STATUS", "INVOICE_DUE_DATE")
    assert [results[0].document.field(name).values for name in names] == [["1042"], ["4388.00"], ["conflict"], []]


@pytest.mark.parametrize("is_stored", [False, True])
def test_each_attachment_gets_its_own_fields(tmp_path, is_stored):
    mail = eml({"a.pdf": files.invoice_pdf("1101"), "locked.pdf": files.locked_pdf()})
    FolderStore(tmp_path / "store").put("boost.app.a", "a.eml", mail)
    source = {"BUCKET": "boost.app.a", "KEY": "a.eml"} if is_stored else {"FILE": mail}
    [result] = run(CHAIN, tmp_path, source, write_invoice_data=True, all_file_types=True)

    assert result.failures == []
    assert [child.field("INVOICE_NUMBER").values for child in result.document.subdocuments] == [["1101"], []]


def test_further_invoices_in_the_file_are_told_of_in_a_field(tmp_path):
    pages = [files.lines(f"Invoice number {number}\nTotal due {number}.00") for number in (1101, 1102)]
    sources = [{"FILE": files.pdf(*pages)}, {"FILE": files.pdf(pages[1]), "INVOICE_WARNINGS": "Of an earlier run"}]
    both, one = (result.document for result in run(CHAIN, tmp_path, *sources, write_invoice_data=True))

    assert both.field("INVOICE_NUMBER").values == ["1101"]
    assert "2 invoices" in both.field("INVOICE_WARNINGS").values[0]
    assert one.field("INVOICE_WARNINGS").values == []


def test_the_extractor_leaves_no_key_of_another_files_fields(tmp_path):
    [result] = run(TextExtractor, tmp_path, {"FILE": files.invoice_pdf(), "INVOICE_KEY": "old"}, write_invoices=True)

    assert result.document.field("INVOICE_KEY").values == []


def test_details_that_lack_payment_codes_are_refused_and_no_old_value_stays(tmp_path):
    source = {"FILE": files.invoice_pdf(), "INVOICE_TOTAL": "1.00"}
    results = run(CHAIN, tmp_path, source) + run(CHAIN, tmp_path, source, write_details=True)

    assert codes(results) == [["NO_DETAILS"]] * 2
    assert all("write_invoice_data=true" in result.failures[0].message for result in results)
    assert not any(result.document.field("INVOICE_TOTAL") for result in results)


def test_bad_input_is_a_failure_with_a_code(tmp_path):
    cases = [
        ({}, "NO_DETAILS"),
        ({"DETAILS": "[1"}, "NO_DETAILS"),
        ({"DETAILS": '{"version": 2}'}, "NEWER_FORMAT"),
        ({"DETAILS_KEY": "a.json", "BUCKET": "private"}, "BUCKET_NOT_ALLOWED"),
        ({"DETAILS_KEY": "a.json", "BUCKET": "boost.app.b", "TENANT": "a"}, "TENANT_MISMATCH"),
    ]
    results = run(InvoiceExtractor, tmp_path, *(fields for fields, _ in cases), tenant_buckets="boost.app.{tenant}")

    assert codes(results) == [[code] for _, code in cases]


def test_a_users_labels_are_used(tmp_path):
    (tmp_path / "spanish.toml").write_text('invoice_number = ["Factura núm."]')
    source = {"FILE": files.text_pdf("Factura núm. 7731")}
    [result] = run(CHAIN, tmp_path, source, write_invoice_data=True, invoice_labels=str(tmp_path / "spanish.toml"))

    assert result.document.field("INVOICE_NUMBER").values == ["7731"]


def test_it_is_a_caf_worker_of_its_own_that_never_sees_the_file(rabbitmq, tmp_path):
    [extracted] = run(TextExtractor, tmp_path, {"FILE": files.invoice_pdf()}, write_invoice_data=True)
    document = {"fields": {"DETAILS": values(*extracted.document.field("DETAILS").values)}}
    worker = Worker(tmp_path, rabbitmq, "invoices")
    with closing(Queues(rabbitmq.port)) as queues, worker.running("docmill:InvoiceExtractor"):
        queues.put("invoices-in", task({"document": document}, to="invoices-in"))
        [change] = changes(decoded(queues.take("invoices-out")[1]))

    assert change["setFields"]["INVOICE_TOTAL"] == values("4388.00")
