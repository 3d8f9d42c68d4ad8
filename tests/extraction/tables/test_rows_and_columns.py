"""Layouts in which a value could end up in the wrong row or column."""

import pytest

from tests.extraction.tables.drawing import GRID, RIGHT_ALIGNED, STRIPES, parse, rows_of, spanning, table
from tests.support.files import lines, together

HEADER_LINE = ("LINEBELOW", (0, 0), (-1, 0), 0.5, "black")
AMOUNTS_RIGHT = ("ALIGN", (2, 0), (-1, -1), "RIGHT")
any_alignment = pytest.mark.parametrize(
    "alignment",
    [("VALIGN", (0, 0), (-1, -1), name) for name in ("TOP", "MIDDLE", "BOTTOM")],
    ids=lambda style: style[3],
)


@any_alignment
@pytest.mark.parametrize("style", [[], [HEADER_LINE], [STRIPES]], ids=["no lines", "header line", "stripes"])
def test_a_wrapped_cell_stays_with_its_numbers_however_they_are_aligned(alignment, style):
    rows = [
        ("No", "Description", "Quantity", "Amount"),
        ("1", "Licence for Cloud Backup\nProfessional Edition with\nPremium Support", "2", "1 200,00"),
        ("2", "Lamp", "1", "95,00"),
        ("3", "Desk\nColour Black", "1", "7 400,00"),
        ("4", "Planning during the weeks 12 to\n14", "24", "640,00"),
        ("5", "Chair\nSerial AX\nBlue", "4", "980,00"),
    ]

    assert rows_of(table(rows, alignment, AMOUNTS_RIGHT, *style, widths=(30, 200, 70, 80))) == [rows]


@any_alignment
def test_spacing_separates_the_rows_of_plain_text(alignment):
    rows = [
        ("Risk", "Owner", "Measure", "Status"),
        ("Data breach at a\nsupplier", "IT", "Audits", "In\nprogress"),
        ("Fire", "Plant\nManager", "Sprinklers", "Closed"),
        ("Currency", "Board", "Forward contracts in\nEuro and Dollar", "Open"),
        ("Strike", "Board", "Talks", "Open"),
    ]

    assert rows_of(table(rows, alignment, HEADER_LINE, widths=(120, 80, 150, 70))) == [rows]


def test_a_last_row_with_only_an_amount_beside_a_wrapped_cell_is_in_the_table():
    rows = [
        ("Description", "Quantity", "Amount"),
        ("Lamp", "2", "95.00"),
        ("Desk", "1", "740.00"),
        ("Freight to the\nwarehouse", "", "100.95"),
    ]
    style = [("VALIGN", (0, 0), (-1, -1), "MIDDLE"), ("LEADING", (0, 0), (-1, -1), 13), RIGHT_ALIGNED]

    assert rows_of(table(rows, *style, widths=(200, 70, 80))) == [rows]


def test_a_wrapped_line_that_nearly_reaches_the_next_column_takes_nothing_from_it():
    rows = [
        ("Code", "Product", "Pack", "Price"),
        ("A1", "Stainless steel hinge with soft close for\nkitchens", "box", "56.60"),
        ("B2", "Nut", "each", "1.10"),
        ("C3", "Pin", "each", "0.40"),
    ]

    assert rows_of(table(rows, widths=(40, 190, 50, 50))) == [rows]


def test_debits_and_credits_stay_apart_without_a_header():
    rows = [("Rent", "980.00", "", "20.00"), ("Salary", "", "700.00", "720.00"), ("Fee", "15.00", "", "705.00")]

    assert rows_of(table(rows, RIGHT_ALIGNED, widths=[90] * 4)) == [rows]


def test_a_header_may_have_columns_that_are_empty():
    rows = [("Project", "Jan", "Feb", "Mar", "Apr"), ("Roof", "12", "30", "", ""), ("Road", "45", "8", "", "")]

    assert rows_of(table(rows, RIGHT_ALIGNED, widths=[80] * 5)) == [rows]


@pytest.mark.parametrize("style", [[GRID], []], ids=["grid", "no lines"])
def test_numbers_in_equal_steps_do_not_make_a_table_a_chart(style):
    rows = [("Quantity", "Price", "Balance")]
    rows += [(str(100 * step), f"{97 / step:.2f}", str(6000 - 1000 * step)) for step in range(1, 7)]

    assert rows_of(table(rows, RIGHT_ALIGNED, *style)) == [rows]


def test_ranges_above_amounts_are_a_header():
    rows = [("Product", "1-9", "10-99", "100+"), ("Bolt", "4.50", "4.10", "3.60"), ("Nut", "1.50", "1.30", "1.10")]
    [found] = parse(table(rows, RIGHT_ALIGNED, widths=[80] * 4)).tables

    assert (list(found.rows), found.header_rows) == (rows, 1)


def test_headers_that_repeat_show_which_columns_the_ones_above_span():
    rows = [
        ("Region", "Exports", "", "Imports", ""),
        ("", "2022", "2023", "2022", "2023"),
        ("North", "120", "45", "98", "31"),
        ("South", "210", "67", "154", "40"),
    ]
    spans = [("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0)), ("ALIGN", (1, 0), (-1, 0), "CENTER")]
    [found] = parse(table(rows, RIGHT_ALIGNED, *spans, widths=[80] * 5)).tables

    assert list(found.rows) == rows
    assert spanning(found) == {"Region": (2, 1), "Exports": (1, 2), "Imports": (1, 2)}


def test_a_title_and_a_new_header_separate_two_tables():
    staff = [("Country", "Staff", "Sales"), ("Norway", "185", "974"), ("Sweden", "704", "13")]
    orders = [("Market", "Orders", "Returns"), ("Germany", "462", "401"), ("Iceland", "777", "82")]
    tight = [(side, (0, 0), (-1, -1), 1) for side in ("TOPPADDING", "BOTTOMPADDING")]
    style = [RIGHT_ALIGNED, *tight]
    page = together(
        table(staff, *style, widths=[80] * 3),
        lines("Orders", x=66, y=677),
        table(orders, *style, widths=[80] * 3, y=667),
    )

    assert rows_of(page) == [staff, orders]


def test_typed_dashes_are_rulings_and_no_part_of_a_cell():
    report = (
        "Text              Amount     Balance\n"
        "-------------  ---------  ----------\n"
        "Card           -1 249,00  112 400,10\n"
        "Salary         32 000,00  144 400,10\n"
        "               =========\n"
        "Sum            30 751,00"
    )

    def draw(canvas):
        canvas.setFont("Courier", 9)
        for number, line in enumerate(report.splitlines()):
            canvas.drawString(60, 740 - 11 * number, line)

    [found] = parse(draw).pages[0].blocks

    assert found.rows == (
        ("Text", "Amount", "Balance"),
        ("Card", "-1 249,00", "112 400,10"),
        ("Salary", "32 000,00", "144 400,10"),
        ("Sum", "30 751,00", ""),
    )


def test_two_amounts_between_the_same_lines_are_two_rows_even_if_a_name_begins_in_lower_case():
    rows = [("Item", "Amount"), ("Lamp", "95.00"), ("iPhone case", "40.00"), ("VAT", "33.75"), ("Total", "168.75")]
    row_lines = [("LINEBELOW", (0, row), (-1, row), 0.5, "black") for row in (0, 2, 3)]
    frame = [("BOX", (0, 0), (-1, -1), 1, "black"), ("LINEAFTER", (0, 0), (-1, -1), 1, "black")]

    assert rows_of(table(rows, *frame, *row_lines, widths=(200, 80))) == [rows]
