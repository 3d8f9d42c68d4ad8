"""The horizontal and vertical lines that a page draws, and the grids that they form."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from docmill.extraction.layout.arrays import Floats

_SAME_POSITION = 0.3  # Lines that are closer than this are one, such as the two of a double border.
_MAX_BREAK = 0.3  # A line is often drawn cell by cell, with small breaks. A wider one separates two headers' lines.
_MIN_LENGTH = 0.7  # A shorter line is a tick or a dash.
_REACH = 0.4  # A line that ends this close to another one meets it.
_MAX_RULINGS = 1500  # More in one direction are hatching or a map, and comparing all pairs would be slow.


class Graphics(NamedTuple):
    """What a page draws. Each array has the rows left, top, right and bottom, on the upright page."""

    lines: Floats  # Thin boxes.
    shading_edges: Floats  # The upper and lower edges of shaded areas, which separate rows as lines do.
    curves: Floats  # The boxes of curves and slanted lines, which belong to charts.


NO_GRAPHICS = Graphics(np.empty((4, 0)), np.empty((4, 0)), np.empty((4, 0)))


class Ruling(NamedTuple):
    """A line at `position` on one axis, from `start` to `end` on the other."""

    position: float
    start: float
    end: float


class Rulings(NamedTuple):
    """Lines, each list sorted by position."""

    horizontal: list[Ruling]
    vertical: list[Ruling]

    def within(self, left: float, top: float, right: float, bottom: float) -> "Rulings":
        """Return the lines that reach into a box."""
        return Rulings(
            [
                line
                for line in self.horizontal
                if top < line.position < bottom and line.start < right and line.end > left
            ],
            [line for line in self.vertical if left < line.position < right and line.start < bottom and line.end > top],
        )


def find_rulings(boxes: Floats) -> Rulings:
    """Join thin boxes into whole lines."""
    if not boxes.size:
        return Rulings([], [])
    horizontal = []
    vertical = []
    for left, top, right, bottom in boxes.T.tolist():
        if right - left >= bottom - top:
            horizontal.append(((top + bottom) / 2, left, right))
        else:
            vertical.append(((left + right) / 2, top, bottom))
    return Rulings(join_pieces(horizontal), join_pieces(vertical))


def join_pieces(pieces: Sequence[tuple[float, float, float]]) -> list[Ruling]:
    """Join the pieces that continue each other. Those that are nearly in line get the very same position."""
    snapped = []
    current = -np.inf
    for position, start, end in sorted(pieces):
        if position - current > _SAME_POSITION:
            current = position
        snapped.append((current, start, end))
    joined: list[list[float]] = []
    for position, start, end in sorted(snapped):
        if joined and joined[-1][0] == position and start <= joined[-1][2] + _MAX_BREAK:
            joined[-1][2] = max(joined[-1][2], end)
        else:
            joined.append([position, start, end])
    rulings = [Ruling(position, start, end) for position, start, end in joined if end - start >= _MIN_LENGTH]
    return rulings if len(rulings) <= _MAX_RULINGS else []


def find_grids(rulings: Rulings) -> Iterator[Rulings]:
    """Yield each set of lines that are connected by crossing or meeting."""
    if len(rulings.horizontal) < 2 or not rulings.vertical:
        return
    y, left, right = np.array(rulings.horizontal).T[:, :, None]
    x, top, bottom = np.array(rulings.vertical).T
    meets = (x > left - _REACH) & (x < right + _REACH) & (y > top - _REACH) & (y < bottom + _REACH)
    waiting = meets.any(axis=0)
    while waiting.any():
        verticals = np.zeros_like(waiting)
        reached = np.arange(len(waiting)) == waiting.argmax()
        while (reached != verticals).any():
            verticals = reached
            horizontals = meets[:, verticals].any(axis=1)
            reached = meets[horizontals].any(axis=0)
        waiting &= ~verticals
        yield Rulings(
            [rulings.horizontal[index] for index in horizontals.nonzero()[0].tolist()],
            [rulings.vertical[index] for index in verticals.nonzero()[0].tolist()],
        )
