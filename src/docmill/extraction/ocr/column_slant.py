"""Find how a page's columns slant, from the lines that start or end below each other."""

from typing import NamedTuple

import numpy as np

from docmill.extraction.ocr.pixels import Array

# Each round compares edges that are up to so far above each other, and trusts those that agree to within a distance.
# Both are in cap heights. Near edges come first, since they cannot be mistaken for those of another column.
_ROUNDS = ((3, 0.6), (3, 0.3), (6, 0.3), (12, 0.2), (24, 0.15), (24, 0.1))
_MAX_SLANT = 0.5
_SLANT_PENALTY = 10  # In squared cap heights. With only a few aligned edges, it keeps the columns upright.
_MAX_CONVERGENCE = 0.4  # The text's width changes by at most this share between its middle and either end.


class ColumnSlant(NamedTuple):
    """Columns that meet in one vanishing point. `slant` is their run for each unit of fall, at the point `centre`."""

    centre: Array
    slant: float
    convergence: float  # How much the slant grows for each pixel to the right.
    aligned_pairs: int

    def to_slanted(self, points: Array) -> Array:
        x, y = (points - self.centre).T
        slanted: Array = np.column_stack([x + (self.slant + self.convergence * x) * y, y]) + self.centre
        return slanted

    def to_upright(self, points: Array) -> Array:
        x, y = (points - self.centre).T
        widening = np.maximum(1 + self.convergence * y, _MAX_CONVERGENCE)
        upright: Array = np.column_stack([(x - self.slant * y) / widening, y]) + self.centre
        return upright


def fit_column_slant(ends: Array, cap_height: float) -> ColumnSlant:
    """`ends` has the left and the right end of each line, on a page whose rows are level."""
    centre = (ends.min(axis=(0, 1)) + ends.max(axis=(0, 1))) / 2
    half_width, half_height = np.ptp(ends, axis=(0, 1)) / 2 / cap_height + 1
    upper, lower = np.hstack([_pairs((ends[:, side] - centre) / cap_height) for side in (0, 1)])
    run, fall = (lower - upper).T
    x, y = upper.T
    design = np.column_stack([fall, (x * fall - y * run) / half_width])
    solution = np.zeros(2)
    weights = np.zeros(len(run))
    for max_fall, tolerance in _ROUNDS:
        weights = (fall < max_fall) / (1 + ((run - design @ solution) / tolerance) ** 2) ** 2
        weighted = design.T * weights
        solution = np.linalg.solve(weighted @ design + _SLANT_PENALTY * tolerance * np.eye(2), weighted @ run)
    limit = _MAX_CONVERGENCE / half_height
    convergence = float(np.clip(solution[1] / half_width, -limit, limit)) / cap_height
    return ColumnSlant(centre, float(solution[0]), convergence, int(np.count_nonzero(weights > 1 / 4)))


def _pairs(edges: Array) -> Array:
    """Return the upper and the lower edges of all the pairs that could be in one column."""
    run, fall = (edges - edges[:, None]).transpose(2, 0, 1)
    upper, lower = np.nonzero((fall > 1) & (fall < _ROUNDS[-1][0]) & (abs(run) < _MAX_SLANT * fall))
    return np.array([edges[upper], edges[lower]])
