"""The labels of numbered lists, such as "3.", "c)" and "iii"."""

import re
from typing import NamedTuple

BULLET = "-"

_ROMAN_DIGITS = {
    "m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5,
    "iv": 4, "i": 1,
}  # fmt: skip
_MAX_SPELLED_NUMBER = 3999  # Roman numerals end here, and letters would repeat more than a hundred times.
_LETTER_COUNT = 26


class ListLevel(NamedTuple):
    """How one level of a list is labelled. In `pattern`, "%1" stands for the number of the outermost level."""

    pattern: str = BULLET
    style: str = "1"
    start: int = 1


class ListCounter:
    """Counts the items of one list. Levels count from 0."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}

    def restart(self, level: int, number: int) -> None:
        """Give the level's next item this number."""
        self._numbers[level] = number - 1

    def end_level(self, level: int) -> None:
        """Let this level and the deeper ones begin again."""
        self._numbers = {outer: number for outer, number in self._numbers.items() if outer < level}

    def next_label(self, level: int, levels: dict[int, ListLevel]) -> str:
        definition = levels.get(level, ListLevel())
        number = self._numbers.get(level, definition.start - 1) + 1
        self.end_level(level)
        self._numbers[level] = number

        def number_of(match: re.Match[str]) -> str:
            index = int(match[1]) - 1
            other = levels.get(index, ListLevel())
            return spell_number(self._numbers.setdefault(index, other.start), other.style)

        return " ".join(re.sub("%([1-9])", number_of, definition.pattern).split())


class WordList(NamedTuple):
    """A list in Word. Lists with one definition share a counter, and go on from each other unless they restart it."""

    counter: ListCounter
    levels: dict[int, ListLevel]
    restarts: dict[int, int]

    def next_label(self, level: int) -> str:
        if level in self.restarts:
            self.counter.restart(level, self.restarts.pop(level))
        return self.counter.next_label(level, self.levels)


def spell_number(number: int, style: str) -> str:
    """`style` is how the number one is written: "1", "01", "a", "A", "i" or "I"."""
    if style.lower() not in ("a", "i") or not 0 < number <= _MAX_SPELLED_NUMBER:
        return f"{number:02}" if style == "01" else str(number)
    if style.lower() == "a":
        repeats, letter = divmod(number - 1, _LETTER_COUNT)
        return chr(ord(style) + letter) * (repeats + 1)
    numeral = ""
    for digit, value in _ROMAN_DIGITS.items():
        count, number = divmod(number, value)
        numeral += digit * count
    return numeral.upper() if style == "I" else numeral
