"""What all zipped office files share: limits, locks and damage."""

import zipfile

import pytest

from docmill.core.errors import ExtractionError
from docmill.extraction import ExtractionPool, Options
from docmill.extraction.formats.registry import SERVED_TYPES
from tests.extraction.formats.office.files import compound_file, docx, open_document, parts_of, zipped

DOCUMENT = docx("<w:p><w:r><w:t>Total</w:t></w:r></w:p>")


def with_document(change):
    parts = parts_of(DOCUMENT)
    return zipped(parts | {"word/document.xml": change(parts["word/document.xml"])})


@pytest.mark.parametrize(
    ("make", "code", "cause"),
    [
        (lambda: with_document(lambda xml: xml + b" " * 20_000_000), "FILE_TOO_LARGE", "zip bomb"),
        (lambda: with_document(lambda xml: b'<!DOCTYPE a [<!ENTITY b "c">]>' + xml), "CORRUPT_FILE", "DTD"),
        (lambda: with_document(lambda xml: xml[:-5]), "CORRUPT_FILE", "DOCX file is damaged"),
        (lambda: DOCUMENT[:-40], "CORRUPT_FILE", "DOCX file is damaged"),
        (lambda: docx("<w:sdt>" * 1500 + "</w:sdt>" * 1500), "FILE_TOO_LARGE", "nested too deeply"),
        (lambda: compound_file("EncryptedPackage", b"x"), "PASSWORD_PROTECTED", "not locked"),
        (lambda: open_document("text", "", manifest="<encryption-data/>"), "PASSWORD_PROTECTED", "not locked"),
        (lambda: compound_file("Workbook", b"x")[:2000], "CORRUPT_FILE", "Office file is damaged"),
        (lambda: compound_file("Unknown", b"x"), "UNSUPPORTED_TYPE", "DOCX"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(read, make, code, cause):
    with pytest.raises(ExtractionError, match=cause) as caught:
        read(make())

    assert caught.value.code == code


def test_decompressed_bytes_count_against_the_limit_for_files(read):
    data = with_document(lambda xml: xml + b" " * 100_000)

    assert read(data).text == "Total\n"
    with pytest.raises(ExtractionError, match="max_file_bytes"):
        read(data, max_file_bytes=50_000)


def test_an_embedded_office_file_is_an_attachment(read):
    data = zipped(parts_of(DOCUMENT) | {"word/embeddings/Terms.docx": DOCUMENT})

    assert [(child.name, child.text) for child in read(data, attachments=True).children] == [("Terms.docx", "Total\n")]


def test_a_strict_file_without_compression_is_read(read):
    strict = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
    usual = b"http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    parts = {name: data.replace(usual, strict) for name, data in parts_of(DOCUMENT).items()}

    assert read(zipped(parts, zipfile.ZIP_STORED)).text == "Total\n"


@pytest.mark.parametrize("data", [DOCUMENT, b"Dear customer", b"<html>a", rb"{\rtf1 a}"], ids=len)
def test_the_services_types_leave_the_others_refused(data):
    pool = ExtractionPool(Options(processes=1), file_types=SERVED_TYPES)

    with pool, pytest.raises(ExtractionError, match="Send a PDF, PNG, JPEG, TIFF, BMP or GIF file"):
        pool.read(data)
