"""Finds an invoice's number."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from docmill.invoices.dates.notation import date_at
from docmill.invoices.document_type import TITLE_LINES, TITLES
from docmill.invoices.model import InvoiceField
from docmill.invoices.text import InvoiceText, Label, Line, Place, Span, after_label, best_overlap

# A series such as "FV" may stand apart from its number, and so may the parts of "12 / 2024" and "2024 0012".
_IDENTIFIER = re.compile(
    r"(?:[A-Z]{1,4} (?=\d))?[^\W_][\w./-]*(?: [/-] \d[\w/-]*+(?!\.\d)|(?<=\d) \d{2,6}(?= ?$|  | \d))*(?<=[^\W_])"
)
_QUANTITY = re.compile(r"\d+[.,]\d\d(?![\w./-])|\d{1,3}(?:[ .,]\d{3})+[.,]\d\d\b|[\d.,]+ ?%")
_TITLE_REMARK = re.compile(r"(?: [a-z]+){0,2}(?: \([^()]*\))? *")
_DIGIT = re.compile(r"\d")
_MAX_LENGTH = 40
_MIN_UNLABELLED_LENGTH = 3  # After a bare title, a shorter number is more likely a page's or a copy's.
_NEAR_CHARACTERS = 30  # A value that is further beside its label may belong to another column.
_HEADLINE_LINES = 8
_LINES_UNDER_TITLE = 3


class Number(NamedTuple):
    """An invoice's number where it is printed."""

    span: Span
    label: Label


def find_number(text: InvoiceText, *, is_credit_note: bool) -> tuple[Span, InvoiceField] | tuple[None, None]:
    """Return where the number stands, and its field."""
    labelled = labelled_numbers(text)
    numbers = _numbers(text, labelled)
    if is_credit_note:  # It also has the number of the invoice that it credits, which often has the clearer label.
        numbers = iter(sorted(numbers, key=lambda number: not _is_credit_notes(text, number)))
    number = next(numbers, None)
    return (number.span, _field(text, number, labelled)) if number else (None, None)


def _field(text: InvoiceText, number: Number, labelled: list[Number]) -> InvoiceField:
    field = number.span.field(number.span.text, number.label.span)
    others = {
        other.span.text: other.span.alternative(other.span.text)
        for other in labelled
        if other.span.text.replace(" ", "") != field.value.replace(" ", "")
        and _is_credit_notes(text, other) >= _is_credit_notes(text, number)
    }
    if below := _next_in_column(text, number):
        others[below.text] = below.alternative(below.text)
    if not others:
        return field
    reason = "The invoice has another number with such a label."
    return field._replace(status="doubtful", reason=reason, alternatives=tuple(others.values()))


def _is_credit_notes(text: InvoiceText, number: Number) -> bool:
    label = number.label
    named = label.previous if "number" in label.term.kinds and label.previous else label
    is_under_title = "credit_note" in label.term.kinds and number.span.line is not label.line
    return not is_under_title and text.known.names_credit_note(label.line.folded[named.start : named.end])


def _next_in_column(text: InvoiceText, number: Number) -> Span | None:
    """A reminder or a statement lists several invoices under one heading."""
    span = number.span
    for line in text.following(span.line, 1) if span.line is not number.label.line else ():
        cell = best_overlap(span, line.cells())
        if cell and cell.text != span.text and _DIGIT.sub("0", cell.text) == _DIGIT.sub("0", span.text):
            return cell
    return None


def identifier_at(text: InvoiceText, line: Line, start: int, *, may_look_like_date: bool = False) -> Span | None:
    """Read a code that has a digit, and that is neither a date nor an amount."""
    match = _IDENTIFIER.match(line.text, start)
    if not match or len(match[0]) > _MAX_LENGTH or not any(map(str.isdigit, match[0])):
        return None
    printed_date = None if may_look_like_date and "/" in match[0] else date_at(text, line, start, is_labelled=False)
    if _QUANTITY.match(line.text, start) or (printed_date and printed_date.span.end >= match.end()):
        return None
    return Span(line, *match.span())


def labelled_numbers(text: InvoiceText) -> list[Number]:
    """Return the numbers whose labels can mean nothing else. One in a sentence is often another invoice's."""
    labels = [
        each for each in text.labels("invoice_number") if each.begins_cell or _follows_title(each) or _ends_title(each)
    ]
    labels += filter(_follows_title, text.labels("number"))
    numbers = [Number(span, label) for label in labels if (span := _value(text, label))]
    first_line = min((number.span.line.index for number in numbers), default=_HEADLINE_LINES)
    # A headline below another number is about another document, such as an order.
    for label in sorted(text.labels("invoice_number", "number"), key=lambda label: label.line.index):
        is_first = label.line.index < min(first_line, _HEADLINE_LINES)
        if is_first and (span := _value(text, label)) and _is_headline(label, span):
            return [Number(span, label), *numbers]
    return numbers


def _numbers(text: InvoiceText, labelled: list[Number]) -> Iterator[Number]:
    """Yield the candidates, the best first."""
    yield from sorted(labelled, key=lambda number: number.span.line.index)
    titles = [label for label in text.labels(*TITLES) if label.line.index < TITLE_LINES]
    bare_titles = [label for label in titles if label.begins_cell]
    for label in bare_titles:
        if span := _value(text, label, near_only=True):
            yield Number(span, label)
    yield from _weakly_labelled(text, bare_titles)
    yield from _far_from_titles(text, titles)
    yield from _references_under_title(text, bare_titles)


def _lines_near(text: InvoiceText, titles: list[Label]) -> set[Line]:
    return {line for title in titles for line in (title.line, *text.following(title.line, _LINES_UNDER_TITLE))}


def _weakly_labelled(text: InvoiceText, titles: list[Label]) -> Iterator[Number]:
    """Yield the numbers in sentences, at labels such as "Document no.", and at a bare "No." under a title."""
    near_titles = _lines_near(text, titles)
    under_titles = [label for label in text.labels("number") if label.line in near_titles and label.begins_cell]
    for label in (*text.labels("invoice_number", "possible_invoice_number"), *under_titles):
        span = _value(text, label)
        rest = span.line.text[span.end : span.line.cell_at(span.start).end] if span else ""
        if span and ("number" not in label.term.kinds or not rest or rest.startswith(" / ")):
            yield Number(span, label)


def _far_from_titles(text: InvoiceText, titles: list[Label]) -> Iterator[Number]:
    """Yield the numbers that have a cell to themselves beside or below a title, or that follow one in a sentence."""
    for label in titles:
        if (span := _value(text, label)) and not _is_first_item(text, span):
            is_whole_cell = span.line.cell_at(span.start) == span
            if len(span.text) >= _MIN_UNLABELLED_LENGTH and (is_whole_cell or span.start == label.end + 1):
                yield Number(span, label)


def _is_first_item(text: InvoiceText, span: Span) -> bool:
    return any(line.has("description", "quantity") for line in text.preceding(span.line, 1))


def _references_under_title(text: InvoiceText, titles: list[Label]) -> Iterator[Number]:
    """In French, a bare "Référence" under the title is the invoice's number. In English, it is the buyer's order."""
    lines = _lines_near(text, [title for title in titles if "fra" in title.term.languages])
    for label in text.labels("reference"):
        is_heading_of_items = label.line.has("description", "quantity")
        if label.line in lines and label.begins_cell and not is_heading_of_items and (span := _value(text, label)):
            yield Number(span, label)


def _follows_title(label: Label) -> bool:
    """Tell whether a title begins the cell before it, with at most a few words that name nothing else between them."""
    labels = label.line.labels[: label.line.labels.index(label)]
    for index, title in enumerate(labels):
        if not title.term.kinds.isdisjoint(TITLES) and title.begins_cell:
            between = label.line.folded[title.end : label.start]
            names_another = any(not each.term.kinds.isdisjoint(("other", "buyer")) for each in labels[index:])
            if not between.strip(" :-") or (_TITLE_REMARK.fullmatch(between) and not names_another):
                return True
    return False


def _is_headline(label: Label, number: Span) -> bool:
    """Whatever a document is called, its headline has the form "Debit advice no. 7 of 1 May"."""
    labels = label.line.labels
    is_dated = any(
        "date_prefix" in each.term.kinds and not label.line.text[number.end : each.start].strip()
        for each in labels
        if each.start > number.end
    )
    names_another = any(
        not each.term.kinds.isdisjoint(("other", "buyer", "filler")) for each in labels if each.start < label.start
    )
    return is_dated and not names_another and label.line.text[: label.start].strip()[:1].isupper()


def _ends_title(label: Label) -> bool:
    """Tell whether it is the end of a title in brackets, as in "Credit note (self-billed invoice) No."."""
    first = label.line.labels[0]
    return ")" in label.span.text and first.begins_cell and not first.term.kinds.isdisjoint(TITLES)


def _value(text: InvoiceText, label: Label, *, near_only: bool = False) -> Span | None:
    places = list(text.places(label))
    is_far = bool(places) and not places[0].is_below and places[0].start - label.end > _NEAR_CHARACTERS
    if is_far and ":" not in label.line.text[label.end : after_label(label.line, label.end)]:
        places.reverse()
    for place in places:
        # In Poland, a number is often a count, the month and the year.
        is_plain = not place.is_below and not label.term.kinds.isdisjoint(("invoice_number", "number"))
        span = identifier_at(text, place.line, _after_number_sign(place), may_look_like_date=is_plain)
        if span and " / " in span.text and "/" in label.line.text[label.end : label.end + len(". /")]:
            span = span._replace(end=span.start + span.text.index(" / "))  # Two labels share two values.
        elif span and " / " in span.text and label.line.text[: label.start].rstrip().endswith("/"):
            span = span._replace(start=span.start + span.text.rindex(" / ") + len(" / "))
        if span and not (near_only and not _is_plainly_the_value(span, label, place)):
            return span
    return None


def _after_number_sign(place: Place) -> int:
    for label in place.line.labels:
        if (
            label.start == place.start
            and "number" in label.term.kinds
            and place.line.text[label.end : label.end + 1] in " .:°º"
        ):
            return after_label(place.line, label.end)
    return place.start + place.line.text.startswith("#", place.start)


def _is_plainly_the_value(span: Span, title: Label, place: Place) -> bool:
    """An address often stands beside or below a title, so the number must be in its cell or be a cell by itself."""
    if len(span.text) < _MIN_UNLABELLED_LENGTH:
        return False
    if place.is_below:
        return span.end == span.line.cell_at(span.start).end and len(title.line.labels) > 1
    return span.start - title.end <= len(" : ") or span.end == span.line.cell_at(span.start).end
