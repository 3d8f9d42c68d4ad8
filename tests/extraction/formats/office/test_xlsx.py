import re
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docmill.extraction.formats.office.xlsx import XlsxFormat
from tests.extraction.formats.office.files import parts_of, xlsx, zipped
from tests.extraction.formats.parsing import changed, changes, pages, read_or_refuse, rows_of, tables

SHEET = "xl/worksheets/sheet1.xml"


def fill(book):
    sheet = book.add_worksheet("March")
    sheet.merge_range("A1:D1", "Statement of account for the month")
    sheet.write_row("A2", ["No.", "Cost", "Due", "Amount"])
    sheet.write("A3", 42, book.add_format({"num_format": "00000"}))
    sheet.write("C3", date(2026, 3, 5), book.add_format({"num_format": 14}))
    sheet.write_formula("D3", "=1250", book.add_format({"num_format": "#,##0.00 [$kr-41D]"}), 1250)
    sheet.write_comment("D3", "Check")
    sheet.write("A4", "Cancelled")
    sheet.set_row(3, options={"hidden": True})
    sheet.set_column("B:B", options={"hidden": True})
    sheet.insert_textbox("F1", "Paid")
    sheet.set_footer("&LBankgiro 5402-9681&RPage &P of &N")
    secret = book.add_worksheet("Secret")
    secret.write("A1", True)
    secret.hide()


WORKBOOK = xlsx(fill)


@pytest.mark.parametrize("options", [{}, {"date_1904": True}, {"constant_memory": True, "in_memory": False}])
def test_cells_are_shown_as_displayed_and_what_is_hidden_is_warned_of(read, options):
    shown, hidden = read(xlsx(fill, **options)).pages

    assert shown.text.split("\n\n") == [
        "March",
        "Statement of account for the month\nNo.    Due         Amount\n00042  2026-03-05  1,250.00 kr",
        *("Bankgiro 5402-9681", "Paid", "Comment on D3: Check\n"),
    ]
    assert [warning.partition(" w")[0] for warning in shown.warnings + hidden.warnings] == [
        *("Hidden rows (1)", "Hidden columns (1)", "A hidden sheet"),
    ]
    assert hidden.text == ""


def test_what_is_hidden_is_read_on_request(read):
    shown, hidden = read(WORKBOOK, include_hidden_text=True).pages

    assert {"Cost", "Cancelled"} <= set(shown.text.split())
    assert hidden.text == "Secret\n\nTRUE\n"


def test_a_formula_that_was_never_calculated_is_warned_of(read):
    zero = xlsx(lambda book: book.add_worksheet().write_formula("A1", "=1+1"))
    parts = parts_of(zero)
    blank = zipped(parts | {SHEET: re.sub(b"<v>.*</v>", b"", parts[SHEET])})

    assert "may never have been calculated" in read(zero).pages[0].warnings[0]
    assert "no stored result (1)" in read(blank).pages[0].warnings[0]


def test_cells_far_apart_take_no_room(read):
    def corners(book):
        sheet = book.add_worksheet("S")
        sheet.write_row("A1", ["a", "b"])
        sheet.write("XFD1048576", "z")

    assert read(xlsx(corners)).text == "S\n\na  b\n      z\n"


@given(tables)
def test_every_cell_stays_in_its_row(rows):
    def write(book):
        sheet = book.add_worksheet("S")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)

    assert rows_of(pages(XlsxFormat(), xlsx(write))[0].text) == [["S"], [], *rows]


@given(changes, st.sampled_from([SHEET, "xl/styles.xml", "xl/workbook.xml", "xl/sharedStrings.xml"]))
def test_a_damaged_file_is_read_or_refused(edits, name):
    parts = parts_of(WORKBOOK)
    read_or_refuse(XlsxFormat(), zipped(parts | {name: changed(parts[name], edits)}))
