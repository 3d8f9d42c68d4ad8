import pytest
from hypothesis import given
from hypothesis import strategies as st

from docmill.extraction.formats.html import HtmlFormat
from tests.extraction.formats.parsing import pages, read_or_refuse, rows_of, tables


def page(html, **options):
    return pages(HtmlFormat(), html.encode(), **options)[0]


def test_a_page_gives_its_text_without_scripts_and_styles(read):
    html = """<!DOCTYPE html><meta charset=windows-1252><style>p {color: red}</style><script>pay()</script>
        <h1>Räkning</h1><p>Pay <b>1</b>20&nbsp;€
        <i> now </i> <br>or later<!-- not this --></p>
        <ol type=a start=2><li><p>card</p><ul><li>debit</ul><li>cash</ol><pre>a    1\nbb  22</pre>"""
    result = read(html.encode("cp1252"))

    assert result.media_type == "text/html"
    assert result.text == "Räkning\n\nPay 120 € now\nor later\n\nb. card\n  - debit\nc. cash\n\na    1\nbb  22\n"


def test_cells_stay_in_their_columns_beside_spanning_ones():
    html = "<table><tr><td rowspan=2>Pens<td>red<td>1<tr><td>blue<td>2<tr><td colspan=2>Total<td>3</table>"

    assert page(html).text == "Pens  red   1\n      blue  2\nTotal       3\n"


def test_a_table_inside_a_layout_table_stays_aligned():
    items = "<table><tr><td>Copy paper<td>5.00<tr><td>Ink<td>12.00</table>"
    html = f"<table><tr><td>&nbsp;<td><h1>Receipt</h1><tr><td>Menu<td>{items}</table>"

    assert page(html).text.endswith("Menu\n\nCopy paper  5.00\nInk         12.00\n")


@pytest.mark.parametrize(
    "hidden",
    ["<p hidden>old", "<p style='DISPLAY: none'>old", "<style>/* a */ .x, .y {display:none}</style><p class=y>old"],
)
def test_hidden_text_is_left_out_with_a_warning(hidden):
    assert page(f"<p>new{hidden}").text == "new\n"
    assert page(f"<p>new{hidden}").warnings[0].startswith("Hidden text was left out")
    assert page(f"<p>new{hidden}", include_hidden_text=True).text == "new\n\nold\n"


def test_text_that_only_some_screens_hide_is_read():
    assert page("<style>@media (max-width: 9px) {p {display: none}}</style><p>shown").text == "shown\n"


def test_images_and_frames_are_warned_of_but_tracking_pixels_are_not():
    warnings = page("<p>a<img src=a.png><img src=b.gif width=1><iframe src=c.html></iframe>").warnings

    assert [warning.partition(".")[0] for warning in warnings] == [
        "Images were not read (1)",
        "Embedded objects or charts were not read (1)",
    ]


def test_tags_that_are_never_closed_may_nest_deeply():
    assert page("<p>" + "<span>a " * 3000).text.split() == ["a"] * 3000


@given(tables)
def test_every_cell_stays_in_its_row(rows):
    html = "<meta charset=utf-8><table>" + "".join("<tr><td>" + "<td>".join(row) for row in rows)

    assert rows_of(page(html).text) == rows


TAGS = ["table", "tr", "td rowspan=3", "th colspan=0", "caption", "ol", "li value=0", "pre", "h1", "svg", "select"]


@given(st.lists(st.sampled_from(["x\t", *(f"<{slash}{tag}>" for tag in TAGS for slash in ("", "/"))])))
def test_any_tags_are_read(pieces):
    read_or_refuse(HtmlFormat(), "".join(["<html>", *pieces]).encode())


def test_a_footer_that_is_written_first_is_shown_last():
    assert page("<table><tfoot><tr><td>Total<td>3</tfoot><tr><td>Pens<td>3</table>").text == "Pens   3\nTotal  3\n"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<div style='display:flex'><span>12</span><span>45.<b>50</b></span></div>", "12  45.50\n"),
        ("<style>.c {display: table-cell}</style><p><span class=c>12</span><span class=c>45</span>", "12  45\n"),
        ("<p>12<span style='float:right'>45</span>", "12  45\n"),
        ("<p><span style='display:block'>12</span>45", "12\n\n45\n"),
        ("<style>b::after {display: block}</style><p><span>12</span><b>45</b>", "1245\n"),
    ],
)
def test_numbers_that_a_style_sets_apart_are_not_joined(html, text):
    assert page(html).text == text


@pytest.mark.parametrize(
    ("text", "declared", "encoding"),
    [("Łódź 5 zł", "iso-8859-2", "iso-8859-2"), ("5 €", "iso-8859-15", "iso-8859-15"), ("für 5 €", "latin1", "cp1252")],
)
def test_a_declared_encoding_is_used(text, declared, encoding):
    (result,) = pages(HtmlFormat(), f'<meta charset="{declared}"><p>{text}'.encode(encoding))

    assert result.text == f"{text}\n"


def test_a_fragment_is_html_too(read):
    assert read(b"<strong>Invoice</strong><br>Total 5").text == "Invoice\nTotal 5\n"
