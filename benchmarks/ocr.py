"""OCR: word errors and CPU beside the peers, and one long scan on one core and on two.

BENCH_OTHER_PYTHON names the Python of another build of docmill, such as a release, that `warm` then measures too.
"""

import os
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import fmean
from subprocess import PIPE

import psutil
from PIL import Image

from benchmarks import inputs
from benchmarks.choosing import chosen, rounds, scaled
from benchmarks.timing import cost, cpu_seconds, in_turns, megabytes
from tests.support import files
from tests.support.corpora import SCANS, TESSERACT, score
from tests.support.running import DOCMILL

PEERS = Path(__file__).with_name("peers")
OURS = f"{DOCMILL} extract --jobs 1 --layout reading --lang {{lang}} --out {{out}} {{files}}"
CONTENDERS = {
    "Tesseract command": TESSERACT,
    "docmill": OURS,
    "docmill, `--engine tesseract`": f"{OURS} --engine tesseract",
    "Stock RapidOCR": f"{sys.executable} {PEERS}/stock_rapidocr.py {{out}} {{files}}",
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


@contextmanager
def warm_docmill(python):
    """Yield the process of a build that stays loaded, and a function that reads a scan and returns the CPU time."""
    with psutil.Popen([python, PEERS / "warm_docmill.py"], stdin=PIPE, stdout=PIPE, text=True) as process:

        def read(file):
            before = cpu_seconds(process.pid)
            print(language_of(file), file, file=process.stdin, flush=True)
            assert process.stdout.readline(), f"{python} could not read {file}."
            return cpu_seconds(process.pid) - before

        yield process, read


def language_of(file):
    return "swe" if "swedish" in file.parts else "eng"


def warm(folder):
    """The contenders take turns page by page, after each docmill has read a page in each language."""
    scans = inputs.scans(folder)
    scans = scans[: scaled(len(scans))]
    with ExitStack() as stack:
        process, ours = stack.enter_context(warm_docmill(sys.executable))
        readers = {"docmill": ours}
        if other_python := os.environ.get("BENCH_OTHER_PYTHON"):
            _, readers["The other build"] = stack.enter_context(warm_docmill(other_python))
        for file in {language_of(file): file for file in scans}.values():
            for read in readers.values():
                read(file)
        readers["Tesseract command"] = lambda file: cost(["tesseract", file, "-", "-l", language_of(file)]).cpu_seconds
        costs = [(file, [read(file) for read in readers.values()]) for file in scans * rounds(2)]
        memory = max(megabytes([child]) for child in process.children(recursive=True))
    print("| CPU s/page, warm | docmill |", *(f"{name} | Ratio |" for name in list(readers)[1:]))
    print("|---" + "|--:" * (2 * len(readers) - 1) + "|")
    for name in (*SETS, "all"):
        if pages := [each for file, each in costs if name == "all" or name in file.parts]:
            own, *others = map(fmean, zip(*pages, strict=True))
            print(f"| {name.title()} | {own:.2f} |", *(f"{other:.2f} | {own / other:.2f}× |" for other in others))
    print(f"\nThe OCR process holds {memory:.0f} MB.")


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
