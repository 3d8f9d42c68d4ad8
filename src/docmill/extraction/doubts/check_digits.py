"""Verifies the check digits of account numbers, payment references, and the numbers of firms and goods.

A number is checked only if its form or its label says what it is. One in ten of all others would pass by chance.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from stdnum import ean, iban, iso11649, luhn
from stdnum.eu import vat
from stdnum.exceptions import InvalidChecksum, ValidationError
from stdnum.iso7064 import mod_97_10
from stdnum.no import orgnr


class Check(NamedTuple):
    """The outcome for the number from `start` to `end` in the text."""

    start: int
    end: int
    passed: bool
    is_required: bool  # Whether every real number that looks like this passes.


class _Scheme(NamedTuple):
    """A kind of number. The pattern's first group is the number."""

    pattern: str
    is_valid: Callable[[str], bool]
    is_required: bool


def has_finnish_check_digit(reference: str) -> bool:
    """A Finnish reference's digits are weighted 7, 3 and 1 from the right, and its check digit 1."""
    total = sum(int(digit) * (7, 3, 1)[index % 3] for index, digit in enumerate(reversed(reference[:-1])))
    return (total + int(reference[-1])) % 10 == 0


def is_valid_kid(reference: str) -> bool:
    """A Norwegian payee chooses between modulus 10 and modulus 11."""
    total = sum(int(digit) * (2 + index % 6) for index, digit in enumerate(reversed(reference[:-1])))
    return luhn.is_valid(reference) or (total + int(reference[-1])) % 11 == 0


def _after(label: str, number: str) -> str:
    return rf"(?i:\b(?:{label}))[^\d\n]{{0,12}}? *({number})(?![.,/-]?\d)"


_SCHEMES = (
    _Scheme(r"\b(RF\d\d(?: ?\d){1,21})\b", iso11649.is_valid, True),
    _Scheme(_after(r"bankgiro|bg\b", r"\d{3,4}-\d{4}"), luhn.is_valid, True),
    _Scheme(_after(r"plusgiro|postgiro|pg\b", r"\d(?: ?\d){0,6}-\d"), luhn.is_valid, True),
    _Scheme(_after(r"org", r"\d{6}-\d{4}"), luhn.is_valid, True),
    _Scheme(_after(r"ocr", r"\d{4,25}"), luhn.is_valid, True),
    _Scheme(_after(r"kid\b", r"\d{4,25}"), is_valid_kid, False),
    _Scheme(_after(r"viite", r"\d(?: ?\d){3,19}"), has_finnish_check_digit, False),
    _Scheme(_after(r"org", r"[89]\d\d ?\d{3} ?\d{3}"), orgnr.is_valid, False),
    _Scheme(r"(?<![\w-])(\d{6}-\d{4})(?![\w-])", luhn.is_valid, False),  # A Swedish firm's or person's number.
    _Scheme(r"(?<![\w-])(\d{13})(?![\w-])", ean.is_valid, False),
)
_VAT_NUMBER = re.compile(r"\b[A-Z]{2} ?U?\d{8,12}(?:B\d\d)?\b")
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: {0,2}[A-Z\d]){11,30}\b")


def verify_check_digits(text: str) -> Iterator[Check]:
    """Yield the outcome for each number of a known kind."""
    for scheme in _SCHEMES:
        for match in re.finditer(scheme.pattern, text, re.ASCII):
            yield Check(*match.span(1), scheme.is_valid(re.sub("[ -]", "", match[1])), scheme.is_required)
    for match in _VAT_NUMBER.finditer(text):
        try:
            vat.validate(match[0])
        except InvalidChecksum:
            yield Check(*match.span(), passed=False, is_required=False)
        except ValidationError:
            continue  # It is some other number with two letters before it.
        else:
            yield Check(*match.span(), passed=True, is_required=False)
    for match in _IBAN.finditer(text):
        yield from _verify_iban(match)


def _verify_iban(match: re.Match[str]) -> Iterator[Check]:
    """The match may run on into a BIC or another number, so the IBAN can end with any of its words."""
    ends = [word.end() for word in re.finditer(r"\S+", match[0])]
    if end := next((end for end in ends if iban.is_valid(match[0][:end], check_country=False)), None):
        yield Check(match.start(), match.start() + end, passed=True, is_required=True)
        return
    line_start = match.string.rfind("\n", 0, match.start()) + 1
    is_labelled = "IBAN" in match.string[line_start : match.start()].upper()
    if is_labelled or any(_has_iban_form(match[0][:end]) for end in ends):
        yield Check(*match.span(), passed=False, is_required=True)


def _has_iban_form(text: str) -> bool:
    """Tell whether it would be valid with other check digits, so that it has its country's length and form."""
    compact = iban.compact(text)
    check_digits = mod_97_10.calc_check_digits(compact[4:] + compact[:2])
    return iban.is_valid(compact[:2] + check_digits + compact[4:], check_country=False)
