"""OCR: word errors and CPU beside the peers, and one long scan on one core and on two."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil
from PIL import Image

from benchmarks.choosing import chosen
from benchmarks.timing import cost, cpu_seconds, in_turns, megabytes
from docmill.extraction import ExtractionPool, Options
from tests.support import files
from tests.support.corpora import SCANS, TESSERACT, scans, score
from tests.support.running import DOCMILL

OURS = f"{DOCMILL} extract --jobs 1 --layout reading --lang {{lang}} --out {{out}} {{files}}"
CONTENDERS = {
    "Tesseract command": TESSERACT,
    "docmill": OURS,
    "docmill, `--engine tesseract`": f"{OURS} --engine tesseract",
    "Stock RapidOCR": f"{sys.executable} {Path(__file__).with_name('peers')}/stock_rapidocr.py {{out}} {{files}}",
}
SETS = ("receipts", "invoices", "prose", "swedish")


def accuracy():
    print(f"| Word F1 | {' | '.join(map(str.title, SETS))} | All | Fewer errors | Prose order | CPU s/page, cold |")
    print("|---" + "|--:" * 8 + "|")
    baseline = None
    for name, command in CONTENDERS.items():
        scores = score("score_ocr", SCANS, command)
        whole = scores["all"]
        sets = scores["sets"]
        baseline = baseline or 1 - whole["word_f1"]
        cells = [f"{row['word_f1']:.3f}" for row in (*map(sets.get, SETS), whole)]
        cells += [f"{1 - (1 - whole['word_f1']) / baseline:.0%}", f"{sets['prose']['order']:.3f}"]
        print(f"| {name} | {' | '.join(cells)} | {whole['cpu_s_per_page']:.2f} |", flush=True)


def warm(rounds=2):
    """The two take turns page by page. docmill has read every page once before."""
    ours = 0.0
    theirs = 0.0
    with ExtractionPool(Options(processes=1)) as reader:
        for counts in (False, *[True] * rounds):
            for file in scans():
                language = "swe" if "swedish" in file.parts else "eng"
                before = cpu_seconds(psutil.Process().pid)
                reader.read(file, options=replace(reader.options, tesseract_language=language))
                if counts:
                    ours += cpu_seconds(psutil.Process().pid) - before
                    theirs += cost(["tesseract", file, "-", "-l", language]).cpu_seconds
        peak = max(megabytes([child]) for child in psutil.Process().children())
    pages = rounds * len(scans())
    print("| CPU s/page, warm | Tesseract command | Ratio | The OCR process, MB |\n|--:|--:|--:|--:|")
    print(f"| {ours / pages:.2f} | {theirs / pages:.2f} | {ours / theirs:.2f}× | {peak:.0f} |")


def cores():
    pages = [files.pasted(Image.open(file)) for file in scans() if "invoices" in file.parts] * 5
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "scan.pdf")).write_bytes(files.pdf(*pages))
        commands = {cpus: ["taskset", "--cpu-list", cpus, DOCMILL, "extract", file] for cpus in ("0", "0,1")}
        one, two = (each.seconds for each in in_turns(commands, 2).values())
    print(f"| A scan of {len(pages)} pages, on one core | On two | Speed-up |\n|--:|--:|--:|")
    print(f"| {one:.1f} s | {two:.1f} s | {one / two:.2f}× |")


def main():
    for measure in chosen(__doc__, accuracy, warm, cores):
        print()
        measure()


if __name__ == "__main__":
    main()
