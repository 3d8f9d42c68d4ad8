"""Chooses the total among the labelled amounts, and checks it against the net amount, the tax and the items."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import product
from typing import NamedTuple

from docmill.invoices.amounts import Amount, decimal_text
from docmill.invoices.figures import Figure, Figures, Role, is_tax_on
from docmill.invoices.model import InvoiceField
from docmill.invoices.text import Span, box_around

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
_NO_DECIMALS_POINTS = -2
_ZERO_POINTS = -6
_EQUATION_POINTS = 3
_PAID_POINTS = 2
_PART_POINTS = -4  # It is the net amount or the tax in an equation that holds.
_PREPAID_POINTS = 2.5  # Less a printed payment, it gives the amount due.
_BEFORE_DISCOUNT_POINTS = -4
_REPEAT_POINTS = 0.3
_MAX_REPEATS = 3
_LARGEST_POINTS = 0.8
_MIN_POINTS = 0.5
_MAX_TERMS = 30  # Of each kind, the last this many are tried in equations.
_SMALLEST_COIN = Decimal("0.05")
_MAX_ROUNDING = 1


class Term(NamedTuple):
    """One amount, or the sum of one for each tax rate."""

    value: Decimal
    parts: tuple[Amount, ...]
    label: Span | None


class Equation(NamedTuple):
    """A net amount and a tax that add up to a total."""

    net: Term
    vat: Term


class Totals:
    """An invoice's total with the amounts that belong to it. `total` is None if no amount looks like one."""

    def __init__(self, figures: Figures) -> None:
        self._figures = figures
        self._tax_rows = figures.tax_rows()
        self._candidates = figures.of(*_LABEL_POINTS)
        self._deductions = [each for each in figures.of("deduction") if not each.label.line.has("early_discount")]
        self._equations = self._find_equations()
        self._paid = self._paid_amounts()
        self.total = self._choose()
        self.equation = self._equations.get(abs(self.total.amount.value)) if self.total else None

    @property
    def net(self) -> Term | None:
        if self.equation:
            return self.equation.net
        nets = [each for each in self._figures.of("net") if not each.unknown_words and each is not self.total]
        return _term(max(nets, key=lambda figure: abs(figure.amount.value))) if nets else None

    @property
    def vat(self) -> Term | None:
        if self.equation:
            return self.equation.vat
        limit = abs(self.total.amount.value) if self.total else Decimal("Infinity")
        plain = [each for each in self._figures.of("vat") if each.unknown_words <= 1 and each.amount.has_decimals]
        terms = {each.amount.value: _term(each) for each in plain if abs(each.amount.value) * 2 < limit}
        largest = max(terms, key=abs, default=None)
        if largest is None or (len(terms) > 1 and sum(terms) != 2 * largest):
            return None  # They may be the taxes at several rates, or a tax and what it is charged on.
        return terms[largest]

    def fields(self, items_sum: Decimal | None) -> dict[str, InvoiceField]:
        """`items_sum` is the sum of the line items, if that is evidence."""
        fields = {name: _term_field(term) for name, term in (("net", self.net), ("vat", self.vat)) if term}
        if not self.total:
            return fields
        value = self.total.amount.value
        total = _term_field(_term(self.total))
        rivals = self._rivals()
        is_sum_of_items = items_sum is not None and abs(items_sum) == abs(value)
        # With no tax, the equation says only that one number is printed twice.
        has_equation = self.equation is not None and bool(self.equation.vat.value)
        if has_equation:
            for name in fields:
                fields[name] = fields[name]._replace(status="verified", reason="Net plus VAT is the total.")
        if rivals:
            alternatives = tuple(rival.span.alternative(decimal_text(rival.value)) for rival in rivals)
            is_rounding = all(abs(rival.value - value) < _MAX_ROUNDING for rival in rivals)
            reason = (
                "It is printed both before and after rounding." if is_rounding else "Another amount may be the total."
            )
            status = total.status if is_rounding or has_equation else "doubtful"
            total = total._replace(status=status, reason=reason, alternatives=alternatives)
        elif self._is_rounded_later():
            total = total._replace(reason="A rounding follows it, so the amount to pay differs a little.")
        elif self._is_paid_otherwise():
            total = total._replace(reason="The payment less the change is another amount.")
        elif has_equation and self.total.role in ("total", "amount_due", "sum"):
            total = total._replace(status="verified", reason="Net plus VAT is the total.")
        elif is_sum_of_items and self._is_final(self.total):
            total = total._replace(status="verified", reason="The line items add up to it.")
        elif self.total.role == "payment" or (self.total.role in ("subtotal", "net") and abs(value) not in self._paid):
            total = total._replace(status="doubtful", reason="Its label is not that of a total.")
        elif mismatch := self._mismatch():
            total = total._replace(status="doubtful", reason=f"Net plus VAT is {decimal_text(mismatch)}.")
        fields["total"] = total
        dues = [each for each in self._figures.of("amount_due") if each.unknown_words <= 1]
        if dues:
            due = max(reversed(dues), key=_label_points)
            field = _term_field(_term(due))
            is_total = due.amount.value == value and total.status == "verified"
            fields["amount_due"] = field._replace(status="verified", reason=total.reason) if is_total else field
        return fields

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
        if rows := self._tax_rows:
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
        roundings = {sign * each.amount.value for each in figures.of("rounding")[-2:] for sign in (1, -1)}
        by_total: dict[Decimal, Equation] = {}
        for rounding in (Decimal(0), *(value for value in roundings if abs(value) < _MAX_ROUNDING)):
            for equation in sorted(equations, key=lambda each: not each.vat.value):
                by_total.setdefault(abs(equation.net.value) + abs(equation.vat.value) + rounding, equation)
        return by_total

    def _is_sums(self, amount: Amount) -> bool:
        return amount.span.line.has("sum", "total")

    def _terms(self, figures: list[Figure]) -> Iterator[Term]:
        """Yield each amount, then the sum of each column, and the sum of those that stand in rows of their own."""
        figures = figures[:_MAX_TERMS] if len(figures) <= _MAX_TERMS else figures[-_MAX_TERMS:]
        yield from map(_term, figures)
        for column in (each.row for each in figures if each.is_below and len(each.row) > 1):
            yield from (_sum(column), _sum(column[:1]))
        for role in ("net", "vat"):
            rows = {each.amount.value: each.amount for each in figures if each.role == role and not each.is_below}
            if len(rows) > 1:
                yield _sum(list(rows.values()))

    def _paid_amounts(self) -> set[Decimal]:
        payments = [abs(figure.amount.value) for figure in self._figures.of("payment")[-_MAX_TERMS:]]
        changes = {abs(figure.amount.value) for figure in self._figures.of("change")[-_MAX_TERMS:]}
        return {payment - change for payment in payments for change in changes or {Decimal(0)}}

    def _choose(self) -> Figure | None:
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
        best = None
        most = _MIN_POINTS
        for value, figures in by_value.items():
            figure = max(reversed(figures), key=lambda each: (each.role != "payment", _label_points(each)))
            equation = self._equations.get(value)
            points = _label_points(figure) + _REPEAT_POINTS * min(len(figures) - 1, _MAX_REPEATS)
            if equation and (equation.vat.value or equation.net.parts[0] is not figure.amount):
                points += _EQUATION_POINTS / (1 + figure.unknown_words)  # Such words often name a part of the sale.
            points += _PAID_POINTS * (value in self._paid and figure.role != "payment")
            points += _BEFORE_DISCOUNT_POINTS * self._is_before_discount(figure)
            points += _PART_POINTS * (value in parts) + _LARGEST_POINTS * (value == largest)
            points += _PREPAID_POINTS * (figure.role in ("total", "sum") and self._is_prepaid(value))
            if points >= most:
                best = figure
                most = points
        if best and best.role in ("total", "amount_due", "sum") and abs(best.amount.value) not in self._nets():
            return self._after_rounding(best)
        return self._unlabelled_total() or (self._after_rounding(best) if best else None)

    def _nets(self) -> set[Decimal]:
        """Return the amounts that a tax is charged on, at a rate that is printed, unless they are what was paid."""
        return {
            abs(each.net.value) for each in self._equations.values() if is_tax_on(each.vat.parts[0], each.net.value)
        } - self._paid

    def _unlabelled_total(self) -> Figure | None:
        """Find a printed amount that is the net amount plus the tax. Its label is unknown, or was misread."""
        for value, equation in sorted(self._equations.items(), reverse=True)[:_MAX_TERMS]:
            for amount in self._figures.around(equation.vat.parts[-1].span.line) if equation.vat.value else ():
                if abs(amount.value) == value:
                    labelled = [each for each in self._candidates if each.amount is amount and each.role != "payment"]
                    return labelled[0] if labelled else _without_label(amount)
        return None

    def _is_before_discount(self, figure: Figure) -> bool:
        """Tell whether a discount follows it, and then what is left as a total."""
        index = figure.label.line.index
        deductions = [each for each in self._deductions if each.amount.value and each.label.line.index > index]
        return any(
            abs(figure.amount.value) - abs(deduction.amount.value) == abs(later.amount.value)
            for deduction in deductions[:1]
            for later in self._candidates
            if later.role != "payment" and later.label.line.index > deduction.label.line.index
        )

    def _is_prepaid(self, value: Decimal) -> bool:
        payments = {abs(figure.amount.value) for figure in self._figures.of("payment")}
        dues = {abs(due.amount.value) for due in self._figures.of("amount_due")}
        return any(value - due in payments - {0} for due in dues)

    def _is_printed(self, payment: Decimal) -> bool:
        """Tell whether an earlier payment of this much is printed near the amount due, and not as a discount."""
        if payment < _MAX_ROUNDING or any(abs(each.amount.value) == payment for each in self._figures.of("deduction")):
            return False
        near = (amount for due in self._figures.of("amount_due") for amount in self._figures.around(due.label.line))
        paid = (figure.amount for figure in self._figures.of("payment"))
        return any(abs(amount.value) == payment for amount in (*paid, *near))

    def _after_rounding(self, chosen: Figure) -> Figure:
        """What is paid is the rounded total."""
        value = chosen.amount.value
        if value % _MAX_ROUNDING == 0:
            return chosen
        for figure in reversed(self._figures.of("total", "amount_due", "sum", "net")):
            other = figure.amount.value
            is_near = 0 < abs(other - value) < (_MAX_ROUNDING if other % _MAX_ROUNDING == 0 else _SMALLEST_COIN)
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

    def _is_rounded_later(self) -> bool:
        assert self.total
        value = self.total.amount.value
        copies = [each for each in self._candidates if each.amount.value == value and not each.is_below]
        last = max(each.label.line.index for each in (self.total, *copies))
        has_rounding = any(each.amount.value and each.label.line.index > last for each in self._figures.of("rounding"))
        is_paid_rounded = value not in self._paid and any(0 < abs(paid - value) < _MAX_ROUNDING for paid in self._paid)
        return (has_rounding or is_paid_rounded) and value % _MAX_ROUNDING != 0

    def _is_paid_otherwise(self) -> bool:
        assert self.total
        has_change = any(each.amount.value for each in self._figures.of("change"))
        return has_change and bool(self._paid) and abs(self.total.amount.value) not in self._paid

    def _rivals(self) -> list[Amount]:
        """Return the other amounts whose labels could make them the total, and that nothing explains."""
        assert self.total
        value = abs(self.total.amount.value)
        explained = {value, Decimal(0)}
        for term in filter(None, (self.net, self.vat)):
            explained |= {abs(term.value), *(abs(part.value) for part in term.parts)}
        for row in self._tax_rows:
            explained |= {abs(row.net.value), abs(row.vat.value)}
            explained |= {abs(row.net.value + row.vat.value)} if len(self._tax_rows) > 1 else set()
        discounts = {abs(figure.amount.value) for figure in self._figures.of("deduction")}
        rivals = {}
        for figure in self._figures.of("total", "amount_due", "sum"):
            other = abs(figure.amount.value)
            is_later = figure.label.line.index > self.total.label.line.index
            is_plain = not figure.unknown_words and not figure.is_below and figure.amount.has_decimals
            is_strong = figure.role == "amount_due" or (figure.role == "total" and is_plain and other > value)
            is_near = abs(other - value) < _MAX_ROUNDING and is_plain
            is_rest = figure.role == "amount_due" and self._is_printed(value - other)
            may_be_total = (
                is_strong or is_near or (is_plain and (is_later or (other > value and self.total.role == "sum")))
            )
            is_before_discount = not is_later and other - value in discounts
            if (
                may_be_total
                and other not in explained
                and not is_rest
                and not is_before_discount
                and figure.unknown_words <= 1
            ):
                rivals[other] = figure.amount
        return list(rivals.values())

    def _is_final(self, total: Figure) -> bool:
        """The items add up to a subtotal too. So a plain "Total" must be what was paid, or have no tax after it."""
        if total.role in ("total", "amount_due") or (total.role == "sum" and abs(total.amount.value) in self._paid):
            return True
        later = [each for each in self._figures.all if each.label.line.index > total.label.line.index]
        is_changed = any(each.amount.value and each.role in ("vat", "deduction", "payment") for each in later)
        return total.role == "sum" and not is_changed and total.label.line.page.method == "text"

    def _mismatch(self) -> Decimal | None:
        """Return the sum of the net amount and the tax, if both are printed and the total is not near it."""
        assert self.total
        net = self.net
        vat = self.vat
        if self.equation or not net or not vat or abs(net.value) == abs(self.total.amount.value):
            return None
        expected = abs(net.value) + abs(vat.value)
        return expected if abs(expected - abs(self.total.amount.value)) >= _MAX_ROUNDING else None


def _label_points(figure: Figure) -> float:
    return (
        _LABEL_POINTS[figure.role]
        + _UNKNOWN_WORD_POINTS * figure.unknown_words
        + _BELOW_LABEL_POINTS * figure.is_below
        + _NO_DECIMALS_POINTS * (not figure.amount.has_decimals)
        + _ZERO_POINTS * (not figure.amount.value)
    )


def _without_label(amount: Amount) -> Figure:
    return Figure("sum", amount, amount.span._replace(end=amount.span.start), 0, False, [amount])


def _term(figure: Figure) -> Term:
    return Term(figure.amount.value, (figure.amount,), figure.label)


def _sum(amounts: list[Amount]) -> Term:
    return Term(sum((amount.value for amount in amounts), Decimal(0)), tuple(amounts), None)


def _term_field(term: Term) -> InvoiceField:
    first = term.parts[0].span
    field = first.field(decimal_text(term.value), term.label)
    field = field._replace(label=field.label.strip(" :"))
    if len(term.parts) == 1:
        return field
    words = [word for part in term.parts if part.span.line.page is first.line.page for word in part.span.words]
    return field._replace(box=box_around(words))
