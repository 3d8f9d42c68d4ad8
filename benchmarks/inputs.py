"""The files that the speed benchmarks read: the corpora if they are there, and generated files if not."""

import io

import pypdfium2

from tests.support import corpora, files

GENERATED_PDFS = 60  # About as many files as the corpus has.
GENERATED_SCANS = 8
SCAN_DPI = 200
POINTS_PER_INCH = 72
_TERMS = "The payment for this order is due within thirty days of the date that stands above.\n" * 36


def dense_invoice(number):
    """A page with a table and 36 lines of prose, for `files.pdf`."""
    return files.together(files.invoice(str(number)), files.lines(_TERMS, y=590))


def digital_pdfs(folder):
    if corpora.PDFS.exists():
        return corpora.scored_pdfs()
    paths = [folder / f"invoice-{number}.pdf" for number in range(GENERATED_PDFS)]
    for number, path in enumerate(paths):
        path.write_bytes(files.pdf(*(dense_invoice(3 * number + page) for page in range(3))))
    return paths


def scans(folder):
    if corpora.SCANS.exists():
        return corpora.scans()
    (folder / "invoices").mkdir(exist_ok=True)
    paths = [folder / f"invoices/{number}.png" for number in range(GENERATED_SCANS)]
    for number, path in enumerate(paths):
        with pypdfium2.PdfDocument(io.BytesIO(files.pdf(dense_invoice(number)))) as document:
            document[0].render(scale=SCAN_DPI / POINTS_PER_INCH, grayscale=True).to_pil().save(path)
    return paths


def page_count(path):
    with pypdfium2.PdfDocument(path) as document:
        return len(document)
