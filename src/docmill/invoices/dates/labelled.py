"""Finds the date that belongs to a label."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from docmill.invoices.dates.notation import PrintedDate, date_at, dates_in
from docmill.invoices.folding import fold
from docmill.invoices.text import InvoiceText, Label, Span, after_label, best_overlap

_NUMBER_OF_DAYS = re.compile(r"\d{1,3} [a-z]+(?: [a-z]+){0,2}[ ,:(=-]+")  # As in "30 days net (2025-04-06)".
_PLACE_OR_WEEKDAY = re.compile(r"[^\W\d_]+(?:[ -][^\W\d_]+)?\.?, (?:[a-z]{1,4}\.? )?")  # As in "Monday, the ".
_COLUMN_LINES = 6  # A table's row may be wrapped over this many lines.


class Candidate(NamedTuple):
    """A date that may be a field's."""

    date: PrintedDate
    label: Label | None


def labelled_dates(text: InvoiceText, labels: list[Label]) -> Iterator[Candidate]:
    """Yield the first date at each label."""
    for label in labels:
        if found := _date_above(text, label) or next(_dates_at(text, label), None):
            yield Candidate(found, label)


def dates_in_column(text: InvoiceText, heading: Label) -> Iterator[Candidate]:
    """Yield the cells under a table's heading for as long as they are dates, however far down a row they stand."""
    cell = heading.line.cell_at(heading.start)
    for line in text.following(heading.line, _COLUMN_LINES) if cell == heading.span else ():
        if under := best_overlap(cell, line.cells()):
            if not (found := _date_of_cell(text, under)):
                return
            yield Candidate(found, heading)


def _dates_at(text: InvoiceText, label: Label) -> Iterator[PrintedDate]:
    wrapped = None if label.begins_cell else text.wrapped_place(label.line, label.end)
    for place in filter(None, (wrapped, *text.places(label))):
        line = place.line
        is_due = not label.term.kinds.isdisjoint(("due_date", "possible_due_date"))
        lead = _NUMBER_OF_DAYS.match(line.folded, place.start) if is_due else None
        lead = lead or _PLACE_OR_WEEKDAY.match(line.folded, place.start)
        found = date_at(text, line, place.start) or (lead and date_at(text, line, lead.end()))
        if not found and place.is_below:  # Two values with one space between them share a cell.
            found = next((each for each in dates_in(text, line) if _is_under(each.span, label)), None)
        if found:
            yield found


def _is_under(span: Span, label: Label) -> bool:
    left, right = span.extent()
    label_left, label_right = label.span.extent()
    return left < label_right and label_left < right and span.line.cell_at(span.start).text[0].isdigit()


def _date_above(text: InvoiceText, label: Label) -> PrintedDate | None:
    """Some forms have each label under its value. Then the last date's label in the column has no date below it."""
    if label.line.cell_at(label.start) != label.span or date_at(text, label.line, after_label(label.line, label.end)):
        return None
    above = [best_overlap(label.span, line.cells()) for line in text.preceding(label.line, 1)]
    dates = list(dates_in(text, above[0].line)) if above and above[0] else []
    found = next((each for each in dates if above[0] and each.span.end == above[0].end), None)
    if not found:
        return None
    column = [best_overlap(label.span, line.cells()) for line in text.following(label.line, _COLUMN_LINES)]
    for value, heading in zip_longest(column[::2], column[1::2]):
        if not value or not _date_of_cell(text, value):
            return found if value is not column[0] else None
        if not heading or "possible_issue_date" not in text.known.kinds_of_start(fold(heading.text)):
            return None
    return found if column and len(column) % 2 == 0 else None


def _date_of_cell(text: InvoiceText, cell: Span) -> PrintedDate | None:
    found = date_at(text, cell.line, cell.start)
    return found if found and found.span.end == cell.end else None
