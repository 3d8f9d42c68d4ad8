"""Rich Text Format, with its tables, headers, footers, notes and text boxes, and the HTML that Outlook wraps in it."""

import codecs
import re
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from typing import IO

from docmill.extraction.blocks import Block
from docmill.extraction.formats.html import read_html
from docmill.extraction.formats.list_labels import BULLET
from docmill.extraction.formats.story import Story, assemble
from docmill.extraction.formats.structured import (
    IMAGES,
    OBJECTS,
    STRUCK_TEXT,
    TRACKED_CHANGES,
    UNKNOWN_CHARACTERS,
    Content,
    StructuredFormat,
    damaged,
)
from docmill.extraction.formats.superscript import mark_superscript
from docmill.settings.extraction import Options

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]+)(?P<number>-?[0-9]{1,10})? ?"
    rb"|(?P<text>(?:[^\\{}]++|\\'[0-9a-fA-F]{2}|\\[\\{}])++)"
    rb"|(?P<brace>[{}])"
    rb"|\\(?P<symbol>.)",
    re.DOTALL,
)
_GROUP_TOKEN = re.compile(rb"[{}]|\\(?:bin([0-9]{1,10}) ?|[\\{}])")
_ESCAPE = re.compile(rb"\\'(..)|\\(.)|[\r\n]")
_FONT = re.compile(rb"\\f([0-9]{1,10})[^;{}]{0,100}?\\fcharset([0-9]{1,3})")
_HEADING_STYLE = re.compile(rb"\\s([0-9]{1,10})[^;{}]{0,1000}?[hH]eading ([1-9]);")
_MAX_DEPTH = 1000  # Word nests its groups about twenty deep.
_BODY_TEXT_OUTLINE_LEVEL = 9

_CHARACTERS = {
    b"tab": "\t", b"line": "\n", b"emdash": "—", b"endash": "–", b"emspace": " ", b"enspace": " ", b"qmspace": " ",
    b"bullet": "•", b"lquote": "‘", b"rquote": "’", b"ldblquote": "“", b"rdblquote": "”", b"nestcell": "\t",
    b"~": "\xa0", b"_": "-",
}  # fmt: skip
_CODE_PAGES = {
    0: 1252, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255,
    178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 254: 437, 255: 850,
}  # fmt: skip
_DOCUMENT_ENCODINGS = {b"mac": "mac_roman", b"pc": "cp437", b"pca": "cp850"}
_MAC_CHARSET = 77
_PARAGRAPH_ENDS = frozenset([b"par", b"sect", b"page", b"\n", b"\r"])
# A shape's `shprslt` and an image's `nonshppict` repeat them for old readers.
_SKIPPED_GROUPS = frozenset(
    b"colortbl info fldinst listtable listoverridetable revtbl nonshppict shprslt nonesttables xe tc sp pn "
    b"ftnsep ftnsepc aftnsep aftnsepc template".split()
)
_HEADERS = frozenset([b"header", b"headerl", b"headerr", b"headerf"])
_FOOTERS = frozenset([b"footer", b"footerl", b"footerr", b"footerf"])
_STORIES = _HEADERS | _FOOTERS | {b"footnote", b"annotation", b"shptxt", b"dptxbxtext", b"listtext", b"pntext"}
_KNOWN_OPTIONAL_GROUPS = _STORIES | {b"shpinst", b"shppict", b"do", b"htmltag", b"nesttableprops", b"ud"}


class RtfFormat(StructuredFormat):
    """RTF files, which are often named as Word files."""

    name = "RTF"
    engine = "rtf"

    def read(self, file: IO[bytes], options: Options) -> Iterator[Content]:
        yield read_rtf(file.read(), options)


def read_rtf(data: bytes, options: Options) -> Content:
    """Read a document, or the body of a mail. Raise ExtractionError if it is cut off."""
    return _Parser(data, options).parse()


@dataclass(slots=True)
class _State:
    """What a group inherits from the one around it, and may change until it ends."""

    story: Story
    story_kind: bytes = b""
    encoding: str | None = None
    fallback_length: int = 1
    is_hidden: bool = False
    is_deleted: bool = False
    is_raised: bool = False
    is_struck: bool = False
    is_rtf_only: bool = False
    is_in_table: bool = False
    heading: int = 0
    list_level: int = 1


class _Parser:
    """Reads the control words that bear on the text, and passes over the others."""

    def __init__(self, data: bytes, options: Options) -> None:
        self._data = data
        self._position = data.find(b"{")
        self._options = options
        self._content = Content(options)
        self._body = Story()
        self._state = _State(self._body)
        self._outer_states: list[_State] = []
        self._encoding = "cp1252"
        self._default_font = 0
        self._font_charsets: dict[int, int] = {}
        self._heading_styles: dict[int, int] = {}
        self._headers: list[list[Block]] = []
        self._footers: list[list[Block]] = []
        self._notes: list[Block] = []
        self._note_count = 0
        self._edges = [0]
        self._html: list[str] | None = None
        self._is_optional_group = False
        self._bytes_to_skip = 0
        self._high_surrogate = ""

    def parse(self) -> Content:
        last_paragraph = self._data.rfind(b"\\par")
        while token := _TOKEN.match(self._data, self._position):
            self._position = token.end()
            word, number, text, brace, symbol = token.groups()
            if text:
                self._read_text(text)
            elif not brace:
                self._read_control(word or symbol, int(number) if number else None)
            elif brace == b"{":
                self._open_group()
            else:
                self._close_group()
            # Some programs close the document's group too early, and go on with its text.
            if not self._outer_states and self._position > last_paragraph:
                break
        if self._outer_states or self._position <= 0:
            raise damaged("RTF")
        if self._html is not None:
            return read_html("".join(self._html), self._options)
        self._content.blocks = assemble(self._headers, self._body.finish(), self._notes, self._footers)
        return self._content

    def _open_group(self) -> None:
        if len(self._outer_states) > _MAX_DEPTH:
            raise damaged("RTF")
        self._outer_states.append(self._state)
        self._state = copy(self._state)
        self._bytes_to_skip = 0

    def _close_group(self) -> None:
        if not self._outer_states:
            return
        inner = self._state
        self._state = self._outer_states.pop()
        self._bytes_to_skip = 0
        if inner.story is self._state.story:
            return
        blocks = inner.story.finish()
        if inner.story_kind in _HEADERS:
            self._headers.append(blocks)
        elif inner.story_kind in _FOOTERS:
            self._footers.append(blocks)
        elif inner.story_kind in (b"footnote", b"annotation"):
            self._notes += blocks
        elif inner.story_kind in (b"listtext", b"pntext"):
            label = " ".join(word.text for block in blocks for word in block.words)
            self._state.story.marker = label if re.search(r"[0-9]|\w[.)]", label) else BULLET
        else:
            self._state.story.anchor(blocks)

    def _skip_group(self) -> bytes:
        """Pass over the rest of the open group, and return that."""
        start = self._position
        depth = 1
        while depth:
            token = _GROUP_TOKEN.search(self._data, self._position)
            if token is None:
                raise damaged("RTF")
            self._position = token.end() + int(token[1] or 0)
            depth += (token[0] == b"{") - (token[0] == b"}")
        self._close_group()
        return self._data[start : self._position]

    def _read_text(self, escaped: bytes) -> None:
        data = _ESCAPE.sub(lambda match: bytes([int(match[1], 16)]) if match[1] else match[2] or b"", escaped)
        skipped = min(self._bytes_to_skip, len(data))
        self._bytes_to_skip -= skipped
        if data := data[skipped:]:
            text = data.decode(self._state.encoding or self._encoding, errors="replace")
            self._content.warn(UNKNOWN_CHARACTERS, "\ufffd" in text)
            self._write(text)

    def _write(self, text: str) -> None:
        state = self._state
        if self._html is not None:
            self._html.append("" if state.is_rtf_only else text)
        elif not state.is_deleted and (not state.is_hidden or (text.strip() and self._content.keeps_hidden("text"))):
            self._content.warn(STRUCK_TEXT, state.is_struck)
            state.story.write(mark_superscript(text) if state.is_raised else text)

    def _read_control(self, word: bytes, number: int | None) -> None:
        is_optional_group = self._is_optional_group
        self._is_optional_group = word == b"*"
        if word in _SKIPPED_GROUPS or (is_optional_group and word not in _KNOWN_OPTIONAL_GROUPS):
            self._skip_group()
        elif word in _CHARACTERS:
            self._write(_CHARACTERS[word])
        elif word in _PARAGRAPH_ENDS:
            self._end_paragraph()
        elif word in _STORIES:
            self._open_story(word)
        elif handler := _HANDLERS.get(word):
            handler(self, word, number)

    def _open_story(self, kind: bytes) -> None:
        self._state.story = Story()
        self._state.story_kind = kind
        self._state.is_in_table = False
        self._state.heading = 0
        if kind == b"annotation":
            self._state.is_hidden = False
            self._write("Comment: ")

    def _end_paragraph(self, *, ends_cell: bool = False) -> None:
        state = self._state
        if self._html is not None:
            self._write("\n")
            return
        is_in_table = state.is_in_table or ends_cell
        state.story.end_paragraph(is_in_table=is_in_table, heading=state.heading, level=state.list_level)

    def _read_character_control(self, word: bytes, number: int | None) -> None:
        state = self._state
        match word:
            case b"f":
                state.encoding = self._font_encoding(number or 0)
            case b"plain":
                state.encoding = self._font_encoding(self._default_font)
                state.is_hidden = False
                state.is_deleted = False
                state.is_raised = False
                state.is_struck = False
            case b"super" | b"up" | b"sub" | b"nosupersub":
                state.is_raised = word in (b"super", b"up") and number != 0
            case b"strike" | b"striked":
                state.is_struck = number != 0
            case b"v":
                state.is_hidden = number != 0
            case b"deleted":
                state.is_deleted = number != 0
                self._content.warn(TRACKED_CHANGES, state.is_deleted)
            case b"revised":
                self._content.warn(TRACKED_CHANGES, number != 0)
            case b"htmlrtf":
                state.is_rtf_only = number != 0
            case b"htmltag":
                state.is_rtf_only = False
                state.encoding = None
            case b"uc":
                state.fallback_length = max(0, number or 0)
            case b"u":
                self._write_code_unit(chr((number or 0) % 0x10000))
                self._bytes_to_skip = state.fallback_length
            case b"chftn":
                self._note_count += state.story_kind != b"footnote"
                self._write(f"[{self._note_count}]")

    def _write_code_unit(self, unit: str) -> None:
        """A character beyond U+FFFF is written as two halves."""
        if "\ud800" <= unit < "\udc00":
            self._high_surrogate = unit
            return
        units = self._high_surrogate + unit
        self._high_surrogate = ""
        self._write(units.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))

    def _read_paragraph_control(self, word: bytes, number: int | None) -> None:
        state = self._state
        match word:
            case b"pard":
                state.is_in_table = False
                state.heading = 0
                state.list_level = 1
            case b"s":
                state.heading = self._heading_styles.get(number or 0, 0)
            case b"outlinelevel":
                state.heading = 0 if number == _BODY_TEXT_OUTLINE_LEVEL else (number or 0) + 1
            case b"ilvl":
                state.list_level = (number or 0) + 1
            case b"intbl":
                state.is_in_table = True
            case b"trowd":
                self._edges = [0]
            case b"trleft":
                self._edges[0] = number or 0
            case b"cellx":
                self._edges.append(number or 0)
            case b"cell":
                self._end_paragraph(ends_cell=True)
                state.story.end_cell()
            case b"row":
                state.story.end_row(tuple(self._edges))
            case b"nesttableprops":
                self._skip_group()
                self._end_paragraph()

    def _read_document_control(self, word: bytes, number: int | None) -> None:
        match word:
            case b"ansicpg":
                self._encoding = _known_encoding(number or 0) or self._encoding
            case b"mac" | b"pc" | b"pca":
                self._encoding = _DOCUMENT_ENCODINGS[word]
            case b"deff":
                self._default_font = number or 0
            case b"fromhtml":
                self._html = []
            case b"fonttbl":
                self._font_charsets = {int(font): int(charset) for font, charset in _FONT.findall(self._skip_group())}
                if self._font_charsets.get(self._default_font):
                    self._state.encoding = self._font_encoding(self._default_font)
            case b"stylesheet":
                styles = _HEADING_STYLE.findall(self._skip_group())
                self._heading_styles = {int(style): int(level) for style, level in styles}
            case b"pict" | b"object":
                self._content.warn(IMAGES if word == b"pict" else OBJECTS)
                self._skip_group()
            case b"upr":  # Its first group repeats the second one without Unicode.
                self._open_group()
                self._position = self._data.find(b"{", self._position) + 1 or len(self._data)
                self._skip_group()
            case b"bin":
                self._position += max(0, number or 0)

    def _font_encoding(self, font: int) -> str | None:
        """None stands for the document's own encoding."""
        charset = self._font_charsets.get(font, -1)
        if charset == _MAC_CHARSET:
            return "mac_roman"
        return _known_encoding(_CODE_PAGES[charset]) if charset in _CODE_PAGES else None


def _known_encoding(code_page: int) -> str | None:
    try:
        return codecs.lookup("mac_roman" if code_page == 10000 else f"cp{code_page}").name
    except LookupError:
        return None


_HANDLERS = {
    word: handler
    for handler, words in [
        (_Parser._read_character_control, b"f plain v deleted revised htmlrtf htmltag uc u chftn"),
        (_Parser._read_character_control, b"super up sub nosupersub strike striked"),
        (_Parser._read_paragraph_control, b"pard s outlinelevel ilvl intbl trowd trleft cellx cell row nesttableprops"),
        (_Parser._read_document_control, b"ansicpg mac pc pca deff fromhtml fonttbl stylesheet pict object upr bin"),
    ]
    for word in words.split()
}
