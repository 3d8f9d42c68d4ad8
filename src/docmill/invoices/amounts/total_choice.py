"""Chooses the total among the labelled amounts."""

from decimal import Decimal

from docmill.invoices.amounts.currency import currency_at
from docmill.invoices.amounts.equations import MAX_ROUNDING, MAX_TERMS, Equations
from docmill.invoices.amounts.figures import Figure, Figures
from docmill.invoices.amounts.notation import Amount
from docmill.invoices.amounts.roles import Role
from docmill.invoices.amounts.tax_rows import is_tax_on

# A candidate for the total gets points for its label, and for the arithmetic that it takes part in.
_LABEL_POINTS: dict[Role, float] = {
    "amount_due": 5.5,
    "total": 5,
    "sum": 3.5,
    "amount": 1.5,
    "payment": 1,
    "subtotal": 1,
    "net": 0.5,
}
_UNKNOWN_WORD_POINTS = -1.2
_BELOW_LABEL_POINTS = -1.2
_BARE_NUMBER_POINTS = -2
_ZERO_POINTS = -6
_EQUATION_POINTS = 3
_PAID_POINTS = 2.5
_SECTIONS_POINTS = 6  # It is the sum of the totals above it.
_CONVERTED_POINTS = -4  # It is in another currency than the first total.
_PART_POINTS = -4  # It is the net amount or the tax in an equation that holds.
_DUE_POINTS = 4  # Less a printed payment, or plus a previous balance, it gives the amount due.
_ADJUSTED_POINTS = -4  # A discount or a charge follows it, and then another total.
_REPEAT_POINTS = 0.3
_MAX_REPEATS = 3
_LARGEST_POINTS = 0.8
_MIN_POINTS = 0.5
_SMALLEST_COIN = Decimal("0.05")


class TotalChoice:
    """The candidates for an invoice's total, and what speaks for each."""

    def __init__(self, figures: Figures, equations: Equations) -> None:
        self._figures = figures
        self._equations = equations.by_total
        self._paid = equations.paid
        self._candidates = figures.of(*_LABEL_POINTS)
        self.section_sums = self._find_section_sums()
        self._deductions = [
            each for each in figures.of("deduction") if not each.label.line.has("early_discount", "previous_balance")
        ]

    def best(self) -> Figure | None:
        by_value: dict[Decimal, list[Figure]] = {}
        for figure in self._candidates:
            by_value.setdefault(abs(figure.amount.value), []).append(figure)
        named = [value for value, figures in by_value.items() if any(each.role != "payment" for each in figures)]
        parts = {
            abs(term.value)
            for value in named
            if (equation := self._equations.get(value)) and equation.vat.value
            for term in equation
        }
        largest = max(named, default=None)
        sums = self._figures.of("total", "amount_due", "sum")
        currencies = {abs(each.amount.value): currency_at(each.label, each.amount.span) for each in sums}
        first_currency = next(filter(None, currencies.values()), None)
        best = None
        most = _MIN_POINTS
        for value, figures in by_value.items():
            figure = max(reversed(figures), key=lambda each: (each.role != "payment", label_points(each)))
            equation = self._equations.get(value)
            points = label_points(figure) + _REPEAT_POINTS * min(len(figures) - 1, _MAX_REPEATS)
            if equation and (equation.vat.value or equation.net.parts[0] is not figure.amount):
                points += _EQUATION_POINTS / (1 + figure.unknown_words)  # Such words often name a part of the sale.
            points += _PAID_POINTS * (value in self._paid and figure.role != "payment")
            points += _ADJUSTED_POINTS * self._is_adjusted_later(figure)
            points += _PART_POINTS * (value in parts) + _LARGEST_POINTS * (value == largest)
            points += _DUE_POINTS * (figure.role in ("total", "sum") and self._gives_amount_due(value))
            points += _SECTIONS_POINTS * (value in self.section_sums and figure.role != "payment")
            points += _CONVERTED_POINTS * (currencies.get(value) not in (None, first_currency))
            if points >= most:
                best = figure
                most = points
        is_clear = best and (best.role in ("total", "amount_due") or (best.role == "sum" and not best.unknown_words))
        if best and is_clear and abs(best.amount.value) not in self._nets():
            return self._after_rounding(best)
        is_cash = not best or (best.role == "payment" and abs(best.amount.value) not in self._paid)
        unlabelled = self._unlabelled_total() or (self._paid_without_label() if is_cash else None)
        return unlabelled or (self._after_rounding(best) if best else None)

    def _find_section_sums(self) -> dict[Decimal, set[Decimal]]:
        """An invoice may have a total for each project or subscription. Map their sum to those totals."""
        totals = [abs(each.amount.value) for each in self._figures.of("total") if each.amount.value]
        values = list(dict.fromkeys(totals))[:MAX_TERMS]
        return {sum(values[:count], Decimal(0)): set(values[:count]) for count in range(2, len(values) + 1)}

    def _nets(self) -> set[Decimal]:
        """Return the amounts that a tax is charged on, at a rate that is printed, unless they are what was paid."""
        return {
            abs(each.net.value) for each in self._equations.values() if is_tax_on(each.vat.parts[0], each.net.value)
        } - self._paid

    def _unlabelled_total(self) -> Figure | None:
        """Find a printed amount that is the net amount plus the tax. Its label is unknown, or was misread."""
        for value, equation in sorted(self._equations.items(), reverse=True)[:MAX_TERMS]:
            line = equation.vat.parts[-1].span.line
            for amount in (*self._figures.around(line), *self._figures.after(line)) if equation.vat.value else ():
                if abs(amount.value) == value:
                    labelled = [each for each in self._candidates if each.amount is amount and each.role != "payment"]
                    return labelled[0] if labelled else _without_label(amount)
        return None

    def _paid_without_label(self) -> Figure | None:
        """Find a printed amount that is the payment less the change."""
        near = (amount for each in self._figures.of("change") for amount in self._figures.around(each.label.line))
        return next((_without_label(amount) for amount in near if amount.value and amount.value in self._paid), None)

    def _is_adjusted_later(self, figure: Figure) -> bool:
        """Tell whether a discount or a charge such as a tip follows it, and then the result as a total."""
        index = figure.label.line.index
        deductions = [each for each in self._deductions if each.amount.value and each.label.line.index > index]
        return any(
            abs(abs(figure.amount.value) - abs(later.amount.value)) == abs(deduction.amount.value)
            for deduction in deductions[:1]
            for later in self._candidates
            if later.role != "payment"
            and later.label.line.index > deduction.label.line.index
            # What is added to an invoice's own total is more often an old balance.
            and (figure.role != "total" or abs(later.amount.value) < abs(figure.amount.value))
        )

    def _gives_amount_due(self, value: Decimal) -> bool:
        payments = {abs(figure.amount.value) for figure in self._figures.of("payment")}
        dues = {abs(due.amount.value) for due in self._figures.of("amount_due")}
        balances = self._figures.previous_balances()
        return any(value - due in payments - {0} or due - value in balances for due in dues)

    def _after_rounding(self, chosen: Figure) -> Figure:
        """What is paid is the rounded total."""
        value = chosen.amount.value
        if value % MAX_ROUNDING == 0:
            return chosen
        for figure in reversed(self._figures.of("total", "amount_due", "sum", "net")):
            other = figure.amount.value
            is_near = 0 < abs(other - value) < (MAX_ROUNDING if other % MAX_ROUNDING == 0 else _SMALLEST_COIN)
            is_later = figure.label.line.index > chosen.label.line.index or figure.role == "amount_due"
            is_total = figure.role != "net" or other in self._paid
            if is_near and is_later and is_total and other % _SMALLEST_COIN == 0 and not figure.is_below:
                return figure
        labelled = {each.label.line for each in self._figures.all}
        for rounding in self._figures.of("rounding")[-1:]:
            for amount in self._figures.around(rounding.label.line) if rounding.amount.value else ():
                if amount.value == value + rounding.amount.value and amount.span.line not in labelled:
                    return _without_label(amount)
        return chosen


def label_points(figure: Figure) -> float:
    return (
        _LABEL_POINTS[figure.role]
        + _UNKNOWN_WORD_POINTS * figure.unknown_words
        + _BELOW_LABEL_POINTS * figure.is_below
        + _BARE_NUMBER_POINTS * (not figure.amount.is_money)
        + _ZERO_POINTS * (not figure.amount.value)
    )


def _without_label(amount: Amount) -> Figure:
    return Figure("sum", amount, amount.span._replace(end=amount.span.start), 0, False, [amount])
