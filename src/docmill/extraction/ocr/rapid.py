"""Read a page with RapidOCR: find its lines, learn which way is up, and read each line."""

import math

import numpy as np

from docmill.extraction.ocr import spelling
from docmill.extraction.ocr.engines import Engine
from docmill.extraction.ocr.networks import Networks
from docmill.extraction.ocr.page import Array, Survey, weighted_median
from docmill.extraction.ocr.strips import fit
from docmill.extraction.ocr.upright import Upright
from docmill.extraction.words import Word


class Rapid:
    def __init__(self, engine: Engine) -> None:
        self._networks = Networks(engine)

    def read(self, pixels: Array, survey: Survey) -> Upright:
        lines = self._networks.detect(pixels, min(6 / survey.letter, math.sqrt(3e6 / pixels.size)))
        if not lines:
            return Upright(pixels.shape, 0)
        long = [line if line.length >= line.height else line.turned(1) for line in lines]
        weights = np.array([line.length - line.height + 1e-3 for line in long])
        angles = np.array([line.angle for line in long])
        rough = np.angle((weights * np.exp(2j * angles)).sum()) / 2
        angle = weighted_median(np.array([line.facing(rough).angle for line in long]), weights)
        sample = sorted(lines, key=lambda one: abs(one.facing(angle).length / one.facing(angle).height - 8))[:3]

        def sure(angle: float) -> float:
            return sum(
                spelling.confidence(self._networks.recognise(s))
                for one in sample
                if (s := fit(one.facing(angle), pixels))
            )

        angle = max((angle, angle + math.pi), key=sure)
        page = Upright(pixels.shape, angle)
        for line in lines:
            line = line.facing(angle)
            strip = fit(line if line.length > 6 * line.height else line._replace(angle=angle), pixels)
            if strip and spelling.confidence(letters := self._networks.recognise(strip)) > 0.5:
                size = strip.baseline - strip.top
                x, y = page.place(np.array(strip.line.point(strip.line.length / 2, strip.baseline))).tolist()
                x -= strip.line.length / 2
                for span in spelling.words(letters, strip):
                    page.words.append(
                        Word(span.text, x + span.left, y - 1.15 * size, x + span.right, y + 0.3 * size, span.confidence)
                    )
        return page
