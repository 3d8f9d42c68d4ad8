"""Whole files, through the public function."""

import io
import json

import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reportlab.graphics.barcode.code128 import Code128

import docmill
from docmill.invoices import invoice_details
from tests.invoices.layouts import (
    EXPECTED,
    ITEMS,
    LAYOUTS,
    WORDINGS,
    code_as_image,
    code_as_one_path,
    code_as_rectangles,
    invoice_page,
    invoice_pdf,
)
from tests.invoices.reading import IBAN, OTHER_IBAN, invoice_of, values
from tests.support.containers import eml, zipped
from tests.support.files import lines, pdf

CII = """<rsm:CrossIndustryInvoice xmlns:rsm="urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100">
<rsm:ExchangedDocument><ID>2025-0417</ID><TypeCode>380</TypeCode>
<IssueDateTime><DateTimeString format="102">20250317</DateTimeString></IssueDateTime></rsm:ExchangedDocument>
<rsm:SupplyChainTradeTransaction><ApplicableHeaderTradeSettlement><InvoiceCurrencyCode>EUR</InvoiceCurrencyCode>
<SpecifiedTradeSettlementPaymentMeans>
<PayerPartyDebtorFinancialAccount><IBANID>DE21860000000086001055</IBANID></PayerPartyDebtorFinancialAccount>
<PayeePartyCreditorFinancialAccount><IBANID>{iban}</IBANID></PayeePartyCreditorFinancialAccount>
</SpecifiedTradeSettlementPaymentMeans><SpecifiedTradeSettlementHeaderMonetarySummation>
<GrandTotalAmount>{total}</GrandTotalAmount></SpecifiedTradeSettlementHeaderMonetarySummation>
</ApplicableHeaderTradeSettlement></rsm:SupplyChainTradeTransaction></rsm:CrossIndustryInvoice>"""

UBL = f"""<CreditNote xmlns="urn:oasis:names:specification:ubl:schema:xsd:CreditNote-2">
<ID>K-9</ID><IssueDate>2025-03-17</IssueDate><DocumentCurrencyCode>SEK</DocumentCurrencyCode>
<PaymentMeans><PaymentID>204100177391</PaymentID>
<PayeeFinancialAccount><ID>{IBAN}</ID></PayeeFinancialAccount></PaymentMeans>
<TaxTotal><TaxAmount currencyID="EUR">2.2</TaxAmount></TaxTotal>
<TaxTotal><TaxAmount currencyID="SEK">25</TaxAmount></TaxTotal>
<LegalMonetaryTotal><TaxExclusiveAmount>100</TaxExclusiveAmount>
<TaxInclusiveAmount>125</TaxInclusiveAmount></LegalMonetaryTotal>
<CreditNoteLine><CreditedQuantity>2.0</CreditedQuantity><LineExtensionAmount>100</LineExtensionAmount>
<Item><Name>Lamp</Name></Item><Price><PriceAmount>50</PriceAmount></Price></CreditNoteLine></CreditNote>"""


def with_xml(xml):
    with pypdfium2.PdfDocument(invoice_pdf()) as document:
        document.new_attachment("factur-x.xml").set_data(xml.encode())
        file = io.BytesIO()
        document.save(file)
    return file.getvalue()


def epc(iban=IBAN, amount="5366.25"):
    return f"BCD\n002\n1\nSCT\n\nOmega\n{iban}\nEUR{amount}\n\nRF18539007547034"


def both_values(field):
    return field.status, field.value, [(other.value, other.source) for other in field.alternatives]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("language", WORDINGS)
def test_every_language_is_read_in_every_layout(language, layout):
    invoice = docmill.read_invoice(invoice_pdf(language=language, layout=layout))
    assert {name: values(invoice).get(name) for name in EXPECTED} == EXPECTED
    verified = {name for name in EXPECTED if invoice.fields[name].status == "verified"}
    assert verified == {"net", "vat", "total", "iban", "payment_reference"}
    assert [item[:5] for item in invoice.line_items] == [(*item, "verified") for item in ITEMS]
    assert "70562" in [pair.value for pair in invoice.pairs]


def test_a_value_has_the_page_and_the_box_of_its_words():
    data = pdf(lines("Cover letter"), invoice_page())
    field = docmill.read_invoice(data).fields["invoice_number"]
    word = next(word for word in docmill.extract(data, words=True).pages[1].words if word.text == field.value)
    assert (field.page, field.box, field.source, field.label) == (2, word[1:5], "text", "Invoice No")


def test_a_scan_that_lies_on_its_side_is_read_with_its_qr_code():
    with pypdfium2.PdfDocument(invoice_pdf(code_as_image(epc(OTHER_IBAN)), language="swe")) as document:
        image = document[0].render(2.2, rotation=90).to_pil()
    file = io.BytesIO()
    image.save(file, "PNG")
    invoice = docmill.read_invoice(file.getvalue(), lang="swe")
    assert {name: values(invoice).get(name) for name in EXPECTED} == EXPECTED
    assert invoice.fields["total"].source == "ocr"
    assert both_values(invoice.fields["iban"]) == ("conflict", IBAN, [(OTHER_IBAN, "qr_code")])


def test_a_format_with_no_geometry_has_no_boxes():
    html = b"<html><table><tr><td>Invoice no<td>Total<tr><td>A-17<td>45.00</table></html>"
    fields = docmill.read_invoice(html).fields
    assert [(field.value, field.box) for field in fields.values()][-2:] == [("A-17", None), ("45.00", None)]


def test_embedded_xml_verifies_the_page_and_adds_to_it():
    invoice = docmill.read_invoice(with_xml(CII.format(iban=IBAN, total="5366.250")))
    assert {invoice.fields[name].status for name in ("invoice_number", "issue_date", "total", "iban")} == {"verified"}
    assert invoice.fields["currency"][:3] == ("EUR", "read", "xml")
    assert invoice.warnings == ()


def test_embedded_xml_that_disagrees_is_a_conflict():
    fields = docmill.read_invoice(with_xml(CII.format(iban=OTHER_IBAN, total="9366.25"))).fields
    assert both_values(fields["iban"]) == ("conflict", IBAN, [(OTHER_IBAN, "xml")])
    assert both_values(fields["total"]) == ("conflict", "5366.25", [("9366.25", "xml")])


def test_the_xml_is_still_an_attachment_that_can_be_read():
    invoice = docmill.read_invoice(with_xml(CII.format(iban=IBAN, total="5366.25")), attachments=True)
    assert [(child.path, values(child)["total"]) for child in invoice.children] == [("factur-x.xml", "5366.25")]


def test_damaged_xml_is_named_and_the_page_is_read():
    invoice = docmill.read_invoice(with_xml(CII[:300]))
    assert values(invoice)["total"] == "5366.25"
    assert any("XML is damaged" in warning for warning in invoice.warnings)


def test_an_xml_file_is_read_by_its_elements():
    invoice = docmill.read_invoice(UBL.encode())
    assert values(invoice) == {
        "document_type": "credit_note",
        "invoice_number": "K-9",
        "issue_date": "2025-03-17",
        "currency": "SEK",
        "net": "100.00",
        "vat": "25.00",
        "total": "125.00",
        "payment_reference": "204100177391",
        "iban": IBAN,
    }
    assert (invoice.fields["invoice_number"].status, invoice.fields["total"].status) == ("read", "verified")
    assert [item[:6] for item in invoice.line_items] == [("Lamp", "2", "50.00", "100.00", "verified", "xml")]


@pytest.mark.parametrize("draw", [code_as_image, code_as_rectangles, code_as_one_path])
def test_a_qr_code_that_disagrees_is_a_conflict(draw):
    fields = docmill.read_invoice(invoice_pdf(draw(epc(OTHER_IBAN, "5366.52")))).fields
    assert both_values(fields["iban"]) == ("conflict", IBAN, [(OTHER_IBAN, "qr_code")])
    assert both_values(fields["total"]) == ("conflict", "5366.25", [("5366.52", "qr_code")])
    left, top, right, bottom = fields["iban"].alternatives[0].box
    assert 50 <= left < right <= 165 and 528 <= top < bottom <= 645


def test_a_finnish_barcode_verifies_the_due_date():
    text = "4" + "2112345600000785" + "00536625" + "000" + "1234561".zfill(20) + "250416"
    bars = Code128(text, barWidth=0.8, barHeight=34)
    fields = docmill.read_invoice(invoice_pdf(lambda canvas: bars.drawOn(canvas, 40, 200))).fields
    assert fields["due_date"][:2] == ("2025-04-16", "verified")


def covered(text):
    def draw(canvas):
        canvas.drawString(50, 300, text)
        canvas.setFillGray(1)
        canvas.rect(45, 290, 400, 25, stroke=0, fill=1)

    return draw


@pytest.mark.parametrize(
    ("text", "name", "hidden"), [(f"Pay to {OTHER_IBAN}", "iban", OTHER_IBAN), ("Total 9,366.25", "total", "9366.25")]
)
def test_hidden_text_that_disagrees_is_a_conflict(text, name, hidden):
    field = docmill.read_invoice(invoice_pdf(covered(text))).fields[name]
    assert both_values(field) == ("conflict", EXPECTED[name], [(hidden, "hidden_text")])


def test_an_amount_that_was_painted_over_is_a_conflict():
    def draw(canvas):
        lines("The goods were delivered in March, and we thank you for your order.\nTotal")(canvas)
        canvas.drawString(200, 765, "100.00")
        canvas.setFillGray(1)
        canvas.rect(195, 761, 80, 14, stroke=0, fill=1)
        canvas.setFillGray(0)
        canvas.drawString(200, 765, "900.00")

    assert both_values(docmill.read_invoice(pdf(draw)).fields["total"]) == (
        "conflict",
        "900.00",
        [("100.00", "hidden_text")],
    )


def test_hidden_text_neither_gives_a_field_nor_confirms_one():
    fields = docmill.read_invoice(invoice_pdf(covered("Bankgiro 5050-1055   Invoice no 2025-0417"))).fields
    assert "bankgiro" not in fields
    assert fields["invoice_number"].status == "read"


SECOND = "Invoice no: 77\nThe goods were delivered in March, and we thank you.\nTotal 12.00"


@pytest.mark.parametrize("container", [eml, zipped])
def test_each_attachment_has_its_own_fields(container):
    invoice = docmill.read_invoice(
        container({"a.pdf": invoice_pdf(), "b.pdf": pdf(lines(SECOND)), "c.pdf": b"%PDF-1.4"})
    )
    first, second, damaged = invoice.children
    assert invoice.fields == {}
    assert (first.path, values(first)["total"]) == ("a.pdf", "5366.25")
    assert values(second) == {"document_type": "invoice", "invoice_number": "77", "total": "12.00"}
    assert damaged.error.startswith("CORRUPT_FILE")


def test_invoices_in_one_pdf_are_kept_apart():
    invoice = docmill.read_invoice(pdf(lines(SECOND), invoice_page()))
    assert (invoice.pages, values(invoice)["total"], "iban" in invoice.fields) == ((1,), "12.00", False)
    assert [(child.pages, values(child)["total"]) for child in invoice.children] == [((2,), "5366.25")]
    assert "2 invoices" in invoice.warnings[0]


def test_a_file_that_is_no_invoice_says_so():
    invoice = docmill.read_invoice(b"Dear all, the office is closed tomorrow.")
    assert (invoice.fields, invoice.warnings) == ({}, ("No field of an invoice was found.",))


PIECES = (
    "Total|VAT|Net|Qty|Description|Amount|Price|Rounding|Cash|Change|incl.|excl.|Invoice|No|Date|Due date|IBAN|OCR|KID|"
    "Viite|Bankgiro|Plusgiro|VAT no|Bill to|Skonto|bis|0|0,00|1.00|-5,00|1 234,50|25%|0 %|.50|9:99|12:-|31.02.2025|"
    "1/2/25|7 March 25|DE89|RF18|SE5|CHE-1|3704 0044|99999999999999|٣٤|²|İ|ß|é|#|:|/|(|)|-|€|\t|\r|\f|+++|<|>"
)


@settings(max_examples=400, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.sampled_from(PIECES.split("|")), st.sampled_from(["", " ", "  ", "\n"])), max_size=40),
    st.booleans(),
)
def test_any_text_gives_a_result_that_json_can_hold(pieces, ocr):
    invoice = invoice_of("".join(map("".join, pieces)), ocr=ocr)
    assert json.loads(json.dumps(invoice_details(invoice)))["version"] == 1
    assert all(field.value and field.reason for field in invoice.fields.values())
