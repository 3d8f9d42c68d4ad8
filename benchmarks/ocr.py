"""OCR: word errors and CPU beside the peers, and one long scan on one core and on two."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil
from PIL import Image

from benchmarks import inputs
from benchmarks.choosing import chosen, rounds, scaled
from benchmarks.timing import cost, cpu_seconds, in_turns, megabytes
from docmill.extraction import ExtractionPool, Options
from tests.support import files
from tests.support.corpora import SCANS, TESSERACT, score
from tests.support.running import DOCMILL

OURS = f"{DOCMILL} extract --jobs 1 --layout reading --lang {{lang}} --out {{out}} {{files}}"
CONTENDERS = {
    "Tesseract command": TESSERACT,
    "docmill": OURS,
    "docmill, `--engine tesseract`": f"{OURS} --engine tesseract",
    "Stock RapidOCR": f"{sys.executable} {Path(__file__).with_name('peers')}/stock_rapidocr.py {{out}} {{files}}",
}
SETS = ("receipts", "invoices", "prose", "swedish")


def accuracy(_):
    if not SCANS.exists():
        print(f"Accuracy was not scored, because {SCANS} is missing.")
        return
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


def warm(folder):
    """The two take turns page by page. docmill has read every page once before."""
    scans = inputs.scans(folder)
    scans = scans[: scaled(len(scans))]
    ours = 0.0
    theirs = 0.0
    with ExtractionPool(Options(processes=1)) as pool:
        for is_timed in (False, *[True] * rounds(2)):
            for file in scans:
                language = "swe" if "swedish" in file.parts else "eng"
                before = cpu_seconds(psutil.Process().pid)
                pool.read(file, options=replace(pool.options, tesseract_language=language))
                if is_timed:
                    ours += cpu_seconds(psutil.Process().pid) - before
                    theirs += cost(["tesseract", file, "-", "-l", language]).cpu_seconds
        peak = max(megabytes([child]) for child in psutil.Process().children())
    pages = rounds(2) * len(scans)
    print("| CPU s/page, warm | Tesseract command | Ratio | The OCR process, MB |\n|--:|--:|--:|--:|")
    print(f"| {ours / pages:.2f} | {theirs / pages:.2f} | {ours / theirs:.2f}× | {peak:.0f} |")


def cores(folder):
    pages = [files.pasted(Image.open(file)) for file in inputs.scans(folder) if "invoices" in file.parts] * 5
    pages = pages[: scaled(len(pages))]
    file = folder / "scan.pdf"
    file.write_bytes(files.pdf(*pages))
    commands = {cpus: ["taskset", "--cpu-list", cpus, DOCMILL, "extract", file] for cpus in ("0", "0,1")}
    one, two = (each.seconds for each in in_turns(commands, rounds(2)).values())
    print(f"| A scan of {len(pages)} pages, on one core | On two | Speed-up |\n|--:|--:|--:|")
    print(f"| {one:.1f} s | {two:.1f} s | {one / two:.2f}× |")


def main():
    for measure in chosen(__doc__, accuracy, warm, cores):
        print()
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))


if __name__ == "__main__":
    main()
