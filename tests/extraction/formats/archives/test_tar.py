import bz2
import gzip
import io
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docmill.core.errors import ExtractionError
from docmill.extraction import Options
from docmill.extraction.formats.archives.tar import CompressedFormat, TarFormat
from tests.extraction.formats.embedded import files_of, members, outline, unpack_or_refuse
from tests.extraction.formats.parsing import changed, changes
from tests.support.containers import tarred
from tests.support.files import text_pdf

REST = "(the rest of the archive)"
TWO = {"a": b"one", "b": b"two" * 300}


@pytest.mark.parametrize("compression", ["", "gz", "bz2", "xz"])
def test_each_member_is_a_document_and_no_link_is_followed(read, compression):
    files = {"./a.pdf": text_pdf("one"), "./._a.pdf": b"x", "link": "a.pdf", "Åre/b.txt": b"two"}
    assert outline(read(tarred(files, compression))) == {
        "a.pdf": "one\n",
        "link": "UNSUPPORTED_TYPE",
        "Åre/b.txt": "two\n",
    }


@pytest.mark.parametrize("library", [gzip, bz2, lzma])
def test_one_compressed_file_is_read(read, library):
    assert outline(read(library.compress(text_pdf("one")))) == {"content": "one\n"}


@pytest.mark.parametrize("length", [1024, 1100, 1536, 2000, 2560])
def test_an_archive_that_is_cut_off_says_so(length):
    files = files_of(TarFormat(), tarred(TWO)[:length])
    assert (files["a"], files[REST]) == (b"one", "CORRUPT_FILE")
    assert files.get("b") in (None, "CORRUPT_FILE", TWO["b"])


def test_a_damaged_header_does_not_pass_for_the_end():
    data = changed(tarred(TWO), [(1024, b"X", 1)])
    assert files_of(TarFormat(), data) == {"a": b"one", REST: "CORRUPT_FILE"}


def test_a_wrong_checksum_of_the_compressed_stream_is_reported():
    assert REST in files_of(CompressedFormat(), changed(tarred(TWO, "gz"), [(-8, b"XXXX", 4)]))


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(bytes(1 << 20)),
        tarred({"a": bytes(1 << 20)}, "gz"),
        tarred({f"__MACOSX/{number}": bytes(90_000) for number in range(9)}, "gz"),
        gzip.compress(tarred(TWO) + bytes(1 << 20)),
    ],
    ids=["one file", "a member", "skipped members", "padding"],
)
def test_a_bomb_is_refused_wherever_it_is(data):
    with pytest.raises(ExtractionError, match="max_file_bytes"):
        files_of(CompressedFormat(), data, max_file_bytes=100_000, max_attachments=2)


@given(members.filter(bool))
def test_every_member_comes_out_as_it_went_in(files):
    assert files_of(CompressedFormat(), tarred(files, "gz")) == files


@given(changes, st.sampled_from(["", "gz", "bz2", "xz"]))
def test_a_damaged_archive_is_read_or_refused(edits, compression):
    unpack_or_refuse(CompressedFormat() if compression else TarFormat(), changed(tarred(TWO, compression), edits))


def test_a_bomb_is_refused_by_its_growth_and_a_blank_file_that_fits_is_not():
    sixteen_megabytes = gzip.compress(bytes(16 << 20))
    file = io.BytesIO(sixteen_megabytes * 256)
    stream = next(CompressedFormat().parse(file, range(1, 2), Options())).content

    with pytest.raises(ExtractionError, match="max_file_bytes"):
        stream.read(100 << 20)
    assert len(files_of(CompressedFormat(), sixteen_megabytes * 5)["content"]) == 80 << 20
