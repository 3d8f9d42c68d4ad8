"""Decide between a point, a comma and a space in an amount, where the recognizer was unsure.

These rules never touch a digit, and choose only what the recognizer or the gaps in the ink make possible.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from docmill.extraction.ocr.ctc import MARKS, Character
from docmill.extraction.ocr.line_crop import LineCrop
from docmill.extraction.ocr.segmentation import WordSpan, gaps_between

# The last mark before two decimals. A date such as 19.04.25 and an address such as 10.0.0.12 do not match.
_AMOUNT = re.compile(r"(?<![\d.,:/])(?:\d+|\d{1,3}(?:([.,])\d{3})+)(?P<mark>[.,])\d\d(?![\d:/]|[.,]\d)")
_DECIMALS = 2
_MIN_MARK_ROOM = 0.3  # In cap heights. Digits with no mark between them stand closer.
_MIN_LOST_MARK = 0.01  # In a column of amounts, this probability of a mark or a space is enough.
_MAX_GAP = 0.9  # In cap heights. A monospaced mark has this much room around it, and a gap between cells has more.
_MIN_FADED_MARK = 0.1  # The recognizer must give a mark that it did not write this probability.
_MAX_SPACE_AFTER_MARK = 0.9  # Above this probability, "5, 10" is a list and not an amount.
# A page has a decimal mark if it has enough amounts, and enough of them agree.
_MIN_AMOUNTS = 4
_MIN_AGREEMENT = 0.7
_PAGE_MARK_ODDS = 30  # An amount is taken to be this much likelier to have its page's mark than the other one.


def join_split_amounts(line: Sequence[WordSpan], cap_height: float) -> list[WordSpan]:
    """Join "24, 84" and, if a faded mark is likely between them, "61 48"."""
    words = list(line[:1])
    for index, word in enumerate(line[1:], 1):
        before = words[-1]
        first = word.characters[0]
        joint = None
        if re.fullmatch(r"\d\d", word.text) and word.left - before.right < _MAX_GAP * cap_height:
            if re.search(r"\d[.,]$", before.text) and first.space_before < _MAX_SPACE_AFTER_MARK:
                joint = []
            # Only an amount that ends its line counts. A postcode such as 123 45 is followed by its town.
            elif before.text.isdigit() and index == len(line) - 1 and max(first.marks_before) > _MIN_FADED_MARK:
                joint = [_faded_mark(first, column=(before.right + word.left) / 2)]
        if joint is None:
            words.append(word)
        else:
            words[-1] = WordSpan([*before.characters, *joint, *word.characters], before.left, word.right)
    return words


def page_decimal_mark(lines: Sequence[Sequence[Character]]) -> str | None:
    """Return the mark that a page's amounts agree on, if there is one."""
    counts = Counter(line[index].text for line in lines for index in _decimal_marks(line))
    if counts.total() < _MIN_AMOUNTS:
        return None
    [(mark, count)] = counts.most_common(1)
    return mark if count >= _MIN_AGREEMENT * counts.total() else None


def prefer_mark(line: Sequence[Character], mark: str) -> list[Character]:
    """Give the line's amounts the page's decimal mark, unless the recognizer was sure of the other one."""
    characters = list(line)
    for index in _decimal_marks(line):
        character = line[index]
        for_mark = _PAGE_MARK_ODDS * character.marks[MARKS.index(mark)]
        against = character.marks[1 - MARKS.index(mark)]
        if character.text != mark and for_mark > against:
            characters[index] = character._replace(
                text=mark, confidence=sum(character.marks) * for_mark / (for_mark + against)
            )
    return characters


def ends_in_amount(line: Sequence[Character]) -> bool:
    return len(line) - _DECIMALS - 1 in _decimal_marks(line)


def with_lost_mark(line: Sequence[Character], crop: LineCrop, mark: str) -> list[Character] | None:
    """If the line is only digits, with room for a decimal mark before the last two, return it with that mark."""
    if not re.fullmatch(r"-?\d{3,6}", "".join(character.text for character in line)):
        return None
    *others, (start, end), last = gaps_between(line, crop)
    after = line[-_DECIMALS]
    widest_other = max(right - left for left, right in [*others, last])
    has_room = max(_MIN_MARK_ROOM * crop.cap_height, widest_other) < end - start < _MAX_GAP * crop.cap_height
    # The gap after a narrow 1 is wide too, but there the recognizer sees neither a space nor a mark.
    if not has_room or max(after.space_before, *after.marks_before) < _MIN_LOST_MARK:
        return None
    restored = _faded_mark(after, column=(start + end) / 2)._replace(text=mark)
    return [*line[:-_DECIMALS], restored, after._replace(space_before=0), line[-1]]


def _decimal_marks(line: Sequence[Character]) -> Iterator[int]:
    """Yield the index of each amount's decimal mark."""
    text = ""
    index_at = {}
    for index, character in enumerate(line):
        text += " " * round(character.space_before)
        index_at[len(text)] = index
        text += character.text
    return (index_at[match.start("mark")] for match in _AMOUNT.finditer(text))


def _faded_mark(after: Character, column: float) -> Character:
    """The mark keeps its low probability as its confidence, so the amount is reported as doubtful."""
    confidence = max(after.marks_before)
    text = MARKS[after.marks_before.index(confidence)]
    return Character(text, column, confidence, 0, 0, after.digit, 0, 0, marks=after.marks_before)
