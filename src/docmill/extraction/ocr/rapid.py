"""Read a page with RapidOCR: find its lines, learn which way is up, and read each line."""

import math
from typing import NamedTuple

import numpy as np

from docmill.extraction.ocr import leftovers, lookalikes, spelling
from docmill.extraction.ocr.engines import Engine
from docmill.extraction.ocr.lines import Line
from docmill.extraction.ocr.networks import Networks
from docmill.extraction.ocr.page import Array, InkAnalysis, weighted_quantile
from docmill.extraction.ocr.proofreading import glance, proofread
from docmill.extraction.ocr.spelling import Letter
from docmill.extraction.ocr.strips import Strip, fit
from docmill.extraction.ocr.upright import Upright
from docmill.extraction.words import Word

_LETTER_PIXELS = 5.0  # the size at which the detector is shown the page's small print
_SURE = 0.9
_LEGIBLE = 0.55
_LEGIBLE_ALONE = 0.8  # a speck can pass for a letter or two
_ASKEW = math.radians(12)
_ASCENT, _DESCENT = 1.15, 0.3  # a font's box, in heights of its capitals


class _Text(NamedTuple):
    strip: Strip
    letters: list[Letter]

    @property
    def confidence(self) -> float:
        return spelling.confidence(self.letters)

    @property
    def legible(self) -> bool:
        return self.confidence > (_LEGIBLE if len(self.letters) > 2 else _LEGIBLE_ALONE)

    @property
    def plain(self) -> bool:
        """Clear enough to be believed though the detector saw nothing there."""
        if len(self.letters) == 1 and (self.letters[0].digit[1] > 0.8 or self.letters[0].text in "0Oo"):
            return self.letters[0].digit[1] > 0.2
        return self.confidence > _SURE and any(letter.text.isalnum() or letter.text in "€£$" for letter in self.letters)

    @property
    def ink(self) -> Line:
        strip, room = self.strip, _DESCENT * self.strip.size
        return strip.line.part(strip.left - room, strip.top - room, strip.right + room, strip.baseline + room)


class Rapid:
    def __init__(self, engine: Engine) -> None:
        self._networks = Networks(engine)

    def read(self, pixels: Array, survey: InkAnalysis) -> Upright:
        lines = self._networks.detect(pixels, _detection_scale(pixels, survey))
        return _Page(self._networks, pixels).read(lines, survey) if lines else Upright(pixels.shape, 0)


class _Page:
    def __init__(self, networks: Networks, pixels: Array) -> None:
        self._networks = networks
        self._pixels = pixels
        self._glances: dict[Line, _Text | None] = {}

    def read(self, lines: list[Line], survey: InkAnalysis) -> Upright:
        page = Upright(self._pixels.shape, self._way_up(lines))
        level: list[_Text] = []
        turned: list[_Text] = []
        illegible = 0
        for found in lines:
            line = _aligned(found, page.angle)
            text = self._read_line(line)
            if text and text.legible:
                (turned if _angle_between(text.strip.line.angle, page.angle) > _ASKEW else level).append(text)
            else:
                illegible += line.length > 5 * line.height
        if level:
            level += self._leftovers(survey, page, level, turned)
        page.words = _without_doubles([_words(text, page) for text in level])
        for text in turned:
            page.set_aside(_words(text, None), text.strip.line)
        if illegible:
            page.warnings.append(f"{illegible} of {len(lines)} lines that look like print could not be read.")
        return page

    def _glance(self, line: Line) -> _Text | None:
        if line not in self._glances:
            strip = fit(line, self._pixels)
            self._glances[line] = _Text(strip, glance(self._networks, strip)) if strip else None
        return self._glances[line]

    def _proofread(self, text: _Text) -> _Text:
        return text._replace(letters=proofread(self._networks, text.strip, text.letters))

    def _way_up(self, lines: list[Line]) -> float:
        """The lines' shapes give their direction up to a half turn, and the recogniser's confidence settles that."""
        lengthwise = [line if line.length >= line.height else line.turned(1) for line in lines]
        weights = np.array([max(line.length - 1.5 * line.height, 0) for line in lengthwise])
        if not weights.any():
            return 0.0
        upright = np.array([abs(math.cos(line.angle)) > 0.7 for line in lengthwise])
        # Columns of single digits are long upright shapes too, so a page is only taken as sideways on trial.
        axes = [0.0] if weights[upright].sum() > 2 * weights[~upright].sum() else [0.0, math.pi / 2]
        best, best_score = 0.0, 0.5
        for axis in axes:
            chosen = (upright == (axis == 0)) & (weights > 0)
            if not chosen.any():
                continue
            along = [line for line, taken in zip(lines, chosen, strict=True) if taken]
            angle = weighted_quantile(np.array([line.facing(axis).angle for line in along]), weights[chosen], 0.5)
            # Long enough to hold words, which unlike 0, 6, 8 and 9 do not read well upside down.
            along.sort(key=lambda line: abs(max(line[2:4]) / min(line[2:4]) - 9))
            share = float(weights[chosen].sum() / weights.sum())
            for way in (angle, angle + math.pi):
                texts = [self._glance(_aligned(line, way)) for line in along[:5]]
                sure = sum(text.confidence for text in texts if text) / len(texts)
                if (score := sure + 0.3 * (share - 0.5) + 0.03 * math.cos(way)) > best_score:
                    best, best_score = way, score
                if sure > 0.96:
                    break
        return best

    def _read_line(self, line: Line) -> _Text | None:
        tall = line.height > 1.8 * line.length
        first = None if line.height > 3 * line.length else self._glance(line)
        text = first and self._proofread(first)
        if (text and text.confidence > 0.75) or not (tall or line.length > 3 * line.height):
            return text
        others = [other for quarters in ((1, 3) if tall else (2,)) if (other := self._glance(line.turned(quarters)))]
        other = max(others, key=lambda other: other.confidence, default=None)
        if other is None or other.confidence < 0.8 or len(other.letters) < 3:
            return text
        # Digits stacked in a column have much white between them. They are found one by one, as leftovers.
        if other.strip.inked[other.strip.left : other.strip.right].mean() < 0.6:
            return text
        return self._proofread(other)

    def _leftovers(self, survey: InkAnalysis, page: Upright, level: list[_Text], turned: list[_Text]) -> list[_Text]:
        size = float(np.median([text.strip.size for text in level]))
        baselines = np.array([_origin(text.strip, page)[1] for text in level])
        sizes = np.array([text.strip.size for text in level])
        found = []
        for line in leftovers.find(survey, page, [text.ink for text in level + turned], size):
            if (strip := fit(line, self._pixels)) is None or strip.right - strip.left < 0.22 * strip.size:  # a rule
                continue
            # A short mark counts only as part of a row: on the baseline of other print, and of its size.
            in_row = (abs(baselines - _origin(strip, page)[1]) < 0.3 * sizes) & (abs(sizes - strip.size) < 0.3 * sizes)
            if not in_row.any() and line.length < 2.5 * line.height:
                continue
            text = _Text(strip, glance(self._networks, strip))
            if text.confidence > 0.3 and (text := self._proofread(text)).plain:
                found.append(text)
        return found


def _detection_scale(pixels: Array, survey: InkAnalysis) -> float:
    """The detector's cost is the area that it is shown. Dust looks like tiny print, but there is less of it."""
    affordable = min(max(1_000_000, 500 * len(survey.marks)), 12_000_000)
    return min(_LETTER_PIXELS / survey.small_letter, math.sqrt(affordable / pixels.size))


def _aligned(line: Line, angle: float) -> Line:
    """A short line's own angle says little, unless it is far from the page's."""
    line = line.facing(angle)
    askew = _angle_between(line.angle, angle) > _ASKEW and max(line[2:4]) > 2.5 * min(line[2:4])
    return line if askew or line.length > 6 * line.height else line._replace(angle=angle)


def _angle_between(one: float, other: float) -> float:
    return abs(math.remainder(one - other, math.tau))


def _origin(strip: Strip, page: Upright) -> tuple[float, float]:
    """Where on the page the strip's baseline starts, were it level about its middle."""
    middle = (strip.left + strip.right) / 2
    x, y = page.place(np.array(strip.line.point(middle, strip.baseline))).tolist()
    return x - middle, y


def _words(text: _Text, page: Upright | None) -> list[Word]:
    """On the page or, with no page, on the strip."""
    strip = text.strip
    x, y = _origin(strip, page) if page else (0, strip.baseline)
    top, bottom = y - _ASCENT * strip.size, y + _DESCENT * strip.size
    spans = spelling.with_narrow_spaces(lookalikes.resolved(spelling.words(text.letters, strip)), strip.size)
    return [
        Word(span.text, x + span.left, top, x + span.right, bottom, spelling.confidence(span.letters)) for span in spans
    ]


def _without_doubles(lines: list[list[Word]]) -> list[Word]:
    """Where two rectangles overlap, both read the same ink. The wider word stays."""
    line_of = {word: number for number, line in enumerate(lines) for word in line}
    words = sorted(line_of, key=lambda word: word.top)
    if not words:
        return []
    left, top, right, bottom = np.array([word[1:5] for word in words]).T
    keep = np.ones(len(words), bool)
    for index, word in enumerate(words):
        height = word.bottom - word.top
        near = slice(*np.searchsorted(top, (word.top - 0.4 * height, word.top + 0.4 * height)))
        shared = np.minimum(right[near], word.right) - np.maximum(left[near], word.left)
        width = word.right - word.left
        same = (shared > 0.6 * width) & (right[near] - left[near] >= width) & (bottom[near] - top[near] < 2 * height)
        keep[index] = np.count_nonzero(same & keep[near]) < 2
        if len(word.text) == 1:  # a letter that was cut in two is read on both sides
            touching = (other for other, overlap in zip(words[near], shared, strict=True) if overlap > -0.05 * height)
            keep[index] &= not any(
                line_of[other] != line_of[word] and other.text[0 if other.left > word.left else -1] == word.text
                for other in touching
                if len(other.text) > 1
            )
    return [word for word, kept in zip(words, keep, strict=True) if kept]
