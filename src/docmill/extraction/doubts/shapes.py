"""Finds numbers whose form shows that they were misread, such as `57 50`, `6.CO` or the 31st of February."""

import re
from calendar import monthrange
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from docmill.extraction.doubts.numbers import Number

_COLUMN_REACH = 3  # In lines. A number is in a column of amounts if one stands this near, above or below it.
# A comma that loses its tail reads as a point, which is far more common than the reverse. So the points of a page
# are suspect as soon as a few of its amounts have commas, and its commas only if they are few.
_MIN_COMMA_SHARE_TO_SUSPECT_POINTS = 0.15
_MAX_COMMA_SHARE_TO_SUSPECT_COMMAS = 0.35
_MAX_MARK_CHANGES = 3  # The items, the card slip, the tax table and a footer may each have their own decimal mark.
_MAX_HOUR = 23
_MAX_MINUTE = 59
_MONTHS = 12
_LEAP_YEAR = 2000

_LIKE_DIGIT = r"[\dOoCDQIl|!SBZG]"
_BROKEN_FORMS = (
    # An amount with a letter for a digit. A last l is more often a litre.
    rf"(?<![^\s:$€£-])(?=\S{{0,20}}\d)(?![\d.,]+l?(?![\w|!.,])){_LIKE_DIGIT}+[.,]{_LIKE_DIGIT}{{2}}(?![\w.,])",
    # The same where a currency has run into it, as in RMO.28.
    r"(?<=[A-Za-z]{2})[Oo][.,]\d\d(?![\w.,])",
    # A letter among the digits of a date or a long number.
    r"(?<![\w./:-])(?=[\dOoIl./:-]{5,40}(?!\w))[\d./:-]*\d[./:-]?[OoIl]+[./:-]?\d[\dOoIl./:-]*",
    # A space beside the decimal mark, or two marks. A word that follows shows it to be a list or an address.
    r"(?<![\w.,/-])\d+(?:[.,] {1,2}| {1,2}[.,] ?|[.,]{2})\d\d(?![\w.,:/-]| \w\w)",
    # A time with two kinds of separator.
    r"(?<![\w.,:])\d\d?(?::\d\d[.,]|[.,]\d\d:)\d\d(?![\d.,:])",
    # A date with a separator that was read twice.
    r"(?<![\w.,/-])\d{2,4}(?:(?:--|//|\.\.)\d\d[./-]|[./-]\d\d(?:--|//|\.\.))\d{2,4}(?![\w/-]|[.,]\d)",
    # A space between the decimals.
    r"(?<![\d.,])\d+[.,]\d \d(?!\S)",
    # A speck among the digits, or where a minus sign would be. A slash there is a faded 7.
    r"(?<!\d)\d+[;_·`´\"^~\ufffd]\d\d+",
    r"(?<!\S)[/~_·`´\"^]\d[\d.,]*[.,]\d\d",
)
_BROKEN = re.compile("|".join(_BROKEN_FORMS))
_DECIMALS_AFTER_SPACE = re.compile(r" {1,2}\d\d(?= [A-Z*](?!\w)|  |$)")  # A tax code may follow.
# These end as an amount does, but their thousands are grouped wrongly, or two amounts have run together.
_MALFORMED_AMOUNT = re.compile(r"-?\d+(?:[.,]\d{3})+[.,]\d\d|-?\d+[.,]\d{4,}[.,]\d\d")
_REPEATED_DIGIT = re.compile(r"(\d)\1{4}")  # A recognizer can miscount so many equal digits, and be sure of it.
_TIME = re.compile(r"(\d\d?):(\d\d):(\d\d)")  # Without seconds, it may be the number of a property or a statute.
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY_AND_MONTH = r"(?P<first>\d\d)(?P<inner>[.,/-])(?P<second>\d\d)"
_YEAR_FIRST = re.compile(rf"{_YEAR}(?P<outer>[.,/-]){_DAY_AND_MONTH}")
_YEAR_LAST = re.compile(rf"{_DAY_AND_MONTH}(?P<outer>[.,/-]){_YEAR}")


def broken_spans(text: str, numbers: Sequence[Number]) -> Iterator[tuple[int, int]]:
    """Yield the start and end in the text of each number that nobody would print so. They may overlap."""
    for match in _BROKEN.finditer(text):
        yield match.span()
    for number in numbers:
        is_malformed = not number.is_amount and _MALFORMED_AMOUNT.fullmatch(number.text)
        if is_malformed or _is_impossible_time(number) or _is_impossible_date(number):
            yield number.start, number.end
    after_amounts = {number for other, number in pairwise(numbers) if other.is_amount and other.line == number.line}
    for number in numbers:
        end = _end_of_split_amount(number)
        if end and (number in after_amounts or number.follows_currency or text.endswith(" 00", 0, end)):
            yield number.start, end
    for number, amounts in _in_amount_columns(numbers):
        has_leading_zero = number.is_amount and re.match(r"-?0\d", number.text)
        is_between_amounts = amounts[0].line < number.line < amounts[-1].line
        if end := _end_of_split_amount(number):
            yield number.start, end
        elif has_leading_zero or (is_between_amounts and re.fullmatch(r"-?\d+[:']\d\d", number.text)):
            yield number.start, number.end


def unusual_numbers(numbers: Sequence[Number]) -> Iterator[Number]:
    """Yield those that may have lost a digit or a decimal mark, but that could also be printed so."""
    for number in numbers:
        has_letter_like_digit = re.search(r"(?<![^\W\d])[OoIlB]$", number.before[-2:]) or re.match(
            r"[OoIlB]\b", number.after
        )
        if has_letter_like_digit or _REPEATED_DIGIT.search(number.text):
            yield number
    for number, amounts in _in_amount_columns(numbers):
        if number.is_amount or number.is_percentage or not number.starts_cell:
            continue
        longest = max(len(amount.digits) for amount in amounts)
        if re.fullmatch(r"-?\d{3,}|-?\d+[.,]\d+", number.text) and len(number.digits) <= longest + 1:
            yield number


def unusual_separators(numbers: Sequence[Number]) -> Iterator[tuple[Number, bool]]:
    """Yield each amount with a separator that is unlike the page's others, and whether the two kinds are mingled.

    That is the stronger sign, since a receipt and the card slip below it often write amounts differently.
    """
    amounts = [number for number in numbers if number.is_amount]
    if not amounts:
        return
    comma_share = sum(amount.text[-3] == "," for amount in amounts) / len(amounts)
    is_unusual = {
        ".": comma_share >= _MIN_COMMA_SHARE_TO_SUSPECT_POINTS,
        ",": comma_share <= _MAX_COMMA_SHARE_TO_SUSPECT_COMMAS,
    }
    marks = {(amount.line, amount.text[-3]) for amount in amounts}
    changes = sum(one.text[-3] != other.text[-3] for one, other in pairwise(amounts))
    for amount in amounts:
        if is_unusual[amount.text[-3]]:
            other_mark = "," if amount.text[-3] == "." else "."
            yield (
                amount,
                changes > _MAX_MARK_CHANGES or any((line, other_mark) in marks for line in _lines_near(amount)),
            )
    groupings = {amount: match[0] for amount in amounts if (match := re.search(r"[ .,'](?=\d{3}\D)", amount.text))}
    counts = Counter(groupings.values())
    for amount, mark in groupings.items():
        if mark != " " and 2 * counts[mark] <= counts.total():
            yield amount, True


def _end_of_split_amount(number: Number) -> int | None:
    """If the number and the next one look like an amount that has lost its decimal mark, return where that ends."""
    decimals = _DECIMALS_AFTER_SPACE.match(number.after)
    if not (decimals and number.starts_cell and re.fullmatch(r"-?\d{1,5}", number.text)):
        return None
    in_telephone_number = re.search(r"\d-\d+ {1,2}$", number.before)
    return None if in_telephone_number else number.end + decimals.end()


def _in_amount_columns(numbers: Sequence[Number]) -> Iterator[tuple[Number, list[Number]]]:
    """Yield each number that has amounts above or below it, together with those."""
    amounts_by_line = defaultdict(list)
    for number in numbers:
        if number.is_amount:
            amounts_by_line[number.line].append(number)
    for number in numbers:
        nearby = (amount for line in _lines_near(number) if line != number.line for amount in amounts_by_line[line])
        if amounts := list(filter(number.shares_column, nearby)):
            yield number, amounts


def _lines_near(number: Number) -> range:
    return range(number.line - _COLUMN_REACH, number.line + _COLUMN_REACH + 1)


def _is_impossible_time(number: Number) -> bool:
    if not (time := _TIME.fullmatch(number.text)):
        return False
    hour, minute, second = map(int, time.groups())
    return hour > _MAX_HOUR or max(minute, second) > _MAX_MINUTE


def _is_impossible_date(number: Number) -> bool:
    """The day may come before or after the month."""
    date = _YEAR_FIRST.fullmatch(number.text) or _YEAR_LAST.fullmatch(number.text)
    if date is None:
        return False
    if date["inner"] != date["outer"] or date["inner"] == ",":
        return True
    smaller, larger = sorted([int(date["first"]), int(date["second"])])
    return not (1 <= smaller <= _MONTHS and larger <= monthrange(_LEAP_YEAR, smaller)[1])
