"""Finds the reference that a payment must quote, and checks it by the scheme that its label or its form names."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from docmill.invoices.accounts.numbers import compact, is_printed_twice, passes_luhn, with_check_digit
from docmill.invoices.invoice_number import identifier_at
from docmill.invoices.model import InvoiceField
from docmill.invoices.text import InvoiceText, Label, Span

_DIGITS = re.compile(r"\d(?: ?\d){1,26}(?![\w/]|[.,-]\d)")
_CREDITOR_REFERENCE = re.compile(r"RF(?<!\wRF)\d\d(?: ?[A-Z\d]{4}){0,5}(?: ?[A-Z\d]{1,4})?\b")
_BELGIAN = re.compile(r"(?:\+\+\+|\*\*\*) ?(\d{3} ?/ ?\d{4} ?/ ?\d{5}) ?(?:\+\+\+|\*\*\*)")
_DANISH_SLIP = re.compile(r"\+ ?7[15] ?< ?(\d(?: ?\d){14,15}) ?\+ ?\d{7,8}")
_SWEDISH_SLIP = re.compile(r"# *(\d{2,25}) *# +\d+ +\d\d +\d *>")
_SWISS_DIGITS = 27
_MIN_CHECKED_DIGITS = 4
_MIN_POSSIBLE_DIGITS = 4  # After a label such as "Reference", a shorter number is hardly a payment's.
_LONG_NUMBER = re.compile(r"\d{6,27}")


class _Reference(NamedTuple):
    """A reference on the page, with the check of its scheme if it has one."""

    value: str
    span: Span
    label: Label | None
    check: Callable[[str], bool] | None
    is_strong_check: bool = False


def find_reference(text: InvoiceText) -> InvoiceField | None:
    references = [*_labelled(text), *_by_form(text)] or list(_possible(text))
    if not references:
        return None
    passing = [each for each in references if each.check and each.check(each.value)]
    best = (passing or references)[0]
    field = best.span.field(best.value, best.label.span if best.label else None)
    if not passing and best.span.source == "ocr" and (copy := _better_copy(text, best)):
        reason = "It is printed twice, and OCR read the two differently."
        alternatives = (best.span.alternative(best.value),)
        return copy.field(copy.text)._replace(status="doubtful", reason=reason, alternatives=alternatives)
    if not passing and best.check:
        return field._replace(status="doubtful", reason="Its check digit is wrong.")
    others = {
        each.value: each.span.alternative(each.value)
        for each in passing or references
        if not is_same_reference(each.value, best.value)
    }
    if others:
        reason = "The invoice has more than one reference."
        return field._replace(status="doubtful", reason=reason, alternatives=tuple(others.values()))
    if not passing:
        return field
    return with_check_digit(field, lambda: best.is_strong_check or is_printed_twice(text, best.value))


def is_same_reference(one: str, other: str) -> bool:
    """A national reference may be padded with zeros, or be wrapped in a creditor reference."""
    return len({re.sub(r"^(?:RF\d\d)?0*", "", compact(each)) for each in (one, other)}) == 1


def _labelled(text: InvoiceText) -> Iterator[_Reference]:
    for kind, check in _CHECKS_BY_KIND.items():
        for label in text.labels(kind):
            if reference := _read(text, label, check):
                yield reference


def _possible(text: InvoiceText) -> Iterator[_Reference]:
    """A bare "Reference" is as often a person or an order, and on a receipt it is the card terminal's."""
    if not text.labels("iban", "bank_account", "bankgiro", "plusgiro"):
        return
    for label in text.labels("possible_payment_reference"):
        reference = _read(text, label, None)
        is_alone = label.begins_cell or " " in label.span.text
        if reference and is_alone and sum(map(str.isdigit, reference.value)) >= _MIN_POSSIBLE_DIGITS:
            yield reference


def _read(text: InvoiceText, label: Label, check: Callable[[str], bool] | None) -> _Reference | None:
    for place in text.places(label):
        line = place.line
        if match := _CREDITOR_REFERENCE.match(line.text, place.start):
            return _Reference(compact(match[0]), Span(line, *match.span()), label, _is_creditor_reference, True)
        span = identifier_at(text, line, place.start)
        if match := _DIGITS.match(line.text, place.start):
            value = compact(match[0])
            scheme = _is_swiss_reference if len(value) == _SWISS_DIGITS else check
            is_checked = len(value) >= _MIN_CHECKED_DIGITS
            return _Reference(value, Span(line, *match.span()), label, scheme if is_checked else None)
        if span and (check is None or span.text.isalnum()):
            return _Reference(span.text, span, label, check)
    return None


def _by_form(text: InvoiceText) -> Iterator[_Reference]:
    """Yield the references that need no label: creditor references, and those in a payment slip's code line."""
    for marks, pattern, check, is_strong in _FORMS:
        if any(mark in page.text for page in text.pages for mark in marks):
            for line in text.lines:
                for match in pattern.finditer(line.text):
                    span = Span(line, *match.span(match.lastindex or 0))
                    if check(compact(span.text)) or pattern is not _CREDITOR_REFERENCE:
                        yield _Reference(compact(span.text), span, None, check, is_strong)


def _better_copy(text: InvoiceText, misread: _Reference) -> Span | None:
    """Find the same number once more, with one character read otherwise, and with more in its favour."""
    for line in text.lines:
        for match in _LONG_NUMBER.finditer(line.text):
            span = Span(line, *match.span())
            if len(match[0]) == len(misread.value) and sum(map(str.__ne__, match[0], misread.value)) == 1:
                is_clearer = misread.span.is_doubtful and not span.is_doubtful
                if (misread.check and misread.check(match[0])) or is_clearer:
                    return span
    return None


# The libraries for these checks take longer to load than an invoice takes to read.
def _is_creditor_reference(value: str) -> bool:
    from stdnum import iso11649

    return iso11649.is_valid(value)


def _is_swiss_reference(value: str) -> bool:
    from stdnum.ch import esr

    return esr.is_valid(value)


def _is_belgian_reference(value: str) -> bool:
    return (int(value[:-2]) % 97 or 97) == int(value[-2:])


def _is_kid(value: str) -> bool:
    from docmill.extraction.doubts.check_digits import is_valid_kid

    return value.isdecimal() and is_valid_kid(value)


def _is_finnish_reference(value: str) -> bool:
    from docmill.extraction.doubts.check_digits import has_finnish_check_digit

    return value.isdecimal() and has_finnish_check_digit(value)


_CHECKS_BY_KIND: dict[str, Callable[[str], bool] | None] = {
    "ocr_reference": passes_luhn,
    "kid_reference": _is_kid,
    "finnish_reference": _is_finnish_reference,
    "payment_reference": None,
}
# Each form has a text without which no line need be searched, a pattern, a check, and whether that has two digits.
_FORMS: tuple[tuple[tuple[str, ...], re.Pattern[str], Callable[[str], bool], bool], ...] = (
    (("RF",), _CREDITOR_REFERENCE, _is_creditor_reference, True),
    (("+++", "***"), _BELGIAN, _is_belgian_reference, True),
    (("<",), _DANISH_SLIP, passes_luhn, False),
    ((">",), _SWEDISH_SLIP, passes_luhn, False),
)
