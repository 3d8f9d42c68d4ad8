import compressed_rtf
from hypothesis import given

from docmill.extraction.formats.mail.mapi import Tag
from docmill.extraction.formats.mail.tnef import TnefFormat
from tests.extraction.formats.embedded import files_of, members, outline, unpack_or_refuse
from tests.extraction.formats.parsing import changed, changes, pages
from tests.support.containers import eml, tnef
from tests.support.files import text_pdf

TWO = tnef({Tag.BODY: "Hello"}, [(b"a", b"one" * 20), (b"b", b"two" * 20)])


def test_the_real_body_and_attachments_of_a_mail_are_found(read):
    inner = tnef({Tag.SUBJECT: "Inner"}, [(b"b.txt", b"two")])
    attachments = [
        ("Räkning.pdf".encode("cp1252"), text_pdf("one")),
        {Tag.DISPLAY_NAME: "Mail", Tag.ATTACHMENT_DATA: inner},
    ]
    data = tnef({Tag.COMPRESSED_RTF: compressed_rtf.compress(rb"{\rtf1 The only body}")}, attachments)

    assert outline(read(eml({"winmail.dat": data}))) == {
        "winmail.dat": "The only body\n",
        "winmail.dat/Räkning.pdf": "one\n",
        "winmail.dat/Mail": "Subject: Inner\n",
        "winmail.dat/Mail/b.txt": "two\n",
    }


def test_a_file_that_is_cut_off_gives_its_earlier_attachments_and_a_warning():
    assert files_of(TnefFormat(), TWO[:-20]) == {"a": b"one" * 20, "b": "CORRUPT_FILE"}
    assert "cut off" in pages(TnefFormat(), TWO[:-20])[0].warnings[0]
    assert pages(TnefFormat(), TWO + b"\r\n")[0].warnings == ()


@given(members)
def test_every_attachment_comes_out_as_it_went_in(files):
    assert files_of(TnefFormat(), tnef({}, [(name.encode(), data) for name, data in files.items()])) == files


@given(changes)
def test_a_damaged_file_is_read_or_refused(edits):
    unpack_or_refuse(TnefFormat(), changed(TWO, edits))
