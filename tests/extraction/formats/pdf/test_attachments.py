import random

import pytest

from docmill.core.errors import ExtractionError
from docmill.extraction import details, extract
from tests.extraction.formats.embedded import outline
from tests.support.containers import eml, pdf_holding
from tests.support.files import locked_pdf, text_pdf

FILES = {"Räkning.pdf": text_pdf("one"), "secret.pdf": locked_pdf()}
READ = {"Räkning.pdf": "one\n", "secret.pdf": "PASSWORD_PROTECTED"}
NOTE = b"<</Type/Annot/Subtype/FreeText/Rect[60 60 200 90]/Contents(Paid)/DA(/Helv 12 Tf)>>"
HOLDERS = {
    "listed": pdf_holding(FILES),
    "pinned": pdf_holding(pinned=FILES),
    "pinned to a page that is flattened": pdf_holding(pinned=FILES, annotation=NOTE),
    "pinned to a page of a later job": pdf_holding(pinned=FILES, page_count=102),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_attachments_are_named_in_a_warning_unless_they_are_asked_for(read, holder):
    plain = read(HOLDERS[holder])
    whole = read(HOLDERS[holder], attachments=True)

    assert (plain.children, plain.skipped_attachments, plain.unread_attachments) == ((), tuple(FILES), 2)
    assert "'Räkning.pdf', 'secret.pdf'. Set attachments" in plain.warnings[-1]
    assert details(plain)["skipped_attachments"] == list(FILES)
    assert (outline(whole), whole.unread_attachments, whole.text) == (READ, 1, plain.text)
    assert whole.warnings == plain.warnings[:-1]


@pytest.mark.parametrize("size", [0, 2 << 20], ids=["small", "large"])
def test_a_portfolio_is_read_through(read, size):
    result = read(pdf_holding(FILES | {"z": random.Random(0).randbytes(size)}, is_portfolio=True))
    assert list(outline(result).items())[:2] == list(READ.items())


def test_a_pdf_that_only_holds_a_portfolio_is_none_itself(read):
    assert read(pdf_holding({"a.pdf": b"endobj <</Collection<<>>/Type/Catalog>> endobj"})).children == ()


def test_a_pdf_in_a_mail_keeps_its_own_attachments_unread(read):
    result = read(eml({"a.pdf": HOLDERS["listed"]}))
    assert (list(outline(result)), result.unread_attachments) == (["a.pdf"], 2)


def test_attachments_that_are_not_read_count_against_no_limit(read):
    assert read(HOLDERS["listed"], max_attachments=1).unread_attachments == 2
    with pytest.raises(ExtractionError, match="max_attachments"):
        read(HOLDERS["pinned"], max_attachments=1, attachments=True)


def test_python_can_ask_for_attachments():
    assert outline(extract(HOLDERS["listed"], attachments=True)) == READ
