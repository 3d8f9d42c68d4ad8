"""A broken font gives the right letters, from the font or from OCR, or else a warning."""

import pytest

from tests.support.files import dejavu, raw_pdf, shown, stream

PROSE = shown("Please pay the amount within thirty days of this letter", y=700)
DESCRIPTOR = b"/FontDescriptor << /Type /FontDescriptor /FontName /Own /Ascent 760 /Descent -240 %s >>"


def to_unicode(mappings, code_space=b"<00> <ff>"):
    """`mappings` are ranges: a first code, a last code and the first one's character."""
    ranges = b"%d beginbfrange %s endbfrange" % (len(mappings), b" ".join(mappings))
    return stream(b"begincmap 1 begincodespacerange %s endcodespacerange %s endcmap" % (code_space, ranges))


def remapped(content, *mappings):
    return raw_pdf(content, font=b"/ToUnicode 4 0 R", objects=[to_unicode(mappings)])


def in_font(font, content, *objects):
    """Object 4 is the font /G. The page has /F only by name, so /G goes into a form, which is object 5."""
    form = b"/Type /XObject /Subtype /Form /BBox [0 0 595 842] /Resources << /Font << /G 4 0 R /F 3 0 R >> >>"
    bodies = [b"<< /Type /Font %s >>" % font, stream(content, form), *objects]
    return raw_pdf(b"/X Do", resources=b"/XObject << /X 5 0 R >>", objects=bodies)


def numbered_glyphs(content, encoding=b"Identity-H", mappings=()):
    """The font is DejaVu Sans, whose glyph for an ASCII code has that number less 29."""
    system = b"/CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >>"
    inner = b"/Subtype /CIDFontType2 /BaseFont /Own /DW 680 /CIDToGIDMap /Identity " + system
    font = b"/Subtype /Type0 /BaseFont /Own /Encoding /%s /DescendantFonts [<< /Type /Font %s %s >>] %s"
    entries = (encoding, inner, DESCRIPTOR % b"/Flags 4 /FontFile2 6 0 R", b"/ToUnicode 7 0 R" if mappings else b"")
    program = stream(dejavu().read_bytes(), b"/Length1 0")
    return in_font(font % entries, content, program, to_unicode(mappings, b"<0000> <ffff>"))


def glyphs(text, x=60, y=780):
    return b"BT /G 13 Tf %d %d Td <%s> Tj ET\n" % (x, y, b"".join(b"%04x" % (ord(letter) - 29) for letter in text))


@pytest.mark.parametrize("code", [b"2212", b"2011", b"2010"])
def test_every_minus_sign_and_hyphen_is_the_ascii_one(read, code):
    assert read(remapped(shown("-74.50"), b"<2d> <2d> <%s>" % code)).text == "-74.50\n"


def test_an_unnamed_minus_sign_is_known_by_its_shape(read):
    [page] = read(remapped(shown("Credit -74.50"), b"<2d> <2d> <e000>")).pages
    assert (page.text, page.method) == ("Credit -74.50\n", "text")
    assert "minus sign" in page.warnings[0]


def test_a_hyphen_with_three_names_is_one_hyphen(read):
    assert read(remapped(shown("5402-9681"), b"<2d> <2d> [<002d00ad2010>]")).text == "5402-9681\n"


def test_a_hyphen_that_is_named_as_a_space_is_not_lost(read):
    [page] = read(remapped(shown("Giro 5402-9681"), b"<2d> <2d> <0020>")).pages
    assert page.text == "Giro 5402-9681\n"
    assert "as spaces" in page.warnings[0]


def test_a_space_in_actual_text_is_a_space(read):
    content = b"/Span << /ActualText (Total due 950.28) >> BDC " + shown("Total due 950.28") + b"EMC "
    [page] = read(raw_pdf(content + PROSE)).pages
    assert (page.text.splitlines()[0], page.method, page.warnings) == ("Total due 950.28", "text", ())


@pytest.mark.parametrize(("amount", "y"), [("950.28", 780), ("950.28", 781), ("1.100.00", 781), (".75", 780)])
def test_an_amount_on_a_dotted_line_keeps_its_points(read, amount, y):
    assert read(raw_pdf(shown("." * 40, x=100) + shown(amount, x=122, y=y))).text.split() == [amount]


def test_a_rotated_space_is_a_space(read):
    [page] = read(raw_pdf(PROSE + b"0.7 0.7 -0.7 0.7 0 0 cm " + shown("NOT PAID", x=300, y=0))).pages
    assert (page.text.split()[-2:], page.warnings) == (["NOT", "PAID"], ())


@pytest.mark.parametrize(
    "data",
    [
        remapped(shown("Total 738.62") + PROSE, b"<33> <33> <0020>"),
        remapped(shown("Total 738.62") + PROSE, b"<33> <33> [<db80dc33>]"),
        numbered_glyphs(glyphs("738.62") + PROSE),
    ],
    ids=["named as a space", "private code beyond U+FFFF", "no map"],
)
def test_an_amount_with_misnamed_digits_is_read_by_ocr(read, data):
    assert "738.62" in read(data).text.split()


def test_a_glyph_number_is_not_taken_for_a_mac_roman_sign(read):
    content = b"BT /G 13 Tf 60 780 Td <0036004d00b800450048> Tj ET\n"  # The third glyph is an ö.
    [page] = read(numbered_glyphs(content + PROSE, mappings=[b"<0003> <0061> <0020>"]), ocr_mode="never").pages
    assert not any("Windows-1252" in warning for warning in page.warnings)


@pytest.mark.parametrize("cover", [b"", b"1 g 55 690 400 30 re f"])
def test_actual_text_stays_in_its_place_inside_a_moved_form(read, cover):
    word = b"BT /F 11 Tf 60 780 Td (Of) Tj /Span << /ActualText (fi) >> BDC (\\256) Tj EMC (ce) Tj ET\n"
    form = b"/Type /XObject /Subtype /Form /BBox [0 0 595 842] /Resources << /Font << /F 3 0 R >> >>"
    objects = [stream(word + PROSE + cover, form)]
    data = raw_pdf(b"0.8 0 0 0.8 90 -200 cm /X Do", resources=b"/XObject << /X 4 0 R >>", objects=objects)
    [page] = read(data, words=True).pages
    assert (page.words[0].text, page.words[0].left) == ("Office", pytest.approx(138))
    assert ("Please" in page.text) != bool(cover)


def test_actual_text_with_a_combining_accent_does_not_split_its_word(read):
    word = b"BT /F 11 Tf 60 780 Td /Span << /ActualText <feff0041030a> >> BDC (A) Tj EMC (sa Berg) Tj ET"
    assert read(raw_pdf(word)).text == "Åsa Berg\n"


def test_only_the_words_with_unnamed_digits_are_read_by_ocr(read):
    data = remapped(shown("Invoice 4298 is overdue, and 886.50 remains") + PROSE, b"<30> <39> <e030>")
    [page] = read(data, words=True).pages
    assert page.text.split()[:7] == ["Invoice", "4298", "is", "overdue,", "and", "886.50", "remains"]
    assert [word.text for word in page.words if word.from_ocr] == ["4298", "886.50"]
    assert "font" in read(data, ocr_mode="never").pages[0].warnings[0]


def test_a_bullet_costs_no_ocr(reader):
    assert not reader.preview(remapped(shown("* Paper") + shown("*Toner", y=760), b"<2a> <2a> <f0d8>")).used_ocr


def test_one_word_in_a_font_with_no_map_is_read_by_ocr(read):
    assert read(numbered_glyphs(glyphs("TOTAL") + PROSE)).text.split()[0] == "TOTAL"


def test_a_letter_that_the_map_lacks_does_not_become_another(read):
    mappings = [b"<0003> <0036> <0020>", b"<0038> <005d> <0055>"]  # This leaves out T.
    assert read(numbered_glyphs(glyphs("PAY THE SUM NOW"), mappings=mappings)).text == "PAY THE SUM NOW\n"


def test_a_map_with_swapped_bytes_is_not_believed(read):
    mappings = [b"<%02x> <%02x> <%02x00>" % (code, code, code) for code in range(0x21, 0x7F)]
    assert read(remapped(shown("Total due 141.25"), *mappings)).text == "Total due 141.25\n"


def test_windows_codes_in_a_font_with_no_encoding_are_not_read_as_mac_roman(read):
    font = b"/Subtype /TrueType /BaseFont /AAAAAA+Own /FirstChar 32 /LastChar 255 /Widths [%s] " % (b"620 " * 224)
    content = shown("Förfallodatum för Åkeri på Ærø").replace(b"/F", b"/G")
    program = stream(dejavu().read_bytes(), b"/Length1 0")
    [page] = read(in_font(font + DESCRIPTOR % b"/Flags 4 /FontFile2 6 0 R", content, program)).pages
    assert (page.text, page.method) == ("Förfallodatum för Åkeri på Ærø\n", "text")
    assert "encoding" in page.warnings[0]


def test_signs_that_are_meant_stay(read):
    assert read(raw_pdf(shown("5‰ of l’Âge, ƒ12"))).text == "5‰ of l’Âge, ƒ12\n"


def test_a_type_3_font_that_loses_double_letters_goes_to_ocr(reader):
    def type_3(size):
        scale = 0.01 / size
        font = b"/Subtype /Type3 /FontBBox [0 0 500 700] /FontMatrix [%f 0 0 %f 0 0] " % (scale, scale)
        font += b"/FirstChar 48 /LastChar 49 /Widths [550 550] /CharProcs << /zero 6 0 R /one 6 0 R >> "
        font += b"/Encoding << /Differences [48 /zero /one] >>"
        glyph = stream(b"550 0 0 0 500 700 d1 50 0 450 700 re f")
        return in_font(font, b"BT /G %d Tf 60 780 Td (100101) Tj ET" % size, glyph)

    assert reader.read(type_3(10)).text == "100101\n"
    assert reader.preview(type_3(100)).used_ocr


def test_a_space_under_an_overhanging_letter_still_separates_words(read):
    widths = b"200 " + b"300 " * 94  # The letters of the substitute font are far wider.
    font = b"/Subtype /TrueType /BaseFont /Own,Italic /Encoding /WinAnsiEncoding /FirstChar 32 /LastChar 126 "
    font += b"/Widths [%s] " % widths + DESCRIPTOR % b"/Flags 98 /ItalicAngle -11"
    assert read(in_font(font, shown("grew from item 5115").replace(b"/F", b"/G"))).text == "grew from item 5115\n"


def test_a_shadow_that_is_drawn_letter_by_letter_is_read_once(read):
    steps = [0, 7.337, 9.779, 12.221, 14.663, 17.105, 23.221]
    copies = ((1.2, -0.6), (0, 0))
    content = [
        shown(letter, 60 + x + dx, 780 + dy) for dx, dy in copies for letter, x in zip("Billing", steps, strict=True)
    ]
    assert read(raw_pdf(b"".join(content))).text == "Billing\n"


def test_bold_that_is_overprinted_in_different_pieces_is_read_once(read):
    content = shown("Customer:157755") + shown("Customer", 60.3) + shown(":157755", 107.97, 779.7)
    assert read(raw_pdf(content)).text == "Customer:157755\n"


def test_a_dotted_line_adds_no_decimal_point_to_what_is_typed_on_it(read):
    assert read(raw_pdf(shown("Sum") + shown(". " * 30, x=100) + shown("64,916", x=122))).text.split() == [
        "Sum",
        "64,916",
    ]


def test_a_raised_ordinal_ending_joins_its_number(read):
    assert read(raw_pdf(shown("the 10") + b"BT /F 7 Tf 90.6 786 Td (th) Tj ET")).text == "the 10th\n"


def test_vertical_writing_is_read_downwards_from_the_right(read):
    content = glyphs("CRATE19", x=466) + glyphs("ORDER64", x=442)
    data = numbered_glyphs(content, b"Identity-V", [b"<0003> <005d> <0020>"])
    assert read(data).text.split() == ["CRATE19", "ORDER64"]


@pytest.mark.parametrize("name", [b"fccb", b"0644062e"], ids=["presentation form", "two letters"])
def test_the_letters_of_an_arabic_ligature_keep_their_order(read, name):
    data = remapped(shown("cWa"), b"<61> <61> <0627>", b"<57> <57> [<%s>]" % name, b"<63> <63> <0637>")
    assert read(data).text == "الخط\n"
