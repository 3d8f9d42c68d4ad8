"""Finds the supplier's bankgiro and plusgiro numbers."""

import re

from docmill.invoices.accounts.numbers import PrintedNumber, choose_number, compact, labelled_matches, passes_luhn
from docmill.invoices.accounts.parties import party_beside
from docmill.invoices.model import InvoiceField
from docmill.invoices.text import InvoiceText

_BANKGIRO = re.compile(r"\d{3,4} ?[- ]? ?\d{4}(?![\d-])")
_PLUSGIRO = re.compile(r"\d(?: {0,2}\d){0,6} ?- ?\d(?!\d)|\d{2,8}(?![\d-])")


def giro_text(name: str, digits: str) -> str:
    """Put the hyphen where a bankgiro or a plusgiro number has it."""
    tail = 4 if name == "bankgiro" else 1
    return f"{digits[:-tail]}-{digits[-tail:]}"


def find_giro(text: InvoiceText, name: str) -> InvoiceField | None:
    """`name` is "bankgiro" or "plusgiro"."""
    pattern = _BANKGIRO if name == "bankgiro" else _PLUSGIRO
    numbers = [
        PrintedNumber(giro_text(name, digits), span, label, passes_luhn(digits))
        for span, label in labelled_matches(text, (name,), pattern)
        if party_beside(text, span, label) != "buyer" and ("-" in span.text or len(label.span.text) > len("pg"))
        for digits in [compact(span.text)]
    ]
    return choose_number(text, numbers, "account", is_strong_check=False)
