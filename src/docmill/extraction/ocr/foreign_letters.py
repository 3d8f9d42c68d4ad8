"""Tell the letters of a language that was not configured from specks that look like accents."""

from collections import Counter
from collections.abc import Sequence

from docmill.extraction.ocr.ctc import Character
from docmill.extraction.ocr.languages import ALPHABETS

_MIN_REPETITIONS = 4  # Specks do not give the same letter this often on one page.


def without_false_accents(lines: Sequence[Sequence[Character]]) -> list[list[Character]]:
    """Keep an unclear foreign letter only if it belongs to a language that the page shows other signs of.

    Such a sign is another letter of the language that is printed clearly, or one that is repeated often.
    """
    foreign = [character for line in lines for character in line if character.is_foreign]
    counts = Counter(character.text.lower() for character in foreign)
    signs = {each.text.lower() for each in foreign if not each.instead or counts[each.text.lower()] >= _MIN_REPETITIONS}
    expected = signs.union(*(alphabet for alphabet in ALPHABETS.values() if not signs.isdisjoint(alphabet)))
    return [
        [
            character._replace(text=character.instead)
            if character.instead and character.text.lower() not in expected
            else character
            for character in line
        ]
        for line in lines
    ]
