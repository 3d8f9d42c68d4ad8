"""Digital PDFs: layout and CPU beside the peers, start-up time, and growth with the number of pages."""

import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.choosing import chosen, rounds, scaled
from benchmarks.timing import in_turns, peak_megabytes
from tests.support import files
from tests.support.corpora import PDFS, pages_for_ocr, score
from tests.support.java import classpath, compile_java, java_command
from tests.support.running import DOCMILL

PEERS = Path(__file__).with_name("peers")
PDFBOX = "org.apache.pdfbox:pdfbox:3.0.8"
TIMED_PASSES = 6
BASELINE = "PDFium, no layout"
SLOW_PEER = "pdfplumber"  # It is 40 times slower than the baseline, so it gets one pass and one round.
SCORES = ("row", "gap", "col", "inv")
PDFIUM_SCRIPT = "import sys, pypdfium2; print(pypdfium2.PdfDocument(sys.argv[1])[0].get_textpage().get_text_range())"


def contenders():
    """Each contender's command, to which a folder for the texts and the files are appended."""
    pdfbox = compile_java([PEERS / "PdfBoxText.java"], classpath(PDFBOX))
    python_peer = [sys.executable, PEERS / "pdf_text.py"]
    return {
        "docmill": [DOCMILL, "extract", "--ocr", "never", "--jobs", "1", "--out"],
        BASELINE: [*python_peer, "pdfium"],
        "liteparse": [*python_peer, "liteparse"],
        "pdftotext": [*python_peer, "pdftotext"],
        SLOW_PEER: [*python_peer, "pdfplumber"],
        "PDFBox 3": java_command(pdfbox, "PdfBoxText", options=()),
    }


def milliseconds_per_page(commands, pdfs, folder, passes, round_count):
    """The CPU time of 1 + `passes` passes over the files, less that of one pass. So start-up does not count."""
    copies = [shutil.copy(pdf, folder / f"{number}-{pdf.name}") for number in range(1 + passes) for pdf in pdfs]
    runs = {}
    for name, command in commands.items():
        runs[name, "one pass"] = [*command, folder, *copies[: len(pdfs)]]
        runs[name, "all passes"] = [*command, folder, *copies]
    costs = in_turns(runs, round_count)
    pages = passes * sum(map(inputs.page_count, pdfs))
    return {
        name: 1000 * (costs[name, "all passes"].cpu_seconds - costs[name, "one pass"].cpu_seconds) / pages
        for name in commands
    }


def accuracy_cells(command):
    if not PDFS.exists():
        return ["-"] * len(SCORES)
    scores = score("score_pdf", PDFS, shlex.join(map(str, command)) + " {out} {files}")
    return [f"{scores[kind]:.1f}" for kind in SCORES]


def beside_the_peers(folder):
    pdfs = inputs.digital_pdfs(folder)
    pdfs = pdfs[: scaled(len(pdfs))]
    commands = contenders()
    fast = {name: command for name, command in commands.items() if name != SLOW_PEER}
    times = milliseconds_per_page(fast, pdfs, folder, TIMED_PASSES, rounds(7))
    times |= milliseconds_per_page({SLOW_PEER: commands[SLOW_PEER]}, pdfs, folder, 1, 1)
    print("| | Row | Gap | Col | Inv | CPU ms/page | Against PDFium |\n|---|--:|--:|--:|--:|--:|--:|")
    for name, command in commands.items():
        accuracy = " | ".join(accuracy_cells(command))
        print(f"| {name} | {accuracy} | {times[name]:.2f} | {times[name] / times[BASELINE]:.2f}× |")
    if PDFS.exists():
        ocr_pages, pages = pages_for_ocr()
        print(f"\nWith --ocr auto, {ocr_pages} of {pages} pages ({ocr_pages / pages:.1%}) go to OCR.")
    else:
        print(f"\nThe files were generated, and accuracy was not scored, because {PDFS} is missing.")


def start_up(folder):
    file = folder / "invoice.pdf"
    file.write_bytes(files.invoice_pdf())
    commands = {"docmill": [DOCMILL, "extract", file], "script": [sys.executable, "-c", PDFIUM_SCRIPT, file]}
    commands["typer"] = [DOCMILL, "extract", "--format=text", file]  # The quick parser leaves this spelling to Typer.
    costs = in_turns(commands, rounds(41))
    print("| One page, whole process | docmill | A script that prints PDFium's text | Ratio |\n|---|--:|--:|--:|")
    for name, ours, script in zip(("Time", "CPU"), costs["docmill"], costs["script"], strict=True):
        print(f"| {name} | {1000 * ours:.0f} ms | {1000 * script:.0f} ms | {ours / script:.2f}× |")
    print(
        f"\nThrough Typer, the command takes {costs['typer'].cpu_seconds / costs['docmill'].cpu_seconds:.1f}× the CPU."
    )


def growth(folder):
    commands = {}
    for pages in map(scaled, (100, 1000, 10_000)):
        file = folder / f"{pages}.pdf"
        file.write_bytes(files.pdf(*map(inputs.dense_invoice, range(pages))))
        commands[pages] = [DOCMILL, "extract", "--jobs", "1", "--out", folder, file]
    print("| Pages | Time, s | Peak memory, MB | Text, MB |\n|--:|--:|--:|--:|")
    for pages, cost in in_turns(commands, rounds(3)).items():
        text_megabytes = (folder / f"{pages}.txt").stat().st_size / 2**20
        print(f"| {pages:,} | {cost.seconds:.2f} | {peak_megabytes(commands[pages]):.1f} | {text_megabytes:.1f} |")


def main():
    for measure in chosen(__doc__, beside_the_peers, start_up, growth):
        print()
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))


if __name__ == "__main__":
    main()
