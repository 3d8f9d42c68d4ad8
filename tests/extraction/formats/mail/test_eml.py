import binascii

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.mail.eml import EmlFormat
from tests.extraction.formats.embedded import files_of, members, outline, unpack_or_refuse
from tests.extraction.formats.parsing import changed, changes, pages
from tests.support.containers import eml, mail, zipped
from tests.support.files import image_file, locked_pdf, picture, saved, text_pdf

HEADERS = "From: billing@example.com\nTo: payables@example.org\nSubject: Invoices\n\n"
START = b"From: billing@example.com\nMIME-Version: 1.0\n"
TABLE = "<table><tr><td>Item<td>Amount<tr><td>Copy paper<td>546.00</table>"


def multipart(subtype, *parts):
    body = b"".join(b"--%s\n%s\n" % (subtype, part) for part in parts)
    return b"Content-Type: multipart/%s; boundary=%s\n\n%s--%s--\n" % (subtype, subtype, body, subtype)


def page_of(data):
    (page,) = pages(EmlFormat(), data)
    return page


def test_a_mail_has_its_own_text_and_each_attachment_has_its_own(read):
    files = [("a.pdf", text_pdf("one")), ("a.pdf", locked_pdf()), ("b.zip", zipped({"c.png": image_file("Total due")}))]
    result = read(eml(files))

    assert (result.media_type, result.text) == ("message/rfc822", f"{HEADERS}Two invoices follow.\n")
    assert outline(result) == {
        "a.pdf": "one\n",
        "a.pdf (2)": "PASSWORD_PROTECTED",
        "b.zip": "",
        "b.zip/c.png": "Total due\n",
    }
    assert [child.name for child in result.children] == ["a.pdf", "a.pdf", "b.zip"]


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: b"\r\n" + data,
        lambda data: b"From billing@example.com Mon Mar  2 09:15:00 2026\n" + data,
        lambda data: data.replace(b"base64", b"BASE64 "),
    ],
    ids=["CRLF", "BOM", "blank line", "from a mailbox", "careless header"],
)
def test_a_mail_as_programs_save_it_gives_the_same_result(read, save):
    data = eml({"a.pdf": text_pdf("one")})
    assert read(save(data)) == read(data)


def test_each_mail_of_a_mailbox_is_a_document(read):
    separator = b"From billing@example.com Mon Mar  2 09:15:00 2026\n"
    result = read(separator + eml(body="One") + b"\n" + separator + eml(body=">From two"))
    assert outline(result) == {"1.eml": f"{HEADERS}One\n", "2.eml": f"{HEADERS}From two\n"}


@pytest.mark.parametrize(
    "text",
    [
        "From: Northgate Ltd\nTo: Harbour Bakery\nAmount: 546.00\n\nThanks\n",
        "From: billing@example.com\nTo: payables@example.org\nAmount: 546.00\n\nThanks\n",
    ],
)
def test_a_memo_that_begins_like_a_mail_loses_no_line(read, text):
    assert read(text.encode()).text == text


def test_a_pdf_that_was_saved_with_a_servers_headers_is_a_pdf(read):
    data = b"Date: Mon, 2 Mar 2026 09:15:00 GMT\r\nContent-Type: application/pdf\r\n\r\n" + text_pdf("one")
    assert read(data).text == "one\n"


@pytest.mark.parametrize(
    ("html", "body"),
    [(TABLE, "Item        Amount\nCopy paper  546.00\n"), ("<head><title>x</title></head><p>", "Plain\n")],
)
def test_one_of_the_alternative_bodies_is_read(html, body):
    message = mail(body="Plain")
    message.add_alternative(html, subtype="html")
    assert page_of(message.as_bytes()).text == HEADERS + body


def test_an_attachment_is_found_in_any_alternative():
    attachment = b"Content-Type: application/pdf; name=a.pdf\nContent-Disposition: inline\n\none"
    data = START + multipart(
        b"alternative", multipart(b"mixed", b"\nPlain", attachment), b"Content-Type: text/html\n\nRich"
    )
    assert files_of(EmlFormat(), data) == {"a.pdf": b"one"}


@pytest.mark.parametrize(
    ("declared", "real"),
    [
        ("utf-8", "utf-8"),
        ("iso-8859-1", "cp1252"),
        ("iso-8859-1", "utf-8"),
        ("utf-8", "cp1252"),
        ("nonsense", "cp1252"),
    ],
)
def test_a_wrong_character_set_does_not_spoil_the_text(declared, real):
    text = "Förfallodag för vår räkning är på måndag, och beloppet är 546 €."
    data = START + f"Subject: Räkning\nContent-Type: text/plain; charset={declared}\n\n{text}".encode(real)
    assert page_of(data).text.endswith(f"Subject: Räkning\n\n{text}\n")


@pytest.mark.parametrize(
    "parameter",
    [
        b'filename="=?iso-8859-1?Q?R=E4kning?=\n =?utf-8?B?IDEucGRm?="',
        b"filename=\"Rakning 1.pdf\"; filename*0*=utf-8''R%C3%A4kning; filename*1*=%201.pdf",
        'filename="Räkning 1.pdf"'.encode(),
    ],
)
def test_an_encoded_file_name_is_decoded(parameter):
    data = START + multipart(b"mixed", b"Content-Disposition: attachment; %s\n\none" % parameter)
    assert files_of(EmlFormat(), data) == {"Räkning 1.pdf": b"one"}


def test_a_subject_cannot_forge_another_header():
    assert page_of(START + b"Subject: =?utf-8?Q?a=0AFrom:_bank?=\n\n").text.splitlines()[1:] == [
        "Subject: a From: bank"
    ]


def test_a_forwarded_mail_is_a_document_with_its_own_attachments(read):
    message = mail(body="See below")
    message.add_attachment(mail({"a.pdf": text_pdf("one")}))
    assert outline(read(message.as_bytes())) == {
        "attachment-1.eml": f"{HEADERS}Two invoices follow.\n",
        "attachment-1.eml/a.pdf": "one\n",
    }


def test_a_signature_is_no_attachment_and_encrypted_content_is_reported():
    signature = b"Content-Type: application/pkcs7-signature; name=smime.p7s\n\nxyz"
    assert files_of(EmlFormat(), START + multipart(b"signed", b"\nHello", signature)) == {}
    assert files_of(EmlFormat(), START + multipart(b"encrypted", b"\nx")) == {"encrypted content": "PASSWORD_PROTECTED"}


def test_an_inline_logo_is_skipped_with_a_warning_but_an_inline_receipt_is_read(read):
    message = mail()
    message.set_content('<p>Hello<img src="cid:logo"><img src="cid:receipt">', subtype="html")
    message.add_related(saved(Image.new("L", (200, 80))), "image", "png", cid="<logo>")
    message.add_related(saved(picture("Total due", (600, 300))), "image", "png", cid="<receipt>")
    result = read(message.as_bytes())

    assert outline(result) == {"attachment-2.png": "Total due\n"}
    (warning,) = result.warnings
    assert "logos, were not read (1)" in warning


def test_a_mail_that_is_cut_off_says_so():
    assert "cut off" in page_of(eml({"a.csv": b"1;2\n" * 100})[:-200]).warnings[0]


@pytest.mark.parametrize("kind", ["mails", "parts"])
def test_a_mail_nested_a_thousand_deep_is_refused(read, kind):
    data = b"\nHello"
    for level in range(1000):
        if kind == "mails":
            data = b"Content-Type: message/rfc822\n\n" + START + data
        else:
            data = b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n%s\n--b%d--" % (level, level, data, level)
    with pytest.raises(ExtractionError, match="max_attachment_depth"):
        read(START + data)


@given(members)
def test_every_attachment_comes_out_as_it_went_in(files):
    assert files_of(EmlFormat(), eml(files)) == files


@given(changes)
def test_a_damaged_mail_is_read_or_refused(edits):
    message = mail({"Räkning.pdf": b"one"}, subject="Räkning")
    message.set_boundary("b")
    unpack_or_refuse(EmlFormat(), changed(message.as_bytes(), edits))


@given(
    st.lists(
        st.sampled_from(
            [
                *[
                    ";",
                    "=",
                    "*",
                    "*0",
                    "'",
                    '"',
                    "%",
                    "%E4",
                    "=?",
                    "?=",
                    "?Q?",
                    "?B?",
                    "utf-7",
                    "utf-8",
                    "idna",
                    "+2AA-",
                    "å",
                    "\x00",
                ],
                " filename",
                " charset",
                " boundary",
            ]
        )
    )
)
def test_no_header_makes_the_parser_fail(pieces):
    value = "".join(pieces).encode()
    for kind in (b"text/plain", b"multipart/mixed"):
        headers = b"Subject: %s\nContent-Type: %s;%s\nContent-Disposition: inline;%s\n" % (value, kind, value, value)
        files_of(EmlFormat(), START + headers + b"\nHello")


def test_a_uuencoded_file_in_the_body_is_an_attachment(read):
    data = text_pdf("one")
    lines = b"".join(binascii.b2a_uu(data[start : start + 45], backtick=True) for start in range(0, len(data), 45))
    result = read(b"From: a@example.com\nSubject: Run 7\n\nSee below.\nbegin 644 a.pdf\n" + lines + b"`\nend\n")

    assert result.text.endswith("See below.\n")
    assert outline(result) == {"a.pdf": "one\n"}


def test_an_error_page_that_is_attached_as_a_pdf_is_not_taken_for_the_document(read):
    page = b"<html><body>404 Not found</body></html>"

    assert outline(read(eml({"a.PDF": page, "b.html": page}))) == {
        "a.PDF": "UNSUPPORTED_TYPE",
        "b.html": "404 Not found\n",
    }
