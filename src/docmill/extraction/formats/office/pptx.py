"""PowerPoint presentations. Each slide is a page, with its speaker's notes and comments at the end."""

from collections.abc import Iterator
from functools import cache

from docmill.extraction.blocks import Block, Paragraph, lines_from_text
from docmill.extraction.formats.office.drawing import DrawingReader, placeholder_type
from docmill.extraction.formats.office.package import RELATIONSHIP, Package, PackageFormat, parts_of_kind
from docmill.extraction.formats.safe_xml import Element, local_name
from docmill.extraction.formats.structured import Content
from docmill.settings.extraction import Options

_SHAPES = "{*}cSld/{*}spTree/*"
_FALSE = ("0", "false")


class PptxFormat(PackageFormat):
    """PPTX, with its kinds for macros, shows and templates."""

    name = "PPTX"
    marker = rb"\0ppt/"

    def is_own(self, package: Package) -> bool:
        return package.main_part().startswith("ppt/")

    def read_package(self, package: Package, options: Options) -> Iterator[Content]:
        @cache
        def template_blocks(part: str) -> list[Block]:
            """The text that a layout or a master puts on each of its slides. Its placeholders only hold hints."""
            root = package.xml(part)
            shapes = [shape for shape in root.iterfind(_SHAPES) if placeholder_type(shape) is None]
            blocks = DrawingReader(package, part, Content(options)).read(shapes)
            if local_name(root) != "sldLayout" or root.get("showMasterSp") in _FALSE:
                return blocks
            masters = parts_of_kind(package.relationships(part), "slideMaster")
            return blocks + [block for master in masters for block in template_blocks(master)]

        main_part = package.main_part()
        slides = package.relationships(main_part)
        for entry in package.xml(main_part).iterfind("{*}sldIdLst/{*}sldId"):
            part = slides[entry.get(f"{RELATIONSHIP}id", "")].part
            slide = package.xml(part)
            content = Content(options)
            if slide.get("show") not in _FALSE or content.keeps_hidden("slide"):
                links = package.relationships(part)
                content.blocks = DrawingReader(package, part, content, is_slide=True).read(slide.iterfind(_SHAPES))
                if slide.get("showMasterSp") not in _FALSE:
                    for layout in parts_of_kind(links, "slideLayout"):
                        content.blocks += template_blocks(layout)
                for notes in parts_of_kind(links, "notesSlide"):
                    blocks = DrawingReader(package, notes, content).read(package.xml(notes).iterfind(_SHAPES))
                    content.blocks += [Paragraph(lines_from_text("Notes:")), *blocks] if blocks else []
                for comments in parts_of_kind(links, "comments"):
                    content.blocks += map(_comment, package.xml(comments).iter("{*}text", "{*}txBody"))
            yield content


def _comment(body: Element) -> Paragraph:
    text = "\n".join("".join(paragraph.itertext()) for paragraph in body.findall("{*}p") or [body])
    return Paragraph(lines_from_text(f"Comment: {text}"))
