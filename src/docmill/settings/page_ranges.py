"""The pages that a caller asks for."""

import re
import sys
from collections.abc import Iterable

from docmill.core.errors import ConfigError

_RANGE = re.compile(r"(?P<first>\d{1,9})(?:\s*(?P<dash>[-–])\s*(?P<last>\d{1,9})?)?")


def parse_page_ranges(pages: str | Iterable[int]) -> tuple[range, ...]:
    """Turn "1-3,7,10-", or page numbers, into ranges that are in order and do not overlap. Raises ConfigError."""
    if isinstance(pages, range) and pages.step == 1:
        ranges = [pages]
    elif isinstance(pages, str):
        ranges = [_parse_range(part.strip()) for part in pages.split(",")]
    else:
        ranges = [range(number, number + 1) for number in pages]
    if not ranges or not all(each and each.start >= 1 for each in ranges):
        raise ConfigError("The pages cannot be read. They count from 1, and are written as 1-3,7,10-.")
    merged: list[range] = []
    for each in sorted(ranges, key=lambda each: each.start):
        if merged and each.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, each.stop))
        else:
            merged.append(each)
    return tuple(merged)


def _parse_range(text: str) -> range:
    """Return an empty range for a text that is none."""
    match = _RANGE.fullmatch(text)
    if match is None:
        return range(0)
    first = int(match["first"])
    if match["last"]:
        return range(first, int(match["last"]) + 1)
    return range(first, sys.maxsize if match["dash"] else first + 1)
