"""Writes invoice2data's fields as `docmill invoice` does. Usage: OUT FILE...

It runs with its built-in templates, with pdftotext for a PDF, and with Tesseract for an image. It runs as it does when
it is installed alone. Where OCRmyPDF is installed too, it would OCR every page of each PDF that matches no template,
which takes minutes, although all these PDFs have their text.
"""

import json
import os
import sys
from pathlib import Path

from invoice2data import extract_data
from invoice2data.extract.loader import read_templates
from invoice2data.input import ocrmypdf, pdftotext, tesseract

NAMES = {
    "invoice_number": "invoice_number",
    "date": "issue_date",
    "date_due": "due_date",
    "amount": "total",
    "iban": "iban",
    "payment_reference": "payment_reference",
}


def main():
    out, *files = map(Path, sys.argv[1:])
    ocrmypdf.ocrmypdf_available = lambda: False
    os.environ["OMP_THREAD_LIMIT"] = "1"  # Tesseract's threads only wait for each other on a machine with few cores.
    templates = read_templates()
    for file in files:
        found = extract_data(str(file), templates, pdftotext if file.suffix == ".pdf" else tesseract) or {}
        texts = {name: str(found[key]).removesuffix(" 00:00:00") for key, name in NAMES.items() if found.get(key)}
        fields = {name: {"value": text, "status": "read"} for name, text in texts.items()}
        (out / f"{file.stem}.json").write_text(json.dumps({"fields": fields}))


if __name__ == "__main__":
    main()
