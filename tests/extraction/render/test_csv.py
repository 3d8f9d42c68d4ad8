"""CSV, as a spreadsheet reads it."""

import codecs
import csv
import io

import pytest

from docmill.extraction.blocks import Cell, Table, lines_from_text
from docmill.extraction.formats.block_writer import table_of_texts
from docmill.extraction.render.csv import render_csv
from tests.extraction.render.test_markdown import extraction
from tests.support.files import INVOICE_ROWS, invoice_pdf, text_pdf
from tests.support.running import docmill


def rows(result, delimiter=","):
    text = b"".join(render_csv(result, "file")).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "-2+3", "-1-1", "＝1+1", "+1*B2", "\t=1"])
def test_a_formula_becomes_text(text):
    assert rows(extraction(table_of_texts([[text, "x"]]))) == [[f"'{text.strip()}", "x"]]


def test_no_formula_appears_where_cells_are_split_at_semicolons():
    result = extraction(table_of_texts([["a;=1+1;b", 'c;"=2', "d\n=3"]]))

    assert rows(result, ";") == [["a", "'=1+1", 'b,"c', '\'""=2",d =3']]


@pytest.mark.parametrize("text", ["-5", "-1,249.00", "-1 249,00", "+3.5%", "-$20.00", "-", "a=b", 'Ø 5", Å'])
def test_amounts_and_plain_text_are_unchanged(text):
    assert rows(extraction(table_of_texts([[text, "x"]]))) == [[text, "x"]]


def test_tables_follow_each_other_and_an_attachment_is_named():
    child = extraction(table_of_texts([["e", "f"]]), name="b.xlsx")
    result = extraction(table_of_texts([["a", "b"]]), table_of_texts([["c", "d"]]), children=(child,))

    assert rows(result) == [["a", "b"], [], ["c", "d"], [], ["Attachment: b.xlsx"], ["e", "f"]]


def test_a_sheets_distant_cells_make_no_endless_rows():
    cells = (Cell(lines_from_text("a"), row=0, column=0), Cell(lines_from_text("b"), row=1_000_000, column=16_000))

    assert rows(extraction(Table(cells))) == [["a", ""], ["", "b"]]


def test_the_command_writes_utf8_for_excel_and_says_when_there_is_no_table(tmp_path):
    (tmp_path / "invoice.pdf").write_bytes(invoice_pdf())
    (tmp_path / "letter.pdf").write_bytes(text_pdf("Thank you for your order, which we will send in the coming week."))
    done = docmill("extract", "--format", "csv", "--out", tmp_path / "out", *tmp_path.glob("*.pdf"))
    data = (tmp_path / "out" / "invoice.csv").read_bytes()

    assert data.startswith(codecs.BOM_UTF8)
    assert list(map(tuple, csv.reader(data.decode("utf-8-sig").splitlines())))[:4] == INVOICE_ROWS
    assert (tmp_path / "out" / "letter.csv").read_bytes() == b""
    assert "letter.pdf: No table was found" in done.stderr
    assert "invoice.pdf" not in done.stderr
