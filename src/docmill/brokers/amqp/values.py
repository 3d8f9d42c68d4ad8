"""AMQP 1.0's type system: finding, reading and writing values in bytes.

Proton's own codec is slower, and raises on text that is not UTF-8. This module does not import Proton, because the
0-9-1 adapter also uses it and must work without that extra.
"""

import struct
import uuid
from collections.abc import Iterator
from typing import Any

# The first byte of a value is its format code. Many types have a short form and a long form.
DESCRIBED = 0x00
NULL = 0x40
TRUE = 0x41
FALSE = 0x42
UBYTE = 0x50
BYTE = 0x51
SMALL_ULONG = 0x53
SMALL_LONG = 0x55
UINT = 0x70
ULONG = 0x80
LONG = 0x81
UUID = 0x98
BINARY = 0xB0
STRING = 0xB1
SYMBOL = 0xB3
LIST = 0xD0
MAP = 0xD1
BINARIES = (0xA0, BINARY)
STRINGS = (0xA1, STRING)
LISTS = (0x45, 0xC0, LIST)
MAPS = (0xC1, MAP)
_TEXTS = (*STRINGS, 0xA3, SYMBOL)
_CONSTANTS = {NULL: None, TRUE: True, FALSE: False}
_UNSIGNED = (0x43, 0x44, UBYTE, 0x52, SMALL_ULONG, 0x60, UINT, ULONG)
_SIGNED = (BYTE, 0x54, SMALL_LONG, 0x61, 0x71, LONG, 0x83)
_FLOATS = {0x72: ">f", 0x82: ">d"}
_BOOLEAN = 0x56

# The upper half of a format code gives the width of the value, or the width of its size field.
_FIXED_WIDTHS = {0x4: 0, 0x5: 1, 0x6: 2, 0x7: 4, 0x8: 8, 0x9: 16}
_SIZE_WIDTHS = {0xA: 1, 0xB: 4, 0xC: 1, 0xD: 4, 0xE: 1, 0xF: 4}
_COUNT_BYTES = 4
_pack_count = struct.Struct(">BII").pack

pack_size = struct.Struct(">BI").pack
"""Returns the start of a binary, a string or a symbol, given its code and its size."""

Span = tuple[int, int, int]
"""Where a value starts, where its content starts, and where it ends."""


class Opaque(bytes):
    """A value that we do not read, such as a list. It is published again exactly as it came."""


def locate(data: bytes, start: int) -> Span:
    """Find the value at `start`. Raises ValueError or IndexError if it is malformed."""
    at = start
    while data[at] == DESCRIBED:
        if data[at + 1] == DESCRIBED:
            raise ValueError("a descriptor is itself described")
        at = locate(data, at + 1)[2]
    category = data[at] >> 4
    if category in _SIZE_WIDTHS:
        content = at + 1 + _SIZE_WIDTHS[category]
        end = content + int.from_bytes(data[at + 1 : content])
    elif category in _FIXED_WIDTHS:
        content = at + 1
        end = content + _FIXED_WIDTHS[category]
    else:
        raise ValueError("no such type")
    if end > len(data):
        raise ValueError("a value runs past the end")
    return start, content, end


def items(data: bytes, span: Span) -> Iterator[Span]:
    """Find the items of a list, or the keys and values of a map."""
    start, at, end = span
    at += _COUNT_BYTES if data[start] in (LIST, MAP) else 1
    while at < end:
        item = locate(data, at)
        yield item
        at = item[2]


def read(data: bytes, span: Span) -> Any:
    """Return a value that `messages` would write back with the same type. Any other is returned as Opaque.

    Text that is not UTF-8 comes as bytes.
    """
    start, content, end = span
    code = data[start]
    if code in _CONSTANTS:
        return _CONSTANTS[code]
    if code in _TEXTS:
        try:
            return data[content:end].decode()
        except UnicodeDecodeError:
            return data[content:end]
    if code in BINARIES:
        return data[content:end]
    if code in (SMALL_LONG, LONG):
        return int.from_bytes(data[content:end], signed=True)
    return Opaque(data[start:end])


def to_plain(value: object) -> object:
    """Turn an Opaque into a plain number, boolean or UUID text where it is one, and otherwise into bytes."""
    if not isinstance(value, Opaque):
        return value
    code = value[0]
    if code in _UNSIGNED or code in _SIGNED:
        return int.from_bytes(value[1:], signed=code in _SIGNED)
    if code in _FLOATS:
        return struct.unpack(_FLOATS[code], value[1:])[0]
    if code == _BOOLEAN:
        return bool(value[1])
    return str(uuid.UUID(bytes=value[1:])) if code == UUID else bytes(value)


def write_sized(code: int, content: bytes) -> bytes:
    return pack_size(code, len(content)) + content


def write_compound(code: int, parts: list[bytes]) -> bytes:
    """Return a LIST of parts, or a MAP whose parts are keys and values in turn."""
    content = b"".join(parts)
    return _pack_count(code, _COUNT_BYTES + len(content), len(parts)) + content
