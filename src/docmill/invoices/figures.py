"""Finds the amounts that have labels, and tells from the words of each label what it is.

The words combine: "Total" with "excl." and "VAT" is the net amount, and with "VAT" alone it is the tax.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import combinations
from typing import Literal, NamedTuple

from docmill.invoices.amounts import CURRENCY_WORDS, Amount, amounts_in
from docmill.invoices.text import InvoiceText, Label, Line, Span, best_overlap

Role = Literal[
    "total", "amount_due", "sum", "amount", "subtotal", "net", "vat", "rounding", "payment", "change", "deduction"
]

_SUM_KINDS = ("total", "amount_due", "sum", "amount", "subtotal")
_MONEY_KINDS = (*_SUM_KINDS, "net", "vat", "rounding", "payment", "change", "excluding", "not_total")
_NEUTRAL_KINDS = frozenset([*_MONEY_KINDS, "including", "filler", "invoice", "unit_price", "due_date"]) - {"not_total"}
_WORD = re.compile(r"[^\W\d_]{2,}")
_COUNT = re.compile(r"(?<![\d.,])\d{1,3} [^\W\d_]{2,}")  # As in "Total (3 items)".
_RATE = re.compile(r"(?<![\d.,])(\d\d?(?:[.,]\d{1,3})?)(?![\d.,])")
_ZERO_RATE = re.compile(r" 0 ?%")
_MAX_UNKNOWN_WORDS = 4  # With more, it is a sentence.
_SENTENCE_UNKNOWN_WORDS = 2  # A sentence counts as this many if it names the total just before an amount.
_MAX_FIGURES_AT_EACH_END = 100  # Figures are compared with each other. A long bill has its sums first or last.
_COLUMN_LINES = 5  # A table of tax rates has at most this many rows.
_TAX_TOLERANCE = Decimal("0.03")  # A tax that is added up item by item differs a little from that on their sum.
_COMMON_RATES = tuple(
    map(
        Decimal,
        ("5", "5.5", "6", "7", "8", "8.1", "9", "10", "12", "14", "15", "19", "20", "21", "23", "24", "25", "25.5"),
    )
)


class Figure(NamedTuple):
    """A labelled amount. `row` has all amounts that follow the label, or that stand under it."""

    role: Role
    amount: Amount
    label: Span
    unknown_words: int
    is_below: bool
    row: list[Amount]


class TaxRow(NamedTuple):
    """A row with an amount and the tax on it."""

    net: Amount
    vat: Amount


class Figures:
    """The labelled amounts of an invoice, in reading order."""

    def __init__(self, text: InvoiceText, item_headers: set[Line]) -> None:
        self._text = text
        self._amounts: dict[Line, list[Amount]] = {}
        self._item_headers = {line for header in item_headers for line in text.header_lines(header)}
        labelled = {label.line for label in text.labels(*_MONEY_KINDS)}
        lines = sorted(labelled - self._item_headers, key=lambda line: line.index)
        self.all = [figure for line in lines for figure in self._figures_in(line)]
        del self.all[_MAX_FIGURES_AT_EACH_END:-_MAX_FIGURES_AT_EACH_END]

    def of(self, *roles: Role) -> list[Figure]:
        return [figure for figure in self.all if figure.role in roles]

    def amounts(self, line: Line) -> list[Amount]:
        if line not in self._amounts:
            self._amounts[line] = amounts_in(line)
        return self._amounts[line]

    def money(self, line: Line) -> list[Amount]:
        return [amount for amount in self.amounts(line) if amount.has_decimals]

    def around(self, line: Line) -> list[Amount]:
        """Return the amounts on a line and near it."""
        lines = (line, *self._text.following(line, _COLUMN_LINES), *self._text.preceding(line, _COLUMN_LINES))
        return [amount for each in lines for amount in self.money(each)]

    def tax_rows(self) -> list[TaxRow]:
        """Return the rows of the last table of tax rates, which are known by their arithmetic."""
        rows: dict[tuple[Decimal, Decimal], TaxRow] = {}
        headings = {label.line for label in self._text.labels("vat")} - self._item_headers
        near = {line for heading in headings for line in (heading, *self._text.following(heading, _COLUMN_LINES))}
        for line in sorted(near, key=lambda line: line.index):
            if len(money := self.money(line)) > 1 and (row := _tax_row(line, money)):
                rows.setdefault((row.net.value, row.vat.value), row)
        return list(rows.values())

    def _figures_in(self, line: Line) -> Iterator[Figure]:
        amounts = self.amounts(line)
        money = [amount for amount in amounts if amount.has_decimals]
        phrases = list(_phrases(line, money))
        for index, (phrase, labels) in enumerate(phrases):
            role = _role(phrase, labels)
            unknown_words = _count_unknown_words(phrase, labels) if role else 0
            if unknown_words > _SENTENCE_UNKNOWN_WORDS and _ends_with_total(phrase, labels):
                unknown_words = _SENTENCE_UNKNOWN_WORDS
            if not role or unknown_words > _MAX_UNKNOWN_WORDS:
                continue
            limit = phrases[index + 1][0].start if index + 1 < len(phrases) else len(line.text)
            row = _adjoining(phrase, [amount for amount in money if phrase.end <= amount.span.start < limit])
            row = row or _whole_amounts(phrase, labels, [amount for amount in amounts if amount.span.start < limit])
            if row:
                yield Figure(role, _pick(role, row), phrase, unknown_words, False, row)
            elif (
                _may_head_column(role, line)
                and not any(amount.span.start >= phrase.end for amount in money)
                and (row := self._column(phrase))
            ):
                yield Figure(role, max(row, key=lambda amount: abs(amount.value)), phrase, unknown_words, True, row)

    def _column(self, heading: Span) -> list[Amount]:
        """Return the amounts under a heading, down to the first one that has another label."""
        column: list[Amount] = []
        for distance, line in enumerate(self._text.following(heading.line, _COLUMN_LINES)):
            money = self.money(line)
            cells = [line.cell_at(amount.span.start) for amount in money]
            is_shared = len(set(cells)) < len(cells)
            spans = [amount.span for amount in money] if is_shared else cells
            under = best_overlap(heading, spans)
            has_own_label = line.has("total", "amount_due", "payment", "change", "rounding", "not_total")
            if under and not has_own_label and (len(money) > 1 or not line.has("sum", "subtotal", "net", "vat")):
                column.append(money[spans.index(under)])
            elif column or distance > 0 or money:
                break
        return column


def is_tax_on(vat: Amount, net: Decimal) -> bool:
    """Tell whether the tax is that on this amount, at a rate that is printed beside it."""
    rates = _printed_rates(vat.span.line)
    return bool(vat.value) and any(abs(net * rate / 100 - vat.value) <= _TAX_TOLERANCE for rate in rates)


def _printed_rates(line: Line) -> list[Decimal]:
    return [Decimal(rate.replace(",", ".")) for rate in _RATE.findall(line.folded)]


def _phrases(line: Line, money: list[Amount]) -> Iterator[tuple[Span, list[Label]]]:
    """Yield each stretch of words that names an amount, with its labels. It ends with its cell, or at an amount."""
    end = 0
    for label in line.labels:
        if label.start < end or label.term.kinds.isdisjoint(_MONEY_KINDS):
            continue
        cell = line.cell_at(label.start)
        start = max([cell.start, *(amount.span.end for amount in money if amount.span.end <= label.start)])
        end = min([cell.end, *(amount.span.start for amount in money if amount.span.start >= label.end)])
        labels = [each for each in line.labels if start <= each.start < end]
        # Wide print and OCR can put two spaces inside a label, as in "Total  incl. VAT".
        for later in line.labels:
            if 0 < later.start - end <= len("   ") and not later.term.kinds.isdisjoint(("including", "excluding")):
                end = min([line.cell_at(later.start).end, *(a.span.start for a in money if a.span.start >= later.end)])
                labels = [each for each in line.labels if start <= each.start < end]
        yield Span(line, start, end), labels


def _role(phrase: Span, labels: list[Label]) -> Role | None:
    counted = {match.end() for match in _COUNT.finditer(phrase.line.folded, phrase.start, phrase.end)}
    kinds: set[str] = set()
    qualifier = ""
    for label in labels:
        own = label.term.kinds
        if label.end in counted and "not_total" in own:
            continue
        if "vat" in own and not qualifier:
            qualifier = "excluding" if "excluding" in kinds else "including" if "including" in kinds else "tax"
        kinds |= own - {"not_total"} if "including" in kinds else own  # As in "Total including shipping".
    if any("early_discount" in each.term.kinds and each.start < phrase.start for each in phrase.line.labels):
        kinds.add("early_discount")  # The sentence gives what to pay with the discount.
    names_sum = not kinds.isdisjoint((*_SUM_KINDS, "unit_price"))
    if "change" in kinds:
        return "change"
    if not kinds.isdisjoint(("not_total", "carried_forward", "vat_number", "early_discount")):
        return "deduction"
    if "rounding" in kinds and not (names_sum and "including" in kinds):
        return "subtotal" if "excluding" in kinds else "rounding"
    if qualifier == "excluding" or (names_sum and "excluding" in kinds and not qualifier):
        return "net"
    if qualifier == "tax" and "including" in kinds and "vat" not in labels[0].term.kinds:
        qualifier = "including"  # As in "Total TVA incluse".
    if qualifier == "tax" and not (names_sum and "amount_due" in kinds and "vat" not in labels[0].term.kinds):
        is_before_tax = "sum" in labels[0].term.kinds and _ZERO_RATE.search(phrase.text)  # This is Finnish usage.
        return "net" if "net" in kinds or (is_before_tax and "fin" in labels[0].term.languages) else "vat"
    if "amount_due" in kinds:
        return "amount_due"
    if "total" in kinds or (names_sum and "including" in kinds):
        return "subtotal" if "subtotal" in kinds else "net" if "net" in kinds and not qualifier else "total"
    if qualifier == "including":
        return "vat" if "%" in phrase.text else "sum"  # As in "incl. 19% VAT", and in "Including VAT".
    roles: tuple[Role, ...] = ("net", "subtotal", "payment", "sum", "amount")
    return next((role for role in roles if role in kinds), None)


def _may_head_column(role: Role, line: Line) -> bool:
    """A bare "Amount" heads a column of items, except on a payment slip, where no more than "Currency" is beside it."""
    if role == "amount":
        return (
            len(line.cells()) > 1
            and all(label.term.kinds & {"amount", "other"} for label in line.labels)
            and line.has("other")
        )
    return role != "deduction"


def _ends_with_total(phrase: Span, labels: list[Label]) -> bool:
    ends = [label.end for label in labels if not label.term.kinds.isdisjoint(("total", "amount_due", "sum"))]
    is_before_amount = phrase.line.text[phrase.end : phrase.end + 1].isdigit()
    return is_before_amount and bool(ends) and phrase.line.text.count(" ", ends[-1], phrase.end) <= _MAX_UNKNOWN_WORDS


def _count_unknown_words(phrase: Span, labels: list[Label]) -> int:
    rest = phrase.line.folded[: phrase.end]
    for label in labels:
        if not label.term.kinds.isdisjoint(_NEUTRAL_KINDS):
            rest = rest[: label.start] + " " * (label.end - label.start) + rest[label.end :]
    return sum(word not in CURRENCY_WORDS for word in _WORD.findall(_COUNT.sub("", rest[phrase.start :])))


def _adjoining(phrase: Span, amounts: list[Amount]) -> list[Amount]:
    """Keep the amounts up to the next words, which are another label's."""
    row: list[Amount] = []
    end = phrase.end
    for amount in amounts:
        words = _WORD.findall(phrase.line.folded, end, amount.span.start)
        if sum(word not in CURRENCY_WORDS and len(word) > len("RM") for word in words) > (0 if row else 1):
            break
        row.append(amount)
        end = amount.span.end
    return row


def _whole_amounts(phrase: Span, labels: list[Label], amounts: list[Amount]) -> list[Amount]:
    """A number with no decimals is money if nothing but a currency stands between it and the label, or after it."""
    line = phrase.line
    for amount in amounts:
        if amount.span.start > labels[-1].end and not amount.has_decimals:
            around = _WORD.findall(line.folded, labels[-1].end, line.cell_at(amount.span.start).end)
            is_last = amount is amounts[-1] and "vat" not in labels[-1].term.kinds
            has_currency = bool(around) or not set("€$£").isdisjoint(line.text[labels[-1].end :])
            if CURRENCY_WORDS.issuperset(around) and (is_last or has_currency) and amount.span.text[0] != "0":
                return [amount]
    return []


def _pick(role: Role, row: list[Amount]) -> Amount:
    """A row of sums has the net amount, the tax and the total in any order. A row of tax ends with the tax."""
    if role == "vat":
        return (_tax_row(row[0].span.line, row) or TaxRow(row[0], row[-1])).vat
    return row[0] if role == "net" else max(reversed(row), key=lambda amount: abs(amount.value))


def _tax_row(line: Line, money: list[Amount]) -> TaxRow | None:
    printed_rates = _printed_rates(line)
    pairs = [sorted(pair, key=lambda amount: abs(amount.value)) for pair in combinations(money[-_COLUMN_LINES:], 2)]
    for rates in (printed_rates[:_COLUMN_LINES], _COMMON_RATES):
        for vat, net in pairs:
            if vat.value and any(abs(net.value * rate / 100 - vat.value) <= _TAX_TOLERANCE for rate in rates if rate):
                return TaxRow(net, vat)
    is_exempt = bool(pairs) and "%" in line.folded and 0 in printed_rates and not pairs[0][0].value
    return TaxRow(pairs[0][1], pairs[0][0]) if is_exempt and pairs[0][1].value else None
