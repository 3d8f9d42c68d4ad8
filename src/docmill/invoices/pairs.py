"""Collects the labels and values that are none of the named fields, such as an order's number."""

import re
from collections.abc import Iterable, Iterator

from docmill.invoices.model import InvoiceField
from docmill.invoices.text import InvoiceText, Line, Span, best_overlap

_KINDS = ("other", "bank_account", "payment_terms")
# A short label that begins its cell, a colon, and a value that is no label itself.
_PAIR = re.compile(r"(?:^ ?|  )([^\W\d_][^\s:]*(?: [^\s:]+){0,4}) *:(?!//) *(\S+(?: \S+)*)(?<!:)(?=  |$)")


def find_pairs(text: InvoiceText, fields: Iterable[InvoiceField], tables: set[Line]) -> tuple[InvoiceField, ...]:
    """`tables` are the lines of the items and of their headers."""
    used = {(field.page, field.label) for field in fields}
    pairs: dict[tuple[str, str], InvoiceField] = {}
    for label, value in (*_with_colon(text, tables), *_with_known_label(text, tables)):
        key = (label.text, value.text)
        if key not in pairs and not _is_used(label, used):
            pairs[key] = value.field(value.text, label)
    return tuple(pairs.values())


def _is_used(label: Span, used: set[tuple[int | None, str]]) -> bool:
    return (label.line.page.number, label.text) in used or (label.line.page.number, label.text.rstrip(".")) in used


def _with_colon(text: InvoiceText, tables: set[Line]) -> Iterator[tuple[Span, Span]]:
    for line in text.lines:
        if ":" in line.text and line not in tables:
            for match in _PAIR.finditer(line.text):
                if not match[1][-1].isdigit():  # It is a time of day.
                    yield Span(line, *match.span(1)), Span(line, *match.span(2))


def _with_known_label(text: InvoiceText, tables: set[Line]) -> Iterator[tuple[Span, Span]]:
    for label in text.labels(*_KINDS):
        line = label.line
        if line in tables:
            continue
        place = next(text.places(label), None) if label.begins_cell else None
        is_beside = place and not place.is_below and not any(each.start == place.start for each in line.labels)
        cell = line.cell_at(label.start)
        if place and is_beside and place.start < len(line.text):
            has_colon = ":" in line.text[label.end : place.start]
            if not has_colon and (place.start >= cell.end or line.text[place.start].isdigit()):
                yield label.span, Span(line, place.start, line.cell_at(place.start).end)
        elif label.start == cell.start and cell.end - label.end <= len(".:"):
            for below in text.following(line, 1):
                if (value := best_overlap(cell, below.cells())) and ":" not in value.text:
                    yield label.span, value
