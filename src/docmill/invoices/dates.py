"""Finds the date of issue and the due date, and decides in which order a date's parts are written."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from docmill.invoices.model import InvoiceField
from docmill.invoices.text import InvoiceText, Label, Line, Span, after_label

_NUMERIC = re.compile(
    r"(?<![\d/-])(?<!\d\.)(\d{4}|\d\d?)([.,/-] ?| [./-] ?)(\d\d?)"
    r"(?:[.,/-] ?| [./-] ?| (?=20\d\d))(\d{4}|\d\d?)(?![\d/]|[.-]\d{1,3}(?![\d:]))"
)
_COMPACT = re.compile(r"(20\d\d|\d\d)([01]\d)([0-3]\d)(?![\w/-]|[.,]\d)")
_WEEKDAY = r"(?:[a-z]{0,7}(?:day|dag|tag|di|woch),? )?"
_DAY_AND_NAME = re.compile(
    _WEEKDAY + r"(\d\d?)(?:st|nd|rd|th|er|:e|:a)?[ ./-]{0,2}(?:of )?([a-z]{3,12})[ .,/-]{0,3}(\d{4}|\d\d(?!:))(?!\d)"
)
_NAME_AND_DAY = re.compile(_WEEKDAY + r"([a-z]{3,9})[ .-]{0,2}(\d\d?)(?:st|nd|rd|th)?[ ,-]{1,3}(\d{4})(?!\d)")
_NUMBER_OF_DAYS = re.compile(r"\d{1,3} [a-z]+(?: [a-z]+){0,2}[ ,:(=-]+")  # As in "30 days net (2025-04-06)".
_DATE_START = re.compile(r"(?<![\w.,/-])(?:\d|[a-z](?=[a-z]{2,8}\.? \d))")
_UNITED_STATES = re.compile(r"\b[A-Z]{2},? \d{5}(?:-\d{4})?(?:  |$)|United States|\bUSA\b")
_YEARS = range(1980, 2100)
_FIRST_SHORT_YEAR = 1980  # A year of two digits is taken to be in the hundred years from this one.
_LATEST_LIKELY_SHORT_YEAR = 2040  # With a later year, a second reading of a short date is not worth a doubt.
_TERMS_LINES = 2  # The sentence on payment may run over this many further lines.
_HEADING_LINES = 25  # A date with no label is the date of issue only this near the top, or if it is the only one.
_DISCOUNT_REACH = 45  # A discount's deadline is at most this many characters after the word for it.

_DAY_FIRST = "day first"
_MONTH_FIRST = "month first"
_YEAR_FIRST = "year first"


class PrintedDate(NamedTuple):
    """A date on the page, with each day that it can mean by the order of its parts. The usual order comes first."""

    span: Span
    readings: dict[str, date]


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


def date_at(text: InvoiceText, line: Line, start: int, *, is_labelled: bool = True) -> PrintedDate | None:
    """Read the date that begins here. Only a label makes a date of digits with nothing between them."""
    orders: dict[str, tuple[str, str | int, str]] = {}
    if match := _NUMERIC.match(line.folded, start):
        first, separator, second, third = match.groups()
        if "," in match[0] and len("yyyy") not in (len(first), len(third)):
            return None
        if len(first) <= len("dd") <= len(third):
            orders[_DAY_FIRST] = (third, second, first)
            if "." not in separator:
                orders[_MONTH_FIRST] = (third, first, second)
        if len(first) == len("yyyy") or (
            separator == "-" and len(match[0]) == len("yy-mm-dd") and len(third) == len("dd")
        ):
            orders[_YEAR_FIRST] = (first, second, third)
    elif (match := _DAY_AND_NAME.match(line.folded, start)) and match[2] in text.known.months:
        orders[""] = (match[3], text.known.months[match[2]], match[1])
    elif (match := _NAME_AND_DAY.match(line.folded, start)) and match[1] in text.known.months:
        orders[""] = (match[3], text.known.months[match[1]], match[2])
    elif is_labelled and (match := _COMPACT.match(line.folded, start)):
        orders[_YEAR_FIRST] = (match[1], match[2], match[3])
        if len(match[0]) == len("ddmmyy"):
            orders[_DAY_FIRST] = (match[3], match[2], match[1])
    readings = {order: day for order, parts in orders.items() if (day := _valid_date(*parts))}
    return PrintedDate(Span(line, *match.span()), readings) if match and readings else None


def _valid_date(year: str, month: str | int, day: str) -> date | None:
    full_year = int(year) if len(year) > len("yy") else _FIRST_SHORT_YEAR + (int(year) - _FIRST_SHORT_YEAR) % 100
    try:
        return date(full_year, int(month), int(day)) if full_year in _YEARS else None
    except ValueError:
        return None


def _dates_in(text: InvoiceText, line: Line) -> Iterator[PrintedDate]:
    end = 0
    for match in _DATE_START.finditer(line.folded):
        if match.start() >= end and (found := date_at(text, line, match.start(), is_labelled=False)):
            end = found.span.end
            yield found


def _labelled(text: InvoiceText, labels: list[Label]) -> Iterator[tuple[PrintedDate, Label | None]]:
    for label in labels:
        wrapped = None if label.begins_cell else text.wrapped_place(label.line, label.end)
        for place in filter(None, (wrapped, *text.places(label))):
            days = _NUMBER_OF_DAYS.match(place.line.folded, place.start) if "due_date" in label.term.kinds else None
            found = date_at(text, place.line, place.start) or (days and date_at(text, place.line, days.end()))
            if not found and place.is_below:  # Two values with one space between them share a cell.
                found = next((each for each in _dates_in(text, place.line) if _is_under(each.span, label)), None)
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
    unlabelled = [found for line in text.lines for found in _dates_in(text, line) if not _has_other_label(text, found)]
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
    readings = _likely_readings(text, found, other, is_issue=is_issue)
    first, *others = dict.fromkeys(day.isoformat() for day in readings)
    field = found.span.field(first, label.span if label else None)
    if others:
        reason = "The date is ambiguous: nothing shows in which order its day, month and year are written."
        return field._replace(status="doubtful", reason=reason, alternatives=tuple(map(found.span.alternative, others)))
    if not label and len({each.span.text for line in text.lines for each in _dates_in(text, line)}) > 1:
        return field._replace(status="doubtful", reason="The date has no label, and there are others.")
    return field


def _likely_readings(text: InvoiceText, found: PrintedDate, other: PrintedDate | None, *, is_issue: bool) -> list[date]:
    readings = found.readings
    if len(set(readings.values())) == 1:
        return list(readings.values())
    languages = _languages(text)
    orders = [order for order, day in readings.items() if day.year <= _LATEST_LIKELY_SHORT_YEAR] or list(readings)
    if "eng" not in languages:  # Only English has the month first.
        orders = [order for order in orders if order != _MONTH_FIRST] or orders
    if "swe" in languages:
        orders.sort(key=lambda order: order != _YEAR_FIRST)
    elif "eng" in languages and any(_UNITED_STATES.search(line.text) for line in text.lines):
        orders.sort(key=lambda order: order != _MONTH_FIRST)
    if len(orders) > 1:  # The invoice writes all its dates in one order.
        for printed in (each for line in text.lines for each in _dates_in(text, line)):
            if _form(printed) == _form(found):
                orders = [order for order in orders if order in printed.readings] or orders
    if other:  # And it is not due before it is issued.
        gaps = {order: (other.readings[order] - readings[order]).days for order in orders if order in other.readings}
        orders = [order for order in orders if gaps.get(order, 0) * (1 if is_issue else -1) >= 0] or orders
    return [readings[order] for order in orders]


def _form(printed: PrintedDate) -> list[str]:
    return re.findall(r"\D+|\d{4}", re.sub(r"\d{4}", "0000", printed.span.text))


def _languages(text: InvoiceText) -> set[str]:
    """Return the languages that most of the main labels belong to."""
    counts: dict[str, int] = {}
    for label in text.labels(
        "invoice", "receipt", "invoice_number", "issue_date", "due_date", "amount_due", "sum", "vat"
    ):
        for language in label.term.languages:
            counts[language] = counts.get(language, 0) + 1
    most = max(counts.values(), default=0)
    return {language for language, count in counts.items() if count == most} or {"eng"}
