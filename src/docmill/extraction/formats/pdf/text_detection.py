"""Estimates how much print a picture holds, for a small part of what reading it would cost."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

PROBE_SCALE = 1.4  # pixels to the point

_STRIP = 40  # pixels: a few letters, and too short for skew to blur two lines together
_LINE_HEIGHTS = 3, 34
_CONTRAST = 28
_EDGES_PER_LETTER = 3
_RIM = 3  # rows of paper that are looked for around a line


class Print(NamedTuple):
    letters: float
    dominates: bool  # as in a letter or a table, but not in a chart or a map, where it only labels


def find_print(grey: NDArray[np.uint8], known: NDArray[np.bool_]) -> Print:
    """What stands outside the `known` pixels, whichever way up."""
    if min(grey.shape) < 4:
        return Print(0, False)
    values = grey.astype(np.int16)
    upright = _across(values, known, least_share=0.35)
    if upright.dominates and upright.letters > 60:
        return upright
    sideways = _across(values.T, known.T, least_share=0.7)  # a chart's bars can pass for such lines
    if sideways.dominates and sideways.letters > upright.letters:
        return sideways
    return upright


def _across(values: NDArray[np.int16], known: NDArray[np.bool_], *, least_share: float) -> Print:
    """In a narrow strip, a line of print is a few rows full of sharp edges between rows of even paper.

    The textures of a photograph have edges too, but no even ground above and below them.
    """
    slope = values[:, 2:] - values[:, :-2]
    slope[known[:, 1:-1]] = 0
    rising, falling = slope > _CONTRAST, slope < -_CONTRAST
    edges = _by_strip((rising[:, 1:] & ~rising[:, :-1]) | (falling[:, 1:] & ~falling[:, :-1]))
    busy = edges >= 5
    begin, end = (busy[1:] != busy[:-1]).nonzero()[0].reshape(-1, 2).T + 1
    if not len(begin):
        return Print(0, False)
    rows = end - begin
    unrest = _by_strip(abs(slope[:, 1:]))
    inked, restless = (total[end - 1] - total[begin - 1] for total in (edges.cumsum(), unrest.cumsum()))
    above = np.minimum.reduce([unrest[begin - 1 - step] for step in range(_RIM)])
    below = np.minimum.reduce([unrest[end + step] for step in range(_RIM)])
    lines = (rows >= _LINE_HEIGHTS[0]) & (rows <= _LINE_HEIGHTS[1]) & (np.maximum(above, below) < 0.4 * restless / rows)
    letters = float((inked / rows)[lines].sum()) / _EDGES_PER_LETTER

    steps = np.bincount(begin[lines] - 2, minlength=len(edges)) - np.bincount(end[lines] + 2, minlength=len(edges))
    in_line = steps.cumsum() > 0
    # Against each row's own ground, so that a table's rules and shaded rows count as paper.
    ground = np.median(values[:, ::4], axis=1, keepdims=True).astype(np.int16)
    shapes = _by_strip(((abs(values - ground) > _CONTRAST) & ~known)[:, 3:])[~in_line].sum()
    on_plain_paper = shapes < 0.35 * in_line.sum() * _STRIP
    share = edges[in_line].sum() / edges.sum()  # of all edges
    return Print(letters, bool(share > (least_share if on_plain_paper else 0.7 if letters > 200 else 0.8)))


def _by_strip(pixels: NDArray[np.int16] | NDArray[np.bool_]) -> NDArray[np.int16]:
    """The sum of each row of each strip: strip after strip, with empty rows between them."""
    sums = np.add.reduceat(pixels, np.arange(0, pixels.shape[1], _STRIP), axis=1, dtype=np.int16)
    return np.pad(sums, ((_RIM, _RIM), (0, 0))).T.ravel()
