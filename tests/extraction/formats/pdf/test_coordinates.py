"""Coordinates that overflow, or that are absurd, never cost a page its valid text."""

import math

import pytest

from docmill.extraction import Options, compiled
from docmill.extraction.formats.pdf.document import open_pdf
from docmill.extraction.formats.pdf.page_result import layer_page
from docmill.extraction.formats.pdf.text_layer import read_text_layer
from tests.support.files import raw_pdf, shown

pytestmark = pytest.mark.filterwarnings("error")

VALID = shown("Invoice 1042: please pay the amount within thirty days") + shown("Total 1249.00", y=760)
LARGEST = 34 * 10**37  # This is nearly the largest single-precision number.
NUMBERS = [b"%d.0" % number for number in (10**7, 10**20, LARGEST, -LARGEST, 10**45)] + [b"0.%s1" % (b"0" * 30), b"0"]
IMAGE = b"BI /W 1 /H 1 /CS /G /BPC 8 ID a EI"
OUTLINE = b"0 0 m " + b"1 0 l 1 1 l 0 1 l " * 80 + b"f"


@pytest.fixture(autouse=True, params=["C", "NumPy"])
def _implementation(request, monkeypatch):
    if request.param == "NumPy":
        monkeypatch.setattr(compiled, "library", None)


def first_page(data, layout="physical"):
    options = Options(words=True, blocks=True, layout=layout)
    with open_pdf(data) as pdf, pdf.page(0) as page:
        layer = read_text_layer(pdf, page, options)
        assert all(math.isfinite(side) for region in layer.regions for side in region)
        result = layer_page(page, 1, layer, options)
    assert all(math.isfinite(side) for word in result.words for side in word[1:])
    assert math.isfinite(result.width + result.height)
    return result


def matrices():
    for number in NUMBERS:
        for places in ([0], [1], [2], [3], [4], [5], [0, 3], [1, 2], [0, 1, 2, 3], [4, 5]):
            for base in (b"1 0 0 1 100 500", b"0 0 0 1 100 500"):
                yield b" ".join(number if i in places else entry for i, entry in enumerate(base.split()))


def test_an_overflowing_glyph_is_left_out_with_a_warning():
    page = first_page(raw_pdf(VALID + b"BT /F 10 Tf 0 0 %d.0 1 100 500 Tm (odd 12 text) Tj ET" % LARGEST))
    assert page.text == first_page(raw_pdf(VALID)).text
    assert page.warnings == ("Some characters have an impossible size or position, and were left out.",)


@pytest.mark.parametrize("layout", ["physical", "reading"])
@pytest.mark.parametrize(
    "content",
    [
        b"BT /F 10 Tf %(matrix)s Tm (odd 12 text) Tj ET",
        b"%(matrix)s cm BT /F 10 Tf %(matrix)s Tm (odd 12 text) Tj ET",
        b"%(matrix)s cm %(matrix)s cm " + IMAGE,
        b"%(matrix)s cm %(matrix)s cm " + OUTLINE,
    ],
    ids=["text", "text twice", "image", "outline"],
)
def test_a_broken_matrix_leaves_the_other_lines_whole(content, layout):
    for matrix in matrices():
        assert "Total 1249.00" in first_page(raw_pdf(VALID + content % {b"matrix": matrix}), layout).text, matrix


@pytest.mark.parametrize("operator", [b"/F %s Tf", b"%s Tc", b"%s Tw", b"%s Tz", b"%s Ts"])
def test_a_broken_text_state_leaves_the_other_lines_whole(operator):
    for number in NUMBERS:
        content = VALID + b"BT /F 10 Tf 100 500 Td %s (odd 12 text) Tj ET" % (operator % number)
        assert "Total 1249.00" in first_page(raw_pdf(content)).text, number


@pytest.mark.parametrize("size", [10**7, LARGEST, 10**45])
def test_a_page_of_an_absurd_size_keeps_its_text(size):
    box = b"/MediaBox [-%d.0 -%d.0 %d.0 %d.0]" % ((size,) * 4)
    assert "Total 1249.00" in first_page(raw_pdf(VALID + b"%d.0 0 0 9 0 0 cm " % size + IMAGE, page=box)).text
