"""Gives the rules that find a page's structure what a PDF knows besides its words: its lines and its bold fonts."""

import ctypes
import re
from collections.abc import Sequence

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.blocks import Block
from docmill.extraction.formats.pdf.document import PdfPage
from docmill.extraction.formats.pdf.graphics import read_graphics
from docmill.extraction.formats.pdf.oriented_words import OrientedWords
from docmill.extraction.layout.text_lines import PageText
from docmill.extraction.page_structure import Scan, find_blocks, scan_blocks
from docmill.extraction.words import Word

_MAX_FONT_NAME_BYTES = 128  # The PDF standard's limit for a name.
# PDFium's font weight is a guess from the width of the stems, which many files get wrong. The name is more reliable.
_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|cmbx|-bd|-medi\b", re.IGNORECASE)


def group_blocks(
    page: PdfPage, group: OrientedWords, words: Sequence[Word] | None, scan: Scan | None
) -> tuple[Block, ...]:
    """Return the blocks of the words that run in one direction. With `words`, the blocks hold those."""
    if scan and words and 2 * np.count_nonzero(group.characters < 0) > len(words):
        return scan_blocks(group.texts, group.boxes, words, scan)
    source_boxes = np.array([word[1:5] for word in words]).T if words else page.shown(group.page_boxes())
    text = PageText(group.texts, group.boxes, source_boxes, words)
    graphics = read_graphics(page.objects, group.angle)
    name = ctypes.create_string_buffer(_MAX_FONT_NAME_BYTES)

    def is_bold(word: int) -> bool:
        length = pdfium.FPDFText_GetFontInfo(page.text, group.characters.item(word), name, len(name), None)
        return 0 < length <= len(name) and _BOLD_FONT.search(name.value) is not None

    return find_blocks(text, graphics, is_bold if group.characters.min() >= 0 else None)
