"""Rows, columns, spans and headers, with and without lines, in text layers and scans."""

import pypdfium2
import pytest

import docmill
from tests.extraction.tables.drawing import (
    GRID,
    PROSE,
    RIGHT_ALIGNED,
    ROW_LINES,
    STRIPES,
    TOP_ALIGNED,
    parse,
    rows_of,
    spanning,
    table,
)
from tests.support.files import INVOICE_ROWS, invoice_pdf, lines, pasted, pdf, saved, together

STYLES = {"grid": [GRID], "row lines": [ROW_LINES], "stripes": [STRIPES], "no lines": []}
any_style = pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
WIDTHS = (190, 80, 80, 80)
LEVELS = [
    ("Region", "Exports", "", "Imports", ""),
    ("", "Goods", "Services", "Goods", "Services"),
    ("North", "120", "45", "98", "31"),
    ("South", "210", "67", "154", "40"),
    ("West", "95", "12", "77", "19"),
]
LEVEL_SPANS = [("SPAN", (0, 0), (0, 1)), ("SPAN", (1, 0), (2, 0)), ("SPAN", (3, 0), (4, 0))]
CENTERED = ("ALIGN", (1, 0), (-1, -1), "CENTER")


@any_style
def test_a_table_between_paragraphs_has_its_cells_and_its_header(style):
    page = together(lines(PROSE, y=820), table(INVOICE_ROWS, RIGHT_ALIGNED, *style, widths=WIDTHS), lines(PROSE, y=640))
    [found] = parse(page).tables

    assert list(found.rows) == INVOICE_ROWS
    assert (found.header_rows, found.row_pages) == (1, (1, 1, 1, 1))


@any_style
def test_wrapped_and_empty_cells_stay_in_their_rows(style):
    rows = [
        INVOICE_ROWS[0],
        ("Copy paper for laser printers, in\nboxes of five reams", "12", "45.50", "546.00"),
        ("Freight charge", "", "", "95.00"),
        ("Desk lamp\nSerial number AX-1", "3", "1,249.00", "3,747.00"),
        ("Discount", "1", "-20.00", "-20.00"),
    ]

    assert rows_of(table(rows, RIGHT_ALIGNED, TOP_ALIGNED, *style, widths=WIDTHS)) == [rows]


@pytest.mark.parametrize(
    "style",
    [[GRID], [("LINEBELOW", (1, 0), (2, 0), 0.5, "black"), ("LINEBELOW", (0, 1), (-1, 1), 0.5, "black")], []],
    ids=["grid", "underlined", "no lines"],
)
def test_a_header_spans_the_columns_below_it(style):
    [found] = parse(table(LEVELS, CENTERED, *LEVEL_SPANS, *style, widths=[70] * 5)).tables

    assert list(found.rows) == LEVELS
    assert spanning(found) == {"Region": (2, 1), "Exports": (1, 2), "Imports": (1, 2)}
    assert found.header_rows == 2


def test_a_cell_spans_the_rows_that_no_line_divides():
    rows = [("Year", "Sex", "Share"), ("2020", "Men", "11.0"), ("", "Women", "6.6"), ("2021", "All", "9.5")]
    [found] = parse(table(rows, GRID, ("SPAN", (0, 1), (0, 2)), ("VALIGN", (0, 0), (-1, -1), "MIDDLE"))).tables

    assert (list(found.rows), spanning(found)) == (rows, {"2020": (2, 1)})


def test_a_line_separates_cells_that_are_as_close_as_words():
    rows = [("Code", "Name"), ("A1", "Bolt"), ("B2", "Nut"), ("C3", "Pin")]
    tight = [(side, (0, 0), (-1, -1), 1.5) for side in ("LEFTPADDING", "RIGHTPADDING")]

    assert rows_of(table(rows, GRID, ("ALIGN", (0, 0), (0, -1), "RIGHT"), *tight)) == [rows]


def test_rows_need_no_lines_between_them_inside_a_frame():
    frame = [("BOX", (0, 0), (-1, -1), 1, "black"), ("LINEAFTER", (0, 0), (-1, -1), 1, "black")]

    assert rows_of(table(INVOICE_ROWS, *frame, ("LINEBELOW", (0, 0), (-1, 0), 1, "black"))) == [INVOICE_ROWS]


def test_a_single_item_is_a_table():
    assert rows_of(table(INVOICE_ROWS[:2], RIGHT_ALIGNED, widths=WIDTHS)) == [INVOICE_ROWS[:2]]
    assert rows_of(table(INVOICE_ROWS[1:2], RIGHT_ALIGNED, widths=WIDTHS)) == [INVOICE_ROWS[1:2]]


def test_a_table_on_its_side_has_boxes_on_the_page_as_shown():
    def turned(canvas):
        canvas.translate(800, 0)
        canvas.rotate(90)
        table(INVOICE_ROWS, GRID)(canvas)

    [page] = parse(turned, words=True).pages
    [found] = page.tables
    [word] = [word for word in page.words if word.text == "546.00"]

    assert list(found.rows) == INVOICE_ROWS
    assert [(cell.box, cell.words) for cell in found.cells if cell.text == "546.00"] == [(word[1:5], (word,))]


def test_a_paragraph_beside_a_table_is_no_column_of_it():
    rows = [("Bird", "Share"), ("Eagle", "34%"), ("Osprey", "20%"), ("Loon", "40%")]

    assert rows_of(together(lines(PROSE, y=728), table(rows, x=350))) == [rows]


def test_a_subheading_is_a_row_of_its_own():
    rows = [
        ("Group", "2020", "2021"),
        ("Type of institution attended", "", ""),
        ("Public", "4.4", "3.1"),
        ("Private", "5.9", "3.6"),
    ]

    assert rows_of(table(rows, RIGHT_ALIGNED, widths=WIDTHS[:3])) == [rows]


def test_leader_dots_are_no_part_of_a_cell():
    rows = [("Sales", "12.50"), ("Net income", "3.10"), ("Tax", "1.00")]
    dotted = zip(("Sales" + "." * 40, "Net income" + " ." * 15, "Tax      " + "." * 30), rows, strict=True)

    assert rows_of(table([(label, row[1]) for label, row in dotted], RIGHT_ALIGNED)) == [rows]


def chart(canvas):
    for step in range(6):
        canvas.line(100, 500 + 25 * step, 400, 500 + 25 * step)
        canvas.drawRightString(95, 497 + 25 * step, str(20 * step))
        canvas.drawString(405, 497 + 25 * step, f"{5 * step}%")
    for step in range(4):
        canvas.line(100 + 100 * step, 500, 100 + 100 * step, 625)
    for step in range(3):
        canvas.drawString(140 + 100 * step, 532, str(31 + step))
        canvas.drawString(140 + 100 * step, 582, str(72 + step))


@pytest.mark.parametrize(
    "page",
    [
        together(lines(PROSE), lines(PROSE, x=320)),
        together(lines("•\n•\n•"), lines("Apples\nPears\nPlums", x=85)),
        together(lines("1\n2\n3"), lines("See the annual report.\nAs amended.\nNot audited.", x=85)),
        together(lines("Northgate Ltd\nQuay Street\nLeeds"), lines("Eastway Ltd\nMill Lane\nYork", x=350)),
        chart,
    ],
    ids=["columns of prose", "list", "footnotes", "addresses", "chart"],
)
def test_aligned_text_is_not_always_a_table(page):
    assert rows_of(page) == []


@pytest.mark.parametrize("kind", ["png", "pdf"])
def test_the_lines_of_a_crooked_scan_give_its_spans(read, kind):
    rows = [("Year", "Group", "Share"), ("2020", "Men", "11.0"), ("", "Women", "16.6"), ("2021", "Both", "19.5")]
    style = [GRID, ("SPAN", (0, 1), (0, 2)), TOP_ALIGNED, ("TOPPADDING", (0, 0), (-1, -1), 6)]
    source = pdf(table(rows, *style, widths=[80] * 3, x=30, y=130), size=(300, 160))
    image = pypdfium2.PdfDocument(source)[0].render(scale=3, grayscale=True).to_pil().rotate(1.5, 3, fillcolor=255)
    data = saved(image) if kind == "png" else pdf(pasted(image, 0, 0, 300, 160), size=(300, 160))
    [found] = read(data, blocks=True).tables

    assert (list(found.rows), spanning(found)) == (rows, {"2020": (2, 1)})


def test_extract_gives_tables_only_on_request():
    [found] = docmill.extract(invoice_pdf(), tables=True).tables

    assert list(found.rows) == [*INVOICE_ROWS, ("Total due", "", "", "4,388.00")]
    assert docmill.extract(invoice_pdf()).tables == ()
    assert docmill.extract(b"Name,Sum\nAda,5\nBo,6\n", tables=True).tables[0].rows[1] == ("Ada", "5")
