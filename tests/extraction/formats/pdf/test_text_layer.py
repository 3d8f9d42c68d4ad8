"""A PDF's own text comes out as a reader sees it."""

import io
import re
from unittest.mock import patch

import pytest

from docmill.extraction import Options, compiled
from docmill.extraction.formats.pdf.format import PdfFormat
from tests.support.files import (
    INVOICE_ROWS,
    invoice,
    invoice_pdf,
    lines,
    pdf,
    raw_pdf,
    shown,
    text_pdf,
    together,
    unicode_font,
)


def cells(text):
    return [tuple(re.split(" {2,}", line.strip())) for line in text.splitlines() if line]


def in_unicode(text, x=60, y=780):
    def draw(canvas):
        canvas.setFont(unicode_font(), 11)
        canvas.drawString(x, y, text)

    return draw


def turned(degrees, draw):
    def draw_turned(canvas):
        canvas.saveState()
        canvas.translate(297, 421)
        canvas.rotate(degrees)
        canvas.scale(0.6, 0.6)
        canvas.translate(-297, -421)
        draw(canvas)
        canvas.restoreState()

    return draw_turned


def test_a_table_keeps_rows_gaps_and_columns(read):
    result = read(invoice_pdf())
    assert cells(result.text)[3:] == [*INVOICE_ROWS, ("Total due", "4,388.00")]
    assert len({len(line) for line in result.text.splitlines()[-5:]}) == 1
    assert (result.used_ocr, result.engine, result.confidence, result.language) == (False, "pdfium", 1.0, "eng")


def test_pages_are_parted_by_form_feeds_and_a_blank_one_keeps_its_place(read):
    assert read(text_pdf("one", "", "three")).text == "one\n\f\fthree\n"


def test_a_long_file_has_every_page_in_order(read):
    texts = [f"Page {number}" for number in range(250)]
    assert [page.text.strip() for page in read(raw_pdf(*map(shown, texts))).pages] == texts


def test_a_large_file_is_read_block_by_block_from_bytes_and_from_a_path(read, tmp_path):
    data = raw_pdf(shown("first"), shown("last"), objects=[b"(%s)" % (b"x" * 3_000_000)])
    (path := tmp_path / "large.pdf").write_bytes(data)
    assert read(data).text == read(path).text == "first\n\flast\n"


@pytest.mark.parametrize("degrees", [90, 180, 270, 30])
def test_turned_text_comes_out_upright(read, degrees):
    assert cells(read(pdf(turned(degrees, invoice()))).text) == cells(read(invoice_pdf()).text)


def test_a_note_in_the_margin_follows_the_main_text(read):
    text = read(pdf(together(turned(90, lines("Registered in Leeds")), invoice()))).text
    assert cells(text) == [*cells(read(invoice_pdf()).text), ("Registered in Leeds",)]


@pytest.mark.parametrize(
    ("rotation", "size", "corner"),
    [
        (0, (595, 842), (60, 53)),
        (90, (842, 595), (778, 60)),
        (180, (595, 842), (510, 778)),
        (270, (842, 595), (53, 510)),
    ],
)
def test_boxes_lie_on_the_page_as_a_viewer_shows_it(read, rotation, size, corner):
    [page] = read(raw_pdf(shown("Total"), page=b"/Rotate %d" % rotation), words=True).pages
    assert (page.text, (page.width, page.height), page.unit) == ("Total\n", size, "pt")
    assert page.words[0][1:3] == pytest.approx(corner, abs=1.5)


def test_text_outside_the_crop_box_is_left_out(read):
    data = raw_pdf(shown("seen") + shown("trimmed", y=100), page=b"/CropBox [0 400 595 842]")
    assert read(data).text == "seen\n"


def test_a_filled_field_stands_beside_its_label(read):
    def form(canvas):
        canvas.drawString(60, 700, "Account")
        canvas.acroForm.textfield(name="account", value="5050-1055", x=200, y=694, height=18, fontSize=11)

    assert cells(read(pdf(form)).text) == [("Account", "5050-1055")]


def test_fake_bold_is_read_once_and_double_letters_stay(read):
    data = raw_pdf(shown("Bill 1100") + shown("Bill 1100", x=60.3) + shown("Bill 1100", y=779.7))
    assert read(data).text == "Bill 1100\n"


def test_spaced_letters_make_whole_words(read):
    assert read(raw_pdf(b"3 Tc " + shown("INVOICE COPY"))).text.split() == ["INVOICE", "COPY"]


def test_a_hyphen_at_the_end_of_a_line_is_kept(read):
    assert read(text_pdf("the docu-\nment")).text == "the docu-\nment\n"


@pytest.mark.parametrize(
    ("drawn", "wanted"),
    [("o\ufb03ce \ufb01le", "office file"), ("Malmo\u0308 a\u030ar", "Malmö år"), ("םלוע םולש", "שלום עולם")],
    ids=["ligatures", "separate accents", "right to left"],
)
def test_letters_come_as_they_are_read(read, drawn, wanted):
    assert read(pdf(in_unicode(drawn))).text == wanted + "\n"


@pytest.mark.parametrize(
    "data",
    [
        invoice_pdf(),
        pdf(turned(90, invoice())),
        text_pdf("a docu-\nment, 2 x 5\nPrice: 1 200,50 kr"),
        raw_pdf(shown("Bold") + shown("Bold", x=60.3) + b"3 Tc " + shown("SPACED OUT", y=700)),
        pdf(in_unicode("o\ufb03ce Malmo\u0308")),
    ],
    ids=["invoice", "turned", "prose", "bold and spaced", "unicode"],
)
def test_an_install_without_a_compiler_reads_the_same(data):
    assert compiled.library
    with patch.object(compiled, "library", None):
        _, slowly = PdfFormat().parse(io.BytesIO(data), range(1, 2), Options(words=True))
    assert slowly.text
    _, quickly = PdfFormat().parse(io.BytesIO(data), range(1, 2), Options(words=True))
    assert quickly == slowly
