"""Turns an Extraction into an Invoice: reads the fields of each invoice in it, and compares its sources."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Context, localcontext

from docmill.extraction.invoice_data import EInvoice
from docmill.extraction.model import SKIPPED_ATTACHMENTS_WARNING, Extraction, Page
from docmill.invoices.accounts.giro import find_giro
from docmill.invoices.accounts.iban import find_iban
from docmill.invoices.accounts.references import find_reference
from docmill.invoices.accounts.vat_number import find_vat_number
from docmill.invoices.amounts.currency import find_currency
from docmill.invoices.amounts.figures import Figures
from docmill.invoices.amounts.line_items import find_headers, find_rows, line_item, sum_of
from docmill.invoices.amounts.totals import Totals
from docmill.invoices.comparison import AMOUNTS, compare_with_codes, compare_with_xml, xml_items
from docmill.invoices.dates.fields import find_dates
from docmill.invoices.document_type import find_type
from docmill.invoices.hidden_text import compare_with_hidden, hidden_page
from docmill.invoices.invoice_number import find_number
from docmill.invoices.labels import Labels, load_labels
from docmill.invoices.model import FIELD_NAMES, Invoice
from docmill.invoices.pairs import find_pairs
from docmill.invoices.splitting import split_invoices
from docmill.invoices.text import InvoiceText

_DECIMAL_CONTEXT = Context(prec=40)  # The caller's own context may round to a few digits.


def find_invoice(extraction: Extraction, labels: Labels | None = None) -> Invoice:
    """Find the fields in a file that was extracted with `invoice_options`. The file is not read again."""
    labels = labels or load_labels()
    with localcontext(_DECIMAL_CONTEXT):
        first, *others = _own_invoices(extraction, labels)
    is_cover = bool(extraction.children) and "total" not in first.fields
    if is_cover:  # A mail's own date and numbers are not those of the invoices that it carries.
        first = Invoice(pages=first.pages, warnings=first.warnings)
    warnings = [*_extraction_warnings(extraction), *first.warnings]
    if others:
        warnings.append(f"The file holds {len(others) + 1} invoices. The others are among its children.")
    if not first.fields and not extraction.children and not extraction.error:
        warnings.append("No field of an invoice was found.")
    children = [replace(other, path=extraction.path) for other in others]
    children += [find_invoice(child, labels) for child in extraction.children]
    return replace(
        first, warnings=tuple(warnings), children=tuple(children), path=extraction.path, error=extraction.error
    )


def _extraction_warnings(extraction: Extraction) -> list[str]:
    """An invoice's own XML counts as an attachment that was skipped, although its values were read."""
    is_only_xml = len(extraction.skipped_attachments) == sum(not each.error for each in extraction.e_invoices)
    warnings = [
        each for each in extraction.warnings if not (is_only_xml and each.startswith(SKIPPED_ATTACHMENTS_WARNING))
    ]
    return warnings + [each.error for each in extraction.e_invoices if each.error]


def _own_invoices(extraction: Extraction, labels: Labels) -> list[Invoice]:
    e_invoices = [each for each in extraction.e_invoices if not each.error]
    if e_invoices and extraction.media_type != "application/pdf":
        # The text of such a file is only its XML once more.
        return [_compared(Invoice(), (), [each], labels) for each in e_invoices]
    parts = split_invoices(extraction.pages, labels)
    invoices = []
    for text in parts:
        invoice = _read(text)
        number = invoice.fields.get("invoice_number")
        own = [each for each in e_invoices if number and each.values.get("invoice_number") == number.value]
        invoices.append(_compared(invoice, text.pages, e_invoices if len(parts) == 1 else own, labels))
    return invoices


def _read(text: InvoiceText) -> Invoice:
    headers = find_headers(text)
    figures = Figures(text, headers)
    totals = Totals(figures)
    sums = totals.possible_item_sums()
    rows = find_rows(text, figures, headers, sums)
    rows_sum = sum_of(rows)
    is_sum = len(rows) > 1 or any(row.amount.span.source == "text" for row in rows)  # OCR may misread twice alike.
    document_type = find_type(text)
    is_credit_note = document_type is not None and document_type.value == "credit_note"
    number_span, number = find_number(text, is_credit_note=is_credit_note)
    found = {
        "document_type": document_type,
        "invoice_number": number,
        "currency": find_currency(text, totals.total.amount.span) if totals.total else None,
        "payment_reference": find_reference(text),
        **find_dates(text, number_span, is_credit_note=is_credit_note),
        **totals.fields(rows_sum if is_sum else None),
        "iban": find_iban(text),
        "bankgiro": find_giro(text, "bankgiro"),
        "plusgiro": find_giro(text, "plusgiro"),
        "supplier_vat_number": find_vat_number(text),
    }
    fields = {name: field for name, field in found.items() if field}
    return Invoice(
        fields=fields,
        line_items=tuple(line_item(row, adds_up=abs(rows_sum) in sums) for row in rows),
        pairs=find_pairs(text, fields.values(), headers | {row.amount.span.line for row in rows}),
        pages=tuple(page.number for page in text.pages),
    )


def _compared(invoice: Invoice, pages: Sequence[Page], e_invoices: Sequence[EInvoice], labels: Labels) -> Invoice:
    fields = dict(invoice.fields)
    items = invoice.line_items
    if any(page.hidden_words for page in pages):
        uncovered = [hidden_page(page) if page.hidden_words else page for page in pages]
        compare_with_hidden(fields, _read(InvoiceText(uncovered, labels)).fields, pages)
    for e_invoice in e_invoices:
        compare_with_xml(fields, e_invoice)
        has_conflict = any(fields[name].status == "conflict" for name in AMOUNTS if name in fields)
        if not items or not (has_conflict or items[0].status == "verified"):
            items = xml_items(e_invoice) or items
    compare_with_codes(fields, pages)
    return replace(invoice, fields={name: fields[name] for name in FIELD_NAMES if name in fields}, line_items=items)
