"""Files and pages that cannot be read, and the limits."""

import io
import struct
import zipfile
import zlib

import pytest

from docmill.core.errors import ExtractionError
from docmill.extraction import ExtractionPool, Options
from tests.support.files import (
    greedy_pdf,
    image_file,
    invoice_pdf,
    locked_pdf,
    raw_pdf,
    shown,
    slow_pdf,
    text_pdf,
    tiff,
)


def zipped(data):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("invoice.pdf", data)
    return file.getvalue()


def png_that_claims(width, height):
    data = image_file("small")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def refusal(read, data, **options):
    with pytest.raises(ExtractionError) as caught:
        read(data, **options)
    return caught.value.code, str(caught.value)


@pytest.mark.parametrize(
    ("data", "code", "fix"),
    [
        (b"", "EMPTY_FILE", "again"),
        (bytes(range(256)), "UNSUPPORTED_TYPE", "Send a PDF"),
        (zipped(invoice_pdf())[:-30], "CORRUPT_FILE", "archive is damaged"),
        (locked_pdf(), "PASSWORD_PROTECTED", "not locked"),
        (invoice_pdf()[:200], "CORRUPT_FILE", "new copy"),
        (image_file("cut off")[:400], "CORRUPT_FILE", "new copy"),
        (image_file("cut off", "JPEG")[:900], "CORRUPT_FILE", "new copy"),
        (tiff("one", "two")[:-300], "CORRUPT_FILE", "new copy"),
        (png_that_claims(20_000, 20_000), "TOO_MANY_PIXELS", "max_pixels"),
        (png_that_claims(10**6, 10**6), "TOO_MANY_PIXELS", "max_pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_code_and_the_fix(read, data, code, fix):
    found, message = refusal(read, data)
    assert found == code
    assert fix in message


@pytest.mark.parametrize(
    ("data", "setting", "size", "code"),
    [
        (invoice_pdf(), "max_file_bytes", len(invoice_pdf()), "FILE_TOO_LARGE"),
        (text_pdf("a", "b", "c"), "max_pages", 3, "TOO_MANY_PAGES"),
        (tiff("one", "two"), "max_pages", 2, "TOO_MANY_PAGES"),
        (image_file("word", size=(200, 100)), "max_pixels", 20_000, "TOO_MANY_PIXELS"),
    ],
    ids=["bytes", "pages", "frames", "pixels"],
)
def test_a_file_is_read_at_a_limit_and_refused_past_it(read, data, setting, size, code):
    assert read(data, **{setting: size}).text
    found, message = refusal(read, data, **{setting: size - 1})
    assert found == code
    assert setting in message


def test_a_missing_file_is_named_as_such(read, tmp_path):
    assert refusal(read, tmp_path / "gone.pdf") == (
        "FILE_UNREADABLE",
        "The file cannot be read: No such file or directory.",
    )


def test_a_damaged_page_fails_the_document_by_its_number(read):
    code, message = refusal(read, raw_pdf(shown("one"), None, shown("three")))
    assert code == "PAGE_UNREADABLE"
    assert message.startswith("Page 2 ")


def test_a_partial_result_says_what_is_missing(read):
    result = read(raw_pdf(shown("one"), None, shown("three")), allow_partial=True)
    assert (result.text, result.missing_pages) == ("one\n\f\fthree\n", (2,))
    assert result.pages[1].warnings[0].startswith("PAGE_UNREADABLE: Page 2 ")


def test_a_file_with_no_readable_page_is_never_a_partial_result(read):
    assert refusal(read, raw_pdf(None), allow_partial=True)[0] == "PAGE_UNREADABLE"


def test_a_page_that_hangs_costs_that_page_alone(read):
    data = slow_pdf(before=["one"], after=["three"])
    result = read(data, parse_timeout_seconds=3, allow_partial=True)
    assert result.text == "one\n\f\fthree\n"
    assert result.pages[1].warnings[0].startswith("PARSE_TIMEOUT: Page 2 ")


def test_a_page_that_exhausts_memory_costs_that_page_alone():
    with ExtractionPool(Options(allow_partial=True, processes=1, memory_limit_mb=300)) as reader:
        result = reader.read(greedy_pdf(before=["one"], after=["three"]))
    assert result.text == "one\n\f\fthree\n"
    assert result.pages[1].warnings[0].startswith("OUT_OF_MEMORY: Page 2 ")


def test_ocr_and_the_whole_document_have_time_limits(read):
    assert refusal(read, image_file("word"), ocr_timeout_seconds=0.001)[0] == "OCR_PAGE_TIMEOUT"
    assert refusal(read, slow_pdf(), document_timeout_seconds=2)[0] == "DOCUMENT_TIMEOUT"
    assert read(text_pdf("next")).text == "next\n"
