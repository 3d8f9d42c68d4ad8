"""Electronic invoices and credit notes in UBL (Peppol, EHF, OIOUBL, XRechnung) and CII (Factur-X, ZUGFeRD).

Every value is given beside the name of its element, so that nothing depends on which fields a sender fills in.
"""

import base64
import io
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import IO

from docmill.core.errors import ExtractionError
from docmill.extraction.blocks import Block, Heading, lines_from_text
from docmill.extraction.formats.base import EmbeddedFile
from docmill.extraction.formats.block_writer import table_of_texts
from docmill.extraction.formats.detect import markup_start
from docmill.extraction.formats.e_invoice_values import CREDIT_NOTE_CODES, main_values
from docmill.extraction.formats.safe_xml import Element, XmlError, local_name, parse_xml
from docmill.extraction.formats.structured import Content, StructuredFormat, damaged
from docmill.extraction.invoice_data import EInvoice
from docmill.settings.extraction import Options

_LINES = frozenset(["InvoiceLine", "CreditNoteLine", "DebitNoteLine", "IncludedSupplyChainTradeLineItem"])
_ATTACHMENTS = ("{*}EmbeddedDocumentBinaryObject", "{*}AttachmentBinaryObject", "{*}EmbeddedBinaryObject")
_DIGITAL_SIGNATURE = "{http://www.w3.org/2000/09/xmldsig#}Signature"
# These only group others, or say of what type their parent's value is.
_UNNAMED = re.compile("(?:SupplyChain|SpecifiedSupplyChain)TradeTransaction|DateTimeString|DateString|Indicator")
_WORD = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+")
_FILLER_WORDS = frozenset(["Specified", "Applicable", "Included", "Associated", "Defined", "Trade", "Header"])
# Each column of the table of lines, with the paths of its value in UBL and in CII.
_LINE_COLUMNS = {
    "Line": ("{*}ID", "*/{*}LineID"),
    "Item": ("{*}Item/{*}Name", "{*}SpecifiedTradeProduct/{*}Name"),
    "Quantity": ("{*}InvoicedQuantity", "{*}CreditedQuantity", "{*}DebitedQuantity", "*/{*}BilledQuantity"),
    "Price": ("{*}Price/{*}PriceAmount", "*/{*}NetPriceProductTradePrice/{*}ChargeAmount"),
    "Per": ("{*}Price/{*}BaseQuantity", "*/{*}NetPriceProductTradePrice/{*}BasisQuantity"),
    "VAT %": ("{*}Item/{*}ClassifiedTaxCategory/{*}Percent", "*/{*}ApplicableTradeTax/{*}RateApplicablePercent"),
    "Amount": ("{*}LineExtensionAmount", "*/*/{*}LineTotalAmount"),
}


class _InvoiceFormat(StructuredFormat):
    """What UBL and CII share. Each invoice in the file is a page."""

    engine = "lxml"
    damage_errors = (XmlError,)
    root_tags: tuple[str, ...]

    def accepts(self, file: IO[bytes]) -> bool:
        start = markup_start(file)
        roots = (tag[1:].split("}") for tag in self.root_tags)
        return any(namespace in start and re.search(rf"<(\w+:)?{name}[\s>]", start) for namespace, name in roots)

    def read(self, file: IO[bytes], options: Options) -> Iterator[Content | EmbeddedFile]:
        root = parse_xml(file.read())
        for number, attachment in enumerate(list(root.iter(_ATTACHMENTS)), 1):
            yield _take_attachment(attachment, number)
        for invoice in list(root.iter(self.root_tags)) or [root]:
            content = Content(options)
            content.e_invoice = main_values(invoice) if options.invoice_data else None
            content.blocks = [_heading(_title(invoice), 1), *_sections(list(invoice))]
            yield content


class UblFormat(_InvoiceFormat):
    """OASIS Universal Business Language 2."""

    name = "UBL"
    root_tags = tuple(
        f"{{urn:oasis:names:specification:ubl:schema:xsd:{name}-2}}{name}"
        for name in ("Invoice", "CreditNote", "DebitNote", "SelfBilledInvoice", "SelfBilledCreditNote", "Reminder")
    )


class CiiFormat(_InvoiceFormat):
    """UN/CEFACT Cross Industry Invoice, and its forerunner in ZUGFeRD 1."""

    name = "CII"
    root_tags = (
        "{urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100}CrossIndustryInvoice",
        "{urn:ferd:CrossIndustryDocument:invoice:1p0}CrossIndustryDocument",
    )


def embedded_e_invoices(data: bytes) -> list[EInvoice]:
    """Return the values of an XML file that another file holds, or nothing if it is no invoice."""
    file_format = next((each for each in (CiiFormat(), UblFormat()) if each.accepts(io.BytesIO(data))), None)
    try:
        return list(map(main_values, parse_xml(data).iter(file_format.root_tags))) if file_format else []
    except (XmlError, ExtractionError):
        return [EInvoice({}, error="The invoice's XML is damaged or has a DTD, so it was not compared.")]


def _take_attachment(element: Element, number: int) -> EmbeddedFile:
    """Decode an attachment, and leave its name in its place."""
    name = element.get("filename") or f"attachment-{number}"
    encoded = "".join((element.text or "").split())
    element.text = name
    try:
        return EmbeddedFile(name, io.BytesIO(base64.b64decode(encoded, validate=True)))
    except ValueError:
        return EmbeddedFile(name, damaged("attached"))


def _title(invoice: Element) -> str:
    code = invoice.findtext("{*}InvoiceTypeCode") or invoice.findtext("*/{*}TypeCode") or ""
    if code.strip() in CREDIT_NOTE_CODES:
        return "Credit note"
    return "Invoice" if local_name(invoice).startswith("CrossIndustry") else _label(local_name(invoice))


def _sections(elements: Sequence[Element]) -> Iterator[Block]:
    """Give each group a heading, and the lines one table."""
    for kind, group in groupby(elements, _kind):
        if kind == "line":
            yield from _lines(list(group))
        elif kind == "value":
            yield table_of_texts(row for element in group for row in _rows([element]))
        elif kind == "wrapper":
            yield from _sections([child for element in group for child in element])
        else:
            for element in group:
                if rows := list(_rows(list(element))):
                    yield _heading(_label(local_name(element)), 2)
                    yield table_of_texts(rows)


def _kind(element: Element) -> str:
    name = local_name(element)
    if name in _LINES:
        return "line"
    if not len(element):
        return "value"
    return "wrapper" if name.endswith("TradeTransaction") else "group"


def _lines(lines: list[Element]) -> Iterator[Block]:
    table: list[list[str]] = []
    details: list[Block] = []
    for number, line in enumerate(lines, 1):
        row = [_take_value(line, paths) for paths in _LINE_COLUMNS.values()]
        table.append(row)
        if others := list(_rows(list(line))):
            details += [_heading(f"Line {row[0] or number}", 3), table_of_texts(others)]
    titles = [title if any(row[index] for row in table) else "" for index, title in enumerate(_LINE_COLUMNS)]
    yield _heading("Lines", 2)
    yield table_of_texts([titles, *table])
    yield from details


def _take_value(line: Element, paths: Sequence[str]) -> str:
    """Return the first value that is found, and take it out, so that it is not given again."""
    for path in paths:
        if (element := line.find(path)) is not None:
            value = _value(element)
            element.text = None
            return value
    return ""


def _rows(elements: Sequence[Element], outer_labels: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    for element in elements:
        name = local_name(element)
        labels = outer_labels if _UNNAMED.fullmatch(name) else (*outer_labels, _label(name))
        if value := _value(element):
            scheme = element.get("schemeID")
            yield " / ".join(labels) + (f" ({scheme})" if scheme else ""), value
        if element.tag != _DIGITAL_SIGNATURE:
            yield from _rows(list(element), labels)


def _value(element: Element) -> str:
    text = (element.text or "").strip()
    if element.get("format") == "102" and len(text) == len("YYYYMMDD"):
        return f"{text[:4]}-{text[4:6]}-{text[6:]}"
    unit = element.get("currencyID") or element.get("unitCode") or element.get("name")
    return f"{text} {unit}" if text and unit else text


@lru_cache(1024)
def _label(name: str) -> str:
    """Turn "SellerTradeParty" into "Seller party"."""
    first, *others = [word for word in _WORD.findall(name) if word not in _FILLER_WORDS] or [name]
    return " ".join([first, *(word if word.isupper() else word.lower() for word in others)])


def _heading(text: str, level: int) -> Heading:
    return Heading(lines_from_text(" ".join(text.split())), level=level)
