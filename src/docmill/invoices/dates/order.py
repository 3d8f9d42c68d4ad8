"""Decides in which order a date's day, month and year are written."""

import re
from datetime import date

from docmill.invoices.dates.notation import MONTH_FIRST, YEAR_FIRST, PrintedDate, dates_in
from docmill.invoices.text import InvoiceText

_UNITED_STATES = re.compile(r"\b[A-Z]{2},? \d{5}(?:-\d{4})?(?:  |$)|United States|\bUSA\b")
_LATEST_LIKELY_SHORT_YEAR = 2040  # With a later year, a second reading of a short date is not worth a doubt.


def likely_readings(text: InvoiceText, found: PrintedDate, other: PrintedDate | None, *, is_issue: bool) -> list[date]:
    readings = found.readings
    if len(set(readings.values())) == 1:
        return list(readings.values())
    languages = _languages(text)
    orders = [order for order, day in readings.items() if day.year <= _LATEST_LIKELY_SHORT_YEAR] or list(readings)
    if "eng" not in languages:  # Only English has the month first.
        orders = [order for order in orders if order != MONTH_FIRST] or orders
    if "swe" in languages:
        orders.sort(key=lambda order: order != YEAR_FIRST)
    elif "eng" in languages and any(_UNITED_STATES.search(line.text) for line in text.lines):
        orders.sort(key=lambda order: order != MONTH_FIRST)
    if len(orders) > 1:  # The invoice writes all its dates in one order.
        for printed in (each for line in text.lines for each in dates_in(text, line)):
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
