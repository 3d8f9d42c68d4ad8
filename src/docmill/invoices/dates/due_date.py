"""Finds the candidates for the due date."""

import re
from collections.abc import Iterable, Iterator

from docmill.invoices.dates.labelled import Candidate, dates_in_column, labelled_dates
from docmill.invoices.dates.notation import dates_in
from docmill.invoices.text import InvoiceText, Label, Span

_TERMS_LINES = 2  # The sentence on payment may run over this many further lines.
_DISCOUNT_REACH = 45  # A discount's deadline is at most this many characters after the word for it.
_CLAUSE_END = re.compile(r"[,;] |\d\.\d+\.\d")
_START_OF_PERIOD = re.compile(r"\d[./-]\d\d?(?:\.|[./-]\d{2,4}) $")
_SENTENCE_END = re.compile(r"[^\W\d_]{4}\. ")


def due_dates(text: InvoiceText) -> Iterator[list[Candidate]]:
    """Yield groups of equally good candidates, the best first. The deadline of a discount for early payment is none."""
    sentences = {
        line
        for label in text.labels("payment_terms", "due_date")
        for line in (label.line, *text.following(label.line, _TERMS_LINES))
    }
    until = [label for label in text.labels("until") if label.line in sentences and not _ends_period(label)]
    yield _without_discounts(each for label in text.labels("due_date") for each in _dates_at(text, label))
    yield _without_discounts(labelled_dates(text, until))[:1]
    yield _without_discounts(labelled_dates(text, text.labels("possible_due_date")))[:1]
    yield _without_discounts(each for label in text.labels("due_date") for each in dates_in_column(text, label))


def _ends_period(until: Label) -> bool:
    """In "1.3. bis 31.3.2025", the second date is no deadline."""
    return bool(_START_OF_PERIOD.search(until.line.folded, 0, until.start))


def _dates_at(text: InvoiceText, label: Label) -> list[Candidate]:
    """A table of instalments has several dates. One of discounts ends with the date for paying in full."""
    first = list(labelled_dates(text, [label]))
    column = list(dates_in_column(text, label)) if first and first[0].date.span.line is not label.line else []
    if len(column) <= 1:
        return first
    return column[-1:] if label.line.has("early_discount") else column


def dates_in_payment_terms(text: InvoiceText) -> list[Candidate]:
    """Return the dates in sentences on payment, such as "We will collect it from your account around 2 June"."""
    found = list(labelled_dates(text, [each for each in text.labels("payment_terms") if not each.begins_cell]))
    for label in text.labels("amount_due", "direct_debit", "payment_terms"):
        line = label.line
        end = line.cell_at(label.start).end
        for printed in dates_in(text, line) if any(map(str.isdigit, line.text[label.end : end])) else ():
            between = [each for each in line.labels if label.end <= each.start < printed.span.start]
            is_other = any(not each.term.kinds.isdisjoint(("other", "not_total", "payment")) for each in between)
            is_in_sentence = label.end < printed.span.start < end
            if is_in_sentence and not is_other and not _SENTENCE_END.search(line.text, label.start, printed.span.start):
                found.append(Candidate(printed, label))
    return _without_discounts(found)


def _without_discounts(candidates: Iterable[Candidate]) -> list[Candidate]:
    return [each for each in candidates if not _is_for_discount(each.date.span)]


def _is_for_discount(span: Span) -> bool:
    for label in span.line.labels:
        if "early_discount" in label.term.kinds:
            between = span.line.folded[min(label.end, span.end) : max(label.start, span.start)]
            is_excluded = label.previous is not None and "excluding" in label.previous.term.kinds
            if len(between) < _DISCOUNT_REACH and not is_excluded and not _CLAUSE_END.search(between):
                return True
    return False
