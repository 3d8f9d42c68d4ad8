"""Finds what a document calls itself."""

import re

from docmill.invoices.model import InvoiceField
from docmill.invoices.text import InvoiceText

TITLES = ("credit_note", "invoice", "receipt")
_AMOUNT_AT_END = re.compile(r"(?<![\d.])\d+[.,]\d\d\D{0,4}$")
TITLE_LINES = 45  # A title is this near the top.
_MAX_TITLE_WORDS = 8


def find_type(text: InvoiceText) -> InvoiceField | None:
    """A title begins a short cell. A credit note often has the labels of an invoice too, so its title wins."""
    with_number = [
        (label, text.known.kinds_of_start(label.line.folded[label.start : label.end]))
        for label in text.labels("invoice_number", "possible_invoice_number")
    ]
    for kind in TITLES:
        for label in (*text.labels(kind), *(label for label, kinds in with_number if kind in kinds)):
            cell = label.line.cell_at(label.start)
            is_title = label.line.index < TITLE_LINES and len(cell.text.split()) <= _MAX_TITLE_WORDS
            is_row = kind == "credit_note" and label.line.index > 0 and _AMOUNT_AT_END.search(label.line.text)
            if is_title and not is_row and (label.begins_cell or label.span.text.isupper()):
                return label.span.field(kind)
    return None
