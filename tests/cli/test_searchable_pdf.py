import subprocess

import pytest

from docmill import extract
from tests.support.files import image_file, text_pdf
from tests.support.running import DOCMILL, docmill


def test_outputs_beside_their_sources_replace_no_pdf_and_are_not_read_again(tmp_path):
    (tmp_path / "a.png").write_bytes(image_file("Total 12.50"))
    (tmp_path / "a.pdf").write_bytes(text_pdf("original"))
    assert docmill("extract", "a.png", "--format", "pdf", "--out", ".", cwd=tmp_path).returncode == 0
    assert extract(tmp_path / "a.ocr.pdf", ocr="never").text.split() == ["Total", "12.50"]

    (tmp_path / "a.png").unlink()
    assert docmill("extract", ".", "--format", "pdf", "--out", ".", cwd=tmp_path).returncode == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.ocr.pdf", "a.pdf"]
    assert (tmp_path / "a.pdf").read_bytes() == text_pdf("original")


def test_a_refused_file_does_not_stop_the_others(tmp_path):
    (tmp_path / "a.txt").write_text("Words")
    (tmp_path / "b.pdf").write_bytes(text_pdf("one"))
    done = docmill("extract", "a.txt", "b.pdf", "--format=pdf", "--out", "out", cwd=tmp_path)

    assert (done.returncode, [path.name for path in (tmp_path / "out").iterdir()]) == (1, ["b.pdf"])
    assert "Only a PDF or an image" in done.stderr


def test_a_password_that_a_file_does_not_need_is_passed_over_in_silence(tmp_path):
    (tmp_path / "a.pdf").write_bytes(text_pdf("one"))
    done = docmill("extract", "a.pdf", "--format=pdf", "--out", "out", "--password", "secret", cwd=tmp_path)

    assert (done.returncode, done.stderr) == (0, "")


def test_one_file_goes_through_a_pipe():
    command = [DOCMILL, "extract", "-", "--format", "pdf"]

    assert subprocess.run(command, input=text_pdf("one"), capture_output=True, check=True).stdout == text_pdf("one")


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("a.pdf a.pdf --format pdf", "Use --out"),
        ("a.pdf --format pdf --ocr never", "needs OCR"),
        ("a.pdf --redo-ocr", "need --format pdf"),
        ("out/a.lnk a.pdf --format pdf --out linked", "would replace the source"),
    ],
)
def test_a_run_that_cannot_work_is_refused(tmp_path, arguments, problem):
    for folder in ("out", "linked"):
        (tmp_path / folder).mkdir()
    (tmp_path / "a.pdf").write_bytes(text_pdf("one"))
    (tmp_path / "linked/a.pdf").write_bytes(text_pdf("two"))
    (tmp_path / "out/a.lnk").symlink_to(tmp_path / "linked/a.pdf")
    done = docmill("extract", *arguments.split(), cwd=tmp_path)

    assert done.returncode == 2
    assert problem in done.stderr
