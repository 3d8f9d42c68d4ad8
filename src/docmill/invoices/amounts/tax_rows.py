"""Knows an amount and the tax on it by their arithmetic."""

import re
from decimal import Decimal
from itertools import combinations
from typing import NamedTuple

from docmill.invoices.amounts.notation import Amount
from docmill.invoices.text import Line

_MAX_NUMBERS = 5  # Of the amounts and of the rates in a row, this many are tried.
_RATE = re.compile(r"(?<![\d.,])(\d\d?(?:[.,]\d{1,3})?)(?![\d.,])")
_TAX_TOLERANCE = Decimal("0.03")  # A tax that is added up item by item differs a little from that on their sum.
_COMMON_RATES = tuple(
    map(
        Decimal,
        ("5", "5.5", "6", "7", "8", "8.1", "9", "10", "12", "14", "15", "19", "20", "21", "23", "24", "25", "25.5"),
    )
)


class TaxRow(NamedTuple):
    """A row with an amount and the tax on it."""

    net: Amount
    vat: Amount


def is_tax_on(vat: Amount, net: Decimal) -> bool:
    """Tell whether the tax is that on this amount, at a rate that is printed beside it."""
    rates = _printed_rates(vat.span.line)
    return bool(vat.value) and any(abs(net * rate / 100 - vat.value) <= _TAX_TOLERANCE for rate in rates)


def _printed_rates(line: Line) -> list[Decimal]:
    return [Decimal(rate.replace(",", ".")) for rate in _RATE.findall(line.folded)]


def tax_row(line: Line, money: list[Amount]) -> TaxRow | None:
    printed_rates = _printed_rates(line)
    pairs = [sorted(pair, key=lambda amount: abs(amount.value)) for pair in combinations(money[-_MAX_NUMBERS:], 2)]
    for rates in (printed_rates[:_MAX_NUMBERS], _COMMON_RATES):
        for vat, net in pairs:
            if vat.value and any(abs(net.value * rate / 100 - vat.value) <= _TAX_TOLERANCE for rate in rates if rate):
                return TaxRow(net, vat)
    is_exempt = bool(pairs) and "%" in line.folded and 0 in printed_rates and not pairs[0][0].value
    return TaxRow(pairs[0][1], pairs[0][0]) if is_exempt and pairs[0][1].value else None
