"""Finds the candidates for the date of issue."""

import re
from collections.abc import Iterator

from docmill.invoices.dates.labelled import Candidate, labelled_dates
from docmill.invoices.dates.notation import PrintedDate, date_at, dates_in
from docmill.invoices.folding import fold
from docmill.invoices.text import InvoiceText, Label, Span, after_label

_HEADING_LINES = 25  # A date with no label is the date of issue only this near the top, or if it is the only one.
_TIME_OF_DAY = re.compile(r"[ ,]+\d\d?:\d\d")
_WEEKDAY = re.compile(r"(?:^ ?|  )[a-z]{2,3}$")
_PLACE = re.compile(r"[^\W\d_], (?:[a-z]{1,4}\.? )?$")  # As in "Berlin, den ".
_WORDS_BEFORE_DATE = re.compile(r"([^\W\d_]{3,})(?: [^\W\d_]+){0,2}\.? ")  # As in "Malmö den ".
_POSTCODE = r"(?<![\d./])(?<!\d-)(?:\d{4,5}|\d{3} \d\d|\d\d-\d{3}|\d{4} ?[a-z]{2})"
_OTHER_DATES = ("other", "due_date", "possible_due_date")


def issue_dates(text: InvoiceText, number: Span | None, *, is_credit_note: bool) -> Iterator[list[Candidate]]:
    """Yield groups of equally good candidates, the best first. `number` is where the invoice's number stands."""
    certain = list(labelled_dates(text, text.labels("issue_date")))
    if is_credit_note:  # "Invoice date" may be that of the credited invoice, which comes after the note's own.
        own = [each for each in certain if each.label and text.known.names_credit_note(fold(each.label.span.text))]
        yield own
        others = [*certain, *_after_number(text, number), *_possible(text)[:1]]
        yield sorted(others, key=lambda each: each.date.span.line.index)
    yield certain
    yield _after_number(text, number)
    titles = [label for label in text.labels("invoice", "credit_note", "receipt") if label.begins_cell]
    ends = {(label.line, after_label(label.line, label.end)) for label in titles}
    prefixes = [label for label in text.labels("date_prefix") if (label.line, label.start) in ends]
    yield list(labelled_dates(text, prefixes))[:1]
    yield _possible(text)[:1]
    beside_titles = (date_at(text, each.line, each.end + 1, is_labelled=False) for each in titles)
    yield [Candidate(found, None) for found in beside_titles if found][:1]
    yield from _unlabelled(text)


def _after_number(text: InvoiceText, number: Span | None) -> list[Candidate]:
    if not number:
        return []
    after = [label for label in number.line.labels if label.start > number.end][:1]
    after = [label for label in after if not number.line.text[number.end : label.start].strip(" ,/-")]
    if wrapped := text.wrapped_place(number.line, number.end):
        after = [label for label in wrapped.line.labels if label.start == wrapped.start]
    return list(labelled_dates(text, [label for label in after if "date_prefix" in label.term.kinds]))


def _possible(text: InvoiceText) -> list[Candidate]:
    """A table of payments or deliveries has a column of dates too."""
    labels = [label for label in text.labels("possible_issue_date") if _stands_alone(label)]
    return list(labelled_dates(text, [label for label in labels if not label.line.has("amount", "description")]))


def _stands_alone(label: Label) -> bool:
    """Tell "Date" from "Shipping date". A number or a comma before it ends another thing, as in "Paris, le"."""
    before = label.line.folded[label.line.cell_at(label.start).start : label.start]
    return label.begins_cell or not before.rstrip(" -")[-1:].isalpha()


def _unlabelled(text: InvoiceText) -> Iterator[list[Candidate]]:
    """A letter's date follows its place, and a till's has a time of day."""
    dates = [found for line in text.lines for found in dates_in(text, line) if not _has_other_label(text, found)]
    near_top = [found for found in dates if found.span.line.index < _HEADING_LINES]
    after_place = [found for found in near_top if _follows_place(text, found)]
    with_time = [found for found in dates if _has_time(found)]
    is_only_one = len({found.span.text for found in dates}) == 1
    for group in (after_place, with_time, dates if is_only_one else near_top):
        yield [Candidate(found, None) for found in group]


def _follows_place(text: InvoiceText, found: PrintedDate) -> bool:
    """With no comma after it, a word may as well be an unknown label, unless an address has it after a postcode."""
    line, start, _ = found.span
    if _PLACE.search(line.folded, 0, start):
        return True
    words = _WORDS_BEFORE_DATE.fullmatch(line.folded, line.cell_at(start).start, start)
    if not words or line.index >= _HEADING_LINES:
        return False
    address = re.compile(rf"{_POSTCODE} {{1,2}}{words[1]}\b")
    return any(address.search(each.folded) for each in text.lines)


def _has_time(found: PrintedDate) -> bool:
    return bool(_TIME_OF_DAY.match(found.span.line.folded, found.span.end))


def _has_other_label(text: InvoiceText, found: PrintedDate) -> bool:
    line = found.span.line
    before = line.folded[: found.span.start].rstrip()
    follows_word = found.span.start - len(before) == 1 and before[-1:].isalpha() and not _follows_place(text, found)
    if before.endswith((":", "-")) or (follows_word and not (_has_time(found) and _WEEKDAY.search(before))):
        return True
    labels = [label for each in (line, *text.preceding(line, 1)) for label in each.labels]
    others = [label for label in labels if not label.term.kinds.isdisjoint(_OTHER_DATES)]
    return any(each.date.span == found.span for each in labelled_dates(text, others))
