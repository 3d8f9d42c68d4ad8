"""The floors of accuracy."""

import subprocess
from pathlib import Path

import pytest

from tests.support.corpora import HARD, PDFS, SCANS, TESSERACT, pages_for_ocr, score, tool
from tests.support.running import DOCMILL, docmill

pytestmark = [pytest.mark.corpus, pytest.mark.timeout(600)]


def test_every_pdf_is_read(tmp_path):
    files = list(PDFS.rglob("*.pdf"))
    done = docmill("extract", "--out", tmp_path, *files)
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.iterdir())) == len(files) > 90


def test_layout():
    scores = score("score_pdf", PDFS, f"{DOCMILL} extract --out {{out}} {{files}}")
    floors = {"row": 99.9, "gap": 99.5, "col": 99.3, "inv": 100}
    assert {name: scores[name] for name, floor in floors.items() if scores[name] < floor} == {}


def test_needless_ocr():
    recognised, pages = pages_for_ocr()
    assert recognised / pages <= 0.03


def test_ocr_beside_tesseract(scan_results):
    ours = score("score_ocr", SCANS, f"cp {scan_results}/*/*.txt {{out}} # {{files}}")
    print(ours)
    theirs = score("score_ocr", SCANS, TESSERACT)
    assert ours["all"]["failed_runs"] == theirs["all"]["failed_runs"] == 0
    assert 1 - ours["all"]["word_f1"] <= 0.3 * (1 - theirs["all"]["word_f1"])
    assert [name for name, row in ours["sets"].items() if row["word_f1"] <= theirs["sets"][name]["word_f1"]] == []
    assert ours["sets"]["prose"]["order"] >= 0.95


@pytest.mark.parametrize(("layout", "options"), [("physical", ()), ("reading", ("--columns",))])
def test_hard_cases(layout, options):
    command = f"{DOCMILL} extract {{}} --lang {{lang}} --layout {layout}"
    arguments = tool("check_cases", HARD, command, "--jobs", 2, *options)
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_more_hard_cases():
    # The checker takes a form feed at the very end to close the last page. Without one, it misses a blank last page.
    command = f"""sh -c '{DOCMILL} extract "$0" --lang {{lang}} && printf "\\f"' {{}}"""
    arguments = tool("check_cases", HARD.with_name("hard2"), command, "--jobs", 2)
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert done.stdout == "54 of 54\n", done.stdout + done.stderr


def test_hidden_words_are_reported_only_where_a_look_at_the_page_confirmed_them():
    done = docmill("extract", "--ocr", "never", *PDFS.rglob("*.pdf"))
    reported = {Path(line.split(": ")[1]).stem for line in done.stderr.splitlines() if "Hidden text" in line}
    assert reported == {"us-002", "us-020", "us-032"}
