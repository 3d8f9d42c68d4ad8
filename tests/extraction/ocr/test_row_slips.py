"""A column that has slipped against its labels is found by the rows left over at its ends."""

import numpy as np

from docmill.extraction.ocr.row_slips import repaired_rows

ENDS = np.array([(0, 10)] * 3 + [(30, 35)] * 3)  # Three labels, and then three amounts.


def repairs(rows):
    return [repaired.tolist() for repaired in repaired_rows(np.array(rows), ENDS, 2.0 * np.array(rows))]


def test_amounts_a_row_too_low_or_too_high_go_back_to_their_labels():
    assert repairs([0, 1, 2, 1, 2, 3]) == [[0, 1, 2, 0, 1, 2]]
    assert repairs([1, 2, 3, 0, 1, 2]) == [[0, 1, 2, 0, 1, 2]]


def test_full_rows_need_no_repair():
    assert repairs([0, 1, 2, 0, 1, 2]) == []
