"""The RapidOCR backend: detect a page's lines, work out how the paper lies, and recognize each line."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from docmill.extraction.ocr import separation
from docmill.extraction.ocr.baselines import Baseline, looks_flat, measure_baselines
from docmill.extraction.ocr.decimal_marks import ends_in_amount
from docmill.extraction.ocr.deskewed_page import DeskewedPage
from docmill.extraction.ocr.detector import Detector
from docmill.extraction.ocr.dewarping import DewarpedImage
from docmill.extraction.ocr.digit_columns import without_stacked_digits
from docmill.extraction.ocr.duplicates import without_duplicates
from docmill.extraction.ocr.engines import Engine
from docmill.extraction.ocr.ink import InkAnalysis
from docmill.extraction.ocr.large_sheets import text_areas
from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.line_reader import LineReader, crop_origin
from docmill.extraction.ocr.model_files import model_files
from docmill.extraction.ocr.orientation import align, find_page_angle, is_horizontal, is_rotated
from docmill.extraction.ocr.page_context import apply_page_context
from docmill.extraction.ocr.pixels import Array
from docmill.extraction.ocr.recognizer import RecognizedLine, Recognizer
from docmill.extraction.ocr.separation import Cut, centres_of, part_numbers
from docmill.extraction.ocr.show_through import find_show_through, is_faint
from docmill.extraction.ocr.surface import Surface, fit_surface

_MIN_WARNING_ASPECT = 5  # Dropping a shorter box gives no warning, since it is often a logo or a stain.
_MIN_ROTATED_AMOUNTS = 3  # Fewer are a stamp or a note in the margin, and need no warning.
_MIN_DEWARPING_BEND = 1.0  # In cap heights. With less, the lines are read well as they are, and only the words move.
_MIN_DEWARPED_LINES = 0.5  # If dewarping leaves a smaller share of the lines, the surface was wrong.

# These decide whether to look for a receipt that lies in another direction.
_MIN_ROTATED_LINES = 2
_MAX_UPSIDE_DOWN_CONFIDENCE = 0.92
_MIN_SAMPLE_CHARACTERS = 4
_UPSIDE_DOWN_SAMPLES = 2
_UPSIDE_DOWN_NEIGHBOURS = 4

_DOUBTFUL_ROWS = "The paper is curled or creased, and some amounts may stand on the wrong row. Check them in the image."
_ROTATED_AMOUNTS = "Some amounts run in another direction than the page, and are listed below it without their labels."
_SHOW_THROUGH = "Faint mirrored text, which shows through from the other side of the paper, was left out."


class _Region(NamedTuple):
    """An image, or one of several receipts in it."""

    reader: LineReader
    boxes: list[LineBox]
    ink: InkAnalysis
    contains: Callable[[Array], Array] = lambda points: np.ones(len(points), bool)
    is_dewarped: bool = False
    has_show_through: bool = False

    def part(self, cuts: list[Cut], number: int) -> "_Region":
        """Return one of the parts that the cuts divide this region into."""

        def contains(points: Array) -> Array:
            inside: Array = self.contains(points) & (part_numbers(cuts, points) == number)
            return inside

        return self.within(contains)

    def within(self, contains: Callable[[Array], Array]) -> "_Region":
        boxes = list(compress(self.boxes, contains(centres_of(self.boxes))))
        return self._replace(boxes=boxes, ink=self.ink.select(contains(self.ink.centres)), contains=contains)


class RapidBackend:
    """OCR with PaddlePaddle's PP-OCR models. `model_files` says where they come from."""

    def __init__(self, engine: Engine) -> None:
        detector, recognizer = model_files(Path(engine.folder))
        self._detector = Detector(detector)
        self._recognizer = Recognizer(recognizer, engine.languages)

    def recognize(self, pixels: Array, ink: InkAnalysis) -> DeskewedPage:
        region = self._detect(pixels, ink)
        angle = find_page_angle(region.boxes, region.reader.confidence_of)
        if not is_horizontal(angle):
            # The detector expects horizontal lines. On a sideways page, it joins the short cells of a column.
            region = region._replace(boxes=self._detect_turned(pixels, angle))
        return self._read(region)

    def _detect_turned(self, pixels: Array, angle: float) -> list[LineBox]:
        """Detect the lines of a sideways page in an upright copy, and return their boxes on the page itself."""
        height, width = pixels.shape
        runs_down = math.sin(angle) > 0
        upright = cv2.rotate(pixels, cv2.ROTATE_90_COUNTERCLOCKWISE if runs_down else cv2.ROTATE_90_CLOCKWISE)
        boxes = []
        for box in self._detect(upright, InkAnalysis(upright)).boxes:
            x, y = (width - box.y, box.x) if runs_down else (box.y, height - box.x)
            boxes.append(box._replace(x=x, y=y, angle=box.angle + math.pi / 2).facing(0))
        return boxes

    def _detect(self, pixels: Array, ink: InkAnalysis) -> _Region:
        boxes = []
        for area in text_areas(pixels, ink):
            found = self._detector.detect(area.pixels, area.ink)
            boxes += [box._replace(x=box.x + area.left, y=box.y + area.top) for box in found]
        return _Region(LineReader(self._recognizer, pixels), boxes, ink)

    def _read(self, region: _Region) -> DeskewedPage:
        """Each costly step comes after a cheap test, so that a flat scan of one paper pays for none of them."""
        reader = region.reader
        page = DeskewedPage(reader.pixels.shape, find_page_angle(region.boxes, reader.confidence_of))
        boxes = [align(box, page.angle) for box in region.boxes]
        if mirrored := set(find_show_through(boxes, reader.pixels, reader.confidence_of, reader.confidence_in)):
            kept = [detected for detected, box in zip(region.boxes, boxes, strict=True) if box not in mirrored]
            page = self._read(region._replace(boxes=kept, has_show_through=True))
            page.warn(_SHOW_THROUGH)
            return page

        def text_of(box: LineBox) -> str:
            return reader.text_of(align(box, page.angle))

        if cuts := separation.cut_at_background(region.boxes, page.angle, reader.pixels, text_of):
            return self._read_parts(region, cuts, page)
        surface = None
        if not region.is_dewarped and not looks_flat(region.boxes, reader.pixels, page):
            baselines = measure_baselines(region.boxes, reader.pixels, page)
            if cuts := separation.cut_by_tilt(region.boxes, page.angle, baselines, text_of):
                return self._read_parts(region, cuts, page)
            surface = fit_surface(baselines)
            if surface and surface.has_doubtful_rows:
                page.warn(_DOUBTFUL_ROWS)
            if surface and self._read_dewarped(region, page, surface, baselines):
                return page

        legible = reader.read(boxes)
        if cuts := _cut_by_direction(region, legible, page.angle):
            return self._read_parts(region, cuts, page)
        _place_lines(region, list(legible.values()), page, surface)
        if cuts := separation.cut_by_rows(region.boxes, page):
            return self._read_parts(region, cuts, page)
        illegible = [box for box in boxes if box not in legible]
        page.unread = [box.corners() for box in illegible if box.length > _MIN_WARNING_ASPECT * box.height]
        page.detected_lines = len(boxes)
        return page

    def _read_parts(self, region: _Region, cuts: list[Cut], whole: DeskewedPage) -> DeskewedPage:
        """Read each part in its own direction, and put the parts below each other."""
        page = DeskewedPage(region.reader.pixels.shape, whole.angle)
        for number in range(len(cuts) + 1):
            page.append_page(self._read(region.part(cuts, number)))
        return page

    def _read_dewarped(self, region: _Region, page: DeskewedPage, surface: Surface, baselines: list[Baseline]) -> bool:
        """If the page is bent enough, fill it with the words of a dewarped copy. Say whether that was done."""
        if surface.bend < _MIN_DEWARPING_BEND:
            return False
        dewarped = DewarpedImage(page, surface, baselines, region.boxes)
        pixels = dewarped.render(region.reader.pixels, dark_on_light=region.ink.dark_on_light)
        ink = InkAnalysis(pixels)
        if not ink.letter_size:
            return False
        height, width = region.reader.pixels.shape

        def contains(points: Array) -> Array:
            originals = dewarped.to_image(points)
            inside: Array = region.contains(originals) & ((originals >= 0) & (originals < (width, height))).all(axis=1)
            return inside

        flat = self._detect(pixels, ink)._replace(is_dewarped=True).within(contains)
        if len(flat.boxes) < _MIN_DEWARPED_LINES * len(baselines):
            return False
        page.append_page(self._read(flat), dewarped.to_image)
        return True


def _cut_by_direction(region: _Region, lines: dict[LineBox, RecognizedLine], angle: float) -> list[Cut]:
    """If some lines read better in another direction, look for a part of the page that lies that way."""
    reader = region.reader
    other_angle = _other_direction(reader, lines, angle)
    if other_angle is None:
        return []
    pairs = {box: (align(box, other_angle), align(box, angle)) for box in region.boxes}
    leads = np.array([separation.lead(*map(reader.confidence_of, pairs[box])) for box in region.boxes])
    return separation.cut_by_direction(
        region.boxes, angle, leads, lambda box: reader.text_of(max(pairs[box], key=reader.confidence_of))
    )


def _other_direction(reader: LineReader, lines: dict[LineBox, RecognizedLine], angle: float) -> float | None:
    """Return the direction of several rotated lines. Failing that, try the most doubtful lines upside down."""
    turns = Counter(round((line.crop.box.angle - angle) / (math.pi / 2)) % 4 for line in lines.values())
    most = max((1, 2, 3), key=lambda quarter_turns: turns[quarter_turns])
    if turns[most] >= _MIN_ROTATED_LINES:
        return angle + most * math.pi / 2
    long_enough = [box for box, line in lines.items() if len(line.characters) >= _MIN_SAMPLE_CHARACTERS]
    doubtful = [box for box in long_enough if lines[box].confidence < _MAX_UPSIDE_DOWN_CONFIDENCE]

    def is_upside_down(box: LineBox) -> bool:
        return separation.lead(reader.confidence_of(box.rotated(2)), lines[box].confidence) > separation.CLEAR_LEAD

    for box in filter(is_upside_down, sorted(doubtful, key=lambda box: lines[box].confidence)[:_UPSIDE_DOWN_SAMPLES]):
        # One worn line can read better upside down by chance, and reading the whole page that way doubles its cost.
        distances = {other: math.dist(other[:2], box[:2]) for other in long_enough if other != box}
        if any(map(is_upside_down, sorted(distances, key=distances.__getitem__)[:_UPSIDE_DOWN_NEIGHBOURS])):
            return angle + math.pi
    return None


def _place_lines(region: _Region, lines: list[RecognizedLine], page: DeskewedPage, surface: Surface | None) -> None:
    """Put the words of the lines on the page, and those that the detector missed."""
    horizontal = [line for line in lines if not is_rotated(line.crop.box, page.angle)]
    rotated = [line for line in lines if is_rotated(line.crop.box, page.angle)]
    if horizontal:
        horizontal = region.reader.join_overlapping(without_stacked_digits(horizontal), page)
        missed = region.reader.read_missed_text(region.ink, page, horizontal, rotated)
        if region.has_show_through:
            missed = [line for line in missed if not is_faint(line.crop.box, region.reader.pixels)]
        horizontal += missed
    placed = []
    origins = [crop_origin(line.crop, page) for line in horizontal]
    ends = [(x + line.crop.right, y) for line, (x, y) in zip(horizontal, origins, strict=True)]
    for line, (x, baseline) in zip(apply_page_context(horizontal, ends), origins, strict=True):
        crop = line.crop
        y = baseline
        if surface:
            y = float(surface.to_level(np.array([(x + (crop.left + crop.right) / 2, y)]))[0, 1])
        placed.append(page.place(line.words(0, crop.baseline), crop.box, x, y - crop.baseline))
    page.words = without_duplicates(placed)
    if sum(ends_in_amount(line.characters) for line in rotated) >= _MIN_ROTATED_AMOUNTS:
        page.warn(_ROTATED_AMOUNTS)
    for line in rotated:
        page.append_rotated_line(line.words(0, line.crop.baseline), line.crop.box)
