"""What all zipped office files share: limits, locks and damage."""

import io
import struct
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from docmill.core.errors import ExtractionError
from docmill.extraction import ExtractionPool, Options
from docmill.extraction.formats.registry import SERVED_TYPES
from tests.extraction.formats.embedded import outline
from tests.extraction.formats.office.files import compound_file, docx, links, open_document, parts_of, zipped
from tests.support import containers
from tests.support.files import text_pdf

INVOICE_IMAGE = Path(__file__).parents[4] / "docs/images/invoice.png"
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


def test_office_files_share_the_budget_of_their_input(read):
    data = with_document(lambda xml: xml + b" " * 100_000)

    assert len(read(zipped({"a": data, "b": data}), max_file_bytes=250_000).children) == 2
    with pytest.raises(ExtractionError, match="max_file_bytes"):
        read(zipped({"a": data, "b": data, "c": data}), max_file_bytes=250_000)


def packaged(name, data):
    start = b"\2\0" + name + b"\0C:\\" + name + b"\0\0\0\3\0" + struct.pack("<I", 5) + b"C:\\t\0"
    stream = start + struct.pack("<I", len(data)) + data + b"trailer"
    return struct.pack("<I", len(stream)) + stream


def test_a_file_in_an_ole_object_is_named_and_can_be_read(read):
    objects = {
        "word/embeddings/oleObject1.bin": containers.compound_file({"CONTENTS": text_pdf("one")}),
        "word/embeddings/oleObject2.bin": containers.compound_file({"\1Ole10Native": packaged(b"b.txt", b"two")}),
        "word/embeddings/oleObject3.bin": b"broken",
    }
    data = zipped(parts_of(DOCUMENT) | objects)

    assert read(data).unread_attachments == 3
    assert outline(read(data, attachments=True)) == {
        "oleObject1.bin": "one\n",
        "b.txt": "two\n",
        "oleObject3.bin": "CORRUPT_FILE",
    }


def test_a_pasted_scan_gets_ocr_with_attachments_and_a_logo_does_not(read):
    logo = io.BytesIO()
    Image.new("L", (100, 50)).save(logo, "PNG")
    images = {"word/media/logo.png": logo.getvalue(), "word/media/scan.png": INVOICE_IMAGE.read_bytes()}
    data = zipped(parts_of(docx("<w:p><w:r><w:drawing><a:blip/><a:blip/></w:drawing></w:r></w:p>")) | images)
    result = read(data, attachments=True)

    assert "Set attachments" in read(data).warnings[0]
    assert [child.name for child in result.children] == ["scan.png"]
    assert "5,485.00" in result.children[0].text
    assert "were read as attachments" in result.warnings[0]


def test_a_web_page_that_stands_for_a_documents_text_is_read(read):
    inserted = {"word/_rels/document.xml.rels": links(aFChunk="a.html"), "word/a.html": "<p>Total 5"}
    result = read(zipped(parts_of(docx('<w:altChunk r:id="aFChunk"/>')) | inserted))

    assert outline(result) == {"a.html": "Total 5\n"}
    assert "were read as attachments" in result.warnings[0]
