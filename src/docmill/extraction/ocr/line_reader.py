"""Read the detected lines of one image, and decide which readings are text."""

from collections.abc import Sequence

import numpy as np

from docmill.extraction.ocr.deskewed_page import DeskewedPage
from docmill.extraction.ocr.digit_columns import is_column_of_digits
from docmill.extraction.ocr.duplicates import overlapping_pairs
from docmill.extraction.ocr.ink import InkAnalysis
from docmill.extraction.ocr.lighting import crop_without_shadow
from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.line_crop import LineCrop, crop_line
from docmill.extraction.ocr.missed_text import find_missed_lines
from docmill.extraction.ocr.pixels import Array
from docmill.extraction.ocr.recognizer import DESCENT, RecognizedLine, Recognizer

# A detected line with a lower mean confidence is dropped.
_MIN_CONFIDENCE = 0.55
_MIN_SHORT_LINE_CONFIDENCE = 0.8  # A speck can pass for a character or two.

_MAX_CONFIDENCE_TO_RELIGHT = 0.9  # A line with less is read again if a shadow falls on a part of it.

# A line with low confidence is tried in other directions.
_MAX_CONFIDENCE_TO_ROTATE = 0.75
_MIN_ROTATED_CONFIDENCE = 0.8
_MIN_ROTATED_CHARACTERS = 3
_TALL_ASPECT = 1.8  # A box this much higher than long may be vertical text.
_LINE_ASPECT = 3  # A box this elongated is a line of text along its longer side.

# Text that the detector missed needs stronger evidence.
_MIN_MISSED_WIDTH = 0.22  # In cap heights. Anything narrower is a piece of a ruled line.
_ROW_TOLERANCE = 0.3  # In cap heights, for both the baseline and the size.
_MIN_ISOLATED_ASPECT = 2.5  # Anything shorter counts only in a row with other text.
_MIN_MISSED_FIRST_CONFIDENCE = 0.3  # Below this, a second pass is wasted.
_MIN_MISSED_CONFIDENCE = 0.9
_MIN_LONE_DIGIT_CONFIDENCE = 0.8
_MIN_LONE_ZERO_CONFIDENCE = 0.2  # With no neighbours, the model divides a zero's probability with O and o.


class LineReader:
    """It caches its readings, because the steps that find a page's geometry read some lines early."""

    def __init__(self, recognizer: Recognizer, pixels: Array) -> None:
        self.pixels = pixels
        self._recognizer = recognizer
        self._first_passes: dict[LineBox, RecognizedLine | None] = {}
        self._lines: dict[LineBox, RecognizedLine | None] = {}

    def _first_pass(self, box: LineBox) -> RecognizedLine | None:
        self._run_first_pass([box])
        return self._first_passes[box]

    def _run_first_pass(self, boxes: Sequence[LineBox]) -> None:
        new = [box for box in boxes if box not in self._first_passes]
        crops = {box: crop for box in new if (crop := crop_line(box, self.pixels))}
        lines = dict(zip(crops, self._recognizer.first_pass(list(crops.values())), strict=True))
        for box in new:
            line = lines.get(box)
            confidence = line.confidence if line else 0.0
            if confidence < _MAX_CONFIDENCE_TO_RELIGHT and (crop := crop_without_shadow(box, self.pixels)):
                [relit] = self._recognizer.first_pass([crop])
                line = relit if relit.confidence > confidence else line
            self._first_passes[box] = line

    def confidence_of(self, box: LineBox) -> float:
        line = self._first_pass(box)
        return line.confidence if line else 0.0

    def confidence_in(self, crop: LineCrop) -> float:
        return self._recognizer.first_pass([crop])[0].confidence

    def text_of(self, box: LineBox) -> str:
        line = self._first_pass(box)
        return "".join(character.text for character in line.characters) if line else ""

    def read(self, boxes: Sequence[LineBox]) -> dict[LineBox, RecognizedLine]:
        """Return the lines of the boxes that are legible in some direction. Many boxes at once cost less."""
        new = [box for box in boxes if box not in self._lines]
        lengthwise = [box for box in new if box.height <= _LINE_ASPECT * box.length]
        self._run_first_pass(lengthwise)
        first = {box: line for box in lengthwise if (line := self._first_passes[box])}
        second = dict(zip(first, self._recognizer.second_pass(list(first.values())), strict=True))
        for box in new:
            line = self._in_best_direction(box, second.get(box))
            self._lines[box] = line if line and _is_legible(line) else None
        return {box: line for box in boxes if (line := self._lines[box])}

    def _in_best_direction(self, box: LineBox, line: RecognizedLine | None) -> RecognizedLine | None:
        """`line` was read in the page's direction. If that went badly, try the others that the box's shape allows."""
        is_tall = box.height > _TALL_ASPECT * box.length
        is_long = box.length > _LINE_ASPECT * box.height
        if (line and line.confidence > _MAX_CONFIDENCE_TO_ROTATE) or not (is_tall or is_long):
            return line
        rotations = [box.rotated(1), box.rotated(3)] if is_tall else [box.rotated(2)]
        best = self._first_pass(max(rotations, key=self.confidence_of))
        if best is None or best.confidence < _MIN_ROTATED_CONFIDENCE or len(best.characters) < _MIN_ROTATED_CHARACTERS:
            return line
        return line if is_column_of_digits(best) else self._recognizer.second_pass([best])[0]

    def join_overlapping(self, lines: list[RecognizedLine], page: DeskewedPage) -> list[RecognizedLine]:
        """Read as one any two lines that share ink. Each has a part of the letter at which the detector split them."""
        joined = list(lines)
        for first, second in overlapping_pairs(np.array([_ink_extent(line.crop, page) for line in lines])):
            if joined[first] is not lines[first] or joined[second] is not lines[second]:
                continue
            corners = page.from_image(np.vstack([_ink_box(lines[index].crop).corners() for index in (first, second)]))
            x, y = page.to_image((corners.min(axis=0) + corners.max(axis=0)) / 2).tolist()
            length, height = np.ptp(corners, axis=0).tolist()
            box = LineBox(x, y, length, height, page.angle)
            whole = self.read([box]).get(box)
            if whole and whole.confidence >= min(lines[first].confidence, lines[second].confidence):
                joined[first] = whole
                joined[second] = whole
        return list({id(line): line for line in joined}.values())

    def read_missed_text(
        self, ink: InkAnalysis, page: DeskewedPage, horizontal: list[RecognizedLine], rotated: list[RecognizedLine]
    ) -> list[RecognizedLine]:
        """Return the text in the ink that none of the lines covers."""
        baselines = np.array([crop_origin(line.crop, page)[1] for line in horizontal])
        cap_heights = np.array([line.crop.cap_height for line in horizontal])
        tolerances = _ROW_TOLERANCE * cap_heights
        known = [_ink_box(line.crop) for line in horizontal + rotated]
        crops = []
        for box in find_missed_lines(ink, page, known, float(np.median(cap_heights))):
            crop = crop_line(box, self.pixels)
            if crop is None or crop.right - crop.left < _MIN_MISSED_WIDTH * crop.cap_height:
                continue
            same_baseline = abs(baselines - crop_origin(crop, page)[1]) < tolerances
            same_size = abs(cap_heights - crop.cap_height) < tolerances
            if not (same_baseline & same_size).any() and box.length < _MIN_ISOLATED_ASPECT * box.height:
                continue
            crops.append(crop)
        found = [line for line in self._recognizer.first_pass(crops) if line.confidence > _MIN_MISSED_FIRST_CONFIDENCE]
        return [line for line in self._recognizer.second_pass(found) if _is_clearly_text(line)]


def _is_legible(line: RecognizedLine) -> bool:
    return line.confidence > (_MIN_CONFIDENCE if len(line.characters) > 2 else _MIN_SHORT_LINE_CONFIDENCE)


def _is_clearly_text(line: RecognizedLine) -> bool:
    """Say whether a line is clear enough to keep although the detector saw nothing there."""
    if len(line.characters) == 1:
        [only] = line.characters
        if only.text in "0Oo":
            return only.digit_confidence > _MIN_LONE_ZERO_CONFIDENCE
        if only.digit_confidence > _MIN_LONE_DIGIT_CONFIDENCE:
            return True
    has_content = any(character.text.isalnum() or character.text in "€£$" for character in line.characters)
    return has_content and line.confidence > _MIN_MISSED_CONFIDENCE


def _ink_extent(crop: LineCrop, page: DeskewedPage) -> tuple[float, float, float, float]:
    """Return the left, right, baseline and cap height of a line's ink on the page."""
    x, baseline = crop_origin(crop, page)
    return x + crop.left, x + crop.right, baseline, crop.cap_height


def _ink_box(crop: LineCrop) -> LineBox:
    """Return the box of a line's ink, with room for accents and descenders."""
    margin = DESCENT * crop.cap_height
    return crop.box.part(crop.left - margin, crop.top - margin, crop.right + margin, crop.baseline + margin)


def crop_origin(crop: LineCrop, page: DeskewedPage) -> tuple[float, float]:
    """Return the crop's left edge and baseline on the page, as if the line were levelled about its middle."""
    middle = (crop.left + crop.right) / 2
    x, y = page.from_image(np.array(crop.box.point(middle, crop.baseline))).tolist()
    return x - middle, y
