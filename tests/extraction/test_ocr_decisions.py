"""Which regions of a PDF's pages go to OCR."""

import numpy as np
import pytest
from PIL import Image, ImageFilter
from reportlab.graphics import renderPDF
from reportlab.graphics.shapes import Drawing, Path

from docmill.core.errors import ExtractionError
from tests.support.files import (
    image_file,
    invoice,
    invoice_pdf,
    lines,
    pasted,
    pdf,
    picture,
    raw_pdf,
    scan,
    shown,
    stream,
    together,
)

SCANNED = "Harbour Bakery\nThank you for your order\nTotal 13.45"
TABLE = "Widget large 14 200.00\nWidget small 23 310.50\nDelivery north 1 75.25\nPacking crates 6 48.00"
SENTENCE = "Please pay the amount below within thirty days of this letter"


def methods(result):
    return [page.method for page in result.pages]


def photograph():
    noise = np.random.default_rng(1).integers(0, 256, (60, 80, 3), np.uint8)
    return Image.fromarray(noise).resize((800, 600), Image.Resampling.BICUBIC).filter(ImageFilter.DETAIL)


def outlines(text):
    """The letters as filled paths: each run of dark pixels is one rectangle of its line's path."""
    drawing = Drawing(595, 842)
    for number, line in enumerate(text.split("\n")):
        path = Path(strokeColor=None, fillColor="black")
        edges = np.diff(np.asarray(picture(line)) < 128, axis=1).nonzero()
        for y, left, right in zip(edges[0][::2], edges[1][::2], edges[1][1::2], strict=True):
            top = 500 - 20 * number - y / 2
            path.moveTo(left / 2, top)
            for corner in ((right / 2, top), (right / 2, top - 0.5), (left / 2, top - 0.5)):
                path.lineTo(*corner)
            path.closePath()
        drawing.add(path)
    return lambda canvas: renderPDF.draw(drawing, canvas, 0, 0)


def with_garbled_font(text):
    """The letters look right, but their font maps them to the private use area."""
    table = b"begincmap 1 begincodespacerange <00> <ff> endcodespacerange 1 beginbfrange <21> <7e> <e021> endbfrange"
    return raw_pdf(shown(text), font=b"/ToUnicode 4 0 R", objects=[stream(table + b" endcmap")])


def test_a_scan_behind_a_digital_cover_is_read(read):
    result = read(pdf(invoice(), scan(SCANNED)))
    assert methods(result) == ["text", "ocr"]
    assert result.pages[1].text.split() == SCANNED.split()
    assert (result.used_ocr, result.engine) == (True, "rapidocr")
    assert 0.9 < result.confidence < 1


def test_a_scan_with_a_digital_stamp_gives_both_once(read):
    result = read(pdf(together(scan(SCANNED), lines(SENTENCE, y=40))))
    assert methods(result) == ["mixed"]
    assert result.text.split() == [*SCANNED.split(), *SENTENCE.split()]


def test_a_pasted_table_is_read_at_its_place(read):
    page = together(invoice(), pasted(picture(TABLE, (800, 300)), 60, 400, 400, 150), lines("Kind regards", y=300))
    result = read(pdf(page), words=True)
    assert result.text.split() == [*read(invoice_pdf()).text.split(), *TABLE.split(), "Kind", "regards"]
    word = next(word for word in result.pages[0].words if word.text == "Widget")
    assert (word.left, word.top) == pytest.approx((80, 313), abs=4)


def test_text_drawn_as_outlines_is_read(read):
    result = read(pdf(together(invoice(), outlines(TABLE))))
    assert result.text.split() == [*read(invoice_pdf()).text.split(), *TABLE.split()]


def test_a_garbled_layer_is_replaced(read):
    [page] = read(with_garbled_font(SENTENCE)).pages
    assert (page.method, page.text.split()) == ("ocr", SENTENCE.split())
    assert "font" in page.warnings[0]


@pytest.mark.parametrize(
    "extra",
    [pasted(picture("Northgate"), 440, 770, 110, 50), pasted(photograph(), 60, 200, 480, 360)],
    ids=["logo", "photograph"],
)
def test_a_picture_that_is_no_print_costs_no_ocr(reader, extra):
    assert not reader.preview(pdf(together(invoice(), extra))).used_ocr


def test_always_reads_the_page_as_it_looks(read):
    result = read(pdf(lines(SENTENCE)), ocr_mode="always")
    assert (methods(result), result.text.split()) == (["ocr"], SENTENCE.split())


def test_never_warns_of_each_page_that_it_leaves(read):
    assert "OCR is off" in read(pdf(scan(SCANNED)), ocr_mode="never").pages[0].warnings[0]
    assert "may be wrong" in read(with_garbled_font(SENTENCE), ocr_mode="never").pages[0].warnings[0]
    with pytest.raises(ExtractionError, match="ocr_mode") as refusal:
        read(image_file(SCANNED), ocr_mode="never")
    assert refusal.value.code == "OCR_DISABLED"


def test_a_blank_scan_says_that_it_has_no_text(read):
    [page] = read(pdf(scan(""))).pages
    assert (page.text, page.warnings) == ("", ("OCR found no text on the page.",))
