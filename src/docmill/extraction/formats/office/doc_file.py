"""The binary structures of a Word 97 to 2003 document. The names in comments are those of the specification, MS-DOC."""

import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.list_labels import BULLET, ListCounter, ListLevel, WordList
from docmill.extraction.formats.office.compound_file import CompoundFile
from docmill.extraction.formats.structured import locked

Properties = dict[int, bytes]
"""Each property's code (Sprm) with its operand."""

STYLE = 0x4600
CHARACTER_STYLE = 0x4A30
TABLE_DEFINITION = 0xD608

STORY_NAMES = ("body", "footnotes", "margins", "macros", "comments", "endnotes", "text boxes", "margin text boxes")

_FIRST_VERSION = 0xC0  # Word 97.
_ENCRYPTED_FLAG = 0x0100
_SECOND_TABLE_FLAG = 0x0200
_STORY_LENGTHS_OFFSET = 0x4C
_LOCATIONS_OFFSET = 0x9A
# These are places in the list of where each structure lies in the table stream (FibRgFcLcb97).
_STYLES = 1
_FOOTNOTE_REFERENCES = 2
_MARGIN_STORIES = 11
_CHARACTER_PAGES = 12
_PARAGRAPH_PAGES = 13
_PIECES = 33
_LISTS = 73
_LIST_INSTANCES = 74

_PAGE_BYTES = 512
_ONE_BYTE_TEXT_FLAG = 1 << 30
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, None, 3)  # The top three bits of a code choose one. None means a stated length.
_PROPERTIES_ELSEWHERE = (0x6646, 0x646B)
_NUMBER_STYLES = {1: "I", 2: "i", 3: "A", 4: "a", 22: "01"}
_BULLET_FORMAT = 23
_LIST_LEVEL_COUNT = 9


class Style(NamedTuple):
    """A style's properties, with those that it inherits."""

    paragraph: Properties
    character: Properties


class Run(NamedTuple):
    """Text with one set of character properties, and those of the paragraph that it is in."""

    position: int
    text: str
    character: Properties
    paragraph: Properties


class _Piece(NamedTuple):
    """A range of character positions, and where its text lies in the main stream."""

    start: int
    end: int
    offset: int
    character_bytes: int


class _Formatting(NamedTuple):
    """The properties of each range of the main stream. A range ends at the offset with the same index."""

    ends: list[int]
    properties: list[Properties]

    def at(self, offset: int, limit: int) -> tuple[Properties, int]:
        """Return the properties at an offset, and where they end, up to `limit`."""
        index = bisect_right(self.ends, offset)
        return (self.properties[index], min(self.ends[index], limit)) if index < len(self.ends) else ({}, limit)


class DocFile:
    """Gives a document's text in runs. Raises one of the compound file's errors where a structure is damaged."""

    def __init__(self, file: CompoundFile) -> None:
        self._main = file.read("WordDocument")
        version, flags = struct.unpack_from("<2xH6xH", self._main)
        if flags & _ENCRYPTED_FLAG:
            raise locked()
        if version < _FIRST_VERSION:
            raise ExtractionError("UNSUPPORTED_TYPE", "The file is from Word 95 or earlier. Save it as DOCX or PDF.")
        self._file = file
        self._data: bytes | None = None
        self._table = file.read("1Table" if flags & _SECOND_TABLE_FLAG else "0Table")
        self.is_fast_saved = False
        self._pieces = list(self._read_pieces())
        self._piece_ends = [piece.end for piece in self._pieces]
        self._characters = self._read_formatting(_CHARACTER_PAGES)
        self._paragraphs = self._read_formatting(_PARAGRAPH_PAGES)
        self.stories: dict[str, range] = {}
        start = 0
        for name, length in zip(STORY_NAMES, struct.unpack_from("<8I", self._main, _STORY_LENGTHS_OFFSET), strict=True):
            self.stories[name] = range(start, start + length)
            start += length

    def runs(self, positions: range) -> Iterator[Run]:
        for index in range(bisect_right(self._piece_ends, positions.start), len(self._pieces)):
            start, end, first_offset, width = self._pieces[index]
            if start >= positions.stop:
                return
            offset = first_offset + width * (max(start, positions.start) - start)
            piece_limit = first_offset + width * (min(end, positions.stop) - start)
            while offset < piece_limit:
                paragraph, limit = self._paragraphs.at(offset, piece_limit)
                character, limit = self._characters.at(offset, limit)
                text = self._main[offset:limit].decode("cp1252" if width == 1 else "utf-16-le", errors="replace")
                yield Run(start + (offset - first_offset) // width, text, character, paragraph)
                offset = limit

    def footnote_positions(self) -> set[int]:
        data = self._structure(_FOOTNOTE_REFERENCES)
        return set(_integers(data, len(data) // 6))

    def margin_stories(self) -> list[range]:
        """Six separators of notes, and then six headers and footers for each section."""
        data = self._structure(_MARGIN_STORIES)
        story = self.stories["margins"]
        starts = sorted(_integers(data, len(data) // 4)[:-1])
        return [story[start:end] for start, end in pairwise(starts)]

    def styles(self) -> dict[int, Style]:
        data = self._structure(_STYLES)
        header_size, count, base_size = struct.unpack_from("<3H", data)
        position = 2 + header_size
        definitions: dict[int, tuple[int, Style]] = {}
        for index in range(count):
            definition, position = _counted_bytes(data, position)
            if definition:
                definitions[index] = _read_style(definition, base_size)
        styles: dict[int, Style] = {}

        def resolve(index: int) -> Style:
            if index not in styles:
                styles[index] = Style({}, {})  # A style may be based on itself.
                if index in definitions:
                    base = resolve(definitions[index][0])
                    own = definitions[index][1]
                    styles[index] = Style(base.paragraph | own.paragraph, base.character | own.character)
            return styles[index]

        return {index: resolve(index) for index in definitions}

    def lists(self) -> dict[int, WordList]:
        """Map the numbers by which paragraphs name their lists (PlfLfo) to those lists."""
        data = self._structure(_LIST_INSTANCES)
        if not data:
            return {}
        definitions = self._list_definitions()
        (count,) = struct.unpack_from("<I", data)
        position = 4 + 16 * count
        lists: dict[int, WordList] = {}
        for index in range(count):
            list_id, override_count = struct.unpack_from("<i8xB", data, 4 + 16 * index)
            definition = definitions.get(list_id) or WordList(ListCounter(), {}, {})
            own = WordList(definition.counter, dict(definition.levels), {})
            lists[index + 1] = own
            position += 4
            for _ in range(override_count):
                start, flags = struct.unpack_from("<iI", data, position)
                position += 8
                level = flags & 0x0F
                if flags & 0x20:  # The level has a definition of its own.
                    own.levels[level], position = _read_list_level(data, position)
                    start = own.levels[level].start
                if flags & 0x10:  # The level begins at a number of its own.
                    own.restarts[level] = start
        return lists

    def _list_definitions(self) -> dict[int, WordList]:
        """The levels of all lists follow the table of the lists (PlfLst), outside its stated size."""
        start, size = struct.unpack_from("<II", self._main, _LOCATIONS_OFFSET + 8 * _LISTS)
        count = struct.unpack_from("<H", self._table, start)[0] if size else 0
        position = start + 2 + 28 * count
        definitions: dict[int, WordList] = {}
        for index in range(count):
            list_id, flags = struct.unpack_from("<i22xB", self._table, start + 2 + 28 * index)
            levels: dict[int, ListLevel] = {}
            for level in range(1 if flags & 1 else _LIST_LEVEL_COUNT):
                levels[level], position = _read_list_level(self._table, position)
            definitions[list_id] = WordList(ListCounter(), levels, {})
        return definitions

    def _structure(self, index: int) -> bytes:
        start, size = struct.unpack_from("<II", self._main, _LOCATIONS_OFFSET + 8 * index)
        return self._table[start : start + size]

    def _read_pieces(self) -> Iterator[_Piece]:
        data = self._structure(_PIECES)
        position = 0
        while data[position] == 1:  # Properties that a fast save added (Prc) come before the pieces (Pcdt).
            _, position = _counted_bytes(data, position + 1)
        data = data[position + 5 :]
        count = (len(data) - 4) // 12
        total_bytes = 0
        for index, (start, end) in enumerate(pairwise(_integers(data, count + 1))):
            location, modifier = struct.unpack_from("<2xIH", data, 4 * (count + 1) + 8 * index)
            self.is_fast_saved |= bool(modifier)
            width = 1 if location & _ONE_BYTE_TEXT_FLAG else 2
            offset = (location - _ONE_BYTE_TEXT_FLAG) // 2 if width == 1 else location
            total_bytes += width * (end - start)
            if end < start or max(offset + width * (end - start), total_bytes) > len(self._main):
                raise EOFError("The text lies outside the file.")
            yield _Piece(start, end, offset, width)

    def _read_formatting(self, kind: int) -> _Formatting:
        """Read the pages (ChpxFkp or PapxFkp) that give ranges of text their properties."""
        data = self._structure(kind)
        count = max(0, (len(data) - 4) // 8)
        formatting = _Formatting([], [])
        for number in dict.fromkeys(_integers(data[4 * (count + 1) :], count)):
            page = self._main[number * _PAGE_BYTES : (number + 1) * _PAGE_BYTES]
            run_count = page[_PAGE_BYTES - 1]
            entry_bytes = 1 if kind == _CHARACTER_PAGES else 13
            known: dict[int, Properties] = {0: {}}
            for index, end in enumerate(_integers(page, run_count + 1)[1:]):
                start = 2 * page[4 * (run_count + 1) + entry_bytes * index]
                if start not in known and kind == _CHARACTER_PAGES:
                    known[start] = _read_properties(page[start + 1 : start + 1 + page[start]])
                elif start not in known:
                    known[start] = self._read_paragraph_properties(page[start:])
                if not formatting.ends or end > formatting.ends[-1]:
                    formatting.ends.append(end)
                    formatting.properties.append(known[start])
        return formatting

    def _read_paragraph_properties(self, data: bytes) -> Properties:
        data = data[1 : 2 * data[0]] if data[0] else data[2 : 2 + 2 * data[1]]
        properties = {STYLE: data[:2]} | _read_properties(data[2:])
        for code in _PROPERTIES_ELSEWHERE:  # Those of a wide table's row do not fit on a page.
            if code in properties and "Data" in self._file:
                self._data = self._data or self._file.read("Data")
                properties |= _read_properties(_counted_bytes(self._data, number_of(properties, code))[0])
        return properties


def number_of(properties: Properties, code: int) -> int:
    return int.from_bytes(properties.get(code, b""), "little")


def _integers(data: bytes, count: int) -> tuple[int, ...]:
    return struct.unpack_from(f"<{count}I", data)


def _counted_bytes(data: bytes, position: int) -> tuple[bytes, int]:
    """Return the bytes that follow their count, and the position after them."""
    end = position + 2 + struct.unpack_from("<H", data, position)[0]
    return data[position + 2 : end], end


def _read_properties(data: bytes) -> Properties:
    properties: Properties = {}
    position = 0
    while position + 2 < len(data):
        code = data[position] | data[position + 1] << 8
        position += 2
        size = _OPERAND_BYTES[code >> 13]
        if code == TABLE_DEFINITION:
            size = max(0, int.from_bytes(data[position : position + 2], "little") - 1)
            position += 2
        elif size is None:
            size = data[position]
            position += 1
        properties[code] = data[position : position + size]
        position += size
    return properties


def _read_style(data: bytes, base_size: int) -> tuple[int, Style]:
    """Return the index of the style that this one (STD) is based on, and its own properties."""
    (kind_and_base,) = struct.unpack_from("<H", data, 2)
    (name_length,) = struct.unpack_from("<H", data, base_size)
    position = base_size + 2 * (name_length + 2)
    groups: list[bytes] = []
    while position + 2 <= len(data):
        group, position = _counted_bytes(data, position)
        groups.append(group)
        position += position % 2
    groups += [b"", b""]
    is_for_paragraphs = kind_and_base & 0x0F == 1
    paragraph = _read_properties(groups[0][2:]) if is_for_paragraphs else {}
    return kind_and_base >> 4, Style(paragraph, _read_properties(groups[1 if is_for_paragraphs else 0]))


def _read_list_level(data: bytes, position: int) -> tuple[ListLevel, int]:
    """Return a level (LVL) and the position after it. In its pattern, the characters 0 to 8 stand for numbers."""
    start, kind, character_bytes, paragraph_bytes = struct.unpack_from("<iB19xBB", data, position)
    position += 28 + character_bytes + paragraph_bytes
    end = position + 2 + 2 * struct.unpack_from("<H", data, position)[0]
    text = data[position + 2 : end].decode("utf-16-le", errors="replace")
    pattern = text.translate({level: f"%{level + 1}" for level in range(_LIST_LEVEL_COUNT)})
    return ListLevel(BULLET if kind == _BULLET_FORMAT else pattern, _NUMBER_STYLES.get(kind, "1"), start), end
