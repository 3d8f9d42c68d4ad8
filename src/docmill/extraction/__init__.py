"""Turns a file into an Extraction: pages of aligned text, with their words and blocks on request.

ExtractionPool owns the child processes. For each file it starts an ExtractionRun, which schedules the `jobs` that
call one of the `formats`. The functions in `render` turn the result into an output.
"""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from docmill.core.forking import FORK_LOCK
from docmill.extraction.model import Extraction, Page, Preview
from docmill.extraction.render.json import details
from docmill.extraction.words import Word
from docmill.settings.extraction import Options

if TYPE_CHECKING:
    from docmill.extraction.pool import ExtractionPool
else:

    def __getattr__(name: str) -> object:
        """The parent's side is loaded on first use, so that each child starts without it."""
        if name != "ExtractionPool":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from docmill.extraction.pool import ExtractionPool

        return ExtractionPool


__all__ = ["Extraction", "ExtractionPool", "Options", "Page", "Preview", "Word", "details", "extract"]


def extract(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview,
    *,
    lang: str = "eng",
    engine: Literal["auto", "rapidocr", "tesseract"] = "auto",
    ocr: Literal["auto", "never", "always"] = "auto",
    layout: Literal["physical", "reading"] = "physical",
    allow_partial: bool = False,
    words: bool = False,
    include_hidden_text: bool = False,
) -> Extraction:
    """Read the text of a PDF or an image, given as a path or as bytes.

    `lang` is one language or several, as "eng+swe". `words` keeps each page's words with their boxes. A page that
    cannot be read fails the whole file, unless `allow_partial` is set. Text that a PDF holds but does not show is left
    out, unless `include_hidden_text` is set.

    The file is opened in other processes, which stay for the next call and end with this one. Any thread may call.
    Raise ExtractionError, with a stable `code`, if the file is refused; TransientError if a process died; and
    ConfigError if an option is wrong, or a language that the file needs is not installed.
    """
    with FORK_LOCK:
        from docmill.extraction.pool import ExtractionPool

    options = Options(
        tesseract_language=lang,
        ocr_engine=engine,
        ocr_mode=ocr,
        layout=layout,
        allow_partial=allow_partial,
        words=words,
        include_hidden_text=include_hidden_text,
        document_timeout_seconds=math.inf,
    )
    data = bytes(source) if isinstance(source, bytes | bytearray | memoryview) else Path(source)
    return ExtractionPool.shared().read(data, options=options)
