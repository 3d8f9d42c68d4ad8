"""A misspelt language is refused at once, and not at the first scan."""

import pytest

import docmill
from docmill.core.errors import ConfigError
from docmill.extraction import Options
from tests.support import running
from tests.support.files import text_pdf


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("sv", "swe"),
        ("EN+sv", "eng+swe"),
        ("eng, nb", "eng+nor"),
        ("sv_SE.UTF-8", "swe"),
        ("Swedish", "swe"),
        ("ger", "deu"),
        ("zh-TW", "chi_tra"),
        ("xx", "eng+swe"),
        ("", "eng+swe"),
    ],
)
def test_the_right_spelling_is_named(wrong, right):
    with pytest.raises(ConfigError) as caught:
        docmill.extract(text_pdf("digital"), lang=wrong)

    assert str(caught.value).endswith(f" {right}.")


@pytest.mark.parametrize("language", ["eng+swe", "SWE", "chi_sim", "deu_latf", "script/Latin", "my-model"])
def test_tesseracts_own_names_and_custom_ones_pass(language):
    assert "+".join(Options(tesseract_language=language).languages) == language


def test_an_unknown_code_is_refused_unless_its_data_is_installed(tmp_path, monkeypatch):
    with pytest.raises(ConfigError, match="swd"):
        docmill.extract(text_pdf("digital"), lang="swd")
    (tmp_path / "swd.traineddata").touch()
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))

    assert docmill.extract(text_pdf("digital"), lang="swd").text == "digital\n"


def test_a_digital_file_needs_no_data_for_a_language_that_is_spelt_right():
    assert docmill.extract(text_pdf("digital"), lang="yor").text == "digital\n"


@pytest.mark.parametrize("where", [("--lang", "sv"), ("--config", "config.properties")])
def test_the_command_and_its_settings_refuse_it_too(tmp_path, monkeypatch, where):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.pdf").write_bytes(text_pdf("digital"))
    (tmp_path / "config.properties").write_text("tesseract_language=sv\n")
    done = running.docmill("extract", "a.pdf", *where)

    assert (done.returncode, done.stdout) == (2, "")
    assert "write swe" in done.stderr
