"""The text that a scanner stored with its image is checked, and is never certain."""

import random

import pytest
from PIL import Image

from docmill.extraction.formats.pdf.document import open_pdf
from tests.support.files import lines, pasted, pdf, together, unicode_font

RECEIPT = "Harbour Bakery\nThank you for your order\nTotal 91.90"
WORDS = ["please", "send", "the", "goods", "with", "every", "order", "before", "winter", "comes", "north"]
PROSE = "\n".join(" ".join(random.Random(line).sample(WORDS, 9)) for line in range(20))


def image_of(text):
    with open_pdf(pdf(lines(text))) as document, document.page(0) as page:
        return pasted(Image.fromarray(page.render(2.5)))


def invisible(text, y=780, font="Helvetica"):
    def draw(canvas):
        canvas.saveState()
        layer = canvas.beginText(60, y)
        layer.setFont(font, 11, 15)
        layer.setTextRenderMode(3)
        layer.textLines(text)
        canvas.drawText(layer)
        canvas.restoreState()

    return draw


def searchable(printed, stored):
    return pdf(together(image_of(printed), invisible(stored)))


@pytest.mark.parametrize("under", [False, True], ids=["invisible", "under the image"])
def test_a_wrong_amount_is_read_again(read, under):
    wrong = RECEIPT.replace("91.90", "51.90")
    [page] = read(pdf(together(lines(wrong), image_of(RECEIPT))) if under else searchable(RECEIPT, wrong)).pages
    assert (page.method, page.text.split(), page.hidden_words) == ("ocr", RECEIPT.split(), ())


def test_good_prose_is_kept_after_a_sample_but_is_not_certain(read):
    result = read(searchable(PROSE, PROSE), words=True)
    [page] = result.pages
    assert (page.method, page.text.split()) == ("text", PROSE.split())
    assert "sample" in page.warnings[0]
    assert max(result.confidence, page.confidence, *(word.confidence for word in page.words)) < 1


def test_poor_prose_is_read_again(read):
    [page] = read(searchable(PROSE, PROSE.replace("er", "cr"))).pages
    assert (page.method, page.text.split()) == ("ocr", PROSE.split())


def test_without_ocr_it_is_kept_with_a_warning_and_its_numbers_are_doubtful(read):
    [page] = read(searchable(RECEIPT, RECEIPT), ocr_mode="never", words=True).pages
    assert (page.text.split(), page.confidence) == (RECEIPT.split(), 0.5)
    assert "not checked" in page.warnings[0]
    assert page.words[-1].doubtful


def test_it_is_kept_if_ocr_does_not_know_its_script(read):
    def hebrew(canvas):
        canvas.setFont(unicode_font(), 11)
        lines(text)(canvas)

    text = "\n".join(["םלוע םולש םלוע םולש םלוע םולש"] * 3)
    with open_pdf(pdf(hebrew)) as document, document.page(0) as page:
        image = Image.fromarray(page.render(2.5))
    [page] = read(pdf(together(pasted(image), invisible(text, font=unicode_font())))).pages
    assert page.text.split() == ["שלום", "עולם"] * 9
    assert "not checked" in page.warnings[0]


def test_a_word_on_blank_paper_is_hidden_text(read):
    [page] = read(pdf(together(image_of(RECEIPT), invisible(RECEIPT), invisible("5050-1055", y=400)))).pages
    assert page.text.split() == RECEIPT.split()
    assert [(word.text, word.reason) for word in page.hidden_words] == [("5050-1055", "invisible")]
