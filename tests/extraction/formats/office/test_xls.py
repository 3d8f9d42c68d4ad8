import io
import struct

import pytest
import xlwt
from hypothesis import given

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.office.xls import XlsFormat
from tests.extraction.formats.office.files import compound_file
from tests.extraction.formats.parsing import changed, changes, read_or_refuse


def workbook():
    book = xlwt.Workbook()
    sheet = book.add_sheet("March")
    sheet.header_str = b"&P"
    sheet.footer_str = b"&CBankgiro 5402-9681"
    for column, (value, code) in enumerate([("Räkning", "@"), (42, "00000"), (46086, "M/D/YY"), (0.25, "0%")]):
        sheet.write(0, column, value, xlwt.easyxf(num_format_str=code))
    sheet.write(1, 0, "Cancelled")
    sheet.row(1).hidden = True
    secret = book.add_sheet("Secret")
    secret.write(0, 0, "x")
    secret.visibility = 1
    return book


STREAM = workbook().get_biff_data()


def test_cells_are_shown_as_displayed_and_what_is_hidden_is_warned_of(read):
    file = io.BytesIO()
    workbook().save(file)
    result = read(file.getvalue())

    assert result.media_type == "application/vnd.ms-excel"
    assert result.text == "March\n\nRäkning  00042  2026-03-05  25%\n\nBankgiro 5402-9681\n\f"
    assert [page.warnings[0].partition(" w")[0] for page in result.pages] == ["Hidden rows (1)", "A hidden sheet"]


def test_a_locked_workbook_is_refused(read):
    first_record_end = 20
    password_record = struct.pack("<HH6x", 0x2F, 6)

    with pytest.raises(ExtractionError) as caught:
        read(compound_file("Workbook", STREAM[:first_record_end] + password_record + STREAM[first_record_end:]))

    assert caught.value.code == "PASSWORD_PROTECTED"


@given(changes)
def test_a_damaged_file_is_read_or_refused(edits):
    read_or_refuse(XlsFormat(), compound_file("Workbook", changed(STREAM, edits)))
