"""Finds the supplier's IBAN, bankgiro, plusgiro and VAT number.

python-stdnum is imported where it is used, because it takes longer to load than an invoice takes to read.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from docmill.invoices.model import InvoiceField
from docmill.invoices.parties import party_above, party_beside
from docmill.invoices.text import InvoiceText, Label, Span, after_label

_COUNTRY_AND_DIGITS = re.compile(r"[A-Z][A-Z](?=E?[ -]?[A-Z]?\d)")
_IBAN = re.compile(r"[A-Z]{2}(?<![A-Z\d]{3}) ?[\dO]{2}(?:(?: {0,2}|[.-])[A-Z\d]){11,32}")
_LABELLED_IBAN = re.compile(r"[A-Za-z]{2} ?[\dO]{2}(?:(?: {0,2}|[.-])[A-Za-z\d]){11,32}")
_POLISH_ACCOUNT = re.compile(r"\d\d(?: ?\d{4}){6}(?!\d)")
_LETTERS_LIKE_DIGITS = str.maketrans("OQDILSBZ", "00011582")
_BANKGIRO = re.compile(r"\d{3,4} ?[- ]? ?\d{4}(?![\d-])")
_PLUSGIRO = re.compile(r"\d(?: {0,2}\d){0,6} ?- ?\d(?!\d)|\d{2,8}(?![\d-])")
_EU_COUNTRIES = "AT|BE|BG|CY|CZ|DE|DK|EE|EL|ES|FI|FR|HR|HU|IE|IT|LT|LU|LV|MT|NL|PL|PT|RO|SE|SI|SK"
_VAT_NUMBER = re.compile(
    rf"(?:{_EU_COUNTRIES}|GB|NO|CHE)(?<![A-Z\d]{{4}})[ -]?[A-Z]?\d(?:[ .-]?\d){{6,12}}"
    r"(?:[ .]?B ?\d\d| ?MVA|[A-Z]{1,2})?(?![\w-]| \d\d)"
)
_LOCAL_VAT_NUMBER = re.compile(r"[A-Z]{0,3}\d(?:[ .-]?\d){6,14}(?: ?MVA)?(?![\w-])|\d[\dA-Z]{7,14}\b")
_DIRECT_DEBIT_LINES = 2
_MAX_LABEL_WORDS = 3
_NOT_ALPHANUMERIC = re.compile(r"[\W_]")
_CACHED_NUMBERS = 1000


class _Number(NamedTuple):
    """A number on the page. `is_valid` is None if it has no check digit that is known."""

    value: str
    span: Span
    label: Label | None
    is_valid: bool | None
    is_corrected: bool = False


def compact(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", text).upper()


def find_accounts(text: InvoiceText) -> dict[str, InvoiceField]:
    fields = {
        "iban": _iban_field(text),
        "bankgiro": _giro_field(text, "bankgiro", _BANKGIRO),
        "plusgiro": _giro_field(text, "plusgiro", _PLUSGIRO),
        "supplier_vat_number": _vat_number_field(text),
    }
    return {name: field for name, field in fields.items() if field}


def giro_text(name: str, digits: str) -> str:
    """Put the hyphen where a bankgiro or a plusgiro number has it."""
    tail = 4 if name == "bankgiro" else 1
    return f"{digits[:-tail]}-{digits[-tail:]}"


def is_valid_iban(value: str) -> bool:
    from stdnum import iban

    return _iban_length(value[:2]) == len(value) and iban.is_valid(value, check_country=False)


def passes_luhn(digits: str) -> bool:
    from stdnum import luhn

    return luhn.is_valid(digits)


@lru_cache(_CACHED_NUMBERS)
def _iban_length(country: str) -> int:
    """Return the length of a country's IBANs, or 0 if it has none."""
    from stdnum import numdb

    structure = numdb.get("iban").info(country)[0][1].get("bban", "")
    return sum(map(int, re.findall(r"\d+", structure)), len("CCdd")) if structure else 0


def _matches(text: InvoiceText, kinds: tuple[str, ...], pattern: re.Pattern[str]) -> Iterator[tuple[Span, Label]]:
    for label in text.labels(*kinds):
        for place in text.places(label):
            if match := pattern.match(place.line.text, place.start):
                yield Span(place.line, *match.span()), label
                break


def _matches_anywhere(
    text: InvoiceText, pattern: re.Pattern[str], labelled: list[tuple[Span, Label]]
) -> list[tuple[Span, Label | None]]:
    """Return the labelled matches and all others, in reading order."""
    found: dict[tuple[int, int], tuple[Span, Label | None]] = {}
    for line, start in text.search(_COUNTRY_AND_DIGITS):
        if match := pattern.match(line.text, start):
            found[line.index, match.start()] = (Span(line, *match.span()), None)
    found.update(((span.line.index, span.start), (span, label)) for span, label in labelled)
    return [found[place] for place in sorted(found)]


def _iban_field(text: InvoiceText) -> InvoiceField | None:
    labelled = list(_matches(text, ("iban", "bank_account"), _LABELLED_IBAN))
    numbers = [number for match in _matches_anywhere(text, _IBAN, labelled) if (number := _read_iban(*match))]
    for span, label in _matches(text, ("iban", "bank_account"), _POLISH_ACCOUNT):
        if is_valid_iban(value := "PL" + compact(span.text)):  # At home, Poles leave out only the country's code.
            numbers.append(_Number(value, span, label, True))
    buyers = {number.value for number in numbers if party_beside(text, number.span, number.label) == "buyer"}
    numbers = [number for number in numbers if number.value not in buyers]
    certain = [number for number in numbers if buyers or not _may_be_buyers(text, number)]
    field = _choose(text, certain or numbers, "account", is_strong_check=True)
    if field and not certain:
        return field._replace(status="doubtful", reason="It may be the buyer's account, by the words around it.")
    return field


def _read_iban(span: Span, label: Label | None) -> _Number | None:
    """The match may run on into a BIC, so the country's length decides where the IBAN ends."""
    characters = compact(span.text)
    length = _iban_length(characters[:2])
    if not length or sum(map(str.isdigit, characters[:length])) < length / 2:
        return None
    is_labelled = label is not None and "iban" in label.term.kinds
    ends = [span.start + index + 1 for index, character in enumerate(span.text) if character.isalnum()]
    if len(ends) >= length and not span.line.text[ends[length - 1] :][:1].isdigit():
        value = characters[:length]
        exact = Span(span.line, span.start, ends[length - 1])
        if is_valid_iban(value):
            return _Number(value, exact, label, True)
        corrected = value[:2] + value[2:].translate(_LETTERS_LIKE_DIGITS)
        if exact.source == "ocr" and is_valid_iban(corrected):
            return _Number(corrected, exact, label, True, is_corrected=True)
        return _Number(value, exact, label, False) if is_labelled else None
    digits = re.match(r"[^ ]+(?: ?\d[^ ]*)*", span.text)
    cut = Span(span.line, span.start, span.start + digits.end()) if digits else span
    return _Number(compact(cut.text), cut, label, False) if is_labelled else None


def _may_be_buyers(text: InvoiceText, number: _Number) -> bool:
    if party_beside(text, number.span, number.label) == "seller":
        return False
    line = number.span.line
    near = [line, *text.preceding(line, _DIRECT_DEBIT_LINES)]
    if line.cell_at(number.span.start).text.count(" ") - number.span.text.count(" ") > _MAX_LABEL_WORDS:
        near += text.following(line, 1)  # It is in a sentence, which may go on.
    return any(each.has("direct_debit") for each in near) or party_above(text, number.span) == "buyer"


def _giro_field(text: InvoiceText, name: str, pattern: re.Pattern[str]) -> InvoiceField | None:
    numbers = [
        _Number(giro_text(name, digits), span, label, passes_luhn(digits))
        for span, label in _matches(text, (name,), pattern)
        if party_beside(text, span, label) != "buyer" and ("-" in span.text or len(label.span.text) > len("pg"))
        for digits in [compact(span.text)]
    ]
    return _choose(text, numbers, "account", is_strong_check=False)


def _vat_number_field(text: InvoiceText) -> InvoiceField | None:
    labelled = list(_matches(text, ("vat_number",), _LOCAL_VAT_NUMBER))
    labelled += _matches(text, ("vat_number",), _VAT_NUMBER)
    by_party: dict[str | None, list[_Number]] = {"seller": [], None: [], "buyer": []}
    for span, label in _matches_anywhere(text, _VAT_NUMBER, labelled):
        if span.line.text[span.start - 1 : span.start].isalpha():
            continue
        value = compact(span.text)
        label = label or next((each for each in span.line.labels if _is_tax_before(each, span)), None)
        is_valid = _is_valid_vat_number(value)
        if is_valid or label:
            party = party_beside(text, span, label) or party_above(text, span)
            by_party[party].append(_Number(value, span, label, is_valid))
    buyers = {number.value for number in by_party["buyer"]}
    numbers = by_party["seller"] or [number for number in by_party[None] if number.value not in buyers]
    with_country = [number for number in numbers if number.is_valid is not None]
    field = _choose(text, with_country or numbers, "VAT number", is_strong_check=False)
    return field._replace(status="doubtful") if field and field.alternatives else field


def _is_tax_before(label: Label, span: Span) -> bool:
    return "vat" in label.term.kinds and after_label(label.line, label.end) == span.start


def _is_valid_vat_number(value: str) -> bool | None:
    if not _VAT_NUMBER.fullmatch(value):
        return None
    from stdnum import vatin

    return vatin.is_valid(value + "MWST" if value.startswith("CHE") else value)


def _choose(text: InvoiceText, numbers: list[_Number], noun: str, *, is_strong_check: bool) -> InvoiceField | None:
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
