"""Separate several receipts that lie on one image.

A blank band is no proof, since a table has one between its labels and its amounts, and to cut there would part them.
So each function here asks for other evidence too, and returns no cuts if it finds none.
"""

import math
import re
from collections.abc import Callable, Iterator
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np

from docmill.extraction.ocr.baselines import Baseline
from docmill.extraction.ocr.column_slant import fit_column_slant
from docmill.extraction.ocr.deskewed_page import DeskewedPage
from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.pixels import Array, weighted_quantile
from docmill.extraction.ocr.result import OcrWord

_MIN_LINES = 4  # A receipt has at least this many.
_MIN_LABEL_SHARE = 0.25  # A part with words in fewer of its lines is a column of numbers.
_WORD = re.compile(r"[^\W\d_]{3}")
_AMOUNT = re.compile(r"\d[.,]\d\d(?!\d)")
_CUT_TILTS = np.radians([0, -3, 3, -7, 7, -12, 12, -20, 20])  # A band between tilted receipts is itself tilted.

_MIN_TILT_DIFFERENCE = math.radians(0.8)
_MAX_TILT_ERROR = 0.25  # Within a receipt, directions agree to this share of the difference between the receipts.
_MIN_AGREEING_SHARES = (0.35, 0.7)  # One side may hold several receipts, but the other must be a single one.

_MAX_BACKGROUND_BRIGHTNESS = 0.6  # Relative to the paper on each side. A table's shaded column is lighter.
_BACKGROUND_SAMPLES = 32  # Along the band and across it.

_MIN_TURNED_LINES = 3
CLEAR_LEAD = 1.0  # A line runs in the direction in which it is read with about a third of the doubt.
_LEAST_DOUBT = 0.01
_MAX_UNTURNED_SHARE = 0.15

# These are in word heights.
_ROW_TOLERANCE = 0.2
_MAX_SKEW_OFFSET = 0.3

_MAX_SHARED_ROWS = 0.6  # The two sides of one table have more of their rows in common.


class Cut(NamedTuple):
    """A blank band across the image. It spans `start` to `end`, measured in the direction `angle`."""

    angle: float
    start: float
    end: float

    def is_beyond(self, points: Array) -> Array:
        beyond: Array = points @ _unit(self.angle) > (self.start + self.end) / 2
        return beyond


def part_numbers(cuts: list[Cut], points: Array) -> Array:
    """Return the number of the part that each point is in. The cuts are parallel."""
    numbers: Array = np.sum([cut.is_beyond(points) for cut in cuts], axis=0)
    return numbers


def centres_of(boxes: list[LineBox]) -> Array:
    return np.array([(box.x, box.y) for box in boxes]).reshape(-1, 2)


def cut_at_background(boxes: list[LineBox], angle: float, image: Array, text_of: Callable[[LineBox], str]) -> list[Cut]:
    """Cut where a dark table top or scanner lid shows between two papers that lie side by side."""
    for cut in _blank_bands(boxes, [angle]):
        if _shows_background(cut, boxes, image) and _all_have_labels([cut], boxes, text_of):
            return [cut]
    return []


def cut_by_tilt(
    boxes: list[LineBox], angle: float, baselines: list[Baseline], text_of: Callable[[LineBox], str]
) -> list[Cut]:
    """Cut between two parts that are each straight, but are tilted differently.

    The halves of a curled page are tilted differently too, but their columns are not at right angles to their rows.
    """
    centres = centres_of([line.box for line in baselines])
    tilts = np.arctan([line.slope for line in baselines])
    weights = np.array([line.length for line in baselines])
    best: list[Cut] = []
    least_error = math.inf
    for cut in _blank_bands(boxes, _directions(angle)):
        beyond = cut.is_beyond(centres)
        sides = (~beyond, beyond)
        if min(side.sum() for side in sides) < _MIN_LINES:
            continue
        medians = [weighted_quantile(tilts[side], weights[side], quantile=0.5) for side in sides]
        difference = abs(medians[0] - medians[1])
        errors = abs(tilts - np.where(beyond, medians[1], medians[0]))
        if difference < _MIN_TILT_DIFFERENCE or errors @ weights >= least_error:
            continue
        tolerance = _MAX_TILT_ERROR * difference
        agreeing = [side & (errors < tolerance) for side in sides]
        shares = sorted(weights[some].sum() / weights[side].sum() for some, side in zip(agreeing, sides, strict=True))
        if np.less(shares, _MIN_AGREEING_SHARES).any():
            continue
        parts = [list(compress(baselines, some)) for some in agreeing]
        if all(_is_rectangular(part, tilt, tolerance) for part, tilt in zip(parts, medians, strict=True)):
            best = [cut]
            least_error = errors @ weights
    return best if best and _all_have_labels(best, boxes, text_of) else []


def cut_by_direction(boxes: list[LineBox], angle: float, leads: Array, text_of: Callable[[LineBox], str]) -> list[Cut]:
    """Cut out a part that is sideways or upside down. `leads` has the `lead` of that direction for each box."""
    centres = centres_of(boxes)
    is_turned_amount = (leads > CLEAR_LEAD) & [bool(_AMOUNT.search(text_of(box))) for box in boxes]
    candidates = []
    for direction in _directions(angle):
        cuts = list(_blank_bands(boxes, [direction]))
        if not cuts:
            continue
        numbers = part_numbers(cuts, centres)
        for first, after in combinations(range(len(cuts) + 2), 2):
            is_inside = (numbers >= first) & (numbers < after)
            inside = leads[is_inside]
            turned = np.count_nonzero(inside > CLEAR_LEAD)
            unturned = np.count_nonzero(inside < -CLEAR_LEAD)
            if len(inside) < len(boxes) and turned >= _MIN_TURNED_LINES and unturned <= _MAX_UNTURNED_SHARE * turned:
                around = [cuts[index] for index in (first - 1, after - 1) if 0 <= index < len(cuts)]
                # The blank between a sideways receipt's labels and its amounts is a band too.
                if is_turned_amount[is_inside].any() or is_turned_amount.sum() < _MIN_TURNED_LINES:
                    candidates.append((float(inside.sum()), around))
    candidates.sort(key=lambda candidate: -candidate[0])
    return next((cuts for _, cuts in candidates if _all_have_labels(cuts, boxes, text_of)), [])


def lead(confidence: float, other_confidence: float) -> float:
    """Return how much better one reading is than another, as the logarithm of the ratio of their doubts.

    A difference would not do, because the recognizer reads much that is upside down with a confidence of 0.9.
    """
    return math.log((1 + _LEAST_DOUBT - other_confidence) / (1 + _LEAST_DOUBT - confidence))


def cut_by_rows(boxes: list[LineBox], page: DeskewedPage) -> list[Cut]:
    """Cut between two parts that each have their own labels and amounts, and whose rows are not level."""
    for cut in _blank_bands(boxes, [page.angle]):
        beyond = cut.is_beyond(page.word_corners().mean(axis=1))
        left, right = (_priced_rows(list(compress(page.words, side))) for side in (~beyond, beyond))
        if min(len(left), len(right)) < _MIN_LINES - 1:
            continue
        if not _have_same_rows(left, right):
            return [cut]
    return []


def _unit(angle: float) -> Array:
    return np.array([math.cos(angle), math.sin(angle)])


def _directions(angle: float) -> list[float]:
    """Return the directions in which a band between receipts may be measured: about along the rows, or across them."""
    return [angle + axis + tilt for tilt in _CUT_TILTS.tolist() for axis in (0, math.pi / 2)]


def _extents(boxes: list[LineBox], direction: float) -> tuple[Array, Array]:
    """Return where each box starts and ends, measured in a direction."""
    x, y, length, height, angle = np.array(boxes).T
    middle = x * math.cos(direction) + y * math.sin(direction)
    reach = (length * abs(np.cos(angle - direction)) + height * abs(np.sin(angle - direction))) / 2
    return middle - reach, middle + reach


def _blank_bands(boxes: list[LineBox], directions: list[float]) -> Iterator[Cut]:
    """Yield the bands that no box crosses, that are wider than a line is high, and that have lines on both sides."""
    if len(boxes) < 2 * _MIN_LINES:
        return
    line_height = sorted(min(box.length, box.height) for box in boxes)[len(boxes) // 2]
    for direction in directions:
        starts, ends = _extents(boxes, direction)
        order = starts.argsort()
        starts = starts[order]
        ends = np.maximum.accumulate(ends[order])
        for before in np.flatnonzero(starts[1:] - ends[:-1] > line_height / 2).tolist():
            if _MIN_LINES <= before + 1 <= len(boxes) - _MIN_LINES:
                yield Cut(direction, float(ends[before]), float(starts[before + 1]))


def _all_have_labels(cuts: list[Cut], boxes: list[LineBox], text_of: Callable[[LineBox], str]) -> bool:
    numbers = part_numbers(cuts, centres_of(boxes))
    has_word = [bool(_WORD.search(text_of(box))) for box in boxes]
    return bool((np.bincount(numbers, has_word) >= _MIN_LABEL_SHARE * np.bincount(numbers)).all())


def _shows_background(cut: Cut, boxes: list[LineBox], image: Array) -> bool:
    """Say whether nearly every path across the band passes something much darker than both of its ends."""
    starts, ends = _extents(boxes, cut.angle + math.pi / 2)
    beyond = cut.is_beyond(centres_of(boxes))
    top = max(starts[beyond].min(), starts[~beyond].min())
    bottom = min(ends[beyond].max(), ends[~beyond].max())
    across = np.linspace(cut.start, cut.end, _BACKGROUND_SAMPLES)[:, None] * _unit(cut.angle)
    along = np.linspace(top, bottom, _BACKGROUND_SAMPLES)[:, None, None] * _unit(cut.angle + math.pi / 2)
    x, y = np.clip(across + along, 0, np.subtract(image.shape[::-1], 1)).astype(int).transpose(2, 0, 1)
    paths = image[y, x]
    is_dark = paths < _MAX_BACKGROUND_BRIGHTNESS * paths[:, [0, -1]].min(axis=1, keepdims=True)
    # A ruled line is dark too, but it is thin.
    widths = np.sort(is_dark.mean(axis=1)) * (cut.end - cut.start)
    return bool(widths[_BACKGROUND_SAMPLES // 4] > min(min(box.length, box.height) for box in boxes))


def _is_rectangular(lines: list[Baseline], tilt: float, tolerance: float) -> bool:
    """Say whether the lines have a column, at a right angle to their direction."""
    rotation = np.column_stack([_unit(tilt), _unit(tilt + math.pi / 2)])
    cap_height = float(np.median([line.cap_height for line in lines]))
    columns = fit_column_slant(np.array([line.ends for line in lines]) @ rotation, cap_height)
    return columns.aligned_pairs >= _MIN_LINES and abs(columns.slant) < tolerance


def _have_same_rows(one: list[OcrWord], other: list[OcrWord]) -> bool:
    """Say whether most words of the shorter list are level with one of the longer, apart from a little skew."""
    fewer, more = sorted((one, other), key=len)
    steps = np.array([[(word.bottom - each.bottom) / (word.bottom - word.top) for each in more] for word in fewer])
    offsets = steps[np.arange(len(fewer)), abs(steps).argmin(axis=1)]
    skew = np.clip(np.median(offsets), -_MAX_SKEW_OFFSET, _MAX_SKEW_OFFSET)
    return bool(np.mean(abs(offsets - skew) < _ROW_TOLERANCE) > _MAX_SHARED_ROWS)


def _is_level(one: OcrWord, other: OcrWord) -> bool:
    return abs(one.bottom - other.bottom) < _ROW_TOLERANCE * (one.bottom - one.top)


def _priced_rows(words: list[OcrWord]) -> list[OcrWord]:
    """Return the amounts that have a label to their left."""
    labels = [word for word in words if _WORD.search(word.text)]
    amounts = [word for word in words if _AMOUNT.search(word.text)]
    return [one for one in amounts if any(label.right < one.left and _is_level(one, label) for label in labels)]
