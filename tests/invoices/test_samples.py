import shlex
from pathlib import Path

import pytest

from docmill import Extraction, Page
from docmill.invoices import find_invoice
from tests.invoices.reading import invoice_of, values

SAMPLES = {
    f"{file.stem}-{number}": sample
    for file in sorted(Path(__file__).with_name("samples").glob("*.txt"))
    for number, sample in enumerate(file.read_text("utf-8").split("\n=== ")[1:], 1)
}


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_a_sample_gives_the_fields_in_its_first_line(sample):
    heading, text = sample.split("\n", 1)
    expected = dict(pair.split("=") for pair in shlex.split(heading) if pair != "ocr")
    found = values(invoice_of(text, ocr=heading.endswith(" ocr")))
    assert {name: found.get(name) for name in expected} == expected


@pytest.mark.parametrize("piece", ["Total 1,00 VAT ", "Invoice no ", "Total  {0},00\nAmount due  {0},50\nPaid  1,00\n"])
@pytest.mark.timeout(60)
def test_a_text_of_nothing_but_labels_is_not_compared_label_by_label(piece):
    page = Page(1, "".join(map(piece.format, range(8000))), "text", 1.0, "test", 0, 0, "pt")
    assert find_invoice(Extraction((page,), "text/plain")).pages == (1,)
