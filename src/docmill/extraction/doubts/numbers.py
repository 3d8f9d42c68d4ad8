"""Finds the numbers in a page's text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

# A hyphen is a minus sign unless it joins the number to what stands before it.
_SIGN = r"(?:(?<![\w-])-)?"
_SPACED_AMOUNT = r"\d{1,3}(?: \d{3})+[.,]\d\d(?![.,:/-]?\d)"
_NUMBER = re.compile(rf"{_SIGN}(?:{_SPACED_AMOUNT}|\d+(?:[.,:/'-]\d+)*)", re.ASCII)
# The mark between the thousands is never the decimal mark.
_GROUPED = r"\d{1,3}(?:(?:[ ']\d{3}){1,3}|(?:\.\d{3}){1,3}(?=,)|(?:,\d{3}){1,3}(?=\.))"
_AMOUNT = re.compile(rf"-?(?:\d{{1,12}}|{_GROUPED})[.,]\d\d")
_CURRENCY = re.compile(r"(?:[$€£]|\b(?:CHF|CZK|DKK|EUR|GBP|ISK|NOK|PLN|SEK|USD|RM|[Kk][Rr]\.?)) {0,3}$")
_MAX_CURRENCY_LENGTH = 7  # With the character before it, and the spaces after it.


@dataclass(frozen=True, eq=False)
class Number:
    """A run of digits with its separators and its sign, such as an amount, a date or an account number."""

    text: str
    start: int  # The offset in the page's text.
    line: int  # Blank lines are not counted.
    before: str  # The rest of the line, on each side.
    after: str
    confidence: float  # That of its weakest character.

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @cached_property
    def is_amount(self) -> bool:
        """Whether it is written as money is, with two decimals."""
        return _AMOUNT.fullmatch(self.text) is not None and not self.is_percentage

    @property
    def is_percentage(self) -> bool:
        return self.after.startswith(("%", " %"))

    @property
    def follows_currency(self) -> bool:
        return _CURRENCY.search(self.before[-_MAX_CURRENCY_LENGTH:]) is not None

    @property
    def starts_cell(self) -> bool:
        """Whether its cell has nothing before it but a currency."""
        return self.before.endswith("  ") or not self.before.strip() or self.follows_currency

    @cached_property
    def digits(self) -> str:
        return re.sub(r"\D", "", self.text)

    @cached_property
    def cents(self) -> int:
        """An amount's value in hundredths. Many cash registers print the minus sign last."""
        is_negative = self.text.startswith("-") or self.after.startswith("-")
        return -int(self.digits) if is_negative else int(self.digits)

    def shares_column(self, other: "Number") -> bool:
        """Whether the two overlap when one line is laid on the other."""
        left = len(self.before)
        other_left = len(other.before)
        return left < other_left + len(other.text) and other_left < left + len(self.text)


def find_numbers(text: str, confidences: Sequence[float]) -> list[Number]:
    """`confidences` has a value for each character of the text."""
    numbers = []
    for index, line in enumerate(re.finditer(r"^.*\S.*$", text, re.MULTILINE)):
        for match in _NUMBER.finditer(text, *line.span()):
            start, end = match.span()
            before = text[line.start() : start]
            after = text[end : line.end()]
            numbers.append(Number(match[0], start, index, before, after, min(confidences[start:end])))
    return numbers
