"""What is filled in on a form comes out beside its label."""

import pytest

from tests.support.files import pdf, raw_pdf, shown, stream

DATA = b'<x:datasets xmlns:x="http://www.xfa.org/schema/xfa-data/1.0/"><x:data><form>%s</form></x:data></x:datasets>'


def rows(result):
    return [line.split() for line in result.text.splitlines() if line]


def xfa_form(xml, entry):
    data = raw_pdf(shown("Please wait"), objects=[stream(xml)])
    return data.replace(b"/Catalog", b"/Catalog /NeedsRendering true /AcroForm << /Fields [] /XFA %s >>" % entry)


def test_a_ticked_box_has_a_mark_before_its_label(read):
    def form(canvas):
        for y, label in ((700, "Card"), (680, "Cash")):
            canvas.acroForm.checkbox(name=label, checked=label == "Cash", x=60, y=y - 2, size=12)
            canvas.drawString(80, y, label)

    assert rows(read(pdf(form))) == [["Card"], ["☒", "Cash"]]


def test_the_boxes_of_a_comb_field_make_one_number(read):
    digits = b"".join(shown(digit, x=206 + 18 * box) for box, digit in enumerate("81334 55"))
    form = b"/Type /XObject /Subtype /Form /BBox [200 775 344 792] /Resources << /Font << /F 3 0 R >> >>"
    field = b"<< /Subtype /Widget /FT /Tx /T (n) /Ff 16777216 /MaxLen 8 /Rect [200 775 344 792] /AP << /N 5 0 R >> >>"
    data = raw_pdf(shown("Number"), page=b"/Annots [4 0 R]", objects=[field, stream(digits, form)])
    data = data.replace(b"/Catalog", b"/Catalog /AcroForm << /Fields [4 0 R] >>")
    assert rows(read(data)) == [["Number", "81334", "55"]]


@pytest.mark.parametrize("entry", [b"4 0 R", b"[(datasets) 4 0 R]"], ids=["one stream", "packets"])
def test_an_xfa_form_gives_its_names_and_values(read, entry):
    result = read(xfa_form(DATA % b"<Supplier>Quill &amp; Co</Supplier><Note/><Sum>16.47</Sum>", entry), words=True)
    assert rows(result) == [["Please", "wait"], ["Supplier", "Quill", "&", "Co"], ["Sum", "16.47"]]
    assert "XFA" in result.pages[0].warnings[0]


@pytest.mark.parametrize("xml", [b"<broken", b'<!DOCTYPE a [<!ENTITY e "1">]>' + DATA % b"<Sum>&e;</Sum>"])
def test_an_xfa_form_with_unusable_xml_only_warns(read, xml):
    [page] = read(xfa_form(xml, b"4 0 R")).pages
    assert page.text == "Please wait\n"
    assert "XFA" in page.warnings[0]
