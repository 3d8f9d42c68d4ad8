"""Tells whether an account or a tax number is the buyer's or the seller's, from the words around it."""

from typing import Literal

from docmill.invoices.text import InvoiceText, Label, Span, best_overlap

Party = Literal["buyer", "seller"]

_SAME_LINE_CHARACTERS = 45
_BLOCK_LINES = 9  # A party's heading is followed by its name, its address and its numbers.
_MAX_HEADING_WORDS = 3


def party_beside(text: InvoiceText, span: Span, label: Label | None) -> Party | None:
    """Return the party that the label or the sentence names, as in "Your VAT number" or "VAT number of client"."""
    anchor = label.span if label else span
    cell = anchor.line.cell_at(anchor.start)
    end = span.start if span.line is anchor.line else cell.end
    start = max(cell.start, anchor.start - _SAME_LINE_CHARACTERS)
    if not label and start == span.start:  # An unknown label may be the cell before.
        start = max(len(span.line.folded[:start].rstrip()) - _SAME_LINE_CHARACTERS // 2, 0)
    near = [each for each in anchor.line.labels if start <= each.start < end]
    for line in text.preceding(anchor.line, 1):  # A sentence may have been wrapped just before the number.
        if anchor.start - cell.start < _SAME_LINE_CHARACTERS // 2 and len(line.text.strip()) > _SAME_LINE_CHARACTERS:
            tail = [each for each in line.labels if each.end > len(line.text) - _SAME_LINE_CHARACTERS // 2]
            near = [each for each in tail if " " in each.span.text and not each.begins_cell] + near
    return next(filter(None, map(_party, reversed(near))), None)


def party_above(text: InvoiceText, span: Span) -> Party | None:
    """Return the party of the nearest heading in the same column."""
    cell = span.line.cell_at(span.start)
    before = [each for each in span.line.cells() if each.end <= cell.start][-1:]
    is_value_only = cell.start >= span.start - len(": ")
    block = Span(span.line, before[0].start if before and is_value_only else cell.start, span.end)
    for line in text.preceding(span.line, _BLOCK_LINES):
        for label in line.labels:
            if party := _party(label):
                heading = line.cell_at(label.start)
                has_number = any(map(str.isdigit, heading.text))  # "Customer: 1024" is a value, and heads nothing.
                is_heading = (
                    label.begins_cell
                    and not has_number
                    and len(heading.text.partition(":")[0].split()) <= _MAX_HEADING_WORDS
                )
                if is_heading and best_overlap(block, [heading]):
                    return party
    return None


def _party(label: Label) -> Party | None:
    return "buyer" if "buyer" in label.term.kinds else "seller" if "seller" in label.term.kinds else None
