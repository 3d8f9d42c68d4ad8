"""Each language that the default engine is claimed for keeps all its letters."""

import re

import pytest
from PIL import ImageDraw, ImageFont

from docmill.extraction.ocr.engines import choose_engine
from docmill.extraction.ocr.languages import ALPHABETS, IDEOGRAPHIC, KNOWN, MISREAD
from tests.extraction.ocr.sentences import SENTENCES
from tests.support import PROJECT
from tests.support.files import dejavu, image_file, picture, saved, system_font

CLAIMED = sorted(KNOWN - set(MISREAD))


@pytest.mark.parametrize("language", CLAIMED)
def test_no_letter_is_lost(read, language):
    sentence = SENTENCES[language]
    assert set(ALPHABETS.get(language, "")) <= set(sentence + sentence.lower())
    font = system_font("wqy-microhei.ttc") if language in IDEOGRAPHIC else dejavu()
    [page] = read(image_file(sentence, font=font), tesseract_language=language).pages
    assert (page.engine, page.text.split(), page.warnings) == ("rapidocr", sentence.split(), ())


@pytest.mark.parametrize("language", MISREAD)
def test_in_the_other_languages_only_the_letters_that_a_warning_names_are_lost(read, language):
    sentence = SENTENCES[language]
    [page] = read(image_file(sentence, font=dejavu()), tesseract_language=language, ocr_engine="rapidocr").pages
    [warning] = page.warnings
    assert [
        word for word in sentence.split() if word not in page.text and set(word).isdisjoint(MISREAD[language])
    ] == []
    assert " ".join(MISREAD[language]) in warning


def test_auto_gives_those_to_tesseract_if_it_has_their_data(tmp_path):
    (tmp_path / "lit.traineddata").touch()
    assert choose_engine("auto", "lit", tesseract_data_path=tmp_path).name == "tesseract"


@pytest.mark.parametrize("language", ["swe", "nor", "dan", "pol", "ces"])
def test_nordic_and_central_european_capitals_keep_their_accents(read, language):
    sentence = SENTENCES[language].upper()
    [page] = read(image_file(sentence, font=dejavu()), tesseract_language=f"eng+swe+{language}").pages
    assert (page.engine, page.text.split()) == ("rapidocr", sentence.split())


def test_swedish_letters_are_read_under_the_default_language_too(read):
    assert read(image_file(SENTENCES["swe"], font=dejavu())).text.split() == SENTENCES["swe"].split()


def test_a_speck_does_not_make_a_letter_of_another_language(read):
    font = ImageFont.truetype(dejavu(), 30)
    image = picture("WESTERN STATIONERY", font=dejavu())
    x = 40 + font.getlength("WES") + font.getlength("T") / 2
    ImageDraw.Draw(image).line((x, 71, x + 2, 76), 60, 2)
    assert read(saved(image)).text == "WESTERN STATIONERY\n"


@pytest.mark.parametrize("text", ["Supplier Škoda Auto", "Sent to Dvořák in Łódź", "Paid in Malmö"])
def test_a_clearly_printed_foreign_name_keeps_its_accents(read, text):
    assert read(image_file(text, font=dejavu())).text.split() == text.split()


def test_capitals_stay_capitals_and_mixed_words_stay_mixed(read):
    text = "BELOPP ATT BETALA PER MÅNAD\nSenso GmbH sells 40 kWh by iDEAL"
    assert (
        read(image_file(text, font=system_font("DejaVuSerif.ttf")), tesseract_language="swe").text.split()
        == text.split()
    )


def test_tesseract_reads_two_languages_at_once(read):
    text = "Förfallodag på årets räkning\nThank you for your order"
    result = read(image_file(text, font=dejavu()), ocr_engine="tesseract", tesseract_language="eng+swe")
    assert result.text.split() == text.split()


def test_the_docs_claim_just_these_languages():
    rows = re.findall(
        r"^\| (`\w+` .*?) \|", (PROJECT / "docs/reference/ocr.md").read_text().split("## Languages")[1], re.M
    )
    assert [row.replace("`", "").split() for row in rows[:2]] == [CLAIMED, sorted(MISREAD)]
