"""Finds damage in a PDF's packed streams. PDFium uses what it could unpack of one, and says nothing of the rest."""

import enum
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, cast

import numpy as np
from zlib_ng import zlib_ng  # a third quicker than zlib, and every page pays for it

_InflateError = cast(type[Exception], zlib_ng.error)  # its stubs take the class for an instance

_START = re.compile(rb">>\s*stream(?:\r\n|\n|\r)")
_FILTERS = re.compile(rb"/Filter\s*(\[[^\]]*|/\w+)")
_FORM = re.compile(rb"/Subtype\s*/Form\b")
_NO_DRAWING = re.compile(rb"/(?:Subtype|Type\s*/(?:ObjStm|XRef|EmbeddedFile)|Length1\b|N\s+\d)")
_PLAIN = re.compile(rb"[\s!-~]*")
_FLUSHED = b"\0\0\xff\xff"
_SLOPPY_BYTES = 8
_STEP_BYTES = 1 << 12  # which unpack to 4 MB at most


class Damage(enum.IntEnum):
    NONE = 0
    POSSIBLE = 1  # a wrong checksum or end, which careless writers give sound streams too
    CERTAIN = 2


class Stream(NamedTuple):
    head: bytes  # the object's number and its dictionary
    data: bytes  # with the line end that follows it

    @property
    def damage(self) -> Damage:
        filters = _FILTERS.search(self.head)
        return damage_in(self.data, re.findall(rb"\w+", filters[1]) if filters else ())

    @property
    def is_form(self) -> bool:
        return _FORM.search(self.head) is not None


def drawing_streams(file: bytes) -> Iterator[Stream]:
    """Those that may hold a page's content: not pictures, fonts and the like. Part of a file will do."""
    end = 0
    while start := _START.search(file, end):
        head = file[max(file.rfind(b"endobj", end, start.start()), end) : start.start()]
        if (end := file.find(b"endstream", start.end())) < 0:
            return
        if not _NO_DRAWING.search(head) or _FORM.search(head):
            yield Stream(head, file[start.end() : end])


def damage_in(data: bytes, filters: Sequence[bytes]) -> Damage:
    for name in filters:
        if name == b"FlateDecode":
            return _flate_damage(data)
        if name == b"DCTDecode":  # cut off, if no end marker follows the last scan's
            return Damage.POSSIBLE if data.rfind(b"\xff\xd9") < data.rfind(b"\xff\xda") else Damage.NONE
        if name != b"ASCII85Decode":
            break
        data = _from_ascii85(data)
    return Damage.NONE


def _flate_damage(data: bytes) -> Damage:
    if _PLAIN.fullmatch(data[:16]):
        return Damage.NONE  # empty, or not packed after all, which PDFium forgives
    inflater, body = zlib_ng.decompressobj(), memoryview(data)[:-_SLOPPY_BYTES]
    try:
        for start in range(0, len(body), _STEP_BYTES):
            inflater.decompress(body[start : start + _STEP_BYTES])
            if inflater.eof:
                return Damage.NONE
    except _InflateError as error:
        return Damage.POSSIBLE if "data check" in str(error) else Damage.CERTAIN
    with suppress(_InflateError):
        inflater.decompress(data[-_SLOPPY_BYTES:])
    return Damage.NONE if inflater.eof or data.rstrip(b"\r\n").endswith(_FLUSHED) else Damage.POSSIBLE


def _from_ascii85(data: bytes) -> bytes:
    """`base64.a85decode` would cost as much as reading the page does."""
    digits = data.partition(b"~")[0].translate(None, b" \t\r\n\f\0").replace(b"z", b"!!!!!")
    padding = -len(digits) % 5
    groups = np.frombuffer(digits + b"u" * padding, np.uint8).reshape(-1, 5) - np.int64(33)
    return (groups @ 85 ** np.arange(4, -1, -1)).astype(">u4").tobytes()[: 4 * len(groups) - padding]
