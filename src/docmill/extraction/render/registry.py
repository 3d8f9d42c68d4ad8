"""The outputs that `--format` offers. A new output is one module beside this one, and one entry here."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from docmill.extraction.model import Extraction
from docmill.extraction.render.json import render_json
from docmill.extraction.render.text import render_text


class Renderer(NamedTuple):
    """An output format, and what it needs from extraction."""

    render: Callable[[Extraction, str], Iterable[bytes]]
    """Takes a result and its file's name. It gives the output in pieces, so that a long one is never held whole."""

    suffix: str
    description: str

    separator: bytes = b""
    """What stands between the outputs of two files in one stream."""

    needs_words: bool = False
    needs_blocks: bool = False

    empty_warning: str = ""
    """What the command says of a file whose output is empty."""


def _render_markdown(result: Extraction, file_name: str) -> Iterable[bytes]:
    from docmill.extraction.render.markdown import render_markdown  # Plain text starts sooner without the blocks.

    return render_markdown(result, file_name)


def _render_csv(result: Extraction, file_name: str) -> Iterable[bytes]:
    from docmill.extraction.render.csv import render_csv  # Plain text starts sooner without it.

    return render_csv(result, file_name)


RENDERERS = {
    "text": Renderer(render_text, ".txt", "aligned text, with a form feed between pages", separator=b"\f"),
    "json": Renderer(
        render_json,
        ".json",
        "the text with each page's method, warnings, words and tables",
        needs_words=True,
        needs_blocks=True,
    ),
    "markdown": Renderer(
        _render_markdown, ".md", "headings, lists and tables", separator=b"\n---\n\n", needs_blocks=True
    ),
    "csv": Renderer(
        _render_csv,
        ".csv",
        "only the tables, for a spreadsheet",
        separator=b"\r\n",
        needs_blocks=True,
        empty_warning="No table was found, so the CSV is empty.",
    ),
}
