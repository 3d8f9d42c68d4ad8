"""Where the recogniser wavers between O and 0, or between S and s, the letter's neighbours decide."""

from collections.abc import Iterable, Sequence

from docmill.extraction.ocr.spelling import Letter, Span

_MAYBE_DIGIT = 0.05
_MAYBE_CAPITAL = 0.01


def resolved(line: Sequence[Span]) -> list[Span]:
    in_capitals = _mostly_capitals((letter for span in line for letter in span.letters), 8)
    return [
        span._replace(letters=_with_capitals(_with_digits(span.letters, alone=len(line) == 1), in_capitals))
        for span in line
    ]


def _with_digits(word: Sequence[Letter], *, alone: bool) -> list[Letter]:
    """Among digits, or `alone` in a table's cell, what may be either O or 0 is the digit; and so for l, S and B."""
    numeric = [letter.text.isdigit() or letter.digit[1] > _MAYBE_DIGIT for letter in word]
    result = list(word)
    for index, letter in enumerate(word):
        if numeric[index] and letter.text.isalpha():
            before, after = ("".join(x.text for x in part).strip(".,") for part in (word[:index], word[index + 1 :]))
            between = before[-1:].isdigit() and after[:1].isdigit()
            decimal = after[:1].isdigit() and word[index + 1].text in ".,"
            if between or decimal or (alone and len(word) == 1 and letter.text in "Oo"):
                result[index] = letter._replace(text=letter.digit[0], confidence=letter.digit[1])
    return result


def _has_cases(letter: Letter) -> bool:
    return letter.text != letter.text.swapcase() and letter.text.swapcase().swapcase() == letter.text


def _mostly_capitals(letters: Iterable[Letter], least: int) -> bool:
    capitals = [letter.text.isupper() for letter in letters if _has_cases(letter)]
    return len(capitals) >= least and sum(capitals) > 0.6 * len(capitals)


def _with_capitals(word: list[Letter], line_has_them: bool) -> list[Letter]:
    """Among capitals, a word has small letters only if the recogniser is all but sure of one, as in GmbH."""
    small = [letter for letter in word if _has_cases(letter) and letter.text.islower()]
    if (line_has_them or (word[0].text.isupper() and _mostly_capitals(word, 4))) and all(
        letter.capital > _MAYBE_CAPITAL for letter in small
    ):
        return [letter._replace(text=letter.text.upper()) if letter in small else letter for letter in word]
    return word
