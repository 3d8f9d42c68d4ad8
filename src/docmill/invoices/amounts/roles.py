"""Tells from the words of a label what its amount is.

The words combine: "Total" with "excl." and "VAT" is the net amount, and with "VAT" alone it is the tax.
"""

import re
from typing import Literal

from docmill.invoices.amounts.currency import CURRENCY_WORDS
from docmill.invoices.text import Label, Span

Role = Literal[
    "total", "amount_due", "sum", "amount", "subtotal", "net", "vat", "rounding", "payment", "change", "deduction"
]

_SUM_KINDS = ("total", "amount_due", "sum", "amount", "subtotal")
MONEY_KINDS = (*_SUM_KINDS, "net", "vat", "rounding", "payment", "change", "excluding", "not_total")
_NEUTRAL_KINDS = frozenset([*MONEY_KINDS, "including", "filler", "invoice", "unit_price", "due_date"]) - {"not_total"}
WORD = re.compile(r"[^\W\d_]{2,}")
_COUNT = re.compile(r"(?<![\d.,])\d{1,3} [^\W\d_]{2,}")  # As in "Total (3 items)".
_ZERO_RATE = re.compile(r" 0 ?%")


def role_of(phrase: Span, labels: list[Label]) -> Role | None:
    counted = {match.end() for match in _COUNT.finditer(phrase.line.folded, phrase.start, phrase.end)}
    kinds: set[str] = set()
    qualifier = ""
    for label in labels:
        own = label.term.kinds
        if label.end in counted and "not_total" in own:
            continue
        if "vat" in own and not qualifier:
            qualifier = "excluding" if "excluding" in kinds else "including" if "including" in kinds else "tax"
        kinds |= own - {"not_total"} if "including" in kinds else own  # As in "Total including shipping".
    if any("early_discount" in each.term.kinds and each.start < phrase.start for each in phrase.line.labels):
        kinds.add("early_discount")  # The sentence gives what to pay with the discount.
    names_sum = not kinds.isdisjoint((*_SUM_KINDS, "unit_price"))
    if "change" in kinds:
        return "change"
    if not kinds.isdisjoint(("not_total", "carried_forward", "vat_number", "early_discount")):
        return "deduction"
    if "rounding" in kinds and not (names_sum and "including" in kinds):
        return "subtotal" if "excluding" in kinds else "rounding"
    # With no tax after it, "for" is English and not the Danish for "before", and "before" is about a date.
    excludes = any(
        "excluding" in each.term.kinds and each.term.kinds.isdisjoint(("filler", "until")) for each in labels
    )
    if qualifier == "excluding" or (names_sum and excludes and not qualifier):
        return "net"
    if qualifier == "tax" and "including" in kinds and "vat" not in labels[0].term.kinds:
        qualifier = "including"  # As in "Total TVA incluse".
    if qualifier == "tax" and not (names_sum and "amount_due" in kinds and "vat" not in labels[0].term.kinds):
        is_before_tax = "sum" in labels[0].term.kinds and _ZERO_RATE.search(phrase.text)  # This is Finnish usage.
        return "net" if "net" in kinds or (is_before_tax and "fin" in labels[0].term.languages) else "vat"
    if "amount_due" in kinds:
        return "amount_due"
    if "total" in kinds or (names_sum and "including" in kinds):
        return "subtotal" if "subtotal" in kinds else "net" if "net" in kinds and not qualifier else "total"
    if qualifier == "including":
        return "vat" if "%" in phrase.text else "sum"  # As in "incl. 19% VAT", and in "Including VAT".
    roles: tuple[Role, ...] = ("net", "subtotal", "payment", "sum", "amount")
    return next((role for role in roles if role in kinds), None)


def count_unknown_words(phrase: Span, labels: list[Label]) -> int:
    rest = phrase.line.folded[: phrase.end]
    for label in labels:
        if not label.term.kinds.isdisjoint(_NEUTRAL_KINDS):
            rest = rest[: label.start] + " " * (label.end - label.start) + rest[label.end :]
    return sum(word not in CURRENCY_WORDS for word in WORD.findall(_COUNT.sub("", rest[phrase.start :])))
