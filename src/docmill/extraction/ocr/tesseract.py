"""Read a page with Tesseract, after the cleaning and turning that it does not do for itself."""

import math
import unicodedata

import cv2
import numpy as np
from tesserocr import PSM, RIL, PyTessBaseAPI, iterate_level

from docmill.core.errors import ConfigError
from docmill.extraction.ocr.engines import Engine
from docmill.extraction.ocr.page import Array, InkAnalysis, background, resize
from docmill.extraction.ocr.upright import Upright
from docmill.extraction.words import Word

_LETTER_PIXELS = 14, 30  # a page whose letters are outside this range is scaled into it
_MOST_PIXELS = 40_000_000
_SURE = 0.75
_NOISE = 0.3


class Tesseract:
    def __init__(self, engine: Engine) -> None:
        # The first language wins a tie, and English would so read "på" as "pa".
        language = "+".join(sorted(engine.languages, key="eng".__eq__))
        damaged = f"Tesseract cannot load its data for {language} from {engine.folder}. Install that data again."
        try:
            self._api = PyTessBaseAPI(path=engine.folder, lang=language, variables={"debug_file": "/dev/null"})
        except RuntimeError as error:
            raise ConfigError(damaged) from error
        # With one language that loads, Tesseract would go on without the others.
        if not set(engine.languages) <= set(self._api.GetLoadedLanguages()):
            raise ConfigError(damaged)

    def read(self, pixels: Array, survey: InkAnalysis) -> Upright:
        scale = min(max(survey.letter, _LETTER_PIXELS[0]), _LETTER_PIXELS[1]) / survey.letter
        scale = min(scale, math.sqrt(_MOST_PIXELS / pixels.size), 22_000 / max(pixels.shape))
        clean = _whiten(resize(pixels, pixels.shape[1] * scale, pixels.shape[0] * scale), survey)
        first = _direction(survey)
        readings = []
        for quarters in (0, 2, 1, 3):
            angle = first + quarters * math.pi / 2
            level = _without_rules(Upright(clean.shape, angle).draw(clean), survey.letter * scale)
            words = self._words(level, PSM.AUTO, scale) or self._words(level, PSM.SINGLE_BLOCK, scale)
            readings.append((_confidence(words), angle, words))
            if _confidence(words) > _SURE or (quarters == 2 and max(readings)[0] > min(readings)[0] + 0.15):
                break
        confidence, angle, words = max(readings)
        page = Upright(pixels.shape, angle if confidence > _NOISE else 0)
        page.words = words if confidence > _NOISE else []
        return page

    def _words(self, pixels: Array, mode: int, scale: float) -> list[Word]:
        height, width = pixels.shape
        self._api.SetPageSegMode(mode)
        self._api.SetImageBytes(pixels.tobytes(), width, height, 1, width)
        self._api.SetSourceResolution(300)
        self._api.Recognize()
        words = []
        for found in iterate_level(self._api.GetIterator(), RIL.WORD):
            if found is None or found.Empty(RIL.WORD) or not (text := "".join(found.GetUTF8Text(RIL.WORD).split())):
                continue
            left, _, right, _ = found.BoundingBox(RIL.WORD)
            _, top, _, bottom = found.BoundingBox(RIL.TEXTLINE)
            box = left / scale, top / scale, right / scale, bottom / scale
            words.append(Word(unicodedata.normalize("NFC", text), *box, found.Confidence(RIL.WORD) / 100))
        self._api.Clear()
        return words


def _confidence(words: list[Word]) -> float:
    return sum(word.confidence * len(word.text) for word in words) / max(sum(len(word.text) for word in words), 1)


def _whiten(pixels: Array, survey: InkAnalysis) -> Array:
    """Black on white, with no shadows."""
    if not survey.dark_on_light:
        pixels = 255 - pixels
    return cv2.divide(pixels, np.maximum(background(pixels), 1), scale=255)


def _direction(survey: InkAnalysis) -> float:
    """The direction of the lines, up to a half turn: the one across which the letters bunch most tightly."""
    sizes = survey.marks[:, 2:]
    letters = survey.marks[(sizes.max(axis=1) > 0.7 * survey.letter) & (sizes.min(axis=1) < 3 * survey.letter)]
    if len(letters) < 20:
        return 0.0
    x, y = (letters[:, :2] + letters[:, 2:] / 2).T

    def bunching(degrees: float) -> float:
        across = (y * math.cos(math.radians(degrees)) - x * math.sin(math.radians(degrees))) * 4 / survey.letter
        rows = np.convolve(np.bincount((across - across.min()).astype(int)), [1, 2, 3, 2, 1])
        return float(np.square(rows[6:] - rows[:-6]).sum())

    rough = max(np.arange(-45, 135, 0.5), key=bunching)
    return math.radians(max(rough + np.linspace(-0.5, 0.5, 21), key=bunching))


def _without_rules(pixels: Array, letter: float) -> Array:
    """Tesseract skips the cells of a ruled table, or reads its lines as letters."""
    ink = (pixels < 170).astype(np.uint8)
    length = round(7 * letter) | 1
    thick = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((round(letter / 2) | 1,) * 2, np.uint8))
    panels = cv2.dilate(thick, np.ones((round(3 * letter) | 1,) * 2, np.uint8))
    for shape in ((1, length), (length, 1)):
        rules = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(shape, np.uint8))
        pixels[cv2.dilate(rules, np.ones((3, 3), np.uint8)) > panels] = 255
    return pixels
