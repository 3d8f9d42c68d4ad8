"""Reads the line items: the rows under a header of known column names, or those above a receipt's total."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import accumulate, permutations, takewhile
from typing import NamedTuple

from docmill.invoices.amounts.currency import CURRENCY_WORDS
from docmill.invoices.amounts.figures import Figure, Figures
from docmill.invoices.amounts.notation import CENT, Amount, decimal_text
from docmill.invoices.model import LineItem
from docmill.invoices.text import InvoiceText, Line, Span, best_overlap, box_around

_AMOUNT_KINDS = ("amount", "sum", "total", "net")
_COLUMN_KINDS = ("description", "quantity", "unit_price", *_AMOUNT_KINDS)
_DECIMALS = re.compile(r"\d[.,]\d\d")
_NUMBER = re.compile(
    r"(?<![\w.,/-])-?(?:\d{1,3}(?:[ .,']\d{3})+[.,]\d{2,4}|\d{1,9}(?:[.,]\d{1,4})?)(?![\d/-]|[.,]\d| ?%)"
)
_WORD = re.compile(r"[^\W\d_]{3,}")
_MIN_COLUMNS = 2
_MAX_HEADER_CELL_WORDS = 6
_MAX_WRAPPED_LINES = 4
_MAX_NUMBERS = 6  # Of a row's numbers, the last this many may be its quantity and its price.
_MAX_TABLE_LINES = 500  # Under one header.


class Row(NamedTuple):
    """A line item, with the parts of lines that describe it."""

    description: list[Span]
    quantity: Decimal | None
    unit_price: Decimal | None
    amount: Amount


def find_headers(text: InvoiceText) -> set[Line]:
    """Return the lines that name a description or a quantity and another column, and have no amount."""
    headers = set()
    for line in {label.line for label in text.labels("description", "quantity")}:
        labels = [label for label in line.labels if not label.term.kinds.isdisjoint(_COLUMN_KINDS)]
        is_of_sums = not line.has("description") and bool(labels) and "sum" in labels[0].term.kinds  # "Total Qty"
        if len(labels) >= _MIN_COLUMNS and not is_of_sums and not _DECIMALS.search(line.text):
            cells = line.cells()
            if len(cells) >= _MIN_COLUMNS and all(cell.text.count(" ") < _MAX_HEADER_CELL_WORDS for cell in cells):
                headers.add(line)
    return headers


def find_rows(text: InvoiceText, figures: Figures, headers: set[Line], sums: set[Decimal]) -> list[Row]:
    """`sums` are the amounts that the items may add up to. Rows with no header count only if they do."""
    subtotals = {each.label.line for each in figures.of("subtotal") if not each.unknown_words}
    ends = {each.label.line for each in figures.of("total", "amount_due", "sum", "net", "vat") if _ends_table(each)}
    rows: list[Row] = []
    for header in sorted(headers, key=lambda line: line.index):
        body = text.lines[header.index + 1 : header.index + _MAX_TABLE_LINES]
        lines = takewhile(lambda line: line not in ends and line not in headers, body)
        rows += _rows([line for line in lines if line not in subtotals], header, figures)
    if whole := _rows_that_add_up(rows, sums):  # What follows them is another table, such as one of discounts.
        return whole
    last_lines = sorted(ends | subtotals, key=lambda line: line.index)[:1]
    above = [row for line in last_lines for row in _rows(text.preceding(line, _MAX_TABLE_LINES)[::-1], None, figures)]
    return above if len(above) > 1 and abs(sum_of(above)) in sums else rows


def sum_of(rows: list[Row]) -> Decimal:
    return sum((row.amount.value for row in rows), Decimal(0))


def line_item(row: Row, *, adds_up: bool) -> LineItem:
    amount = row.amount.span
    field = amount.field(decimal_text(row.amount.value))
    whole_line = Span(amount.line, 0, len(amount.line.text))
    return LineItem(
        " ".join(span.text for span in row.description),
        None if row.quantity is None else f"{row.quantity.normalize():f}",
        None if row.unit_price is None else decimal_text(row.unit_price),
        field.value,
        "verified" if adds_up else field.status,
        field.source,
        field.page,
        box_around([word for span in (whole_line, *row.description) for word in span.words]),
        "The items' amounts add up to the invoice's." if adds_up else field.reason,
    )


def _rows_that_add_up(rows: list[Row], sums: set[Decimal]) -> list[Row]:
    """Return the most rows from the first on that add up to one of the sums."""
    counts = [
        count for count, value in enumerate(accumulate(row.amount.value for row in rows), 1) if abs(value) in sums
    ]
    return rows[: counts[-1]] if counts else []


def _ends_table(figure: Figure) -> bool:
    """An item's row may have a word such as "VAT" too, but not in its first cell."""
    if figure.role == "vat":
        return figure.unknown_words <= 1 and not figure.label.line.text[: figure.label.start].strip()
    return figure.unknown_words <= (figure.role in ("total", "amount_due"))


def _column(header: Line | None, kinds: tuple[str, ...], *, last: bool = False) -> Span | None:
    labels = [label for label in header.labels if not label.term.kinds.isdisjoint(kinds)] if header else []
    if not header or not labels:
        return None
    label = labels[-1 if last else 0]
    cell = header.cell_at(label.start)
    others = [each for each in header.labels if cell.start <= each.start < cell.end and each is not label]
    return label.span if any(not each.term.kinds.isdisjoint(_COLUMN_KINDS) for each in others) else cell


def _rows(lines: list[Line], header: Line | None, figures: Figures) -> Iterator[Row]:
    amount_column = _column(header, _AMOUNT_KINDS, last=True)
    last_price_column = _column(header, ("unit_price",), last=True)
    if amount_column and last_price_column and last_price_column.start > amount_column.end:
        amount_column = None
    amounts = [
        (index, amount) for index, line in enumerate(lines) if (amount := _amount(line, header, amount_column, figures))
    ]
    # A row of only numbers is described on the line above it. If the first row has no such line, all are below.
    is_described_below = (
        header is not None and bool(amounts) and not any(_is_text(line) for line in lines[: amounts[0][0]])
    )
    for place, (index, amount) in enumerate(amounts):
        line = lines[index]
        has_line_above = index > (amounts[place - 1][0] + 1 if place else 0)
        following = lines[index + 1 : amounts[place + 1][0] if place + 1 < len(amounts) else index + 2]
        description = _description(line, amount.span.start)
        if not description and is_described_below and following:
            description = _description(following[0], len(following[0].text))
            following = following[1:]
        elif not description and has_line_above:
            description = _description(lines[index - 1], len(lines[index - 1].text))
            line = lines[index - 1] if len(line.cells()) == 1 else line  # Only the amount stands lower than its row.
            following = []
        row = Row(description, *_quantity_and_price(line, amount, header), amount)
        yield _with_wrapped_lines(row, following if header else [])


def _amount(line: Line, header: Line | None, column: Span | None, figures: Figures) -> Amount | None:
    money = figures.money(line)
    if not money or line.has("carried_forward"):
        return None
    under = best_overlap(column, [each.span for each in money]) if column and len(money) > 1 else None
    amount = next((each for each in money if each.span == under), money[-1])
    return None if _is_inside_text(amount, header) or _is_under_another_column(amount, line, header) else amount


def _is_text(line: Line) -> bool:
    """Tell a description from the rest of a wrapped header."""
    return not line.has(*_COLUMN_KINDS, "vat", "excluding", "other", "number") and bool(
        _description(line, len(line.text))
    )


def _is_inside_text(amount: Amount, header: Line | None) -> bool:
    line = amount.span.line
    words_after = [word for word in _WORD.findall(line.folded, amount.span.end) if word not in CURRENCY_WORDS]
    return len(words_after) > 1 or (header is not None and line.folded[: amount.span.start].rstrip().endswith(":"))


def _is_under_another_column(amount: Amount, line: Line, header: Line | None) -> bool:
    """A remark under an item may have a price in it, but it does not reach the right half of the table."""
    if not header or line.page.method != "text":
        return False
    left, right = Span(header, len(header.text) - len(header.text.lstrip()), len(header.text)).extent()
    return amount.span.extent()[1] < (left + right) / 2


def _description(line: Line, end: int) -> list[Span]:
    """Return the cell with the most letters."""
    cells = [Span(line, cell.start, min(cell.end, end)) for cell in line.cells() if cell.start < end]
    letters = [
        sum(len(word) for word in _WORD.findall(line.folded, cell.start, cell.end) if word not in CURRENCY_WORDS)
        for cell in cells
    ]
    if not any(letters):
        return []
    best = cells[letters.index(max(letters))]
    return [best._replace(end=best.start + len(best.text.rstrip()))]


def _with_wrapped_lines(row: Row, lines: list[Line]) -> Row:
    for line in lines[:_MAX_WRAPPED_LINES]:
        cell = best_overlap(row.description[0], line.cells()) if row.description else None
        if not cell:
            break
        row.description.append(cell)
    return row


def _quantity_and_price(line: Line, amount: Amount, header: Line | None) -> tuple[Decimal | None, Decimal | None]:
    """Take two numbers whose product is the amount. If there are none, take those under the columns' names."""
    spans = [Span(line, *match.span()) for match in _NUMBER.finditer(line.folded)]
    spans = [span for span in spans if line is not amount.span.line or span.end <= amount.span.start][-_MAX_NUMBERS:]
    values = {span: _number(line.folded[span.start : span.end]) for span in spans}
    columns = (_column(header, ("quantity",)), _column(header, ("unit_price",)))
    quantity, price = (values[span] if column and (span := best_overlap(column, spans)) else None for column in columns)
    if quantity is not None and price is not None:
        return quantity, price
    for count, each in permutations(reversed(spans), 2):
        is_price = _DECIMALS.search(each.text) and (count.start < each.start or not _DECIMALS.search(count.text))
        if is_price and amount.value and abs(values[count] * values[each] - amount.value) < CENT:
            return values[count], values[each]
    return quantity, price


def _number(text: str) -> Decimal:
    whole, mark, fraction = text.replace(",", ".").rpartition(".")
    return Decimal(f"{re.sub(r'[^0-9-]', '', whole)}.{fraction}" if mark else text)
