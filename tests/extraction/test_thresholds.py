"""Python defines the rules and their thresholds. The C library must give the same results, whatever the thresholds."""

import random
import re
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pypdfium2_raw as pdfium
import pytest
from hypothesis import given

from docmill.extraction import compiled, thresholds
from docmill.extraction.formats.pdf import code_points, glyphs, suspects
from docmill.extraction.formats.pdf.batch_calls import (
    ALPHA,
    BLENDED,
    BOUNDS,
    CLIP,
    CLIP_SEGMENTS,
    CLIP_SHARE,
    COLOR,
    LAYERED,
    MODE,
    SEGMENTS,
    STROKE_WIDTH,
    TYPE,
)
from docmill.extraction.formats.pdf.document import open_pdf
from docmill.extraction.formats.pdf.fast_path import simple_page_words
from docmill.extraction.formats.pdf.page_objects import PageObjects
from docmill.extraction.formats.pdf.text_layer import read_words
from docmill.extraction.layout import analyze, columns, lay_out
from tests.extraction.layout.test_analysis import arguments
from tests.extraction.layout.test_text import pages
from tests.support import SHARED
from tests.support.files import raw_pdf, shown, stream

TEXT = pdfium.FPDF_PAGEOBJ_TEXT
PATH = pdfium.FPDF_PAGEOBJ_PATH
IMAGE = pdfium.FPDF_PAGEOBJ_IMAGE
SHADING = pdfium.FPDF_PAGEOBJ_SHADING
FOLDER = Path(thresholds.__file__).parent
WORD_RULES = "formats/pdf/fast_path.c"
LAYOUT_RULES = "layout/analysis.c"
VISIBILITY_RULES = "formats/pdf/suspects.c"


def code_of(path):
    """Return C source without its comments and its character literals."""
    return re.sub(r"/\*.*?\*/|'\\?.'", "", (FOLDER / path).read_text(), flags=re.DOTALL)


def names_used_in(path):
    return sorted({name.upper() for name in re.findall(r"\bt->(\w+)", code_of(path))})


def without_library():
    assert compiled.library, "The C library is not built. Install a C compiler, and then docmill again."
    return patch.object(compiled, "library", None)


def as_lists(arrays):
    return [np.asarray(array).tolist() for array in arrays]


@pytest.mark.parametrize("path", sorted(FOLDER.rglob("*.[ch]")), ids=lambda path: path.name)
def test_the_c_source_has_no_number_of_its_own(path):
    code = re.sub(r"/ 2\b(?!\.)", "", code_of(path))  # Halving finds a center.
    assert set(re.findall(r"(?<!\w)\.?\d[\w.]*", code)) <= {"0", "1"}


def test_the_struct_has_pythons_thresholds_in_the_same_order():
    fields = re.search(r"struct \{(.*)\} Thresholds;", code_of("thresholds.h"), re.DOTALL)[1]
    declarations = [re.findall(r"\w+", declaration) for declaration in fields.split(";")[:-1]]
    assert {kind for kind, *_ in declarations} == {"double"}
    assert [name.upper() for _, *names in declarations for name in names] == thresholds.names
    used = {name for path in (WORD_RULES, LAYOUT_RULES, VISIBILITY_RULES) for name in names_used_in(path)}
    assert used == set(thresholds.names)


@pytest.mark.parametrize(
    ("path", "first", "module"),
    [(WORD_RULES, "ORDINARY", code_points), (WORD_RULES, "NO_SPACE", glyphs), (LAYOUT_RULES, "LEFT", columns)],
)
def test_the_c_enums_have_pythons_values(path, first, module):
    names = re.search(rf"enum \{{ ({first},[^}}]*) \}}", code_of(path))[1].removesuffix(", ALIGNMENTS").split(", ")
    assert [getattr(module, name) for name in names] == list(range(len(names)))


@given(pages)
def test_c_and_numpy_give_the_same_arrays(words):
    with without_library():
        in_numpy = analyze(*arguments(words))
    assert as_lists(analyze(*arguments(words))) == as_lists(in_numpy)


def random_layout(generator):
    """Make lines of words whose gaps, pitches and baselines lie on both sides of every threshold."""
    words = []
    y = 0
    for _ in range(12):
        y += generator.choice([2, 4, 6, 12, 25, 60]) * generator.uniform(0.7, 1.3)
        x = generator.choice([0, 0, 1, 40, 100] * 20 + [9000])
        pitch = generator.uniform(0.3, 1)
        gap = generator.choice([pitch, generator.uniform(0.2, 2), 8])
        size = generator.choice([4, 10, 10, 10, 20])
        for _ in range(generator.randint(1, 6)):
            text = generator.choice(["a", "of", "words", "Total", "12", "4711", "internationalization"])
            bottom = y + generator.choice([0, 0, generator.uniform(-3, 3)])
            words.append((text, x, bottom - size, x + len(text) * pitch * size, bottom))
            x = words[-1][3] + (gap + generator.choice([0, generator.uniform(-0.1, 0.1)])) * size
    return arguments(words)


def random_content(generator):
    """Draw a few glyphs, each near the last. The page is short, so that C seldom gives up on it."""
    content = b""
    x = 100
    y = 400
    scale = generator.choice([1] * 12 + [0.1, 8, 700])
    stretch = generator.choice([1] * 12 + [0.05, 0.1, 3])
    for _ in range(generator.randint(2, 4)):
        text = generator.choice([b"1", b"1", b"1", b"l", b"l", b"f", b"f ", b"1 ", b"111"])
        size = scale * generator.choice([10, 10, 10, 8, 6])
        content += b"BT /F %f Tf %f 0 0 1 %f %f Tm (%s) Tj ET\n" % (size, stretch, x, y, text)
        width = size * stretch * sum(0.556 if letter == ord("1") else 0.25 for letter in text)
        x += generator.choice([width, width * generator.uniform(0, 1.5), width + size * generator.uniform(-0.6, 1.5)])
        y += generator.choice([0, 0, size * generator.uniform(-0.7, 0.7)])
    return content


def random_objects(generator):
    """Make two text objects among a few shapes, with properties on both sides of every threshold."""
    kinds = [TEXT, TEXT, *generator.choices([PATH, PATH, PATH, IMAGE, SHADING], k=generator.randint(0, 2))]
    generator.shuffle(kinds)
    kinds.sort(key=lambda kind: kind == TEXT and generator.random() < 0.8)  # Most shapes are backgrounds.
    rows = np.zeros((len(kinds), CLIP.stop), np.float32)
    for row, kind in zip(rows, kinds, strict=True):
        row[TYPE] = kind
        row[COLOR] = generator.choice([0, 0, 0, 15, 30, 150, 225, 240, 255])
        row[ALPHA] = generator.choice([255] * 10 + [-1, 30, 50])
        row[CLIP] = (-np.inf, -np.inf, np.inf, np.inf)
        row[CLIP_SHARE] = 1
        if kind == TEXT:
            left = generator.choice([0, 0, 900])
            size = generator.choice([10, 10, 2])
            row[BOUNDS] = (left, 0, left + 50, size)
            row[MODE] = generator.choice([0] * 30 + [pdfium.FPDF_TEXTRENDERMODE_INVISIBLE])
            row[LAYERED] = generator.random() < 0.03
            row[BLENDED] = generator.random() < 0.02
            if generator.random() < 0.2:
                row[CLIP_SHARE] = generator.choice([1, 1, 0.5])
                row[CLIP_SEGMENTS] = generator.choice([5, 5, 10, 15, 30])
                row[CLIP] = row[BOUNDS] + [generator.choice([0, 0, 2, 5]) * side for side in (1, 1, -1, -1)]
        else:
            bottom = generator.choice([-5, -5, 0, 5, 8])
            row[BOUNDS] = (-5, bottom, generator.choice([30, 1000]), bottom + generator.choice([1.5, 3, 30, 30]))
            row[MODE] = generator.choice([0, 1, 1, 1]) if kind == PATH else 0
            row[STROKE_WIDTH] = generator.choice([0, 0, 0.3, 3, 8]) if kind == PATH else 0
            row[SEGMENTS] = generator.choice([5, 5, 5, 500])
    return PageObjects(np.zeros(len(kinds), np.uintp), rows.T.copy(), [])


def compare_visibility(pages):
    """Check that C and NumPy agree on whether there are suspects, and return what each of them gave."""
    page_box = (0, 0, 1000, 1000)
    in_c = [suspects._is_plainly_visible_in_c(objects, page_box) for objects in pages]
    with without_library():
        in_numpy = [suspects.find_suspects(objects, page_box) is None for objects in pages]
    assert in_c == in_numpy
    return in_c, in_numpy


@pytest.fixture(scope="module")
def page_objects():
    generator = random.Random(1)
    return [random_objects(generator) for _ in range(600)]


@pytest.fixture(scope="module")
def usual_visibility(page_objects):
    return compare_visibility(page_objects)


@pytest.fixture(scope="module")
def layouts():
    generator = random.Random(1)
    return [random_layout(generator) for _ in range(40)]


@pytest.fixture(scope="module")
def pdf_pages():
    generator = random.Random(1)
    contents = [random_content(generator) for _ in range(400)]
    contents += [b"3 Tc " + shown(text) for text in ("ABC", "INVOICE COPY")]
    contents.append(b"BT /F 10 Tf 100 400 Td [(AB) -180 (O) -180 (H) -180 (C)] TJ ET")
    contents.append(shown("a 1~2"))
    tilde_as_space = stream(b"begincmap 1 beginbfchar <7e> <0020> endbfchar endcmap")
    with ExitStack() as stack:
        pdf = stack.enter_context(open_pdf(raw_pdf(*contents, font=b"/ToUnicode 4 0 R", objects=[tilde_as_space])))
        yield [stack.enter_context(pdf.page(index)) for index in range(pdf.page_count)]


def compare_layouts(layouts):
    """Check that C and NumPy agree, and return what each of them gave."""
    in_c = [(as_lists(analyze(*words)), lay_out(*words)) for words in layouts]
    with without_library():
        in_numpy = [(as_lists(analyze(*words)), lay_out(*words)) for words in layouts]
    assert in_c == in_numpy
    return in_c, in_numpy


def compare_words(pages):
    """Check that C and NumPy agree on the pages that C accepts, and return what each of them gave."""
    in_c = [[as_lists(words)] if (words := simple_page_words(page)) else None for page in pages]
    with without_library():
        in_numpy = [[as_lists(group) for group in read_words(page, [])] for page in pages]
    assert [fast or slow for fast, slow in zip(in_c, in_numpy, strict=True)] == in_numpy
    return in_c, in_numpy


@pytest.fixture(scope="module")
def usual_layouts(layouts):
    return compare_layouts(layouts)


@pytest.fixture(scope="module")
def usual_words(pdf_pages):
    in_c, in_numpy = compare_words(pdf_pages)
    assert in_c.count(None) < len(in_c) / 2
    return in_c, in_numpy


@contextmanager
def changed(name, value):
    try:
        with patch.object(thresholds, name, value):
            thresholds.struct_pointer.cache_clear()
            yield
    finally:
        thresholds.struct_pointer.cache_clear()


def check_that_both_sides_follow(name, compare, inputs, usual):
    """Change the threshold more and more, until C and NumPy have both noticed. They must agree at every step."""
    value = getattr(thresholds, name)
    unnoticed = {"C", "NumPy"}
    for other in (2 * value, type(value)(value / 2), type(value)(value / 20), 100):
        with changed(name, other):
            results = compare(inputs)
        unnoticed -= {side for side, new, old in zip(("C", "NumPy"), results, usual, strict=True) if new != old}
        if not unnoticed:
            return
    pytest.fail(f"Changing {name} makes no difference to {sorted(unnoticed)}.")


@pytest.mark.parametrize("name", names_used_in(LAYOUT_RULES))
def test_both_sides_follow_a_layout_threshold(name, layouts, usual_layouts):
    check_that_both_sides_follow(name, compare_layouts, layouts, usual_layouts)


@pytest.mark.parametrize("name", names_used_in(WORD_RULES))
def test_both_sides_follow_a_word_threshold(name, pdf_pages, usual_words):
    check_that_both_sides_follow(name, compare_words, pdf_pages, usual_words)


@pytest.mark.parametrize("name", names_used_in(VISIBILITY_RULES))
def test_both_sides_follow_a_visibility_threshold(name, page_objects, usual_visibility):
    check_that_both_sides_follow(name, compare_visibility, page_objects, usual_visibility)


@pytest.mark.corpus
def test_c_and_numpy_agree_on_the_corpus():
    compared = 0
    for file in sorted((SHARED / "corpus" / "pdf").rglob("*.pdf")):
        with open_pdf(file.read_bytes()) as pdf:
            for index in range(pdf.page_count):
                with pdf.page(index) as page:
                    compare_words([page])
                    has_no_suspects = suspects.find_suspects(page.objects, page.box) is None
                    with without_library():
                        assert (suspects.find_suspects(page.objects, page.box) is None) == has_no_suspects
                    compare_layouts([(group.texts, group.boxes) for group in read_words(page, [])])
                    compared += 1
    assert compared > 90
