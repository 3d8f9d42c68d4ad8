"""Places spans on a grid of characters, so that what is aligned on the page is aligned in the text."""

import numpy as np

from docmill.extraction import thresholds
from docmill.extraction.layout.arrays import Flags, Floats, Ints, group_bounds, group_starts

LEFT, RIGHT, CENTER = range(3)


def count_line_feeds(boxes: Floats, line_starts: Flags) -> Ints:
    """Return the number of line feeds before each line."""
    first = line_starts.nonzero()[0]
    top = np.minimum.reduceat(boxes[1], first)
    bottom = np.maximum.reduceat(boxes[3], first)
    height = bottom - top
    gap = (top[1:] - bottom[:-1]) / np.minimum(height[1:], height[:-1])
    blank_lines = gap / thresholds.BLANK_LINE_HEIGHT + thresholds.BLANK_LINE_ROUNDING
    feeds = np.zeros(len(first), np.intp)
    feeds[1:] = np.minimum(np.maximum(blank_lines, 0), thresholds.MAX_BLANK_LINES) + 1
    return feeds


def find_columns(left: Floats, right: Floats, lengths: Ints, starts_line: Flags) -> tuple[Ints, Ints, Ints]:
    """Return each span's column, its alignment, and the number of spaces before it.

    Spans that share a left edge, a right edge or a center form a column. That shared edge is the column's anchor.
    """
    margin = left.min()
    character_width = max((right - left).sum() / lengths.sum(), (right.max() - margin) / thresholds.MAX_LINE_LENGTH)
    edges = (np.array((left, right, (left + right) / 2)) - margin) / character_width
    columns, alignments = _align(edges, lengths)
    anchors = edges[alignments, np.arange(len(left))]
    anchors = (np.bincount(columns, anchors) / np.maximum(np.bincount(columns), 1))[columns]
    # A span's lead is the number of its characters before its anchor: none, all or half.
    leads = lengths * np.array((0, 2, 1))[alignments] // 2
    indents = _place(columns, anchors, leads.tolist(), lengths.tolist(), starts_line.tolist())
    indents -= indents[starts_line].min()
    gaps = np.maximum(indents[1:] - indents[:-1] - lengths[:-1], thresholds.MIN_CELL_GAP)
    indents[1:] = np.where(starts_line[1:], indents[1:], gaps)
    return columns, alignments, indents


def remove_single_indents(indents: Ints, line_feeds: Ints, columns: Ints, alignments: Ints) -> None:
    """Move to the margin each span that starts its line after one space. The line's other spans keep their places.

    A table's cell padding gives such an indent, and users' patterns expect a row to start with a letter.
    """
    for span in (indents == 1).nonzero()[0].tolist():  # The gap between two spans is always wider.
        if alignments[span] != LEFT and not indents[columns == columns[span]].all():
            continue  # It is the 9 above a 10.
        indents[span] = -1
        if span + 1 < len(indents) and not line_feeds[span + 1]:
            indents[span + 1] += 1
    np.maximum(indents, 0, out=indents)


def _align(edges: Floats, lengths: Ints) -> tuple[Ints, Ints]:
    """Return for each span the largest cluster of edges that it is in, and which of its three edges that is."""
    count = edges.shape[1]
    order = edges.argsort(kind="stable")
    starts = np.ones(edges.shape, np.bool_)
    starts[:, 1:] = np.diff(np.take_along_axis(edges, order, 1)) > thresholds.ALIGNMENT_TOLERANCE
    clusters = np.empty(edges.shape, np.intp)
    np.put_along_axis(clusters, order, starts.cumsum().reshape(edges.shape) - 1, 1)
    votes = np.bincount(clusters.ravel())[clusters]
    alignments = np.where(lengths > thresholds.MAX_CELL_LENGTH, LEFT, votes.argmax(axis=0))
    return clusters[alignments, np.arange(count)], alignments


def _place(columns: Ints, anchors: Floats, leads: list[int], lengths: list[int], starts_line: list[bool]) -> Ints:
    """Return the position in its line at which each span starts.

    From left to right, each column gets its position on the page. If one of its lines is already too long for that,
    it gets the first position that has room in all of them.
    """
    order = np.lexsort((columns, anchors))
    first, after = group_bounds(group_starts(columns[order][1:] != columns[order][:-1]))
    spans = order.tolist()
    starts = [0] * len(spans)
    shift = 0.0
    for begin, end, anchor in zip(first.tolist(), after.tolist(), anchors[order[first]].tolist(), strict=True):
        position = int(max(anchor, shift + thresholds.CROWDED_SCALE * anchor) + thresholds.COLUMN_ROUNDING)
        for i in spans[begin:end]:
            needed = leads[i] if starts_line[i] else starts[i - 1] + lengths[i - 1] + thresholds.MIN_CELL_GAP + leads[i]
            if needed > position:
                position = needed
                if not starts_line[i]:
                    shift = max(shift, position - thresholds.CROWDED_SCALE * anchor)
        for i in spans[begin:end]:
            starts[i] = position - leads[i]
    return np.array(starts)
