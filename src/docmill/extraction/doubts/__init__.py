"""Marks the words of a page that a person should check. It changes no text.

`rules` decides for each number, from the confidence in its weakest character and from what `shapes`, `sums` and
`check_digits` find.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from docmill.extraction.model import Page
from docmill.extraction.words import Word

_MIN_WORD_CONFIDENCE = 0.9  # A word that is no number is doubtful below this mean confidence.
_MAX_OCR_CONFIDENCE = 0.9999  # What OCR has read is never certain, whatever the engine says.
_UNKNOWN_CHARACTER = "\ufffd"
_UNKNOWN_IN_NUMBER = re.compile(r"\ufffd(?:\S{0,20}\d|(?<=[\d.,].))")


def has_unknown_character_in_number(text: str) -> bool:
    """Only then can a number in digital text be doubtful."""
    return _UNKNOWN_CHARACTER in text and bool(_UNKNOWN_IN_NUMBER.search(text))


def mark_words(page: Page, words: Sequence[Word], weakest: Sequence[float | None] | None = None, *, keep: bool) -> Page:
    """Set each word's `offset`, `from_ocr` and `doubtful`, and return the page with its count and its warning.

    `words` are all the words of the page's text, in its order, and the page gets them if `keep` is true. `weakest`
    has the confidence in the weakest character of each word from OCR, and None for each word of digital text.
    Without it, the words with a confidence below 1 are taken to be from OCR.
    """
    if weakest is None:
        weakest = [word.confidence if word.confidence < 1 else None for word in words]
    offsets = _find_offsets(page.text, words)
    for word, offset in zip(words, offsets, strict=True):
        word.offset = offset
    page = replace(page, words=tuple(words) if keep else ())
    if weakest.count(None) == len(weakest) and not has_unknown_character_in_number(page.text):
        for word in words if _UNKNOWN_CHARACTER in page.text else ():
            word.doubtful = _UNKNOWN_CHARACTER in word.text
        return page

    from docmill.extraction.doubts.rules import doubtful_spans  # Digital text starts sooner without the rules.

    confidences = [1.0] * len(page.text)
    for word, offset, confidence in zip(words, offsets, weakest, strict=True):
        if _UNKNOWN_CHARACTER in word.text:
            confidences[offset : offset + len(word.text)] = [0.0] * len(word.text)
        elif confidence is not None:
            confidences[offset : offset + len(word.text)] = [min(confidence, _MAX_OCR_CONFIDENCE)] * len(word.text)
    spans = doubtful_spans(page.text, confidences, page.engine)
    in_doubt = {offset for span in spans for offset in range(*span)}
    for word, offset, confidence in zip(words, offsets, weakest, strict=True):
        is_weak = word.confidence < _MIN_WORD_CONFIDENCE and not any(map(str.isdigit, word.text))
        in_number = not in_doubt.isdisjoint(range(offset, offset + len(word.text)))
        word.doubtful = is_weak or in_number or _UNKNOWN_CHARACTER in word.text
        word.from_ocr = confidence is not None
    if not spans:
        return page
    count = "1 number" if len(spans) == 1 else f"{len(spans)} numbers"
    warning = f"{count} may be misread. See the doubtful words in docmill inspect or in the JSON details."
    return replace(page, doubtful_numbers=len(spans), warnings=(*page.warnings, warning))


def _find_offsets(text: str, words: Sequence[Word]) -> list[int]:
    offsets = []
    end = 0
    for word in words:
        offsets.append(text.index(word.text, end))
        end = offsets[-1] + len(word.text)
    return offsets
