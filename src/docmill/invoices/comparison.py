"""Compares the visible fields with the invoice's XML and its payment codes."""

from collections.abc import Sequence
from decimal import Decimal

from docmill.extraction.invoice_data import EInvoice
from docmill.extraction.model import Page
from docmill.invoices.accounts.giro import giro_text
from docmill.invoices.accounts.iban import is_valid_iban
from docmill.invoices.accounts.numbers import compact, passes_luhn
from docmill.invoices.accounts.references import is_same_reference
from docmill.invoices.amounts.notation import decimal_text, parse_decimal
from docmill.invoices.model import Alternative, InvoiceField, LineItem, Source
from docmill.invoices.payment_codes import iso_date, read_payment_code

Fields = dict[str, InvoiceField]

AMOUNTS = ("net", "vat", "total", "amount_due")
ACCOUNTS = ("iban", "bankgiro", "plusgiro")
_SOURCE_NAMES: dict[Source, str] = {"xml": "invoice's XML", "qr_code": "payment code", "hidden_text": "hidden text"}
_IBAN_START = len("CCdd")
_BANKGIRO_DIGITS = (7, 8)


def compare_with_xml(fields: Fields, e_invoice: EInvoice) -> None:
    had_page = bool(fields)
    values = {}
    for name, text in e_invoice.values.items():
        if name in AMOUNTS:
            values[name] = "" if (amount := parse_decimal(text)) is None else decimal_text(amount)
        else:
            values[name] = iso_date(text) if name.endswith("_date") else text
    for name, value in values.items():
        if value:
            compare_field(fields, name, Alternative(value, "xml"))
    _compare_accounts(fields, e_invoice.accounts)
    net, vat, total = (Decimal(values[name]) if values.get(name) else None for name in ("net", "vat", "total"))
    if net is not None and vat is not None and total is not None:
        for name in ("net", "vat", "total"):
            if fields[name].source == "xml" and net + vat != total:
                fields[name] = fields[name]._replace(status="doubtful", reason="Net plus VAT is not the total.")
            elif fields[name].source == "xml" and vat and not had_page:
                fields[name] = fields[name]._replace(status="verified", reason="Net plus VAT is the total.")


def xml_items(e_invoice: EInvoice) -> tuple[LineItem, ...]:
    rows = [(line, amount) for line in e_invoice.lines if (amount := parse_decimal(line.get("amount", ""))) is not None]
    adds_up = sum(amount for _, amount in rows) == parse_decimal(e_invoice.values.get("net", ""))
    items = []
    for line, amount in rows:
        quantity, price = (parse_decimal(line.get(name, "")) for name in ("quantity", "unit_price"))
        item = LineItem(
            line.get("description", ""),
            None if quantity is None else f"{quantity.normalize():f}",
            None if price is None else decimal_text(price),
            decimal_text(amount),
            "verified" if adds_up else "read",
            "xml",
            reason="The items' amounts add up to the invoice's." if adds_up else "Nothing on the invoice confirms it.",
        )
        items.append(item)
    return tuple(items)


def compare_with_codes(fields: Fields, pages: Sequence[Page]) -> None:
    for page in pages:
        for barcode in page.barcodes:
            values = read_payment_code(barcode.text)
            if "amount_due" in values and "amount_due" not in fields and "total" in fields:
                values["total"] = values.pop("amount_due")
            elif "amount_due" in values and _are_equal(fields, "total", "amount_due"):
                values["total"] = values["amount_due"]
            for name, value in values.items():
                compare_field(fields, name, Alternative(value, "qr_code", page.number, barcode.box))


def _compare_accounts(fields: Fields, accounts: Sequence[str]) -> None:
    """The XML may list several accounts. It agrees with the page if any one of them does."""
    by_name: dict[str, list[str]] = {}
    for account in map(compact, accounts):
        if account[:2].isalpha() and account[2:_IBAN_START].isdigit():
            by_name.setdefault("iban", []).append(account)
        elif giro := next(
            (name for name in ACCOUNTS[1:] if name in fields and compact(fields[name].value) == account), None
        ):
            by_name.setdefault(giro, []).append(giro_text(giro, account))
        elif "bankgiro" in fields and len(account) in _BANKGIRO_DIGITS and passes_luhn(account):
            by_name.setdefault("bankgiro", []).append(giro_text("bankgiro", account))
    for name, values in by_name.items():
        agreeing = [value for value in values if name in fields and fields[name].value == value]
        compare_field(fields, name, Alternative((agreeing or values)[0], "xml"))
    iban = fields.get("iban")
    if iban and iban.source == "xml" and not is_valid_iban(iban.value):
        fields["iban"] = iban._replace(status="doubtful", reason="Its check digits are wrong.")


def compare_field(fields: Fields, name: str, other: Alternative) -> None:
    """Add, confirm or contradict a field. Nothing takes back a conflict."""
    source_name = _SOURCE_NAMES[other.source]
    field = fields.get(name)
    if field is None:
        fields[name] = InvoiceField(other.value, "read", *other[1:], f"Only the {source_name} gives it.")
        return
    if is_same_value(name, field.value, other.value):
        if field.status != "conflict" and field.source != other.source:
            fields[name] = field._replace(status="verified", reason=f"The {source_name} gives the same.")
        return
    printed = [each for each in field.alternatives if each.source in ("text", "ocr")]
    agreeing = next((each for each in printed if is_same_value(name, each.value, other.value)), None)
    if agreeing and field.status not in ("conflict", "verified") and other.source != "hidden_text":
        # The page has both values, or one that can be read in two ways, and this source says which is meant.
        former = Alternative(field.value, field.source, field.page, field.box)
        rest = tuple(each for each in (former, *field.alternatives) if each is not agreeing)
        reason = f"The {source_name} gives the same."
        fields[name] = InvoiceField(agreeing.value, "verified", *agreeing[1:], reason, "", rest)
    elif agreeing and field.status == "verified" and name in ACCOUNTS:
        return
    elif name == "document_type":
        fields[name] = InvoiceField(
            other.value, "read", *other[1:], f"The {source_name} says so, and the title does not."
        )
    else:
        alternatives = (*field.alternatives, other)
        fields[name] = field._replace(
            status="conflict", reason=f"The {source_name} gives another value.", alternatives=alternatives
        )


def is_same_value(name: str, one: str, other: str) -> bool:
    if name in AMOUNTS:  # A credit note's page may have the minus signs that its XML leaves out.
        return abs(Decimal(one)) == abs(Decimal(other))
    if name == "payment_reference":
        return is_same_reference(one, other)
    if name == "supplier_vat_number":  # At home, the country's code may be left out.
        return compact(one).lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ") == compact(other).lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    return compact(one) == compact(other)


def _are_equal(fields: Fields, one: str, other: str) -> bool:
    return one in fields and other in fields and fields[one].value == fields[other].value
