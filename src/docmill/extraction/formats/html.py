"""HTML, through the Lexbor parser. No script is run, and no link, image or style sheet is fetched."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import IO

from selectolax.lexbor import LexborHTMLParser, LexborNode

from docmill.extraction.formats.block_writer import BlockCell, BlockWriter, preformatted_blocks, table_blocks
from docmill.extraction.formats.detect import markup_start
from docmill.extraction.formats.html_styles import Effect, PageStyles
from docmill.extraction.formats.list_labels import BULLET, spell_number
from docmill.extraction.formats.structured import (
    IMAGES,
    OBJECTS,
    STRUCK_TEXT,
    UNKNOWN_CHARACTERS,
    Content,
    StructuredFormat,
)
from docmill.extraction.formats.superscript import mark_superscript, resolve_superscripts
from docmill.extraction.formats.text import decode_file
from docmill.settings.extraction import Options

_START = re.compile(
    r"\s*+(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+)*+<(?:!doctype\s+html|html|head|body|meta|title|style|script|link|table"
    r"|div|p|h[1-6]|span|font|center|br|b|a|ul|ol|pre|img|section|article|main|header|form|strong|em|i|u|hr"
    r"|blockquote|base|dl|nav|footer)[\s>/]",
    re.IGNORECASE | re.DOTALL,
)
_UNSHOWN_TAGS = frozenset(["-comment", "script", "style", "template", "title", "noframes", "noembed", "datalist"])
_OBJECT_TAGS = frozenset(["iframe", "frame", "object", "embed"])
_BLOCK_TAGS = frozenset(
    re.findall(
        r"\w+",
        "address article aside blockquote caption center dd details dialog div dl dt fieldset figcaption figure "
        "footer form header hr legend main nav p section summary text textarea",
    )
)
_HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
_WHITE_SPACE = re.compile(r"[ \t\r\n\f]+")
_TABLE_TAGS = frozenset(["table", "thead", "tbody", "tfoot", "tr", "td", "th"])
_MAX_SPAN = 1000  # The HTML standard's limit for columns.
_MAX_TRACKING_PIXEL_SIZE = 2


class HtmlFormat(StructuredFormat):
    """Web pages, and the tables that programs export as HTML under the name of a spreadsheet."""

    name = "HTML"
    engine = "lexbor"

    def accepts(self, file: IO[bytes]) -> bool:
        return bool(_START.match(markup_start(file)))

    def read(self, file: IO[bytes], options: Options) -> Iterator[Content]:
        decoded = decode_file(file)
        yield decoded.with_warning(read_html(decoded.text, options))


def read_html(html: str, options: Options) -> Content:
    """Read a web page, or the body of a mail."""
    content = Content(options)
    content.warn(UNKNOWN_CHARACTERS, "\ufffd" in html)
    tree = LexborHTMLParser(html)
    writer = BlockWriter()
    if (title := tree.css_first("head > title")) is not None:
        writer.write(_WHITE_SPACE.sub(" ", title.text()))
        writer.end_paragraph()
    if (root := tree.body or tree.root) is not None:
        _Walker(content, writer, PageStyles(tree)).walk(root)
    content.blocks = writer.finish()
    return content


@dataclass
class _List:
    """An open list. A `style` of None means bullets."""

    style: str | None
    number: int


@dataclass
class _Table:
    """An open table. `taken_until` has, for each column, the first row that no cell from above reaches into."""

    rows: list[list[BlockCell]] = field(default_factory=list)
    taken_until: dict[int, int] = field(default_factory=dict)
    column: int = 0


_Step = LexborNode | Callable[[], object]


class _Walker:
    """Goes through the elements without recursion, since tags that are never closed nest thousands deep."""

    def __init__(self, content: Content, writer: BlockWriter, styles: PageStyles) -> None:
        self._content = content
        self._writers = [writer]
        self._styles = styles
        self._steps: list[_Step] = []
        self._lists: list[_List] = []
        self._tables: list[_Table] = []
        self._heading = 0
        self._marker = ""
        self._preserves_spaces = False
        self._is_raised = False
        self._is_in_row_of_boxes = False
        self._is_after_space = True
        self._is_at_box_edge = False

    def walk(self, root: LexborNode) -> None:
        self._steps.append(root)
        while self._steps:
            step = self._steps.pop()
            if not isinstance(step, LexborNode):
                step()
            elif step.tag == "-text":
                self._write(step.text_content or "")
            elif step.tag not in _UNSHOWN_TAGS and self._is_read(step) and self._open(step):
                children = list(step.iter(include_text=True))
                if step.tag == "table":  # The totals may be written before the rows that they are shown under.
                    children.sort(key=lambda child: child.tag == "tfoot")
                self._steps += reversed(children)

    def _write(self, text: str) -> None:
        if not self._preserves_spaces:
            text = _WHITE_SPACE.sub(" ", text)
            text = text.lstrip(" ") if self._is_after_space else text
        if self._is_at_box_edge and text.strip():
            self._writers[-1].write("\t")
            self._is_at_box_edge = False
        if text:
            self._writers[-1].write(mark_superscript(text) if self._is_raised else text)
            self._is_after_space = text.endswith(" ")

    def _is_read(self, node: LexborNode) -> bool:
        effects = self._styles.effects_on(node)
        # A page that hides all of itself does so only until a script has run.
        is_hidden = "hidden" in effects and node.tag != "body"
        if is_hidden and not (node.text().strip() and self._content.keeps_hidden("text")):
            return False
        if effects or self._is_in_row_of_boxes:
            self._apply_style(node, effects)
        return True

    def _apply_style(self, node: LexborNode, effects: frozenset[Effect]) -> None:
        self._content.warn(STRUCK_TEXT, "struck" in effects)
        if "preformatted" in effects:
            self._set_within_element("_preserves_spaces", value=True)
        if "raised" in effects:
            self._set_within_element("_is_raised", value=True)
        if node.tag not in _TABLE_TAGS and node.tag not in _BLOCK_TAGS:
            if "box" in effects or self._is_in_row_of_boxes:
                self._mark_box_edge()
                self._steps.append(self._mark_box_edge)
            elif "block" in effects:
                self._end_paragraph()
                self._steps.append(self._end_paragraph)
        self._set_within_element("_is_in_row_of_boxes", value="row of boxes" in effects)

    def _set_within_element(self, name: str, *, value: bool) -> None:
        self._steps.append(partial(setattr, self, name, getattr(self, name)))
        setattr(self, name, value)

    def _mark_box_edge(self) -> None:
        """Boxes stand side by side as cells do, even with no space between their tags."""
        self._is_at_box_edge = True

    def _open(self, node: LexborNode) -> bool:
        """Begin an element, and queue what ends it. Tell whether its children are to be read."""
        tag = node.tag
        if tag in _BLOCK_TAGS:
            self._end_paragraph()
            self._steps.append(self._end_paragraph)
        elif tag in _HEADING_LEVELS:
            self._end_paragraph()
            self._heading = _HEADING_LEVELS[tag]
            self._steps += [partial(setattr, self, "_heading", 0), self._end_paragraph]
        elif tag == "br":
            self._writers[-1].write("\n")
        elif tag in ("ul", "ol", "menu"):
            self._open_list(node)
        elif tag == "li":
            self._open_item(node)
        elif tag in ("table", "tr", "td", "th"):
            self._open_table_part(node)
        elif tag == "pre":
            self._end_paragraph()
            self._writers.append(_PreformattedWriter())
            self._steps.append(partial(self._close_preformatted, self._preserves_spaces))
            self._preserves_spaces = True
        elif tag == "img":
            self._content.warn(IMAGES, _number(node, "width", _MAX_SPAN) > _MAX_TRACKING_PIXEL_SIZE)
        elif tag in _OBJECT_TAGS:
            self._content.warn(OBJECTS)
            return False
        elif tag in ("input", "select"):
            self._write(f" {_field_value(node)} ")
            return False
        return True

    def _end_paragraph(self) -> None:
        self._is_at_box_edge = False
        if self._writers[-1].end_paragraph(heading=self._heading, marker=self._marker, level=len(self._lists)):
            self._marker = ""

    def _close_preformatted(self, preserved_spaces: bool) -> None:
        blocks = self._writers.pop().finish()
        self._writers[-1].add(blocks)
        self._preserves_spaces = preserved_spaces

    def _open_list(self, node: LexborNode) -> None:
        self._end_paragraph()
        style = (node.attributes.get("type") or "1") if node.tag == "ol" else None
        self._lists.append(_List(style, _number(node, "start", 1)))
        self._steps += [self._lists.pop, self._end_paragraph]

    def _open_item(self, node: LexborNode) -> None:
        self._end_paragraph()
        self._marker = BULLET
        if self._lists and (style := self._lists[-1].style):
            number = _number(node, "value", self._lists[-1].number)
            self._lists[-1].number = number + 1
            self._marker = f"{spell_number(number, style)}."
        self._steps += [partial(setattr, self, "_marker", ""), self._end_paragraph]

    def _open_table_part(self, node: LexborNode) -> None:
        self._end_paragraph()
        if node.tag == "table":
            self._tables.append(_Table())
            self._steps.append(lambda: self._writers[-1].add(table_blocks(self._tables.pop().rows)))
        elif self._tables and node.tag == "tr":
            self._tables[-1].rows.append([])
            self._tables[-1].column = 0
        elif self._tables and self._tables[-1].rows:
            self._writers.append(BlockWriter())
            self._steps.append(partial(self._close_cell, node))

    def _close_cell(self, node: LexborNode) -> None:
        self._end_paragraph()
        table = self._tables[-1]
        row = len(table.rows) - 1
        while table.taken_until.get(table.column, 0) > row:
            table.column += 1
        column_span = min(_number(node, "colspan", 1) or 1, _MAX_SPAN)
        row_span = _number(node, "rowspan", 1) or 1
        if row_span > 1:
            table.taken_until |= dict.fromkeys(range(table.column, table.column + column_span), row + row_span)
        blocks = self._writers.pop().finish()
        table.rows[-1].append(BlockCell(blocks, table.column, column_span, row_span, node.tag == "th"))
        table.column += column_span


class _PreformattedWriter(BlockWriter):
    """Keeps every space of the text in a `pre` element."""

    def end_paragraph(self, *, heading: int = 0, marker: str = "", level: int = 1) -> bool:
        self.anchor(preformatted_blocks(resolve_superscripts("".join(self._runs))))
        self._runs.clear()
        return super().end_paragraph()


def _number(node: LexborNode, attribute: str, default: int) -> int:
    digits = re.match(r"\s*([0-9]{1,9})", node.attributes.get(attribute) or "")
    return int(digits[1]) if digits else default


def _field_value(node: LexborNode) -> str:
    if node.tag == "select":
        option = node.css_first("option[selected]") or node.css_first("option")
        return option.text() if option else ""
    kind = (node.attributes.get("type") or "").lower()
    if kind in ("checkbox", "radio"):
        return "☒" if "checked" in node.attributes else "☐"
    return "" if kind in ("hidden", "password") else node.attributes.get("value") or ""
