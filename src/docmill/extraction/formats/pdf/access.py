"""Hands a file's bytes to PDFium, and looks over the content streams among them for damage."""

import ctypes
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf.streams import drawing_streams

_TAIL_BYTES = 4096
_HEAD_BYTES = 2048
_MARGIN_BYTES = 16


class Access:
    def __init__(self, source: bytes | IO[bytes]) -> None:
        self._source = source
        self.is_large = not isinstance(source, bytes)
        self.in_doubt = False
        """Whether a stream seems damaged, as an encrypted one does. Of a large file, among those read so far."""

    @contextmanager
    def load(self) -> Iterator[Any]:
        """PDFium's document, or a null handle. Close it inside the block."""
        if isinstance(source := self._source, bytes):
            self._look_over(source)
            yield pdfium.FPDF_LoadMemDocument64(source, len(source), None)
            return

        def read(_: Any, position: int, target: Any, size: int) -> int:
            before = _part(source, position - _MARGIN_BYTES, position)
            data = source.read(size)
            ctypes.memmove(target, data, len(data))
            # PDFium fetches a stream's data in one piece, while it loads the first page that needs it.
            if before.rstrip().endswith(b"stream"):
                after = source.read(_MARGIN_BYTES)
                self._look_over(_part(source, position - _HEAD_BYTES, position) + data + after)
            return len(data) == size

        callback = dict(pdfium.FPDF_FILEACCESS._fields_)["m_GetBlock"](read)
        access = pdfium.FPDF_FILEACCESS(m_FileLen=source.seek(0, io.SEEK_END), m_GetBlock=callback)
        yield pdfium.FPDF_LoadCustomDocument(access, None)

    def tail(self) -> bytes:
        if isinstance(self._source, bytes):
            return self._source[-_TAIL_BYTES:]
        size = self._source.seek(0, io.SEEK_END)
        return _part(self._source, size - _TAIL_BYTES, size)

    def _look_over(self, data: bytes) -> None:
        self.in_doubt = self.in_doubt or any(stream.damage for stream in drawing_streams(data))


def _part(file: IO[bytes], start: int, stop: int) -> bytes:
    return file.read(stop - file.seek(max(start, 0)))
