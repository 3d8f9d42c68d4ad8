"""The arrays that describe a page."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from docmill.extraction import compiled
from docmill.extraction.layout import analyze, lay_out
from docmill.extraction.layout.columns import LEFT, RIGHT
from tests.extraction.layout.test_text import span


def arguments(words):
    return [word[0] for word in words], np.array([word[1:] for word in words], float).T


def test_a_table_has_lines_spans_and_columns():
    words = span("Rent paid", 0, 0) + span("900.00", 200, 0, right=True)
    words += span("5.00", 200, 14, right=True) + span("Tax", 0, 14)
    analysis = analyze(*arguments(words))
    assert [words[i][0] for i in analysis.order] == ["Rent", "paid", "900.00", "Tax", "5.00"]
    assert analysis.line_starts.tolist() == [True, False, False, True, False]
    assert analysis.span_starts.tolist() == [True, False, True, True, True]
    assert analysis.alignments.tolist() == [LEFT, RIGHT, LEFT, RIGHT]
    rent, amount, tax, other_amount = analysis.columns
    assert rent == tax != amount == other_amount


def test_an_empty_page_has_no_lines():
    assert [len(array) for array in analyze(*arguments([]))] == [0] * 7


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("library", [compiled.library, None], ids=["C", "NumPy"])
@given(st.lists(st.tuples(*[st.floats() | st.sampled_from([math.inf, 0, 10, 1e38])] * 4), min_size=1), st.booleans())
def test_no_coordinate_loses_a_word_or_makes_an_endless_text(library, boxes, reading):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiled, "library", library)
        text = lay_out(["word"] * len(boxes), np.array(boxes, float).T, reading=reading)
    assert text.split() == ["word"] * len(boxes)
    assert len(text) < 2000 * len(boxes)
