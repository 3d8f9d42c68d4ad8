"""What a file says of an invoice in a form for machines. It is read only if `Options.invoice_data` asks for it."""

from typing import NamedTuple


class Barcode(NamedTuple):
    """The text of a QR code or a Code 128 barcode, with its box in the unit of the page's words."""

    text: str
    box: tuple[float, float, float, float]


class EInvoice(NamedTuple):
    """The main values of an electronic invoice, as its XML spells them.

    `values` is by field name, `accounts` are the payee's, and each of `lines` has some of description, quantity,
    unit_price and amount. If the XML could not be read, `error` says so and the rest is empty.
    """

    values: dict[str, str]
    accounts: tuple[str, ...] = ()
    lines: tuple[dict[str, str], ...] = ()
    error: str = ""
