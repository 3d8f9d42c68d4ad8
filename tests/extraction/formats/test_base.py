"""A class and a registry entry are all that a new format needs. Embedded files share one budget."""

import io
import json
import zipfile
from dataclasses import replace
from importlib.resources import files

import jsonschema
import pytest

from docmill.core.errors import CrashError, ExtractionError
from docmill.extraction import ExtractionPool, Options, details
from docmill.extraction.blocks import Heading, Table
from docmill.extraction.model import embedded_files
from docmill.extraction.render.registry import RENDERERS
from tests.extraction.formats.toys import TOY_TYPES
from tests.support.files import image_file, locked_pdf, slow_pdf, text_pdf

MAX_DEPTH = Options().max_attachment_depth
MAX_EMBEDDED_FILES = Options().max_attachments
PRICES = b"SHEETS\nPrices\nItem;Amount\nCopy paper;546.00"


@pytest.fixture(scope="module")
def reader():
    with ExtractionPool(Options(processes=1), file_types=TOY_TYPES) as reader:
        yield reader


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def nested(depth):
    return zipped({"inner": nested(depth - 1)}) if depth else PRICES


def test_a_format_with_its_own_structure_gets_aligned_text(read):
    result = read(PRICES)

    assert result.text == "Prices\n\nItem        Amount\nCopy paper  546.00\n"
    assert (result.media_type, result.engine, result.pages[0].blocks) == ("text/x-sheets", "toy", ())
    assert [type(block) for block in read(PRICES, blocks=True).pages[0].blocks] == [Heading, Table]


def test_the_refusal_names_the_registered_types(read):
    with pytest.raises(ExtractionError, match=", sheets, ZIP, zipped scan or careless"):
        read(b"\0\1\2")


def test_a_format_that_only_draws_its_pages_gets_ocr_and_page_images(reader):
    data = zipped({"scan": image_file("Total due")})
    result = reader.read(data)

    assert (result.media_type, result.text) == ("application/x-zipped-scan", "Total due\n")
    assert reader.page_images(data, [1], 2000)[0].startswith(b"\xff\xd8")
    with pytest.raises(ExtractionError, match="no page images"):
        reader.page_images(PRICES, [1], 2000)


def test_a_crash_costs_a_new_format_one_page(read):
    result = read(b"SHEETS\none\fcrash\fthree", allow_partial=True)

    assert (result.text, result.missing_pages) == ("one\n\f\fthree\n", (2,))


@pytest.mark.parametrize("mistake", ["no count", "too few pages", "late attachment"])
def test_a_format_that_breaks_the_interface_never_passes_for_a_success(read, mistake):
    with pytest.raises(ExtractionError, match="toys:Careless") as caught:
        read(f"CARELESS {mistake}".encode())

    assert caught.value.code == "EXTRACTION_FAILED"


def test_embedded_files_are_read_and_the_bad_ones_are_named(read):
    inner = zipped({"scan.png": image_file("Total due"), "secret.pdf": locked_pdf()})
    members = {"a.pdf": text_pdf("one", "two"), "inner.zip": inner, "notes": b"\0\1\2", "empty": b"", "locked": b"x"}
    result = read(zipped(members))

    assert result.pages == ()
    assert [(path, child.text, (child.error or "").partition(":")[0]) for path, child in embedded_files(result)] == [
        ("a.pdf", "one\n\ftwo\n", ""),
        ("inner.zip", "", ""),
        ("inner.zip/scan.png", "Total due\n", ""),
        ("inner.zip/secret.pdf", "", "PASSWORD_PROTECTED"),
        ("notes", "", "UNSUPPORTED_TYPE"),
        ("empty", "", "EMPTY_FILE"),
        ("locked", "", "PASSWORD_PROTECTED"),
    ]


def test_an_embedded_file_that_fails_its_checksum_is_named(read):
    data = bytearray(zipped({"bad": PRICES, "good": PRICES}))
    data[40] ^= 0xFF
    bad, good = read(bytes(data)).children

    assert bad.error.startswith("CORRUPT_FILE: ")
    assert good.text.startswith("Prices")


def test_an_embedded_file_that_keeps_crashing_is_reported_beside_the_rest(read):
    bad, good = read(zipped({"bad": b"SHEETS\ncrash", "good": PRICES})).children

    assert bad.error.startswith("PROCESS_CRASHED: ")
    assert good.text.startswith("Prices")


def test_an_embedded_file_gets_a_second_try_after_a_crash(read, tmp_path):
    (child,) = read(zipped({"a": f"SHEETS\ncrash once\n{tmp_path / 'crashed'}".encode()})).children

    assert (tmp_path / "crashed").exists()
    assert child.text.startswith("crash once")


def test_a_crash_in_the_input_itself_is_left_to_the_caller(read):
    with pytest.raises(CrashError):
        read(b"SHEETS\ncrash")


def test_both_outputs_hold_the_embedded_files(read):
    result = read(zipped({"a\nb.pdf": text_pdf("one"), "locked": b"x"}))
    text, line = (b"".join(RENDERERS[name].render(result, "inbox.zip")) for name in ("text", "json"))

    assert text == b"=== a b.pdf ===\none\n\f=== locked ===\nNot read: PASSWORD_PROTECTED: It is locked.\n"
    assert json.loads(line) == {"file": "inbox.zip", **details(result)}
    assert [child["name"] for child in json.loads(line)["children"]] == ["a\nb.pdf", "locked"]
    schema = json.loads(files("docmill.extraction").joinpath("details.schema.json").read_text())
    jsonschema.validate(json.loads(line), schema)


def test_nesting_has_a_limit(read):
    assert [child.text for _, child in embedded_files(read(nested(MAX_DEPTH)))][-1].startswith("Prices")
    with pytest.raises(ExtractionError, match="nested more than"):
        read(nested(MAX_DEPTH + 1))


def test_the_number_of_files_is_counted_over_the_whole_input(read):
    half = zipped({"first": PRICES} | {str(number): b"" for number in range(MAX_EMBEDDED_FILES // 2 - 2)})
    assert len(list(embedded_files(read(zipped({"a": half, "b": half}))))) == MAX_EMBEDDED_FILES
    with pytest.raises(ExtractionError, match="max_attachments"):
        read(zipped({"a": half, "b": half, "c": b""}))


@pytest.mark.parametrize(
    ("members", "setting", "size", "code"),
    [
        ({"a": b"a" * 50_000, "b": bytes(50_000)}, "max_file_bytes", 100_000, "FILE_TOO_LARGE"),
        ({"a": text_pdf("1", "2"), "b": text_pdf("3", "4")}, "max_pages", 4, "TOO_MANY_PAGES"),
    ],
    ids=["bytes", "pages"],
)
def test_bytes_and_pages_are_counted_over_the_whole_input(read, members, setting, size, code):
    assert len(read(zipped(members), **{setting: size}).children) == 2
    with pytest.raises(ExtractionError, match=setting) as caught:
        read(zipped(members), **{setting: size - 1})

    assert caught.value.code == code


def test_a_decompression_bomb_is_not_read_past_the_budget():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, archive.open("a", "w") as member:
        member.writelines([bytes(1 << 20)] * 200)
    options = Options(processes=1, memory_limit_mb=120, max_file_bytes=2 << 20)
    with ExtractionPool(options, file_types=TOY_TYPES) as reader, pytest.raises(ExtractionError, match="decompressed"):
        reader.read(file.getvalue())


def test_the_time_limit_is_for_the_whole_input():
    options = replace(Options(processes=1), document_timeout_seconds=1)
    with ExtractionPool(options, file_types=TOY_TYPES) as reader, pytest.raises(ExtractionError) as caught:
        reader.read(zipped({"slow.pdf": slow_pdf(), "next": PRICES}))

    assert caught.value.code == "DOCUMENT_TIMEOUT"
