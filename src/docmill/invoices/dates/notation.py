"""Reads dates as they are printed in any of the languages."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from docmill.invoices.text import InvoiceText, Line, Span

_NUMERIC = re.compile(
    r"(?<![\d/-])(?<!\d\.)(\d{4}|\d\d?)([.,/-] ?| [./-] ?)(\d\d?)"
    r"(?:[.,/-] ?| [./-] ?| (?=20\d\d))(\d{4}|\d\d?)(?![\d/]|[.-]\d{1,3}(?![\d:]))"
)
_COMPACT = re.compile(r"(20\d\d|\d\d)([01]\d)([0-3]\d)(?![\w/-]|[.,]\d)")
_WEEKDAY = r"(?:[a-z]{0,7}(?:day|dag|tag|di|woch),? )?"
_DAY_AND_NAME = re.compile(
    _WEEKDAY + r"(\d\d?)(?:st|nd|rd|th|er|:e|:a)?[ ./-]{0,2}(?:of )?([a-z]{3,12})[ .,/-]{0,3}(\d{4}|\d\d(?!:))(?!\d)"
)
_NAME_AND_DAY = re.compile(_WEEKDAY + r"([a-z]{3,9})[ .-]{0,2}(\d\d?)(?:st|nd|rd|th)?[ ,-]{1,3}(\d{4})(?!\d)")
_DATE_START = re.compile(r"(?<![\w.,/-])(?:\d|[a-z](?=[a-z]{2,8}\.? \d))")
_YEARS = range(1980, 2100)
_FIRST_SHORT_YEAR = 1980  # A year of two digits is taken to be in the hundred years from this one.

DAY_FIRST = "day first"
MONTH_FIRST = "month first"
YEAR_FIRST = "year first"


class PrintedDate(NamedTuple):
    """A date on the page, with each day that it can mean by the order of its parts. The usual order comes first."""

    span: Span
    readings: dict[str, date]


def date_at(text: InvoiceText, line: Line, start: int, *, is_labelled: bool = True) -> PrintedDate | None:
    """Read the date that begins here. Only a label makes a date of digits with nothing between them."""
    orders: dict[str, tuple[str, str | int, str]] = {}
    if match := _NUMERIC.match(line.folded, start):
        first, separator, second, third = match.groups()
        if "," in match[0] and len("yyyy") not in (len(first), len(third)):
            return None
        if len(first) <= len("dd") <= len(third):
            orders[DAY_FIRST] = (third, second, first)
            if "." not in separator:
                orders[MONTH_FIRST] = (third, first, second)
        if len(first) == len("yyyy") or (
            separator == "-" and len(match[0]) == len("yy-mm-dd") and len(third) == len("dd")
        ):
            orders[YEAR_FIRST] = (first, second, third)
    elif (match := _DAY_AND_NAME.match(line.folded, start)) and match[2] in text.known.months:
        orders[""] = (match[3], text.known.months[match[2]], match[1])
    elif (match := _NAME_AND_DAY.match(line.folded, start)) and match[1] in text.known.months:
        orders[""] = (match[3], text.known.months[match[1]], match[2])
    elif is_labelled and (match := _COMPACT.match(line.folded, start)):
        orders[YEAR_FIRST] = (match[1], match[2], match[3])
        if len(match[0]) == len("ddmmyy"):
            orders[DAY_FIRST] = (match[3], match[2], match[1])
    readings = {order: day for order, parts in orders.items() if (day := _valid_date(*parts))}
    return PrintedDate(Span(line, *match.span()), readings) if match and readings else None


def _valid_date(year: str, month: str | int, day: str) -> date | None:
    full_year = int(year) if len(year) > len("yy") else _FIRST_SHORT_YEAR + (int(year) - _FIRST_SHORT_YEAR) % 100
    try:
        return date(full_year, int(month), int(day)) if full_year in _YEARS else None
    except ValueError:
        return None


def dates_in(text: InvoiceText, line: Line) -> Iterator[PrintedDate]:
    end = 0
    for match in _DATE_START.finditer(line.folded):
        if match.start() >= end and (found := date_at(text, line, match.start(), is_labelled=False)):
            end = found.span.end
            yield found
