"""Writes the words from OCR as a page's invisible text."""

import itertools
from collections.abc import Sequence

import pikepdf
from pikepdf import Matrix, Name

from docmill.extraction.layout.direction import logical_order
from docmill.extraction.searchable.font import GLYPH_WIDTH, GlyphlessFont, compressed_stream
from docmill.extraction.searchable.placement import Placement, place_words
from docmill.extraction.words import Word

INVISIBLE = 3  # This is a text rendering mode.


def add_invisible_text(
    pdf: pikepdf.Pdf, page: pikepdf.Page, words: Sequence[Word], to_page: Matrix, font: GlyphlessFont
) -> None:
    """`to_page` maps the words' corners to the page's own coordinates."""
    font_name = _add_font(page, font)
    shown = [_show(word, font, font_name) for word in place_words(words, to_page)]
    content = "\n".join(["q", "BT", f"{INVISIBLE} Tr", *shown, "ET", "Q", ""])
    # The page's own content may leave a matrix or a clipping path in force, so the text goes before it.
    page.contents_add(compressed_stream(pdf, content.encode()), prepend=True)


def _add_font(page: pikepdf.Page, font: GlyphlessFont) -> Name:
    """Pages may share their resources, so the font may be there already."""
    fonts = page.resources.get(Name.Font, pikepdf.Dictionary())
    names = (Name(f"/Ocr{number}") for number in itertools.count())
    name = next(name for name in names if name not in fonts or fonts[name].objgen == font.dictionary.objgen)
    return page.add_resource(font.dictionary, Name.Font, name)


def _show(word: Placement, font: GlyphlessFont, font_name: Name) -> str:
    """Return the operators that draw a word, stretched to its width, and a space after it."""
    stretch_percent = 100 * word.width / (len(word.text) * GLYPH_WIDTH * word.size)
    cos = round(word.direction.real)
    sin = round(word.direction.imag)
    matrix = f"{cos} {sin} {-sin} {cos} {word.origin.real:.2f} {word.origin.imag:.2f}"
    # PDF has right-to-left text in the order in which it is drawn. Reordering is its own inverse.
    drawn = "".join(word.text[index] for index in logical_order(list(word.text), within_word=True))
    return f"{font_name} {word.size:.2f} Tf {stretch_percent:.2f} Tz {matrix} Tm {font.encode(drawn + ' ')} Tj"
