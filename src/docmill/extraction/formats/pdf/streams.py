"""Finds damage in a PDF's compressed streams. PDFium uses what it could decompress, and reports nothing."""

import enum
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, cast

import numpy as np
from zlib_ng import zlib_ng  # It is a third quicker than zlib, and every page is checked.

_InflateError = cast(type[Exception], zlib_ng.error)  # Its stubs take the class for an instance.

_START = re.compile(rb">>\s*stream(?:\r\n|\n|\r)")
_LENGTH = re.compile(rb"/Length\s+(\d{1,12})\s*(?:/|$)")
_END = re.compile(rb"[\r\n]{0,2}(?=endstream)")
_FILTERS = re.compile(rb"/Filter\s*(\[[^\]]*|/\w+)")
_FORM = re.compile(rb"/Subtype\s*/Form\b")
_NOT_CONTENT = re.compile(rb"/(?:Subtype|Type\s*/(?:ObjStm|XRef|EmbeddedFile)|Length1\b|N\s+\d)")
_PRINTABLE = re.compile(rb"[\s!-~]*")
_FLUSH_MARKER = b"\0\0\xff\xff"  # Some programs end a valid stream with a flush, and write no last block.
_TRAILER_BYTES = 8  # An error in the last few bytes is a wrong checksum or padding, and no lost content.
_STEP_BYTES = 1 << 12  # This many bytes decompress to 4 MB at most.
_SAMPLE_BYTES = 16  # Compressed data is never printable for this long.


class Damage(enum.IntEnum):
    """How sure it is that a stream is damaged."""

    NONE = 0
    POSSIBLE = 1  # The checksum or the end is wrong, which careless programs do to valid streams too.
    CERTAIN = 2


class Stream(NamedTuple):
    """A stream object, as the file stores it."""

    head: bytes  # This is the object's number and its dictionary.
    data: bytes  # It includes the line end that follows it.

    @property
    def damage(self) -> Damage:
        filters = _FILTERS.search(self.head)
        return damage_in(self.data, re.findall(rb"\w+", filters[1]) if filters else ())

    @property
    def is_form(self) -> bool:
        return _FORM.search(self.head) is not None


def content_streams(file: bytes) -> Iterator[Stream]:
    """Yield the streams that may hold a page's content, and no images or fonts. Part of a file will do."""
    end = 0
    while start := _START.search(file, end):
        head = file[max(file.rfind(b"endobj", end, start.start()), end) : start.start()]
        if (end := _end_of_data(file, start.end(), head)) < 0:
            return
        if not _NOT_CONTENT.search(head) or _FORM.search(head):
            yield Stream(head, file[start.end() : end])


def _end_of_data(file: bytes, start: int, head: bytes) -> int:
    """Trust the declared length if the keyword follows it, which saves a search through every font and image."""
    length = _LENGTH.search(head)
    keyword = length and _END.match(file, start + int(length[1]))
    return keyword.end() if keyword else file.find(b"endstream", start)


def damage_in(data: bytes, filters: Sequence[bytes]) -> Damage:
    for name in filters:
        if name == b"FlateDecode":
            return _flate_damage(data)
        if name == b"DCTDecode":  # A JPEG is truncated if no end marker follows its last start-of-scan marker.
            return Damage.POSSIBLE if data.rfind(b"\xff\xd9") < data.rfind(b"\xff\xda") else Damage.NONE
        if name != b"ASCII85Decode":
            break
        data = _from_ascii85(data)
    return Damage.NONE


def _flate_damage(data: bytes) -> Damage:
    if _PRINTABLE.fullmatch(data[:_SAMPLE_BYTES]):
        return Damage.NONE  # It is empty, or not compressed after all, which PDFium accepts.
    inflater = zlib_ng.decompressobj()
    body = memoryview(data)[:-_TRAILER_BYTES]
    try:
        for start in range(0, len(body), _STEP_BYTES):
            inflater.decompress(body[start : start + _STEP_BYTES])
            if inflater.eof:
                return Damage.NONE
    except _InflateError as error:
        return Damage.POSSIBLE if "data check" in str(error) else Damage.CERTAIN
    with suppress(_InflateError):
        inflater.decompress(data[-_TRAILER_BYTES:])
    return Damage.NONE if inflater.eof or data.rstrip(b"\r\n").endswith(_FLUSH_MARKER) else Damage.POSSIBLE


def _from_ascii85(data: bytes) -> bytes:
    """Decode with NumPy, because `base64.a85decode` would cost as much as reading the page does."""
    digits = data.partition(b"~")[0].translate(None, b" \t\r\n\f\0").replace(b"z", b"!!!!!")
    padding = -len(digits) % 5
    groups = np.frombuffer(digits + b"u" * padding, np.uint8).reshape(-1, 5) - np.int64(ord("!"))
    return (groups @ 85 ** np.arange(4, -1, -1)).astype(">u4").tobytes()[: 4 * len(groups) - padding]
