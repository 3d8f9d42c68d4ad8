"""Finds the amounts that have labels, beside them or above them."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from docmill.invoices.amounts.currency import CURRENCY_WORDS
from docmill.invoices.amounts.notation import Amount, amounts_in
from docmill.invoices.amounts.roles import MONEY_KINDS, WORD, Role, count_unknown_words, role_of
from docmill.invoices.amounts.tax_rows import TaxRow, tax_row
from docmill.invoices.dates.notation import dates_in
from docmill.invoices.text import InvoiceText, Label, Line, Span, best_overlap

_MAX_UNKNOWN_WORDS = 4  # With more, it is a sentence.
_SENTENCE_UNKNOWN_WORDS = 2  # A sentence counts as this many if it names the total just before an amount.
_MAX_FIGURES_AT_EACH_END = 100  # Figures are compared with each other. A long bill has its sums first or last.
_PAGE_LINES = 40
_COLUMN_LINES = 5  # A table of tax rates has at most this many rows.


class Figure(NamedTuple):
    """A labelled amount. `row` has all amounts that follow the label, or that stand under it."""

    role: Role
    amount: Amount
    label: Span
    unknown_words: int
    is_below: bool
    row: list[Amount]


class Figures:
    """The labelled amounts of an invoice, in reading order."""

    def __init__(self, text: InvoiceText, item_headers: set[Line]) -> None:
        self._text = text
        self._amounts: dict[Line, list[Amount]] = {}
        self._item_headers = {line for header in item_headers for line in text.header_lines(header)}
        lines = [line for line in text.lines if line.has(*MONEY_KINDS) and line not in self._item_headers]
        self.all = [figure for line in lines for figure in self._figures_in(line)]
        del self.all[_MAX_FIGURES_AT_EACH_END:-_MAX_FIGURES_AT_EACH_END]

    def of(self, *roles: Role) -> list[Figure]:
        return [figure for figure in self.all if figure.role in roles]

    def previous_balances(self) -> set[Decimal]:
        """Return what was owed before this invoice. The amount due may include it, and the total does not."""
        owed = [each for each in self.of("deduction") if each.label.line.has("previous_balance")]
        return {each.amount.value for each in owed if each.amount.value}

    def amounts(self, line: Line) -> list[Amount]:
        if line not in self._amounts:
            amounts = amounts_in(line)
            if line.has("amount_due"):  # Its label may have the due date in it, as in "Pay by 1 May 2025".
                dates = [found.span for found in dates_in(self._text, line)]
                amounts = [each for each in amounts if not any(d.start <= each.span.start < d.end for d in dates)]
            self._amounts[line] = amounts
        return self._amounts[line]

    def money(self, line: Line) -> list[Amount]:
        return [amount for amount in self.amounts(line) if amount.is_money]

    def around(self, line: Line) -> list[Amount]:
        """Return the amounts on a line and near it."""
        lines = (line, *self._text.following(line, _COLUMN_LINES), *self._text.preceding(line, _COLUMN_LINES))
        return [amount for each in lines for amount in self.money(each)]

    def after(self, line: Line) -> list[Amount]:
        """Return the amounts further down a line's page."""
        return [amount for each in self._text.following(line, _PAGE_LINES) for amount in self.money(each)]

    def tax_rows(self) -> list[TaxRow]:
        """Return the rows of the last table of tax rates, which are known by their arithmetic."""
        rows: dict[tuple[Decimal, Decimal], TaxRow] = {}
        headings = {label.line for label in self._text.labels("vat")} - self._item_headers
        near = {line for heading in headings for line in (heading, *self._text.following(heading, _COLUMN_LINES))}
        for line in sorted(near, key=lambda line: line.index):
            if len(money := self.money(line)) > 1 and (row := tax_row(line, money)):
                rows.setdefault((row.net.value, row.vat.value), row)
        return list(rows.values())

    def _figures_in(self, line: Line) -> Iterator[Figure]:
        amounts = self.amounts(line)
        money = [amount for amount in amounts if amount.is_money]
        phrases = list(_phrases(line, money))
        for index, (phrase, labels) in enumerate(phrases):
            role = role_of(phrase, labels)
            unknown_words = count_unknown_words(phrase, labels) if role else 0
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
                and not (role == "net" and phrase.text[-1].isdigit())  # "Net 30" is a term of payment.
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


def _phrases(line: Line, money: list[Amount]) -> Iterator[tuple[Span, list[Label]]]:
    """Yield each stretch of words that names an amount, with its labels. It ends with its cell, or at an amount."""
    end = 0
    for label in line.labels:
        if label.start < end or label.term.kinds.isdisjoint(MONEY_KINDS):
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


def _adjoining(phrase: Span, amounts: list[Amount]) -> list[Amount]:
    """Keep the amounts up to the next words, which are another label's."""
    row: list[Amount] = []
    end = phrase.end
    for amount in amounts:
        words = WORD.findall(phrase.line.folded, end, amount.span.start)
        if sum(word not in CURRENCY_WORDS and len(word) > len("RM") for word in words) > (0 if row else 1):
            break
        row.append(amount)
        end = amount.span.end
    return row


def _whole_amounts(phrase: Span, labels: list[Label], amounts: list[Amount]) -> list[Amount]:
    """A number with no decimals is money if a currency stands beside it, or if it is all that follows a total."""
    line = phrase.line
    for amount in amounts:
        span = amount.span
        if span.start <= labels[-1].end or amount.is_money or span.text[0] == "0":
            continue
        cell = line.cell_at(span.start)
        is_next_cell = cell.start >= phrase.end and not line.folded[phrase.end : cell.start].strip()
        before = WORD.findall(line.folded, cell.start if is_next_cell else labels[-1].end, span.start)
        after = WORD.findall(line.folded, span.end, cell.end)
        has_symbol = not set("€$£").isdisjoint(line.text[max(span.start - len("$ "), 0) : span.end + len(" €")])
        has_currency = has_symbol or not CURRENCY_WORDS.isdisjoint([*before, *after[:1]])
        is_all = amount is amounts[-1] and not after and labels[-1].term.kinds.isdisjoint(("vat", "net"))
        follows_label = not WORD.search(line.folded, labels[-1].end, span.start)
        if CURRENCY_WORDS.issuperset(before) and (has_currency or (is_all and follows_label)):
            return [amount]
    return []


def _pick(role: Role, row: list[Amount]) -> Amount:
    """A row of sums has the net amount, the tax and the total in any order. A row of tax ends with the tax."""
    if role == "vat":
        return (tax_row(row[0].span.line, row) or TaxRow(row[0], row[-1])).vat
    return row[0] if role == "net" else max(reversed(row), key=lambda amount: abs(amount.value))
