"""Scores the invoice fields beside invoice2data, and measures their CPU time beside that of the text."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.machine import processor
from benchmarks.timing import in_turns
from tests.invoices.layouts import LAYOUTS, WORDINGS, invoice_pdf
from tests.support import SHARED, corpora
from tests.support.running import DOCMILL

ROUNDS = int(os.environ.get("BENCH_ROUNDS", "5"))
PASSES = 6
ANSWERS = SHARED / "corpus/invoices.json"
PEER = [sys.executable, str(Path(__file__).with_name("peers") / "invoice2data_fields.py")]
CONTENDERS = {
    "docmill": f"{DOCMILL} invoice --lang {{lang}} --out {{out}} {{files}}",
    "invoice2data": f"{' '.join(PEER)} {{out}} {{files}}",
}


def accuracy():
    print("| | Set | Fields | Right % | Wrong % | Missing % | Verified % | Wrong and verified |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for name, command in CONTENDERS.items():
        done = subprocess.run(corpora.tool("score_invoices", ANSWERS, command), capture_output=True, check=True)
        scores = json.loads(done.stdout)
        for kind, row in (scores["sets"] | {"all": scores["all"]}).items():
            shares = " | ".join(f"{100 * row[key]:.1f}" for key in ("right", "wrong", "missing", "verified"))
            print(f"| {name} | {kind} | {row['fields']} | {shares} | {row['wrong_verified']} |")


def digital_invoices(folder):
    if ANSWERS.exists():
        return sorted(map(str, (corpora.PDFS / "invoices").glob("*.pdf")))
    paths = {folder / f"{code}-{each.__name__}.pdf": (code, each) for code in WORDINGS for each in LAYOUTS}
    for path, (language, layout) in paths.items():
        path.write_bytes(invoice_pdf(language=language, layout=layout))
    return list(map(str, paths))


def cpu(folder):
    files = digital_invoices(folder)
    starts = {
        "text": [DOCMILL, "extract", "--ocr", "never", "--jobs", "1"],
        "fields": [DOCMILL, "invoice", "--ocr", "never", "--jobs", "1"],
    }
    inputs = {"one": files[:1], "all": files, "many": files * PASSES}
    commands = {(name, size): start + chosen for name, start in starts.items() for size, chosen in inputs.items()}
    seconds = {key: cost.cpu_seconds for key, cost in in_turns(commands, ROUNDS).items()}
    further = {name: (seconds[name, "many"] - seconds[name, "all"]) / (PASSES - 1) / len(files) for name in starts}
    rows = {
        "A command for one invoice": {name: seconds[name, "one"] for name in starts},
        f"A command for {len(files)} invoices": {name: seconds[name, "all"] for name in starts},
        "Each further invoice": further,
    }
    print("\n| CPU ms | docmill's text | docmill's fields | Ratio |\n|---|--:|--:|--:|")
    for title, row in rows.items():
        text, fields = (1000 * row[name] for name in starts)
        print(f"| {title} | {text:.1f} | {fields:.1f} | {fields / text:.2f}× |")


def main():
    print(f"{processor()}. The median of {ROUNDS} rounds.\n")
    chosen = sys.argv[1:] or ["accuracy", "cpu"]
    if "accuracy" in chosen and ANSWERS.exists():
        accuracy()
    if "cpu" in chosen:
        with tempfile.TemporaryDirectory() as folder:
            cpu(Path(folder))


if __name__ == "__main__":
    main()
