"""Tables in digital PDFs: accuracy and CPU of the Markdown, beside liteparse's."""

import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.choosing import chosen, rounds, scaled
from benchmarks.pdf import PEERS, milliseconds_per_page
from tests.support.corpora import PDFS, score
from tests.support.running import DOCMILL

TIMED_PASSES = 3
PEER = "liteparse"
SCORES = ("precision", "recall", "f1", "exact", "items")
EXTRACT = [DOCMILL, "extract", "--ocr", "never", "--jobs", "1"]
COMMANDS = {
    "docmill": [*EXTRACT, "--format", "markdown", "--out"],
    PEER: [sys.executable, PEERS / "liteparse_markdown.py"],
}


def accuracy_cells(command):
    if not PDFS.exists():
        return ["-"] * len(SCORES)
    scores = score("score_tables", PDFS, shlex.join(map(str, command)) + " {out} {files}")
    return [f"{scores[kind]:.1f}" for kind in SCORES]


def beside_liteparse(folder):
    pdfs = inputs.digital_pdfs(folder)
    pdfs = pdfs[: scaled(len(pdfs))]
    commands = {**COMMANDS, "docmill, plain text": [*EXTRACT, "--out"]}
    times = milliseconds_per_page(commands, pdfs, folder, TIMED_PASSES, rounds(5))
    print("| | Precision | Recall | F1 | Exact | Items | CPU ms/page | Against liteparse |\n|---" + "|--:" * 7 + "|")
    for name, command in commands.items():
        accuracy = " | ".join(accuracy_cells(command) if name in COMMANDS else ["-"] * len(SCORES))
        print(f"| {name} | {accuracy} | {times[name]:.2f} | {times[name] / times[PEER]:.2f}× |")
    if not PDFS.exists():
        print(f"\nThe files were generated, and accuracy was not scored, because {PDFS} is missing.")


def main():
    for measure in chosen(__doc__, beside_liteparse):
        print()
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))


if __name__ == "__main__":
    main()
