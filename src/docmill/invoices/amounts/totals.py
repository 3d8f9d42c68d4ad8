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
        self._equations = equations.by_total
        choice = TotalChoice(figures, equations)
        self.total = choice.best()
        self._section_sums = choice.section_sums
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
        plain = [each for each in self._figures.of("vat") if each.unknown_words <= 1 and each.amount.is_money]
        terms = {each.amount.value: addend_of(each) for each in plain if abs(each.amount.value) * 2 < limit}
        largest = max(terms, key=abs, default=None)
        if largest is None or (len(terms) > 1 and sum(terms) != 2 * largest):
            return None  # They may be the taxes at several rates, or a tax and what it is charged on.
        return terms[largest]

    def possible_item_sums(self) -> set[Decimal]:
        """Return the amounts that the line items may add up to."""
        values = [figure.amount.value for figure in self._figures.of("subtotal")[-1:]]
        values += [each.value for each in (self.net, self.total and self.total.amount) if each]
        return {abs(value) for value in (*values, self._unprinted_net()) if value is not None}

    def _unprinted_net(self) -> Decimal | None:
        vat = self.vat
        return (
            abs(self.total.amount.value) - abs(vat.value) if self.total and vat and vat.value and not self.net else None
        )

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
        sum_reason = "Net plus VAT is the total."
        if items_sum is not None and abs(items_sum) == self._unprinted_net():
            has_equation = True
            sum_reason = "The items plus VAT are the total."
        if has_equation:
            for name in fields:
                fields[name] = fields[name]._replace(status="verified", reason=sum_reason)
        if rivals:
            alternatives = tuple(rival.span.alternative(decimal_text(rival.value)) for rival in rivals)
            is_rounding = all(abs(rival.value - value) < MAX_ROUNDING for rival in rivals)
            reason = (
                "It is printed both before and after rounding." if is_rounding else "Another amount may be the total."
            )
            is_best = has_equation and not any(abs(rival.value) in self._equations for rival in rivals)
            status = total.status if is_rounding or is_best else "doubtful"
            total = total._replace(status=status, reason=reason, alternatives=alternatives)
        elif self.total.role == "payment" or (self.total.role in ("subtotal", "net") and abs(value) not in self._paid):
            total = total._replace(status="doubtful", reason="Its label is not that of a total.")
        elif self._is_rounded_later():
            total = total._replace(reason="A rounding follows it, so the amount to pay differs a little.")
        elif self._is_paid_otherwise():
            total = total._replace(reason="The payment less the change is another amount.")
        elif has_equation and self.total.role in ("total", "amount_due", "sum"):
            total = total._replace(status="verified", reason=sum_reason)
        elif is_sum_of_items and self._is_final(self.total):
            total = total._replace(status="verified", reason="The line items add up to it.")
        elif self._has_unclear_label():
            total = total._replace(status="doubtful", reason="Its label may be that of another sum.")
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
        explained = self._explained_amounts()
        rivals = {
            abs(figure.amount.value): figure.amount
            for figure in self._figures.of("total", "amount_due", "sum")
            if (abs(figure.amount.value) not in explained or self._is_other_paid_total(figure))
            and self._may_be_total(figure)
        }
        return list(rivals.values())

    def _is_other_paid_total(self, figure: Figure) -> bool:
        assert self.total
        value = abs(figure.amount.value)
        return figure.role == "total" and value in self._paid and value != abs(self.total.amount.value)

    def _explained_amounts(self) -> set[Decimal]:
        """Return the total and the amounts that it is made of."""
        assert self.total
        value = abs(self.total.amount.value)
        explained = {value, Decimal(0), *self._section_sums.get(value, ())}
        for addend in filter(None, (self.net, self.vat)):
            explained |= {abs(addend.value), *(abs(part.value) for part in addend.parts)}
        for row in self._tax_rows:
            explained |= {abs(row.net.value), abs(row.vat.value)}
            explained |= {abs(row.net.value + row.vat.value)} if len(self._tax_rows) > 1 else set()
        return explained

    def _may_be_total(self, figure: Figure) -> bool:
        assert self.total
        value = abs(self.total.amount.value)
        other = abs(figure.amount.value)
        is_later = figure.label.line.index > self.total.label.line.index
        discounts = {abs(each.amount.value) for each in self._figures.of("deduction")}
        if figure.unknown_words > 1 or (not is_later and other - value in discounts):
            return False
        if figure.role == "amount_due":
            return not self._is_printed(value - other) and other - value not in self._figures.previous_balances()
        equation = self._equations.get(other)
        is_confirmed = other in self._paid or (equation is not None and bool(equation.vat.value))
        is_plain = not figure.unknown_words and not figure.is_below and figure.amount.is_money
        if not is_plain:
            return is_confirmed and other > value
        if is_confirmed or is_later or abs(other - value) < MAX_ROUNDING:
            return True
        if other > value:
            return figure.role == "total" or self.total.role == "sum" or not self.equation
        return self.total.is_below and not self.equation

    def _has_unclear_label(self) -> bool:
        """Unknown words beside a plain "Total" may make it a total of anything, unless it is the only sum."""
        assert self.total
        sums = {abs(each.amount.value) for each in self._figures.of("sum", "amount", "subtotal", "net")}
        is_unclear = self.total.role in ("sum", "amount") and self.total.unknown_words > 0
        return is_unclear and len(sums) > 1 and abs(self.total.amount.value) not in self._paid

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
        difference = abs(expected - abs(self.total.amount.value))
        is_charge = any(abs(each.amount.value) == difference for each in self._figures.of("deduction"))
        return expected if difference >= MAX_ROUNDING and not is_charge else None


def _addend_field(term: Addend) -> InvoiceField:
    first = term.parts[0].span
    field = first.field(decimal_text(term.value), term.label)
    field = field._replace(label=field.label.strip(" :"))
    if len(term.parts) == 1:
        return field
    words = [word for part in term.parts if part.span.line.page is first.line.page for word in part.span.words]
    return field._replace(box=box_around(words))
