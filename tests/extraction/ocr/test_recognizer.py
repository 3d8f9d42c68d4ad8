"""What the recognizer says about each word."""

import re

import numpy as np
import pytest
from PIL import Image, ImageDraw

from docmill.extraction.ocr.ctc import Character
from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.line_crop import crop_line
from docmill.extraction.ocr.page_context import apply_page_context
from docmill.extraction.ocr.recognizer import RecognizedLine
from tests.extraction.ocr.lines import FONT, crop_of


def test_a_word_carries_its_weakest_character_and_the_weakest_in_its_number():
    confidences = {"R": 0.5, ".": 0.8}
    crop = crop_of("RM3.20")
    characters = [
        Character(text, crop.left + 10 + 20 * index, confidences.get(text, 1), 0, 0.3 * (text == "0"), "0", 0, 1)
        for index, text in enumerate("RM3.20")
    ]
    [word] = RecognizedLine(crop, characters).words(0, 0)
    assert (word.text, word.weakest_character, word.weakest_in_number) == ("RM3.20", 0.5, 0.7)
    assert word.plain() == word[:6]


@pytest.mark.parametrize("is_white_print", [False, True])
def test_a_crop_is_black_on_white_even_where_a_shadow_covers_most_of_it(is_white_print):
    image = Image.new("L", (220, 150), 255)
    ImageDraw.Draw(image).text((110, 75), "755.22", 120, FONT, "mm")
    light = np.interp(np.arange(220), (40, 85), (1, 0.45))
    pixels = (np.asarray(image) * light).astype(np.uint8)
    pixels = 255 - np.asarray(image) if is_white_print else pixels
    crop = crop_line(LineBox(110, 75, 130, 42, 0), pixels)
    assert len(crop.ink_edges) == 2 * len("755.22")


def line_of(text, **changes):
    """Return a line that was read with full confidence, but for the `changes` to the character after each ^."""
    plain = text.replace("^", "")
    crop = crop_of(plain)
    characters = []
    for match in re.finditer(r"( ?)(\^?)(\S)", text):
        space, changed, symbol = match.groups()
        before = text[: match.end()].replace("^", "")
        column = crop.left + (FONT.getlength(before[:-1]) + FONT.getlength(before)) / 2
        marks = (float(symbol == "."), float(symbol == ","))
        character = Character(symbol, column, 1, len(space), 0, "0", 0, float(symbol.isupper()), marks)
        characters.append(character._replace(**changes) if changed else character)
    return RecognizedLine(crop, characters)


def texts(line):
    return [word.text for word in line.words(0, 0)]


@pytest.mark.parametrize("text", ["Org nr", "org nr", "Sum due", "sum due", "Cola 12", "oss"])
def test_the_height_of_an_initial_decides_its_case(text):
    line = line_of(text)
    first, *others = line.characters
    misread = line._replace(characters=[first._replace(text=first.text.lower(), uppercase=0), *others])
    assert texts(misread) == text.split()


@pytest.mark.parametrize(
    ("text", "changes", "expected"),
    [
        ("61 ^48", {"marks_before": (0.2, 0)}, "61.48"),
        ("61 ^48", {"marks_before": (0.01, 0)}, "61 48"),
        ("123 ^45 Stad", {"marks_before": (0.2, 0)}, "123 45 Stad"),
        ("24, ^84", {"space_before": 0.6}, "24,84"),
        ("items 5, 10", {}, "items 5, 10"),
        ("RMO.28", {}, "RM0.28"),
        ("NO.28", {}, "NO.28"),
        ("6.^CO", {"digit_confidence": 0.01}, "6.00"),
        ("^0live", {"confidence": 0.7}, "Olive"),
        ("0x1f 10kg", {}, "0x1f 10kg"),
    ],
)
def test_a_word_s_shape_decides_only_where_the_recognizer_was_unsure(text, changes, expected):
    assert texts(line_of(text, **changes)) == expected.split()


def test_a_mark_that_was_put_back_is_as_weak_as_its_evidence():
    [word] = line_of("61 ^48", marks_before=(0, 0.2)).words(0, 0)
    assert (word.text, word.weakest_in_number) == ("61,48", 0.2)


@pytest.mark.parametrize(
    ("text", "marks", "others", "expected"),
    [
        ("83^.73", (0.7, 0.3), 4, "83,73"),
        ("83^.73", (0.7, 0.3), 2, "83.73"),
        ("83^.73", (0.999, 0.001), 4, "83.73"),
        ("19^.04^.25", (0.7, 0.3), 4, "19.04.25"),
    ],
)
def test_a_page_s_other_amounts_decide_an_unsure_decimal_mark(text, marks, others, expected):
    assert texts(first_in_context(line_of(text, marks=marks), *[line_of("12,50")] * others)) == [expected]


def first_in_context(*lines, indent=0):
    """The lines stand below each other and end in one column, but for the first one's indent."""
    ends = [(500 + (0 if row else indent), 40 * row) for row in range(len(lines))]
    return apply_page_context(lines, ends)[0]


@pytest.mark.parametrize(
    ("text", "indent", "expected"),
    [("25 00", 0, "25,00"), ("25 00", -200, "25 00"), ("100", 0, "100"), ("Box 25 00", 0, "Box 25 00")],
)
def test_a_gap_in_a_column_of_amounts_is_a_lost_decimal_mark(text, indent, expected):
    line = first_in_context(line_of(text), *[line_of("12,50")] * 4, indent=indent)
    assert texts(line) == expected.split()
    assert (line.words(0, 0)[0].weakest_in_number < 0.5) == (expected != text)


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([], "WESTERN"),
        ([("M^ÜLLER", "")], "WESTERN"),
        ([("BUCURE^ȘTI", "")], "WESȚERN"),
        ([("BUCURE^ȘTI", "S")], "WESTERN"),
        ([("PIA^ȚA", "T")] * 3, "WESȚERN"),
    ],
)
def test_an_unclear_foreign_letter_stays_only_if_the_page_shows_its_language(others, expected):
    lines = [line_of(text, is_foreign=True, instead=instead) for text, instead in [("WES^ȚERN", "T"), *others]]
    assert texts(first_in_context(*lines)) == [expected]
