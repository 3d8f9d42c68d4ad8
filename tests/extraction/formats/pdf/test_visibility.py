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
STROKE = b"16 w 195 783 m 255 783 l S\n"  # It lies there too.
GROUP = FORM + b"/Group << /S /Transparency /CS /DeviceGray >>"


def parse(data, **options):
    return list(PdfFormat().parse(io.BytesIO(data), range(1, 2), Options(**options)))[1]


def page_with(content, **options):
    return raw_pdf(LABEL + b"q " + content + b" Q", resources=STATES, **options)


def with_layer_off(content, resources, *objects, page=b""):
    """Object 4 is the layer. The catalog grows, so PDFium has to find the objects without their table."""
    data = raw_pdf(
        LABEL + content, resources=resources, objects=[b"<< /Type /OCG /Name (Dealer) >>", *objects], page=page
    )
    return data.replace(b"/Catalog", b"/Catalog /OCProperties << /OCGs [4 0 R] /D << /OFF [4 0 R] >> >>")


def with_annotation(entries, appearance, content=AMOUNT):
    annotation = b"/Annots [<< /Rect [0 0 595 842] /AP << /N 4 0 R >> %s >>]" % entries
    return raw_pdf(LABEL + content, page=annotation, objects=[stream(appearance, FORM)])


def with_bare_annotation(entries, content=AMOUNT):
    """It has no appearance, so the viewer must draw it."""
    return raw_pdf(LABEL + content, page=b"/Annots [<< /Rect [195 775 255 791] %s >>]" % entries)


def with_layered_annotation(entries, appearance, content=b""):
    annotation = b"/Annots [<< /Rect [0 0 595 842] /AP << /N 5 0 R >> %s >>]" % entries
    return with_layer_off(content, b"", stream(appearance, FORM), page=annotation)


def with_soft_mask(mask, content):
    states = b"/ExtGState << /Mask << /SMask << /S /Luminosity /G 4 0 R >> >> /Clear << /ca 0 /SMask /None >> >>"
    return raw_pdf(LABEL + b"/Mask gs " + content, resources=states, objects=[stream(mask, GROUP)])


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
    "thick stroke": (page_with(AMOUNT + b"1 G " + STROKE), "covered"),
    "ink annotation": (with_annotation(b"/Subtype /Ink", STROKE), "covered"),
    "redaction": (with_annotation(b"/Subtype /Redact", BOX), "covered"),
    "square with no appearance": (with_bare_annotation(b"/Subtype /Square /IC [1 1 1] /C [1 1 1]"), "covered"),
    "black highlight": (
        with_bare_annotation(b"/Subtype /Highlight /C [0 0 0] /QuadPoints [195 791 255 791 195 775 255 775]"),
        "covered",
    ),
    "triangular clip": (page_with(b"0 0 m 595 0 l 595 842 l W n " + AMOUNT), "clipped"),
    "white outline": (page_with(b"1 G 1 Tr " + AMOUNT), "no_contrast"),
    "soft mask": (with_soft_mask(b"0 g " + BOX, AMOUNT), "no_contrast"),
    "a speck": (page_with(b"BT /F 0.3 Tf 200 780 Td (950.28) Tj ET"), "invisible"),
    "clip for nothing": (page_with(b"7 Tr " + AMOUNT), "invisible"),
    "nearly transparent form": (
        raw_pdf(
            LABEL + b"/Faint gs /X Do",
            resources=b"/XObject << /X 4 0 R >> /ExtGState << /Faint << /ca 0.01 >> >>",
            objects=[stream(AMOUNT, GROUP)],
        ),
        "invisible",
    ),
    "note in a layer": (
        with_layered_annotation(b"/Subtype /FreeText /Contents (950.28) /OC 4 0 R", AMOUNT),
        "hidden_field",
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
    "clip for a fill": page_with(b"1 g 4 Tr " + AMOUNT + b"0 g " + BOX),
    "mask for a fill": with_soft_mask(b"1 g " + AMOUNT, BOX + b"/Clear gs " + AMOUNT),
    "inside a thick frame": page_with(AMOUNT + b"8 w 180 760 90 46 re S"),
    "yellow highlight": with_annotation(b"/Subtype /Highlight /C [1 1 0]", b"1 1 0 rg " + BOX),
    "watermark annotation": with_annotation(b"/Subtype /Watermark", AMOUNT, b""),
    "note with no appearance": with_bare_annotation(b"/Subtype /FreeText /Contents (950.28) /DA (/Helv 9 Tf 0 g)", b""),
    "note with the flag for unknown kinds": with_annotation(b"/Subtype /FreeText /F 1", AMOUNT, b""),
    "cover in a layer": with_layered_annotation(b"/Subtype /Square /OC 4 0 R", BOX, AMOUNT),
    "note that shows if a layer is off": with_layered_annotation(
        b"/Subtype /FreeText /OC << /Type /OCMD /OCGs 4 0 R /P /AllOff >>", AMOUNT
    ),
    "note with an expression": with_layered_annotation(
        b"/Subtype /FreeText /OC << /Type /OCMD /VE [/Not [/And 4 0 R]] >>", AMOUNT
    ),
    "small print": page_with(b"BT /F 1.5 Tf 200 780 Td (950.28) Tj ET"),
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


def test_a_value_that_a_viewer_may_not_draw_is_listed():
    page = parse(with_bare_annotation(b"/Subtype /Widget /FT /Tx /V (950.28)", b""))
    assert (page.text, hidden(page)) == ("Total\n", [("950.28", "hidden_field")])


@pytest.mark.parametrize(("state", "words"), [(b"/Half gs", ["Total", "9č5"]), (b"", ["Total"])])
def test_a_letter_with_no_shape_shares_the_state_of_its_word(state, words):
    space_as_letter = stream(b"begincmap 1 beginbfchar <20> <010d> endbfchar endcmap")
    content = shown("9 5", x=200) + state + b" 1 1 0 rg " + BOX
    assert parse(page_with(content, font=b"/ToUnicode 4 0 R", objects=[space_as_letter])).text.split() == words


def test_a_tight_cell_does_not_bring_back_corrected_digits():
    old = b"q 0 779.5 595 30 re W n " + shown("54021055") + b"Q "
    assert parse(raw_pdf(old + b"1 g 84.4 775 40 16 re f 0 g " + shown("9681", x=84.5))).text == "54029681\n"


def test_the_redacted_part_of_a_number_is_left_out():
    page = parse(raw_pdf(shown("54021055") + b"59 776 25.4 14 re f"))
    assert (page.text, hidden(page)) == ("1055\n", [("5402", "covered")])


def test_covered_text_does_not_pass_for_the_text_that_grazes_it():
    veil = b"/Half gs 1 g 0 0 595 842 re f"  # It puts the new text in doubt too.
    page = parse(page_with(b"BT /F 11 Tf 200 785.5 Td (888) Tj ET " + b"1 g 190 770 70 40 re f 0 g " + AMOUNT + veil))
    assert (page.text.split(), hidden(page)) == (["Total", "950.28"], [("888", "covered")])


def test_only_the_last_of_many_corrections_is_the_text():
    old = b"".join(shown(f"{digit}{digit}7.31", x=200) + b"1 g " + BOX + b"0 g " for digit in range(6))
    assert parse(page_with(old + AMOUNT + b"/Half gs 1 1 0 rg " + BOX)).text.split() == ["Total", "950.28"]


def test_the_clipped_end_of_a_cell_does_not_join_the_next():
    page = parse(raw_pdf(b"q 0 0 108 842 re W n " + shown("Desk lamp 6095450") + b"Q " + shown("91.60", x=150)))
    assert page.text.split()[-1] == "91.60"
    assert hidden(page)[-1] == ("6095450", "clipped")


@pytest.mark.parametrize("edge", [89, 90, 91])
def test_a_clipped_number_does_not_join_the_one_that_it_touches(edge):
    page = parse(raw_pdf(b"q 0 0 %d 842 re W n " % edge + shown("6095450") + b"Q " + shown("12", x=edge + 1)))
    assert page.text.split() == ["60954", "12"]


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
