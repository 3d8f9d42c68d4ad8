"""Folders, standard input, page ranges, passwords, file objects, limits and the async function."""

import asyncio
import io
import os
import subprocess

import pytest

from docmill import ConfigError, ExtractionError, extract, extract_async
from docmill.settings.page_ranges import parse_page_ranges
from tests.support.files import locked_pdf, slow_pdf, text_pdf
from tests.support.running import DOCMILL, docmill


def texts(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.txt")}


def test_a_folder_is_read_at_any_depth_and_files_that_are_done_are_skipped(tmp_path):
    (tmp_path / "in/2026").mkdir(parents=True)
    (tmp_path / "in/a.pdf").write_bytes(text_pdf("one"))
    (tmp_path / "in/2026/a.pdf").write_bytes(text_pdf("two"))
    (tmp_path / "in/.DS_Store").write_bytes(b"\0")
    arguments = ("extract", "in", "--out", "in/out", "--skip-done")
    done = docmill(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert texts(tmp_path / "in/out") == {"a.txt": "one\n", "2026/a.txt": "two\n"}

    (tmp_path / "in/out/2026/a.txt").write_text("kept")
    (tmp_path / "in/a.PDF").write_bytes(text_pdf("an old file with the same stem"))
    os.utime(tmp_path / "in/a.PDF", (0, 0))
    assert docmill(*arguments, cwd=tmp_path).returncode == 0
    found = texts(tmp_path / "in/out")
    assert (found["2026/a.txt"], found["a.PDF.txt"]) == ("kept", "an old file with the same stem\n")


def test_standard_input_with_a_page_range():
    command = [DOCMILL, "extract", "-", "--pages", "3-,1"]
    done = subprocess.run(command, input=text_pdf("one", "two", "three", "four"), capture_output=True, check=True)
    assert done.stdout == b"one\n\fthree\n\ffour\n"


def test_pages_keep_their_numbers_across_jobs():
    data = text_pdf(*(f"page {number}" for number in range(1, 251)))
    pages = extract(data, pages="240-999, 2, 99-205").pages
    assert [page.number for page in pages] == [2, *range(99, 206), *range(240, 251)]
    assert all(page.text == f"page {page.number}\n" for page in pages)
    with pytest.raises(ExtractionError, match="last page is 250"):
        extract(data, pages=[251])


@pytest.mark.parametrize("pages", ["", "0", "3-1", "-2", "a", "1,,2", [], [0], range(0)])
def test_pages_that_cannot_be_read_are_refused(pages):
    with pytest.raises(ConfigError, match="count from 1"):
        parse_page_ranges(pages)


def test_a_password_opens_a_locked_pdf_and_does_no_harm_to_others(tmp_path):
    (tmp_path / "a.pdf").write_bytes(locked_pdf())
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbfsecret\r\n")
    assert "Total" in docmill("extract", "a.pdf", "--password-file", "password", cwd=tmp_path).stdout
    assert extract(text_pdf("open"), password="secret").text == "open\n"
    with pytest.raises(ExtractionError) as refusal:
        extract(locked_pdf(), password="wrong one")
    assert refusal.value.code == "PASSWORD_PROTECTED"
    assert "wrong one" not in str(refusal.value)


def test_a_file_object_is_read_to_its_end_though_each_read_gives_little():
    class Trickle(io.BytesIO):
        def read(self, size=-1):
            return super().read(100)

    assert extract(Trickle(text_pdf("one"))).text == "one\n"
    with pytest.raises(TypeError, match='"rb"'):
        extract(io.StringIO("one"))


@pytest.mark.parametrize(
    ("make", "limit", "code"),
    [
        (lambda: text_pdf("one", "two"), {"max_pages": 1}, "TOO_MANY_PAGES"),
        (lambda: io.BytesIO(text_pdf("one")), {"max_file_bytes": 100}, "FILE_TOO_LARGE"),
        (slow_pdf, {"timeout_seconds": 2}, "DOCUMENT_TIMEOUT"),
    ],
)
def test_a_limit_holds_for_one_call(make, limit, code):
    with pytest.raises(ExtractionError) as refusal:
        extract(make(), **limit)
    assert refusal.value.code == code
    assert extract(text_pdf("one", "two")).text == "one\n\ftwo\n"


def test_the_async_function_reads_several_files_at_once():
    async def read_all():
        return await asyncio.gather(*(extract_async(text_pdf("x", name), pages=[2]) for name in "abc"))

    assert [result.text for result in asyncio.run(read_all())] == ["a\n", "b\n", "c\n"]


def test_a_web_page_that_is_named_as_a_pdf_is_refused_as_a_failed_download(tmp_path):
    page = "<!DOCTYPE html><html><body><p>Please log in.</p></body></html>"
    for name in ("invoice.PDF", "invoice.xls"):
        (tmp_path / name).write_text(page)
    with pytest.raises(ExtractionError, match="download probably failed"):
        extract(tmp_path / "invoice.PDF")
    assert extract(tmp_path / "invoice.xls").text == "Please log in.\n"
