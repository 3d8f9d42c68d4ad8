"""Choose between characters that look alike, such as O and 0 or S and s, by their neighbours."""

import re
from collections.abc import Iterable, Sequence

from docmill.extraction.ocr.ctc import Character
from docmill.extraction.ocr.segmentation import WordSpan

# The neighbours decide only where the recognizer gives the alternative at least this probability.
_POSSIBLE_DIGIT = 0.05
_POSSIBLE_CAPITAL = 0.01
_CERTAIN_ZERO = 0.95  # A 0 with more confidence stays, even among letters.
# Text is taken to be in capitals if it has enough letters, and this share of them are capitals.
_MIN_CAPITAL_SHARE = 0.6
_MIN_LINE_LETTERS = 8
_MIN_WORD_LETTERS = 4
# In many fonts I and l are the same. Before an apostrophe and a vowel, it is the article of l'île or l'uomo.
_ELIDED_ARTICLE = re.compile("I['’][aehiouàâéèêîôœ]")
# An amount in which letters may stand for digits. Its shape is such strong evidence that a lower probability will do.
_AMOUNT = re.compile(r"(?:[-$€£]|RM|Rp|Rs|kr|EUR|USD|GBP|[SND][EOK]K)?(?P<number>[\dOo]+[.,][\dOoCDQ]{2})")
_POSSIBLE_DIGIT_IN_AMOUNT = 0.001


def resolve_confusables(line: Sequence[WordSpan]) -> list[WordSpan]:
    in_capitals = _mostly_capitals((character for word in line for character in word.characters), _MIN_LINE_LETTERS)
    resolved = []
    for word in line:
        characters = _fix_letter_o(_fix_digits(word.characters, fills_line=len(line) == 1))
        if _ELIDED_ARTICLE.match(word.text):
            characters[0] = characters[0]._replace(text="l")
        resolved.append(word._replace(characters=_fix_case(characters, in_capitals)))
    return resolved


def _fix_digits(word: Sequence[Character], *, fills_line: bool) -> list[Character]:
    """Take an O, l, S or B for a digit if it stands among digits. So is an O that is alone in a table's cell."""
    fixed = list(word)
    text = "".join(character.text[0] for character in word)
    amount = _AMOUNT.fullmatch(text) if any(map(str.isdigit, text)) else None
    for index, character in enumerate(word):
        if character.text.isalpha() and amount and index >= amount.start("number"):
            if character.text in "Oo" or character.digit_confidence > _POSSIBLE_DIGIT_IN_AMOUNT:
                digit = "0" if character.text in "Oo" else character.digit
                fixed[index] = character._replace(text=digit, confidence=character.digit_confidence)
        elif character.text.isalpha() and character.digit_confidence > _POSSIBLE_DIGIT:
            before = "".join(other.text for other in word[:index]).strip(".,")
            after = "".join(other.text for other in word[index + 1 :]).strip(".,")
            between_digits = before[-1:].isdigit() and after[:1].isdigit()
            before_decimals = after[:1].isdigit() and word[index + 1].text in ".,"
            lone_zero = fills_line and len(word) == 1 and character.text in "Oo"
            leading_zero = character.text in "Oo" and not before and after.isdigit()
            if between_digits or leading_zero or before_decimals or lone_zero:
                fixed[index] = character._replace(text=character.digit, confidence=character.digit_confidence)
    return fixed


def _fix_letter_o(word: list[Character]) -> list[Character]:
    """Take an unsure 0 for an O if it is the only digit in a word of several letters."""
    others = [character.text for character in word if character.text != "0"]
    if len(others) != len(word) - 1 or len(others) < _MIN_WORD_LETTERS or not all(map(str.isalpha, others)):
        return word
    letter = "O" if word[0].text == "0" or all(map(str.isupper, others)) else "o"
    return [
        each._replace(text=letter) if each.text == "0" and each.confidence < _CERTAIN_ZERO else each for each in word
    ]


def _fix_case(word: list[Character], line_in_capitals: bool) -> list[Character]:
    """Among capitals, a word keeps its small letters only if the recognizer is sure of one, as in GmbH."""
    small = [character for character in word if _has_two_cases(character) and character.text.islower()]
    in_capitals = line_in_capitals or (word[0].text.isupper() and _mostly_capitals(word, _MIN_WORD_LETTERS))
    if in_capitals and all(character.uppercase > _POSSIBLE_CAPITAL for character in small):
        return [each._replace(text=each.text.upper()) if each in small else each for each in word]
    return word


def _has_two_cases(character: Character) -> bool:
    text = character.text
    return text != text.swapcase() and text.swapcase().swapcase() == text


def _mostly_capitals(characters: Iterable[Character], min_letters: int) -> bool:
    capitals = [character.text.isupper() for character in characters if _has_two_cases(character)]
    return len(capitals) >= min_letters and sum(capitals) > _MIN_CAPITAL_SHARE * len(capitals)
