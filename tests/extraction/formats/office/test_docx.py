from hypothesis import given
from hypothesis import strategies as st

from docmill.extraction.blocks import Heading
from docmill.extraction.formats.office.docx import DocxFormat
from tests.extraction.formats.office.files import docx, parts_of, zipped
from tests.extraction.formats.parsing import changed, changes, pages, read_or_refuse, rows_of, tables


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(runs, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{runs if '<' in runs else run(runs)}</w:p>"


def item(text, level, list_id=1):
    return paragraph(text, f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>')


def cell(text, span=1):
    return f'<w:tc><w:tcPr><w:gridSpan w:val="{span}"/></w:tcPr>{paragraph(text)}</w:tc>'


def field_character(kind):
    return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'


BOX = f"<w:txbxContent>{paragraph('Box')}</w:txbxContent>"
FIELD = field_character("begin") + run("CODE") + field_character("separate") + run("2026") + field_character("end")
DOCUMENT = docx(
    paragraph("Terms", '<w:pStyle w:val="Own"/>')
    + paragraph(f"<w:del>{run('100')}</w:del><w:ins>{run('200')}</w:ins>{run(' old', '<w:vanish/>')}")
    + paragraph(f'<w:sdt><w:sdtContent>{FIELD}</w:sdtContent></w:sdt><w:r><w:footnoteReference w:id="7"/></w:r>')
    + paragraph(
        f"<w:r><mc:AlternateContent><mc:Choice>{BOX}<a:blip/></mc:Choice>"
        f"<mc:Fallback>{BOX}</mc:Fallback></mc:AlternateContent></w:r>"
    )
    + "".join([item("Pay", 0), item("soon", 1), item("gladly", 1), item("Wait", 0), item("Again", 0, list_id=2)])
    + f"<w:tbl><w:tr>{cell('Paper')}{cell('')}{cell('5')}</w:tr><w:tr>{cell('Total', 2)}{cell('7')}</w:tr></w:tbl>"
    + '<w:sectPr><w:headerReference r:id="header"/><w:footerReference r:id="footer"/></w:sectPr>',
    styles='<w:style w:styleId="H"><w:name w:val="heading 2"/></w:style>'
    '<w:style w:styleId="Own"><w:basedOn w:val="H"/></w:style>',
    numbering='<w:abstractNum w:abstractNumId="0">'
    '<w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="upperRoman"/><w:lvlText w:val="%1."/></w:lvl>'
    '<w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%1.%2)"/></w:lvl>'
    '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    '<w:num w:numId="2"><w:abstractNumId w:val="0"/>'
    '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>',
    header=paragraph("Top"),
    footer=paragraph("Bottom"),
    footnotes=f'<w:footnote w:id="7">{paragraph("A note")}</w:footnote>',
    comments=f"<w:comment>{paragraph('Check')}</w:comment>",
)


def test_a_document_is_read_with_all_its_parts(read):
    result = read(DOCUMENT, blocks=True)

    assert result.media_type.endswith("wordprocessingml.document")
    assert result.text.split("\n\n") == [
        *("Top", "Terms", "200", "2026[1]", "Box"),
        "I. Pay\n  I.a) soon\n  I.b) gladly\nII. Wait\nIX. Again",
        *("Paper  5\nTotal  7", "[1] A note", "Comment: Check", "Bottom\n"),
    ]
    assert [block.level for block in result.pages[0].blocks if isinstance(block, Heading)] == [2]
    assert [warning[:11] for warning in result.pages[0].warnings] == ["The documen", "Hidden text", "Images were"]


def test_hidden_text_is_read_on_request_but_deleted_text_never(read):
    assert "\n200 old\n" in read(DOCUMENT, include_hidden_text=True).text


@given(tables)
def test_every_cell_stays_in_its_row(rows):
    table = "".join(f"<w:tr>{''.join(map(cell, row))}</w:tr>" for row in rows)

    assert rows_of(pages(DocxFormat(), docx(f"<w:tbl>{table}</w:tbl>"))[0].text) == rows


@given(changes, st.sampled_from(sorted(parts_of(DOCUMENT))))
def test_a_damaged_file_is_read_or_refused(edits, name):
    parts = parts_of(DOCUMENT)
    read_or_refuse(DocxFormat(), changed(DOCUMENT, edits))
    read_or_refuse(DocxFormat(), zipped(parts | {name: changed(parts[name], edits)}))
