"""Which engine reads, and what the error says when none can."""

import shutil

import pytest

from docmill.core.errors import ConfigError
from docmill.extraction.ocr.engines import choose_engine
from docmill.extraction.ocr.model_files import original_models
from tests.support.files import image_file, text_pdf


@pytest.fixture
def tessdata(tmp_path):
    """Return a folder with a file for Greek that Tesseract cannot load."""
    (tmp_path / "ell.traineddata").write_text("damaged")
    return tmp_path


def test_auto_takes_rapidocr_for_its_languages_and_tesseract_for_the_others(tessdata):
    assert choose_engine("auto", "ENG + swe")[:2] == ("rapidocr", ("eng", "swe"))
    assert choose_engine("auto", "ell", tesseract_data_path=tessdata)[:3] == ("tesseract", ("ell",), str(tessdata))


@pytest.mark.parametrize(
    ("engine", "language", "fix"),
    [
        ("easyocr", "eng", "auto, rapidocr, tesseract"),
        ("auto", "en", "three-letter codes"),
        ("auto", "../eng", "three-letter codes"),
        ("auto", "eng+xyz", "apt-get install tesseract-ocr-xyz"),
        ("rapidocr", "ell", "Set ocr_engine to auto or tesseract"),
    ],
)
def test_a_choice_that_cannot_work_names_the_fix(engine, language, fix):
    with pytest.raises(ConfigError, match=fix):
        choose_engine(engine, language)


def test_damaged_language_data_is_a_configuration_error(read, tessdata):
    with pytest.raises(ConfigError, match="Install that data again"):
        read(image_file("word"), tesseract_language="ell", tesseract_data_path=tessdata)


def test_a_digital_file_needs_no_language_data(read):
    assert read(text_pdf("word"), tesseract_language="tha").text == "word\n"


def test_a_custom_recognizer_is_used(read, tmp_path):
    with pytest.raises(ConfigError, match="must hold one recognizer"):
        choose_engine(model_dir=tmp_path)
    _, recognizer = original_models()
    shutil.copy(recognizer, tmp_path / "rec.onnx")
    assert read(image_file("Total due 13.45"), ocr_model_dir=tmp_path).text == "Total due 13.45\n"


def test_a_damaged_model_is_a_configuration_error(read, tmp_path):
    (tmp_path / "rec.onnx").write_text("no model")
    with pytest.raises(ConfigError, match=r"rec\.onnx"):
        read(image_file("word"), ocr_model_dir=tmp_path)
