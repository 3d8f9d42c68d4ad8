"""Reads amounts as they are printed in any of the languages, and writes them as decimals."""

import re
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from docmill.invoices.text import Line, Span

# A colon is a decimal mark in Sweden, if the number cannot be a time of day. OCR may put a space beside it.
_AMOUNT = re.compile(
    r"""(?=\d|[.,]\d)(?<![\d.,/'])(?<!\d[-:])
    (?P<whole>[1-9]\d{0,2}(?:(?P<group>[ .,'])\d{3})(?:(?P=group)\d{3}){0,3}(?!\d)
        | [1-9]\d?(?:,\d\d){1,3},\d{3}(?!\d)
        | \d{1,12}
        | (?=[.,]))
    (?:(?:[.,]|(?<=\d{3}):|(?<=[3-9]\d):|:(?=[6-9])|(?:[,:.]\ |\ [.,])(?=\d\d(?:\ \ |\ ?[a-z]{0,3}$)))
        (?P<fraction>\d\d) | (?P<dash>[,.:]--?))?
    (?![.,/:-]?\d|\ ?%)""",
    re.VERBOSE,
)
_DIGIT = re.compile(r"\d")
_MINUS_BEFORE = re.compile(r"(?:^|[^\w-]|(?<![a-z])[a-z]{2,3})-(?: ?(?:[€$£]|[a-z]{2,3}))? ?$")
# A currency between two numbers may belong to either, and one before a slash is that of a price for each unit.
_CURRENCY_AFTER = re.compile(r" ?(?:[€$£]|(?:kr|kc|zl|sek|nok|dkk|eur|czk|pln)\b)(?!\.? ?-?\d|/)")
_CURRENCY_BEFORE = re.compile(r"(?<!\d)(?<!\d )[€$£] ?$")
_LOST_DECIMAL_MARK = re.compile(r"(?<=  )(\d{1,5}) (\d\d)$")  # OCR often misses a faint point.
_SIGN_REACH = 10  # A minus sign may stand this many characters before its digits, as in "- EUR 5".
_DECIMAL = re.compile(r"[-+]?(?:\d{1,15}\.?\d{0,15}|\.\d{1,15})")
CENT = Decimal("0.01")


class Amount(NamedTuple):
    """A number. It is money if it has decimals or a currency, and otherwise it may as well be a count."""

    value: Decimal
    span: Span
    is_money: bool


def amounts_in(line: Line) -> list[Amount]:
    amounts = []
    folded = _LOST_DECIMAL_MARK.sub(r"\1.\2", line.folded) if line.page.method == "ocr" else line.folded
    first_digit = _DIGIT.search(folded)  # This search is far quicker than that for an amount.
    for match in _AMOUNT.finditer(folded, max(first_digit.start() - 1, 0)) if first_digit else ():
        whole, group, fraction, dash = match.groups()
        start, end = match.span()
        if not fraction and (not whole or folded[end : end + 1].isalpha()):
            continue
        if not whole and folded[start - 1 : start].isalpha() and folded[start - 2 : start] != "rm":
            continue  # The point belongs to an abbreviation, as in "Nr.12".
        value = Decimal(f"{whole.replace(group or ',', '') or 0}.{fraction or '00'}")
        before = folded[max(start - _SIGN_REACH, 0) : start]
        has_minus = ("-" in before and _MINUS_BEFORE.search(before)) or folded[end : end + 2] in ("-", "- ")
        is_bracketed = fraction and before.endswith("(") and folded[end : end + 1] == ")"
        is_money = bool(fraction or dash or _CURRENCY_AFTER.match(folded, end) or _CURRENCY_BEFORE.search(before))
        amounts.append(Amount(-value if has_minus or is_bracketed else value, Span(line, start, end), is_money))
    return amounts


def decimal_text(value: Decimal) -> str:
    """Write an amount with at least two decimals, and never as "-0.00"."""
    in_cents = value.quantize(CENT)
    return f"{(in_cents if in_cents == value else value.normalize()) + 0:f}"


def parse_decimal(text: str) -> Decimal | None:
    """Read a number as XML and payment codes write it."""
    try:
        return Decimal(text) if _DECIMAL.fullmatch(text) else None
    except InvalidOperation:
        return None
