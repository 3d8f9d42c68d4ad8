"""Text from blocks."""

from docmill.extraction.blocks import Cell, Figure, Heading, ListItem, Paragraph, Table, lines_from_text
from docmill.extraction.render.blocks import blocks_to_text


def cell(row, column, text, **spans):
    return Cell(lines_from_text(text), row=row, column=column, **spans)


def table_text(*cells):
    return blocks_to_text([Table(cells)]).splitlines()


def test_blocks_stand_apart_and_list_items_together():
    blocks = [
        Heading(lines_from_text("Terms")),
        Figure(()),
        Paragraph(lines_from_text("Pay   within\nthirty days")),
        ListItem(lines_from_text("by card\nor cash"), marker="1."),
        ListItem(lines_from_text("no coins"), level=2),
    ]

    assert blocks_to_text(blocks) == "Terms\n\nPay within\nthirty days\n\n1. by card\n   or cash\n  - no coins\n"


def test_a_value_stays_in_its_column_beside_empty_and_wrapped_cells():
    header = [cell(0, 0, "Item"), cell(0, 1, "Qty"), cell(0, 2, "Amount")]

    assert table_text(*header, cell(1, 0, "Copy paper\nA4"), cell(1, 1, ""), cell(1, 2, "546.00")) == [
        "Item        Qty  Amount",
        "Copy paper       546.00",
        "A4",
    ]


def test_a_spanning_cell_widens_only_what_follows_it():
    total = [cell(1, 0, "Total with VAT", column_span=2), cell(1, 2, "9.00")]

    assert table_text(cell(0, 0, "Pen"), cell(0, 1, "2"), cell(0, 2, "4.50"), *total) == [
        "Pen  2          4.50",
        "Total with VAT  9.00",
    ]


def test_empty_rows_and_columns_take_no_room():
    assert table_text(cell(5, 3, "a"), cell(10**9, 3, "b"), cell(10**9, 10**6, "c")) == ["a", "b  c"]
