"""AMQP 1.0's values as bytes. The few types that most messages are made of are handled here, for speed and
because Proton raises on text that is not UTF-8. It gets the other simple ones, which keep their exact type.
"""

import struct
from collections.abc import Iterator
from typing import Any

import proton

NULL, TRUE = b"\x40", b"\x41"
BINARY, STRING, SYMBOL = 0xB0, 0xB1, 0xB3
_CONSTANTS = {0x40: None, 0x41: True, 0x42: False}
_STRINGS = (0xA1, STRING)
_BINARIES = (0xA0, BINARY)
LISTS, MAPS = (0x45, 0xC0, 0xD0), (0xC1, 0xD1)
_FIXED_WIDTHS = {0x4: 0, 0x5: 1, 0x6: 2, 0x7: 4, 0x8: 8, 0x9: 16}
_SIZED = struct.Struct(">BI").pack
_COUNTED = struct.Struct(">BII").pack
_LONG = struct.Struct(">Bq").pack

Span = tuple[int, int, int]
"""Where a value starts, where its content starts, and where it ends."""


class Opaque(bytes):
    """A value that we do not read, such as a list. It is published again exactly as it came."""


def locate(data: bytes, start: int) -> Span:
    """Find the value at `start`. Raises ValueError or IndexError if it is malformed."""
    at = start
    while data[at] == 0:  # a descriptor comes first
        if data[at + 1] == 0:
            raise ValueError("a descriptor is itself described")
        at = locate(data, at + 1)[2]
    family = data[at] >> 4
    if family >= 0xA:
        content = at + (5 if family & 1 else 2)
        end = content + int.from_bytes(data[at + 1 : content])
    elif family >= 0x4:
        content = at + 1
        end = content + _FIXED_WIDTHS[family]
    else:
        raise ValueError("no such type")
    if end > len(data):
        raise ValueError("a value runs past the end")
    return start, content, end


def items(data: bytes, span: Span) -> Iterator[Span]:
    """Find the items of a list, or the keys and values of a map."""
    start, at, end = span
    at += 4 if data[start] & 0x10 else 1  # the count
    while at < end:
        item = locate(data, at)
        yield item
        at = item[2]


def is_text(data: bytes, span: Span) -> bool:
    return data[span[0]] in _STRINGS


def is_binary(data: bytes, span: Span) -> bool:
    return data[span[0]] in _BINARIES


def read(data: bytes, span: Span) -> Any:
    """Return a value. Text that is not UTF-8 comes as bytes."""
    start, content, end = span
    code = data[start]
    if code in _CONSTANTS:
        return _CONSTANTS[code]
    if code in _STRINGS or code & 0xEF == 0xA3:
        try:
            return data[content:end].decode()
        except UnicodeDecodeError:
            return data[content:end]
    if code in _BINARIES:
        return data[content:end]
    if code == 0x55 or code == 0x81:
        return int.from_bytes(data[content:end], signed=True)
    if 0x40 <= code < 0xA0:
        try:
            holder = proton.Data(1)
            holder.decode(data[start:end])
            if isinstance(value := holder.get_object(), int | float) or code == 0x98:  # a number or a UUID
                return value
        except (proton.ProtonException, ValueError, OverflowError):
            pass
    return Opaque(data[start:end])


def write(value: object) -> bytes:
    """Return a value's bytes. Raises TypeError or ValueError if AMQP has no such value."""
    if value is None:
        return NULL
    if type(value) is Opaque:
        return value
    if isinstance(value, str):
        return sized(STRING, value.encode(errors="backslashreplace"))
    if isinstance(value, bytes):
        return sized(BINARY, value)
    if isinstance(value, bool):
        return TRUE if value else b"\x42"
    try:
        if type(value) is int:
            return _LONG(0x81, value)
        holder = proton.Data(1)
        holder.put_object(value)
        return bytes(holder.encode())
    except KeyError:
        raise TypeError(f"AMQP has no {type(value).__name__}") from None
    except (struct.error, OverflowError, proton.ProtonException) as error:
        raise ValueError(str(error)) from None


def sized(code: int, content: bytes) -> bytes:
    return _SIZED(code, len(content)) + content


def write_list(parts: list[bytes]) -> bytes:
    content = b"".join(parts)
    return _COUNTED(0xD0, len(content) + 4, len(parts)) + content


def write_map(parts: list[bytes]) -> bytes:
    """`parts` are keys and values in turn."""
    content = b"".join(parts)
    return _COUNTED(0xD1, len(content) + 4, len(parts)) + content
