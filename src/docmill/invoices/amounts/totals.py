"""Gives the total, the net amount, the tax and the amount due their status."""

from decimal import Decimal

from docmill.invoices.amounts.equations import MAX_ROUNDING, Addend, Equations, addend_of
from docmill.invoices.amounts.figures import Figure, Figures
from docmill.invoices.amounts.notation import Amount, decimal_text
from docmill.invoices.amounts.total_choice import TotalChoice, label_points
from docmill.invoices.model import InvoiceField
from docmill.invoices.text import box_around


class Totals:
    """An invoice's total with the amounts that belong to it. `total` is None if no amount looks like one."""

    def __init__(self, figures: Figures) -> None:
        self._figures = figures
        equations = Equations(figures)
        self._tax_rows = equations.tax_rows
        self._paid = equations.paid
        self.total = TotalChoice(figures, equations).best()
        self.equation = equations.by_total.get(abs(self.total.amount.value)) if self.total else None

    @property
    def net(self) -> Addend | None:
        if self.equation:
            return self.equation.net
        nets = [each for each in self._figures.of("net") if not each.unknown_words and each is not self.total]
        return addend_of(max(nets, key=lambda figure: abs(figure.amount.value))) if nets else None

    @property
    def vat(self) -> Addend | None:
        if self.equation:
            return self.equation.vat
        limit = abs(self.total.amount.value) if self.total else Decimal("Infinity")
        plain = [each for each in self._figures.of("vat") if each.unknown_words <= 1 and each.amount.has_decimals]
        terms = {each.amount.value: addend_of(each) for each in plain if abs(each.amount.value) * 2 < limit}
        largest = max(terms, key=abs, default=None)
        if largest is None or (len(terms) > 1 and sum(terms) != 2 * largest):
            return None  # They may be the taxes at several rates, or a tax and what it is charged on.
        return terms[largest]

    def fields(self, items_sum: Decimal | None) -> dict[str, InvoiceField]:
        """`items_sum` is the sum of the line items, if that is evidence."""
        fields = {name: _addend_field(term) for name, term in (("net", self.net), ("vat", self.vat)) if term}
        if not self.total:
            return fields
        value = self.total.amount.value
        total = _addend_field(addend_of(self.total))
        rivals = self._rivals()
        is_sum_of_items = items_sum is not None and abs(items_sum) == abs(value)
        # With no tax, the equation says only that one number is printed twice.
        has_equation = self.equation is not None and bool(self.equation.vat.value)
        if has_equation:
            for name in fields:
                fields[name] = fields[name]._replace(status="verified", reason="Net plus VAT is the total.")
        if rivals:
            alternatives = tuple(rival.span.alternative(decimal_text(rival.value)) for rival in rivals)
            is_rounding = all(abs(rival.value - value) < MAX_ROUNDING for rival in rivals)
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
            due = max(reversed(dues), key=label_points)
            field = _addend_field(addend_of(due))
            is_total = due.amount.value == value and total.status == "verified"
            fields["amount_due"] = field._replace(status="verified", reason=total.reason) if is_total else field
        return fields

    def _is_printed(self, payment: Decimal) -> bool:
        """Tell whether an earlier payment of this much is printed near the amount due, and not as a discount."""
        if payment < MAX_ROUNDING or any(abs(each.amount.value) == payment for each in self._figures.of("deduction")):
            return False
        near = (amount for due in self._figures.of("amount_due") for amount in self._figures.around(due.label.line))
        paid = (figure.amount for figure in self._figures.of("payment"))
        return any(abs(amount.value) == payment for amount in (*paid, *near))

    def _is_rounded_later(self) -> bool:
        assert self.total
        value = self.total.amount.value
        copies = [each for each in self._figures.all if each.amount.value == value and not each.is_below]
        last = max(each.label.line.index for each in (self.total, *copies))
        has_rounding = any(each.amount.value and each.label.line.index > last for each in self._figures.of("rounding"))
        is_paid_rounded = value not in self._paid and any(0 < abs(paid - value) < MAX_ROUNDING for paid in self._paid)
        return (has_rounding or is_paid_rounded) and value % MAX_ROUNDING != 0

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
            is_near = abs(other - value) < MAX_ROUNDING and is_plain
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
        return expected if abs(expected - abs(self.total.amount.value)) >= MAX_ROUNDING else None


def _addend_field(term: Addend) -> InvoiceField:
    first = term.parts[0].span
    field = first.field(decimal_text(term.value), term.label)
    field = field._replace(label=field.label.strip(" :"))
    if len(term.parts) == 1:
        return field
    words = [word for part in term.parts if part.span.line.page is first.line.page for word in part.span.words]
    return field._replace(box=box_around(words))
