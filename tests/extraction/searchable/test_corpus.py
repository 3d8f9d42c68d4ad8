"""The floor of a searchable PDF's accuracy, on the first scan of each set."""

import pytest

from tests.support.corpora import SCANS, scans
from tests.support.running import docmill
from tests.support.word_errors import count_word_errors, error_rate

pytestmark = pytest.mark.corpus

MAX_ERROR_RATES = {"receipts": 0.34, "invoices": 0.025, "prose": 0.08, "swedish": 0.015}


def test_pdftotext_reads_the_words_of_real_scans(tmp_path):
    first = {name: next(file for file in scans() if SCANS / name in file.parents) for name in MAX_ERROR_RATES}
    done = docmill("extract", *first.values(), "--format", "pdf", "--lang", "eng+swe", "--out", tmp_path)
    assert done.returncode == 0, done.stderr

    rates = {name: error_rate(count_word_errors(tmp_path / f"{scan.stem}.pdf", [scan])) for name, scan in first.items()}
    assert {name: rate for name, rate in rates.items() if rate > MAX_ERROR_RATES[name]} == {}
