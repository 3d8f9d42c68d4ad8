"""The floors of accuracy for invoice fields. The scans are not read again: other tests share the OCR results."""

import json
import subprocess
from pathlib import Path

import pytest

from docmill.invoices import find_invoice, invoice_details
from docmill.text_extractor.details_reader import read_details
from tests.support import SHARED
from tests.support.corpora import tool
from tests.support.running import DOCMILL

pytestmark = [pytest.mark.corpus, pytest.mark.timeout(900)]

CORPUS = SHARED / "corpus"


def cases_of(*sets):
    cases = json.loads((CORPUS / "invoices.json").read_bytes())
    return [case | {"file": str(CORPUS / case["file"])} for case in cases if case["set"] in sets]


def score(cases, command, folder):
    (folder / "answers").write_text(json.dumps(cases))
    done = subprocess.run(tool("score_invoices", folder / "answers", command, "--misses"), capture_output=True)
    print(done.stderr.decode())  # A failing test shows each field that was not read right.
    assert done.returncode == 0
    return json.loads(done.stdout)["all"]


def test_the_fields_of_digital_invoices(tmp_path):
    scores = score(cases_of("digital"), f"{DOCMILL} invoice --lang {{lang}} --out {{out}} {{files}}", tmp_path)

    assert scores["right"] >= 0.97
    assert scores["verified"] >= 0.3
    assert scores["wrong_verified"] == 0


@pytest.mark.parametrize(("sets", "floor"), [(("clean",), 0.96), (("receipts",), 0.9), (("poor", "photo"), 0.95)])
def test_the_fields_of_scans(sets, floor, scan_results, generated_results, tmp_path):
    cases = cases_of(*sets)
    for number, case in enumerate(cases):  # The scorer names each result by its place among the answers.
        results = scan_results if case["set"] == "receipts" else generated_results
        details = json.loads((results / case["set"] / f"{Path(case['file']).stem}.json").read_bytes())
        extraction = read_details(json.dumps(details | {"has_invoice_data": True}))  # No scan has a payment code.
        (tmp_path / f"{number}.json").write_text(json.dumps(invoice_details(find_invoice(extraction))))
    scores = score(cases, f"cp {tmp_path}/*.json {{out}} # {{files}}", tmp_path)

    assert scores["right"] >= floor
    assert scores["verified"] >= 0.4
    assert scores["wrong_verified"] == 0
