"""The RapidOCR backend: detect a page's lines, find its orientation, and recognize each line."""

from pathlib import Path

import numpy as np

from docmill.extraction.ocr.deskewed_page import DeskewedPage
from docmill.extraction.ocr.detector import Detector
from docmill.extraction.ocr.duplicates import without_duplicates
from docmill.extraction.ocr.engines import Engine, model_files
from docmill.extraction.ocr.ink import InkAnalysis
from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.line_crop import LineCrop, crop_line
from docmill.extraction.ocr.missed_text import find_missed_lines
from docmill.extraction.ocr.orientation import align, find_page_angle, is_rotated
from docmill.extraction.ocr.pixels import Array
from docmill.extraction.ocr.recognizer import DESCENT, RecognizedLine, Recognizer

# A detected line with a lower mean confidence is dropped.
_MIN_CONFIDENCE = 0.55
_MIN_SHORT_LINE_CONFIDENCE = 0.8  # A speck can pass for a character or two.
_MIN_WARNING_ASPECT = 5  # Dropping a shorter box gives no warning, since it is often a logo or a stain.

# A line with low confidence is tried in other directions.
_MAX_CONFIDENCE_TO_ROTATE = 0.75
_MIN_ROTATED_CONFIDENCE = 0.8
_MIN_ROTATED_CHARACTERS = 3
_MIN_ROTATED_INK_SHARE = 0.6  # Digits stacked in a column have more white between them. They count as missed text.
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


class RapidBackend:
    """OCR with PaddlePaddle's PP-OCR models, in the form in which RapidOCR ships them."""

    def __init__(self, engine: Engine) -> None:
        detector, recognizer = model_files(Path(engine.folder))
        self._detector = Detector(detector)
        self._recognizer = Recognizer(recognizer, engine.languages)

    def recognize(self, pixels: Array, ink: InkAnalysis) -> DeskewedPage:
        boxes = self._detector.detect(pixels, ink)
        return _PageRecognition(self._recognizer, pixels, ink).run(boxes)


class _PageRecognition:
    """The recognition of one page. It caches first passes, because finding the orientation reads some lines early."""

    def __init__(self, recognizer: Recognizer, pixels: Array, ink: InkAnalysis) -> None:
        self._recognizer = recognizer
        self._pixels = pixels
        self._ink = ink
        self._first_passes: dict[LineBox, RecognizedLine | None] = {}

    def run(self, boxes: list[LineBox]) -> DeskewedPage:
        page = DeskewedPage(self._pixels.shape, find_page_angle(boxes, self._first_pass_confidence))
        horizontal: list[RecognizedLine] = []
        rotated: list[RecognizedLine] = []
        illegible = 0
        for detected in boxes:
            box = align(detected, page.angle)
            line = self._recognize_line(box)
            if line and _is_legible(line):
                (rotated if is_rotated(line.crop.box, page.angle) else horizontal).append(line)
            elif box.length > _MIN_WARNING_ASPECT * box.height:
                illegible += 1
        if horizontal:
            horizontal += self._recognize_missed_text(page, horizontal, rotated)
        page.words = without_duplicates([line.words(*_origin(line.crop, page)) for line in horizontal])
        for line in rotated:
            page.append_rotated_line(line.words(0, line.crop.baseline), line.crop.box)
        if illegible:
            page.warnings.append(f"{illegible} of {len(boxes)} lines that look like print could not be read.")
        return page

    def _first_pass(self, box: LineBox) -> RecognizedLine | None:
        if box not in self._first_passes:
            crop = crop_line(box, self._pixels)
            self._first_passes[box] = self._recognizer.first_pass(crop) if crop else None
        return self._first_passes[box]

    def _first_pass_confidence(self, box: LineBox) -> float:
        line = self._first_pass(box)
        return line.confidence if line else 0.0

    def _recognize_line(self, box: LineBox) -> RecognizedLine | None:
        """Read a box in the page's direction. If that goes badly, try the other directions that its shape allows."""
        line = None if box.height > _LINE_ASPECT * box.length else self._first_pass(box)
        if line:
            line = self._recognizer.second_pass(line)
        is_tall = box.height > _TALL_ASPECT * box.length
        is_long = box.length > _LINE_ASPECT * box.height
        if (line and line.confidence > _MAX_CONFIDENCE_TO_ROTATE) or not (is_tall or is_long):
            return line
        rotations = [box.rotated(1), box.rotated(3)] if is_tall else [box.rotated(2)]
        best = self._first_pass(max(rotations, key=self._first_pass_confidence))
        if best is None or best.confidence < _MIN_ROTATED_CONFIDENCE or len(best.characters) < _MIN_ROTATED_CHARACTERS:
            return line
        if best.crop.has_ink[best.crop.left : best.crop.right].mean() < _MIN_ROTATED_INK_SHARE:
            return line
        return self._recognizer.second_pass(best)

    def _recognize_missed_text(
        self, page: DeskewedPage, horizontal: list[RecognizedLine], rotated: list[RecognizedLine]
    ) -> list[RecognizedLine]:
        baselines = np.array([_origin(line.crop, page)[1] for line in horizontal])
        cap_heights = np.array([line.crop.cap_height for line in horizontal])
        tolerances = _ROW_TOLERANCE * cap_heights
        known = [_ink_box(line.crop) for line in horizontal + rotated]
        found = []
        for box in find_missed_lines(self._ink, page, known, float(np.median(cap_heights))):
            crop = crop_line(box, self._pixels)
            if crop is None or crop.right - crop.left < _MIN_MISSED_WIDTH * crop.cap_height:
                continue
            same_baseline = abs(baselines - _origin(crop, page)[1]) < tolerances
            same_size = abs(cap_heights - crop.cap_height) < tolerances
            if not (same_baseline & same_size).any() and box.length < _MIN_ISOLATED_ASPECT * box.height:
                continue
            line = self._recognizer.first_pass(crop)
            if line.confidence > _MIN_MISSED_FIRST_CONFIDENCE:
                found.append(self._recognizer.second_pass(line))
        return [line for line in found if _is_clearly_text(line)]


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


def _ink_box(crop: LineCrop) -> LineBox:
    """Return the box of a line's ink, with room for accents and descenders."""
    margin = DESCENT * crop.cap_height
    return crop.box.part(crop.left - margin, crop.top - margin, crop.right + margin, crop.baseline + margin)


def _origin(crop: LineCrop, page: DeskewedPage) -> tuple[float, float]:
    """Return the crop's left edge and baseline on the page, as if the line were levelled about its middle."""
    middle = (crop.left + crop.right) / 2
    x, y = page.from_image(np.array(crop.box.point(middle, crop.baseline))).tolist()
    return x - middle, y
