"""CTC decoding: turn the recognizer's probabilities for each frame of a line into characters."""

import string
import unicodedata
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from docmill.extraction.ocr.languages import ALPHABETS
from docmill.extraction.ocr.pixels import Array

_EPSILON = 1e-9  # This avoids a division by zero.
MARKS = ".,"
_LETTERS_WITH_APOSTROPHE = "ďťľĽ"  # Their caron looks like an apostrophe, and the model may write it twice.
_COMMON_IN_NAMES = "åäæçéñöøüß"
_CLEAR_FOREIGN_LETTER = 0.9  # The output that was not trained for accents seldom gives a speck this probability.
_SYMBOL_PRIOR = 0.2  # Symbols outside ASCII, such as · and ×, often stand for specks or for plainer ones.
# The weight of the output for accents in the frames around one. It reaches so far because Æ replaces both A and E.
_ACCENT_REACH = np.array([1.5, 2, 2, 2, 1.5], np.float32)


class Priors(NamedTuple):
    """Factors for the probabilities of characters outside ASCII, by whether a configured language has them."""

    native: float
    foreign: float
    rare_native: float  # For letters outside Latin-1.
    rare_foreign: float  # For letters that are uncommon even in foreign names.


# PaddlePaddle's models have seen few accents. The built-in one was trained on more of them than real text has.
ORIGINAL_PRIORS = Priors(native=5, foreign=0.2, rare_native=100, rare_foreign=0.2)
BUILT_IN_PRIORS = Priors(native=1.5, foreign=0.02, rare_native=1.5, rare_foreign=0.003)


class Character(NamedTuple):
    """A recognized character, with the probabilities of the alternatives that later steps weigh."""

    text: str
    column: float  # A column of the line crop, somewhere within the character.
    confidence: float
    space_before: float
    missed_before: float  # The probability that the best path left out a character before this one.
    digit: str  # The likeliest digit in this place.
    digit_confidence: float
    uppercase: float  # The probability of the capital against the small letter.
    marks: tuple[float, float] = (0, 0)  # The probabilities of a point and of a comma in this place.
    marks_before: tuple[float, float] = (0, 0)  # The same in the gap before it.
    accent: float = 0  # The probability of a letter outside ASCII in this place.
    is_foreign: bool = False  # It is a letter that none of the configured languages has.
    instead: str = ""  # For a foreign letter that is not clearly printed, the likeliest character that is not foreign.


class CtcDecoder:
    """A greedy decoder for the recognizer's classes, which are the CTC blank, its characters and the space.

    The model knows no language, and is often unsure between å, â and á. A prior for the configured languages decides
    only such close cases, so a foreign name that is clearly printed keeps its accents.
    """

    def __init__(self, classes: Sequence[str], languages: Sequence[str], priors: Priors) -> None:
        self._classes = classes
        self._digits = np.array([index for index, text in enumerate(classes) if text in set(string.digits)] or [0])
        self._prior = np.ones(len(classes), np.float32)
        self._is_foreign = np.zeros(len(classes), bool)
        if all(code in ALPHABETS for code in languages):
            native = "".join(ALPHABETS[code] + ALPHABETS[code].upper() for code in languages)
            for index, text in enumerate(classes):
                if not text.isascii() and unicodedata.category(text) != "Sc":  # Currency signs have no language.
                    self._prior[index] = _prior(text, native, priors)
                    self._is_foreign[index] = text.isalpha() and unicodedata.normalize("NFC", text) not in native
        self._is_accented = np.array([text.isalpha() and not text.isascii() for text in classes], np.float32)
        index_of = {text: index for index, text in enumerate(classes)}
        self._marks = np.array([index_of.get(mark, 0) for mark in MARKS])
        self._cases = [(index_of.get(text.lower(), i), index_of.get(text.upper(), i)) for i, text in enumerate(classes)]

    def _blend(self, general: Array, accented: Array) -> Array:
        """Merge the built-in model's two outputs. The one that was trained for accents counts only near an accent.

        That output has seen generated text alone, so the general one is better at real print's digits and plain words.
        """
        weighted = accented[:, 1:-1] * self._prior[1:-1]
        any_character = 1 - accented[:, 0] - accented[:, -1]
        shares = weighted @ self._is_accented[1:-1] / (weighted.sum(axis=1) + _EPSILON) * any_character
        # Where the general output alone sees an accent, the other one must be able to overrule it.
        shares = np.maximum(shares, general @ self._is_accented)
        weights = np.minimum(np.convolve(shares, _ACCENT_REACH)[_ACCENT_REACH.size // 2 :][: len(shares)], 1)
        blended: Array = general + weights[:, None] * (accented - general)
        return blended

    def decode(self, output: Array, left: int, right: int) -> list[Character]:
        """Take the best path through frames that cover the crop's columns from `left` to `right`.

        `output` is an array of frames, or the built-in model's two.
        """
        is_single = output.ndim == 2
        general = output if is_single else output[0]
        probabilities = output if is_single else self._blend(*output)
        # The prior decides which character a frame has, but not whether it has one.
        weighted = probabilities[:, 1:-1] * self._prior[1:-1]
        likeliest = weighted.argmax(axis=1) + 1
        any_character = 1 - probabilities[:, 0] - probabilities[:, -1]
        path = np.where(any_character > np.maximum(probabilities[:, 0], probabilities[:, -1]), likeliest, 0)
        totals = weighted.sum(axis=1) + _EPSILON
        shares = weighted[np.arange(len(path)), likeliest - 1] / totals
        accents = (weighted @ self._is_accented[1:-1] / totals).tolist()
        confidences = np.minimum(np.maximum(shares * any_character, 0), 1).tolist()
        points, commas = probabilities[:, self._marks].T.tolist()
        spaces = probabilities[:, -1].tolist()
        missed = any_character.tolist()
        digits = probabilities[:, self._digits]
        likeliest_digits = self._digits[digits.argmax(axis=1)].tolist()
        digit_confidences = digits.max(axis=1).tolist()
        characters: list[Character] = []
        previous_end = 0
        end = 0
        for label, frames in groupby(path.tolist()):
            start = end
            end += len(list(frames))
            text = self._classes[label]
            if not label or text.isspace():
                continue
            if text in "'’" and characters and characters[-1].text in _LETTERS_WITH_APOSTROPHE:
                continue
            peak = max(range(start, end), key=confidences.__getitem__)
            lower, upper = (probabilities.item(peak, case) + _EPSILON for case in self._cases[label])
            gap = slice(previous_end, start)
            character = Character(
                text=text,
                column=left + (start + end) / 2 * (right - left) / len(path),
                confidence=confidences[peak],
                space_before=max(spaces[gap], default=0.0),
                missed_before=max(missed[previous_end + 1 : start - 1] if previous_end else (), default=0.0),
                digit=self._classes[likeliest_digits[peak]],
                digit_confidence=digit_confidences[peak],
                uppercase=upper / (lower + upper),
                marks=(points[peak], commas[peak]),
                marks_before=(max(points[gap], default=0.0), max(commas[gap], default=0.0)),
                accent=accents[peak],
            )
            if self._is_foreign[label]:
                character = character._replace(is_foreign=True, instead=self._instead(label, general[start:end]))
            characters.append(character)
            previous_end = end
        return characters

    def _instead(self, letter: int, frames: Array) -> str:
        """Return what stands in these frames if a foreign letter does not, or nothing if that letter is clear."""
        frame = frames[frames[:, letter].argmax()]
        if frame[letter] > _CLEAR_FOREIGN_LETTER * frame[1:-1].sum():
            return ""
        return self._classes[1 + int((frame * self._prior * ~self._is_foreign)[1:-1].argmax())]


def _prior(text: str, native: str, priors: Priors) -> float:
    if unicodedata.normalize("NFC", text) in native:
        return priors.rare_native if text > "\xff" else priors.native
    if not text.isalpha():
        return _SYMBOL_PRIOR
    return priors.foreign if text.lower() in _COMMON_IN_NAMES else priors.rare_foreign


def mean_confidence(characters: Sequence[Character]) -> float:
    return sum(character.confidence for character in characters) / len(characters) if characters else 0.0
