"""Turns a page's analysis into the blocks of the page model."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from docmill.extraction.layout.analysis import Analysis, analyze_regions
from docmill.extraction.layout.arrays import Floats, group_bounds
from docmill.extraction.layout.direction import logical_order
from docmill.extraction.words import Word

if TYPE_CHECKING:
    from docmill.extraction.blocks import Block, Paragraph


def blocks(texts: Sequence[str], boxes: Floats, words: Sequence[Word], *, reading: bool = False) -> tuple["Block", ...]:
    """Return a paragraph for each group of lines that `lay_out` writes with no blank line between them.

    `words` are the same words as `texts`, with their boxes on the source page, which need not be upright.
    """
    regions = analyze_regions(texts, boxes, reading=reading)
    return tuple(paragraph for region in regions for paragraph in _paragraphs(region, words))


def _paragraphs(analysis: Analysis, words: Sequence[Word]) -> Iterator["Paragraph"]:
    ordered = [words[i] for i in analysis.order.tolist()]
    lines: list[list[Word]] = [[]]
    for first, after, line_feeds in zip(*group_bounds(analysis.span_starts), analysis.line_feeds, strict=True):
        if line_feeds > 1:
            yield _paragraph(lines)
            lines = []
        if line_feeds:
            lines.append([])
        span = ordered[first:after]
        lines[-1] += [span[i] for i in logical_order([word.text for word in span])]
    yield _paragraph(lines)


def _paragraph(lines: list[list[Word]]) -> "Paragraph":
    from docmill.extraction.blocks import Paragraph  # Plain text starts sooner without the block classes.

    _, left, top, right, bottom, _ = zip(*(word for line in lines for word in line), strict=True)
    return Paragraph(tuple(map(tuple, lines)), box=(min(left), min(top), max(right), max(bottom)))
