"""Markdown, as a CommonMark parser reads it back."""

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from docmill.extraction import Extraction, Options
from docmill.extraction.blocks import Cell, Heading, ListItem, Paragraph, Table, lines_from_text
from docmill.extraction.formats.block_writer import preformatted_blocks, table_of_texts
from docmill.extraction.formats.structured import page_from_blocks
from docmill.extraction.render.markdown import render_markdown

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>&#!|~-+=:. \n1a", "```", "&amp;", "<b>", "1. ", "---", "[a](b)", "    "]
markup = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip)


def extraction(*blocks, **fields):
    return Extraction((page_from_blocks(1, blocks, Options(blocks=True), engine="test"),), "text/plain", **fields)


def markdown(result):
    return b"".join(render_markdown(result, "file")).decode()


def read_back(*blocks):
    """Return the tags of the blocks that the parser finds, and their words. Fail if it finds inline markup."""
    tokens = PARSER.parse(markdown(extraction(*blocks)))
    words = []
    for token in tokens:
        for child in token.children or ([token] if token.type == "fence" else []):
            is_break = child.type == "hardbreak" or (child.type, child.content) == ("html_inline", "<br>")
            assert is_break or child.type in ("text", "fence")
            words += [] if is_break else child.content.split()
    return [token.tag for token in tokens if token.nesting >= 0 and token.type != "inline"], words


def item(marker, text, level=1):
    return ListItem(lines_from_text(text), marker=marker, level=level)


def test_headings_lists_and_tables():
    blocks = [
        Heading(lines_from_text("Terms"), level=2),
        *(item("1.", "Pay"), item("a)", "by card", 2), item("2.", "Wait"), item("7.", "Complain")),
        table_of_texts([["Item", "Qty", "Amount"], ["Paper\nA4", "", "-5.00"]]),
    ]

    assert markdown(extraction(*blocks)) == (
        "## Terms\n\n1. Pay\n   - a) by card\n2. Wait\n- 7\\. Complain\n\n"
        "| Item | Qty | Amount |\n| --- | --- | --- |\n| Paper<br>A4 |  | -5.00 |\n"
    )


def test_attachments_follow_under_their_names():
    good = extraction(Paragraph(lines_from_text("Total")), name="a\n# *b*.txt")
    bad = Extraction((), "application/octet-stream", name="c.pdf", error="CORRUPT_FILE: Damaged.")

    assert markdown(extraction(Paragraph(lines_from_text("Hello")), children=(good, bad))).split("\n\n") == [
        *("Hello", "---", r"# Attachment: a \# \*b\*.txt", "Total"),
        *("---", "# Attachment: c.pdf", "Not read: CORRUPT_FILE: Damaged.\n"),
    ]


def test_a_table_whose_cells_span_is_html_and_its_text_stays_text():
    def cell(text, row, column, **fields):
        return Cell(lines_from_text(text), row=row, column=column, **fields)

    header = [cell("Item", 0, 0, is_header=True), cell("Sum", 0, 1, column_span=2, is_header=True)]
    body = [cell("<b>\n\nR&D", 1, 0, row_span=2), cell("1", 1, 1), cell("2", 1, 2), cell("3", 2, 2)]
    text = markdown(extraction(Table((*header, *body))))

    assert text == (
        '<table>\n<tr><th>Item</th><th colspan="2">Sum</th></tr>\n'
        '<tr><td rowspan="2">&lt;b&gt;<br><br>R&amp;D</td><td>1</td><td>2</td></tr>\n'
        "<tr><td></td><td>3</td></tr>\n</table>\n"
    )
    assert [token.type for token in PARSER.parse(text)] == ["html_block"]


@given(markup)
def test_a_documents_text_stays_text(text):
    lines = lines_from_text(text)

    assert read_back(Paragraph(lines)) == (["p"], text.split())
    assert read_back(Heading(lines)) == (["h1"], text.split())
    assert read_back(ListItem(lines)) == (["ul", "li", "p"], text.split())
    assert read_back(table_of_texts([[text, "x"]])) == (["table", "thead", "tr", "th", "th"], [*text.split(), "x"])
    tags, words = read_back(*preformatted_blocks(text))
    assert set(tags) <= {"p", "code"}
    assert words == text.split()
