"""What accounts, tax numbers and references share: finding them, and what their check digits prove."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from docmill.invoices.model import InvoiceField
from docmill.invoices.text import InvoiceText, Label, Span

_COUNTRY_AND_DIGITS = re.compile(r"[A-Z][A-Z](?=E?[ -]?[A-Z]?\d)")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]")


class PrintedNumber(NamedTuple):
    """A number on the page. `is_valid` is None if it has no check digit that is known."""

    value: str
    span: Span
    label: Label | None
    is_valid: bool | None
    is_corrected: bool = False


def compact(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", text).upper()


def passes_luhn(digits: str) -> bool:
    from stdnum import luhn

    return luhn.is_valid(digits)


def labelled_matches(
    text: InvoiceText, kinds: tuple[str, ...], pattern: re.Pattern[str]
) -> Iterator[tuple[Span, Label]]:
    for label in text.labels(*kinds):
        for place in text.places(label):
            if match := pattern.match(place.line.text, place.start):
                yield Span(place.line, *match.span()), label
                break


def matches_anywhere(
    text: InvoiceText, pattern: re.Pattern[str], labelled: list[tuple[Span, Label]]
) -> list[tuple[Span, Label | None]]:
    """Return the labelled matches and all others, in reading order."""
    found: dict[tuple[int, int], tuple[Span, Label | None]] = {}
    for line, start in text.search(_COUNTRY_AND_DIGITS):
        if match := pattern.match(line.text, start):
            found[line.index, match.start()] = (Span(line, *match.span()), None)
    found.update(((span.line.index, span.start), (span, label)) for span, label in labelled)
    return [found[place] for place in sorted(found)]


def choose_number(
    text: InvoiceText, numbers: list[PrintedNumber], noun: str, *, is_strong_check: bool
) -> InvoiceField | None:
    """Take the first number whose check digits pass, or else the first of all."""
    if not numbers:
        return None
    best = next((number for number in numbers if number.is_valid), numbers[0])
    field = best.span.field(best.value, best.label.span if best.label else None)
    others = {number.value: number.span.alternative(number.value) for number in numbers if number.value != best.value}
    if best.is_valid is False:
        return field._replace(status="doubtful", reason="Its check digits are wrong.", alternatives=(*others.values(),))
    if others:
        return field._replace(reason=f"The invoice has more than one such {noun}.", alternatives=(*others.values(),))
    if best.is_corrected:
        return field._replace(status="doubtful", reason="Its check digits pass only with digits for OCR's letters.")
    if best.is_valid is None:
        return field
    return with_check_digit(field, lambda: is_strong_check or is_printed_twice(text, best.value))


def is_printed_twice(text: InvoiceText, value: str) -> bool:
    pattern = re.compile(rf"(?<!\d){'[ -]?'.join(compact(value))}(?!\d)")
    return sum(len(pattern.findall(page.text)) for page in text.pages) > 1


def with_check_digit(field: InvoiceField, has_more_evidence: Callable[[], bool]) -> InvoiceField:
    """One misreading in ten passes a single check digit, so a number from OCR needs more than that."""
    if field.source != "ocr" or has_more_evidence():
        return field._replace(status="verified", reason="Its check digits are right.")
    if field.status == "doubtful":
        return field
    return field._replace(reason="Its check digit is right, but so is that of one misreading in ten.")
