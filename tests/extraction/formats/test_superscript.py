"""Raised and struck text, in each format that has them."""

import io
import struct

import pytest
import xlwt

from docmill.extraction.formats.structured import STRUCK_TEXT
from docmill.extraction.formats.superscript import mark_superscript, resolve_superscripts
from tests.extraction.formats.office import test_doc
from tests.extraction.formats.office.files import docx, links, open_document, part, xlsx, zipped


def word_document(properties):
    return docx(f"<w:p><w:r><w:t>12</w:t></w:r><w:r><w:rPr>{properties}</w:rPr><w:t>99</w:t></w:r></w:p>")


def old_word_document(properties):
    return test_doc.document(test_doc.streams([("12", b"", b""), ("99", properties, b""), ("\r", b"", b"")]))


def open_text(properties):
    style = f'<style:style style:family="text" style:name="T"><style:text-properties {properties}/></style:style>'
    return open_document("text", '<text:p>12<text:span text:style-name="T">99</text:span></text:p>', style)


def presentation(properties):
    paragraph = f"<a:p><a:r><a:t>12</a:t></a:r><a:r><a:rPr {properties}/><a:t>99</a:t></a:r></a:p>"
    shape = f"<p:sp><p:txBody>{paragraph}</p:txBody></p:sp>"
    return zipped(
        {
            "_rels/.rels": links(officeDocument="ppt/presentation.xml"),
            "ppt/presentation.xml": part("p:presentation", '<p:sldIdLst><p:sldId r:id="slide1"/></p:sldIdLst>'),
            "ppt/_rels/presentation.xml.rels": links(slide1="slide.xml"),
            "ppt/slide.xml": part("p:sld", f"<p:cSld><p:spTree>{shape}</p:spTree></p:cSld>"),
        }
    )


def raised_in_workbook(book):
    book.add_worksheet().write_rich_string(0, 0, "12", book.add_format({"font_script": 1}), "99")


def struck_in_workbook(book):
    book.add_worksheet().write(0, 0, 1299, book.add_format({"font_strikeout": True}))


def old_workbook(fill):
    book = xlwt.Workbook()
    fill(book.add_sheet("Sheet"))
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


RAISED = {
    "HTML": b"<p>12<sup>9<b>9</b></sup>",
    "CSS": b"<style>.cents {vertical-align: super}</style><p>12<span class=cents>99</span>",
    "RTF": rb"{\rtf1 12{\super 99}}",
    "RTF, moved up": rb"{\rtf1 12\up6 99\up0}",
    "DOCX": word_document('<w:vertAlign w:val="superscript"/>'),
    "DOCX, moved up": word_document('<w:position w:val="8"/>'),
    "DOC": old_word_document(struct.pack("<HB", 0x2A48, 1)),
    "DOC, moved up": old_word_document(struct.pack("<Hh", 0x4845, 8)),
    "ODT": open_text('style:text-position="33% 58%"'),
    "PPTX": presentation('baseline="30000"'),
    "XLSX": xlsx(raised_in_workbook),
    "XLS": old_workbook(
        lambda sheet: sheet.write_rich_text(0, 0, ["12", ("99", xlwt.easyfont("escapement superscript"))])
    ),
}
STRUCK = {
    "HTML": b"<p>12<s>99</s>",
    "CSS": b"<p style='text-decoration: line-through'>1299",
    "RTF": rb"{\rtf1 12{\strike 99}}",
    "DOCX": word_document("<w:strike/>"),
    "DOC": old_word_document(struct.pack("<HB", 0x0837, 1)),
    "ODT": open_text('style:text-line-through-style="solid"'),
    "PPTX": presentation('strike="sngStrike"'),
    "XLSX": xlsx(struck_in_workbook),
    "XLS": old_workbook(lambda sheet: sheet.write(0, 0, 1299, xlwt.easyxf("font: struck_out on"))),
}
SWITCHED_OFF = {
    "RTF": rb"{\rtf1\strike\super\plain 12\up0 99}",
    "DOCX": word_document('<w:strike w:val="0"/><w:position w:val="0"/><w:vertAlign w:val="baseline"/>'),
    "ODT": open_text('style:text-line-through-style="none" style:text-position="0% 100%"'),
    "PPTX": presentation('strike="noStrike" baseline="0"'),
}


@pytest.mark.parametrize("name", RAISED)
def test_raised_digits_do_not_lengthen_a_number(read, name):
    assert read(RAISED[name]).text.split()[-1] == "12⁹⁹"


@pytest.mark.parametrize("name", STRUCK)
def test_struck_text_is_kept_with_a_warning(read, name):
    result = read(STRUCK[name])

    assert (result.text.split()[-1], result.warnings) == ("1299", (STRUCK_TEXT,))


@pytest.mark.parametrize("name", SWITCHED_OFF)
def test_properties_that_are_switched_off_change_nothing(read, name):
    result = read(SWITCHED_OFF[name])

    assert (result.text, result.warnings) == ("1299\n", ())


@pytest.mark.parametrize(
    ("before", "raised", "after", "text"),
    [
        ("", "1", "250", "¹250"),
        ("1,250", "2)", "", "1,250²)"),
        ("12.", "99", "", "12.99"),
        ("m", "2", "", "m2"),
        ("1", "st", "", "1st"),
        ("", "IBAN SE45 5000", "", "IBAN SE45 5000"),
    ],
)
def test_only_digits_that_touch_a_number_are_changed(before, raised, after, text):
    assert resolve_superscripts(before + mark_superscript(raised) + after) == text
