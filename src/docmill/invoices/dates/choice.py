"""Finds the date of issue and the due date among the dates on an invoice."""

import re
from collections.abc import Iterator

from docmill.invoices.dates.notation import PrintedDate, date_at, dates_in
from docmill.invoices.dates.order import likely_readings
from docmill.invoices.model import InvoiceField
from docmill.invoices.text import InvoiceText, Label, Span, after_label

_NUMBER_OF_DAYS = re.compile(r"\d{1,3} [a-z]+(?: [a-z]+){0,2}[ ,:(=-]+")  # As in "30 days net (2025-04-06)".
_TERMS_LINES = 2  # The sentence on payment may run over this many further lines.
_HEADING_LINES = 25  # A date with no label is the date of issue only this near the top, or if it is the only one.
_DISCOUNT_REACH = 45  # A discount's deadline is at most this many characters after the word for it.


def find_dates(text: InvoiceText, number: Span | None) -> dict[str, InvoiceField]:
    """`number` is where the invoice's number stands, which the date of issue often follows."""
    due = next(_due_dates(text), None)
    issue = next((found for found in _issue_dates(text, number) if not due or found[0].span != due[0].span), None)
    fields = {}
    if issue:
        fields["issue_date"] = _field(text, *issue, other=due[0] if due else None, is_issue=True)
    if due:
        fields["due_date"] = _field(text, *due, other=issue[0] if issue else None, is_issue=False)
    if issue and due and fields["due_date"].value < fields["issue_date"].value:
        fields["due_date"] = fields["due_date"]._replace(status="doubtful", reason="It is before the date of issue.")
    return fields


def _labelled(text: InvoiceText, labels: list[Label]) -> Iterator[tuple[PrintedDate, Label | None]]:
    for label in labels:
        wrapped = None if label.begins_cell else text.wrapped_place(label.line, label.end)
        for place in filter(None, (wrapped, *text.places(label))):
            days = _NUMBER_OF_DAYS.match(place.line.folded, place.start) if "due_date" in label.term.kinds else None
            found = date_at(text, place.line, place.start) or (days and date_at(text, place.line, days.end()))
            if not found and place.is_below:  # Two values with one space between them share a cell.
                found = next((each for each in dates_in(text, place.line) if _is_under(each.span, label)), None)
            if found:
                yield found, label


def _is_under(span: Span, label: Label) -> bool:
    left, right = span.extent()
    label_left, label_right = label.span.extent()
    return left < label_right and label_left < right and span.line.cell_at(span.start).text[0].isdigit()


def _issue_dates(text: InvoiceText, number: Span | None) -> Iterator[tuple[PrintedDate, Label | None]]:
    """Yield the candidates, the best first."""
    yield from _labelled(text, text.labels("issue_date"))
    if number:
        after = [label for label in number.line.labels if label.start > number.end][:1]
        after = [label for label in after if not number.line.text[number.end : label.start].strip(" ,/-")]
        if wrapped := text.wrapped_place(number.line, number.end):
            after = [label for label in wrapped.line.labels if label.start == wrapped.start]
        yield from _labelled(text, [label for label in after if "date_prefix" in label.term.kinds])
    titles = {(label.line, after_label(label.line, label.end)) for label in text.labels("invoice") if label.begins_cell}
    yield from _labelled(text, [label for label in text.labels("date_prefix") if (label.line, label.start) in titles])
    possible = text.labels("possible_issue_date")
    # A table of payments or deliveries has a column of dates too.
    yield from _labelled(
        text, [label for label in possible if _stands_alone(label) and not label.line.has("amount", "description")]
    )
    unlabelled = [found for line in text.lines for found in dates_in(text, line) if not _has_other_label(text, found)]
    is_only_one = len({found.span.text for found in unlabelled}) == 1
    yield from ((found, None) for found in unlabelled if is_only_one or found.span.line.index < _HEADING_LINES)


def _stands_alone(label: Label) -> bool:
    """Tell "Date" from "Shipping date". A number or a comma before it ends another thing, as in "Paris, le"."""
    before = label.line.folded[label.line.cell_at(label.start).start : label.start]
    return not before.rstrip(" -")[-1:].isalpha()


def _has_other_label(text: InvoiceText, found: PrintedDate) -> bool:
    line = found.span.line
    before = line.folded[: found.span.start].rstrip()
    if before.endswith((":", "-")) or (
        found.span.start - len(before) == 1 and before[-1:].isalpha() and "," not in before
    ):
        return True
    kinds = ("other", "due_date", "possible_due_date")
    labels = [label for each in (line, *text.preceding(line, 1)) for label in each.labels]
    places = (place for label in labels if not label.term.kinds.isdisjoint(kinds) for place in text.places(label))
    return any(place.line is line and place.start == found.span.start for place in places)


def _due_dates(text: InvoiceText) -> Iterator[tuple[PrintedDate, Label | None]]:
    """Yield the candidates, the best first. The deadline of a discount for early payment is none."""
    sentences = {
        line
        for label in text.labels("payment_terms", "due_date")
        for line in (label.line, *text.following(label.line, _TERMS_LINES))
    }
    until = [label for label in text.labels("until") if label.line in sentences]
    for labels in (text.labels("due_date"), until, text.labels("possible_due_date")):
        for found, label in _labelled(text, labels):
            if not _is_for_discount(found.span):
                yield found, label


def _is_for_discount(span: Span) -> bool:
    for label in span.line.labels:
        if "early_discount" in label.term.kinds:
            between = span.line.folded[min(label.end, span.end) : max(label.start, span.start)]
            is_excluded = label.previous is not None and "excluding" in label.previous.term.kinds
            if len(between) < _DISCOUNT_REACH and not is_excluded and not re.search(r"[,;] |\d\.\d+\.\d", between):
                return True
    return False


def _field(
    text: InvoiceText, found: PrintedDate, label: Label | None, *, other: PrintedDate | None, is_issue: bool
) -> InvoiceField:
    readings = likely_readings(text, found, other, is_issue=is_issue)
    first, *others = dict.fromkeys(day.isoformat() for day in readings)
    field = found.span.field(first, label.span if label else None)
    if others:
        reason = "The date is ambiguous: nothing shows in which order its day, month and year are written."
        return field._replace(status="doubtful", reason=reason, alternatives=tuple(map(found.span.alternative, others)))
    if not label and len({each.span.text for line in text.lines for each in dates_in(text, line)}) > 1:
        return field._replace(status="doubtful", reason="The date has no label, and there are others.")
    return field
