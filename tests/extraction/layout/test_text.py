"""The layout engine, on words with boxes."""

import re
from collections import Counter
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from docmill.extraction import compiled
from docmill.extraction.layout import add_side_bearings, lay_out

LETTER = 5
HEIGHT = 10

texts = st.text("abcXY019.,-åß€", min_size=1, max_size=9)
sizes = st.sampled_from([6, 9, 10, 10, 10, 12, 24])


@st.composite
def scattered(draw):
    """Words anywhere: overlapping, on top of each other, of no width."""
    spot = st.tuples(texts | st.just("שלום"), st.integers(0, 600), st.integers(0, 200), st.integers(0, 60), sizes)
    spots = draw(st.lists(spot, min_size=1, max_size=40))
    return [(text, x, y, x + width, y + size) for text, x, y, width, size in spots]


@st.composite
def in_lines(draw):
    """Lines of words, with spaces or wider gaps, and baselines that waver."""
    words, y = [], 0
    for line in draw(st.lists(st.lists(texts, min_size=1, max_size=8), min_size=1, max_size=12)):
        size, x = draw(sizes), draw(st.sampled_from([0, 0, 40, 300]))
        y += size + draw(st.integers(-3, 30))
        for text in line:
            bottom, right = y + draw(st.sampled_from([0, 0, 0, 1, -2])), x + len(text) * size / 2
            words.append((text, x, bottom - size, right, bottom))
            x = right + draw(st.sampled_from([0.25, 0.3, 0.6, 1, 4])) * size
    return words


pages = scattered() | in_lines()


def text_of(words, *, reading=False, scale=1.0, shift=(0, 0)):
    boxes = (np.array([word[1:] for word in words], float) + np.tile(shift, 2)).T * scale
    return lay_out([word[0] for word in words], boxes, reading=reading)


def span(text, x, y, *, right=False):
    x -= right * LETTER * len(text)
    matches = re.finditer(r"\S+", text)
    return [(s[0], x + LETTER * s.start() - 1, y, x + LETTER * s.end() + 1, y + HEIGHT) for s in matches]


@given(pages, st.booleans())
def test_no_word_is_lost_or_doubled(words, reading):
    assert Counter(text_of(words, reading=reading).split()) == Counter(word[0] for word in words)


@given(pages, st.booleans(), st.floats(0.01, 100), st.floats(-5000, 5000), st.floats(-5000, 5000))
def test_moving_or_scaling_a_page_does_not_change_its_text(words, reading, scale, x, y):
    assert text_of(words, reading=reading, scale=scale, shift=(x, y)) == text_of(words, reading=reading)


@given(pages, st.booleans())
def test_an_install_without_a_compiler_gives_the_same_text(words, reading):
    assert compiled.library, "The C library is not built. Install a C compiler, then docmill again."
    with patch.object(compiled, "library", None):
        slowly = text_of(words, reading=reading)
    assert text_of(words, reading=reading) == slowly


@given(st.lists(st.tuples(texts, st.integers(0, 10**7), st.integers(0, 10**7)), min_size=2, max_size=12), st.randoms())
def test_a_table_keeps_its_rows_and_columns_in_whatever_order_it_is_drawn(rows, random):
    rows = [tuple(map(str, row)) for row in rows]
    words = [
        word
        for number, (name, price, amount) in enumerate(rows)
        for word in span(name, 0, 14 * number)
        + span(price, 200, 14 * number, right=True)
        + span(amount, 300, 14 * number, right=True)
    ]
    random.shuffle(words)
    lines = text_of(words).splitlines()
    assert [tuple(re.split(" {2,}", line)) for line in lines] == rows
    assert len({len(line) for line in lines}) == 1


def test_an_empty_cell_leaves_its_column_empty():
    words = span("Item", 0, 0) + span("Debit", 200, 0, right=True) + span("Credit", 300, 0, right=True)
    words += span("Rent paid", 0, 14) + span("900.00", 200, 14, right=True)
    words += span("Refund", 0, 28) + span("5.00", 300, 28, right=True)
    head, debit, credit = text_of(words).splitlines()
    assert len(debit) == head.index("Debit") + len("Debit")
    assert len(credit) == len(head)


def test_at_most_two_blank_lines_stand_together():
    assert text_of(span("head", 0, 0) + span("foot", 0, 800)) == "head\n\n\nfoot\n"


def test_a_word_far_to_the_side_does_not_make_an_endless_line():
    assert len(text_of(span("near", 0, 0) + span("far", 10**8, 0))) < 1100


def test_reading_goes_column_by_column_and_physical_row_by_row():
    left, right = ([f"the {side} column says line {letter}" for letter in "abcde"] for side in ("first", "other"))
    words = [
        word
        for x, column in ((0, left), (180, right))
        for n, line in enumerate(column)
        for word in span(line, x, 12 * n)
    ]
    assert [line for line in text_of(words, reading=True).splitlines() if line] == left + right
    assert [re.split(" {2,}", line) for line in text_of(words).splitlines()] == [
        *map(list, zip(left, right, strict=True))
    ]


def test_columns_that_flow_around_a_caption_are_read_whole_and_then_the_caption():
    words, left, right = [], [], []
    for n, letter in enumerate("abcdefghijklmn"):
        narrow = 5 <= n < 9
        left.append(f"the first tells {letter}" if narrow else f"the first column says line {letter}")
        right.append(f"the other tells {letter}" if narrow else f"the other column says line {letter}")
        words += span(left[-1], 0, 12 * n) + span(right[-1], 300, 12 * n, right=True)
    words += span("The old harbour", 112, 66) + span("in winter", 127, 78)
    lines = [line.strip() for line in text_of(words, reading=True).splitlines() if line]
    assert lines == [*left, *right, "The old harbour", "in winter"]


def test_reading_leaves_a_table_whole():
    words = [
        word
        for n in range(6)
        for word in span("Copy paper in a box", 0, 12 * n) + span(f"{n}.50", 200, 12 * n) + span("EUR", 260, 12 * n)
    ]
    assert text_of(words, reading=True) == text_of(words)


def placed(*rows):
    """Each row is pairs of a word and its left edge."""
    lines = enumerate(rows)
    return [(text, x, 12 * n, x + LETTER * len(text), 12 * n + HEIGHT) for n, row in lines for text, x in row]


def test_a_table_just_inside_the_margin_gets_no_indent_and_keeps_its_columns():
    words = placed([("Statement", 0), ("1042", 100)], [("Paper", 4), ("45.5", 100)], [("Lamp", 4), ("99.0", 100)])
    lines = text_of(words).splitlines()
    assert [line[0] for line in lines] == ["S", "P", "L"]
    assert {len(line) for line in lines} == {24}


def test_a_right_aligned_first_column_keeps_its_single_space():
    assert text_of(placed([("9", 5)], [("10", 0)])) == " 9\n10\n"


def test_the_ink_boxes_of_a_spaced_number_make_one_cell_and_two_amounts_make_two():
    def from_ink(texts, gap):
        return lay_out(texts, add_side_bearings(texts, np.array([[0, 10 + gap], [0, 0], [10, 20 + gap], [10, 10]])))

    assert from_ink(["90", "20"], 4.4) == "90 20\n"
    assert from_ink(["21", "12"], 5.6) == "21 12\n"
    assert "  " in from_ink(["90", "20"], 7.5)
