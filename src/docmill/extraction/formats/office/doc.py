"""Documents of Word 97 to 2003. The whole document is one page."""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from typing import IO

from docmill.extraction.blocks import Block
from docmill.extraction.formats.list_labels import spell_number
from docmill.extraction.formats.office.compound_file import DAMAGE_ERRORS, has_stream, open_compound_file
from docmill.extraction.formats.office.doc_file import (
    CHARACTER_STYLE,
    STYLE,
    TABLE_DEFINITION,
    DocFile,
    Properties,
    Run,
    Style,
    number_of,
)
from docmill.extraction.formats.story import Story, assemble
from docmill.extraction.formats.structured import (
    IMAGES,
    OBJECTS,
    STRUCK_TEXT,
    TRACKED_CHANGES,
    Content,
    StructuredFormat,
)
from docmill.extraction.formats.superscript import mark_superscript
from docmill.settings.extraction import Options

# The codes of properties.
_DELETED = 0x0800
_INSERTED = 0x0801
_IS_FIELD_DATA = 0x0806
_IS_OBJECT = 0x080A
_STRUCK = 0x0837
_HIDDEN = 0x083C
_IN_TABLE = 0x2416
_ENDS_ROW = 0x2417
_ENDS_INNER_CELL = 0x244B
_ENDS_INNER_ROW = 0x244C
_LIST_LEVEL = 0x260A
_VERTICAL_POSITION = 0x2A48
_DOUBLY_STRUCK = 0x2A53
_LIST = 0x460B
_BASELINE_OFFSET = 0x4845

# The characters that stand for something other than text.
_IMAGE = "\x01"
_NOTE = "\x02"
_COMMENT = "\x05"
_CELL_END = "\x07"
_DRAWING = "\x08"
_FIELD_BEGIN = "\x13"
_FIELD_RESULT = "\x14"
_FIELD_END = "\x15"
_PARAGRAPH_ENDS = ("\r", "\x0c", "\x0e", _CELL_END)
_PIECE = re.compile("[\x01\x02\x05\x07\x08\x0c-\x0e\x13-\x15]|[^\x01\x02\x05\x07\x08\x0c-\x0e\x13-\x15]+")
_CHARACTERS = str.maketrans({"\x0b": "\n", "\x1e": "-"})

_SUPERSCRIPT = 1
_HEADING_STYLES = range(1, 10)
_STORIES_IN_SECTION = 6
_FOOTER_PLACES = (2, 3, 5)  # A section has an even and an odd header, the same footers, and those of its first page.
_NO_STYLE = Style({}, {})
_FAST_SAVED = "The file was fast-saved, so deleted or hidden text may be included. Save it again as DOCX."
_DRAWINGS = "Floating images and shapes ({count}) were not read, apart from any text in text boxes."


class DocFormat(StructuredFormat):
    """DOC, and its templates. No macro is run."""

    name = "DOC"
    engine = "olefile"
    damage_errors = DAMAGE_ERRORS

    def accepts(self, file: IO[bytes]) -> bool:
        return has_stream(file, "WordDocument")

    def read(self, file: IO[bytes], options: Options) -> Iterator[Content]:
        content = Content(options)
        content.blocks = _Reader(DocFile(open_compound_file(file)), content).read_document()
        yield content


class _Reader:
    """Goes through a document's stories."""

    def __init__(self, file: DocFile, content: Content) -> None:
        self._file = file
        self._content = content
        self._styles = file.styles()
        self._lists = file.lists()
        self._footnote_positions = file.footnote_positions()
        self._note_counts: Counter[tuple[str, bool]] = Counter()
        self._story_name = ""
        self._open_fields: list[bool] = []  # For each, whether its code has ended and its result has begun.

    def read_document(self) -> list[Block]:
        self._content.warn(_FAST_SAVED, self._file.is_fast_saved)
        body = self._read_story("body") + self._read_story("text boxes")
        notes = [block for name in ("footnotes", "endnotes", "comments") for block in self._read_story(name)]
        headers = [self._read_story("margin text boxes")]
        footers: list[list[Block]] = []
        for index, positions in enumerate(self._file.margin_stories()[_STORIES_IN_SECTION:]):
            stories = footers if index % _STORIES_IN_SECTION in _FOOTER_PLACES else headers
            stories.append(self._read_story("margins", positions))
        return assemble(headers, body, notes, footers)

    def _read_story(self, name: str, positions: range | None = None) -> list[Block]:
        self._story_name = name
        self._open_fields = []
        story = Story()
        for run in self._file.runs(self._file.stories[name] if positions is None else positions):
            self._read_run(run, story)
        return story.finish()

    def _read_run(self, run: Run, story: Story) -> None:
        is_deleted = _is_on(run.character, _DELETED)
        self._content.warn(TRACKED_CHANGES, is_deleted or _is_on(run.character, _INSERTED))
        paragraph_style = self._styles.get(number_of(run.paragraph, STYLE), _NO_STYLE)
        character_style = self._styles.get(number_of(run.character, CHARACTER_STYLE) or -1, _NO_STYLE)
        inherited = paragraph_style.character | character_style.character
        is_hidden = _is_on(run.character, _HIDDEN, inherited=_is_on(inherited, _HIDDEN))
        character = inherited | run.character
        offset = int.from_bytes(character.get(_BASELINE_OFFSET, b""), "little", signed=True)
        is_raised = offset > 0 or number_of(character, _VERTICAL_POSITION) == _SUPERSCRIPT
        for match in _PIECE.finditer(run.text):
            text = match[0]
            if text == _FIELD_BEGIN:
                self._open_fields.append(False)
            elif text in (_FIELD_RESULT, _FIELD_END):
                self._open_fields[-1:] = [True] if text == _FIELD_RESULT and self._open_fields else []
            elif text == _CELL_END or (text in _PARAGRAPH_ENDS and not is_deleted):
                self._end_paragraph(text, paragraph_style.paragraph | run.paragraph, story)
            elif is_deleted or not all(self._open_fields):
                continue
            elif text in (_IMAGE, _NOTE, _COMMENT, _DRAWING):
                story.write(self._read_mark(text, run.position + match.start(), run.character))
            elif not is_hidden or (text.strip() and self._content.keeps_hidden("text")):
                self._content.warn(STRUCK_TEXT, _is_on(character, _STRUCK) or _is_on(character, _DOUBLY_STRUCK))
                text = text.translate(_CHARACTERS)
                story.write(mark_superscript(text) if is_raised else text)

    def _read_mark(self, mark: str, position: int, properties: Properties) -> str:
        if mark == _NOTE:
            is_footnote = self._story_name == "footnotes" or position in self._footnote_positions
            self._note_counts[self._story_name, is_footnote] += 1
            return f"[{spell_number(self._note_counts[self._story_name, is_footnote], '1' if is_footnote else 'i')}]"
        if mark == _COMMENT:
            return "Comment: " if self._story_name == "comments" else ""
        if mark == _DRAWING:
            self._content.warn(_DRAWINGS)
        elif not _is_on(properties, _IS_FIELD_DATA):
            self._content.warn(OBJECTS if _is_on(properties, _IS_OBJECT) else IMAGES)
        return ""

    def _end_paragraph(self, mark: str, properties: Properties, story: Story) -> None:
        if mark == _CELL_END and number_of(properties, _ENDS_ROW):
            definition = properties.get(TABLE_DEFINITION)
            story.end_row(struct.unpack_from(f"<{definition[0] + 1}h", definition, 1) if definition else ())
            return
        if number_of(properties, _ENDS_INNER_CELL) and not number_of(properties, _ENDS_INNER_ROW):
            story.write("\t")
            return
        level = number_of(properties, _LIST_LEVEL)
        if word_list := self._lists.get(number_of(properties, _LIST)):
            story.marker = word_list.next_label(level)
        style = number_of(properties, STYLE)
        is_in_table = mark == _CELL_END or bool(number_of(properties, _IN_TABLE))
        story.end_paragraph(is_in_table=is_in_table, heading=style if style in _HEADING_STYLES else 0, level=level + 1)
        if mark == _CELL_END:
            story.end_cell()


def _is_on(properties: Properties, code: int, *, inherited: bool = False) -> bool:
    """Besides off and on, a switch may be set to the same as its style's, or to the opposite."""
    return {b"\x00": False, b"\x01": True, b"\x81": not inherited}.get(properties.get(code, b""), inherited)
