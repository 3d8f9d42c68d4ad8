"""Estimates how much text an image holds, for a small part of what OCR would cost."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DETECTION_SCALE = 1.4  # Pixels per point. The strokes of small type are just apart at this scale.

# Lengths are in pixels.
_MIN_IMAGE_SIDE = 4  # Finding an edge takes this many pixels.
_STRIP_WIDTH = 40  # A strip holds a few letters, and is too short for skew to blur two lines together.
_MIN_LINE_HEIGHT = 3  # These two cover everything from a footnote to a heading.
_MAX_LINE_HEIGHT = 34
_BACKGROUND_ROWS = 3  # The background is looked for within this distance above and below a line.
_LINE_MARGIN = 2  # Ascenders and descenders have few edges, and reach this far beyond a line.
_SAMPLE_STEP = 4  # Every fourth pixel is enough to find a row's background.
_MIN_CONTRAST = 28  # In grey levels. Paper grain and JPEG noise stay under it.
_MIN_ROW_EDGES = 5  # A row of a strip that crosses text has this many edges, and one that crosses a rule has fewer.
_EDGES_PER_LETTER = 3  # A row crosses one or two strokes of each letter, and each stroke has two edges.
_MAX_BACKGROUND_VARIATION = 0.4  # Beside a line, the grey varies by less than this share of what it does inside.
_MAX_SHAPE_SHARE = 0.35  # On blank paper, other shapes cover less than this share of the area that the lines do.

# Text dominates an image if its lines have this share of all edges.
_MIN_SHARE_ON_PAPER = 0.35
_MIN_SHARE_SIDEWAYS = 0.7  # It takes more for sideways text, which the bars of a chart resemble.
_MIN_SHARE_AMONG_SHAPES = 0.8  # It takes more among shapes, where a little text is usually their labels.
_MIN_SHARE_OF_LONG_TEXT = 0.7
_LONG_TEXT_LETTERS = 200
_CERTAIN_LETTERS = 60  # With this many upright letters, there is no need to look sideways.


class TextEstimate(NamedTuple):
    """Roughly how much text an image holds."""

    letters: float
    dominates: bool  # It does in a letter or a table, but not in a chart or a map, where it only labels.


def estimate_text(grey: NDArray[np.uint8], known: NDArray[np.bool_]) -> TextEstimate:
    """Estimate the text outside the `known` pixels, whether it is upright or sideways."""
    if min(grey.shape) < _MIN_IMAGE_SIDE:
        return TextEstimate(0, False)
    values = grey.astype(np.int16)
    upright = _estimate_rows(values, known, _MIN_SHARE_ON_PAPER)
    if upright.dominates and upright.letters > _CERTAIN_LETTERS:
        return upright
    sideways = _estimate_rows(values.T, known.T, _MIN_SHARE_SIDEWAYS)
    return sideways if sideways.dominates and sideways.letters > upright.letters else upright


def _estimate_rows(values: NDArray[np.int16], known: NDArray[np.bool_], min_share: float) -> TextEstimate:
    """In a narrow strip, a line of text is a few rows full of sharp edges between rows of even background.

    The textures of a photograph have edges too, but no even background above and below them.
    """
    slope = values[:, 2:] - values[:, :-2]
    slope[known[:, 1:-1]] = 0
    rising = slope > _MIN_CONTRAST
    falling = slope < -_MIN_CONTRAST
    edges = _sum_by_strip((rising[:, 1:] & ~rising[:, :-1]) | (falling[:, 1:] & ~falling[:, :-1]))
    busy = edges >= _MIN_ROW_EDGES
    begin, end = (busy[1:] != busy[:-1]).nonzero()[0].reshape(-1, 2).T + 1
    if not len(begin):
        return TextEstimate(0, False)
    height = end - begin
    variation = _sum_by_strip(abs(slope[:, 1:]))
    line_edges, line_variation = (total[end - 1] - total[begin - 1] for total in (edges.cumsum(), variation.cumsum()))
    above = np.minimum.reduce([variation[begin - 1 - step] for step in range(_BACKGROUND_ROWS)])
    below = np.minimum.reduce([variation[end + step] for step in range(_BACKGROUND_ROWS)])
    is_line = (height >= _MIN_LINE_HEIGHT) & (height <= _MAX_LINE_HEIGHT)
    is_line &= np.maximum(above, below) < _MAX_BACKGROUND_VARIATION * line_variation / height
    letters = float((line_edges / height)[is_line].sum()) / _EDGES_PER_LETTER

    entered = np.bincount(begin[is_line] - _LINE_MARGIN, minlength=len(edges))
    in_line = (entered - np.bincount(end[is_line] + _LINE_MARGIN, minlength=len(edges))).cumsum() > 0
    # Each row has its own background, so that a table's rules and shaded rows count as paper.
    background = np.median(values[:, ::_SAMPLE_STEP], axis=1, keepdims=True).astype(np.int16)
    ink = (abs(values - background) > _MIN_CONTRAST) & ~known
    shapes = _sum_by_strip(ink[:, _MIN_IMAGE_SIDE - 1 :])[~in_line].sum()
    if shapes >= _MAX_SHAPE_SHARE * in_line.sum() * _STRIP_WIDTH:
        min_share = _MIN_SHARE_OF_LONG_TEXT if letters > _LONG_TEXT_LETTERS else _MIN_SHARE_AMONG_SHAPES
    return TextEstimate(letters, bool(edges[in_line].sum() / edges.sum() > min_share))


def _sum_by_strip(pixels: NDArray[np.int16] | NDArray[np.bool_]) -> NDArray[np.int16]:
    """Return the sum of each row of each strip: strip after strip, with empty rows between them."""
    sums = np.add.reduceat(pixels, np.arange(0, pixels.shape[1], _STRIP_WIDTH), axis=1, dtype=np.int16)
    return np.pad(sums, ((_BACKGROUND_ROWS, _BACKGROUND_ROWS), (0, 0))).T.ravel()
