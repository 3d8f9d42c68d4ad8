"""CTC decoding: turn the recognizer's probabilities for each frame of a line into characters."""

import string
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from docmill.extraction.ocr.languages import ALPHABETS
from docmill.extraction.ocr.pixels import Array

# These multiply the probabilities of characters outside ASCII.
_NATIVE_PRIOR = 5.0
_RARE_NATIVE_PRIOR = 100.0  # The model has seen few letters outside Latin-1.
_FOREIGN_PRIOR = 0.2
_EPSILON = 1e-9  # This avoids a division by zero.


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


class CtcDecoder:
    """A greedy decoder for the recognizer's classes, which are the CTC blank, its characters and the space.

    The model knows no language, and is often unsure between å, â and á. A prior for the configured languages decides
    only such close cases, so a foreign name that is clearly printed keeps its accents.
    """

    def __init__(self, classes: Sequence[str], languages: Sequence[str]) -> None:
        self._classes = classes
        self._digits = [index for index, text in enumerate(classes) if text in set(string.digits)] or [0]
        self._prior = np.ones(len(classes), np.float32)
        if all(code in ALPHABETS for code in languages):
            native = "".join(ALPHABETS[code] + ALPHABETS[code].upper() for code in languages)
            for index, text in enumerate(classes):
                if not text.isascii() and unicodedata.category(text) != "Sc":  # Currency signs have no language.
                    prior = _NATIVE_PRIOR if text <= "\xff" else _RARE_NATIVE_PRIOR
                    self._prior[index] = prior if unicodedata.normalize("NFC", text) in native else _FOREIGN_PRIOR
        index_of = {text: index for index, text in enumerate(classes)}
        self._cases = [(index_of.get(text.lower(), i), index_of.get(text.upper(), i)) for i, text in enumerate(classes)]

    def decode(self, probabilities: Array, left: int, right: int) -> list[Character]:
        """Take the best path through frames that cover the crop's columns from `left` to `right`."""
        # The prior decides which character a frame has, but not whether it has one.
        likeliest = (probabilities[:, 1:-1] * self._prior[1:-1]).argmax(axis=1) + 1
        any_character = 1 - probabilities[:, 0] - probabilities[:, -1]
        path = np.where(any_character > probabilities[:, [0, -1]].max(axis=1), likeliest, 0)
        confidences = probabilities[np.arange(len(path)), likeliest].tolist()
        spaces = probabilities[:, -1].tolist()
        missed = any_character.tolist()
        digits = probabilities[:, self._digits]
        likeliest_digits = digits.argmax(axis=1).tolist()
        digit_confidences = digits.max(axis=1).tolist()
        characters = []
        previous_end = 0
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(path)) + 1).tolist(), len(path)]):
            text = self._classes[path[start]]
            if not path[start] or text.isspace():
                continue
            peak = max(range(start, end), key=confidences.__getitem__)
            lower, upper = (float(probabilities[peak, case]) + _EPSILON for case in self._cases[path[start]])
            character = Character(
                text=text,
                column=left + (start + end) / 2 * (right - left) / len(path),
                confidence=confidences[peak],
                space_before=max(spaces[previous_end:start], default=0.0),
                missed_before=max(missed[previous_end + 1 : start - 1] if previous_end else (), default=0.0),
                digit=self._classes[self._digits[likeliest_digits[peak]]],
                digit_confidence=digit_confidences[peak],
                uppercase=upper / (lower + upper),
            )
            characters.append(character)
            previous_end = end
        return characters


def mean_confidence(characters: Sequence[Character]) -> float:
    return sum(character.confidence for character in characters) / len(characters) if characters else 0.0
