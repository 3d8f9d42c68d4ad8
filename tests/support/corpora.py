"""The corpora in ../shared, and their scorers."""

import json
import subprocess
import sys
from itertools import groupby

from docmill.extraction import Options
from docmill.extraction.formats.pdf.document import open_pdf
from docmill.extraction.formats.pdf.text_layer import read_text_layer
from tests.support import SHARED
from tests.support.running import DOCMILL

PDFS, SCANS, HARD = (SHARED / "corpus" / name for name in ("pdf", "scans", "hard"))
TESSERACT = "tesseract {} - -l {lang}"


def tool(name, *arguments):
    return [sys.executable, SHARED / "tools" / f"{name}.py", *map(str, arguments)]


def score(scorer, corpus, command):
    done = subprocess.run(tool(scorer, corpus, command, "--json"), capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def scored_pdfs():
    return sorted(file for kind in ("tables", "invoices") for file in (PDFS / kind).glob("*.pdf"))


def scans():
    return sorted(file for file in SCANS.rglob("*") if file.suffix in (".png", ".jpg", ".tif"))


def extract_json(files, out, *options):
    done = subprocess.run([DOCMILL, "extract", "--format", "json", "--out", out, *options, *files], capture_output=True)
    assert done.returncode == 0, done.stderr


def read_scans(out):
    """Use the default settings, but for the language, and the reading layout for the prose, whose order is scored."""
    options = {"receipts": (), "invoices": (), "swedish": ("--lang", "swe"), "prose": ("--layout", "reading")}
    for name, chosen in options.items():
        extract_json([file for file in scans() if SCANS / name in file.parents], out / name, *chosen)
    for file in out.glob("*/*.json"):
        pages = json.loads(file.read_bytes())["pages"]
        file.with_suffix(".txt").write_text("\f".join(page["text"] for page in pages), encoding="utf-8")
    return out


def read_generated(out):
    """A file's name begins with its language."""
    images = sorted(file for file in (SHARED / "corpus/numbers").glob("*/*") if file.suffix != ".txt")
    for (name, language), files in groupby(images, key=lambda file: (file.parent.name, file.name.split("-")[0])):
        extract_json(files, out / name, "--lang", language)
    return out


def pages_for_ocr():
    """How many pages of the scored PDFs reach the recogniser, whatever it finds there; and how many there are."""
    needs = []
    for file in scored_pdfs():
        with open_pdf(file.read_bytes()) as pdf:
            for index in range(pdf.page_count):
                with pdf.page(index) as page:
                    needs.append(bool(read_text_layer(pdf, page, Options()).regions))
    return sum(needs), len(needs)
