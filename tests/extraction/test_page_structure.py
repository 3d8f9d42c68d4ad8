"""Headings, paragraphs, lists and tables, in reading order."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from docmill.extraction import Word
from docmill.extraction.blocks import ListItem, Table
from docmill.extraction.layout.text_lines import PageText
from docmill.extraction.page_structure import find_blocks
from docmill.extraction.render.markdown import render_markdown
from docmill.extraction.tables.rulings import NO_GRAPHICS
from tests.extraction.tables.drawing import GRID, PROSE, parse, table
from tests.support.files import lines, together


def styled(font, size, text, y):
    def draw(canvas):
        canvas.setFont(font, size)
        lines(text, y=y)(canvas)
        canvas.setFont("Helvetica", 11)

    return draw


def markdown(*parts):
    return b"".join(render_markdown(parse(together(*parts)), "")).decode()


def test_a_pdf_has_headings_paragraphs_lists_and_tables():
    text = markdown(
        styled("Helvetica", 20, "Harbour report", 800),
        styled("Helvetica", 14, "Dues", 765),
        lines(PROSE, y=740),
        styled("Helvetica-Bold", 11, "Next steps", 650),
        lines("1. Ask for offers", y=625),
        lines("• from two builders", x=80, y=610),
        lines("2. Decide", y=595),
        table([("Boat", "Due"), ("Gull", "12")], GRID, y=570),
        lines("Quay Street\nLeeds", y=500),
    )

    assert text.split("\n\n") == [
        *("# Harbour report", "## Dues", PROSE, "### Next steps"),
        "1. Ask for offers\n   - from two builders\n2. Decide",
        *("| Boat | Due |\n| --- | --- |\n| Gull | 12 |", "Quay Street  \nLeeds\n"),
    ]


def test_columns_of_prose_are_read_one_after_the_other():
    second = PROSE.replace("council", "board")

    assert markdown(lines(PROSE), lines(second, x=320)) == f"{PROSE}\n\n{second}\n"


def test_justified_columns_with_wide_spaces_are_read_one_after_the_other():
    second = PROSE.replace("council", "board")

    def draw(canvas):
        for x, text in ((40, PROSE), (320, second)):
            for number, line in enumerate(text.splitlines()):
                canvas.drawString(x, 740 - 14 * number, line, wordSpace=7 * (number % 2))

    assert markdown(draw).split() == f"{PROSE} {second}".split()


def test_a_minus_sign_or_a_footnotes_mark_does_not_become_a_bullet():
    text = markdown(lines("- 250,00", y=740), lines("– 1 200 kr", y=700), lines("* Without VAT", y=660))

    assert text == "\\- 250,00\n\n– 1 200 kr\n\n- \\* Without VAT\n"


def test_aligned_text_that_is_no_table_keeps_its_spaces():
    [fence, *rows, _] = markdown(lines("Northgate Ltd\nLeeds"), lines("Eastway Ltd\nYork", x=350)).splitlines()

    assert fence == "```"
    assert rows[0].index("Eastway") == rows[1].index("York")


TEXTS = ["12", "4.50", "-", "$", "•", "1.", "Total", "and", "2019", "(a)", "....", "שלום", "0"]
places = st.tuples(st.integers(0, 12), st.integers(0, 16))
pages = st.dictionaries(
    places, st.tuples(st.sampled_from(TEXTS), st.sampled_from([6, 18, 28, 65])), min_size=1, max_size=70
)
rulings = st.lists(st.tuples(st.booleans(), st.integers(0, 13), st.integers(0, 3), st.integers(5, 14)), max_size=16)


@given(pages, rulings)
def test_each_word_is_in_one_block_and_no_cells_overlap(page, rulings):
    words = [Word(text, 30 * x, 8 * y, 30 * x + width, 8 * y + 10) for (x, y), (text, width) in page.items()]
    boxes = np.array([word[1:5] for word in words], float).T
    drawn = [
        (30 * at - 1, 12 * start, 30 * at - 1, 12 * end)
        if is_vertical
        else (30 * start - 1, 12 * at, 30 * end, 12 * at)
        for is_vertical, at, start, end in rulings
    ]
    graphics = NO_GRAPHICS._replace(lines=np.array(drawn, float).reshape(-1, 4).T)
    blocks = find_blocks(PageText([word.text for word in words], boxes, boxes, words), graphics)

    kept = Counter(word for block in blocks for word in block.words)
    assert set(kept.values()) <= {1}
    assert len(words) - len(kept) == sum(isinstance(block, ListItem) for block in blocks)
    for found in (block for block in blocks if isinstance(block, Table)):
        covered = [
            (cell.row + down, cell.column + across)
            for cell in found.cells
            for down in range(cell.row_span)
            for across in range(cell.column_span)
        ]
        assert len(set(covered)) == len(covered)
        assert all(cell.row_span > 0 and cell.column_span > 0 for cell in found.cells)
