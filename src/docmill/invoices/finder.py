"""Turns an Extraction into an Invoice: divides its pages into invoices, reads each, and compares its sources."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Context, localcontext

from docmill.extraction.invoice_data import EInvoice
from docmill.extraction.model import Extraction, Page
from docmill.invoices import comparison, heading, line_items
from docmill.invoices.accounts import find_accounts
from docmill.invoices.amounts import find_currency
from docmill.invoices.dates import find_dates
from docmill.invoices.figures import Figures
from docmill.invoices.labels import Labels, load_labels
from docmill.invoices.model import FIELD_NAMES, Invoice
from docmill.invoices.pairs import find_pairs
from docmill.invoices.references import find_reference
from docmill.invoices.text import InvoiceText
from docmill.invoices.totals import Totals

_DECIMAL_CONTEXT = Context(prec=40)  # The caller's own context may round to a few digits.
_SKIPPED_ATTACHMENTS = "The file holds "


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
    warnings = [each for each in extraction.warnings if not (is_only_xml and each.startswith(_SKIPPED_ATTACHMENTS))]
    return warnings + [each.error for each in extraction.e_invoices if each.error]


def _own_invoices(extraction: Extraction, labels: Labels) -> list[Invoice]:
    e_invoices = [each for each in extraction.e_invoices if not each.error]
    if e_invoices and extraction.media_type != "application/pdf":
        # The text of such a file is only its XML once more.
        return [_compared(Invoice(), (), [each], labels) for each in e_invoices]
    parts = _divide(extraction.pages, labels)
    invoices = []
    for text in parts:
        invoice = _read(text)
        number = invoice.fields.get("invoice_number")
        own = [each for each in e_invoices if number and each.values.get("invoice_number") == number.value]
        invoices.append(_compared(invoice, text.pages, e_invoices if len(parts) == 1 else own, labels))
    return invoices


def _divide(pages: Sequence[Page], labels: Labels) -> list[InvoiceText]:
    """A page begins another invoice if it has another number, and both it and the pages before come to a total."""
    whole = InvoiceText(pages, labels)
    numbers: dict[int, str] = {}
    for number in heading.labelled_numbers(whole) if len(pages) > 1 else ():
        numbers.setdefault(number.span.line.page.number, number.span.text)
    if len(set(numbers.values())) <= 1:
        return [whole]
    groups: list[list[Page]] = [[]]
    current = None
    for page in pages:
        own = numbers.get(page.number)
        if own and current and own != current and current not in page.text:
            groups.append([])
            current = own
        current = current or own
        groups[-1].append(page)
    parts: list[list[Page]] = []
    is_complete = False
    for group in groups:
        has_total = _has_total(InvoiceText(group, labels))
        if not parts or (is_complete and has_total):
            parts.append([])
        parts[-1] += group
        is_complete = is_complete or has_total
    return [InvoiceText(part, labels) for part in parts]


def _has_total(text: InvoiceText) -> bool:
    return bool(Figures(text, line_items.find_headers(text)).of("total", "amount_due", "sum"))


def _read(text: InvoiceText) -> Invoice:
    headers = line_items.find_headers(text)
    figures = Figures(text, headers)
    totals = Totals(figures)
    sums = {abs(figure.amount.value) for figure in figures.of("subtotal")[-1:]}
    sums |= {abs(term.value) for term in (totals.net, totals.total and totals.total.amount) if term}
    rows = line_items.find_rows(text, figures, headers, sums)
    rows_sum = line_items.sum_of(rows)
    is_sum = len(rows) > 1 or any(row.amount.span.source == "text" for row in rows)  # OCR may misread twice alike.
    number = heading.find_number(text)
    found = {
        "document_type": heading.find_type(text),
        "invoice_number": heading.number_field(text, number) if number else None,
        "currency": find_currency(text, totals.total.amount.span) if totals.total else None,
        "payment_reference": find_reference(text),
        **find_dates(text, number.span if number else None),
        **totals.fields(rows_sum if is_sum else None),
        **find_accounts(text),
    }
    fields = {name: field for name, field in found.items() if field}
    return Invoice(
        fields=fields,
        line_items=tuple(line_items.line_item(row, adds_up=abs(rows_sum) in sums) for row in rows),
        pairs=find_pairs(text, fields.values(), headers | {row.amount.span.line for row in rows}),
        pages=tuple(page.number for page in text.pages),
    )


def _compared(invoice: Invoice, pages: Sequence[Page], e_invoices: Sequence[EInvoice], labels: Labels) -> Invoice:
    fields = dict(invoice.fields)
    items = invoice.line_items
    if any(page.hidden_words for page in pages):
        uncovered = [comparison.hidden_page(page) if page.hidden_words else page for page in pages]
        comparison.compare_with_hidden(fields, _read(InvoiceText(uncovered, labels)).fields, pages)
    for e_invoice in e_invoices:
        comparison.compare_with_xml(fields, e_invoice)
        has_conflict = any(fields[name].status == "conflict" for name in comparison.AMOUNTS if name in fields)
        if not items or not (has_conflict or items[0].status == "verified"):
            items = comparison.xml_items(e_invoice) or items
    comparison.compare_with_codes(fields, pages)
    return replace(invoice, fields={name: fields[name] for name in FIELD_NAMES if name in fields}, line_items=items)
