"""The floors for numbers, accents and rows in OCR. All tests here share one run, with default settings."""

import json
import shutil
import subprocess

import pytest

from tests.support import SHARED
from tests.support.corpora import SCANS, tool

pytestmark = [pytest.mark.corpus, pytest.mark.timeout(900)]

GENERATED = ("clean", "poor", "photo")
# Where a public label differs from what the receipt shows. These corrections are model-labelled.
LABEL_CORRECTIONS = {"sroie-211.txt": {"24:41:00": "21:41:00", "23.22": "23.32"}}


@pytest.fixture(scope="module")
def scores(tmp_path_factory, scan_results, generated_results):
    """The scorer's row for each of the sets receipts, clean, poor and photo."""
    corpus = tmp_path_factory.mktemp("corpus")
    for folder in (SCANS / "receipts", *(SHARED / "corpus/numbers" / name for name in GENERATED)):
        (corpus / folder.name).mkdir()
        for file in folder.iterdir():
            shutil.copyfile(file, corpus / folder.name / file.name)
    for name, corrections in LABEL_CORRECTIONS.items():
        label = corpus / "receipts" / name
        for wrong, right in corrections.items():
            label.write_bytes(label.read_bytes().replace(wrong.encode(), right.encode()))
    results = tmp_path_factory.mktemp("results")
    shutil.copytree(scan_results / "receipts", results / "receipts")
    shutil.copytree(generated_results, results, dirs_exist_ok=True)
    arguments = tool("score_numbers", corpus, "--keep", results, "--json", "--errors")
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    print(done.stderr, done.stdout)  # A failing test shows each number that was not read right.
    return json.loads(done.stdout)["sets"]


def share_of_numbers(scores, measure, sets):
    rows = [scores[name] for name in sets]
    return sum(row[measure] * row["numbers"] for row in rows) / sum(row["numbers"] for row in rows)


@pytest.mark.parametrize("sets", [("receipts",), GENERATED], ids=["receipts", "generated"])
def test_few_wrong_numbers_have_no_flag(scores, sets):
    assert share_of_numbers(scores, "silent", sets) <= 0.005


@pytest.mark.parametrize(("name", "ceiling"), [("receipts", 0.07), ("clean", 0.03)])
def test_few_right_numbers_have_a_flag(scores, name, ceiling):
    assert scores[name]["needless"] <= ceiling


def test_photos_keep_their_numbers_and_rows(scores):
    assert scores["photo"]["right"] >= 0.94
    assert scores["photo"]["rows"] >= 0.97


@pytest.mark.parametrize(("name", "floor"), [("receipts", 0.97), ("clean", 0.99), ("poor", 0.95)])
def test_numbers_are_read_right(scores, name, floor):
    assert scores[name]["right"] >= floor


@pytest.mark.parametrize(("name", "floor"), [("clean", 0.99), ("poor", 0.97)])
def test_accented_letters_are_read_right(scores, name, floor):
    assert scores[name]["accents"] >= floor
