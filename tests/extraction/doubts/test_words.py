"""What the caller gets: flags and offsets on the words, and a count and a warning on the page."""

import pickle
import re

import pytest

import docmill
from docmill.extraction import details
from tests.support.files import dejavu, image_file, invoice, lines, pasted, pdf, picture, saved, together, unicode_font

UNREADABLE = "ໃບເກັບເງິນ ຂອບໃຈຫຼາຍ ພາສີ"  # The default model has no Lao.
RECEIPT = "Date 2025-13-45\nTotal 13.45\nCard 13.45"


def two_directions_and_hebrew(canvas):
    invoice()(canvas)
    canvas.setFont(unicode_font(), 11)
    canvas.drawString(60, 500, "םלוע 45.50 םולש")
    canvas.rotate(90)
    canvas.drawString(300, -30, "Copy 45.50 Copy")


@pytest.mark.parametrize("layout", ["physical", "reading"])
@pytest.mark.parametrize(
    "source",
    [
        lambda: pdf(two_directions_and_hebrew),
        lambda: saved(picture(RECEIPT).rotate(180)),
        lambda: pdf(together(pasted(picture(RECEIPT, size=(827, 1170))), lines("Received 13.45", y=300))),
    ],
    ids=["digital", "upside down", "mixed"],
)
def test_the_words_are_those_of_the_text_at_their_offsets(source, layout):
    [page] = docmill.extract(source(), layout=layout, words=True).pages
    assert len(page.words) > 5
    assert [(word.offset, word.text) for word in page.words] == [
        (m.start(), m[0]) for m in re.finditer(r"\S+", page.text)
    ]


def test_equal_words_keep_their_own_boxes_and_sources():
    data = pdf(together(pasted(picture(RECEIPT, size=(827, 1170))), lines("Received 13.45", y=300)))
    [page] = docmill.extract(data, words=True).pages
    equal = [word for word in page.words if word.text == "13.45"]
    assert [word.from_ocr for word in equal] == [True, True, False]
    assert equal == sorted(equal, key=lambda word: word.top)


def test_a_match_is_traced_to_its_doubtful_word_in_python_and_in_json():
    result = docmill.extract(image_file(RECEIPT), words=True)
    [page] = result.pages
    start = re.search(r"Date +(\S+)", page.text).start(1)
    assert [word.offset for word in page.words if word.doubtful] == [start]
    [data] = details(result)["pages"]
    assert [word["offset"] for word in data["words"] if word["doubtful"]] == [start]
    assert data["doubtful_numbers"] == 1


def test_the_count_and_the_warning_come_without_the_words():
    [page] = docmill.extract(image_file(RECEIPT)).pages
    assert (page.words, page.doubtful_numbers) == ((), 1)
    assert [warning.split(".")[0] for warning in page.warnings] == ["1 number may be misread"]
    assert "2025-13-45" in page.text


@pytest.mark.parametrize("in_pdf", [False, True])
def test_a_line_that_could_not_be_read_has_its_box(in_pdf):
    image = picture(f"Invoice total 13.45\n{UNREADABLE}\nThank you for the order", font=dejavu())
    data = pdf(pasted(image, 100, 300, image.width / 2, image.height / 2)) if in_pdf else saved(image)
    result = docmill.extract(data, words=True)
    [page] = result.pages
    [(left, top, right, bottom)] = page.unread_lines
    above = page.words[0]
    below = page.words[-1]
    assert above.bottom < (top + bottom) / 2 < below.top
    assert left < above.right < right < page.width
    assert details(result)["pages"][0]["unread_lines"] == [[left, top, right, bottom]]


def test_a_word_is_still_a_tuple_of_six():
    word = docmill.extract(pdf(invoice()), words=True).pages[0].words[1]
    assert word == docmill.Word(*word) == tuple(word)
    assert (len(word), word.offset, word.doubtful) == (6, len("Northgate "), False)
    assert pickle.loads(pickle.dumps(word)).offset == word.offset
