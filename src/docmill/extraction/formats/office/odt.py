"""OpenDocument text. The whole document is one page."""

from collections.abc import Iterator

from docmill.extraction.blocks import Block
from docmill.extraction.formats.office.odf_text import STYLE, Document, OpenDocumentFormat, TextReader
from docmill.extraction.formats.office.package import Package
from docmill.extraction.formats.safe_xml import local_name
from docmill.extraction.formats.story import assemble
from docmill.extraction.formats.structured import Content
from docmill.settings.extraction import Options


class OdtFormat(OpenDocumentFormat):
    """ODT, and its templates."""

    name = "ODT"
    media_type = b"application/vnd.oasis.opendocument.text"
    marker = b"mimetype" + media_type

    def read_package(self, package: Package, options: Options) -> Iterator[Content]:
        document = Document(package)
        content = Content(options)
        reader = TextReader(document, content)

        def read_margins(kind: str) -> list[list[Block]]:
            margins = (margin for page in document.master_pages.values() for margin in page)
            shown = (margin for margin in margins if margin.get(f"{STYLE}display") != "false")
            return [reader.read(margin) for margin in shown if local_name(margin).startswith(kind)]

        body = reader.read_body()
        content.blocks = assemble(read_margins("header"), body, reader.notes, read_margins("footer"))
        yield content
