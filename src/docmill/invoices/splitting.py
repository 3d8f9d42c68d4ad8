"""Divides the pages of a file that holds several invoices."""

from collections.abc import Sequence

from docmill.extraction.model import Page
from docmill.invoices.amounts.figures import Figures
from docmill.invoices.amounts.line_items import find_headers
from docmill.invoices.invoice_number import labelled_numbers
from docmill.invoices.labels import Labels
from docmill.invoices.text import InvoiceText


def split_invoices(pages: Sequence[Page], labels: Labels) -> list[InvoiceText]:
    """A page begins another invoice if it has another number, and both it and the pages before come to a total."""
    whole = InvoiceText(pages, labels)
    numbers: dict[int, str] = {}
    for number in labelled_numbers(whole) if len(pages) > 1 else ():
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
    return bool(Figures(text, find_headers(text)).of("total", "amount_due", "sum"))
