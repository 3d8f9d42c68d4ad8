"""The Tesseract backend. It first evens out shadows, deskews and erases ruled lines, which Tesseract does not do."""

import math
import unicodedata

import cv2
import numpy as np
from tesserocr import PSM, RIL, PyTessBaseAPI, iterate_level

from docmill.core.errors import ConfigError
from docmill.extraction.ocr.deskewed_page import DeskewedPage
from docmill.extraction.ocr.engines import Engine
from docmill.extraction.ocr.ink import InkAnalysis
from docmill.extraction.ocr.pixels import Array, estimate_background, kernel, resize
from docmill.extraction.ocr.result import OcrWord, text_confidence

# Tesseract is best on letters of about this many pixels, as at 300 dpi, so the page is scaled into the range.
_MIN_LETTER_SIZE = 14
_MAX_LETTER_SIZE = 30
_DPI = 300
_MAX_PIXELS = 40_000_000  # This bounds the memory.
_MAX_SIDE = 22_000  # Rotated by 45 degrees, the page must stay within Tesseract's limit of 32,767.

_CONCLUSIVE_CONFIDENCE = 0.75  # No other orientation is tried after one that reaches this.
_CONCLUSIVE_LEAD = 0.15  # Nor is the page tried sideways if one way up is this much better than the other.
_MIN_CONFIDENCE = 0.3  # Below this, the words are noise.

# The skew is measured on components of about a letter's size. These are in letter sizes.
_MIN_COMPONENT_SIZE = 0.7
_MAX_COMPONENT_SIZE = 3
_MIN_SKEW_LETTERS = 20
_COARSE_DEGREES = np.arange(-45, 135, 0.5)
_FINE_DEGREES = np.linspace(-0.5, 0.5, 21)

_MAX_INK_LEVEL = 170  # Lighter pixels are the blurred edges of strokes.
_MIN_RULE_LENGTH = 7  # In letter sizes. No letter has so long a stroke.


class TesseractBackend:
    """OCR with Tesseract 5, for the languages that the RapidOCR backend does not read."""

    def __init__(self, engine: Engine) -> None:
        # The first language wins a tie. If that were English, "på" would be read as "pa".
        language = "+".join(sorted(engine.languages, key=lambda code: code == "eng"))
        damaged = f"Tesseract cannot load its data for {language} from {engine.folder}. Install that data again."
        try:
            self._api = PyTessBaseAPI(path=engine.folder, lang=language, variables={"debug_file": "/dev/null"})
        except RuntimeError as error:
            raise ConfigError(damaged) from error
        # If one language loads, Tesseract goes on without the others.
        if not set(engine.languages) <= set(self._api.GetLoadedLanguages()):
            raise ConfigError(damaged)

    def recognize(self, pixels: Array, ink: InkAnalysis) -> DeskewedPage:
        scale = min(max(ink.letter_size, _MIN_LETTER_SIZE), _MAX_LETTER_SIZE) / ink.letter_size
        scale = min(scale, math.sqrt(_MAX_PIXELS / pixels.size), _MAX_SIDE / max(pixels.shape))
        clean = _black_on_white(resize(pixels, pixels.shape[1] * scale, pixels.shape[0] * scale), ink)
        skew = _find_skew(ink)
        attempts = []
        for quarter_turns in (0, 2, 1, 3):
            angle = skew + quarter_turns * math.pi / 2
            deskewed = _erase_rules(DeskewedPage(clean.shape, angle).deskew(clean), ink.letter_size * scale)
            words = self._words(deskewed, PSM.AUTO, scale) or self._words(deskewed, PSM.SINGLE_BLOCK, scale)
            confidence = text_confidence(words) if words else 0.0
            attempts.append((confidence, angle, words))
            has_lead = quarter_turns == 2 and max(attempts)[0] > min(attempts)[0] + _CONCLUSIVE_LEAD
            if confidence > _CONCLUSIVE_CONFIDENCE or has_lead:
                break
        confidence, angle, words = max(attempts)
        if confidence <= _MIN_CONFIDENCE:
            return DeskewedPage(pixels.shape, 0)
        page = DeskewedPage(pixels.shape, angle)
        page.words = words
        return page

    def _words(self, pixels: Array, segmentation_mode: int, scale: float) -> list[OcrWord]:
        height, width = pixels.shape
        self._api.SetPageSegMode(segmentation_mode)
        self._api.SetImageBytes(pixels.tobytes(), width, height, 1, width)
        self._api.SetSourceResolution(_DPI)
        self._api.Recognize()
        words = []
        for found in iterate_level(self._api.GetIterator(), RIL.WORD):
            if found is None or found.Empty(RIL.WORD) or not (text := "".join(found.GetUTF8Text(RIL.WORD).split())):
                continue
            left, _, right, _ = found.BoundingBox(RIL.WORD)
            _, top, _, bottom = found.BoundingBox(RIL.TEXTLINE)
            box = left / scale, top / scale, right / scale, bottom / scale
            # Tesseract's confidence in a word is already that of its weakest character.
            confidence = found.Confidence(RIL.WORD) / 100
            words.append(OcrWord(unicodedata.normalize("NFC", text), *box, confidence, confidence, confidence))
        self._api.Clear()
        return words


def _black_on_white(pixels: Array, ink: InkAnalysis) -> Array:
    if not ink.dark_on_light:
        pixels = 255 - pixels
    return cv2.divide(pixels, np.maximum(estimate_background(pixels), 1), scale=255)


def _find_skew(ink: InkAnalysis) -> float:
    """Return the direction of the lines, up to a half turn. It is the one with the sharpest projection profile."""
    sizes = ink.components[:, 2:]
    is_letter = sizes.max(axis=1) > _MIN_COMPONENT_SIZE * ink.letter_size
    is_letter &= sizes.min(axis=1) < _MAX_COMPONENT_SIZE * ink.letter_size
    letters = ink.components[is_letter]
    if len(letters) < _MIN_SKEW_LETTERS:
        return 0.0
    x, y = (letters[:, :2] + letters[:, 2:] / 2).T

    def sharpness(degrees: float) -> float:
        # The profile has four bins to a letter. It is smoothed, and compared with itself about half a line away.
        bins = (y * math.cos(math.radians(degrees)) - x * math.sin(math.radians(degrees))) * 4 / ink.letter_size
        profile = np.convolve(np.bincount((bins - bins.min()).astype(int)), [1, 2, 3, 2, 1])
        return float(np.square(profile[6:] - profile[:-6]).sum())

    coarse = max(_COARSE_DEGREES, key=sharpness)
    return math.radians(max(coarse + _FINE_DEGREES, key=sharpness))


def _erase_rules(pixels: Array, letter_size: float) -> Array:
    """Tesseract skips the cells of a ruled table, or reads its lines as letters. Dark panels are left as they are."""
    ink = (pixels < _MAX_INK_LEVEL).astype(np.uint8)
    thickness = round(letter_size / 2) | 1
    surroundings = round(3 * letter_size) | 1
    solid = cv2.morphologyEx(ink, cv2.MORPH_OPEN, kernel(thickness, thickness))
    panels = cv2.dilate(solid, kernel(surroundings, surroundings))
    length = round(_MIN_RULE_LENGTH * letter_size) | 1
    for rule in (kernel(1, length), kernel(length, 1)):
        rules = cv2.morphologyEx(ink, cv2.MORPH_OPEN, rule)
        pixels[cv2.dilate(rules, kernel(3, 3)) > panels] = 255
    return pixels
