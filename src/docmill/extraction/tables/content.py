"""What a piece of text looks like: a number, a list's label or the rest of a sentence."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter

from docmill.extraction.blocks import LEADER_ENDS
from docmill.extraction.layout.text_lines import PageText, Span, TextLine

CURRENCY_SIGNS = frozenset("$€£¥₹")
_AMOUNTS = re.compile(r"(?:[-$€£]{0,2}\d[\d.,]*[.,]\d+%? )+[-$€£]{0,2}\d[\d.,]*%?")
_DECIMAL = re.compile(r"\d[.,]\d\d(?!\d)")
_LEADER = re.compile(r"[.·…_]{4,}|(?:[.·] ){3,}[.·]|…{2,}")
_TYPED_RULE_STARTS = ("----", "====", "____", "────")  # Fewer dashes may stand for a missing value.
_MIN_TICKS = 4  # Fewer numbers fall in equal steps by chance.
_MAX_TICKS = 16  # The first ones are enough to tell.
_MAX_SIGN_GAP = 6  # An accountant's currency sign stands at the left of its column, this far from the amount.

# A number may have a sign, brackets, a currency, a short unit or a footnote's mark. Dates and ranges count too.
_NUMBER = re.compile(r"(?:[A-Z]{2,3} |Rs\.? ?|kr\.? ?)?[^\w]{0,4}\d[\d\W]*(?:[^\W\d]{1,4}[\W²³]{0,3})?")
_NO_VALUE = re.compile(r"[-–—−.…*†‡#]{1,3}|\(?n[./]?a\.?\)?|\([a-z†]\)|x", re.IGNORECASE)
_YEAR = re.compile(r"(?:FY ?)?(?:19|20)\d\d(?:[-–/]\d{2,4})?\W{0,2}")
_LABEL = re.compile(r"\(?(?:\d{1,3}(?:\.\d{1,2})*|[A-Za-z]|[ivxIVX]{2,4})[.)]|\d{1,2}(?:\.\d{1,2})+")
_text = attrgetter("text")


@lru_cache(maxsize=4096)
def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


@lru_cache(maxsize=4096)
def is_value(text: str) -> bool:
    """Tell whether the text is a number that is no year, or a mark that stands for a missing one."""
    return not _YEAR.fullmatch(text) if is_number(text) else _NO_VALUE.fullmatch(text) is not None


def has_values(line: TextLine) -> bool:
    """Tell a line of data from a header, which has words or years above its columns."""
    return any(map(is_value, map(_text, line.spans[1:])))


def is_amount(text: str) -> bool:
    """Tell whether the text is a number with two decimals."""
    return is_number(text) and _DECIMAL.search(text) is not None


def is_axis(texts: Sequence[str]) -> bool:
    """Tell whether the texts have numbers that change in equal steps, as those along a chart's axis do."""
    if len(texts) < _MIN_TICKS:
        return False
    digits = [text.replace(",", "").replace(" ", "").replace("−", "-").strip("%$€£") for text in texts[:_MAX_TICKS]]
    numbers = [float(text) for text in digits if text.removeprefix("-").replace(".", "", 1).isdecimal()]
    if len(numbers) < _MIN_TICKS:
        return False
    step, count = Counter(round(upper - lower, 6) for upper, lower in pairwise(numbers)).most_common(1)[0]
    if step <= 0 or count < max(_MIN_TICKS - 1, len(numbers) * 2 // 3):
        return False
    # Years and ranks also fall in equal steps, but by one.
    return 0 in numbers or (step != 1 and len(numbers) > _MIN_TICKS and len(numbers) == len(digits))


def is_axis_line(line: TextLine) -> bool:
    """Tell whether a line is the numbers below a chart, which rise from zero."""
    return line.spans[0].text in ("0", "0%", "0.0") and is_axis([span.text for span in reversed(line.spans)])


def is_typed_rule(line: TextLine) -> bool:
    """Tell whether a line is only dashes or equals signs, as reports in a typewriter's font draw their lines."""
    first = line.spans[0].text
    return first.startswith(_TYPED_RULE_STARTS) and not any(span.text.strip("-=_─ ") for span in line.spans)


def is_list_label(text: str) -> bool:
    """Tell whether the text is a label such as "2.", "b)" or "3.1"."""
    return _LABEL.fullmatch(text) is not None


def join_cell_parts(page: PageText, spans: Sequence[Span]) -> list[Span]:
    """Join a currency sign with its amount. Cut a span between two amounts, and after a row of leader dots."""
    joined: list[Span] = []
    for span in spans:
        if joined and joined[-1].line == span.line and _is_one_cell(joined[-1], span):
            joined[-1] = page.joined(joined[-1], span)
        elif span.word_count == 1:
            joined.append(span)
        elif _AMOUNTS.fullmatch(span.text):
            joined += page.split(span, range(span.start + 1, span.end))
        elif ".." in span.text or ". ." in span.text or "…" in span.text:
            joined += _split_after_leader(page, span)
        else:
            joined.append(span)
    return joined


def _is_one_cell(left: Span, right: Span) -> bool:
    if right.text.startswith(LEADER_ENDS) and not right.text.strip(". …"):
        return left.end == right.start and not is_number(left.text)
    if left.text in CURRENCY_SIGNS:
        return left.end == right.start and right.left - left.right < _MAX_SIGN_GAP and is_value(right.text)
    return right.text in ("%", "€") and left.end == right.start and right.left - left.right < 1 and is_number(left.text)


def _split_after_leader(page: PageText, span: Span) -> list[Span]:
    if not _LEADER.search(span.text):
        return [span]
    has_dots = [text.endswith("..") or not text.strip(".·…") for text in page.texts[span.start : span.end]]
    starts = [span.start + index for index in range(1, len(has_dots)) if has_dots[index - 1] and not has_dots[index]]
    return page.split(span, starts)


def continues_text(upper: Span, lower: Span) -> bool:
    """Tell whether the wording shows that the lower span goes on with the upper one's phrase."""
    if upper.text[-1] in ",/&" or (upper.text[-1] == "-" and upper.text[-2:-1].isalpha()):
        return True
    return (lower.text[0].islower() and not upper.text[0].islower()) or lower.text[0] in "(&"
