"""The thresholds of the rules that both Python and C apply. The C code has no numbers of its own.

C receives these as the struct in thresholds.h, which lists the same names in the same order. Some values are odd on
purpose (0.53 for about a half), because real pages have gaps of exactly a half, which rounding would send either way.
"""

import ctypes
from functools import cache

# Text that may be hidden (formats/pdf/suspects.py). A text object's thickness is the shorter side of its box.
MIN_OVERLAP = 0.35  # In thicknesses. A shape that reaches less far into the text, such as a rule, hides no letter.
MAX_CLIPPED = 0.35  # In thicknesses. A clip that cuts off less, such as the descenders, hides no letter.
MIN_SHAPE_SIDE = 1 / 300  # In widths of the text on the page. A thinner shape is a rule.
MIN_STROKE_WIDTH = 1 / 120  # In the same widths. A thinner line only strikes the text through.
MAX_TEXT_WIDTH = 600  # In points. Letters are no larger on a poster than on A4.
MAX_LEVEL = 255  # It is white as a level of red, green and blue, and opaque as an alpha.
MIN_CONTRAST = 24  # In levels. Text that differs more from its background is plain to see.
MIN_ALPHA = 40  # More transparent text may be too faint to see.
RECTANGLE_SEGMENTS = 5
MAX_ROUNDED_SEGMENTS = 20  # A rectangle with round corners has no more, and nearly fills its box.
MIN_CLIP_SHARE = 0.8  # Of a clip's box. A triangle or a tilted rectangle lets less through.

# Glyphs into runs (formats/pdf/glyphs.py).
MAX_GLYPH_SIZE = 10  # In lengths of the page. A larger glyph comes from a broken matrix, and cannot be read.
MIN_INK_SIDE = 0.03  # In glyph heights. A "space" with a thicker shape is a letter that its font misnames.
OVERSTRIKE_OFFSET = 0.3  # In glyph sizes. Fake bold draws the same glyph again within this distance.
RUN_MAX_GAP = 0.06  # Of two glyphs' summed widths. Glyphs that are closer than this touch.
RUN_MAX_OVERLAP = 0.6  # Of a glyph's width. Kerning never moves the next glyph further back.
RUN_LEVEL_RISE = 0.2  # In glyph heights. A smaller step up or down is only a change of font.
RUN_MAX_RISE = 0.55  # In glyph heights. A superscript rises less than this, and another line more.
FOOTNOTE_SIZE = 0.85  # A footnote mark is smaller than this share of the glyph beside it.
SUPERSCRIPT_SIZE = 0.8  # A first glyph under this share of the last one's height does not set the run's baseline.
MIN_FONT_SIZE = 0.4  # In glyph sizes. A declared font size outside these two bounds is a Type 3 font's own scale.
MAX_FONT_SIZE = 12
MIN_DIVISOR = 1e-9  # It stands in for a length of zero in a division.

# Runs into words (formats/pdf/word_grouping.py). Lengths are in font sizes.
WORD_GAP = 0.115  # A wider gap separates two words. Kerning stays under it.
WORD_GAP_AT_GUESSED_SPACE = 0.09  # PDFium's guess that there is a space is weak evidence.
WORD_GAP_AT_DRAWN_SPACE = 0.02  # A space that the file draws counts, unless it has no width.
F_OVERHANG = 0.1  # The box of an f includes its overhang, which hides this much of a space after it.
OVERPRINT_OVERLAP = 0.21  # Runs that overlap by more may hold copies of the same glyphs. Kerning stays under it.
DUPLICATE_OFFSET = 0.15  # Fake bold and shadows draw the same run again within this distance.
DUPLICATE_OFFSET_IN_WIDTHS = 0.45  # It is also under half of the run's width, so that both letters of "ll" stay.
LETTER_SPACED_MAX_GLYPHS = 2  # Letter-spaced text comes as single glyphs, or as kerned pairs.
LETTER_SPACED_MAX_GAP = 1.1  # Even the capitals of a heading are not further apart.
LETTER_SPACED_MIN_GAPS = 2  # It takes two gaps to see that the spacing is even.
LETTER_SPACED_MAX_PAIRS = 0.25  # Kerning and ligatures join only this share of the letters. More pairs are short words.

# Words into lines (layout/lines.py). Lengths are in word heights.
DESCENT = 0.2  # The baseline lies this far above the bottom of a word's box, as in most fonts.
SAME_BASELINE = 0.17  # Baselines that differ by less are one, drawn or recognized imprecisely.
SAME_LINE = 0.52  # Baselines within about half of the taller word's height can be one line.
SAME_LINE_OF_SHORTER = 0.91  # They must also be within the shorter word's height, or a headline would join two lines.
LINE_MAX_SPREAD = 1.3  # Several joined baselines spread over at most this many times the distance allowed for two.
LINE_MAX_OVERLAP = 0.15  # Words that overlap sideways by more stand above each other, and are on two lines.

# Lines into spans (layout/spans.py). Lengths are in word heights, and a pitch is the mean width of a word's letters.
MAX_SPACE = 0.53  # A wider gap is no space in a proportional font, so it starts a new cell.
MAX_SPACE_IN_NUMBER = 0.41  # Between digits the limit is lower, so that two amounts do not become one.
MAX_SPACE_IN_PITCHES = 1.27  # A wide font has wide spaces too.
MAX_PITCH = 0.7  # A wider pitch says more about one wide letter than about the font.
MONOSPACE_TOLERANCE = 0.021  # A gap this close to the pitch is one space of a monospaced font.
MIN_MONOSPACE_PITCH = 0.47  # Monospaced fonts have a pitch of 0.5 to 0.7.
MAX_MONOSPACE_SPACE = 0.71
MAX_JUSTIFIED_SPACE = 1.6  # Justified prose stretches its spaces up to this width.
JUSTIFIED_TOLERANCE = 0.09  # It stretches all the spaces of a line alike, to within this difference.
JUSTIFIED_MIN_WORDS = 2  # This many lower-case words tell prose from the evenly spaced cells of a table.
JUSTIFIED_MIN_WORD_LENGTH = 2  # A single letter may be a unit or a mark in a table.

# Spans into columns, and blank lines (layout/columns.py). Lengths are in characters.
MAX_LINE_LENGTH = 1000  # The page is scaled to at most this width, however small its font.
ALIGNMENT_TOLERANCE = 0.23  # Edges that are closer than this are aligned.
MAX_CELL_LENGTH = 24  # A longer span is prose and keeps its left edge, because justified lines differ in length.
MIN_CELL_GAP = 2  # Users' patterns rely on two spaces between cells.
CROWDED_SCALE = 0.6  # After a column that was pushed right, distances shrink to this until columns are back in place.
COLUMN_ROUNDING = 0.503  # It rounds a position to the nearest character.
BLANK_LINE_HEIGHT = 1.83  # In line heights. Each such stretch of white space gives one blank line.
BLANK_LINE_ROUNDING = 0.38  # It puts the first blank line at a little over one line's height of white space.
MAX_BLANK_LINES = 2  # More would say nothing new.

names = [name for name in globals() if name.isupper()]


class _Struct(ctypes.Structure):
    """The `Thresholds` of thresholds.h."""

    _fields_ = [(name.lower(), ctypes.c_double) for name in names]


@cache
def struct_pointer() -> object:
    """Return the thresholds as an argument for a C function."""
    return ctypes.byref(_Struct(*(globals()[name] for name in names)))
