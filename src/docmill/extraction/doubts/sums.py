"""Checks amounts against each other: a column's total, a quantity times a price, a sum or a difference, and VAT."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import ROUND_HALF_UP, Decimal
from itertools import chain, combinations, product

from docmill.extraction.doubts.numbers import Number

# The more combinations are tried, the likelier it is that a misread amount fits one by chance. These bound them.
_MAX_TERMS = 100
_MAX_LINES_BETWEEN_TERMS = 4
_MAX_AMOUNTS_BEFORE_TOTAL = 2  # A subtotal or the VAT may stand between a column and its total.
_NEARBY_AMOUNTS = 6
_MAX_NUMBERS_IN_ROW = 12
_MAX_RATES = 6
_MIN_TERMS_TO_DISPUTE = 3  # Fewer amounts are often one digit away from a sum by chance.
_MIN_DIGITS_TO_DISPUTE = 4  # And shorter amounts are often one digit away from each other.

_QUANTITY = re.compile(r"\d{1,4}(?:[.,]\d{1,3})?")
_RATE = re.compile(r"\d\d?(?:[.,]\d\d?)?")


def confirmed_amounts(numbers: Sequence[Number]) -> set[Number]:
    """Return the numbers that are part of a calculation that comes out exactly."""
    amounts = [number for number in numbers if number.is_amount and number.cents]
    confirmed: set[Number] = set()
    for column in _columns(amounts):
        for terms in _column_totals(column):
            confirmed.update(terms)
    for quantity, price, amount in _rows(numbers):
        if _times(quantity, price) == abs(amount.cents):
            confirmed.update((quantity, price, amount))
    confirmed.update(*_nearby_sums(amounts))
    confirmed.update(_taxes(numbers, amounts))
    return confirmed


def disputed_amounts(numbers: Sequence[Number], confirmed: set[Number]) -> Iterator[list[Number]]:
    """For each calculation that one other character would make come out, yield the amounts in which that could be."""
    amounts = [number for number in numbers if number.is_amount and number.cents]
    near_totals = (candidates for column in _columns(amounts) for candidates in _near_totals(column))
    for candidates in chain(near_totals, _near_row_sums(amounts), _near_repetitions(amounts, confirmed)):
        if suspects := [amount for amount in candidates if amount not in confirmed]:
            yield suspects
    for quantity, price, amount in _rows(numbers):
        if (
            price in confirmed
            or price.cents == amount.cents
            or amount.line != price.line
            or quantity.start > price.start
        ):
            continue
        right_price = amount.cents / _value(quantity)
        if amount not in confirmed and _differ_in_one_character(_times(quantity, price), abs(amount.cents)):
            yield [price, amount]
        elif right_price == int(right_price) and _differ_in_one_character(price.cents, int(right_price)):
            yield [price]


def _columns(amounts: Sequence[Number]) -> list[list[Number]]:
    """Group the amounts that stand below each other. Those that end their lines are a column, however ragged."""
    columns: list[list[Number]] = []
    current: list[list[Number]] = []
    for amount in amounts:
        current = [column for column in current if amount.line - column[-1].line <= _MAX_LINES_BETWEEN_TERMS]
        above = (column for column in current if column[-1].line < amount.line and amount.shares_column(column[-1]))
        if column := next(above, None):
            column.append(amount)
        else:
            columns.append([amount])
            current.append(columns[-1])
    last_in_lines = list({amount.line: amount for amount in amounts}.values())
    return columns if last_in_lines in columns else [*columns, last_in_lines]


def _column_totals(column: Sequence[Number]) -> Iterator[list[Number]]:
    """Yield each run of two or more amounts, followed by their total."""
    cents = [amount.cents for amount in column]
    for last in range(len(column)):
        totals = {cents[i]: column[i] for i in range(last + 1, min(last + 2 + _MAX_AMOUNTS_BEFORE_TOTAL, len(column)))}
        running = cents[last]
        for first in reversed(range(max(last - _MAX_TERMS, 0), last)):
            running += cents[first]
            if running in totals:
                yield [*column[first : last + 1], totals[running]]


def _near_totals(column: Sequence[Number]) -> Iterator[list[Number]]:
    """Compare each amount with the sum of all above it, down to the first total that is right."""
    totals = {terms[-1] for terms in _column_totals(column)}
    for index in range(_MIN_TERMS_TO_DISPUTE, min(len(column), _MAX_TERMS)):
        total = column[index]
        terms = column[:index]
        if total in totals:
            return
        if total.cents > max(term.cents for term in terms):
            excess = total.cents - sum(term.cents for term in terms)
            corrections = [*((term, term.cents + excess) for term in terms), (total, total.cents - excess)]
            yield [amount for amount, right in corrections if _differ_in_one_character(amount.cents, right)]


def _near_row_sums(amounts: Sequence[Number]) -> Iterator[list[Number]]:
    """Compare three amounts in a row, such as the tax, the net and the gross."""
    for row in zip(amounts, amounts[1:], amounts[2:], strict=False):
        smallest, middle, largest = sorted(row, key=lambda amount: amount.cents)
        if row[0].line == row[-1].line and middle.cents != largest.cents:
            excess = largest.cents - middle.cents - smallest.cents
            corrections = ((smallest, excess), (middle, excess), (largest, -excess))
            yield [each for each, change in corrections if _differ_in_one_character(each.cents, each.cents + change)]


def _near_repetitions(amounts: Sequence[Number], confirmed: set[Number]) -> Iterator[list[Number]]:
    """Compare each amount with the largest confirmed one above it. A total is often repeated as the amount paid."""
    known = {abs(number.cents) for number in confirmed if number.is_amount}
    total = 0
    for amount in amounts:
        if amount in confirmed:
            total = max(total, amount.cents)
            continue
        is_whole = amount.cents % 100 == 0  # It may be the total rounded for cash, or the cash that was handed over.
        is_comparable = len(amount.digits) == len(str(total)) >= _MIN_DIGITS_TO_DISPUTE
        if (
            is_comparable
            and not is_whole
            and amount.cents not in known
            and _differ_in_one_character(amount.cents, total)
        ):
            yield [amount]


def _rows(numbers: Sequence[Number]) -> Iterator[tuple[Number, Number, Number]]:
    """Yield what may be a quantity, a price and an amount. Receipts often print the amount on a line of its own."""
    by_line = defaultdict(list)
    for number in numbers:
        by_line[number.line].append(number)
    for line, row in by_line.items():
        row = row[-_MAX_NUMBERS_IN_ROW:]
        beside = [other[-1] for other in (by_line.get(line - 1), by_line.get(line + 1)) if other]
        quantities = [number for number in row if _QUANTITY.fullmatch(number.text) and _value(number) not in (0, 1)]
        prices = [number for number in row if number.is_amount and number.cents > 0]
        for quantity, price in product(quantities, prices):
            for amount in row + beside if quantity != price else ():
                is_last = amount.line != line or amount.start > max(quantity.start, price.start)
                if is_last and amount.is_amount:
                    yield quantity, price, amount


def _nearby_sums(amounts: Sequence[Number]) -> Iterator[tuple[Number, ...]]:
    """Yield three amounts of which two add up to the third in any order, as the total, the cash and the change do."""
    for index, amount in enumerate(amounts):
        for pair in combinations(amounts[index + 1 : index + _NEARBY_AMOUNTS], 2):
            smallest, middle, largest = sorted(abs(each.cents) for each in (amount, *pair))
            if smallest + middle == largest:
                yield amount, *pair


def _taxes(numbers: Sequence[Number], amounts: Sequence[Number]) -> Iterator[Number]:
    """Yield each amount that is the tax on one nearby, at a printed rate. Rounding hides an error in that other one."""
    percentages = (number for number in numbers if number.is_percentage)
    rates = list(dict.fromkeys(_value(number) for number in percentages if _RATE.fullmatch(number.text)))[:_MAX_RATES]
    shares = [share for rate in rates for share in (rate / 100, rate / (100 + rate))]
    for index, tax in enumerate(amounts):
        bases = amounts[max(index - _MAX_AMOUNTS_BEFORE_TOTAL, 0) : index + _MAX_AMOUNTS_BEFORE_TOTAL + 1]
        if any(_round(base.cents * share) == tax.cents for base in bases for share in shares):
            yield tax


def _times(quantity: Number, price: Number) -> int:
    return _round(_value(quantity) * price.cents)


def _value(number: Number) -> Decimal:
    return Decimal(number.text.replace(",", "."))


def _round(cents: Decimal) -> int:
    return int(cents.to_integral_value(ROUND_HALF_UP))


def _differ_in_one_character(one: int, other: int) -> bool:
    """Tell whether changing, adding or dropping one digit or the minus sign turns one amount into the other."""
    shorter, longer = sorted((f"{'-' * (cents < 0)}{abs(cents):03}" for cents in (one, other)), key=len)
    if len(shorter) == len(longer):
        return sum(a != b for a, b in zip(shorter, longer, strict=True)) == 1
    return any(longer[:index] + longer[index + 1 :] == shorter for index in range(len(longer)))
