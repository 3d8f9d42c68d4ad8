"""Corrects the words of labels that OCR has misread. All texts are folded."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_MIN_LETTERS = 5  # A shorter word is one letter away from too many others.
_MIN_LETTERS_IF_LENGTH_DIFFERS = 8
_MIN_DATE_LABEL_LETTERS = 7
_MIN_DATE_LABEL_LIKENESS = 0.8
_DIGIT_IN_WORD = re.compile(r"(?<![\w.,])[01](?=[a-z]{2})|(?<=[a-z])[01](?=[a-z])")
_JOINED_CURRENCY = re.compile(r"(?:rm|kr|sek|nok|dkk|eur|pln|czk)$")
_DATE_AFTER = re.compile(r"[ :]+\d{1,4}[./-]\d\d?[./-]\d\d")


def with_letters_for_digits(text: str) -> str:
    """Turn "t0tal" into "total"."""
    return _DIGIT_IN_WORD.sub(lambda match: "o" if match[0] == "0" else "i", text)


class Corrector:
    """Knows the words of all labels. `date_labels` may have several letters wrong, if a date follows them."""

    def __init__(self, words: Iterable[str], date_labels: Iterable[str]) -> None:
        self._words = set(words)
        self._date_labels = sorted(date_labels)
        self._by_shortening = {
            (word[:index] + word[index + 1 :], index): word
            for word in sorted(self._words)
            for index in range(len(word))
        }

    def corrected(self, word: str, following: str) -> str:
        """Return the label's word that this one was misread from, or else the word itself."""
        if _JOINED_CURRENCY.fullmatch(word):  # "PLN" is no misread "PIN".
            return word
        for spelling in (word, word.replace("l", "i"), word.replace("rn", "m"), _JOINED_CURRENCY.sub("", word)):
            if spelling in self._words:
                return spelling
        if len(word) >= _MIN_LETTERS and (meant := self._one_letter_away(word)):
            return meant
        if len(word) >= _MIN_DATE_LABEL_LETTERS and _DATE_AFTER.match(following):
            return next(iter(get_close_matches(word, self._date_labels, 1, _MIN_DATE_LABEL_LIKENESS)), word)
        return word

    def _one_letter_away(self, word: str) -> str | None:
        shortened = [word[:index] + word[index + 1 :] for index in range(len(word))]
        for index, rest in enumerate(shortened):
            if meant := self._by_shortening.get((rest, index)):
                return meant
        for index, rest in enumerate(shortened if len(word) >= _MIN_LETTERS_IF_LENGTH_DIFFERS else ()):
            if meant := self._by_shortening.get((word, index)) or (rest if rest in self._words else None):
                return meant
        return None
