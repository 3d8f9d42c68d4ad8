from hypothesis import given

from docmill.extraction.formats.office.excel_xml import ExcelXmlFormat
from tests.extraction.formats.parsing import changed, changes, read_or_refuse

WORKBOOK = b"""<?xml version="1.0"?><?mso-application progid="Excel.Sheet"?>
<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet" xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
<Styles>
  <Style ss:ID="amount"><NumberFormat ss:Format="Standard"/></Style><Style ss:ID="total" ss:Parent="amount"/>
  <Style ss:ID="date"><NumberFormat ss:Format="dd.mm.yyyy"/></Style>
</Styles>
<Worksheet ss:Name="March"><Table><Column ss:Index="3" ss:StyleID="amount"/>
  <Row>
    <Cell><Data ss:Type="String">Paper</Data></Cell>
    <Cell ss:StyleID="date"><Data ss:Type="DateTime">2026-03-05T00:00:00.000</Data></Cell>
    <Cell><Data ss:Type="Number">1250.5</Data></Cell>
  </Row>
  <Row ss:Hidden="1"><Cell><Data ss:Type="String">old</Data></Cell></Row>
  <Row><Cell ss:Index="3"><Data Type="Number">7,50</Data></Cell></Row>
  <Row>
    <Cell ss:MergeAcross="1"><Data ss:Type="String">Total</Data></Cell>
    <Cell ss:StyleID="total"><Data ss:Type="Number">1258</Data></Cell>
  </Row>
</Table></Worksheet>
<Worksheet ss:Name="Draft">
  <Table><Row><Cell><Data ss:Type="Number">9</Data></Cell></Row></Table>
  <WorksheetOptions xmlns="urn:schemas-microsoft-com:office:excel"><Visible>SheetHidden</Visible></WorksheetOptions>
</Worksheet></Workbook>"""


def test_cells_are_shown_in_their_columns_and_what_is_hidden_is_warned_of(read):
    shown, hidden = read(WORKBOOK).pages

    assert shown.text == "March\n\nPaper  05.03.2026  1,250.50\n                   7,50\nTotal              1,258.00\n"
    assert shown.warnings[0].startswith("Hidden rows (1)")
    assert (hidden.text, hidden.warnings[0][:14]) == ("", "A hidden sheet")


@given(changes)
def test_a_changed_file_is_read_or_refused(edits):
    read_or_refuse(ExcelXmlFormat(), changed(WORKBOOK, edits))
