"""Damage inside a page, of which PDFium draws what it can without a word."""

import base64
import gc
import io
import random
import weakref
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reportlab.lib.pdfencrypt import StandardEncryption

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.pdf.document import open_pdf
from docmill.extraction.formats.pdf.streams import Damage, content_streams, damage_in
from tests.extraction.test_refusals import refusal
from tests.support.files import lines, packed_stream, pdf, picture, raw_pdf, saved, shown, text_pdf

FIRST = b"".join(shown(f"Item {number} costs {number * 7919 % 1000}", y=800 - 15 * number) for number in range(25))
SECOND = b"".join(shown(f"Item {number} costs {number * 7919 % 1000}", y=800 - 15 * number) for number in range(25, 50))
WHOLE = zlib.compress(FIRST + SECOND)
DAMAGED = ("PAGE_UNREADABLE", "Page 2 could not be read: its content is damaged. Get a new copy of the file.")
DOUBT = ("The page's content seems damaged, so its text may be incomplete or wrong.",)
FORM = b"/Subtype /Form /BBox [0 0 595 842] /Resources << /Font << /F << /Subtype /Type1 /BaseFont /Courier >> >> >>"


def unfinished(data):
    packer = zlib.compressobj()
    return packer.compress(data) + packer.flush(zlib.Z_FULL_FLUSH)


def broken(good=FIRST):
    return unfinished(good) + b"\xff" * 200


@pytest.fixture(params=["small", "large"])
def with_page(request):
    """Makes a file whose second page has that content. A large file reaches PDFium in another way."""
    ballast = [packed_stream(random.Random(1).randbytes(2 << 20), b"/Subtype /Image")] * (request.param == "large")

    def make(content, *, objects=(), resources=b""):
        data = raw_pdf(shown("one"), b"", shown("three"), objects=[content, *objects, *ballast], resources=resources)
        own = b"/Contents %d 0 R" % (8 + len(objects) + len(ballast))
        assert data.count(own) == 1
        return data.replace(own, b"/Contents 4 0 R".ljust(len(own)))

    return make


@pytest.mark.parametrize("ocr", ["auto", "never", "always"])
def test_a_page_whose_content_is_damaged_does_not_pass_for_a_blank_one(read, ocr):
    packed = zlib.compress(shown("two"))
    data = raw_pdf(shown("one"), shown("two")).replace(packed, packed[:2] + b"\xff" * (len(packed) - 2))
    assert refusal(read, data, ocr_mode=ocr) == (
        "PAGE_UNREADABLE",
        "Page 2 could not be read: its content is damaged. Get a new copy of the file.",
    )


@pytest.mark.parametrize("data", [text_pdf(""), raw_pdf(b""), raw_pdf(b"q 0 0 9 9 re S Q")], ids=range(3))
def test_a_blank_page_is_read_and_says_that_it_has_no_text(read, data):
    [page] = read(data).pages
    assert (page.text, page.warnings) == ("", ("The page has no text.",))


@pytest.mark.parametrize(
    ("content", "objects"),
    [
        (packed_stream(broken()), []),
        (packed_stream(base64.a85encode(broken(), wrapcol=70) + b"~>", filters=b"[/ASCII85Decode /FlateDecode]"), []),
        (b"[5 0 R 6 0 R]", [packed_stream(zlib.compress(FIRST)), packed_stream(broken(b""))]),
    ],
    ids=["plain", "ascii85", "listed"],
)
def test_a_page_that_breaks_off_halfway_fails_by_its_number(read, with_page, content, objects):
    data = with_page(content, objects=objects)
    assert refusal(read, data) == DAMAGED
    assert read(data, allow_partial=True).text == "one\n\f\fthree\n"


@pytest.mark.parametrize(
    ("packed", "items", "warnings"),
    [
        (WHOLE, 50, ()),
        (WHOLE + b"\r\n" + bytes(40), 50, ()),
        (unfinished(FIRST + SECOND), 50, ()),
        (FIRST + SECOND, 50, ()),
        (b"", 0, ("The page has no text.",)),
        (WHOLE[:-4], 50, DOUBT),
        (WHOLE[:-4] + bytes(4), 50, DOUBT),
        (WHOLE[:-4] + bytes(40), 50, DOUBT),
        (unfinished(FIRST)[:-4], 25, DOUBT),
    ],
    ids=[
        "sound",
        "padded",
        "flushed",
        "not packed",
        "empty",
        "no checksum",
        "wrong checksum",
        "wrong and padded",
        "cut short",
    ],
)
def test_what_a_careless_writer_could_have_made_is_read(read, with_page, packed, items, warnings):
    pages = read(with_page(packed_stream(packed))).pages
    assert pages[1].text.count("Item") == items
    assert [page.warnings for page in pages] == [(), warnings, ()]


def test_a_damaged_form_fails_a_page_that_it_leaves_empty_and_is_a_warning_elsewhere(read, with_page):
    def with_form(packed):
        drawn = packed_stream(zlib.compress(b"/X Do"))
        return with_page(drawn, objects=[packed_stream(packed, FORM)], resources=b"/XObject << /X 5 0 R >>")

    assert refusal(read, with_form(broken(b""))) == DAMAGED
    assert read(with_form(broken())).pages[1].warnings == DOUBT
    assert read(with_form(WHOLE)).pages[1].warnings == ()


def test_an_encrypted_file_is_checked_too(read):
    text = "\n".join(f"Item {number} costs {number * 7919 % 1000}" for number in range(50))
    data = pdf(lines(text), encrypt=StandardEncryption("", "owner", strength=128))
    assert read(data).pages[0].warnings == ()
    at = data.index(b"stream\n") + 300
    assert is_noticed(read, data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])


def test_a_closed_file_is_freed_without_waiting_for_the_collector():
    source = io.BytesIO(text_pdf("one"))
    kept = weakref.ref(source)
    gc.disable()
    try:
        with open_pdf(source) as opened:
            assert opened.page_count == 1
        del source, opened
        assert kept() is None
    finally:
        gc.enable()


def is_noticed(read, data):
    try:
        return DOUBT[0] in read(data, ocr_mode="never").pages[0].warnings
    except ExtractionError as error:
        return error.code == "PAGE_UNREADABLE"


def test_no_changed_byte_of_a_page_changes_its_text_unnoticed(read):
    data = raw_pdf(FIRST + SECOND)
    right, start = read(data).text, data.index(WHOLE)
    for at in range(start, start + len(WHOLE), 3):
        changed = data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]
        assert is_noticed(read, changed) or read(changed).text == right


def scan_of(data, filters, size):
    entries = b"/Subtype /Image /Width %d /Height %d /ColorSpace /DeviceGray /BitsPerComponent 8" % size
    content = b"595 0 0 300 0 500 cm /X Do"
    return raw_pdf(content, objects=[packed_stream(data, entries, filters)], resources=b"/XObject << /X 4 0 R >>")


def test_a_scan_that_breaks_off_halfway_is_noticed(read):
    scan = picture("Invoice total\n\n\n\nAmount due", size=(1200, 600)).convert("L")
    pixels, jpeg = scan.tobytes(), saved(scan, "JPEG")
    for data, filters in [(zlib.compress(pixels), b"/FlateDecode"), (jpeg, b"/DCTDecode")]:
        [page] = read(scan_of(data, filters, scan.size)).pages
        assert ("Amount due" in page.text, page.warnings) == (True, ())

    code, message = refusal(read, scan_of(broken(pixels[: len(pixels) // 3]), b"/FlateDecode", scan.size))
    assert (code, "its image is damaged" in message) == ("PAGE_UNREADABLE", True)
    [page] = read(scan_of(jpeg[: len(jpeg) // 2], b"/DCTDecode", scan.size)).pages
    assert "Amount due" not in page.text
    assert page.warnings[0].startswith("An image seems damaged or cut off")


@given(st.binary(max_size=300), st.integers(0, 9), st.integers(0, 80))
def test_a_sound_stream_is_never_in_doubt(content, level, width):
    packed = zlib.compress(content + bytes(20), level)
    assert damage_in(packed, [b"FlateDecode"]) is Damage.NONE
    for line_end in (b"", b"\n", b"\r\n"):
        [stream] = content_streams(b"1 0 obj << /Filter /FlateDecode >> stream\n%s%sendstream" % (packed, line_end))
        assert stream.damage is Damage.NONE
    spelt = base64.a85encode(packed, wrapcol=width) + b"~>"
    assert damage_in(spelt, [b"ASCII85Decode", b"FlateDecode"]) is Damage.NONE
