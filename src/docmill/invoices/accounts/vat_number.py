"""Finds the supplier's VAT number."""

import re

from docmill.invoices.accounts.numbers import PrintedNumber, choose_number, compact, labelled_matches, matches_anywhere
from docmill.invoices.accounts.parties import party_above, party_beside
from docmill.invoices.model import InvoiceField
from docmill.invoices.text import InvoiceText, Label, Span, after_label

_EU_COUNTRIES = "AT|BE|BG|CY|CZ|DE|DK|EE|EL|ES|FI|FR|HR|HU|IE|IT|LT|LU|LV|MT|NL|PL|PT|RO|SE|SI|SK"
_VAT_NUMBER = re.compile(
    rf"(?:{_EU_COUNTRIES}|GB|NO|CHE)(?<![A-Z\d]{{4}})[ -]?[A-Z]?\d(?:[ .-]?\d){{6,12}}"
    r"(?:[ .]?B ?\d\d| ?MVA|[A-Z]{1,2})?(?![\w-]| \d\d)"
)
_LOCAL_VAT_NUMBER = re.compile(r"[A-Z]{0,3}\d(?:[ .-]?\d){6,14}(?: ?MVA)?(?![\w-])|\d[\dA-Z]{7,14}\b")


def find_vat_number(text: InvoiceText) -> InvoiceField | None:
    labelled = list(labelled_matches(text, ("vat_number",), _LOCAL_VAT_NUMBER))
    labelled += labelled_matches(text, ("vat_number",), _VAT_NUMBER)
    by_party: dict[str | None, list[PrintedNumber]] = {"seller": [], None: [], "buyer": []}
    for span, label in matches_anywhere(text, _VAT_NUMBER, labelled):
        if span.line.text[span.start - 1 : span.start].isalpha():
            continue
        value = compact(span.text)
        label = label or next((each for each in span.line.labels if _is_tax_before(each, span)), None)
        is_valid = _is_valid_vat_number(value)
        if is_valid or label:
            party = party_beside(text, span, label) or party_above(text, span)
            by_party[party].append(PrintedNumber(value, span, label, is_valid))
    buyers = {number.value for number in by_party["buyer"]}
    numbers = by_party["seller"] or [number for number in by_party[None] if number.value not in buyers]
    with_country = [number for number in numbers if number.is_valid is not None]
    field = choose_number(text, with_country or numbers, "VAT number", is_strong_check=False)
    return field._replace(status="doubtful") if field and field.alternatives else field


def _is_tax_before(label: Label, span: Span) -> bool:
    return "vat" in label.term.kinds and after_label(label.line, label.end) == span.start


def _is_valid_vat_number(value: str) -> bool | None:
    if not _VAT_NUMBER.fullmatch(value):
        return None
    from stdnum import vatin

    return vatin.is_valid(value + "MWST" if value.startswith("CHE") else value)
