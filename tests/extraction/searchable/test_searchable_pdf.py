"""Poppler reads the results, as a reader that shares no code with docmill."""

import io
import math
import re
import subprocess
from dataclasses import replace

import numpy as np
import pikepdf
import pypdfium2
import pytest
from pikepdf import Dictionary, Matrix, Name, pdfa
from PIL import Image, ImageOps

import docmill
from docmill.extraction import ExtractionPool, Options
from docmill.extraction.searchable.font import GlyphlessFont
from docmill.extraction.searchable.image_pages import add_image_pages
from docmill.extraction.searchable.invisible_text import add_invisible_text
from docmill.extraction.searchable.model import PdfOptions
from docmill.extraction.searchable.straightening import straighten
from docmill.extraction.words import Word, with_box
from tests.support import files

TEXT = "Northgate Supplies Limited\nInvoice number 1042\nTotal due 4,388.00"
WORDS = TEXT.split()


@pytest.fixture(scope="module")
def pool():
    with ExtractionPool(Options(processes=1)) as pool:
        yield pool


@pytest.fixture(scope="module")
def scan():
    return files.pdf(files.pasted(files.picture(TEXT, size=(600, 300)), 50, 500, 400, 200))


def searchable(pool, data, **options):
    result = pool.searchable_pdf(data, PdfOptions(**options))
    return b"".join(result.chunks), result.warnings


def pdftotext(data, *arguments):
    done = subprocess.run(["pdftotext", *arguments, "-", "-"], input=data, capture_output=True, check=True)
    assert done.stderr == b""
    return done.stdout.decode()


def drawn(data, scale=1):
    return [np.array(page.render(scale).to_pil().convert("RGB")) for page in pypdfium2.PdfDocument(data)]


def image_bytes(data):
    with pikepdf.open(io.BytesIO(data)) as pdf:
        streams = (each for each in pdf.objects if isinstance(each, pikepdf.Stream))
        return [each.read_raw_bytes() for each in streams if each.get(Name.Subtype) == Name.Image]


def changed(data, change, **options):
    output = io.BytesIO()
    with pikepdf.open(io.BytesIO(data)) as pdf:
        change(pdf)
        pdf.save(output, **options)
    return output.getvalue()


def assert_text_covers_print(data):
    """The words' boxes, as PDFium selects them, hold the ink and little else."""
    [pixels] = drawn(data)
    is_ink = pixels[..., 1] < 128
    is_selected = np.zeros_like(is_ink)
    for word in docmill.extract(data, ocr="never", words=True).pages[0].words:
        is_selected[int(word.top) - 1 : int(word.bottom) + 2, int(word.left) - 1 : int(word.right) + 2] = True
    assert is_selected[is_ink].mean() > 0.97
    assert is_selected.sum() < 15 * is_ink.sum()


def test_a_scan_gains_text_and_keeps_its_image_its_looks_and_its_attachment(pool, scan):
    def attach(pdf):
        pdf.attachments["factur-x.xml"] = b"<invoice/>"

    source = changed(scan, attach)
    output, warnings = searchable(pool, source)

    assert (pdftotext(output).split(), warnings) == (WORDS, [])
    assert image_bytes(output) == image_bytes(source) != []
    assert np.array_equal(drawn(output), drawn(source))
    with pikepdf.open(io.BytesIO(output)) as pdf:
        assert pdf.attachments["factur-x.xml"].get_file().read_bytes() == b"<invoice/>"
        assert pdf.check_pdf_syntax() == []


def test_docmill_reads_its_own_output_and_adds_nothing_to_it(pool, scan):
    output, _ = searchable(pool, scan)

    assert pool.read(output).text == pool.read(scan).text
    assert pool.read(output).warnings == ()
    assert docmill.extract(output, ocr="never").text.split() == WORDS
    assert searchable(pool, output) == (output, [])


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_the_text_lies_on_the_print_of_a_rotated_and_cropped_page(pool, scan, rotation):
    def turn(pdf):
        pdf.pages[0].Rotate = rotation
        pdf.pages[0].CropBox = [40, 450, 500, 720]
        pdf.pages[0].contents_add(b"2 0 0 2 30 30 cm q ")  # A page may leave its graphics state changed.

    output, _ = searchable(pool, changed(scan, turn))

    assert sorted(pdftotext(output).split()) == sorted(WORDS)
    assert_text_covers_print(output)


@pytest.mark.parametrize("ocr", ["auto", "always"])
def test_digital_text_is_not_repeated(ocr):
    note = "This line of digital text stands above the pasted scan of an invoice."
    mixed = files.together(files.lines(note), files.pasted(files.picture(TEXT, size=(600, 300)), 50, 400, 400, 200))
    with ExtractionPool(Options(processes=1, ocr_mode=ocr)) as pool:
        output, _ = searchable(pool, files.pdf(files.lines("Cover letter"), mixed))

    assert [page.split() for page in pdftotext(output).split("\f")] == [["Cover", "letter"], note.split() + WORDS, []]


def test_a_file_with_no_scan_is_copied(pool):
    assert searchable(pool, files.invoice_pdf()) == (files.invoice_pdf(), [])


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_skewed_photo_keeps_its_bytes_and_has_whole_words(pool, orientation):
    photo = files.picture(TEXT, size=(600, 300)).rotate(-4, Image.BICUBIC, expand=True, fillcolor=255)
    exif = Image.Exif()
    exif[0x0112] = orientation
    jpeg = files.saved(photo.rotate(90, expand=True) if orientation == 6 else photo, "JPEG", exif=exif)

    output, _ = searchable(pool, jpeg)

    assert image_bytes(output) == [jpeg]
    assert pdftotext(output).split() == WORDS
    assert pool.read(output).text.split() == WORDS
    assert_text_covers_print(output)


def skewed_lines(lines, degrees):
    """A page with only a text layer, for words that stand in `lines` across a scan that is skewed by `degrees`."""
    words = []
    for row, line in enumerate(lines):
        for column, text in enumerate(line.split()):
            left = 60 + 45 * column
            top = 100 + 14 * row
            corners = [[left, top], [left + 40, top], [left + 40, top + 12], [left, top + 12]]
            words.append(with_box(Word(text, 0, 0, 0, 0), (0, 0, 0, 0), corners))
    to_page = Matrix(1, 0, 0, -1, 0, 700).rotated(degrees)

    def add(pdf):
        font = GlyphlessFont(pdf)
        add_invisible_text(pdf, pdf.pages[0], words, to_page, font)
        font.finish()

    return changed(files.pdf(files.lines("")), add), [to_page.transform(np.mean(word._corners, 0)) for word in words]


@pytest.mark.parametrize("degrees", [-1.5, 0, 1, 1.5])
@pytest.mark.parametrize("arguments", [[], ["-layout"]])
def test_the_lines_of_a_skewed_page_stay_whole_and_in_order(degrees, arguments):
    lines = [" ".join(f"row{row}col{column}" for column in range(10)) for row in range(6)]
    output, _ = skewed_lines(lines, degrees)

    assert [" ".join(line.split()) for line in pdftotext(output, *arguments).splitlines() if line.strip()] == lines


def test_a_word_stays_on_its_print_however_skewed_its_line_is():
    output, centres = skewed_lines([" ".join(f"word{number}" for number in range(10))], 8)
    boxes = re.findall(r'xMin="(.+)" yMin="(.+)" xMax="(.+)" yMax="(.+)">word(.)', pdftotext(output, "-bbox"))
    height = pypdfium2.PdfDocument(output)[0].get_height()

    assert len(boxes) == len(centres)
    for *box, number in boxes:
        left, top, right, bottom = map(float, box)
        x, y = centres[int(number)]
        assert left < x < right
        assert top < height - y < bottom


def test_no_warning_says_that_the_copy_lacks_what_it_keeps(pool):
    def attach(pdf):
        pdf.attachments["terms.txt"] = b"Thirty days"

    source = changed(files.raw_pdf(files.shown("Total 95.00") + b"3 Tr " + files.shown("Total 995.00", y=700)), attach)
    result = pool.searchable_pdf(source, PdfOptions())

    assert "995.00" in pdftotext(b"".join(result.chunks))
    assert sorted(result.extraction.warnings) == [
        "The attachments were copied as they are, so any scan among them has no text layer.",
        "The source has hidden text, which a search of the copy may find. See it in docmill inspect.",
    ]


def test_each_frame_of_a_tiff_is_a_page_and_a_blank_one_too(pool):
    output, _ = searchable(pool, files.tiff("First page", "", "Third page"))

    assert [page.split() for page in pdftotext(output).split("\f")] == [["First", "page"], [], ["Third", "page"], []]


def without_text(data):
    output = io.BytesIO()
    with pikepdf.new() as pdf:
        assert list(add_image_pages(pdf, io.BytesIO(data), 10**8))
        pdf.save(output)
    return output.getvalue()


def squares():
    image = Image.new("RGB", (96, 64), "white")
    image.paste("black", (0, 0, 32, 32))
    image.paste("red", (32, 0, 64, 32))
    return image


def assert_shows(data, expected, tolerance):
    [pixels] = drawn(without_text(data), 96 / 72)
    shown = np.array(Image.fromarray(pixels).resize(expected.size), int)
    assert abs(pixels.shape[1] - expected.width) <= 1
    assert abs(shown - np.array(expected.convert("RGB")))[16::32, 16::32].max() <= tolerance


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_image_is_turned_as_its_exif_says(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(files.saved(squares(), exif=exif))))

    assert_shows(files.saved(squares(), format, exif=exif), expected, tolerance=12)


@pytest.mark.parametrize(
    "kind", ["PNG 1", "PNG L", "PNG P", "PNG RGBA", "TIFF 1", "TIFF P", "TIFF CMYK", "JPEG CMYK", "GIF P", "BMP RGB"]
)
def test_an_image_keeps_its_colours(kind):
    format, mode = kind.split()
    image = squares().convert(mode, dither=Image.Dither.NONE)

    assert_shows(files.saved(image, format), image, tolerance=60 if mode == "CMYK" else 0)


def test_transparent_paper_is_white():
    image = Image.new("RGBA", (96, 64))
    image.paste("black", (0, 0, 32, 32))
    image.paste("red", (32, 0, 64, 32))

    assert_shows(files.saved(image), squares(), tolerance=0)


@pytest.mark.parametrize(
    ("pixels", "dpi", "points"),
    [((1200, 600), (300, 300), (288, 144)), ((408, 196), (204, 98), (144, 144)), ((2480, 3508), (72, 72), (595, 842))],
)
def test_a_page_has_the_size_of_its_paper(pixels, dpi, points):
    output = without_text(files.saved(Image.new("1", pixels), "TIFF", dpi=dpi))

    assert pypdfium2.PdfDocument(output)[0].get_size() == pytest.approx(points, abs=1)


def with_layer(data, *texts):
    """Each text is a word, side by side from the top left of the scan's print."""

    def add(pdf):
        words = []
        for number, text in enumerate(texts):
            left = 76 + 100 * number
            corners = [[left, 170], [left + 90, 170], [left + 90, 192], [left, 192]]
            words.append(with_box(Word(text, 0, 0, 0, 0), (0, 0, 0, 0), corners))
        font = GlyphlessFont(pdf)
        add_invisible_text(pdf, pdf.pages[0], words, Matrix(1, 0, 0, -1, 0, 842), font)
        font.finish()

    return changed(data, add)


@pytest.mark.parametrize("word", ["Förfallodag", "Łódź€", "Счёт", "请求书𠮷", "חשבונית", "فاتورة", "(a)\\b<c>"])
def test_any_script_is_read_back(scan, word):
    output = with_layer(scan, word)

    assert re.sub("[\u202a-\u202c]", "", pdftotext(output)).split() == [word]
    assert docmill.extract(output, ocr="never").text.split() == [word]


def test_a_scanners_text_stays_and_only_what_it_lacks_is_added(pool, scan):
    output, warnings = searchable(pool, with_layer(scan, "N0rthgafe"))

    assert sorted(pdftotext(output).split()) == sorted(["N0rthgafe", *WORDS[1:]])
    assert warnings == [
        "The text of an earlier OCR was kept, though 1 word now read differently. "
        "--redo-ocr replaces such text if it is invisible."
    ]


@pytest.mark.parametrize("is_in_form", [False, True])
def test_a_scanners_text_is_replaced_on_request(pool, scan, is_in_form):
    def add_visible_text(pdf):
        page = pdf.pages[0]
        if is_in_form:
            form = pdf.make_stream(page.Contents[0].read_bytes(), Subtype=Name.Form, BBox=page.mediabox)
            form.Resources = Dictionary(Font=page.Resources.Font)
            page.Contents[0] = pdf.make_stream(b"%s Do\n" % str(page.add_resource(form, Name.XObject)).encode())
        page.contents_add(b"BT /F1 11 Tf 60 100 Td (Paid) Tj ET")

    output, warnings = searchable(pool, changed(with_layer(scan, "N0rthgafe"), add_visible_text), redo_ocr=True)

    assert (pdftotext(output).split(), warnings) == ([*WORDS, "Paid"], [])


def test_an_encrypted_file_needs_its_password_and_keeps_it(pool, scan):
    locked = changed(scan, lambda _: None, encryption=pikepdf.Encryption(user="sésame", owner="other"))
    with pytest.raises(docmill.ExtractionError) as refusal:
        searchable(pool, locked)
    with ExtractionPool(replace(pool.options, password="sésame")) as unlocking:
        output, _ = searchable(unlocking, locked)

    assert refusal.value.code == "PASSWORD_PROTECTED"
    assert pdftotext(output, "-opw", "other").split() == WORDS
    with pytest.raises(pikepdf.PasswordError):
        pikepdf.open(io.BytesIO(output))


def with_signature_field(data, **entries):
    def add(pdf):
        field = pdf.make_indirect(Dictionary(FT=Name.Sig, T="Signature", **entries))
        pdf.Root.AcroForm = Dictionary(Fields=[pdf.make_indirect(Dictionary(T="Group", Kids=[field]))])

    return changed(data, add)


def test_a_signed_file_is_refused_unless_the_user_insists(pool, scan):
    signed = with_signature_field(scan, V=Dictionary(Type=Name.Sig, ByteRange=[0, 1, 2, 3], Contents=b"0"))
    with pytest.raises(docmill.ExtractionError, match="--invalidate-signatures") as refusal:
        searchable(pool, signed)
    output, warnings = searchable(pool, signed, invalidate_signatures=True)

    assert refusal.value.code == "SIGNED_PDF"
    assert pdftotext(output).split() == WORDS
    assert warnings == ["The copy's digital signature is no longer valid. Keep the source."]
    assert searchable(pool, with_signature_field(scan))[1] == []


def pdfa_level(data):
    with pikepdf.open(io.BytesIO(data)) as pdf:
        return pdf.open_metadata().pdfa_status


@pytest.mark.parametrize("level", ["1b", "2b", "3b"])
def test_a_valid_pdfa_file_keeps_its_claim(pool, level):
    source = io.BytesIO()
    with pikepdf.open(io.BytesIO(without_text(files.image_file(TEXT, "JPEG")))) as pdf:
        pdfa.save(pdf, source, level)

    output, warnings = searchable(pool, source.getvalue())

    assert (pdftotext(output).split(), warnings, pdfa_level(output)) == (WORDS, [], level.upper())
    assert pdfa.validate_written(io.BytesIO(output), level).passed


def test_a_claim_that_is_not_validated_is_removed(pool, scan):
    def claim(pdf):
        with pdf.open_metadata() as metadata:
            metadata.update({"pdfaid:part": "2", "pdfaid:conformance": "B", "pdfuaid:part": "1", "dc:title": "Kept"})

    output, warnings = searchable(pool, changed(scan, claim))

    assert [warning.partition(":")[0] for warning in warnings] == [
        "The copy no longer claims to be PDF/A-2b",
        "The copy no longer claims to be PDF/UA",
    ]
    assert pdfa_level(output) == ""
    assert b"Kept" in output


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"Plain text", "UNSUPPORTED_TYPE"),
        (b"%PDF-1.7 cut", "CORRUPT_FILE"),
        (files.image_file("a")[:90], "CORRUPT_FILE"),
    ],
)
def test_other_files_are_refused(pool, data, code):
    with pytest.raises(docmill.ExtractionError) as refusal:
        searchable(pool, data)

    assert refusal.value.code == code


@pytest.fixture(scope="module")
def long_page():
    """It has so many words that a text layer over it is checked by a sample only."""
    line = "The supplier shall bring the goods to the place that the buyer names in writing and shall pay"
    data = files.pdf(files.together(files.invoice(), files.lines("\n".join([line] * 10), x=40, y=560)))
    return Image.fromarray(drawn(data, 2.2)[0]).convert("L").crop((0, 0, 1309, 1100))


def test_the_rows_of_a_skewed_table_are_read_back_whole(pool, long_page):
    output, _ = searchable(pool, files.saved(long_page.rotate(2.5, Image.BICUBIC, fillcolor=255), "JPEG"))

    assert re.search(r"Desk lamp +3 +1,249.00 +3,747.00", pool.read(output).text)


@pytest.mark.parametrize(("degrees", "is_pdf"), [(-5, False), (-85, True)])
def test_a_straightened_page_has_whole_rows_for_any_reader_and_keeps_its_image(pool, degrees, is_pdf):
    table = Image.fromarray(drawn(files.invoice_pdf(), 2)[0]).convert("L").crop((0, 0, 1190, 560))
    jpeg = files.saved(table.rotate(degrees, Image.BICUBIC, expand=True, fillcolor=255), "JPEG")
    output, warnings = searchable(pool, without_text(jpeg) if is_pdf else jpeg, straighten=True)

    assert (image_bytes(output), warnings) == ([jpeg], [])
    assert re.search(r"Desk lamp +3 +1,249.00 +3,747.00", pdftotext(output, "-layout"))
    assert pypdfium2.PdfDocument(output)[0].get_rotation() == (270 if is_pdf else 0)
    assert_text_covers_print(output)


def test_straightening_cuts_no_corner_off_and_shows_nothing_that_was_cropped():
    def crop_and_turn(pdf):
        page = pdf.pages[0]
        page.CropBox = [100, 100, 300, 400]
        page.Contents = pdf.make_stream(b"1 0 0 rg 0 0 595 842 re f 0 g 100 100 200 300 re f")
        word = with_box(Word("a", 0, 0, 0, 0), (0, 0, 0, 0), [[0, 10], [100, 20], [100, 10], [0, 0]])
        straighten(page, [word], Matrix())

    [pixels] = drawn(changed(files.pdf(files.lines("")), crop_and_turn))
    scale = 200 / (200 * math.cos(0.1) + 300 * math.sin(0.1))

    assert (pixels[..., 0] < 128).mean() == pytest.approx(scale**2, abs=0.01)
    assert not ((pixels[..., 0] > 200) & (pixels[..., 1] < 60)).any()


def test_a_page_with_annotations_is_not_straightened(pool, scan):
    def annotate(pdf):
        pdf.pages[0].Rotate = 90
        pdf.pages[0].Annots = [pdf.make_indirect(Dictionary(Subtype=Name.Link, Rect=[0, 0, 9, 9], Border=[0, 0, 0]))]

    output, warnings = searchable(pool, changed(scan, annotate), straighten=True)

    assert warnings == ["Pages that have text or annotations were not straightened: 1."]
    assert (pypdfium2.PdfDocument(output)[0].get_rotation(), sorted(pdftotext(output).split())) == (90, sorted(WORDS))


@pytest.mark.parametrize("degrees", [0, 2.5])
def test_a_layer_that_slants_with_its_print_needs_no_second_ocr(pool, long_page, degrees):
    def turn(pdf):
        matrix = Matrix().rotated(degrees).translated(0, -10)
        pdf.pages[0].contents_add(matrix.encode() + b" cm\n", prepend=True)

    [page] = pool.read(changed(searchable(pool, files.saved(long_page, "JPEG"))[0], turn)).pages

    assert page.method == "text"
    assert re.search(r"Desk lamp +3 +1,249.00 +3,747.00", page.text)
