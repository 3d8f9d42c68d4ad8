"""Reads the payment details in a barcode's text. Each function knows one country's or one body's standard."""

import json
import re
from collections.abc import Callable
from datetime import date

from docmill.invoices.accounts.giro import giro_text
from docmill.invoices.accounts.numbers import compact
from docmill.invoices.amounts.notation import decimal_text, parse_decimal

Values = dict[str, str]

_FINNISH = re.compile(r"([45])(\d{16})(\d{6})(\d\d)(\d{23})(\d{6})")
_POLISH = re.compile(r"(\d{10})?\|(?:PL)?\|(\d{26})\|(\d{6,12})\|[^|]*\|([^|]*)\|.*", re.DOTALL)
_DATE = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)")


def read_payment_code(text: str) -> Values:
    """Return the values by field name, or nothing if the text is no payment code. Its amount is `amount_due`."""
    readers: tuple[Callable[[str], Values], ...] = (_epc, _swiss, _swedish, _finnish, _czech, _polish)
    values = next(filter(None, (reader(text.strip()) for reader in readers)), {})
    amount = parse_decimal(values.get("amount_due", ""))
    values["amount_due"] = decimal_text(amount) if amount else ""  # With none, or with 0, the payer fills it in.
    values["iban"] = compact(values.get("iban", ""))
    for name in ("issue_date", "due_date"):
        values[name] = iso_date(values.get(name, ""))
    return {name: value.strip() for name, value in values.items() if value.strip()}


def iso_date(text: str) -> str:
    """Turn YYYYMMDD, or a date and time in ISO 8601, into YYYY-MM-DD. Anything else gives an empty text."""
    match = _DATE.match(text)
    try:
        return date(*map(int, match.groups())).isoformat() if match else ""
    except ValueError:
        return ""


def _epc(text: str) -> Values:
    """The European Payments Council's code for a SEPA credit transfer, also called GiroCode."""
    lines = dict(enumerate(text.splitlines()))
    if lines.get(0) != "BCD":
        return {}
    amount = lines.get(7, "")
    values = {"iban": lines.get(6, ""), "currency": amount[:3], "amount_due": amount[3:]}
    return values | {"payment_reference": lines.get(9, "")}


def _swiss(text: str) -> Values:
    lines = dict(enumerate(text.splitlines()))
    if lines.get(0) != "SPC":
        return {}
    places = {"iban": 3, "amount_due": 18, "currency": 19, "payment_reference": 28}
    return {name: lines.get(place, "") for name, place in places.items()}


def _swedish(text: str) -> Values:
    """UsingQR. Its "iref" is the OCR reference if there is one, and otherwise the invoice's number."""
    try:
        code = json.loads(text, parse_float=str, parse_int=str) if text.startswith("{") else {}
    except (ValueError, RecursionError):
        return {}
    if "uqr" not in code:
        return {}
    keys = {"payment_reference": "iref", "issue_date": "idt", "due_date": "ddt", "amount_due": "due", "currency": "cur"}
    values = {name: code[key] for name, key in keys.items() if isinstance(code.get(key), str)}
    account = compact(str(code.get("acc") or ""))
    name = {"BG": "bankgiro", "PG": "plusgiro", "IBAN": "iban"}.get(str(code.get("pt")))
    if name and account:
        values[name] = account if name == "iban" else giro_text(name, account)
    return values


def _finnish(text: str) -> Values:
    """The bank barcode: version 4 has a national reference, and version 5 a creditor reference."""
    match = _FINNISH.fullmatch(text)
    if not match:
        return {}
    version, account, euros, cents, reference, due = match.groups()
    reference = reference.lstrip("0") if version == "4" else f"RF{reference[:2]}{reference[2:].lstrip('0')}"
    values = {"iban": f"FI{account}", "amount_due": f"{euros}.{cents}", "currency": "EUR"}
    return values | {"payment_reference": reference, "due_date": f"20{due}"}


def _czech(text: str) -> Values:
    """The Short Payment Descriptor, or QR Platba."""
    if not text.startswith("SPD*"):
        return {}
    code = dict(part.partition(":")[::2] for part in text.split("*"))
    keys = {"amount_due": "AM", "currency": "CC", "payment_reference": "X-VS", "due_date": "DT"}
    return {name: code.get(key, "") for name, key in keys.items()} | {"iban": code.get("ACC", "").partition("+")[0]}


def _polish(text: str) -> Values:
    """The Polish Bank Association's code. Its amount is in grosze, and its title is free text."""
    match = _POLISH.fullmatch(text)
    if not match:
        return {}
    return {"iban": f"PL{match[2]}", "amount_due": f"{match[3][:-2]}.{match[3][-2:]}", "currency": "PLN"}
