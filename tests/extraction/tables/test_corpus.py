"""The floors of accuracy for tables."""

import pytest

from tests.support.corpora import PDFS, score
from tests.support.running import DOCMILL

pytestmark = pytest.mark.corpus


def test_the_tables_of_reports_and_the_items_of_invoices():
    scores = score("score_tables", PDFS, f"{DOCMILL} extract --ocr never --format markdown --out {{out}} {{files}}")
    floors = {"f1": 98.5, "exact": 80, "items": 98}

    assert {name: scores[name] for name, floor in floors.items() if scores[name] < floor} == {}
