"""Scans and photographs as people really save them give the words of a clean one."""

import re

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from docmill.core.errors import ExtractionError
from tests.support.files import dejavu, picture, saved, system_font, tiff

TEXT = "Harbour Bakery and Coffee House\nThank you for your order today\nPlease keep this receipt\nTotal due 13.45"
CLEAN = picture(TEXT, font=dejavu())
ENGINES = pytest.mark.parametrize("engine", ["rapidocr", "tesseract"])


def rotated(degrees, image=CLEAN):
    return image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)


def shadowed():
    return Image.fromarray((np.asarray(CLEAN) * np.linspace(1, 0.3, CLEAN.width)).astype(np.uint8))


def transparent(shade):
    image = Image.new("RGBA", CLEAN.size, (shade,) * 3)
    image.putalpha(ImageOps.invert(CLEAN))
    return image


def with_exif(orientation, image):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return saved(image, "JPEG", exif=exif, quality=90)


def fax():
    squat = CLEAN.resize((CLEAN.width, CLEAN.height // 2)).convert("1", dither=Image.Dither.NONE)
    return saved(squat, "TIFF", compression="group4", dpi=(204, 98))


DISTORTIONS = {
    "clean": saved(CLEAN),
    "sideways": saved(rotated(90)),
    "upside down": saved(rotated(180)),
    "other side": saved(rotated(270)),
    "skewed": saved(rotated(-6)),
    "shadow": saved(shadowed()),
    "white on black": saved(ImageOps.invert(CLEAN)),
    "fax": fax(),
}
ENCODINGS = {
    "mirrored by exif": with_exif(2, ImageOps.mirror(CLEAN)),
    "black on transparent": saved(transparent(0)),
    "white on transparent": saved(transparent(255)),
    "16-bit png": saved(Image.fromarray(np.asarray(CLEAN).astype(np.uint16) * 200 + 5000)),
    "16-bit big-endian tiff": saved(Image.fromarray((np.asarray(CLEAN) * np.uint16(16)).astype(">u2")), "TIFF"),
    "float tiff": saved(Image.fromarray(np.asarray(CLEAN, np.float32) / 255), "TIFF"),
    "cmyk jpeg": saved(CLEAN.convert("CMYK"), "JPEG", quality=90),
    "lab tiff": saved(CLEAN.convert("RGB").convert("LAB"), "TIFF"),
    "photograph with a preview": saved(CLEAN.convert("RGB"), "MPO", save_all=True, append_images=[CLEAN.reduce(4)]),
    "gif": saved(CLEAN, "GIF"),
    "bmp": saved(CLEAN.convert("RGB"), "BMP"),
}


def rows(text):
    return [line.split() for line in text.splitlines() if line]


@ENGINES
@pytest.mark.parametrize("distortion", DISTORTIONS)
def test_orientation_skew_and_lighting_make_no_difference(read, engine, distortion):
    result = read(DISTORTIONS[distortion], ocr_engine=engine)
    assert (rows(result.text), result.engine) == (rows(TEXT), engine)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_the_encoding_makes_no_difference(read, encoding):
    assert rows(read(ENCODINGS[encoding]).text) == rows(TEXT)


@ENGINES
@pytest.mark.parametrize("degrees", [0, 90, 180, 4])
def test_boxes_lie_on_the_ink_of_the_source(read, engine, degrees):
    image = rotated(degrees)
    [page] = read(saved(image), ocr_engine=engine, words=True).pages
    assert (page.width, page.height, page.unit) == (*image.size, "px")
    for word in page.words:
        assert (word.right - word.left) * (word.bottom - word.top) < 8000
        ImageDraw.Draw(image).rectangle((word.left - 2, word.top - 2, word.right + 2, word.bottom + 2), 255)
    assert image.getextrema()[0] > 128


@ENGINES
def test_a_skewed_ruled_table_keeps_its_rows_and_lone_digits(read, engine):
    table = [("Description", "Quantity", "Amount"), ("Copy paper", "1", "546.00"), ("Desk lamp", "7", "3,747.00")]
    table += [("Freight charge", "4", "95.00"), ("Packing crates", "11", "1,110.10")]
    image = Image.new("L", (1500, 420), 255)
    for number, row in enumerate(table):
        for x, cell in zip((50, 700, 1150), row, strict=True):
            image.paste(picture(cell, (340, 90), dejavu()).crop((30, 30, 340, 85)), (x + 5, 55 + 62 * number))
        ImageDraw.Draw(image).rectangle((45, 50, 1470, 112 + 62 * number), outline=0, width=2)
    text = read(saved(rotated(2.5, image)), ocr_engine=engine).text
    assert [tuple(re.split(" {2,}", line.strip())) for line in text.splitlines() if line] == table


@pytest.mark.parametrize(
    ("font", "size", "line_height", "quantities", "degrees"),
    [
        ("DejaVuSansMono.ttf", 22, 23, "2 1 2 5 4 4 2", 0),
        ("DejaVuSans.ttf", 30, 32, "2 4", 0),
        ("DejaVuSans.ttf", 30, 36, "1 2 12 1 1 12", 90),
        ("DejaVuSans.ttf", 30, 35, "4 1 1 1 5 10 5", 270),
    ],
)
def test_the_quantities_of_a_tight_table_stay_on_their_rows(read, font, size, line_height, quantities, degrees):
    table = [("Paper roll", quantity, f"{number + 11}.50") for number, quantity in enumerate(quantities.split())]
    image = Image.new("L", (26 * size, (len(table) + 5) * line_height), 255)
    for number, row in enumerate(table, 3):
        for x, cell in zip((1, 14, 21), row, strict=True):
            position = (x * size, number * line_height)
            ImageDraw.Draw(image).text(position, cell, 0, ImageFont.truetype(system_font(font), size), "ls")
    text = read(saved(rotated(degrees, image))).text
    assert [tuple(re.split(" {2,}", line)) for line in text.splitlines()] == table


@pytest.mark.parametrize("degrees", [90, 270])
def test_a_sideways_number_in_the_margin_is_read(read, degrees):
    image = Image.new("L", (CLEAN.width + 120, CLEAN.height + 60), 255)
    image.paste(rotated(degrees, picture("40817236", font=dejavu())))
    image.paste(CLEAN, (120, 0))
    assert rows(read(saved(image)).text) == [*rows(TEXT), ["40817236"]]


def test_monospaced_single_spaces_stay_single_and_its_gaps_stay_gaps(read):
    text = "Total incl. VAT at 6%     34.80\nPLASTIC BAGS (SMALL)       0.20\nThank you, call again"
    till = picture(text, font=system_font("DejaVuSansMono.ttf"))
    found = read(saved(till.resize((till.width * 5 // 4, till.height)))).text
    assert re.split(r"\s{2,}|\n", found.strip()) == re.split(r"\s{2,}|\n", text)


@pytest.mark.parametrize("stretch", [0.8, 1, 1.25])
def test_a_monospaced_space_between_digits_stays_single(read, stretch):
    text = "Att betala      1 234,50\nTel 08-123 456 78\nKort 4571 2200 1134\nMoms 25%  246,90  987,60"
    till = picture(text, font=system_font("DejaVuSansMono.ttf"))
    found = read(saved(till.resize((round(till.width * stretch), till.height)))).text
    assert re.split(r"\s{2,}|\n", found.strip()) == re.split(r"\s{2,}|\n", text)


def test_a_monospaced_space_in_an_amount_stays_single_in_worn_print(read):
    text = "Thank you for your visit today\nTotal paid by card    1 584,05\nLeft on the card      2 316,80"
    pixels = np.array(picture(text, font=system_font("DejaVuSansMono.ttf")))
    pixels[:, ::11] = 255  # These are the dead heating dots of a thermal printer.
    found = read(saved(Image.fromarray(pixels))).text
    assert re.split(r"\s{2,}|\n", found.strip()) == re.split(r"\s{2,}|\n", text)


def test_amounts_in_narrow_cells_of_a_proportional_font_stay_apart(read):
    text = "Paper 12.50  340.00\nStaples 7.25  118.00"
    found = read(saved(picture(text, font=system_font("DejaVuSans.ttf")))).text
    assert re.split(r"\s{2,}|\n", found.strip()) == re.split(r"\s{2,}|\n", text)


@pytest.mark.parametrize("text", ["Total due", "Thank you", "Amount paid", "Net 12"])
def test_two_words_alone_on_a_page_keep_their_space_and_their_height(read, text):
    [page] = read(saved(picture(text, (600, 300))), words=True).pages
    assert page.text == f"{text}\n"
    assert all(word.bottom - word.top < 40 for word in page.words)


def test_every_frame_is_a_page(read):
    assert read(tiff("First page", "", "Third page")).text == "First page\n\f\fThird page\n"
    first, second = (picture(text, (300, 110)) for text in ("First page", "Second page"))
    assert read(saved(first, "GIF", save_all=True, append_images=[second])).text == "First page\n\fSecond page\n"


def test_a_tiff_that_is_cut_off_anywhere_never_passes_for_a_shorter_one(reader):
    data = tiff("one", "two", "three")
    for length in range(100, len(data), 97):
        try:
            assert reader.preview(data[:length]).page_count == 3
        except ExtractionError as error:
            assert error.code == "CORRUPT_FILE"


@ENGINES
@pytest.mark.parametrize("size", [(1, 1), (3, 4000), (800, 600)])
def test_an_image_with_no_text_in_it_gives_no_text_and_says_so(read, engine, size):
    specks = np.where(np.random.default_rng(1).random(size[::-1]) < 0.001, 0, 255).astype(np.uint8)
    [page] = read(saved(Image.fromarray(specks)), ocr_engine=engine).pages
    assert page.text == ""
    assert "OCR found no text on the page." in page.warnings
