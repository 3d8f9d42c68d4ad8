"""Tables that go on over several pages."""

import pytest

from docmill.extraction import details
from docmill.extraction.render.markdown import render_markdown
from tests.extraction.tables.drawing import GRID, RIGHT_ALIGNED, parse, table
from tests.support.files import lines, together

HEADER = ("Item", "Quantity", "Price", "Amount")
ITEMS = [(f"Part {number}", str(number), "2.50", f"{2.5 * number:.2f}") for number in range(1, 91)]


def sheet(number, rows, *style, above=""):
    body = table(rows, RIGHT_ALIGNED, *style, widths=(200, 70, 70, 70))
    return together(lines("Northgate Supplies Ltd", y=810), lines(above, y=765), body, lines(f"Page {number}", y=30))


@pytest.mark.parametrize("style", [[GRID], []], ids=["grid", "no lines"])
@pytest.mark.parametrize("repeated", [[HEADER], []], ids=["header on each page", "header once"])
def test_a_table_over_three_pages_is_one(style, repeated):
    parts = [[HEADER, *ITEMS[:35]], [*repeated, *ITEMS[35:70]], [*repeated, *ITEMS[70:]]]
    result = parse(*(sheet(number, rows, *style) for number, rows in enumerate(parts, 1)))
    [whole] = result.tables
    markdown = b"".join(render_markdown(result, "")).decode()

    assert list(whole.rows) == [HEADER, *ITEMS]
    assert whole.row_pages == (1,) * 36 + (2,) * 35 + (3,) * 20
    assert [list(page.tables[0].rows) for page in result.pages] == parts
    assert [page["tables"][0]["continued"] for page in details(result)["pages"]] == [False, True, True]
    assert "\n".join(f"| {' | '.join(row)} |" for row in ITEMS) in markdown
    assert markdown.count("Quantity") == markdown.count("Part 90") == 1


@pytest.mark.parametrize(
    ("above", "header", "count"),
    [
        ("Returned goods", HEADER, 2),
        ("", ("Tax", "Rate", "Base", "Sum"), 2),
        ("Table 2. Parts", HEADER, 2),
        ("Table 1 (continued)", HEADER, 1),
    ],
)
def test_a_new_title_or_header_starts_a_new_table(above, header, count):
    result = parse(sheet(1, [HEADER, *ITEMS[:35]]), sheet(2, [header, *ITEMS[35:40]], above=above))

    assert len(result.tables) == count


def test_a_column_that_is_empty_on_one_page_keeps_its_place():
    rest = [(name, "", price, amount) for name, _, price, amount in ITEMS[35:70]]
    parts = [[HEADER, *ITEMS[:35]], rest, ITEMS[70:]]
    [whole] = parse(*(sheet(number, rows) for number, rows in enumerate(parts, 1))).tables

    assert list(whole.rows) == [row for rows in parts for row in rows]


def test_a_table_goes_on_past_a_letterhead_and_a_footer_that_are_tables():
    footer = [("Bank", "Bankgiro", "Phone"), ("Nordbank", "5050-1055", "08-123 456")]

    def framed(number, rows):
        letterhead = [("Invoice", "Customer", "Page"), ("20417", "1188", str(number))]
        body = table(rows, RIGHT_ALIGNED, widths=(200, 70, 70, 70))
        return together(table(letterhead, GRID, y=820), body, table(footer, GRID, y=60))

    result = parse(framed(1, [HEADER, *ITEMS[:30]]), framed(2, [HEADER, *ITEMS[30:40]]))
    markdown = b"".join(render_markdown(result, "")).decode()

    assert list(result.tables[1].rows) == [HEADER, *ITEMS[:40]]
    assert [found["continued"] for found in details(result)["pages"][1]["tables"]] == [False, True, False]
    assert "\n".join(f"| {' | '.join(row)} |" for row in ITEMS[:40]) in markdown
    assert (markdown.count("Part 40"), markdown.count("Bankgiro")) == (1, 2)


def test_the_items_of_two_invoices_in_one_file_stay_apart():
    first = sheet(1, [HEADER, *ITEMS[:5]], above="Invoice 20417")
    second = sheet(2, [HEADER, *ITEMS[5:9]], above="Invoice 20418")

    assert [found.row_count for found in parse(first, second).tables] == [6, 5]
