"""Reads and checks a TOML file of labels."""

import re
import tomllib
from itertools import islice, product
from pathlib import Path
from typing import Any

from docmill.core.errors import ConfigError

KINDS = frozenset(
    """invoice credit_note receipt number invoice_number possible_invoice_number issue_date possible_issue_date due_date
    reference possible_due_date payment_terms until date_prefix early_discount filler total amount_due sum subtotal
    net vat including excluding rounding payment change not_total carried_forward iban bank_account bankgiro
    plusgiro payment_reference possible_payment_reference ocr_reference kid_reference finnish_reference vat_number
    previous_balance buyer seller direct_debit description quantity unit_price amount other""".split()  # noqa: SIM905
)
_MONTHS_IN_YEAR = 12
_MAX_SPELLINGS = 1000  # Of one label with braces. Each pair of braces multiplies them.
_NOT_IN_KEY = re.compile(r"[^\w#{|}]|[\d_]")
_BRACE_OR_BAR = re.compile(r"[{|}]")
_BRACES = re.compile(r"\{([^{}]*)\}")


def read_label_file(file: Path) -> dict[str, Any]:
    try:
        content = tomllib.loads(file.expanduser().read_text("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"The label file {file} cannot be read: {error.strerror}. Check its path.") from None
    except (ValueError, RuntimeError) as error:
        raise ConfigError(f"The label file {file} is not TOML in UTF-8: {error}. Correct it.") from None
    for kind, labels in content.items():
        if kind not in KINDS and kind != "months":
            raise ConfigError(f"{file}: {kind!r} is no kind of label. Choose from: months, {', '.join(sorted(KINDS))}.")
        if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
            raise ConfigError(f'{file}: {kind} must be a list of texts. Write {kind} = ["first", "second"].')
        if kind == "months" and len(labels) != _MONTHS_IN_YEAR:
            raise ConfigError(f'{file}: months must have twelve texts. Write the names of one as "enero|ene".')
    return content


def spellings(label: str, file: Path) -> list[str]:
    """Turn "{order|part} no." into "orderno" and "partno"."""
    letters = _NOT_IN_KEY.sub("", label)
    keys = [letters]
    if "{" in letters:
        choices = [piece.split("|") for piece in _BRACES.split(letters)]
        keys = list(map("".join, islice(product(*choices), _MAX_SPELLINGS + 1)))
    if not all(keys):
        raise ConfigError(f"{file}: the label {label!r} can be without letters. Write it out.")
    if _BRACE_OR_BAR.search(keys[0]):
        raise ConfigError(f"{file}: the braces in {label!r} do not match. Write choices as {{one|other}}.")
    if len(keys) > _MAX_SPELLINGS:
        raise ConfigError(f"{file}: {label!r} has more than {_MAX_SPELLINGS} spellings. Split it.")
    return keys
