"""Shows a cell's value as its number format says, as in ECMA-376 part 1, section 18.8.31.

A file does not say which decimal sign or which names of months its author saw, so they are those of English.
"""

import math
import operator
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

# The short date follows the reader's own settings, so it gets the ISO form. For the same reason, the currency
# formats get no symbol unless the file states one.
BUILT_IN_FORMATS = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 5: "#,##0;(#,##0)", 6: "#,##0;(#,##0)", 7: "#,##0.00;(#,##0.00)",
    8: "#,##0.00;(#,##0.00)", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??", 14: "yyyy-mm-dd",
    15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss",
    22: "yyyy-mm-dd h:mm", 37: "#,##0;(#,##0)", 38: "#,##0;(#,##0)", 39: "#,##0.00;(#,##0.00)",
    40: "#,##0.00;(#,##0.00)", 41: '#,##0;(#,##0);"-"', 42: '#,##0;(#,##0);"-"', 43: '#,##0.00;(#,##0.00);"-"',
    44: '#,##0.00;(#,##0.00);"-"', 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0", 49: "@",
    **dict.fromkeys([*range(27, 32), *range(34, 37), *range(50, 59)], "yyyy-mm-dd"), 32: "h:mm", 33: "h:mm:ss",
}  # fmt: skip

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"?|\\(?P<escaped>.)|(?P<space>_.)|\*.|\[\$(?P<currency>[^\]-]*)[^\]]*\]'
    r"|\[(?P<comparison>[<>=]{1,2})\s*(?P<limit>-?\d+(?:\.\d+)?)\]|(?P<elapsed>\[(?:h+|m+|s+)\])|\[[^\]]*\]"
    r"|(?P<code>general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|[0#?.,%/@;])|(?P<other>.)",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne,
}  # fmt: skip
_DIGITS = ("0", "#", "?")
_PADDING = {"0": "0", "#": "", "?": " "}
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MAX_CODE_LENGTH = 255  # Excel's own limit.
_EXACT = Context(prec=2000, rounding=ROUND_HALF_UP)  # This holds any float with any format's decimals.
_SIGNIFICANT_DIGITS = 15  # Excel rounds to these first, so 1.005 shows as 1.01.
_GENERAL_DIGITS = 10  # The General format shows this many, which hides the errors of binary fractions.
_MIN_GENERAL_DECIMALS = 4  # A large amount keeps its cents, though a narrow column would round them away.
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_SECONDS_IN_DAY = 86_400
_LAST_DAY = 2_957_003  # This is the last day of the year 9999 in the 1904 calendar.
_FALSE_LEAP_DAY = 60  # The 1900 calendar counts a 29 February 1900, which never was.


class _Token(NamedTuple):
    """A code such as "0" or "yyyy", in lower case, and its text. Literal text has an empty code."""

    code: str
    text: str


class _Section(NamedTuple):
    """One of a format's parts between semicolons."""

    tokens: list[_Token]
    conditions: list[tuple[str, float]]

    def has(self, *codes: str) -> bool:
        return any(token.code in codes for token in self.tokens)


def format_number(value: float, code: str, *, is_1904: bool = False) -> str:
    if not math.isfinite(value):
        return "#NUM!"
    sections = [section for section in _parse(code)[:3] if not section.has("@")] if code != "General" else []
    if not sections:
        return _general(value)
    section, shows_sign = _choose_section(sections, value)
    if _is_date(section):
        return _format_date(value, section.tokens, is_1904)
    text = _format_magnitude(abs(value), section)
    is_zero = section.has(*_DIGITS) and not re.search("[1-9]", text)
    return f"-{text.lstrip()}" if value < 0 and shows_sign and text.strip() and not is_zero else text


def format_text(text: str, code: str) -> str:
    sections = _parse(code)
    if len(sections) <= 3 and not sections[-1].has("@"):
        return text
    return "".join(text if token.code in ("@", "general") else token.text for token in sections[-1].tokens)


def serial_number(iso_date: str, *, is_1904: bool = False) -> float:
    """Turn a date or a time, in the form of ISO 8601, into a count of days."""
    epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)
    is_time = ":" in iso_date[:4]
    moment = datetime.fromisoformat(f"{epoch.date()}T{iso_date.lstrip('T')}" if is_time else iso_date)
    return (moment.replace(tzinfo=None) - epoch) / timedelta(days=1)


@lru_cache(1024)
def _parse(code: str) -> list[_Section]:
    sections = [_Section([], [])]
    for match in _TOKEN.finditer(code[:_MAX_CODE_LENGTH] or "General"):
        tokens, conditions = sections[-1]
        if match["code"] == ";":
            sections.append(_Section([], []))
        elif match["comparison"] in _COMPARISONS:
            conditions.append((match["comparison"], float(match["limit"])))
        elif text := match["code"] or match["elapsed"]:
            tokens.append(_Token(text.lower(), text))
        elif match["space"]:
            tokens.append(_Token("", " "))
        elif text := match["quoted"] or match["escaped"] or match["currency"] or match["other"]:
            tokens.append(_Token("", text))
    return sections


def _is_date(section: _Section) -> bool:
    """Letters beside the digits of a number are text, as in `0.00 USD`. A time has digits only after its seconds."""
    codes = "".join(token.code[:1] for token in section.tokens if token.code not in ("general", "e+", "e-"))
    return bool(re.search(r"[ymdhs\[]", codes)) and not re.search("[0#?]", re.sub(r"[s\[]\.0+", "", codes))


def _choose_section(sections: Sequence[_Section], value: float) -> tuple[_Section, bool]:
    """Also tell whether a minus sign must be added. A section that is only for negative numbers shows its own."""
    if not any(section.conditions for section in sections):
        if value < 0 and len(sections) > 1:
            return sections[1], not _marks_negatives(sections[1], sections[0])
        return sections[2 if value == 0 and len(sections) > 2 else 0], True
    for index, section in enumerate(sections):
        conditions = section.conditions or ([("<", 0.0)] if index == 1 and len(sections) > 2 else [])
        if all(_COMPARISONS[comparison](value, limit) for comparison, limit in conditions):
            is_for_negatives = any(comparison in ("<", "<=") and limit <= 0 for comparison, limit in conditions)
            is_the_rest = index == 1 and not conditions and sections[0].conditions in ([(">=", 0)], [(">", 0)])
            is_marked = (is_for_negatives or is_the_rest) and (index == 0 or _marks_negatives(section, sections[0]))
            return section, not is_marked
    return _parse("General")[0], True


def _marks_negatives(section: _Section, positive: _Section) -> bool:
    """A format may show a negative number only by its colour, which text does not have."""
    return _visible_text(section) != _visible_text(positive)


def _visible_text(section: _Section) -> str:
    return "".join(token.text.strip() for token in section.tokens)


def _general(value: float) -> str:
    """Unlike Excel, this never shortens a long whole number, such as an account number, to 1.23457E+11."""
    if value.is_integer() and abs(value) < 10**_SIGNIFICANT_DIGITS:
        return str(int(value))
    number = _decimal(value)
    if not -_GENERAL_DIGITS < number.adjusted() < _SIGNIFICANT_DIGITS:
        return f"{value:.{_SIGNIFICANT_DIGITS}G}"
    decimals = max(_GENERAL_DIGITS - 1 - max(number.adjusted(), 0), _MIN_GENERAL_DECIMALS)
    return _rounded(number, decimals).rstrip("0").rstrip(".")


def _decimal(value: float) -> Decimal:
    return Decimal(f"{value:.{_SIGNIFICANT_DIGITS}g}")


def _rounded(number: Decimal, decimals: int) -> str:
    return f"{_EXACT.quantize(number, Decimal(1).scaleb(-decimals)):f}"


def _format_magnitude(value: float, section: _Section) -> str:
    tokens = section.tokens
    codes = [token.code for token in tokens]
    if "general" in codes or not section.has(*_DIGITS):
        return "".join(_general(value) if token.code == "general" else token.text for token in tokens)
    number = _decimal(value).scaleb(2 * codes.count("%"))
    if "/" in codes and (fraction := _format_fraction(number, tokens, codes.index("/"))) is not None:
        return fraction
    marker = next((index for index, code in enumerate(codes) if code in ("e+", "e-")), None)
    if marker is not None:
        return _format_scientific(number, tokens, marker)
    return _format_decimal(number, tokens)


def _format_decimal(number: Decimal, tokens: Sequence[_Token]) -> str:
    places = [index for index, token in enumerate(tokens) if token.code in _DIGITS]
    point = next((index for index, token in enumerate(tokens) if token.code == "."), len(tokens))
    whole_places = [index for index in places if index < point]
    decimal_places = [index for index in places if index > point]
    texts = [token.text for token in tokens]
    is_grouped = False
    for index, token in enumerate(tokens):
        if token.code == "," and index and (index - 1 in places or not texts[index - 1]):
            texts[index] = ""
            if whole_places and index < whole_places[-1]:
                is_grouped = True
            elif index > places[-1]:  # Each comma after the digits shows the number in thousands.
                number = number.scaleb(-3)
    whole, _, decimals = _rounded(number, len(decimal_places)).partition(".")
    whole = whole.lstrip("0")
    decimals = decimals.rstrip("0")
    for position, index in enumerate(decimal_places):
        texts[index] = decimals[position : position + 1] or _PADDING[tokens[index].code]
    if not whole_places and point < len(tokens):
        texts[point] = f"{whole}."
    digit_count = 0
    for index in reversed(whole_places):
        # The first place takes all the digits that are left.
        digits = (whole if index == whole_places[0] else whole[-1:]) or _PADDING[tokens[index].code]
        whole = whole[:-1]
        texts[index] = ""
        for digit in reversed(digits):
            has_comma = is_grouped and digit_count and digit_count % 3 == 0 and digit != " "
            texts[index] = digit + ("," if has_comma else "") + texts[index]
            digit_count += 1
    return "".join(texts)


def _format_scientific(number: Decimal, tokens: Sequence[_Token], marker: int) -> str:
    codes = [token.code for token in tokens[:marker]]
    point = codes.index(".") if "." in codes else marker
    whole_count = max(1, sum(code in _DIGITS for code in codes[:point]))
    decimal_count = sum(code in _DIGITS for code in codes[point:])
    exponent = number.adjusted() // whole_count * whole_count if number else 0
    if Decimal(_rounded(number.scaleb(-exponent), decimal_count)) >= 10**whole_count:
        exponent += whole_count
    sign = "-" if exponent < 0 else "+" if tokens[marker].code == "e+" else ""
    mantissa = _format_decimal(number.scaleb(-exponent), tokens[:marker])
    return mantissa + tokens[marker].text[0] + sign + _format_decimal(Decimal(abs(exponent)), tokens[marker + 1 :])


def _format_fraction(number: Decimal, tokens: Sequence[_Token], slash: int) -> str | None:
    """Return None if the slash stands between no numerator and denominator."""
    start = slash
    while start and tokens[start - 1].code in _DIGITS:
        start -= 1
    rest = "".join(token.text for token in tokens[slash + 1 :])
    below = re.match("[1-9][0-9]*|[0#?]+", rest)
    if start == slash or below is None:
        return None
    has_whole = any(token.code in _DIGITS for token in tokens[:start])
    if below[0][0] in _DIGITS:
        numerator, denominator = Fraction(number).limit_denominator(10 ** len(below[0]) - 1).as_integer_ratio()
    else:
        denominator = int(below[0])
        numerator = int(_rounded(number * denominator, 0))
    whole, numerator = divmod(numerator, denominator) if has_whole else (0, numerator)
    before = _format_decimal(Decimal(whole), tokens[:start])
    if has_whole and not numerator:
        return (before if whole or "0" in before else f"{before.rstrip()}0") + rest[below.end() :]
    return f"{before}{numerator}/{denominator}{rest[below.end() :]}"


def _format_date(value: float, tokens: Sequence[_Token], is_1904: bool) -> str:
    codes = [token.code for token in tokens]
    has_date = any(code[:1] in ("y", "d") for code in codes)
    if abs(value) > _LAST_DAY or (value < 0 and has_date):
        return _general(value)  # Excel shows only ##### for such a date.
    decimal_count = min(codes.count("0"), 3)
    seconds, fraction = divmod(round(abs(value) * _SECONDS_IN_DAY * 10**decimal_count), 10**decimal_count)
    epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 31 if value < _FALSE_LEAP_DAY else 30)
    moment = epoch + timedelta(seconds=seconds)
    decimals = iter(f"{fraction:0{decimal_count}}")
    has_half_day = "am/pm" in codes or "a/p" in codes
    texts = ["-" if value < 0 else ""]
    for index, (code, text) in enumerate(tokens):
        width = min(len(code), 2)
        if code.startswith("["):
            text = f"{seconds // _SECONDS[code[1]]:0{len(code) - 2}}"
        elif code in ("am/pm", "a/p"):
            text = text.split("/")[moment.hour >= 12]
        elif code == "0":
            text = next(decimals, "0")
        elif code.startswith("h"):
            text = f"{(moment.hour % 12 or 12) if has_half_day else moment.hour:0{width}}"
        elif code.startswith("s"):
            text = f"{moment.second:0{width}}"
        elif code in ("m", "mm") and _means_minutes(codes, index):
            text = f"{moment.minute:0{width}}"
        elif code[:1] in ("y", "m", "d"):
            text = _date_part(code, moment)
        texts.append(text)
    return "".join(texts)


def _means_minutes(codes: Sequence[str], index: int) -> bool:
    """An m is a month, unless it follows hours or comes before seconds."""
    letters = [code.lstrip("[")[:1] for code in codes]
    before = [letter for letter in letters[:index] if letter.isalpha()]
    after = [letter for letter in letters[index + 1 :] if letter.isalpha()]
    return before[-1:] == ["h"] or after[:1] == ["s"]


def _date_part(code: str, moment: datetime) -> str:
    if code[0] == "y":
        return str(moment.year) if len(code) > 2 else f"{moment.year % 100:02}"
    if len(code) <= 2:
        return f"{moment.month if code[0] == 'm' else moment.day:0{len(code)}}"
    name = _MONTHS[moment.month - 1] if code[0] == "m" else _WEEKDAYS[moment.weekday()]
    return name[0] if code == "mmmmm" else name[:3] if len(code) == 3 else name
