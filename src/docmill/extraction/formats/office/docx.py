"""Word documents. The whole document is one page, since only Word's own layout decides where pages break."""

import io
import posixpath
from collections.abc import Iterator

from docmill.extraction.blocks import Block
from docmill.extraction.formats.base import EmbeddedFile
from docmill.extraction.formats.block_writer import BlockCell, BlockWriter, table_blocks
from docmill.extraction.formats.office.docx_styles import Style, Styles, W, is_on, read_lists, value_of
from docmill.extraction.formats.office.drawing import DrawingReader
from docmill.extraction.formats.office.package import RELATIONSHIP, Package, PackageFormat, parts_of_kind
from docmill.extraction.formats.safe_xml import Element, local_name
from docmill.extraction.formats.story import assemble
from docmill.extraction.formats.structured import IMAGES, OBJECTS, STRUCK_TEXT, TRACKED_CHANGES, Content
from docmill.extraction.formats.superscript import mark_superscript
from docmill.settings.extraction import Options

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_WINGDINGS = {0xA8: "☐", 0x6F: "☐", 0xFE: "☒", 0xFD: "☒", 0x78: "☒", 0xFC: "✓", 0xFB: "✗", 0xE0: "→"}
# Programs that make reports often put all their text into such a file, which Word converts when it opens it.
_INSERTED_FILES = "Parts of the document ({count}) are files of their own, and were read as attachments."
_SKIPPED = frozenset(["pPr", "rPr", "sdtPr", "sectPr", "tcPr", "rt", "Fallback"])  # A fallback repeats its choice.


class DocxFormat(PackageFormat):
    """DOCX, with its kinds for macros and templates."""

    name = "DOCX"
    marker = rb"\0word/"

    def is_own(self, package: Package) -> bool:
        return package.main_part().startswith("word/")

    def read_package(self, package: Package, options: Options) -> Iterator[Content | EmbeddedFile]:
        for part in parts_of_kind(package.relationships(package.main_part()), "aFChunk"):
            yield EmbeddedFile(posixpath.basename(part), io.BytesIO(package.read(part)), is_content=True)
        content = Content(options)
        content.blocks = _Reader(package, content).read_document()
        yield content


class _Reader:
    """Goes through a document's stories."""

    def __init__(self, package: Package, content: Content) -> None:
        self._package = package
        self._content = content
        self._part = package.main_part()
        self._links = package.relationships(self._part)
        self._styles = Styles(self._linked("styles"))
        self._lists = {
            key: value for root in self._linked("numbering") for key, value in read_lists(root, self._styles).items()
        }
        self._note_labels: dict[tuple[str, str | None], str] = {}
        self._open_fields: list[bool] = []  # For each, whether its code has ended and its result has begun.
        self._paragraph_style = Style()

    def read_document(self) -> list[Block]:
        document = self._package.xml(self._part)
        body = self._read_story(document)
        notes = self._read_notes("footnote") + self._read_notes("endnote") + self._read_notes("comment")
        return assemble(self._read_margins(document, "header"), body, notes, self._read_margins(document, "footer"))

    def _linked(self, kind: str) -> Iterator[Element]:
        return (self._package.xml(part) for part in parts_of_kind(self._links, kind) if part in self._package)

    def _read_story(self, parent: Element, label: str = "") -> list[Block]:
        outer_fields = self._open_fields
        self._open_fields = []
        writer = BlockWriter()
        writer.write(label)
        self._read_children(parent, writer)
        self._open_fields = outer_fields
        return writer.finish()

    def _read_notes(self, kind: str) -> list[Block]:
        blocks: list[Block] = []
        for part in parts_of_kind(self._links, f"{kind}s"):
            self._part = part
            for note in self._package.xml(part).iterchildren(W + kind):
                # A note that nothing refers to is a separator line, or belongs to deleted text.
                label = "Comment:" if kind == "comment" else self._note_labels.get((kind, note.get(f"{W}id")))
                blocks += self._read_story(note, f"{label} ") if label else []
        return blocks

    def _read_margins(self, document: Element, kind: str) -> Iterator[list[Block]]:
        """Read the headers or the footers. Word keeps those for the first page even when they are switched off."""
        has_first_page = any(map(is_on, document.iter(f"{W}titlePg")))
        types = {
            link.get(f"{RELATIONSHIP}id", ""): link.get(f"{W}type") for link in document.iter(f"{W}{kind}Reference")
        }
        for link_id, page_type in types.items():
            self._part = self._links[link_id].part
            blocks = self._read_story(self._package.xml(self._part))
            if page_type != "first" or has_first_page or (blocks and self._content.keeps_hidden("text")):
                yield blocks

    def _read_children(self, parent: Element, writer: BlockWriter) -> None:
        for element in parent:
            name = local_name(element)
            if name == "r":
                self._read_run(element, writer)
            elif name == "p":
                self._read_paragraph(element, writer)
            elif name == "tbl":
                writer.add(self._read_table(element))
            elif name in ("del", "moveFrom"):
                self._content.warn(TRACKED_CHANGES)
            elif name == "altChunk":
                self._content.warn(_INSERTED_FILES)
            elif name not in _SKIPPED:
                self._content.warn(TRACKED_CHANGES, name == "ins")
                self._read_children(element, writer)

    def _read_paragraph(self, paragraph: Element, writer: BlockWriter) -> None:
        properties = next(paragraph.iterchildren(f"{W}pPr"), None)
        style = self._styles[value_of(properties, "pStyle")].with_paragraph_properties(properties)
        outer_style = self._paragraph_style
        self._paragraph_style = style
        self._read_children(paragraph, writer)
        self._paragraph_style = outer_style
        if properties is not None and next(properties.iter(f"{W}del", f"{W}moveFrom"), None) is not None:
            return  # The paragraph's end is deleted, so it runs on into the next one.
        word_list = self._lists.get(style.list_id)
        marker = word_list.next_label(style.list_level) if word_list else ""
        writer.end_paragraph(heading=style.heading, marker=marker, level=style.list_level + 1)

    def _read_run(self, run: Element, writer: BlockWriter) -> None:
        style = self._paragraph_style
        for element in run:
            name = local_name(element)
            if name == "rPr":
                style = self._run_style(element)
            elif name == "fldChar":
                self._read_field_character(element, writer)
            elif not all(self._open_fields) or name == "instrText":
                continue
            elif not style.is_hidden or ("".join(element.itertext()).strip() and self._content.keeps_hidden("text")):
                self._read_run_content(name, element, style, writer)

    def _run_style(self, properties: Element) -> Style:
        style = self._paragraph_style
        if name := value_of(properties, "rStyle"):
            named = self._styles[name]
            style = Style(
                is_hidden=style.is_hidden or named.is_hidden,
                is_raised=style.is_raised or named.is_raised,
                is_struck=style.is_struck or named.is_struck,
            )
        return style.with_run_properties(properties)

    def _read_run_content(self, name: str, element: Element, style: Style, writer: BlockWriter) -> None:
        if name == "t":
            text = element.text or ""
            self._content.warn(STRUCK_TEXT, style.is_struck)
            writer.write(mark_superscript(text) if style.is_raised else text)
        elif name in _CHARACTERS:
            writer.write(_CHARACTERS[name])
        elif name == "sym":
            code = int(element.get(f"{W}char", "20"), 16) & 0xFFFF
            is_wingdings = element.get(f"{W}font") == "Wingdings"
            writer.write(_WINGDINGS.get(code & 0xFF, chr(code)) if is_wingdings else chr(code))
        elif name in ("footnoteReference", "endnoteReference"):
            key = (name.removesuffix("Reference"), element.get(f"{W}id"))
            writer.write(self._note_labels.setdefault(key, f"[{len(self._note_labels) + 1}]"))
        elif name == "ruby":
            self._read_children(element, writer)
        else:
            self._read_drawing(element, writer)

    def _read_field_character(self, element: Element, writer: BlockWriter) -> None:
        kind = element.get(f"{W}fldCharType")
        if kind == "begin":
            self._open_fields.append(False)
            writer.write(_form_value(element))
        elif self._open_fields:
            self._open_fields[-1:] = [True] if kind == "separate" else []

    def _read_drawing(self, element: Element, writer: BlockWriter) -> None:
        name = local_name(element)
        if name == "txbxContent":
            writer.anchor(self._read_story(element))
        elif name == "relIds":
            writer.anchor(DrawingReader(self._package, self._part, self._content).read_diagram(element))
        elif name == "textpath":  # A watermark, such as "COPY".
            art = BlockWriter()
            art.write(element.get("string", ""))
            writer.anchor(art.finish())
        elif name in ("blip", "imagedata"):
            self._content.warn(IMAGES)
        elif name in ("object", "chart"):
            self._content.warn(OBJECTS)
        elif name not in _SKIPPED:
            for child in element:
                self._read_drawing(child, writer)

    def _read_table(self, table: Element) -> list[Block]:
        rows: list[list[BlockCell]] = []
        for row in _members(table, "tr"):
            properties = row.find(f"{W}trPr")
            if row.find(f"{W}trPr/{W}del") is not None:
                self._content.warn(TRACKED_CHANGES)
                continue
            is_header = is_on(row.find(f"{W}trPr/{W}tblHeader"))
            column = int(value_of(properties, "gridBefore") or 0)
            rows.append([])
            for cell in _members(row, "tc"):
                span = max(1, int(value_of(next(cell.iterchildren(f"{W}tcPr"), None), "gridSpan") or 1))
                rows[-1].append(BlockCell(self._read_story(cell), column, span, is_header=is_header))
                column += span
        return table_blocks(rows)


def _members(parent: Element, name: str) -> Iterator[Element]:
    """A table's rows or a row's cells, which content controls may wrap."""
    for child in parent:
        if child.tag == W + name:
            yield child
        elif local_name(child) in ("sdt", "sdtContent", "customXml"):
            yield from _members(child, name)


def _form_value(field: Element) -> str:
    """A check box and a drop-down list keep their values apart from the text."""
    if (box := field.find(f"{W}ffData/{W}checkBox")) is not None:
        return "☒" if is_on(box.find(f"{W}checked"), default=is_on(box.find(f"{W}default"))) else "☐"
    if (choices := field.find(f"{W}ffData/{W}ddList")) is not None:
        entries = dict(enumerate(entry.get(f"{W}val", "") for entry in choices.iterchildren(f"{W}listEntry")))
        return entries.get(int(value_of(choices, "result") or value_of(choices, "default") or 0), "")
    return ""
