from hypothesis import given
from hypothesis import strategies as st

from docmill.extraction.formats.office.pptx import PptxFormat
from tests.extraction.formats.office.files import links, part, zipped
from tests.extraction.formats.parsing import changed, changes, read_or_refuse


def text(words, properties=""):
    return f"<a:p><a:pPr>{properties}</a:pPr><a:r><a:t>{words}</a:t></a:r></a:p>"


def shape(paragraphs, placeholder=""):
    role = f'<p:ph type="{placeholder}"/>' if placeholder else ""
    return f"<p:sp><p:nvSpPr><p:nvPr>{role}</p:nvPr></p:nvSpPr><p:txBody>{paragraphs}</p:txBody></p:sp>"


def slide(shapes, attributes="", root="p:sld"):
    return part(root, f"<p:cSld><p:spTree>{shapes}</p:spTree></p:cSld>", attributes)


NUMBERED = '<a:buAutoNum type="alphaLcParenR"/>'
ROW = "".join(f"<a:tc><a:txBody>{text(words)}</a:txBody></a:tc>" for words in ("Ink", "5"))
PARTS = {
    "_rels/.rels": links(officeDocument="ppt/presentation.xml"),
    "ppt/presentation.xml": part(
        "p:presentation", '<p:sldIdLst><p:sldId r:id="slide2"/><p:sldId r:id="slide1"/></p:sldIdLst>'
    ),
    "ppt/_rels/presentation.xml.rels": links(slide1="a.xml", slide2="/ppt/b.xml"),
    "ppt/a.xml": slide(shape(text("Draft")), 'show="0"'),
    "ppt/b.xml": slide(
        f"<p:grpSp>{shape(text('one', NUMBERED) + text('two', NUMBERED))}<p:pic/></p:grpSp>"
        f"<p:graphicFrame><a:tbl><a:tr>{ROW}</a:tr></a:tbl></p:graphicFrame>{shape(text('Prices'), 'title')}"
    ),
    "ppt/_rels/b.xml.rels": links(notesSlide="notes.xml", slideLayout="layout.xml"),
    "ppt/notes.xml": slide(shape(text("Smile"), "body") + shape(text("1"), "sldNum")),
    "ppt/layout.xml": slide(shape(text("Click here"), "title") + shape(text("Confidential")), root="p:sldLayout"),
}


def test_each_slide_is_a_page_in_the_order_of_the_show(read):
    shown, hidden = read(zipped(PARTS)).pages

    assert shown.text == "Prices\n\na) one\nb) two\n\nInk  5\n\nConfidential\n\nNotes:\n\nSmile\n"
    assert shown.warnings[0].startswith("Images were not read (1)")
    assert hidden.text == ""
    assert hidden.warnings[0].startswith("A hidden slide was left out")
    assert read(zipped(PARTS), include_hidden_text=True).pages[1].text == "Draft\n"


@given(changes, st.sampled_from(sorted(PARTS)))
def test_a_damaged_file_is_read_or_refused(edits, name):
    read_or_refuse(PptxFormat(), zipped(PARTS | {name: changed(PARTS[name].encode(), edits)}))
