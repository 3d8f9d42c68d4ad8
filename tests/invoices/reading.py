"""Finds the fields of invoices that are given as aligned text."""

import re
from textwrap import dedent

from docmill import Extraction, Page, Word
from docmill.invoices import find_invoice

IBAN = "DE89370400440532013000"
OTHER_IBAN = "DE02120300000000202051"


def page_of(text, number=1, *, ocr=False, doubtful=()):
    """Each character is 6 points wide, and each line 12 points high."""
    text = dedent(text).strip("\n")
    words = []
    for match in re.finditer(r"\S+", text):
        top = 12 * text.count("\n", 0, match.start())
        left = 6 * (match.start() - text.rfind("\n", 0, match.start()) - 1)
        word = Word(match[0], left, top, left + 6 * len(match[0]), top + 10)
        word.offset = match.start()
        word.from_ocr = ocr
        word.doubtful = match[0] in doubtful
        words.append(word)
    return Page(number, text, "ocr" if ocr else "text", 1.0, "test", 595, 842, "pt", words=tuple(words))


def invoice_of(*pages, labels=None, **options):
    pages = tuple(page_of(text, number, **options) for number, text in enumerate(pages, 1))
    return find_invoice(Extraction(pages, "application/pdf"), labels)


def field_of(text, name, **options):
    """The field's value and status, or None."""
    field = invoice_of(text, **options).fields.get(name)
    return field and (field.value, field.status)


def values(invoice):
    return {name: field.value for name, field in invoice.fields.items()}
