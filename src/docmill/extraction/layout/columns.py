"""Sets lines on a grid of characters, so that what is aligned in print is aligned in the text."""

from collections.abc import Sequence
from ctypes import c_long

import numpy as np

from docmill.extraction import compiled
from docmill.extraction.layout.direction import RIGHT_TO_LEFT, logical_order
from docmill.extraction.layout.lines import Flags, Floats, Ints, find_lines, opening, runs
from docmill.extraction.layout.spans import find_phrases

_CELL_GAP = 2  # spaces, at least
_MAX_COLUMNS = 1000  # across the page, however small its type
_ALIGNED = 0.23  # of a character's width
_CARRY = 0.6  # the pace at which columns follow a crowded one, until they are back in their own places
_PROSE = 24  # characters. A longer phrase keeps its left edge: justified lines differ in length
_BLANK_LINES = 2  # at most


def typeset(texts: Sequence[str], boxes: Floats) -> str:
    return _compiled(texts, boxes) or _vectorised(texts, boxes)


def _compiled(texts: Sequence[str], boxes: Floats) -> str | None:
    joined = "\n".join(texts) + "\n\0"
    if not compiled.loops or (not joined.isascii() and RIGHT_TO_LEFT.search(joined)):
        return None
    arguments = joined.encode("utf-32-le"), compiled.at(np.ascontiguousarray(boxes, np.float64)), len(texts)
    room = 4 * len(joined) + 4096
    while True:
        out = np.empty(room, np.uint32)
        if (length := compiled.loops.typeset(*arguments, compiled.at(out), c_long(room))) <= room:
            return str(out[:length].data, "utf-32-le")
        room = length


def _vectorised(texts: Sequence[str], boxes: Floats) -> str:
    order, line_starts = find_lines(boxes)
    boxes = boxes[:, order]
    words = [texts[i] for i in order.tolist()]
    lengths = np.fromiter(map(len, words), np.intp, len(words))
    joined = " ".join(words)
    codes = np.frombuffer(joined.encode("utf-32-le"), np.int32)
    ends = (lengths + 1).cumsum() - 1
    begins = ends - lengths
    first, after = runs(find_phrases(boxes, line_starts, lengths, codes[begins], codes[ends - 1]))
    begins, ends = begins[first], ends[after - 1]
    phrases = [joined[begin:end] for begin, end in zip(begins.tolist(), ends.tolist(), strict=True)]
    if codes.max() >= 0x590 and RIGHT_TO_LEFT.search(joined):
        phrases = [" ".join(logical_order(phrase.split(" "))) for phrase in phrases]

    new_line = line_starts[first]
    indents = _indents(boxes[0, first], boxes[2, after - 1], ends - begins, new_line)
    feeds = np.zeros(len(first), np.intp)
    feeds[new_line] = _line_feeds(boxes, line_starts)
    parts = zip(feeds.tolist(), indents.tolist(), phrases, strict=True)
    return "".join(["\n" * feed + " " * indent + phrase for feed, indent, phrase in parts]) + "\n"


def _line_feeds(boxes: Floats, line_starts: Flags) -> Ints:
    """How many go before each line."""
    first = line_starts.nonzero()[0]
    top, bottom = np.minimum.reduceat(boxes[1], first), np.maximum.reduceat(boxes[3], first)
    height = bottom - top
    feeds = np.zeros(len(first), np.intp)
    room = (top[1:] - bottom[:-1]) / np.minimum(height[1:], height[:-1])
    feeds[1:] = np.minimum(np.maximum(room / 1.83 + 0.38, 0), _BLANK_LINES) + 1
    return feeds


def _indents(left: Floats, right: Floats, lengths: Ints, new_line: Flags) -> Ints:
    """The spaces before each phrase.

    Phrases that share a left edge, a right edge or a middle form a column. From left to right, each column gets
    its place on the page or, if one of its lines is already too long for that, the first place with room for all.
    """
    margin = left.min()
    unit = max((right - left).sum() / lengths.sum(), (right.max() - margin) / _MAX_COLUMNS)
    edges = (np.array((left, right, (left + right) / 2)) - margin) / unit
    column, kind = _columns(edges, lengths)
    anchor = edges[kind, np.arange(len(left))]
    anchor = (np.bincount(column, anchor) / np.maximum(np.bincount(column), 1))[column]
    lead = lengths * np.array((0, 2, 1))[kind] // 2  # characters before the anchor
    order = np.lexsort((column, anchor))
    first, after = runs(opening(column[order][1:] != column[order][:-1]))

    members, leads, sizes, opens = order.tolist(), lead.tolist(), lengths.tolist(), new_line.tolist()
    starts = [0] * len(members)
    shift = 0.0
    for begin, end, x in zip(first.tolist(), after.tolist(), anchor[order[first]].tolist(), strict=True):
        place = int(max(x, shift + _CARRY * x) + 0.503)
        group = members[begin:end]
        for i in group:
            needed = leads[i] if opens[i] else starts[i - 1] + sizes[i - 1] + _CELL_GAP + leads[i]
            if needed > place:
                place = needed
                if not opens[i]:
                    shift = max(shift, place - _CARRY * x)
        for i in group:
            starts[i] = place - leads[i]

    indents = np.array(starts)
    indents -= indents[new_line].min()
    gaps = np.maximum(indents[1:] - indents[:-1] - lengths[:-1], _CELL_GAP)
    indents[1:] = np.where(new_line[1:], indents[1:], gaps)
    return indents


def _columns(edges: Floats, lengths: Ints) -> tuple[Ints, Ints]:
    """For each phrase, the largest set that it is aligned with, and by which of the three edges."""
    count = edges.shape[1]
    flat = (edges + np.array([[0], [4], [8]]) * _MAX_COLUMNS).ravel()
    order = flat.argsort(kind="stable")
    ranked = flat[order]
    cluster = np.empty(3 * count, np.intp)
    cluster[order] = opening(ranked[1:] - ranked[:-1] > _ALIGNED).cumsum()
    votes = np.bincount(cluster)[cluster].reshape(3, count)
    kind = np.where(lengths > _PROSE, 0, votes.argmax(axis=0))
    return cluster.reshape(3, count)[kind, np.arange(count)], kind
