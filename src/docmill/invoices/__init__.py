"""Finds the fields of invoices, credit notes and receipts, with no templates.

`find_invoice` works on an Extraction alone. `text` finds the labels of `languages/` in its lines. `invoice_number`,
`document_type`, `dates`, `amounts` and `accounts` read the values at those labels. `comparison` and `hidden_text` then
check them against the file's other sources.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import IO, Any

from docmill.extraction import Options, read_source
from docmill.invoices.details import invoice_details
from docmill.invoices.finder import find_invoice
from docmill.invoices.labels import Labels, load_labels
from docmill.invoices.model import Invoice, InvoiceField, LineItem

__all__ = [
    "INVOICE_OPTIONS",
    "Invoice",
    "InvoiceField",
    "Labels",
    "LineItem",
    "find_invoice",
    "invoice_details",
    "invoice_options",
    "load_labels",
    "read_invoice",
]

INVOICE_OPTIONS: dict[str, Any] = {
    "words": True,
    "invoice_data": True,
    "layout": "physical",
    "include_hidden_text": False,
}


def invoice_options(options: Options) -> Options:
    """Return a copy of the options that gives `find_invoice` all that it needs."""
    return replace(options, **INVOICE_OPTIONS)


def read_invoice(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes],
    *,
    lang: str = "eng",
    labels: Sequence[str | os.PathLike[str]] = (),
    attachments: bool = False,
    password: str | None = None,
    timeout_seconds: float | None = None,
) -> Invoice:
    """Read the fields of an invoice, a credit note or a receipt, given as a path, as bytes, or as a binary file.

    `lang` is for OCR alone: the labels of all languages are always looked for. `labels` are TOML files with labels of
    your own. Each file in a mail or an archive gets its own fields, among the result's `children`. The other
    arguments and the errors are those of `extract`, and a label file that is wrong raises ConfigError.
    """
    known_labels = load_labels([labels] if isinstance(labels, str | os.PathLike) else labels)
    options = Options(tesseract_language=lang, attachments=attachments, password=password, **INVOICE_OPTIONS)
    return find_invoice(read_source(source, options.with_timeout(timeout_seconds)), known_labels)
