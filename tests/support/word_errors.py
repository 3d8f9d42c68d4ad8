"""Counts the word errors of a searchable PDF as pdftotext reads it. Words are compared as in the OCR benchmark."""

import importlib.util
import subprocess
from collections import Counter

from tests.support import SHARED


def count_word_errors(pdf, scans):
    """`pdf` has a page for each of the corpus's `scans`. Return their `words`, and those `missed` and `extra`."""
    score_ocr = _scorer()
    text = subprocess.run(["pdftotext", pdf, "-"], capture_output=True, check=True, text=True).stdout
    counts = Counter()
    for scan, page in zip(scans, text.split("\f")[:-1], strict=True):
        truth = Counter(score_ocr.words(score_ocr.read_truth(scan.with_suffix(".txt"))))
        found = Counter(score_ocr.words(page))
        counts.update(words=truth.total(), missed=(truth - found).total(), extra=(found - truth).total())
    return counts


def error_rate(counts):
    """A misread word counts twice: as missed, and as extra."""
    return (counts["missed"] + counts["extra"]) / counts["words"]


def _scorer():
    spec = importlib.util.spec_from_file_location("score_ocr", SHARED / "tools/score_ocr.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
