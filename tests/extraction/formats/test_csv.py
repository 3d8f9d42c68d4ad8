import pytest
from hypothesis import given
from hypothesis import strategies as st

from docmill.extraction.formats.csv import CsvFormat
from tests.extraction.formats.parsing import pages, read_or_refuse, rows_of, tables

ALIGNED = "Item        Qty  Amount\nCopy paper       1,50\nPens        007  12,00\n"


@pytest.mark.parametrize(
    "text",
    [
        "Item;Qty;Amount\nCopy paper;;1,50\nPens;007;12,00\n",
        'Item,Qty,Amount\r\nCopy paper,,"1,50"\r\nPens,007,"12,00"',
        "Item\tQty\tAmount\nCopy paper\t\t1,50\n\nPens\t007\t12,00\n",
        "sep=|\nItem|Qty|Amount\nCopy paper||1,50\nPens|007|12,00\n",
    ],
)
def test_values_are_aligned_and_never_converted(read, text):
    result = read(text.encode())

    assert (result.media_type, result.text) == ("text/csv", ALIGNED)


def test_a_title_does_not_widen_the_first_column(read):
    assert read(b"Statement for March;\nA;B\n1;2\n").text == "Statement for March\n\nA  B\n1  2\n"


@pytest.mark.parametrize(
    "text",
    [
        "Total 1,234.50\nVAT 2,100.00\n",
        "Hi,\nsee a,b\nThanks,\n",
        "12,50\n13,75\n",
        "Dear Ann, thank you.\nWe paid, as agreed.\nRegards, Bo\n",
        '{"a":1,"b":2}\n{"a":3,"b":4}\n',
    ],
)
def test_sentences_and_amounts_keep_their_commas(read, text):
    result = read(text.encode())

    assert (result.media_type, result.text) == ("text/plain", text)


def test_an_unclosed_quotation_mark_loses_nothing(read):
    text = 'Item;Amount\nPens;2\nInk;3\n"Paper;4\nClips;5\n'
    (page,) = read(text.encode()).pages

    assert page.text == text
    assert "quotation marks" in page.warnings[0]


def test_a_row_with_too_many_values_is_doubted(read):
    (page,) = read(b"Item,Amount\nPens,2\nInk,3,50\nClips,5\n").pages

    assert "more values than most (1)" in page.warnings[0]


@given(tables, st.sampled_from(";\t|"))
def test_every_value_stays_in_its_row(rows, delimiter):
    (page,) = pages(CsvFormat(), "\n".join(map(delimiter.join, rows)).encode("utf-8-sig"))

    assert rows_of(page.text) == rows


@given(st.text('a1,;"\t\r\n ', min_size=1))
def test_any_text_is_read_or_refused(text):
    read_or_refuse(CsvFormat(), text.encode())


def test_two_stray_quotation_marks_do_not_join_their_rows(read):
    text = 'Item;Amount\nPens;2\n"Ink;3\n"Paper;4\nClips;5\n'
    (page,) = read(text.encode()).pages

    assert page.text == text
    assert "quotation marks" in page.warnings[0]
