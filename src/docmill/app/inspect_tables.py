"""A page's tables, as the page of `docmill inspect` draws them and shows their cells."""

from html import escape

from docmill.app.inspect_boxes import box_element
from docmill.extraction import Page
from docmill.extraction.blocks import Cell, Table


def table_boxes(page: Page) -> str:
    boxes = []
    for number, table in enumerate(page.tables, 1):
        if table.box:
            boxes.append(box_element(page, f"table-{number}", "table", table.box, _caption(number, table)))
        for cell in table.cells:
            if cell.box:
                label = f"{cell.text} (row {cell.row + 1}, column {cell.column + 1})"
                boxes.append(box_element(page, _item(number, cell), "cell", cell.box, label))
    return "".join(boxes)


def table_elements(page: Page) -> str:
    """The page must have an image, to which the cells are linked."""
    tables = "".join(_table(number, table) for number, table in enumerate(page.tables, 1))
    return f'<div class="tables">{tables}</div>' if tables else ""


def _table(number: int, table: Table) -> str:
    places = [["<td></td>"] * table.column_count for _ in range(table.row_count)]
    for cell in table.cells:
        for row in places[cell.row : cell.row + cell.row_span]:
            row[cell.column : cell.column + cell.column_span] = [""] * cell.column_span
        tag = "th" if cell.is_header else "td"
        link = f' data-item="{_item(number, cell)}"' if cell.box else ""
        spans = f'rowspan="{cell.row_span}" colspan="{cell.column_span}"'
        places[cell.row][cell.column] = f"<{tag}{link} {spans}>{escape(cell.text)}</{tag}>"
    link = f' data-item="table-{number}"' if table.box else ""
    rows = "".join(f"<tr>{''.join(row)}</tr>" for row in places)
    return f"<table><caption{link}>{_caption(number, table)}</caption>{rows}</table>"


def _item(table_number: int, cell: Cell) -> str:
    return f"cell-{table_number}-{cell.row}-{cell.column}"


def _caption(number: int, table: Table) -> str:
    return f"Table {number}: {table.row_count} × {table.column_count}"
