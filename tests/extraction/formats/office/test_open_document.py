import pytest
from hypothesis import given

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.office.ods import OdsFormat
from docmill.extraction.formats.office.odt import OdtFormat
from tests.extraction.formats.office.files import open_document, parts_of, zipped
from tests.extraction.formats.parsing import changed, changes, pages, read_or_refuse, rows_of, tables


def cell(text, attributes=""):
    return f"<table:table-cell {attributes}>{text and f'<text:p>{text}</text:p>'}</table:table-cell>"


def row(cells, attributes=""):
    return f"<table:table-row {attributes}>{cells}</table:table-row>"


def table(rows, attributes=""):
    return f'<table:table table:name="S" {attributes}>{rows}</table:table>'


MILLION_ROWS = 'table:number-rows-repeated="1000000"'
ALL_COLUMNS = 'table:number-columns-repeated="16384"'
ODT = open_document(
    "text",
    "<text:tracked-changes><text:deletion><text:p>100</text:p></text:deletion></text:tracked-changes>"
    '<text:h>Terms</text:h><text:p>Due<text:s/><text:date>5 March</text:date><text:span text:style-name="H">old'
    "</text:span><text:note><text:note-citation>1</text:note-citation><text:note-body><text:p>A note</text:p>"
    "</text:note-body></text:note><drawing:frame><drawing:text-box><text:p>Box</text:p></drawing:text-box>"
    '</drawing:frame><drawing:frame><drawing:image/></drawing:frame></text:p><text:list text:style-name="L">'
    + "<text:list-item><text:p>Pay</text:p></text:list-item>" * 2
    + "</text:list>"
    + table(row(cell("Copy paper") + cell("5")) + row(cell("Ink") + cell("12"))),
    styles='<style:style style:name="H" style:family="text"><style:text-properties text:display="none"/></style:style>'
    '<text:list-style style:name="L"><text:list-level-style-number style:num-format="a" style:num-suffix=")"/>'
    "</text:list-style>",
    master_pages="<style:master-page><style:footer><text:p>Bottom</text:p></style:footer></style:master-page>",
)
ODS = open_document(
    "spreadsheet",
    table(
        row(cell("Ink") + cell("1 250,00 kr", 'office:value="1250"') + cell("", ALL_COLUMNS))
        + row(cell("", ALL_COLUMNS), MILLION_ROWS)
        + row(cell("Cancelled"), 'table:visibility="collapse"')
        + row(cell("0", 'table:number-columns-repeated="2"') + cell("", 'table:formula="of:=1"'))
    )
    + table(row(cell("x")), 'table:style-name="H"'),
    styles='<style:style style:name="H" style:family="table"><style:p table:display="false"/></style:style>',
)


def test_a_document_is_read_with_all_its_parts(read):
    (page,) = read(ODT).pages

    assert page.text.split("\n\n") == [
        *("Terms", "Due 5 March[1]", "Box", "a) Pay\nb) Pay", "Copy paper  5\nInk         12"),
        *("[1] A note", "Bottom\n"),
    ]
    assert [warning[:11] for warning in page.warnings] == ["The documen", "Hidden text", "Images were"]


def test_a_spreadsheet_in_a_frame_is_read_in_its_place(read):
    frame = (
        '<drawing:frame><drawing:object xmlns:x="http://www.w3.org/1999/xlink" x:href="./Object 1"/></drawing:frame>'
    )
    parts = parts_of(open_document("text", f"<text:p>Prices{frame}</text:p>"))

    result = read(zipped(parts | {"Object 1/content.xml": parts_of(ODS)["content.xml"]}))

    assert result.text == "Prices\n\nInk  1 250,00 kr\n0    0\n"


def test_a_sheet_is_read_as_displayed_and_its_empty_rows_cost_nothing(read):
    shown, hidden = read(ODS).pages

    assert shown.text == "S\n\nInk  1 250,00 kr\n0    0\n"
    assert [warning[:14] for warning in shown.warnings] == ["Formulas with ", "Hidden rows (1"]
    assert (hidden.text, hidden.warnings[0][:14]) == ("", "A hidden sheet")


@pytest.mark.parametrize("kind", ["text", "spreadsheet"])
def test_filled_cells_that_are_repeated_without_end_are_refused(read, kind):
    with pytest.raises(ExtractionError) as caught:
        read(open_document(kind, table(row(cell("x", ALL_COLUMNS), MILLION_ROWS))))

    assert caught.value.code == "FILE_TOO_LARGE"


@given(tables)
def test_every_cell_stays_in_its_row(rows):
    body = table("".join(row("".join(map(cell, texts))) for texts in rows))

    assert rows_of(pages(OdtFormat(), open_document("text", body))[0].text) == rows
    assert rows_of(pages(OdsFormat(), open_document("spreadsheet", body))[0].text) == [["S"], [], *rows]


@given(changes)
def test_a_damaged_file_is_read_or_refused(edits):
    for file_format, parts in [(OdtFormat(), parts_of(ODT)), (OdsFormat(), parts_of(ODS))]:
        read_or_refuse(file_format, zipped(parts | {"content.xml": changed(parts["content.xml"], edits)}))


@pytest.mark.parametrize(("shown", "text"), [("5,00 kr", "-5,00 kr"), ("−5,00", "−5,00"), ("(5.00)", "(5.00)")])
def test_a_negative_amount_that_is_only_red_gets_its_sign(read, shown, text):
    cell = f'<table:table-cell office:value="-5"><text:p>{shown}</text:p></table:table-cell>'
    data = open_document("spreadsheet", f"<table:table><table:table-row>{cell}</table:table-row></table:table>")

    assert read(data).text == f"{text}\n"
