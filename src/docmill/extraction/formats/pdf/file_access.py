"""Gives PDFium a file's bytes, and checks the content streams among them for damage."""

import ctypes
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf.streams import content_streams

_TAIL_BYTES = 4096  # The end-of-file marker is this near the end, even after the padding that some programs add.
_DICTIONARY_BYTES = 2048  # This much before a stream's data holds its dictionary.
_LAYER_KEY = re.compile(rb"/OC[\s<]")
_KEYWORD_BYTES = 16  # This much holds the keyword "stream" or "endstream", with its line end.


class FileAccess:
    """A PDF's bytes. A small file is in memory, and a large one is read block by block as PDFium asks."""

    def __init__(self, source: bytes | IO[bytes]) -> None:
        self._source = source
        self.is_large = not isinstance(source, bytes)
        self.may_be_damaged = False
        """Whether a stream seems damaged, as an encrypted one does. In a large file, only those read so far count."""
        self.may_have_layered_forms = False
        """Whether any form is optional content as a whole, so that it may be switched off."""

    @contextmanager
    def load(self, password: bytes | None) -> Iterator[Any]:
        """Yield PDFium's document, or a null handle. Close the document inside the block."""
        if isinstance(source := self._source, bytes):
            self._check_streams(source)
            yield pdfium.FPDF_LoadMemDocument64(source, len(source), password)
            return

        def read(_: Any, position: int, target: Any, size: int) -> int:
            before = _read_range(source, position - _KEYWORD_BYTES, position)
            data = source.read(size)
            ctypes.memmove(target, data, len(data))
            # PDFium fetches a stream's data in one read, while it loads the first page that needs it.
            if before.rstrip().endswith(b"stream"):
                after = source.read(_KEYWORD_BYTES)
                self._check_streams(_read_range(source, position - _DICTIONARY_BYTES, position) + data + after)
            return len(data) == size

        callback = dict(pdfium.FPDF_FILEACCESS._fields_)["m_GetBlock"](read)
        access = pdfium.FPDF_FILEACCESS(m_FileLen=source.seek(0, io.SEEK_END), m_GetBlock=callback)
        yield pdfium.FPDF_LoadCustomDocument(access, password)

    def may_hold_name(self, name: bytes) -> bool:
        """Return False if no dictionary has that name. An object stream hides the names in it."""
        source = self._source
        return not isinstance(source, bytes) or b"/ObjStm" in source or name in source

    def as_file(self) -> IO[bytes]:
        return io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source

    def tail(self) -> bytes:
        if isinstance(self._source, bytes):
            return self._source[-_TAIL_BYTES:]
        size = self._source.seek(0, io.SEEK_END)
        return _read_range(self._source, size - _TAIL_BYTES, size)

    def _check_streams(self, data: bytes) -> None:
        for stream in content_streams(data):
            self.may_be_damaged = self.may_be_damaged or bool(stream.damage)
            self.may_have_layered_forms = self.may_have_layered_forms or bool(_LAYER_KEY.search(stream.head))


def _read_range(file: IO[bytes], start: int, stop: int) -> bytes:
    return file.read(stop - file.seek(max(start, 0)))
