"""The output of `docmill invoice`, whichever parser read its arguments."""

import gc
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from docmill.app.local_extraction import label_files
from docmill.cli.extract_flags import FLAGS
from docmill.cli.extract_output import render_files
from docmill.cli.output import print_problem
from docmill.core.importing import CollectorPaused
from docmill.extraction import Extraction
from docmill.extraction.render.registry import Renderer
from docmill.invoices import INVOICE_OPTIONS, Invoice, find_invoice, load_labels
from docmill.invoices.details import render_invoice

# An invoice's words and labels are thousands of objects, which need not be searched for garbage while they are in use.
_GARBAGE_COLLECTION_THRESHOLD = 20_000

INVOICE_FLAGS = {
    name: FLAGS[name]
    for name in (
        "--lang",
        "--engine",
        "--ocr",
        "--out",
        "--jobs",
        "--attachments",
        "--pages",
        "--password",
        "--password-file",
        "--skip-done",
        "--timeout",
        "--max-pages",
        "--max-file-bytes",
        "--config",
    )
}


def read_invoices(paths: list[Path], flags: Mapping[str, Any]) -> int:
    """Print or save each file's fields. Return the exit status, which is 1 if any file failed."""
    with CollectorPaused():
        labels = load_labels(label_files(flags.get("config"), flags.get("labels")))
    gc.set_threshold(_GARBAGE_COLLECTION_THRESHOLD)

    def render(extraction: Extraction, file_name: str) -> Iterable[bytes]:
        invoice = find_invoice(extraction, labels)
        _print_problems(invoice, file_name)
        return render_invoice(invoice, file_name)

    renderer = Renderer(render, ".json", "an invoice's fields")
    return render_files(paths, flags, renderer, INVOICE_OPTIONS, prints_warnings=False)


def _print_problems(invoice: Invoice, file_name: str) -> None:
    name = f"{file_name}/{invoice.path}" if invoice.path else file_name
    if invoice.error:
        print_problem(name, f"Not read: {invoice.error}")
    for warning in invoice.warnings:
        print_problem(name, warning)
    for field_name, field in invoice.fields.items():
        if field.status == "conflict":
            print_problem(name, f"{field_name} is in conflict. {field.reason}")
    for child in invoice.children:
        _print_problems(child, file_name)
