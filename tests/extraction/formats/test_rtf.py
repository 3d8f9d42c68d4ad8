import pytest
from hypothesis import given
from hypothesis import strategies as st

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.rtf import RtfFormat
from tests.extraction.formats.parsing import changed, changes, pages, read_or_refuse, words

DOCUMENT = rb"""{\rtf1\ansi\ansicpg1252{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset204 Arial;}}
{\info{\author Nobody}}{\*\unknown skipped}{\header Top\par}{\footer Bottom\par}
R\'e4kning {\f1 \'c4\'e0} \u-10240?\u-8398?{\chftn}{\footnote {\chftn} A note}\par
{\field{\*\fldinst HYPERLINK "x"}{\fldrslt Link}} {\deleted 100}{\revised 200}{\v secret}\par
{\listtext a)\tab}First{\shp{\*\shpinst{\sp{\sn n}{\sv 1}}{\shptxt Box\par}}{\shprslt Box}}\par
\trowd\cellx1000\cellx2000\cellx3000\intbl Copy paper\cell\cell 5\cell\row
\trowd\cellx2000\cellx3000\intbl Total\cell 7\cell\row
\pard {\pict\bin2 }}}End\par}"""


def text(body):
    return pages(RtfFormat(), rb"{\rtf1" + body + b"}")[0].text


def test_a_document_is_read_with_all_its_parts(read):
    result = read(DOCUMENT)

    assert result.media_type == "application/rtf"
    assert result.text.split("\n\n") == [
        "Top",
        "Räkning Да 𐌲[1]",
        "Link 200",
        "a) First",
        "Box",
        "Copy paper  5\nTotal       7",
        "End",
        "[1] A note",
        "Bottom\n",
    ]
    assert [warning.split()[:2] for warning in result.pages[0].warnings] == [
        ["The", "document"],
        ["Hidden", "text"],
        ["Images", "were"],
    ]


def test_lines_with_tabs_are_aligned():
    assert text(rb" Copy paper\tab 5\par Ink\tab\tab 12\par") == "Copy paper  5\nInk         12\n"


def test_html_that_outlook_wrapped_is_read_as_html():
    body = rb"\fromhtml1{\*\htmltag <table><tr><td>}\htmlrtf junk\htmlrtf0 Sum{\*\htmltag <td>}5\'80"

    assert text(body) == "Sum  5€\n"


@pytest.mark.parametrize("data", [DOCUMENT[:-1], DOCUMENT[:60], rb"{\rtf1" + b"{" * 100_000])
def test_a_file_that_is_cut_off_is_refused(read, data):
    with pytest.raises(ExtractionError) as caught:
        read(data)

    assert caught.value.code == "CORRUPT_FILE"


@given(st.lists(words, min_size=1))
def test_unicode_escapes_give_their_characters(items):
    escaped = "".join(f"\\u{ord(character)}\\'3f" for character in " ".join(items))

    assert text(escaped.encode()).split() == items


@given(changes)
def test_a_damaged_file_is_read_or_refused(edits):
    read_or_refuse(RtfFormat(), changed(DOCUMENT, edits))


def test_a_row_without_edges_does_not_move_the_cells_of_the_others(read):
    rows = [
        r"\cellx1000\cellx2000\cellx3000 Pens\cell 2\cell 10.00\cell",
        r"\cellx2000\cellx3000 Total\cell 10.00\cell",
        r" Paid\cell",
    ]
    data = r"{\rtf1" + "".join(rf"\trowd\intbl{row}\row" for row in rows) + "}"

    assert read(data.encode()).text == "Pens  2  10.00\nTotal    10.00\nPaid\n"
