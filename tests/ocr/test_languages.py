"""Each language that the default engine is claimed for keeps all its letters."""

import re

import pytest

from docmill.extraction.ocr.languages import ALPHABETS
from tests.ocr.sentences import SENTENCES
from tests.support import PROJECT
from tests.support.files import dejavu, image_file


@pytest.mark.parametrize("language", ALPHABETS)
def test_no_letter_is_lost(read, language):
    sentence = SENTENCES[language]
    assert set(ALPHABETS[language]) <= set(sentence + sentence.lower())
    result = read(image_file(sentence, font=dejavu()), languages=(language,))
    assert (result.engine, result.text.split()) == ("rapidocr", sentence.split())


def test_swedish_letters_are_read_under_the_default_language_too(read):
    assert read(image_file(SENTENCES["swe"], font=dejavu())).text.split() == SENTENCES["swe"].split()


def test_tesseract_reads_two_languages_at_once(read):
    text = "Förfallodag för årets räkning\nThank you for your order"
    result = read(image_file(text, font=dejavu()), engine="tesseract", languages=("eng", "swe"))
    assert result.text.split() == text.split()


def test_the_docs_claim_just_these_languages():
    section = (PROJECT / "docs/ocr.md").read_text().split("## Languages")[1].split("\n\n")[2]
    assert set(re.findall(r"\w+", section)) - {"text"} == set(ALPHABETS)
