"""The plain text output."""

from collections.abc import Iterator

from docmill.extraction.model import Extraction, embedded_files


def render_text(result: Extraction, file_name: str) -> Iterator[bytes]:
    """Yield the pages in UTF-8, with a form feed between each two. Each embedded file follows under its path."""
    for index, text in enumerate(_sections(result)):
        yield (f"\f{text}" if index else text).encode(errors="replace")


def _sections(result: Extraction) -> Iterator[str]:
    yield from (page.text for page in result.pages)
    for path, child in embedded_files(result):
        # The sender chose the name, and a line feed or a form feed in it must not pass for one of ours.
        title = f"=== {' '.join(path.split())} ===\n"
        yield title + (f"Not read: {child.error}\n" if child.error else child.text)
