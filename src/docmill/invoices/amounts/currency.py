"""Finds the invoice's currency."""

import re
from collections import Counter

from docmill.invoices.model import InvoiceField
from docmill.invoices.text import InvoiceText, Line, Span

_CODES = (
    "EUR SEK NOK DKK ISK PLN CZK HUF RON BGN CHF GBP USD CAD AUD NZD JPY CNY "
    "HKD SGD MYR INR ZAR AED SAR ILS MXN BRL UAH"
)
_SYMBOLS = {"€": "EUR", "£": "GBP", "zł": "PLN", "Kč": "CZK", "₹": "INR", "RM": "MYR", "Euro": "EUR", "US$": "USD"}
CURRENCY_WORDS = frozenset(f"{_CODES.lower()} kr kronor kroner dkr nkr skr zl kc rm rs euro euros fr us".split())
_CURRENCY = re.compile(rf"(?:{'|'.join([*_CODES.split(), *map(re.escape, _SYMBOLS)])})(?![^\W\d])")


def find_currency(text: InvoiceText, total: Span | None) -> InvoiceField | None:
    """Take the currency on the total's line, or else the most frequent. "kr" and "$" name no one currency."""
    found = _currencies([total.line]) if total else []
    found = found or _currencies(text.lines)
    if not found:
        return None
    counts = Counter(code for code, _ in found)
    code = counts.most_common(1)[0][0]
    field = next(span for each, span in found if each == code).field(code)
    others = {each: span.alternative(each) for each, span in found if each != code}
    if not others:
        return field
    return field._replace(
        status="doubtful", reason="Several currencies are named.", alternatives=tuple(others.values())
    )


def currency_at(label: Span, amount: Span) -> str | None:
    """Return the currency that is named in an amount's label, or in its cell."""
    line = amount.line
    start = label.start if label.line is line else line.cell_at(amount.start).start
    match = _CURRENCY.search(line.text, start, line.cell_at(amount.start).end)
    is_word = match and not line.text[match.start() - 1 : match.start()].isalpha()
    return _SYMBOLS.get(match[0], match[0]) if match and is_word else None


def _currencies(lines: list[Line]) -> list[tuple[str, Span]]:
    return [
        (_SYMBOLS.get(match[0], match[0]), Span(line, *match.span()))
        for line in lines
        for match in _CURRENCY.finditer(line.text)
        if not line.text[match.start() - 1 : match.start()].isalpha()
    ]
