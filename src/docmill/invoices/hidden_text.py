"""Finds where text that a PDF hides contradicts its visible fields."""

from collections.abc import Mapping, Sequence

from docmill.extraction.model import Page
from docmill.extraction.words import HiddenWord, Word
from docmill.invoices.comparison import ACCOUNTS, AMOUNTS, Fields, compare_field, is_same_value
from docmill.invoices.model import Alternative, Box, InvoiceField

_PAYMENT_FIELDS = (*AMOUNTS, *ACCOUNTS, "payment_reference", "currency")


def hidden_page(page: Page) -> Page:
    """Lay out what a page would show with its hidden words on top, so that they stand beside their labels."""
    import numpy as np  # Few invoices have hidden text, and the others start sooner without the layout engine.

    from docmill.extraction.layout import lay_out_with_order

    hidden = [Word(*word[:5]) for word in page.hidden_words]
    words = hidden + [Word(*word) for word in page.words if not _is_over_any(word[1:5], page.hidden_words)]
    texts = [word.text for word in words]
    boxes = np.array([word[1:5] for word in words]).T
    text, order = lay_out_with_order(texts, boxes)
    ordered = [words[index] for index in order]
    end = 0
    for word in ordered:
        word.offset = text.index(word.text, end)
        end = word.offset + len(word.text)
    return Page(page.number, text, "text", 1.0, page.engine, page.width, page.height, page.unit, words=tuple(ordered))


def compare_with_hidden(fields: Fields, hidden_fields: Mapping[str, InvoiceField], pages: Sequence[Page]) -> None:
    """`hidden_fields` were read from the pages with their hidden words. Those can only contradict, never confirm."""
    hidden_words = {page.number: page.hidden_words for page in pages}
    for name, found in hidden_fields.items():
        if name not in _PAYMENT_FIELDS or name not in fields:
            continue
        for other in (Alternative(found.value, found.source, found.page, found.box), *found.alternatives):
            is_hidden = other.page and other.box and _is_over_any(other.box, hidden_words[other.page])
            shown = (
                fields[name].value,
                *(each.value for each in fields[name].alternatives if each.source in ("text", "ocr")),
            )
            if is_hidden and not any(is_same_value(name, value, other.value) for value in shown):
                compare_field(fields, name, other._replace(source="hidden_text"))


def _is_over_any(box: Box, words: Sequence[HiddenWord]) -> bool:
    left, top, right, bottom = box
    middle = (top + bottom) / 2
    return any(word.left < right and left < word.right and word.top < middle < word.bottom for word in words)
