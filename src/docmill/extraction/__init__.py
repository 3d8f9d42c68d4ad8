"""Turns a file into an Extraction: pages of aligned text, with their words and blocks on request.

ExtractionPool owns the child processes. For each file it starts an ExtractionRun, which schedules the `jobs` that
call one of the `formats`. The functions in `render` turn the result into an output.
"""

import io
import os
from collections.abc import Callable, Coroutine, Iterable
from contextvars import ContextVar
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, ParamSpec

from docmill.core.forking import FORK_LOCK
from docmill.extraction.model import Extraction, Page, Preview
from docmill.extraction.render.json import details
from docmill.extraction.words import Word
from docmill.settings.extraction import Options
from docmill.settings.page_ranges import parse_page_ranges

if TYPE_CHECKING:
    from docmill.extraction.pool import ExtractionPool
else:

    def __getattr__(name: str) -> object:
        """The parent's side is loaded on first use, so that each child starts without it."""
        if name != "ExtractionPool":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from docmill.extraction.pool import ExtractionPool

        return ExtractionPool


__all__ = ["Extraction", "ExtractionPool", "Options", "Page", "Preview", "Word", "details", "extract", "extract_async"]

_Arguments = ParamSpec("_Arguments")
_cancelled: ContextVar[list[bool]] = ContextVar("cancelled")
"""In a thread of `extract_async`, a list that stays empty for as long as the task waits."""


def extract(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes],
    *,
    lang: str = "eng",
    engine: Literal["auto", "rapidocr", "tesseract"] = "auto",
    ocr: Literal["auto", "never", "always"] = "auto",
    layout: Literal["physical", "reading"] = "physical",
    allow_partial: bool = False,
    words: bool = False,
    tables: bool = False,
    include_hidden_text: bool = False,
    attachments: bool = False,
    pages: str | Iterable[int] | None = None,
    password: str | None = None,
    timeout_seconds: float | None = None,
    max_pages: int | None = None,
    max_file_bytes: int | None = None,
    max_pixels: int | None = None,
) -> Extraction:
    """Read the text of a file, given as a path, as bytes, or as a file object in binary mode.

    `lang` is one language or several, as "eng+swe". `words` keeps each page's words with their boxes, and `tables`
    finds the tables and their cells. A page that cannot be read fails the whole file, unless `allow_partial` is set.
    Text that a PDF holds but does not show is left out, unless `include_hidden_text` is set.

    The files in a mail, an archive or a PDF portfolio become the result's `children`. Those in any other document do so
    with `attachments`, and are otherwise named in a warning.

    `pages` picks pages, as "1-3,7,10-" or as numbers from 1, and `password` opens an encrypted PDF. `timeout_seconds`
    and the three limits hold for this call only. By default a call may take any time, and the limits are those of the
    settings with the same names.

    The file is opened in other processes, which stay for the next call and end with this one. Any thread may call.
    Raise ExtractionError, with a stable `code`, if the file is refused; TransientError if a process died; and
    ConfigError if an option is wrong, or a language that the file needs is not installed.
    """
    limits: dict[str, Any] = {"max_pages": max_pages, "max_file_bytes": max_file_bytes, "max_pixels": max_pixels}
    options = Options(
        tesseract_language=lang,
        ocr_engine=engine,
        ocr_mode=ocr,
        layout=layout,
        allow_partial=allow_partial,
        words=words,
        blocks=tables,
        include_hidden_text=include_hidden_text,
        attachments=attachments,
        page_ranges=() if pages is None else parse_page_ranges(pages),
        password=password,
        **{name: limit for name, limit in limits.items() if limit is not None},
    )
    return read_source(source, options.with_timeout(timeout_seconds))


def read_source(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes], options: Options
) -> Extraction:
    """Read a file in the processes that all callers share."""
    with FORK_LOCK:
        from docmill.extraction.pool import ExtractionPool

    if isinstance(source, io.TextIOBase):
        raise TypeError('The file is open in text mode. Open it with "rb".')
    if isinstance(source, bytes | bytearray | memoryview):
        source = bytes(source)
    elif isinstance(source, str | os.PathLike):
        source = Path(source)
    return ExtractionPool.shared().read(source, options=options, on_page=_raise_if_cancelled)


def _raise_if_cancelled(*_: object) -> None:
    if _cancelled.get(None):
        raise InterruptedError("Nobody waits for this extraction any more.")


def _in_a_thread(function: Callable[_Arguments, Extraction]) -> Callable[_Arguments, Coroutine[Any, Any, Extraction]]:
    async def extract_async(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> Extraction:
        """Do as `extract` does, without blocking the event loop. If the task is cancelled, no further page is read."""
        import asyncio  # It is slow to import, and the caller has done so already.

        cancelled: list[bool] = []
        token = _cancelled.set(cancelled)
        try:
            return await asyncio.to_thread(function, *arguments, **options)
        finally:
            cancelled.append(True)
            _cancelled.reset(token)

    extract_async.__wrapped__ = function  # type: ignore[attr-defined]  # This gives it the same signature in help().
    return extract_async


extract_async = _in_a_thread(extract)
