"""Chooses the date of issue and the due date among their candidates, and gives each its status."""

from docmill.invoices.dates.due_date import dates_in_payment_terms, due_dates
from docmill.invoices.dates.issue_date import issue_dates
from docmill.invoices.dates.labelled import Candidate
from docmill.invoices.dates.notation import PrintedDate
from docmill.invoices.dates.order import likely_readings
from docmill.invoices.model import InvoiceField
from docmill.invoices.text import InvoiceText, Span

_MAX_RIVALS = 20  # Each is compared with all other dates, and a statement may have thousands.


def find_dates(text: InvoiceText, number: Span | None, *, is_credit_note: bool) -> dict[str, InvoiceField]:
    """`number` is where the invoice's number stands, which the date of issue often follows."""
    dues = next(filter(None, due_dates(text)), [])
    taken = {each.date.span for each in dues}
    groups = issue_dates(text, number, is_credit_note=is_credit_note)
    issues = next(filter(None, ([each for each in group if each.date.span not in taken] for group in groups)), [])
    if issues:
        issued = min(issues[0].date.readings.values())
        # A reminder has the due dates that have passed, and a new one.
        dues.sort(key=lambda each: max(each.date.readings.values()) < issued)
        dues = dues or [each for each in dates_in_payment_terms(text) if min(each.date.readings.values()) > issued]
    fields = {}
    if issues:
        fields["issue_date"] = _field(text, issues, dues[0].date if dues else None, is_issue=True)
    if dues:
        fields["due_date"] = _field(text, dues, issues[0].date if issues else None, is_issue=False)
    if issues and dues and fields["due_date"].value < fields["issue_date"].value:
        fields["due_date"] = fields["due_date"]._replace(status="doubtful", reason="It is before the date of issue.")
    return fields


def _field(text: InvoiceText, group: list[Candidate], other: PrintedDate | None, *, is_issue: bool) -> InvoiceField:
    """`other` is the due date if this is the date of issue, and the reverse."""
    found, label = group[0]
    readings = likely_readings(text, found, other, is_issue=is_issue)
    first, *others = dict.fromkeys(day.isoformat() for day in readings)
    field = found.span.field(first, label.span if label else None)
    if others:
        reason = "The date is ambiguous: nothing shows in which order its day, month and year are written."
        return field._replace(status="doubtful", reason=reason, alternatives=tuple(map(found.span.alternative, others)))
    rivals = {
        likely_readings(text, each.date, None, is_issue=is_issue)[0].isoformat(): each.date.span
        for each in group[1:_MAX_RIVALS]
        if readings[0] not in each.date.readings.values()
    }
    if rivals:
        reason = "The invoice has another date with such a label." if label else "Several dates have no label."
        alternatives = tuple(span.alternative(value) for value, span in rivals.items())
        return field._replace(status="doubtful", reason=reason, alternatives=alternatives)
    return field
