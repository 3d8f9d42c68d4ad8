"""DrawingML: the shapes, tables and diagrams of a slide, which sheets and Word documents can hold too."""

from collections.abc import Iterable

from docmill.extraction.blocks import Block
from docmill.extraction.formats.block_writer import BlockCell, BlockWriter, table_blocks
from docmill.extraction.formats.list_labels import BULLET, ListCounter, ListLevel
from docmill.extraction.formats.office.package import RELATIONSHIP, Package, is_true
from docmill.extraction.formats.safe_xml import Element, local_name
from docmill.extraction.formats.structured import IMAGES, OBJECTS, STRUCK_TEXT, Content
from docmill.extraction.formats.superscript import mark_superscript

_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_TITLES = ("title", "ctrTitle")
_BULLETED_PLACEHOLDERS = ("body", "obj")
_NUMBER_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_NUMBER_PATTERNS = {"ParenBoth": "({})", "ParenR": "{})", "Plain": "{}"}


class DrawingReader:
    """Reads the shapes of one part."""

    def __init__(self, package: Package, part: str, content: Content, *, is_slide: bool = False) -> None:
        self._package = package
        self._part = part
        self._content = content
        self._is_slide = is_slide

    def read(self, shapes: Iterable[Element]) -> list[Block]:
        """A title comes first, and the other shapes in the order in which they are drawn."""
        ordered = sorted(shapes, key=lambda shape: placeholder_type(shape) not in _TITLES)
        return [block for shape in ordered for block in self._read_shape(shape)]

    def _read_shape(self, shape: Element) -> list[Block]:
        name = local_name(shape)
        properties = shape.find("*/{*}cNvPr") if name in ("sp", "grpSp", "graphicFrame") else None
        if properties is not None and is_true(properties.get("hidden")):
            has_text = any(text.text for text in shape.iter(f"{_A}t"))
            if not has_text or not self._content.keeps_hidden("text"):
                return []
        if name == "sp":
            return self._read_text(shape.find("{*}txBody"), placeholder_type(shape))
        if name == "tbl":
            return self._read_table(shape)
        if name == "relIds":
            return self.read_diagram(shape)
        if name in ("pic", "chart", "oleObj"):
            self._content.warn(IMAGES if name == "pic" else OBJECTS)
            return []
        return self.read(shape[:1] if name == "AlternateContent" else shape)

    def read_diagram(self, reference: Element) -> list[Block]:
        part = self._package.relationships(self._part)[reference.get(f"{RELATIONSHIP}dm", "")].part
        bodies = self._package.xml(part).iterfind("{*}ptLst/{*}pt/{*}t")
        return [block for body in bodies for block in self._read_text(body)]

    def _read_table(self, table: Element) -> list[Block]:
        rows = [
            [
                BlockCell(
                    self._read_text(cell.find(f"{_A}txBody")),
                    column,
                    max(1, int(cell.get("gridSpan", 1))),
                    max(1, int(cell.get("rowSpan", 1))),
                )
                for column, cell in enumerate(row.iterfind(f"{_A}tc"))
            ]
            for row in table.iterfind(f"{_A}tr")
        ]
        return table_blocks(rows)

    def _read_text(self, body: Element | None, placeholder: str | None = None) -> list[Block]:
        if body is None or placeholder == "sldNum":
            return []
        writer = BlockWriter()
        counter = ListCounter()
        for paragraph in body.iterfind(f"{_A}p"):
            text = "".join(map(self._read_run, paragraph.iter(f"{_A}t", f"{_A}br")))
            if not text.strip():
                continue
            writer.write(text)
            properties = paragraph.find(f"{_A}pPr")
            level = 0 if properties is None else int(properties.get("lvl", 0))
            is_bulleted = self._is_slide and placeholder in _BULLETED_PLACEHOLDERS
            marker = _marker(paragraph, level, counter, BULLET if is_bulleted else "")
            writer.end_paragraph(heading=int(placeholder in _TITLES), marker=marker, level=level + 1)
        return writer.finish()

    def _read_run(self, node: Element) -> str:
        if node.tag == f"{_A}br":
            return "\n"
        text = node.text or ""
        properties = next(node.itersiblings(f"{_A}rPr", preceding=True), None)
        if properties is None:
            return text
        self._content.warn(STRUCK_TEXT, properties.get("strike", "noStrike") != "noStrike")
        is_raised = properties.get("baseline", "0")[:1] not in ("0", "-")  # It is a share of the font's size.
        return mark_superscript(text) if is_raised else text


def placeholder_type(shape: Element) -> str | None:
    """What a slide's layout keeps this shape for, or None if it is a free shape."""
    placeholder = shape.find("*/{*}nvPr/{*}ph")
    return None if placeholder is None else placeholder.get("type", "obj")


def _marker(paragraph: Element, level: int, counter: ListCounter, default: str) -> str:
    numbering = paragraph.find(f"{_A}pPr/{_A}buAutoNum")
    if numbering is not None:
        kind = numbering.get("type", "")
        style = next((style for start, style in _NUMBER_STYLES.items() if kind.startswith(start)), "1")
        pattern = next((pattern for end, pattern in _NUMBER_PATTERNS.items() if kind.endswith(end)), "{}.")
        definition = ListLevel(pattern.format(f"%{level + 1}"), style, int(numbering.get("startAt", 1)))
        return counter.next_label(level, {level: definition})
    counter.end_level(level)
    if paragraph.find(f"{_A}pPr/{_A}buNone") is not None:
        return ""
    return BULLET if paragraph.find(f"{_A}pPr/{_A}buChar") is not None else default
