"""The result of reading an invoice."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Box = tuple[float, float, float, float]
Status = Literal["verified", "read", "doubtful", "conflict"]
Source = Literal["text", "ocr", "xml", "qr_code", "hidden_text"]

FIELD_NAMES = (
    "document_type",
    "invoice_number",
    "issue_date",
    "due_date",
    "currency",
    "net",
    "vat",
    "total",
    "amount_due",
    "payment_reference",
    "iban",
    "bankgiro",
    "plusgiro",
    "supplier_vat_number",
)


class Alternative(NamedTuple):
    """Another value that the file gives for a field, or another way to read the same one."""

    value: str
    source: Source
    page: int | None = None
    box: Box | None = None


class InvoiceField(NamedTuple):
    """A value with its evidence.

    `status` is "verified" if something independent confirms the value, "conflict" if two sources disagree, "doubtful"
    if it may be misread or can be read in two ways, and otherwise "read". `reason` says why, in a sentence for people.
    `box` is in the unit of the page's words. A value from XML has no page and no box, and a value from a format with
    no geometry, such as HTML, has no box. `label` is the label as it is printed.
    """

    value: str
    status: Status
    source: Source
    page: int | None = None
    box: Box | None = None
    reason: str = ""
    label: str = ""
    alternatives: tuple[Alternative, ...] = ()


class LineItem(NamedTuple):
    """One thing that was sold. The numbers are decimals as text, and None where the invoice has no such column."""

    description: str
    quantity: str | None
    unit_price: str | None
    amount: str
    status: Status
    source: Source
    page: int | None = None
    box: Box | None = None
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class Invoice:
    """The fields of one invoice, credit note or receipt. A field that was not found is absent from `fields`.

    `pairs` are the other labels and values, as they are printed. `children` are the other invoices in the same file:
    one for each attachment, with the `path` and any `error` of its Extraction, and one for each further invoice among
    the file's own pages. `pages` has the numbers of the pages that this one was read from.
    """

    fields: Mapping[str, InvoiceField] = field(default_factory=dict)
    line_items: tuple[LineItem, ...] = ()
    pairs: tuple[InvoiceField, ...] = ()
    pages: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()
    children: tuple["Invoice", ...] = ()
    path: str = ""
    error: str | None = None
