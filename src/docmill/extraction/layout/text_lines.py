"""A page's lines and spans as Python objects, for the rules that find its tables, headings and paragraphs.

Coordinates are those of the upright page, in units of its median word height. A page has several times fewer spans
than words, and no object is made for a word unless the caller asked for words.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import attrgetter

import numpy as np

from docmill.extraction.blocks import Box, Line, TextLines
from docmill.extraction.layout.analysis import analyze
from docmill.extraction.layout.arrays import Floats
from docmill.extraction.layout.direction import has_right_to_left, logical_order
from docmill.extraction.words import Word

_MIN_UNIT = 1e-3  # Words with no height must not cause a division by zero.
_MAX_COORDINATE = 1e9  # A broken matrix can put a word anywhere, and sums of coordinates must stay finite.


@dataclass(slots=True, eq=False)
class Span:
    """Words on one line with only spaces between them. `start` and `end` are a range of the page's ordered words."""

    left: float
    top: float
    right: float
    bottom: float
    start: int
    end: int
    line: int
    text: str

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def center(self) -> float:
        return (self.left + self.right) / 2

    @property
    def word_count(self) -> int:
        return self.end - self.start


class TextLine:
    """The spans of one line, from left to right."""

    __slots__ = ("bottom", "left", "right", "spans", "top")

    def __init__(self, spans: list[Span]) -> None:
        self.spans = spans
        self.left = spans[0].left
        self.right = spans[-1].right
        self.top = min([span.top for span in spans]) if len(spans) > 1 else spans[0].top
        self.bottom = max([span.bottom for span in spans]) if len(spans) > 1 else spans[0].bottom

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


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
        self.texts = [texts[index] for index in self.order]
        ordered = np.fmin(np.fmax(boxes.take(analysis.order, axis=1), -_MAX_COORDINATE), _MAX_COORDINATE)
        heights = ordered[3] - ordered[1]
        heights.sort()
        self.unit: float = max(heights.item(len(heights) // 2), _MIN_UNIT)
        self.boxes: Floats = ordered / self.unit
        self.lefts, self.tops, self.rights, self.bottoms = self.boxes.tolist()
        self._source_boxes = source_boxes.take(analysis.order, axis=1)
        self._source_sides: list[list[float]] = self._source_boxes.round(2).tolist()
        self._words = words
        self._has_right_to_left = has_right_to_left("".join(texts))
        first = analysis.span_starts.nonzero()[0]
        columns = zip(
            np.minimum.reduceat(self.boxes[1], first).tolist(),
            np.maximum.reduceat(self.boxes[3], first).tolist(),
            pairwise([*first.tolist(), len(texts)]),
            analysis.line_starts[first].cumsum().tolist(),
            strict=True,
        )
        self.spans = [
            Span(
                self.lefts[start], top, self.rights[end - 1], bottom, start, end, line, " ".join(self.texts[start:end])
            )
            for top, bottom, (start, end), line in columns
        ]

    def span(self, start: int, end: int, line: int) -> Span:
        """Make a span of a range of words."""
        top = min(self.tops[start:end])
        bottom = max(self.bottoms[start:end])
        text = " ".join(self.texts[start:end])
        return Span(self.lefts[start], top, self.rights[end - 1], bottom, start, end, line, text)

    def split(self, span: Span, starts: Sequence[int]) -> list[Span]:
        """Cut a span before each of these words."""
        return [self.span(start, end, span.line) for start, end in pairwise([span.start, *starts, span.end])]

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

    def source_box(self, spans: Sequence[Span]) -> Box:
        """Return the box around the spans on the source page, which need not be upright."""
        lefts, tops, rights, bottoms = self._source_sides
        first = spans[0].start
        if len(spans) == 1 and spans[0].end == first + 1:
            return lefts[first], tops[first], rights[first], bottoms[first]
        parts = [slice(span.start, span.end) for span in spans]
        return (
            min([min(lefts[part]) for part in parts]),
            min([min(tops[part]) for part in parts]),
            max([max(rights[part]) for part in parts]),
            max([max(bottoms[part]) for part in parts]),
        )

    def _in_logical_order(self, span: Span) -> Sequence[int]:
        if not self._has_right_to_left:
            return range(span.start, span.end)
        return [span.start + index for index in logical_order(self.texts[span.start : span.end])]
