"""Help for formats that state their own structure, such as HTML or a spreadsheet."""

from collections.abc import Sequence

from docmill.extraction.blocks import Block
from docmill.extraction.model import Page
from docmill.extraction.render.blocks import blocks_to_text
from docmill.settings.extraction import Options


def page_from_blocks(
    number: int, blocks: Sequence[Block], options: Options, *, engine: str, warnings: Sequence[str] = ()
) -> Page:
    """Make a page for a format that has structure but no geometry. `engine` names the parser."""
    return Page(
        number=number,
        text=blocks_to_text(blocks),
        method="text",
        confidence=1.0,
        engine=engine,
        width=0,
        height=0,
        unit="pt",
        warnings=tuple(warnings),
        blocks=tuple(blocks) if options.blocks else (),
    )
