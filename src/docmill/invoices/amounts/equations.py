"""Finds the amounts that add up: a net amount and its tax, and a payment and its change."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import product
from typing import NamedTuple

from docmill.invoices.amounts.figures import Figure, Figures
from docmill.invoices.amounts.notation import Amount
from docmill.invoices.amounts.tax_rows import tax_row
from docmill.invoices.text import Span

MAX_TERMS = 30  # Of each kind, the last this many are tried in equations.
MAX_ROUNDING = 1


class Addend(NamedTuple):
    """One amount, or the sum of one for each tax rate."""

    value: Decimal
    parts: tuple[Amount, ...]
    label: Span | None


class Equation(NamedTuple):
    """A net amount and a tax that add up to a total."""

    net: Addend
    vat: Addend


class Equations:
    """The sums that an invoice's labelled amounts make.

    `by_total` maps each sum of a net amount and a tax to those two. `paid` has each payment less the change.
    """

    def __init__(self, figures: Figures) -> None:
        self._figures = figures
        self.tax_rows = figures.tax_rows()
        self.by_total = self._find_equations()
        self.paid = self._paid_amounts()

    def _find_equations(self) -> dict[Decimal, Equation]:
        """Map each sum of a net amount and a tax, with and without rounding, to those two."""
        figures = self._figures
        nets = list(self._terms(figures.of("net") + figures.of("subtotal", "sum")))
        vats = list(self._terms(figures.of("vat")))
        equations = [
            Equation(net, vat)
            for net, vat in product(nets, vats)
            if abs(vat.value) * 2 < abs(net.value) and net.parts[0] is not vat.parts[0]
        ]
        if rows := self.tax_rows:
            whole = Equation(_sum([row.net for row in rows]), _sum([row.vat for row in rows]))
            equations += [Equation(net, whole.vat) for net in nets] + [whole]
            equations += [
                Equation(_sum([row.net]), _sum([row.vat])) for row in rows if len(rows) > 1 and self._is_sums(row.net)
            ]
        for figure in figures.of("sum", "total", "subtotal"):
            if len(figure.row) >= len(("net", "vat", "total")) and not figure.is_below:
                vat, net, gross = sorted(figure.row[-3:], key=lambda amount: abs(amount.value))
                if net.value + vat.value == gross.value:
                    equations.append(Equation(_sum([net]), _sum([vat])))
            elif not figure.is_below and (row := tax_row(figure.label.line, figure.row)):
                equations.append(Equation(_sum([row.net]), _sum([row.vat])))
        roundings = {sign * each.amount.value for each in figures.of("rounding")[-2:] for sign in (1, -1)}
        by_total: dict[Decimal, Equation] = {}
        for rounding in (Decimal(0), *(value for value in roundings if abs(value) < MAX_ROUNDING)):
            for equation in sorted(equations, key=lambda each: not each.vat.value):
                by_total.setdefault(abs(equation.net.value) + abs(equation.vat.value) + rounding, equation)
        return by_total

    def _is_sums(self, amount: Amount) -> bool:
        return amount.span.line.has("sum", "total")

    def _terms(self, figures: list[Figure]) -> Iterator[Addend]:
        """Yield each amount, then the sum of each column, and the sum of those that stand in rows of their own."""
        figures = figures[-MAX_TERMS:]
        yield from map(addend_of, figures)
        for column in (each.row for each in figures if each.is_below and len(each.row) > 1):
            yield from (_sum(column), _sum(column[:1]))
        for role in ("net", "vat"):
            rows = {each.amount.value: each.amount for each in figures if each.role == role and not each.is_below}
            if len(rows) > 1:
                yield _sum(list(rows.values()))

    def _paid_amounts(self) -> set[Decimal]:
        payments = [abs(figure.amount.value) for figure in self._figures.of("payment")[-MAX_TERMS:]]
        changes = {abs(figure.amount.value) for figure in self._figures.of("change")[-MAX_TERMS:]}
        return {payment - change for payment in payments for change in changes or {Decimal(0)}}


def addend_of(figure: Figure) -> Addend:
    return Addend(figure.amount.value, (figure.amount,), figure.label)


def _sum(amounts: list[Amount]) -> Addend:
    return Addend(sum((amount.value for amount in amounts), Decimal(0)), tuple(amounts), None)
