"""What a piece of text looks like: a number, a list's label or the rest of a sentence."""

import re
from collections.abc import Sequence
from functools import lru_cache

from docmill.extraction.layout.text_lines import PageText, Span, TextLine

CURRENCY_SIGNS = frozenset("$€£¥₹")
_LEADER = re.compile(r"[.·…_]{4,}|(?:[.·] ){3,}[.·]|…{2,}")
_MAX_SIGN_GAP = 6  # An accountant's currency sign stands at the left of its column, this far from the amount.

# A number may have a sign, brackets, a currency, a short unit or a footnote's mark. Dates and ranges count too.
_NUMBER = re.compile(r"(?:[A-Z]{2,3} |Rs\.? ?|kr\.? ?)?[^\w]{0,4}\d[\d\W]*(?:[^\W\d]{1,4}[\W²³]{0,3})?")
_NO_VALUE = re.compile(r"[-–—−.…*†‡#]{1,3}|\(?n[./]?a\.?\)?|\([a-z†]\)|x", re.IGNORECASE)
_YEAR = re.compile(r"(?:FY ?)?(?:19|20)\d\d(?:[-–/]\d{2,4})?\W{0,2}")
_LABEL = re.compile(r"\(?(?:\d{1,3}(?:\.\d{1,2})*|[A-Za-z]|[ivxIVX]{2,4})[.)]|\d{1,2}(?:\.\d{1,2})+")


@lru_cache(maxsize=4096)
def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


@lru_cache(maxsize=4096)
def is_value(text: str) -> bool:
    """Tell whether the text is a number that is no year, or a mark that stands for a missing one."""
    return not _YEAR.fullmatch(text) if is_number(text) else _NO_VALUE.fullmatch(text) is not None


def has_values(line: TextLine) -> bool:
    """Tell a line of data from a header, which has words or years above its columns."""
    return any(is_value(span.text) for span in line.spans[1:])


def is_list_label(text: str) -> bool:
    """Tell whether the text is a label such as "2.", "b)" or "3.1"."""
    return _LABEL.fullmatch(text) is not None


def join_cell_parts(page: PageText, spans: Sequence[Span]) -> list[Span]:
    """Join a currency sign with its amount, and cut a span after a row of dots that leads the eye to the next cell."""
    joined: list[Span] = []
    for span in spans:
        previous = joined[-1] if joined and joined[-1].line == span.line and joined[-1].end == span.start else None
        if previous and _is_one_amount(previous, span):
            joined[-1] = page.span(previous.start, span.end, span.line)
        elif ".." in span.text or ". ." in span.text or "…" in span.text:
            joined += _split_after_leader(page, span)
        else:
            joined.append(span)
    return joined


def _is_one_amount(left: Span, right: Span) -> bool:
    gap = right.left - left.right
    if left.text in CURRENCY_SIGNS:
        return gap < _MAX_SIGN_GAP and is_value(right.text)
    return right.text in ("%", "€") and gap < 1 and is_number(left.text)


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
