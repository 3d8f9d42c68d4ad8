"""The JSON that goes with a text, if the settings ask for it: the details, and an invoice's fields."""

import json
from typing import Any

from docmill.extraction import Extraction, details
from docmill.invoices import Invoice, find_invoice, invoice_details, load_labels
from docmill.settings.extractor import ExtractorSettings

JSON_CONTENT_TYPE = "application/json"


class JsonOutputs:
    """Knows which of the two are wanted, and makes them."""

    def __init__(self, settings: ExtractorSettings) -> None:
        """Raise ConfigError if a label file is wrong."""
        self.has_details = settings.write_details or settings.write_invoice_data
        self.has_invoice_data = settings.write_invoice_data
        self.has_invoices = settings.write_invoices
        self._labels = load_labels(settings.invoice_label_files) if settings.write_invoices else None

    def details_json(self, result: Extraction) -> bytes:
        # Without the mark, details that list no barcode and no XML would not say whether any were looked for.
        return _encode(details(result) | ({"has_invoice_data": True} if self.has_invoice_data else {}))

    def invoice_of(self, result: Extraction) -> Invoice | None:
        return find_invoice(result, self._labels) if self.has_invoices else None


def invoice_json(invoice: Invoice) -> bytes:
    return _encode(invoice_details(invoice))


def attachment_invoices(invoice: Invoice, result: Extraction) -> dict[int, Invoice]:
    """Return the invoice of each attachment at any depth, by the `id` of its Extraction."""
    found: dict[int, Invoice] = {}
    # The further invoices among a file's own pages come before those of its attachments.
    attached = invoice.children[len(invoice.children) - len(result.children) :]
    for child_invoice, child in zip(attached, result.children, strict=True):
        found |= {id(child): child_invoice, **attachment_invoices(child_invoice, child)}
    return found


def _encode(data: dict[str, Any]) -> bytes:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
