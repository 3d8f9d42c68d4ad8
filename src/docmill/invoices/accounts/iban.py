"""Finds the supplier's IBAN."""

import re
from collections.abc import Iterator
from functools import lru_cache

from docmill.invoices.accounts.numbers import PrintedNumber, choose_number, compact, labelled_matches, matches_anywhere
from docmill.invoices.accounts.parties import party_above, party_beside
from docmill.invoices.model import InvoiceField
from docmill.invoices.text import InvoiceText, Label, Span

_IBAN = re.compile(r"[A-Z]{2}(?<![A-Z\d]{3}) ?[\dO]{2}(?:(?: {0,2}|[.-])[A-Z\d]){11,32}")
_LABELLED_IBAN = re.compile(r"[A-Za-z]{2} ?[\dO]{2}(?:(?: {0,2}|[.-])[A-Za-z\d]){11,32}")
_POLISH_ACCOUNT = re.compile(r"\d\d(?: ?\d{4}){6}(?!\d)")
_GROUPED_POLISH_ACCOUNT = re.compile(r"(?<!\w)\d\d(?: \d{4}){6}(?! ?\d)")
_GROUPED_POLISH_LENGTH = 32
_LETTERS_LIKE_DIGITS = str.maketrans("OQDILSBZ", "00011582")
_DIRECT_DEBIT_LINES = 2
_MAX_LABEL_WORDS = 3
_CACHED_NUMBERS = 1000


def is_valid_iban(value: str) -> bool:
    from stdnum import iban

    return _iban_length(value[:2]) == len(value) and iban.is_valid(value, check_country=False)


@lru_cache(_CACHED_NUMBERS)
def _iban_length(country: str) -> int:
    """Return the length of a country's IBANs, or 0 if it has none."""
    from stdnum import numdb

    structure = numdb.get("iban").info(country)[0][1].get("bban", "")
    return sum(map(int, re.findall(r"\d+", structure)), len("CCdd")) if structure else 0


def find_iban(text: InvoiceText) -> InvoiceField | None:
    labelled = list(labelled_matches(text, ("iban", "bank_account"), _LABELLED_IBAN))
    numbers = [number for match in matches_anywhere(text, _IBAN, labelled) if (number := _read_iban(*match))]
    numbers += _polish_accounts(text)
    buyers = {number.value for number in numbers if party_beside(text, number.span, number.label) == "buyer"}
    numbers = [number for number in numbers if number.value not in buyers]
    certain = [number for number in numbers if buyers or not _may_be_buyers(text, number)]
    field = choose_number(text, certain or numbers, "account", is_strong_check=True)
    if field and not certain:
        return field._replace(status="doubtful", reason="It may be the buyer's account, by the words around it.")
    return field


def _polish_accounts(text: InvoiceText) -> Iterator[PrintedNumber]:
    """At home, Poles leave out only the country's code. With no label, the digits must be grouped as an IBAN's are."""
    labels: dict[Span, Label | None] = dict(labelled_matches(text, ("iban", "bank_account"), _POLISH_ACCOUNT))
    if any(label.term.languages == {"pol"} for label in text.labels("issue_date", "amount_due", "seller")):
        for line, start in text.search(_GROUPED_POLISH_ACCOUNT):
            labels.setdefault(Span(line, start, start + _GROUPED_POLISH_LENGTH), None)
    for span, label in labels.items():
        if is_valid_iban(value := "PL" + compact(span.text)):
            yield PrintedNumber(value, span, label, True)


def _read_iban(span: Span, label: Label | None) -> PrintedNumber | None:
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
            return PrintedNumber(value, exact, label, True)
        corrected = value[:2] + value[2:].translate(_LETTERS_LIKE_DIGITS)
        if exact.source == "ocr" and is_valid_iban(corrected):
            return PrintedNumber(corrected, exact, label, True, is_corrected=True)
        return PrintedNumber(value, exact, label, False) if is_labelled else None
    digits = re.match(r"[^ ]+(?: ?\d[^ ]*)*", span.text)
    cut = Span(span.line, span.start, span.start + digits.end()) if digits else span
    return PrintedNumber(compact(cut.text), cut, label, False) if is_labelled else None


def _may_be_buyers(text: InvoiceText, number: PrintedNumber) -> bool:
    if party_beside(text, number.span, number.label) == "seller":
        return False
    line = number.span.line
    near = [line, *text.preceding(line, _DIRECT_DEBIT_LINES)]
    if line.cell_at(number.span.start).text.count(" ") - number.span.text.count(" ") > _MAX_LABEL_WORDS:
        near += text.following(line, 1)  # It is in a sentence, which may go on.
    return any(each.has("direct_debit") for each in near) or party_above(text, number.span) == "buyer"
