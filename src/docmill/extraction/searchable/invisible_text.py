"""Writes the words from OCR as a page's invisible text."""

import itertools
import math
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

import pikepdf
from pikepdf import Matrix, Name

from docmill.extraction.layout.direction import logical_order
from docmill.extraction.searchable.font import DESCENT, GLYPH_WIDTH, GlyphlessFont, compressed_stream
from docmill.extraction.words import Word

# Each is the direction of a line, and then the direction towards its top, where y grows downwards.
_QUARTER_TURNS = ((1, 0, 0, -1), (0, 1, 1, 0), (-1, 0, 0, 1), (0, -1, -1, 0))
_MIN_SIDE = 0.1  # In points. A word with no width or height would have no valid matrix.
_SAME_SIZE = 0.25  # Viewers begin a new paragraph where the size changes, and OCR's heights vary by this share.
# These are in font sizes.
_SAME_BASELINE = 0.15
_SAME_LINE = 0.5
_MIN_WORD_GAP = 0.2


class _Placement(NamedTuple):
    """Where a word is drawn. `start` and `baseline` are measured along the two directions of its quarter turn."""

    text: str
    quarter_turns: int
    start: float
    baseline: float
    width: float
    size: float


def add_invisible_text(
    pdf: pikepdf.Pdf, page: pikepdf.Page, words: Sequence[Word], to_page: Matrix, font: GlyphlessFont
) -> None:
    """`to_page` maps the words' corners to the page's own coordinates."""
    fonts = page.resources.get(Name.Font, pikepdf.Dictionary())
    names = (Name(f"/Ocr{number}") for number in itertools.count())
    name = next(name for name in names if name not in fonts or fonts[name].objgen == font.dictionary.objgen)
    page.add_resource(font.dictionary, Name.Font, name)
    operators = ["q", "BT", "3 Tr"]
    for word in _separate(list(_align([_place(word, to_page) for word in words]))):
        a, b, c, d = _QUARTER_TURNS[word.quarter_turns]
        x = a * word.start + c * word.baseline
        y = b * word.start + d * word.baseline
        stretch = 100 * word.width / (len(word.text) * GLYPH_WIDTH * word.size)
        # PDF has right-to-left text in the order in which it is drawn. Reordering is its own inverse.
        drawn = "".join(word.text[index] for index in logical_order(list(word.text), within_word=True))
        operators.append(
            f"{name} {word.size:.2f} Tf {stretch:.2f} Tz {a} {-b} {c} {-d} {x:.2f} {-y:.2f} Tm "
            f"{font.encode(drawn + ' ')} Tj"
        )
    operators += ["ET", "Q", ""]
    # The page's own content may leave a matrix or a clipping path in force, so the text goes before it.
    page.contents_add(compressed_stream(pdf, "\n".join(operators).encode()), prepend=True)


def _place(word: Word, to_page: Matrix) -> _Placement:
    """Centre the word on its print, at the nearest quarter turn. Poppler cuts a slanted word into pieces."""
    assert word._corners
    corners = [complex(*to_page.transform((x, y))).conjugate() for x, y in word._corners]
    top_left, top_right, _, bottom_left = corners
    along = top_right - top_left
    quarter_turns = round(math.atan2(along.imag, along.real) / (math.pi / 2)) % len(_QUARTER_TURNS)
    a, b, c, d = _QUARTER_TURNS[quarter_turns]
    centre = sum(corners) / len(corners)
    width = max(a * along.real + b * along.imag, _MIN_SIDE)
    size = max(abs(bottom_left - top_left), _MIN_SIDE)
    start = a * centre.real + b * centre.imag - width / 2
    baseline = c * centre.real + d * centre.imag - (0.5 - DESCENT) * size
    return _Placement(word.text, quarter_turns, start, baseline, width, size)


def _align(words: list[_Placement]) -> Iterator[_Placement]:
    """Give words one size, and neighbours one baseline, where they differ only by OCR's imprecision."""
    usual_size = median(word.size for word in words)
    previous = None
    for word in words:
        if abs(word.size - usual_size) < _SAME_SIZE * usual_size:
            word = word._replace(size=usual_size)
        if previous and _shares_baseline(previous, word, _SAME_BASELINE):
            word = word._replace(baseline=previous.baseline)
        yield word
        previous = word


def _separate(words: list[_Placement]) -> Iterator[_Placement]:
    """Shorten a word that touches the next one, by half at most. Readers would take the two for one word."""
    for word, following in itertools.pairwise(words):
        is_on_line = _shares_baseline(word, following, _SAME_LINE) and following.start > word.start
        room = following.start - word.start - _MIN_WORD_GAP * word.size if is_on_line else word.width
        yield word._replace(width=min(word.width, max(room, word.width / 2)))
    yield words[-1]


def _shares_baseline(one: _Placement, other: _Placement, tolerance: float) -> bool:
    return one.quarter_turns == other.quarter_turns and abs(one.baseline - other.baseline) < tolerance * other.size
