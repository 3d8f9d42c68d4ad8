"""Only the text that a viewer shows is the text. The rest is listed as hidden, with a warning."""

import io
from unittest.mock import patch

import pytest
from PIL import Image

from docmill.extraction import Options, compiled, details
from docmill.extraction.formats.pdf.document import PdfPage
from docmill.extraction.formats.pdf.format import PdfFormat
from tests.support.files import invoice, invoice_pdf, lines, pasted, pdf, raw_pdf, shown, stream, together

LABEL = shown("Total")
AMOUNT = shown("950.28", x=200)
BOX = b"195 775 60 16 re f\n"  # It lies where the amount does.
FORM = b"/Type /XObject /Subtype /Form /BBox [0 0 595 842] /Resources << /Font << /F 3 0 R >> >> "
STATES = b"/ExtGState << /Clear << /ca 0 >> /Half << /ca 0.5 >> /Multiply << /BM /Multiply >> >>"


def parse(data, **options):
    return list(PdfFormat().parse(io.BytesIO(data), range(1, 2), Options(**options)))[1]


def page_with(content, **options):
    return raw_pdf(LABEL + b"q " + content + b" Q", resources=STATES, **options)


def with_layer_off(content, resources, *objects):
    """Object 4 is the layer. The catalog grows, so PDFium has to find the objects without their table."""
    data = raw_pdf(LABEL + content, resources=resources, objects=[b"<< /Type /OCG /Name (Dealer) >>", *objects])
    return data.replace(b"/Catalog", b"/Catalog /OCProperties << /OCGs [4 0 R] /D << /OFF [4 0 R] >> >>")


def with_annotation(entries, appearance, content=AMOUNT):
    annotation = b"/Annots [<< /Rect [0 0 595 842] /AP << /N 4 0 R >> %s >>]" % entries
    return raw_pdf(LABEL + content, page=annotation, objects=[stream(appearance, FORM)])


def hidden(page):
    return [(word.text, word.reason) for word in page.hidden_words]


HIDDEN = {
    "white box": (page_with(AMOUNT + b"1 g " + BOX), "covered"),
    "black box": (page_with(AMOUNT + BOX), "covered"),
    "two boxes in one path": (page_with(AMOUNT + b"1 g 9 9 20 20 re " + BOX), "covered"),
    "rotated page": (page_with(AMOUNT + b"1 g " + BOX, page=b"/Rotate 90"), "covered"),
    "drawn annotation": (with_annotation(b"/Subtype /Square", b"1 g " + BOX), "covered"),
    "image": (
        pdf(together(lines("Total"), lines("950.28", x=200), pasted(Image.new("L", (9, 9), 200), 195, 775, 60, 16))),
        "covered",
    ),
    "clip": (page_with(b"0 0 150 842 re W n " + AMOUNT), "clipped"),
    "hole in a clip": (page_with(b"0 0 595 842 re 195 775 60 16 re W* n " + AMOUNT), "clipped"),
    "clip around a form": (
        raw_pdf(
            LABEL + b"0 0 150 842 re W n 1 0 0 1 100 0 cm /X Do",
            resources=b"/XObject << /X 4 0 R >>",
            objects=[stream(shown("950.28", x=100), FORM)],
        ),
        "clipped",
    ),
    "white on white": (page_with(b"1 g " + AMOUNT), "no_contrast"),
    "blue on blue": (page_with(b"0 0 1 rg " + BOX + AMOUNT), "no_contrast"),
    "black on black": (page_with(BOX + AMOUNT), "no_contrast"),
    "unpainted": (page_with(b"3 Tr " + AMOUNT), "invisible"),
    "transparent": (page_with(b"/Clear gs " + AMOUNT), "invisible"),
    "layer": (with_layer_off(b"/OC /L BDC " + AMOUNT + b"EMC", b"/Properties << /L 4 0 R >>"), "hidden_layer"),
    "form in a layer": (
        with_layer_off(b"/X Do", b"/XObject << /X 5 0 R >>", stream(AMOUNT, FORM + b"/OC 4 0 R")),
        "hidden_layer",
    ),
    "field": (with_annotation(b"/Subtype /Widget /FT /Tx /V (950.28) /F 32", AMOUNT, b""), "hidden_field"),
}
VISIBLE = {
    "white on a dark box": page_with(BOX + b"1 g " + AMOUNT),
    "white on a dark curve": page_with(b"150 750 m 150 850 300 850 300 750 c f 1 g " + AMOUNT),
    "white on an image": pdf(
        together(
            lines("Total"),
            pasted(Image.new("L", (9, 9), 30), 195, 775, 60, 16),
            lambda canvas: canvas.setFillGray(1),
            lines("950.28", x=200),
        )
    ),
    "white with an outline": page_with(b"1 g 2 Tr " + AMOUNT),
    "pale grey": page_with(b"0.92 g " + AMOUNT),
    "transparent highlight": page_with(AMOUNT + b"/Half gs 1 1 0 rg " + BOX),
    "multiplied highlight": page_with(AMOUNT + b"/Multiply gs 1 1 0 rg " + BOX),
    "frame": page_with(AMOUNT + b"190 770 70 26 re 195 775 60 16 re f*"),
    "struck through": page_with(AMOUNT + b"195 783 60 1.5 re f"),
    "clipped at the foot": page_with(b"0 783 595 50 re W n " + AMOUNT),
    "unpainted copy": page_with(b"3 Tr " + AMOUNT + b"0 Tr " + AMOUNT),
    "covered and drawn again": page_with(AMOUNT + b"1 g " + BOX + b"0 g " + AMOUNT),
}


@pytest.mark.parametrize(("data", "reason"), HIDDEN.values(), ids=HIDDEN)
def test_hidden_text_is_left_out_and_listed(data, reason):
    page = parse(data)
    assert page.text == "Total\n"
    assert hidden(page) == [("950.28", reason)]
    assert f"Hidden text was left out ({reason.replace('_', ' ')})" in page.warnings[0]


@pytest.mark.parametrize("data", [data for data, _ in HIDDEN.values()], ids=HIDDEN)
def test_a_setting_keeps_hidden_text(data):
    page = parse(data, include_hidden_text=True)
    assert (page.text.split(), page.hidden_words, page.warnings) == (["Total", "950.28"], (), ())


@pytest.mark.parametrize("data", VISIBLE.values(), ids=VISIBLE)
def test_text_that_a_person_can_see_stays(data):
    page = parse(data)
    assert (page.text.split(), page.hidden_words, page.warnings) == (["Total", "950.28"], (), ())


def test_an_install_without_a_compiler_sees_the_same():
    files = [*VISIBLE.values(), *(data for data, _ in HIDDEN.values())]
    assert compiled.library
    with patch.object(compiled, "library", None):
        slowly = list(map(parse, files))
    assert list(map(parse, files)) == slowly


def test_a_correction_keeps_the_characters_that_it_shares_with_the_old_text():
    old = shown("Total 950.28")
    page = parse(raw_pdf(old + b"1 g 86 775 60 16 re f 0 g " + shown("738.28", x=87.5)))
    assert (page.text, hidden(page)) == ("Total 738.28\n", [("950.28", "covered")])


def test_a_correction_of_a_part_of_a_number_replaces_that_part():
    page = parse(raw_pdf(shown("54021055") + b"1 1 0.7 rg 84.4 775 40 16 re f 0 g " + shown("9681", x=84.5)))
    assert (page.text, hidden(page)) == ("54029681\n", [("1055", "covered")])


def test_a_word_that_a_stamp_partly_covers_stays_whole():
    page = parse(page_with(AMOUNT + b"1 0 0 rg 218 760 80 50 re f"))
    assert (page.text.split(), page.hidden_words) == (["Total", "950.28"], ())
    assert "covers a part of a word" in page.warnings[0]


def test_the_clipped_end_of_a_cell_does_not_join_the_next():
    page = parse(raw_pdf(b"q 0 0 108 842 re W n " + shown("Desk lamp 6095450") + b"Q " + shown("91.60", x=150)))
    assert page.text.split()[-1] == "91.60"
    assert hidden(page)[-1] == ("6095450", "clipped")


def test_invisible_text_on_a_background_image_is_no_scan():
    def invisible(canvas):
        text = canvas.beginText(60, 300)
        text.setTextRenderMode(3)
        text.textLine("5050-1055")
        canvas.drawText(text)

    page = parse(pdf(together(pasted(Image.new("L", (60, 80), 240)), invoice(), invisible)))
    assert (page.text, hidden(page)) == (parse(invoice_pdf()).text, [("5050-1055", "invisible")])


def test_a_page_whose_objects_raise_no_doubt_is_not_rendered():
    with patch.object(PdfPage, "render", side_effect=AssertionError):
        assert parse(invoice_pdf()).text
        assert parse(VISIBLE["white on a dark box"]).text
        assert parse(VISIBLE["frame"]).text


def test_the_details_give_each_hidden_word_its_box_and_reason(read):
    [word] = details(read(HIDDEN["white box"][0]))["pages"][0]["hidden_words"]
    assert word == {"text": "950.28", "box": pytest.approx([200, 53, 234, 64], abs=1), "reason": "covered"}
