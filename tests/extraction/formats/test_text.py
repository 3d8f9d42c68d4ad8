import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.text import TextFormat
from tests.extraction.formats.parsing import read_or_refuse
from tests.support.files import text_pdf

LETTER = "Faktura för städning på Åsgatan\n\n  Fönsterputs     1 250,00\n  Öresavrundning      0,40\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_text_keeps_its_columns_in_any_encoding(read, encoding, line_end):
    result = read(LETTER.replace("\n", line_end).encode(encoding))

    assert (result.media_type, result.text) == ("text/plain", LETTER)


def test_an_encoding_that_was_guessed_is_warned_of(read):
    (guessed,) = read("Belopp: 100 €".encode("cp1252")).pages
    (certain,) = read("Belopp: 100 €".encode()).pages

    assert guessed.text == certain.text == "Belopp: 100 €\n"
    assert "guessed to be Windows-1252" in guessed.warnings[0]
    assert certain.warnings == ()


def test_a_form_feed_begins_a_page_and_other_control_characters_are_dropped(read):
    result = read(b"Page one of the report\fPage\x7f \x1b[32mtwo" + b"\n" * 400 + b"\x1a")

    assert [page.text for page in result.pages] == ["Page one of the report\n", "Page two\n"]


@pytest.mark.parametrize("seed", range(10))
def test_binary_data_is_refused(read, seed):
    with pytest.raises(ExtractionError) as caught:
        read(b"A heading that looks like text\n" * (seed % 2) + random.Random(seed).randbytes(2000))

    assert caught.value.code == "UNSUPPORTED_TYPE"


def test_a_pdf_after_a_web_servers_message_is_a_pdf(read):
    assert read(b"<br><b>Warning</b>: headers sent\n" + text_pdf("Total due")).text == "Total due\n"


def test_unknown_xml_is_given_as_it_stands_with_a_warning(read):
    xml = '<?xml version="1.0"?>\n<!DOCTYPE a [<!ENTITY b "c">]>\n<order>&b;</order>\n'
    (page,) = read(xml.encode()).pages

    assert page.text == xml
    assert "XML" in page.warnings[0]


@given(st.binary(min_size=1))
def test_any_bytes_are_read_or_refused(data):
    read_or_refuse(TextFormat(), data)
