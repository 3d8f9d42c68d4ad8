"""Photos and odd scans give the rows that a person sees."""

import re

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from tests.support.files import saved
from tests.support.photos import creased, dot_matrix, photo, priced_rows, receipt

ROWS = priced_rows(1, 8)
OTHER_ROWS = priced_rows(2, 6)


def cells(text):
    return [tuple(re.split(" {2,}", line.strip())) for line in text.splitlines() if line]


def side_by_side(*papers, background=255):
    """Each paper comes with its rotation in degrees."""
    image = Image.new("L", (700 * len(papers), 760), background)
    for number, (paper, degrees) in enumerate(papers):
        turned = paper.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=background)
        image.paste(turned, (20 + 700 * number, 30))
    return image


def show_through(page):
    return ImageOps.mirror(page).filter(ImageFilter.GaussianBlur(0.8)).point(lambda grey: 200 + grey * 45 // 255)


@pytest.mark.parametrize(("seed", "degrees"), [(1, 0), (2, 0), (3, 90), (4, 180)])
def test_amounts_stay_on_their_rows_in_a_photo_of_curled_paper(read, seed, degrees):
    image = photo(receipt(ROWS, heading="Harbour Bakery"), seed).rotate(degrees, expand=True)
    [page] = read(saved(image, "JPEG", quality=85)).pages
    assert cells(page.text) == [("Harbour Bakery",), *ROWS]
    assert not any("wrong row" in warning for warning in page.warnings)


@pytest.mark.parametrize("seed", [22, 26, 27])
def test_creased_paper_gives_the_right_rows_or_a_warning(read, seed):
    rows = priced_rows(seed, 11)
    [page] = read(saved(photo(creased(receipt(rows, width=700, pitch=34), seed), seed, curl=0.03))).pages
    assert cells(page.text) == rows or any("wrong row" in warning for warning in page.warnings)


def test_boxes_lie_on_their_words_in_a_photo(read):
    paper = receipt(ROWS)
    [page] = read(saved(photo(paper, 1)), words=True).pages
    blank = np.asarray(photo(Image.new("L", paper.size, 255), 1), int)
    ink = blank - np.asarray(photo(paper, 1)) > 40
    assert len(page.words) == sum(len(" ".join(row).split()) for row in ROWS)
    for word in page.words:
        under = ink[int(word.top) - 2 : int(word.bottom) + 3, int(word.left) - 2 : int(word.right) + 3]
        assert under.mean() > 0.05
    for word in page.words:
        ink[int(word.top) - 2 : int(word.bottom) + 3, int(word.left) - 2 : int(word.right) + 3] = False
    assert not ink.any()


@pytest.mark.parametrize("degrees", [(3, -4), (0, 2), (0, 90), (1, 180), (180, -90)])
def test_two_receipts_on_one_scan_are_each_read_in_their_own_direction(read, degrees):
    scan = side_by_side(*zip((receipt(ROWS), receipt(OTHER_ROWS)), degrees, strict=True))
    words = [line.split() for line in read(saved(scan)).text.splitlines() if line]
    first, second = ([" ".join(row).split() for row in rows] for rows in (ROWS, OTHER_ROWS))
    assert words in (first + second, second + first)


def test_three_receipts_are_separated(read):
    third = priced_rows(3, 7)
    scan = side_by_side((receipt(ROWS), 4), (receipt(OTHER_ROWS), -3), (receipt(third), 1))
    assert cells(read(saved(scan)).text) == ROWS + OTHER_ROWS + third


def test_a_sideways_receipt_among_four_is_not_cut_between_its_labels_and_its_amounts(read):
    rows = [priced_rows(seed, 6) for seed in range(4)]
    scan = Image.new("L", (1400, 1300), 255)
    scan.paste(side_by_side((receipt(rows[0]), 0), (receipt(rows[1], pitch=49), 0)))
    scan.paste(receipt(rows[2]).rotate(90, expand=True), (20, 600))
    scan.paste(receipt(rows[3]), (720, 560))
    [page] = read(saved(scan)).pages
    assert set(rows[2]) <= set(cells(page.text))


def test_sideways_amounts_that_lose_their_labels_give_a_warning(read):
    scan = side_by_side((receipt(ROWS), 0), (receipt([("", amount) for _, amount in OTHER_ROWS]), 90))
    [page] = read(saved(scan)).pages
    assert any("another direction" in warning for warning in page.warnings)


def test_straight_receipts_are_told_apart_by_their_rows_or_by_a_dark_background(read):
    other_pitch = side_by_side((receipt(ROWS), 0), (receipt(OTHER_ROWS, pitch=49), 0))
    assert cells(read(saved(other_pitch)).text) == ROWS + OTHER_ROWS
    on_black = side_by_side((receipt(ROWS), 0), (receipt(OTHER_ROWS), 0), background=30)
    assert cells(read(saved(on_black)).text) == ROWS + OTHER_ROWS


def test_a_table_with_two_pairs_of_labels_and_amounts_is_not_cut(read):
    table = [(*left, *right) for left, right in zip(OTHER_ROWS, priced_rows(3, 6), strict=True)]
    scan = side_by_side((receipt(OTHER_ROWS), 0), (receipt(priced_rows(3, 6)), 0))
    assert cells(read(saved(scan.rotate(2, Image.Resampling.BICUBIC, fillcolor=255))).text) == table


@pytest.mark.parametrize("file_format", ["PNG", "PDF"])
def test_the_blank_back_of_a_thin_sheet_gives_no_text(read, file_format):
    [page] = read(saved(show_through(receipt(ROWS)), file_format, dpi=(200, 200))).pages
    assert page.text == ""
    assert "other side" in page.warnings[0]


def test_show_through_is_left_out_beside_print_and_faded_print_is_not(read):
    scan = side_by_side((receipt(ROWS).point(lambda grey: grey * 245 // 255), 0), background=245)
    scan.paste(show_through(receipt(OTHER_ROWS)), (20, 400))
    assert cells(read(saved(scan)).text) == ROWS
    assert cells(read(saved(ImageOps.mirror(show_through(receipt(ROWS))))).text) == ROWS


@pytest.mark.parametrize(("pitch", "dot"), [(3, 2), (6, 4)])
def test_dot_matrix_print_is_read(read, pitch, dot):
    rows = [(label.upper(), amount) for label, amount in ROWS[:5]]
    assert cells(read(saved(dot_matrix(rows, pitch, dot))).text) == rows


def test_ordinary_print_in_the_corners_of_a_large_framed_sheet_is_read(read):
    sheet = Image.new("1", (9000, 6400), 1)
    ImageDraw.Draw(sheet).rectangle((60, 60, 8940, 6340), outline=0, width=4)
    sheet.paste(receipt(ROWS).convert("1", dither=Image.Dither.NONE), (200, 200))
    sheet.paste(receipt(OTHER_ROWS).convert("1", dither=Image.Dither.NONE), (8200, 5800))
    assert cells(read(saved(sheet, "TIFF", compression="group4")).text) == ROWS + OTHER_ROWS


def test_a_large_sheet_in_a_pdf_keeps_the_resolution_of_its_small_print(read):
    sheet = Image.new("1", (9000, 6400), 1)
    small = receipt(ROWS).resize((434, 283), Image.Resampling.LANCZOS)  # This is 6.5 points at 200 dpi.
    sheet.paste(small.convert("1", dither=Image.Dither.NONE), (8200, 5850))
    assert cells(read(saved(sheet, "PDF", resolution=200)).text) == ROWS
