"""Find the lines that show through from the other side of the paper. They are faint, and read better in a mirror."""

from collections.abc import Callable

import numpy as np

from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.line_crop import LineCrop, crop_line
from docmill.extraction.ocr.pixels import Array

_MAX_CONTRAST = 0.4  # Ink that takes away a greater share of the paper's brightness is on this side.
_MIN_SAMPLE_ASPECT = 3  # A shorter line may well look the same in a mirror.
_SAMPLE_LINES = 3
# These are the recognizer's mean confidence in a line.
_CLEAR = 0.95  # A faint page whose lines all reach this is only faded, and no line is tried in a mirror.
_LEGIBLE = 0.85
_MIN_LEAD = 0.03


def find_show_through(
    boxes: list[LineBox],
    image: Array,
    confidence_of: Callable[[LineBox], float],
    confidence_in: Callable[[LineCrop], float],
) -> list[LineBox]:
    """The boxes must face the page's direction. The two functions read a box of the image, and any crop."""

    def plain(box: LineBox) -> float:
        if confidence_of(box) > _CLEAR:
            return confidence_of(box)
        return max(map(confidence_of, _both_ways(box)))

    def mirrored(box: LineBox) -> float:
        crops = [_mirrored_crop(each, image) for each in _both_ways(box)]
        return max((confidence_in(crop) for crop in crops if crop), default=0.0)

    faint = [box for box in boxes if is_faint(box, image)]
    unclear = [box for box in faint if box.elongation > _MIN_SAMPLE_ASPECT and confidence_of(box) < _CLEAR]
    sample = sorted(unclear, key=lambda box: -box.elongation)[:_SAMPLE_LINES]
    if not any(mirrored(box) > max(plain(box) + _MIN_LEAD, _LEGIBLE) for box in sample):
        return []
    # Pale print on this side is kept if a long line of it proves that there is some.
    kept = [box for box in faint if plain(box) > _LEGIBLE and plain(box) > mirrored(box) + _MIN_LEAD]
    if not any(box.elongation > _MIN_SAMPLE_ASPECT and plain(box) > _CLEAR for box in kept):
        return faint
    return [box for box in faint if box not in kept]


def is_faint(box: LineBox, image: Array) -> bool:
    """Judge by a square in the middle of the box, and by the whole box only if that square is faint."""
    reach = min(box.length, box.height) / 2
    rows = slice(max(round(box.y - reach), 0), round(box.y + reach) + 1)
    columns = slice(max(round(box.x - reach), 0), round(box.x + reach) + 1)
    return _has_low_contrast(image[rows, columns]) and _has_low_contrast(box.crop(image))


def _has_low_contrast(pixels: Array) -> bool:
    return not pixels.size or bool(pixels.min() > (1 - _MAX_CONTRAST) * pixels.max())


def _both_ways(box: LineBox) -> tuple[LineBox, LineBox]:
    lengthwise = box if box.length >= box.height else box.rotated(1)
    return lengthwise, lengthwise.rotated(2)


def _mirrored_crop(box: LineBox, image: Array) -> LineCrop | None:
    around = box.surroundings()
    mirror = np.ascontiguousarray(around.crop(image)[:, ::-1])
    return crop_line(box.centred_in(around), mirror)
