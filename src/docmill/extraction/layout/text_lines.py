"""A page's lines and spans as Python objects, for the rules that find its tables, headings and paragraphs.

Coordinates are those of the upright page, in units of its median word height. A page has several times fewer spans
than words, and no object is made for a word unless the caller asked for words.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from operator import attrgetter
from typing import cast

import numpy as np

from docmill.extraction.blocks import Box, Line, TextLines
from docmill.extraction.layout.analysis import analyze
from docmill.extraction.layout.arrays import Floats
from docmill.extraction.layout.direction import has_right_to_left, logical_order
from docmill.extraction.words import Word

_MIN_UNIT = 1e-3  # Words with no height must not cause a division by zero.
_MAX_COORDINATE = 1e9  # A broken matrix can put a word anywhere, and sums of coordinates must stay finite.


class Span:
    """Words on one line with only spaces between them. `start` and `end` are a range of the page's ordered words."""

    __slots__ = (
        "bottom",
        "center",
        "end",
        "left",
        "line",
        "middle",
        "right",
        "source_box",
        "start",
        "text",
        "top",
        "word_count",
    )

    def __init__(self, sides: list[float], start: int, end: int, line: int, text: str) -> None:
        """`sides` has the left and top on the upright page and on the source page, and then the rights and bottoms."""
        left, top, source_left, source_top, right, bottom, source_right, source_bottom = sides
        self.left = left
        self.top = top
        self.right = right
        self.bottom = bottom
        self.center = (left + right) / 2
        self.middle = (top + bottom) / 2
        self.source_box = (source_left, source_top, source_right, source_bottom)
        self.start = start
        self.end = end
        self.word_count = end - start
        self.line = line
        self.text = text


class TextLine:
    """The spans of one line, from left to right."""

    __slots__ = ("bottom", "left", "middle", "right", "spans", "top")

    def __init__(self, spans: list[Span]) -> None:
        self.spans = spans
        self.left = spans[0].left
        self.right = spans[-1].right
        top = spans[0].top
        bottom = spans[0].bottom
        for span in spans:
            if span.top < top:
                top = span.top
            if span.bottom > bottom:
                bottom = span.bottom
        self.top = top
        self.bottom = bottom
        self.middle = (top + bottom) / 2


def source_box(spans: Sequence[Span]) -> Box:
    """Return the box around the spans on the source page, which need not be upright."""
    if len(spans) == 1:
        return spans[0].source_box
    lefts, tops, rights, bottoms = zip(*[span.source_box for span in spans], strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def group_lines(spans: Iterable[Span]) -> list[TextLine]:
    """Make lines of spans that are in the page's order."""
    return [TextLine(list(group)) for _, group in groupby(spans, attrgetter("line"))]


class PageText:
    """The words of an upright page, line by line, and the way back to the source page.

    `source_boxes` are the words' boxes on the source page. With `words`, blocks hold those instead of only text.
    """

    def __init__(
        self, texts: Sequence[str], boxes: Floats, source_boxes: Floats, words: Sequence[Word] | None = None
    ) -> None:
        analysis = analyze(texts, boxes)
        self.order: list[int] = analysis.order.tolist()
        self.texts = list(map(texts.__getitem__, self.order))
        ordered = np.fmin(np.fmax(boxes.take(analysis.order, axis=1), -_MAX_COORDINATE), _MAX_COORDINATE)
        heights = ordered[3] - ordered[1]
        heights.sort()
        self.unit: float = max(heights.item(len(heights) // 2), _MIN_UNIT)
        self.boxes: Floats = np.ascontiguousarray(ordered / self.unit, np.float64)
        # A view gives single items as fast as a list does, and costs nothing for those that are never read.
        self.lefts, self.tops, self.rights, self.bottoms = (cast(Sequence[float], side.data) for side in self.boxes)
        source = source_boxes.take(analysis.order, axis=1).round(2)
        self._sides = np.concatenate((self.boxes[:2], source[:2], self.boxes[2:], source[2:]))
        self._words = words
        self._has_right_to_left = has_right_to_left("".join(texts))
        first = analysis.span_starts.nonzero()[0]
        self.spans = self._spans(first.tolist(), len(texts), analysis.line_starts[first].cumsum().tolist())

    def joined(self, left: Span, right: Span) -> Span:
        """Make one span of two neighbours."""
        return self._spans([left.start], right.end, [left.line])[0]

    def split(self, span: Span, starts: Sequence[int]) -> list[Span]:
        """Cut a span before each of these words."""
        return self._spans([span.start, *starts], span.end, [span.line] * (len(starts) + 1))

    def _spans(self, starts: list[int], end: int, lines: list[int]) -> list[Span]:
        least = np.minimum.reduceat(self._sides[:4, :end], starts, axis=1)
        greatest = np.maximum.reduceat(self._sides[4:, :end], starts, axis=1)
        ends = [*starts[1:], end]
        texts = map(" ".join, map(self.texts.__getitem__, map(slice, starts, ends)))
        return list(map(Span, np.concatenate((least, greatest)).T.tolist(), starts, ends, lines, texts))

    def block_lines(self, spans: Sequence[Span]) -> tuple[Line, ...] | TextLines:
        """Return the lines of a block that is made of these spans."""
        if self._words is None and not self._has_right_to_left:
            if len(spans) == 1:
                return TextLines(spans[0].text)
            joined = [(" " if one.line == other.line else "\n") + other.text for one, other in pairwise(spans)]
            return TextLines(spans[0].text + "".join(joined))
        lines = [
            [index for span in group for index in self._in_logical_order(span)]
            for _, group in groupby(spans, attrgetter("line"))
        ]
        if self._words is None:
            return TextLines("\n".join([" ".join([self.texts[index] for index in line]) for line in lines]))
        return tuple(tuple([self._words[self.order[index]] for index in line]) for line in lines)

    def text_of(self, span: Span) -> str:
        """Return a span's text in the order in which it is read."""
        return " ".join([self.texts[index] for index in self._in_logical_order(span)])

    def _in_logical_order(self, span: Span) -> Sequence[int]:
        if not self._has_right_to_left:
            return range(span.start, span.end)
        return [span.start + index for index in logical_order(self.texts[span.start : span.end])]
