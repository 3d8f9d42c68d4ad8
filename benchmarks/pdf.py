"""Text layers: layout and CPU beside the peers, start-up, and growth with the number of pages."""

import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks.choosing import chosen
from benchmarks.timing import in_turns, peak_megabytes
from tests.support import files
from tests.support.corpora import PDFS, pages_for_ocr, score, scored_pdfs, tool
from tests.support.java import classpath, compile_java, java_command
from tests.support.running import DOCMILL

PDFBOX = "org.apache.pdfbox:pdfbox:3.0.8"
PASSES, ROUNDS = 6, 7
BARE_SCRIPT = "import sys, pypdfium2; print(pypdfium2.PdfDocument(sys.argv[1])[0].get_textpage().get_text_range())"


def contenders():
    """For each, the command that is followed by a folder for the texts and by the files."""
    boxed = compile_java([Path(__file__).with_name("peers") / "Boxed.java"], classpath(PDFBOX))
    peers = {
        "PDFium, no layout": "pdfium",
        "liteparse": "liteparse",
        "pdftotext": "pdftotext",
        "pdfplumber": "pdfplumber",
    }
    return {
        "docmill": [DOCMILL, "extract", "--ocr", "never", "--jobs", "1", "--out"],
        **{name: tool("pdf_peers", peer, "--out") for name, peer in peers.items()},
        "PDFBox 3": java_command(boxed, "Boxed", options=()),
    }


def milliseconds_a_page(commands, folder, pages, passes, rounds):
    """Start-up and warm-up aside: the cost of 1 + `passes` passes over the corpus, less that of one."""
    copies = []
    for number in range(1 + passes):
        for file in scored_pdfs():
            copies.append(folder / f"{number}-{file.name}")
            copies[-1].write_bytes(file.read_bytes())
    lists = {"once": copies[: len(scored_pdfs())], "often": copies}
    runs = {(name, kind): [*command, folder, *lists[kind]] for name, command in commands.items() for kind in lists}
    costs = in_turns(runs, rounds)
    extra = {name: costs[name, "often"].cpu_seconds - costs[name, "once"].cpu_seconds for name in commands}
    return {name: 1000 * seconds / (passes * pages) for name, seconds in extra.items()}


def beside_the_peers(folder):
    recognised, pages = pages_for_ocr()
    commands = contenders()
    slow = {name: commands[name] for name in ("pdfplumber",)}
    times = milliseconds_a_page({n: c for n, c in commands.items() if n not in slow}, folder, pages, PASSES, ROUNDS)
    times |= milliseconds_a_page(slow, folder, pages, 1, 1)
    print("| | Row | Gap | Col | Inv | CPU ms/page | Against PDFium |\n|---|--:|--:|--:|--:|--:|--:|")
    for name, command in commands.items():
        scores = score("score_pdf", PDFS, shlex.join(map(str, command)) + " {out} {files}")
        cells = " | ".join(f"{scores[kind]:.1f}" for kind in ("row", "gap", "col", "inv"))
        print(f"| {name} | {cells} | {times[name]:.2f} | {times[name] / times['PDFium, no layout']:.2f}× |")
    print(f"\nWith --ocr auto, {recognised} of {pages} pages ({recognised / pages:.1%}) reach the recogniser.")


def start_up(folder):
    (file := folder / "invoice.pdf").write_bytes(files.invoice_pdf())
    ours, bare = in_turns({1: [DOCMILL, "extract", file], 2: [sys.executable, "-c", BARE_SCRIPT, file]}, 41).values()
    print("| One page, whole process | docmill | A script that prints PDFium's text | Ratio |\n|---|--:|--:|--:|")
    for name, one, other in zip(("Time", "CPU"), ours, bare, strict=True):
        print(f"| {name} | {1000 * one:.0f} ms | {1000 * other:.0f} ms | {one / other:.2f}× |")


def growth(folder):
    prose = files.lines(
        "The payment for this order is due within thirty days of the date that stands above.\n" * 36, y=590
    )
    commands = {}
    for count in (100, 1000, 10_000):
        (file := folder / f"{count}.pdf").write_bytes(
            files.pdf(*(files.together(files.invoice(str(number)), prose) for number in range(count)))
        )
        commands[count] = [DOCMILL, "extract", "--jobs", "1", "--out", folder, file]
    print("| Pages | Time, s | Peak memory, MB | Text, MB |\n|--:|--:|--:|--:|")
    for count, cost in in_turns(commands, 3).items():
        text = (folder / f"{count}.txt").stat().st_size / 2**20
        print(f"| {count:,} | {cost.seconds:.2f} | {peak_megabytes(commands[count]):.1f} | {text:.1f} |")


def main():
    for measure in chosen(__doc__, beside_the_peers, start_up, growth):
        print()
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))


if __name__ == "__main__":
    main()
