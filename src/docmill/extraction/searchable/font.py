"""The font of the invisible text. It has one glyph for all characters, so it serves every script."""

import zlib
from importlib.resources import files

from pikepdf import Dictionary, Name, Pdf, Stream

# These are in font sizes. As in a real font, a line is taller than its size, by which readers judge the gaps in a text.
GLYPH_WIDTH = 0.5
ASCENT = 0.96
DESCENT = 0.24

_GLYPH_SPACE_UNITS = 1000
_FIXED_PITCH_AND_SYMBOLIC = 5
_MAX_CMAP_BLOCK = 100  # PDF allows this many mappings between `beginbfchar` and `endbfchar`.
_CMAP = """/CIDInit /ProcSet findresource begin
12 dict begin
begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def
/CMapType 2 def
1 begincodespacerange
<0000> <FFFF>
endcodespacerange
{mappings}endcmap
CMapName currentdict /CMap defineresource pop
end
end
"""


class GlyphlessFont:
    """Gives each character a code when it is first used. `dictionary` is empty until `finish` is called."""

    def __init__(self, pdf: Pdf) -> None:
        self._pdf = pdf
        self._codes: dict[str, int] = {}
        self.dictionary = pdf.make_indirect(Dictionary(Type=Name.Font, Subtype=Name.Type0))

    def encode(self, text: str) -> str:
        """Return the text as a string for a content stream."""
        codes = (self._codes.setdefault(character, len(self._codes) + 1) for character in text)
        return f"<{''.join(f'{code:04X}' for code in codes)}>"

    def finish(self) -> None:
        """Embed the font, with a map from its codes back to Unicode."""
        program = files(__package__).joinpath("glyphless.ttf").read_bytes()
        font_file = compressed_stream(self._pdf, program)
        font_file.Length1 = len(program)
        width = round(GLYPH_WIDTH * _GLYPH_SPACE_UNITS)
        descent = -round(DESCENT * _GLYPH_SPACE_UNITS)
        ascent = round(ASCENT * _GLYPH_SPACE_UNITS)
        descriptor = Dictionary(
            Type=Name.FontDescriptor,
            FontName=Name.GlyphLessFont,
            Flags=_FIXED_PITCH_AND_SYMBOLIC,
            FontBBox=[0, descent, width, ascent],
            ItalicAngle=0,
            Ascent=ascent,
            Descent=descent,
            CapHeight=ascent,
            StemV=0,
            FontFile2=font_file,
        )
        descendant = Dictionary(
            Type=Name.Font,
            Subtype=Name.CIDFontType2,
            BaseFont=Name.GlyphLessFont,
            CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
            FontDescriptor=self._pdf.make_indirect(descriptor),
            DW=width,
            CIDToGIDMap=compressed_stream(self._pdf, b"\0\0" + b"\0\1" * len(self._codes)),
        )
        self.dictionary.BaseFont = Name.GlyphLessFont
        self.dictionary.Encoding = Name("/Identity-H")
        self.dictionary.DescendantFonts = [self._pdf.make_indirect(descendant)]
        self.dictionary.ToUnicode = compressed_stream(self._pdf, self._unicode_map().encode())

    def _unicode_map(self) -> str:
        lines = [f"<{code:04X}> <{character.encode('utf-16-be').hex()}>\n" for character, code in self._codes.items()]
        blocks = [lines[start : start + _MAX_CMAP_BLOCK] for start in range(0, len(lines), _MAX_CMAP_BLOCK)]
        mappings = "".join(f"{len(block)} beginbfchar\n{''.join(block)}endbfchar\n" for block in blocks)
        return _CMAP.format(mappings=mappings)


def compressed_stream(pdf: Pdf, data: bytes) -> Stream:
    """Saving compresses nothing, so that the source's streams stay as they are. New streams are compressed here."""
    return Stream(pdf, zlib.compress(data), Filter=Name.FlateDecode)
