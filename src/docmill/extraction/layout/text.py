"""Writes a page's words as aligned text."""

from collections.abc import Iterable, Sequence

import numpy as np

from docmill.extraction import compiled
from docmill.extraction.compiled import address
from docmill.extraction.layout.analysis import Analysis, analyze_regions
from docmill.extraction.layout.arrays import Floats, group_bounds
from docmill.extraction.layout.direction import has_right_to_left, logical_order


def lay_out(texts: Sequence[str], boxes: Floats, *, reading: bool = False) -> str:
    """Return the page's text. With `reading`, columns of prose come one after the other.

    Every line ends with a line feed, so that a pattern never runs from one page into the next.
    """
    return _text(texts, analyze_regions(texts, boxes, reading=reading))


def lay_out_with_order(texts: Sequence[str], boxes: Floats, *, reading: bool = False) -> tuple[str, list[int]]:
    """Return the page's text, and the indices of the words in the order in which it has them."""
    regions = list(analyze_regions(texts, boxes, reading=reading))
    return _text(texts, regions), _order(texts, regions)


def _text(texts: Sequence[str], regions: Iterable[Analysis]) -> str:
    joined = "\n".join(texts) + "\n"
    right_to_left = has_right_to_left(joined)
    if compiled.library and not right_to_left:
        return "\n".join([_write_in_c(joined, len(texts), region) for region in regions])
    return "\n".join([_write(texts, region, right_to_left) for region in regions])


def _order(texts: Sequence[str], regions: Iterable[Analysis]) -> list[int]:
    right_to_left = has_right_to_left("".join(texts))
    indices = []
    for region in regions:
        order = region.order.tolist()
        if right_to_left:
            spans = [order[start:end] for start, end in zip(*group_bounds(region.span_starts), strict=True)]
            order = [span[i] for span in spans for i in logical_order([texts[index] for index in span])]
        indices += order
    return indices


def _write(texts: Sequence[str], analysis: Analysis, right_to_left: bool) -> str:
    words = [texts[i] for i in analysis.order.tolist()]
    first, after = group_bounds(analysis.span_starts)
    spans = [words[start:end] for start, end in zip(first.tolist(), after.tolist(), strict=True)]
    if right_to_left:
        spans = [[span[i] for i in logical_order(span)] for span in spans]
    parts = zip(analysis.line_feeds.tolist(), analysis.indents.tolist(), spans, strict=True)
    return "".join(["\n" * feeds + " " * indent + " ".join(span) for feeds, indent, span in parts]) + "\n"


def _write_in_c(joined: str, word_count: int, analysis: Analysis) -> str:
    assert compiled.library
    out = np.empty(len(joined) + sum(analysis.indents.tolist()) + sum(analysis.line_feeds.tolist()), np.uint32)
    offsets = np.empty(word_count, np.intp)
    # Copying these short arrays to bytes costs less than taking their addresses.
    words = (analysis.order.tobytes(), analysis.span_starts.tobytes())
    spans = (analysis.indents.tobytes(), analysis.line_feeds.tobytes())
    text = joined.encode("utf-32-le")
    count = len(analysis.order)
    length = compiled.library.write_text(text, word_count, count, *words, *spans, address(offsets), address(out))
    return str(out[:length].data, "utf-32-le")
