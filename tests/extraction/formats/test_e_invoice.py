import base64
import io

import pytest
from hypothesis import given

from docmill.core.errors import ExtractionError
from docmill.extraction import Options
from docmill.extraction.formats.base import EmbeddedFile
from docmill.extraction.formats.e_invoice import UblFormat
from tests.extraction.formats.parsing import changed, changes, pages, read_or_refuse

ENCODED = base64.encodebytes(b"Hours worked in March").decode()
UBL = f"""<CreditNote xmlns="urn:oasis:names:specification:ubl:schema:xsd:CreditNote-2" xmlns:b="b" xmlns:a="a">
  <b:ID>K-17</b:ID>
  <a:AdditionalDocumentReference><a:Attachment>
    <b:EmbeddedDocumentBinaryObject filename="hours.txt">{ENCODED}</b:EmbeddedDocumentBinaryObject>
  </a:Attachment></a:AdditionalDocumentReference>
  <a:LegalMonetaryTotal><b:PayableAmount currencyID="SEK">125.00</b:PayableAmount></a:LegalMonetaryTotal>
  <a:CreditNoteLine><b:ID>1</b:ID><b:CreditedQuantity unitCode="HUR">2</b:CreditedQuantity>
    <b:LineExtensionAmount>100.00</b:LineExtensionAmount><b:Note>Late</b:Note><a:Item><b:Name>Städning</b:Name></a:Item>
  </a:CreditNoteLine>
</CreditNote>"""
CII = """<r:CrossIndustryInvoice xmlns:r="urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100" xmlns="x">
  <r:ExchangedDocument><TypeCode>381</TypeCode>
    <IssueDateTime><DateTimeString format="102">20260305</DateTimeString></IssueDateTime></r:ExchangedDocument>
  <r:SupplyChainTradeTransaction><IncludedSupplyChainTradeLineItem>
    <SpecifiedTradeProduct><Name>Ink</Name></SpecifiedTradeProduct>
    <SpecifiedLineTradeDelivery><BilledQuantity>3</BilledQuantity></SpecifiedLineTradeDelivery>
  </IncludedSupplyChainTradeLineItem></r:SupplyChainTradeTransaction>
</r:CrossIndustryInvoice>"""


@pytest.mark.parametrize("data", [UBL.encode(), UBL.encode("utf-16"), f"<Envelope><Id/>{UBL}</Envelope>".encode()])
def test_ubl_gives_every_value_but_no_base64(read, data):
    result = read(data)

    assert result.media_type == "application/xml"
    assert result.text.split("\n\n") == [
        *("Credit note", "ID  K-17"),
        *("Additional document reference", "Attachment / Embedded document binary object  hours.txt"),
        *("Legal monetary total", "Payable amount  125.00 SEK"),
        *("Lines", "Line  Item      Quantity  Amount\n1     Städning  2 HUR     100.00"),
        *("Line 1", "Note  Late\n"),
    ]


def test_cii_gives_its_kind_its_dates_and_its_lines(read):
    assert read(CII.encode()).text.split("\n\n") == [
        *("Credit note", "Exchanged document", "Type code        381\nIssue date time  2026-03-05"),
        *("Lines", "Item  Quantity\nInk   3\n"),
    ]


def test_an_attachment_is_an_embedded_file_and_a_damaged_one_is_named():
    def attachment(xml):
        return next(UblFormat().parse(io.BytesIO(xml.encode()), range(1, 2), Options()))

    good = attachment(UBL)
    bad = attachment(UBL.replace(ENCODED, "not*base64"))

    assert isinstance(good, EmbeddedFile)
    assert (good.name, good.content.read()) == ("hours.txt", b"Hours worked in March")
    assert (bad.name, bad.content.code) == ("hours.txt", "CORRUPT_FILE")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_entity_is_refused_and_never_read(tmp_path, encoding):
    (tmp_path / "other").write_text("another file")
    xml = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{tmp_path}/other">]>' + UBL.replace("K-17", "&e;")

    with pytest.raises(ExtractionError, match="DTD"):
        pages(UblFormat(), xml.encode(encoding))


def test_an_invoice_that_is_cut_off_is_refused(read):
    with pytest.raises(ExtractionError, match="UBL file is damaged"):
        read(UBL.encode()[:-30])


@given(changes)
def test_a_damaged_invoice_is_read_or_refused(edits):
    read_or_refuse(UblFormat(), changed(UBL.encode(), edits))
