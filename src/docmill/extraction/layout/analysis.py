"""Finds the lines, spans and columns of a page. analysis.c returns the same arrays in less time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from docmill.extraction import compiled, thresholds
from docmill.extraction.compiled import address
from docmill.extraction.layout.arrays import Flags, Floats, Ints, group_bounds
from docmill.extraction.layout.columns import count_line_feeds, find_columns, remove_single_indents
from docmill.extraction.layout.grid import snap_to_grid
from docmill.extraction.layout.lines import find_lines
from docmill.extraction.layout.reading_order import reading_order
from docmill.extraction.layout.spans import find_spans


class Analysis(NamedTuple):
    """The structure of a page, as arrays. A span is a stretch of a line with only spaces in it, such as a cell."""

    order: Ints  # The words' indices, line by line and from left to right.
    line_starts: Flags  # For each word in that order, whether it starts a line.
    span_starts: Flags  # For each word in that order, whether it starts a span.
    columns: Ints  # For each span, a number that it shares with the spans that it is aligned with.
    alignments: Ints  # For each span, the edge by which it is aligned: 0 is left, 1 is right and 2 is the center.
    indents: Ints  # For each span, the spaces before it in the text.
    line_feeds: Ints  # For each span, the line feeds before it in the text.


def analyze(texts: Sequence[str], boxes: Floats) -> Analysis:
    """Find the lines, spans and columns of the whole page."""
    if not texts:
        return Analysis._make(np.empty(0, kind) for kind in (int, bool, bool, int, int, int, int))
    return _analyze_on_grid(texts, snap_to_grid(boxes))


def analyze_regions(texts: Sequence[str], boxes: Floats, *, reading: bool) -> Iterator[Analysis]:
    """Analyze the whole page or, with `reading`, each of its regions in reading order. An empty page has none."""
    if not texts:
        return
    if not reading:
        yield analyze(texts, boxes)
        return
    boxes = snap_to_grid(boxes)
    for region in reading_order(texts, boxes):
        analysis = _analyze_on_grid([texts[i] for i in region.tolist()], boxes[:, region])
        yield analysis._replace(order=region[analysis.order])


def _analyze_on_grid(texts: Sequence[str], boxes: Floats) -> Analysis:
    analysis = _analyze_in_c(texts, boxes) or _analyze_in_numpy(texts, boxes)
    if 1 in analysis.indents.tolist():
        remove_single_indents(analysis.indents, analysis.line_feeds, analysis.columns, analysis.alignments)
    return analysis


def _analyze_in_numpy(texts: Sequence[str], boxes: Floats) -> Analysis:
    order, line_starts = find_lines(boxes)
    boxes = boxes[:, order]
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.int32)
    ends = lengths.cumsum()[order]
    lengths = lengths[order]
    span_starts = find_spans(boxes, line_starts, lengths, codes[ends - lengths], codes[ends - 1])
    first, after = group_bounds(span_starts)
    span_lengths = np.add.reduceat(lengths + 1, first) - 1
    starts_line = line_starts[first]
    columns, alignments, indents = find_columns(boxes[0, first], boxes[2, after - 1], span_lengths, starts_line)
    line_feeds = np.zeros(len(first), np.intp)
    line_feeds[starts_line] = count_line_feeds(boxes, line_starts)
    return Analysis(order, line_starts, span_starts, columns, alignments, indents, line_feeds)


def _analyze_in_c(texts: Sequence[str], boxes: Floats) -> Analysis | None:
    if not compiled.library:
        return None
    text = ("\n".join(texts) + "\n").encode("utf-32-le")
    sides = boxes.astype(np.float64, copy=False).tobytes()
    order = np.empty(len(texts), np.intp)
    starts = np.empty((2, len(texts)), np.bool_)
    spans = np.empty((len(texts), 4), np.intp)
    outputs = map(address, (order, starts, spans))
    count = compiled.library.analyze(thresholds.struct_pointer(), text, sides, len(texts), *outputs)
    if not count:
        return None
    return Analysis(order, starts[0], starts[1], spans[:count, 0], spans[:count, 1], spans[:count, 2], spans[:count, 3])
