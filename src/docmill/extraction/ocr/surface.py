"""Model how perspective and curl bend the rows of a page, and fit the model to the page's baselines.

Each line shows the slope of the rows where it stands, and a smooth surface carries those slopes across the gaps between
cells. Lines that then stand level are taken for one row, which fixes the surface more exactly. All coordinates are
those of the deskewed page.
"""

import copy
import math
from collections.abc import Sequence
from itertools import islice

import numpy as np

from docmill.extraction.ocr.baselines import Baseline
from docmill.extraction.ocr.pixels import Array
from docmill.extraction.ocr.row_slips import repaired_rows

# A row's height is a polynomial in x. Its coefficients change down the page, linearly between evenly spaced knots.
_KNOT_SPACING = 8  # In cap heights.
_MAX_KNOTS = 24
# These are the expected sizes for the powers 1 to 4, as fractions of half the text's width.
_COEFFICIENT_SIZES = np.array([0.5, 0.2, 0.06, 0.015])
_STEP_SIZES = np.array([0.1, 0.03, 0.01, 0.003])  # The change from one knot to the next.
_STEP_CHANGE_SIZES = np.array([0.006, 0.003, 0.0015, 0.0005])  # How much that change differs from the one before.
_POWERS = np.arange(1, len(_COEFFICIENT_SIZES) + 1)
_MAX_EXTRAPOLATION = 1.2  # In half widths from the middle. Farther out, a polynomial is of no use.

# These are in cap heights.
_POINT_ERROR = 0.07
_OUTLIER_DISTANCES = (0.5, 0.2, 0.1, 0.07)  # A point this far from its row counts half. Each round is stricter.
_JOIN_GAPS = (4, 10, 20, math.inf)  # Near lines are joined first, because the surface is surer across a short gap.
_MAX_JOIN_OFFSET = 0.6  # Rows are more than twice as far apart as this.
_LEVEL_OFFSET = 0.35  # The layout is sure to put lines on one row if they are this close.
_MAX_CORRECTION = 0.8  # If joining moves a line by more against its neighbour, it may have joined the wrong row.
_MIN_BEND = 0.35  # The layout copes with less.
_MIN_SLIP_BEND = 0.8  # On flatter paper, an amount that stands on a row of its own was printed there.

_MIN_LINES = 3
_MIN_GAIN = 0.15  # A surface that removes less of the points' error than this share only follows their noise.
_MAX_SLIPS = 6  # No more than these are tried on one surface.
# These are the error of a surface without a slip, relative to that of the surface with it.
_MAX_REPAIR_ERROR = 1.6  # On the rows that change.
_MAX_PLAUSIBLE_ERROR = 2.5  # On the same rows. With less, they stay as they are, but are doubtful.
_MAX_PLAUSIBLE_PAGE_ERROR = 1.5

_MAX_DOUBTFUL_SHARE = 0.3
_MIN_DOUBTFUL_PAIRS = 3
_INVERSION_ROUNDS = 6


class Surface:
    """The mapping between a page whose rows are bent and the same page with level rows."""

    def __init__(self, baselines: Sequence[Baseline]) -> None:
        """Fit the surface to the slopes within the lines. `join_rows` makes it more exact."""
        self._points = np.vstack([line.points for line in baselines])
        self._line_of_point = np.repeat(np.arange(len(baselines)), [len(line.points) for line in baselines])
        self._ends = np.array([line.ends[:, 0] for line in baselines])
        self._sizes = np.array([line.cap_height for line in baselines])
        self.cap_height = float(np.median(self._sizes[self._line_of_point]))
        left, top = self._points.min(axis=0).tolist()
        right, bottom = self._points.max(axis=0).tolist()
        self._middle = (left + right) / 2
        self._half_width = max((right - left) / 2, self.cap_height)
        count = min(math.ceil((bottom - top) / (_KNOT_SPACING * self.cap_height)) + 2, _MAX_KNOTS)
        self._knots = np.linspace(top - self.cap_height, bottom + self.cap_height, count)
        self._coefficients = np.zeros((count, len(_POWERS)))
        self._penalty = _smoothness_penalty(count) * (_POINT_ERROR * self.cap_height / self._half_width) ** 2
        self._levels = _group_medians(self._points[:, 1], self._line_of_point)
        self._row_of_line = np.arange(len(baselines))
        self._may_have_slipped = False
        flat_error = self._error()
        self._fit(self._row_of_line)
        self.gain = 1 - self._error() / flat_error
        self._unjoined_levels = self._levels

    @property
    def bend(self) -> float:
        """The most by which a row rises or falls over the width of the text near it, in cap heights."""
        near = abs(self._levels[:, None] - self._levels) < _KNOT_SPACING * self.cap_height
        left = np.where(near, self._ends[:, 0], np.inf).min(axis=1)
        right = np.where(near, self._ends[:, 1], -np.inf).max(axis=1)
        offsets = [self._offset(x, self._levels) for x in np.linspace(left, right, 5)]
        return float(np.ptp(offsets, axis=0).max()) / self.cap_height

    @property
    def has_doubtful_rows(self) -> bool:
        """Whether many lines stand between two rows of their neighbours, or may have been joined to the wrong one."""
        if self.bend <= _MIN_SLIP_BEND:
            return self._may_have_slipped
        first, second = self._neighbours(math.inf, 2 * _MAX_JOIN_OFFSET)
        offsets = self._levels[second] - self._levels[first]
        corrections = self._unjoined_levels[second] - self._unjoined_levels[first] - offsets
        is_doubtful = abs(offsets) > _LEVEL_OFFSET * self.cap_height
        is_doubtful |= abs(corrections) > _MAX_CORRECTION * self.cap_height
        return self._may_have_slipped or bool(
            is_doubtful.sum() >= max(_MAX_DOUBTFUL_SHARE * len(first), _MIN_DOUBTFUL_PAIRS)
        )

    def join_rows(self) -> None:
        """Fit the surface again, so that lines which are nearly level become level."""
        for max_gap in _JOIN_GAPS:
            row_of_line = np.arange(len(self._levels))
            for first, second in zip(*self._neighbours(max_gap, _MAX_JOIN_OFFSET), strict=True):
                row_of_line[row_of_line == row_of_line[second]] = row_of_line[first]
            self._fit(np.unique(row_of_line, return_inverse=True)[1])

    def without_slips(self) -> "Surface":
        """Return a surface on which more amounts have labels, if there is one that fits about as well as this one."""
        ends = self._ends / self.cap_height
        for row_of_line in islice(repaired_rows(self._row_of_line, ends, self._levels / self.cap_height), _MAX_SLIPS):
            repaired = copy.copy(self)
            repaired._fit(row_of_line)
            repaired._fit(row_of_line)  # The first fit starts far off, and takes many good points for outliers.
            # The rest of the page dilutes the error, so the rows that changed are also judged alone.
            changed = (_same_row(row_of_line) != _same_row(self._row_of_line)).any(axis=1)
            ratio = repaired._error(changed) / self._error(changed)
            if ratio < _MAX_REPAIR_ERROR:
                repaired._may_have_slipped = True
                return repaired.without_slips()
            if ratio < _MAX_PLAUSIBLE_ERROR and repaired._error() < _MAX_PLAUSIBLE_PAGE_ERROR * self._error():
                self._may_have_slipped = True
        return self

    def to_bent(self, points: Array) -> Array:
        x, level = points.T
        return np.column_stack([x, level + self._offset(x, level)])

    def to_level(self, points: Array) -> Array:
        x, y = points.T
        level = y
        for _ in range(_INVERSION_ROUNDS):
            level = y - self._offset(x, level)
        return np.column_stack([x, level])

    def _offset(self, x: Array, level: Array) -> Array:
        offset: Array = (self._knot_weights(level) @ self._coefficients * self._powers(x)).sum(axis=1)
        return offset

    def _powers(self, x: Array) -> Array:
        scaled = np.clip((x - self._middle) / self._half_width, -_MAX_EXTRAPOLATION, _MAX_EXTRAPOLATION)
        return np.vander(scaled, len(_POWERS) + 1, increasing=True)[:, 1:]

    def _knot_weights(self, level: Array) -> Array:
        position = np.interp(level, self._knots, np.arange(len(self._knots)))
        weights: Array = np.maximum(1 - abs(position[:, None] - np.arange(len(self._knots))), 0)
        return weights

    def _point_levels(self) -> Array:
        x, y = self._points.T
        levels: Array = y - self._offset(x, self._levels[self._line_of_point])
        return levels

    def _error(self, lines: Array | None = None) -> float:
        """Return the mean distance of the points from their rows' levels. An outlier counts no more than a limit."""
        levels = self._point_levels()
        rows = self._row_of_line[self._line_of_point]
        distances = abs(levels - _group_medians(levels, rows)[rows]) / self.cap_height
        if lines is not None:
            distances = distances[lines[self._line_of_point]]
        return float(np.minimum(distances, 3 * _POINT_ERROR).mean()) + _POINT_ERROR / 10

    def _fit(self, row_of_line: Array) -> None:
        """Make each row as level as smoothness allows, by iteratively reweighted least squares."""
        x, y = self._points.T
        self._row_of_line = row_of_line
        rows = row_of_line[self._line_of_point]
        order = rows.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(rows[order], prepend=-1))
        powers = self._powers(x)
        point_levels = self._point_levels()
        for distance in _OUTLIER_DISTANCES:
            row_levels = _group_medians(point_levels, rows)
            weights = 1 / (1 + ((point_levels - row_levels[rows]) / (distance * self.cap_height)) ** 2)
            # A row's own level is unknown, so only the differences from its mean are fitted.
            table = np.column_stack([powers, y])
            sums = np.add.reduceat((table * weights[:, None])[order], starts)
            table -= (sums / np.bincount(rows, weights)[:, None])[rows]
            products = np.add.reduceat((table[:, :, None] * (table * weights[:, None])[:, None])[order], starts)
            knots = self._knot_weights(row_levels)
            pairs = (knots[:, :, None] * knots[:, None]).reshape(len(knots), -1)
            normal = pairs.T @ products[:, :-1, :-1].reshape(len(knots), -1)
            normal = normal.reshape(len(self._knots), len(self._knots), len(_POWERS), -1).transpose(0, 2, 1, 3)
            target = knots.T @ products[:, :-1, -1]
            solution = np.linalg.solve(normal.reshape(self._penalty.shape) + self._penalty, target.ravel())
            self._coefficients = solution.reshape(self._coefficients.shape)
            point_levels = self._point_levels()
            self._levels = _group_medians(point_levels, self._line_of_point)

    def _neighbours(self, max_gap: float, max_offset: float) -> tuple[Array, Array]:
        """Pair each line with the next one to its right that is about level with it. The limits are in cap heights."""
        gaps = (self._ends[:, 0] - self._ends[:, 1, None]) / self.cap_height
        offsets = abs(self._levels - self._levels[:, None]) / np.minimum(self._sizes, self._sizes[:, None])
        is_candidate = (gaps > 0) & (gaps < max_gap) & (offsets < max_offset)
        # Of the lines in one column, the most level one must win, however ragged the column's edge is.
        costs = np.where(is_candidate, gaps + _JOIN_GAPS[1] * offsets, np.inf)
        first = np.flatnonzero(is_candidate.any(axis=1))
        second = costs[first].argmin(axis=1)
        is_mutual = costs[:, second].argmin(axis=0) == first
        return first[is_mutual], second[is_mutual]


def fit_surface(baselines: Sequence[Baseline]) -> Surface | None:
    """Return None if the rows are level as they are."""
    if len(baselines) < _MIN_LINES:
        return None
    surface = Surface(baselines)
    if surface.gain < _MIN_GAIN or surface.bend < _MIN_BEND:
        return None
    surface.join_rows()
    return surface.without_slips() if surface.bend > _MIN_SLIP_BEND else surface


def _smoothness_penalty(knots: int) -> Array:
    """Return the matrix that penalizes each coefficient, and its changes down the page, by their expected sizes."""
    identity = np.eye(knots)
    penalty = np.kron(identity / knots, np.diag(_COEFFICIENT_SIZES**-2))
    for order, sizes in enumerate((_STEP_SIZES, _STEP_CHANGE_SIZES), 1):
        differences = np.diff(identity, order, axis=0)
        penalty += np.kron(differences.T @ differences, np.diag(sizes**-2))
    return penalty


def _same_row(row_of_line: Array) -> Array:
    """Return, for each pair of lines, whether they are on one row."""
    same: Array = row_of_line[:, None] == row_of_line
    return same


def _group_medians(values: Array, groups: Array) -> Array:
    """Return the median of each group's values. The groups are numbered from 0, and none is empty."""
    counts = np.bincount(groups)
    medians: Array = values[np.lexsort((values, groups))][counts.cumsum() - counts + (counts - 1) // 2]
    return medians
