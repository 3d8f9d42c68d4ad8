import base64
import io
import stat
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from PIL import Image

from docmill.core.errors import ExtractionError
from docmill.extraction import Options
from docmill.extraction.formats.archives.zip import ZipFormat
from tests.extraction.formats.embedded import files_of, members, outline, unpack_or_refuse
from tests.extraction.formats.parsing import changed, changes
from tests.support.containers import zipped
from tests.support.files import image_file, locked_pdf, saved, text_pdf


def with_encryption_flag(data):
    """Mark the first member as encrypted."""
    data = bytearray(data)
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


def test_each_member_is_a_document_and_scans_get_ocr(read):
    inner = zipped({"scan.png": image_file("Total due"), "secret.pdf": locked_pdf()})
    result = read(zipped({"2026/": b"", "2026/a.pdf": text_pdf("one"), "inner.zip": inner, "x": bytes(99)}))

    assert (result.media_type, result.text, result.unread_attachments) == ("application/zip", "", 2)
    assert outline(result) == {
        "2026/a.pdf": "one\n",
        "inner.zip": "",
        "inner.zip/scan.png": "Total due\n",
        "inner.zip/secret.pdf": "PASSWORD_PROTECTED",
        "x": "UNSUPPORTED_TYPE",
    }
    assert [child.media_type for child in result.children[1].children] == ["image/png", "application/pdf"]


def test_what_an_operating_system_added_is_left_out():
    junk = dict.fromkeys(["__MACOSX/._a.txt", "a/.DS_Store", "Thumbs.db"], b"x")
    assert files_of(ZipFormat(), zipped({"a.txt": b"one", **junk})) == {"a.txt": b"one"}


@pytest.mark.parametrize("encoding", ["cp850", "utf-8"])
def test_a_name_without_the_unicode_flag_is_decoded(encoding):
    raw = "Rør Åre.txt".encode(encoding)
    data = zipped({"n" * len(raw): b"one"}).replace(b"n" * len(raw), raw)
    assert list(files_of(ZipFormat(), data)) == ["Rør Åre.txt"]


def test_no_link_is_followed_and_no_name_reaches_the_disk(read, tmp_path):
    (tmp_path / "secret").write_text("secret")
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    result = read(zipped({link: str(tmp_path / "secret"), f"{tmp_path}/written": b"one"}))

    assert outline(result) == {"link": "UNSUPPORTED_TYPE", f"{tmp_path}/written": "one\n"}
    assert not (tmp_path / "written").exists()


def test_an_encrypted_member_is_reported_beside_the_rest(read):
    result = read(with_encryption_flag(zipped({"a": b"one", "b": b"two"})))
    assert outline(result) == {"a": "PASSWORD_PROTECTED", "b": "two\n"}


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (with_encryption_flag(zipped({"a": b"one"})), "PASSWORD_PROTECTED"),
        (zipped({"inner": zipped({"a.pdf": locked_pdf()})}), "PASSWORD_PROTECTED"),
        (zipped({}), "EMPTY_FILE"),
        (zipped({"a": b"one"})[:-10], "CORRUPT_FILE"),
        (zipped({"[Content_Types].xml": b"<Types/>", "_rels/.rels": b"<Relationships/>"}), "UNSUPPORTED_TYPE"),
    ],
    ids=["encrypted", "locked inside", "empty", "cut off", "unknown office file"],
)
def test_an_archive_of_which_nothing_can_be_read_is_no_success(read, data, code):
    with pytest.raises(ExtractionError) as caught:
        read(data)
    assert caught.value.code == code


@pytest.mark.parametrize(("setting", "limit"), [("max_file_bytes", 1999), ("max_attachments", 1)])
def test_a_bomb_is_refused_before_any_member_is_opened(setting, limit):
    items = ZipFormat().parse(
        io.BytesIO(zipped({"a": bytes(1000), "b": bytes(1000)})), range(1), Options(**{setting: limit})
    )
    with pytest.raises(ExtractionError, match=setting):
        next(items)


def test_a_limit_that_an_inner_archive_breaks_refuses_the_whole_input(read):
    with pytest.raises(ExtractionError, match="max_file_bytes"):
        read(zipped({"good": b"one", "bomb": zipped({"a": bytes(100_000)})}), max_file_bytes=50_000)


def test_the_pixels_of_all_members_are_counted_before_any_ocr(read):
    data = zipped({"text": b"one", **{name: saved(Image.new("L", (100, 100))) for name in "abc"}})
    assert read(data, max_attachment_pixels=30_000, ocr_mode="never").unread_attachments == 3
    # Any OCR would raise ConfigError, since these models are missing.
    with pytest.raises(ExtractionError, match="max_attachment_pixels"):
        read(data, max_attachment_pixels=29_999, ocr_engine="rapidocr", ocr_model_dir=Path("missing"))


@given(members)
def test_every_member_comes_out_as_it_went_in(files):
    assert files_of(ZipFormat(), zipped(files)) == files


@given(changes)
def test_a_damaged_archive_never_gives_wrong_bytes(edits):
    original = {"a": b"one" * 20, "b": b"two" * 20}
    files = unpack_or_refuse(ZipFormat(), changed(zipped(original), edits))
    assert {content for content in files.values() if isinstance(content, bytes)} <= set(original.values())


def test_the_right_password_opens_a_member(read):
    data = base64.b64decode(  # This is from `zip -P secret`, since Python cannot write such a file.
        "UEsDBAoACQAAAC5um12AKgj2FAAAAAgAAAAFAAAAYS50eHQBqUnORLHX0SO3+Mk+ypRhMwoIWFBLBwiAKgj2FAAAAAgAAABQSwEC"
        "HgMKAAkAAAAubptdgCoI9hQAAAAIAAAABQAAAAAAAAABAAAApIEAAAAAYS50eHRQSwUGAAAAAAEAAQAzAAAARwAAAAAA"
    )

    assert outline(read(data, password="secret")) == {"a.txt": "Total 5\n"}
