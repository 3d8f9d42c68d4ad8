"""Searchable PDFs: word errors as pdftotext reads them, and CPU, beside OCRmyPDF.

Each set of scans becomes one PDF, which both get. OCRmyPDF has its cheapest settings: no PDF/A and no optimization.
"""

import tempfile
from collections import Counter
from pathlib import Path

import pikepdf

from benchmarks.choosing import chosen, rounds, scaled
from benchmarks.timing import in_turns
from docmill.extraction import Options
from docmill.extraction.searchable.image_pages import add_image_pages
from tests.support.corpora import SCANS, scans
from tests.support.running import DOCMILL
from tests.support.word_errors import count_word_errors, error_rate

SETS = ("receipts", "invoices", "prose", "swedish")


def run_both(folder, images, language):
    """Return each contender's CPU seconds and its output."""
    source = folder / "scan.pdf"
    with pikepdf.new() as pdf:
        for image in images:
            with image.open("rb") as file:
                assert len(list(add_image_pages(pdf, file, Options().max_pixels))) == 1
        pdf.save(source)
    outputs = {"docmill": folder / "out/scan.pdf", "OCRmyPDF": folder / "peer.pdf"}
    cheapest = ["--output-type", "pdf", "--optimize", "0"]
    commands = {
        "docmill": [DOCMILL, "extract", source, "--format", "pdf", "--lang", language, "--out", folder / "out"],
        "OCRmyPDF": ["ocrmypdf", *cheapest, "-l", language, source, outputs["OCRmyPDF"]],
    }
    costs = in_turns({name: [*command, "--jobs", "1"] for name, command in commands.items()}, rounds(1))
    return {name: (costs[name].cpu_seconds, outputs[name]) for name in commands}


def row(name, totals):
    cells = [name, str(totals["docmill"]["pages"])]
    cells += [f"{error_rate(each):.1%}" for each in totals.values()]
    cells += [f"{each['cpu_seconds'] / each['pages']:.2f}" for each in totals.values()]
    return f"| {' | '.join(cells)} |"


def sets(folder):
    print("| Set | Pages | Word errors, docmill | OCRmyPDF | CPU s/page, docmill | OCRmyPDF |\n|---" + "|--:" * 5 + "|")
    whole = {}
    for name in SETS:
        images = [file for file in scans() if name in file.parts]
        images = images[: scaled(len(images))]
        totals = {}
        for contender, (cpu_seconds, output) in run_both(folder, images, "swe" if name == "swedish" else "eng").items():
            totals[contender] = count_word_errors(output, images)
            totals[contender].update(pages=len(images), cpu_seconds=cpu_seconds)
            whole.setdefault(contender, Counter()).update(totals[contender])
        print(row(name.title(), totals), flush=True)
    print(row("All", whole))


def one_page(folder):
    """Start-up weighs most here."""
    image = next(file for file in scans() if "invoices" in file.parts)
    cells = [f"{cpu_seconds:.2f}" for cpu_seconds, _ in run_both(folder, [image], "eng").values()]
    print(f"| CPU s for a file of one page, docmill | OCRmyPDF |\n|--:|--:|\n| {' | '.join(cells)} |")


def main():
    measures = chosen(__doc__, sets, one_page)
    if not SCANS.exists():
        print(f"Searchable PDFs were not measured, because {SCANS} is missing.")
        return
    for measure in measures:
        print()
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))


if __name__ == "__main__":
    main()
