"""The text of an OpenDocument file: paragraphs, lists, tables and frames, as documents and sheets both hold them."""

import re
from collections.abc import Iterator, Sequence

from docmill.core.errors import ExtractionError
from docmill.extraction.blocks import Block, Figure, lines_from_text
from docmill.extraction.formats.block_writer import BlockCell, BlockWriter, table_blocks
from docmill.extraction.formats.list_labels import BULLET, ListCounter, ListLevel
from docmill.extraction.formats.office.package import Package, PackageFormat
from docmill.extraction.formats.safe_xml import Element, local_name
from docmill.extraction.formats.structured import IMAGES, OBJECTS, STRUCK_TEXT, TRACKED_CHANGES, Content, locked
from docmill.extraction.formats.superscript import mark_superscript

OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"

_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_LINK = "{http://www.w3.org/1999/xlink}href"
_SVG = "{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}"
_WHITE_SPACE = re.compile(r"[ \t\r\n]+")
_MAX_SPACES = 100  # A file states a run of spaces by its length.
_MAX_REPEATS = 64  # A word processor's table has no more columns, and only a spreadsheet repeats rows by the thousand.
_GROUPS = (
    "table-row-group",
    "table-header-rows",
    "table-rows",
    "table-column-group",
    "table-header-columns",
    "table-columns",
)
# These hold descriptions, templates and the authors and dates of comments, which no page shows.
_SKIPPED = frozenset(
    [
        "title",
        "desc",
        "creator",
        "date",
        "date-string",
        "creator-initials",
        "ruby-text",
        "script",
        "binary-data",
        "forms",
        "number",
    ]
)

_StyleKey = tuple[str | None, str | None]  # A style's family and its name.


class OpenDocumentFormat(PackageFormat):
    """What ODT and ODS share."""

    media_type: bytes

    def is_own(self, package: Package) -> bool:
        if "mimetype" not in package or package.read("mimetype").strip().removesuffix(b"-template") != self.media_type:
            return False
        manifest = "META-INF/manifest.xml"
        if manifest in package and b"encryption-data" in package.read(manifest):
            raise locked()
        return True


class Document:
    """A file's content, and its styles from both of the parts that hold some."""

    def __init__(self, package: Package, folder: str = "") -> None:
        self._package = package
        self._folder = folder
        self.root = package.xml(f"{folder}content.xml")
        roots = [package.xml(f"{folder}styles.xml"), self.root] if f"{folder}styles.xml" in package else [self.root]
        groups = [group for root in roots for group in root if group.tag != f"{OFFICE}body"]
        self.styles = {
            (style.get(f"{STYLE}family"), style.get(f"{STYLE}name")): style
            for group in groups
            for style in group.iterchildren(f"{STYLE}style")
        }
        self.list_styles = {
            style.get(f"{STYLE}name"): style for group in groups for style in group.iterchildren(f"{TEXT}list-style")
        }
        self.master_pages = {
            page.get(f"{STYLE}name"): page for group in groups for page in group.iterchildren(f"{STYLE}master-page")
        }
        self.outline_style = next(
            (style for group in groups for style in group.iterchildren(f"{TEXT}outline-style")), None
        )
        self.hidden_styles = self._styles_with("none|false", f"{TEXT}display", f"{TABLE}display")
        self.raised_styles = self._styles_with("super|[1-9]", f"{STYLE}text-position")
        self.struck_styles = self._styles_with("(?!none)", f"{STYLE}text-line-through-style")

    def embedded_document(self, link: str) -> "Document | None":
        """Return the text or the spreadsheet that a frame shows, if it is in this file and only one level deep."""
        folder = f"{link.removeprefix('./').rstrip('/')}/"
        if self._folder or f"{folder}content.xml" not in self._package:
            return None
        # Charts and formulas are not even parsed, since an old formula has a DTD.
        is_read = re.search(rb"<office:(?:text|spreadsheet)[\s>]", self._package.read(f"{folder}content.xml"))
        return Document(self._package, folder) if is_read else None

    def _styles_with(self, pattern: str, *attributes: str) -> set[_StyleKey]:
        """Find the styles that have or inherit one of these properties, with a value that begins like the pattern."""
        return {key for key in self.styles if (value := self._property(key, attributes)) and re.match(pattern, value)}

    def _property(self, key: _StyleKey, attributes: Sequence[str]) -> str | None:
        family, name = key
        seen = set()
        while name not in seen and (style := self.styles.get((family, name))) is not None:
            seen.add(name)
            for properties in style:
                if value := next(filter(None, map(properties.get, attributes)), None):
                    return str(value)
            name = style.get(f"{STYLE}parent-style-name")
        return None


class TextReader:
    """Turns elements into blocks. Footnotes and comments are gathered in `notes`."""

    def __init__(self, document: Document, content: Content) -> None:
        self.notes: list[Block] = []
        self._document = document
        self._content = content
        self._outline_counter = ListCounter()
        self._outline_levels = _levels(document.outline_style)
        self._list_levels: dict[str | None, dict[int, ListLevel]] = {}
        self._list_counters: dict[str | None, ListCounter] = {}
        self._list_style: str | None = None
        self._list_depth = 0
        self._marker = ""

    def read_body(self) -> list[Block]:
        return [block for body in self._document.root.iterchildren(f"{OFFICE}body") for block in self.read(body)]

    def read(self, parent: Element, label: str = "") -> list[Block]:
        outer_state = (self._marker, self._list_depth)
        self._marker = ""
        self._list_depth = 0
        writer = BlockWriter()
        writer.write(label)
        for child in parent:
            self._read_element(child, writer)
        self._marker, self._list_depth = outer_state
        return writer.finish()

    def _read_element(self, element: Element, writer: BlockWriter, *, is_inline: bool = False) -> None:
        name = local_name(element)
        is_field = is_inline and str(element.tag).startswith(TEXT)  # A date in a paragraph is not a comment's date.
        if (name in _SKIPPED and not (is_field and name in ("title", "date", "creator"))) or name.endswith("-source"):
            return
        if self._is_hidden(name, element) and not (
            "".join(element.itertext()).strip() and self._content.keeps_hidden("text")
        ):
            return
        if name in ("p", "h"):
            self._read_paragraph(element, writer)
        elif name == "s":
            writer.write(" " * min(int(element.get(f"{TEXT}c", 1)), _MAX_SPACES))
        elif name in ("tab", "line-break"):
            writer.write("\t" if name == "tab" else "\n")
        elif name == "list":
            self._read_list(element, writer)
        elif name == "table":
            writer.add(self._read_table(element))
        elif name == "note":
            label = f"[{element.findtext(f'{TEXT}note-citation', '')}]"
            writer.write(label)
            self.notes += [
                block for body in element.iterchildren(f"{TEXT}note-body") for block in self.read(body, f"{label} ")
            ]
        elif name == "annotation":
            self.notes += self.read(element, "Comment: ")
        elif name == "tracked-changes":  # Deleted text is kept here, apart from the body.
            self._content.warn(TRACKED_CHANGES, len(element))
        elif str(element.tag).startswith(_DRAW):
            self._read_drawing(name, element, writer)
        elif is_inline:
            self._read_inline(element, writer)
        else:
            for child in element:
                self._read_element(child, writer)

    def _is_hidden(self, name: str, element: Element) -> bool:
        if name in ("p", "h", "span"):
            key = ("text" if name == "span" else "paragraph", element.get(f"{TEXT}style-name"))
            switches = element.iterchildren(f"{TEXT}hidden-paragraph")
            return key in self._document.hidden_styles or any(
                each.get(f"{TEXT}is-hidden") == "true" for each in switches
            )
        if name == "table":
            return ("table", element.get(f"{TABLE}style-name")) in self._document.hidden_styles
        return element.get(f"{TEXT}display") == "none" or element.get(f"{TEXT}is-hidden") == "true"

    def _read_inline(self, element: Element, writer: BlockWriter) -> None:
        style = ("text" if element.tag == f"{TEXT}span" else "paragraph", element.get(f"{TEXT}style-name"))
        self._content.warn(STRUCK_TEXT, style in self._document.struck_styles)
        mark = mark_superscript if style in self._document.raised_styles else str
        writer.write(mark(_collapsed(element.text)))
        for child in element:
            self._read_element(child, writer, is_inline=True)
            writer.write(mark(_collapsed(child.tail)))

    def _read_paragraph(self, paragraph: Element, writer: BlockWriter) -> None:
        self._read_inline(paragraph, writer)
        heading = int(paragraph.get(f"{TEXT}outline-level") or 1) if paragraph.tag == f"{TEXT}h" else 0
        if heading and not self._list_depth and paragraph.get(f"{TEXT}is-list-header") != "true":
            self._marker = self._outline_counter.next_label(heading - 1, self._outline_levels)
        marker = "" if heading and self._marker == BULLET else self._marker
        writer.end_paragraph(heading=heading, marker=marker, level=self._list_depth)
        self._marker = ""

    def _read_list(self, element: Element, writer: BlockWriter) -> None:
        if not self._list_depth:
            self._list_style = element.get(f"{TEXT}style-name")
            if element.get(f"{TEXT}continue-numbering") != "true" and not element.get(f"{TEXT}continue-list"):
                self._list_counters.pop(self._list_style, None)
        name = self._list_style
        if name not in self._list_levels:
            self._list_levels[name] = _levels(self._document.list_styles.get(name))
        counter = self._list_counters.setdefault(name, ListCounter())
        level = self._list_depth
        self._list_depth += 1
        for item in element:
            if start := item.get(f"{TEXT}start-value"):
                counter.restart(level, int(start))
            if item.tag == f"{TEXT}list-item" and len(item) and item[0].tag != f"{TEXT}list":
                self._marker = counter.next_label(level, self._list_levels[name])
            self._read_element(item, writer)
        self._list_depth -= 1

    def _read_drawing(self, name: str, element: Element, writer: BlockWriter) -> None:
        for description in element.iterchildren(f"{_SVG}title", f"{_SVG}desc"):
            writer.anchor([Figure(lines_from_text(description.text or ""))])
        # A frame holds the same thing in several forms, the best one first.
        kinds = [local_name(child) for child in element] if name == "frame" else []
        if "object" in kinds or "object-ole" in kinds:
            writer.anchor(self._read_object(element))
            return
        self._content.warn(IMAGES, "image" in kinds)
        writer.anchor(self.read(element))

    def _read_object(self, frame: Element) -> list[Block]:
        link = next((each.get(_LINK, "") for each in frame.iterchildren(f"{_DRAW}object")), "")
        document = self._document.embedded_document(link)
        if document is None:
            self._content.warn(OBJECTS)
            return []
        reader = TextReader(document, self._content)
        return reader.read_body() + reader.notes

    def _read_table(self, table: Element) -> list[Block]:
        rows: list[list[BlockCell]] = []
        for row in members(table, "table-row"):
            if is_collapsed(row) and not self._content.keeps_hidden("rows"):
                continue
            cells: list[BlockCell] = []
            column = 0
            for cell in row:
                repeats = count_of(cell, "columns-repeated")
                if cell.tag == f"{TABLE}table-cell" and (blocks := self.read(cell)):
                    spans = (count_of(cell, "columns-spanned"), count_of(cell, "rows-spanned"))
                    cells += [BlockCell(blocks, column + index, *spans) for index in range(_limited(repeats))]
                column += repeats
            rows += [cells] * _limited(count_of(row, "rows-repeated")) if cells else []
        return table_blocks(rows)


def members(table: Element, name: str) -> Iterator[Element]:
    """A table's rows or columns, which may stand in groups."""
    for child in table:
        if child.tag == TABLE + name:
            yield child
        elif local_name(child) in _GROUPS:
            yield from members(child, name)


def is_collapsed(element: Element) -> bool:
    """Tell whether a row or a column is hidden, by hand or by a filter."""
    return element.get(f"{TABLE}visibility", "visible") != "visible"


def count_of(element: Element, name: str) -> int:
    return max(1, int(element.get(f"{TABLE}number-{name}", 1)))


def _limited(repeats: int) -> int:
    if repeats > _MAX_REPEATS:
        message = f"A table repeats a filled row or cell more than {_MAX_REPEATS} times. Send it as a spreadsheet."
        raise ExtractionError("FILE_TOO_LARGE", message)
    return repeats


def _collapsed(text: str | None) -> str:
    """Spaces, tabs and line breaks that count are elements. Any others stand for one space."""
    return _WHITE_SPACE.sub(" ", text) if text else ""


def _levels(style: Element | None) -> dict[int, ListLevel]:
    levels: dict[int, ListLevel] = {}
    for element in () if style is None else style:
        number = int(element.get(f"{TEXT}level", 1))
        if (kind := element.get(f"{STYLE}num-format")) is not None:
            shown_count = min(int(element.get(f"{TEXT}display-levels", 1)), number) if kind else 0
            numbers = ".".join(f"%{outer}" for outer in range(1, 10)[number - shown_count : number])
            pattern = element.get(f"{STYLE}num-prefix", "") + numbers + element.get(f"{STYLE}num-suffix", "")
            levels[number - 1] = ListLevel(pattern, kind, int(element.get(f"{TEXT}start-value", 1)))
    return levels
