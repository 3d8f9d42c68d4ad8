"""Text recognition: read a line crop with PP-OCR's recognizer.

There are two passes. The fast pass reads every line, at a low resolution. The accurate pass
reads again only the words that the fast pass was unsure of.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import cv2

from docmill.extraction.ocr.confusables import resolve_confusables
from docmill.extraction.ocr.ctc import BUILT_IN_PRIORS, ORIGINAL_PRIORS, Character, CtcDecoder, mean_confidence
from docmill.extraction.ocr.decimal_marks import join_split_amounts
from docmill.extraction.ocr.initials import with_capital_initial
from docmill.extraction.ocr.line_crop import LineCrop
from docmill.extraction.ocr.model_files import BUILT_IN_RECOGNIZER
from docmill.extraction.ocr.pixels import Array, resize
from docmill.extraction.ocr.result import OcrWord
from docmill.extraction.ocr.segmentation import WordSpan, narrow_monospaced_spaces, split_words
from docmill.extraction.ocr.sessions import load_model, recognizer_classes, run

_FRAME_WIDTH = 8  # The model gives one CTC frame for this many columns, and needs about two frames for a character.
_MIN_FRAMES = 3
# A run of the model clears the processor's caches of all else. So each step is done for this many parts before the
# next step begins, which halves the cost of decoding.
_PARTS_AT_ONCE = 16
_NUMBER_EDGES = "-OoIlSB"  # Next to a number, these may be its sign, or a digit that was read as a letter.
# A word with a weaker character gets the accurate pass. That seldom corrects a plain word, and hardly ever its
# punctuation, but often a digit or an accent.
_MIN_NUMBER_CONFIDENCE = 0.93
_MIN_LETTER_CONFIDENCE = 0.8
# A word may have an accent, a digit or one more letter if the first pass gives one this probability.
_POSSIBLE_ACCENT = 0.03
_POSSIBLE_DIGIT = 0.05
_POSSIBLE_MISSED_LETTER = 0.1
_MAX_MISREAD_NUMBER = 3  # A longer number is not read as letters alone.
_MIN_RULE_CHARACTERS = 4
_MIN_LINE_CONFIDENCE = 0.8  # A line with a lower mean gets it as a whole, since even its spaces may be wrong.
_MAX_CONTEXT_CHARACTERS = 4  # A word this short is read again with an unsure neighbour, to give that some context.
# These are in cap heights.
_SIDE_MARGIN = 0.3
_MAX_OVERHANG = 0.2  # A character farther outside a word is the edge of the next word.
ASCENT = 1.15  # A word's box is as high as a font's would be.
DESCENT = 0.3


class InputSize(NamedTuple):
    """How a line crop is scaled for one pass. The width follows the number of strokes, within limits."""

    height: int
    margin: float  # The room above and below the capitals, in cap heights.
    columns_per_stroke: float
    min_columns_per_cap_height: float
    max_columns_per_cap_height: float


FAST = InputSize(32, 0.36, 12, 20, 40)
ACCURATE = InputSize(48, 0.42, 14, 27, 44)


class RecognizedLine(NamedTuple):
    """A line crop and the characters in it."""

    crop: LineCrop
    characters: list[Character]
    among_wide_spaces: bool = False  # The spaces on its page are as wide as a monospaced font's.

    @property
    def confidence(self) -> float:
        return mean_confidence(self.characters)

    def words(self, x: float, baseline: float) -> list[OcrWord]:
        """Return the line's words, with the crop's left edge at `x` and its baseline at `baseline`."""
        top = baseline - ASCENT * self.crop.cap_height
        bottom = baseline + DESCENT * self.crop.cap_height
        spans = resolve_confusables(split_words(self.characters, self.crop))
        spans = [with_capital_initial(span, self.crop) for span in spans]
        spans = join_split_amounts(spans, self.crop.cap_height)
        return [
            OcrWord(
                span.text, x + span.left, top, x + span.right, bottom, mean_confidence(span.characters), *_weakest(span)
            )
            for span in narrow_monospaced_spaces(spans, self.crop, among_wide_spaces=self.among_wide_spaces)
        ]


class _Part(NamedTuple):
    """A whole line or some of its words: the columns that they cover, and what has been read there so far."""

    crop: LineCrop
    left: float
    right: float
    characters: Sequence[Character] = ()
    is_unsure: bool = True


class Recognizer:
    """A CTC model that reads lines. Call `first_pass`, and then `second_pass` on the lines that are worth keeping."""

    def __init__(self, model: Path, languages: Sequence[str]) -> None:
        self._session = load_model(model)
        # Other models take lines of one height only, so they get the accurate pass alone.
        self._is_built_in = model == BUILT_IN_RECOGNIZER
        priors = BUILT_IN_PRIORS if self._is_built_in else ORIGINAL_PRIORS
        self._decoder = CtcDecoder(recognizer_classes(self._session, model), languages, priors)

    def first_pass(self, crops: Sequence[LineCrop]) -> list[RecognizedLine]:
        size = FAST if self._is_built_in else ACCURATE
        readings = self._recognize([_Part(crop, crop.left, crop.right) for crop in crops], size)
        return [RecognizedLine(crop, characters) for crop, characters in zip(crops, readings, strict=True)]

    def second_pass(self, lines: Sequence[RecognizedLine]) -> list[RecognizedLine]:
        """Read again the words that the first pass was unsure of."""
        if not self._is_built_in:
            return list(lines)
        parts_of_lines = [_split_by_sureness(line) for line in lines]
        readings = self._recognize([part for parts in parts_of_lines for part in parts if part.is_unsure], ACCURATE)
        return [_merge(parts, readings) for parts in parts_of_lines]

    def _recognize(self, parts: Sequence[_Part], size: InputSize) -> Iterator[list[Character]]:
        """Yield the characters of each part."""
        for first in range(0, len(parts), _PARTS_AT_ONCE):
            inputs = [model_input(part.crop, size, part.left, part.right) for part in parts[first:][:_PARTS_AT_ONCE]]
            outputs = [(run(self._session, pixels), start, end) for pixels, start, end in inputs]
            yield from [self._decoder.decode(*output) for output in outputs]


def _split_by_sureness(line: RecognizedLine) -> list[_Part]:
    """Split a line into the runs of words that need the accurate pass, and those between them."""
    crop = line.crop
    words = split_words(line.characters, crop)
    is_broken = sum(_extra_ink_runs(word, crop) for word in words) > 1
    unsure = [_is_unsure(word, crop, is_broken=is_broken) for word in words]
    selected = [
        any(unsure[max(i - 1, 0) : i + 2]) if len(word.characters) <= _MAX_CONTEXT_CHARACTERS else unsure[i]
        for i, word in enumerate(words)
    ]
    if (line.confidence < _MIN_LINE_CONFIDENCE and not _is_rule(line)) or all(selected):
        return [_Part(crop, crop.left, crop.right, line.characters)]
    parts = []
    for is_selected, pairs in groupby(zip(selected, words, strict=True), key=lambda pair: pair[0]):
        group = [word for _, word in pairs]
        characters = [character for word in group for character in word.characters]
        parts.append(_Part(crop, group[0].left, group[-1].right, characters, is_selected))
    return parts


def _merge(parts: Sequence[_Part], readings: Iterator[list[Character]]) -> RecognizedLine:
    """Put a line together again, with the next of the `readings` in the place of each unsure part."""
    crop = parts[0].crop
    overhang = _MAX_OVERHANG * crop.cap_height if len(parts) > 1 else math.inf
    characters: list[Character] = []
    for part in parts:
        again = next(readings) if part.is_unsure else []
        again = [character for character in again if part.left - overhang < character.column < part.right + overhang]
        if chosen := again or part.characters:
            characters += [chosen[0]._replace(space_before=1.0), *chosen[1:]]
    return RecognizedLine(crop, characters)


def model_input(crop: LineCrop, size: InputSize, left: float, right: float) -> tuple[Array, int, int]:
    """Scale a part of a crop for the model. Return it with the crop's columns at which it starts and ends."""
    margin = round(size.margin * crop.cap_height)
    start = max(round(left - _SIDE_MARGIN * crop.cap_height), 0)
    end = min(round(right + _SIDE_MARGIN * crop.cap_height), len(crop.has_ink))
    pixels = crop.pixels[max(crop.top - margin, 0) : crop.baseline + margin, start:end]
    scale = size.columns_per_stroke * crop.strokes / (crop.right - crop.left)
    scale = max(scale, size.min_columns_per_cap_height / crop.cap_height)
    scale = min(scale, size.max_columns_per_cap_height / crop.cap_height)
    frames = max(round((end - start) * scale / _FRAME_WIDTH), _MIN_FRAMES)
    pixels = resize(pixels, frames * _FRAME_WIDTH, size.height)
    return cv2.normalize(pixels, pixels, 0, 255, cv2.NORM_MINMAX), start, end


def _weakest(word: WordSpan) -> tuple[float, float]:
    """Return the lowest confidence in the whole word, and in its number. A word with no digit gives the first twice."""
    confidences = [min(character.confidence, 1 - character.missed_before) for character in word.characters]
    digits = [index for index, character in enumerate(word.characters) if character.text.isdigit()]
    if not digits:
        return min(confidences), min(confidences)
    start = digits[0] - (digits[0] > 0 and word.characters[digits[0] - 1].text in _NUMBER_EDGES)
    end = digits[-1] + 1 + any(each.text in _NUMBER_EDGES for each in word.characters[digits[-1] + 1 :][:1])
    return min(confidences), min(confidences[start:end])


def _is_rule(line: RecognizedLine) -> bool:
    """Say whether a line is only a row of stars or dashes."""
    characters = line.characters
    return len(characters) >= _MIN_RULE_CHARACTERS and not any(character.text.isalnum() for character in characters)


def _is_unsure(word: WordSpan, crop: LineCrop, *, is_broken: bool) -> bool:
    has_digit = any(character.text.isdigit() for character in word.characters)
    if _weakest(word)[0] < _MIN_NUMBER_CONFIDENCE and (has_digit or _may_have_accent_or_digit(word)):
        return True
    letters = [character for character in word.characters if character.text.isalpha()]
    if any(
        each.confidence < _MIN_LETTER_CONFIDENCE or each.missed_before > _POSSIBLE_MISSED_LETTER for each in letters
    ):
        return True
    # With too few frames, the model confidently drops a character, such as one 1 of 111. So the ink is counted too.
    # In broken print that count says little, and only a number is worth a second pass for it. Capitals are
    # wide enough to get their frames, except for I.
    has_narrow_letters = not word.text.isupper() or "I" in word.text
    return (has_digit or (has_narrow_letters and not is_broken)) and _extra_ink_runs(word, crop) > 0


def _may_have_accent_or_digit(word: WordSpan) -> bool:
    is_short = len(word.characters) <= _MAX_MISREAD_NUMBER
    return any(
        character.accent > _POSSIBLE_ACCENT or (is_short and character.digit_confidence > _POSSIBLE_DIGIT)
        for character in word.characters
    )


def _extra_ink_runs(word: WordSpan, crop: LineCrop) -> int:
    """Return how many more separate runs of inked columns a word has than its characters account for."""
    ink_runs = sum(word.left < start < word.right for start in crop.ink_edges[::2]) + 1
    return max(ink_runs - len(word.characters) - word.text.count('"'), 0)
