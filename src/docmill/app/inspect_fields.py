"""An invoice's fields, as the page of `docmill inspect` lists them and draws them."""

from collections.abc import Iterator
from html import escape
from typing import NamedTuple

from docmill.app.inspect_boxes import box_element
from docmill.extraction import Page
from docmill.invoices import Invoice
from docmill.invoices.model import Box, Status


class ShownField(NamedTuple):
    """A field, another value that the file gives for one, or a line item."""

    name: str
    value: str
    status: Status
    reason: str
    box: Box | None


def fields_by_page(invoice: Invoice) -> dict[int, list[ShownField]]:
    """A value that stands on no page, as one from XML, goes with the first page of its invoice."""
    pages: dict[int, list[ShownField]] = {}
    # The other children are attachments, whose pages are not shown.
    for each in (invoice, *(child for child in invoice.children if not child.path)):
        for page, field in _with_pages(each):
            pages.setdefault(page or min(each.pages, default=1), []).append(field)
    return pages


def _with_pages(invoice: Invoice) -> Iterator[tuple[int | None, ShownField]]:
    for key, field in invoice.fields.items():
        name = key.replace("_", " ")
        yield field.page, ShownField(name, field.value, field.status, field.reason, field.box)
        for other in field.alternatives:
            other_name = f"{name}, by {other.source.replace('_', ' ')}"
            yield other.page, ShownField(other_name, other.value, field.status, field.reason, other.box)
    for number, item in enumerate(invoice.line_items, 1):
        reason = f"{item.description}. {item.reason}".strip()
        yield item.page, ShownField(f"item {number}", item.amount, item.status, reason, item.box)


def field_boxes(page: Page, fields: list[ShownField]) -> str:
    return "".join(
        box_element(page, f"field-{number}", f"field is-{field.status}", field.box, _label(field))
        for number, field in enumerate(fields)
        if field.box
    )


def field_list(fields: list[ShownField], *, has_image: bool) -> str:
    """The reason for a doubt or a conflict is spelled out. Any other shows when the field is pointed at."""
    rows = []
    for number, field in enumerate(fields):
        link = f' data-item="field-{number}"' if field.box and has_image else ""
        reason = f": {escape(field.reason)}" if field.status in ("doubtful", "conflict") else ""
        rows.append(
            f'<li{link} class="is-{field.status}" title="{escape(field.reason)}">'
            f"{field.name} <code>{escape(field.value)}</code><small>{field.status}{reason}</small></li>"
        )
    return f'<ul class="fields" aria-label="Invoice fields">{"".join(rows)}</ul>' if rows else ""


def _label(field: ShownField) -> str:
    return f"{field.name}: {field.value} ({field.status}) {field.reason}".strip()
