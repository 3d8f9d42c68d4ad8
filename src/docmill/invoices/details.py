"""The JSON form of an invoice. docs/reference/invoices.md describes it."""

import json
from collections.abc import Iterator
from typing import Any

from docmill.invoices.model import Alternative, Invoice, InvoiceField, LineItem

# Raise this only for a change that would mislead a reader of the old form. A new field is no such change.
INVOICE_VERSION = 1


def invoice_details(invoice: Invoice) -> dict[str, Any]:
    """Return the invoice as plain data. `path`, `error` and `children` are left out where they would be empty."""
    optional = {"path": invoice.path, "error": invoice.error, "children": list(map(invoice_details, invoice.children))}
    return {
        "version": INVOICE_VERSION,
        "fields": {name: _field(field) for name, field in invoice.fields.items()},
        "line_items": list(map(_plain, invoice.line_items)),
        "pairs": list(map(_field, invoice.pairs)),
        "pages": list(invoice.pages),
        "warnings": list(invoice.warnings),
        **{name: value for name, value in optional.items() if value},
    }


def render_invoice(invoice: Invoice, file_name: str) -> Iterator[bytes]:
    """Yield one line, so that the outputs of several files make JSON Lines."""
    line = json.dumps({"file": file_name, **invoice_details(invoice)}, ensure_ascii=False, separators=(",", ":"))
    yield line.encode(errors="replace") + b"\n"


def _field(field: InvoiceField) -> dict[str, Any]:
    return _plain(field) | {"alternatives": list(map(_plain, field.alternatives))}


def _plain(record: InvoiceField | LineItem | Alternative) -> dict[str, Any]:
    return record._asdict() | {"box": list(record.box) if record.box else None}
