"""Weighs the evidence on each number of a page, and decides which are doubtful."""

from collections.abc import Sequence
from typing import NamedTuple

from docmill.extraction.doubts.check_digits import verify_check_digits
from docmill.extraction.doubts.numbers import Number, find_numbers
from docmill.extraction.doubts.shapes import broken_spans, unusual_numbers, unusual_separators
from docmill.extraction.doubts.sums import confirmed_amounts, disputed_amounts


class _Thresholds(NamedTuple):
    """The confidence that a number's weakest character needs, unless the page confirms the number."""

    usual: float
    suspect: float  # This is for a number that the page gives a reason to suspect.


_THRESHOLDS = _Thresholds(usual=0.96, suspect=0.999)
_TESSERACT_THRESHOLDS = _Thresholds(usual=0.9, suspect=0.95)  # It gives even clean print no more than about 0.96.
_MIN_REPEATED_DIGITS = 3  # Shorter numbers are often equal by chance.

Span = tuple[int, int]


def doubtful_spans(text: str, confidences: Sequence[float], engine: str) -> list[Span]:
    """Return the start and end of each doubtful number, in order.

    `confidences` has a value for each character of the text. It is 1 only where the character is known for certain.
    """
    thresholds = _TESSERACT_THRESHOLDS if engine == "tesseract" else _THRESHOLDS
    numbers = find_numbers(text, confidences)
    spans = list(broken_spans(text, numbers))
    confirmed = confirmed_amounts(numbers)
    suspects = set(unusual_numbers(numbers))
    doubtful: set[Number] = set()
    for candidates in disputed_amounts(numbers, confirmed):
        weakest = min(reversed(candidates), key=lambda number: number.confidence)  # In a tie, this is the total.
        doubtful.add(weakest)
        if weakest.confidence >= thresholds.usual:  # No weak reading explains the difference, so any could be wrong.
            suspects.update(candidates)
    for check in verify_check_digits(text):
        parts = [number for number in numbers if number.start < check.end and check.start < number.end]
        if check.passed:
            confirmed.update(parts)
        elif check.is_required:
            spans.append((check.start, check.end))
        else:
            suspects.update(parts)
    # Neither a sum nor a repetition confirms a separator.
    for number, is_mingled in unusual_separators(numbers):
        if number.confidence < (thresholds.suspect if is_mingled else thresholds.usual):
            doubtful.add(number)

    weak = {
        number
        for number in set(numbers) - confirmed
        if number.confidence < (thresholds.suspect if number in suspects else thresholds.usual)
    }
    # A weak reading is confirmed by a trusted one of the same number, such as a total that is printed twice.
    trusted = {number.text for number in set(numbers) - weak - doubtful if len(number.digits) >= _MIN_REPEATED_DIGITS}
    doubtful.update(number for number in weak if number.text not in trusted)
    spans += [(number.start, number.end) for number in doubtful]
    return _merge([(start, end) for start, end in spans if min(confidences[start:end]) < 1])


def _merge(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
