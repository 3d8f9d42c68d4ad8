"""The sections that make up an AMQP 1.0 message. Like `values`, this module does not import Proton."""

from typing import Any

from docmill.brokers.amqp import values
from docmill.brokers.amqp.values import Span, locate, read

HEADER = 0x70
ANNOTATIONS = 0x72
PROPERTIES = 0x73
APPLICATION_PROPERTIES = 0x74
DATA = 0x75
SEQUENCE = 0x76
VALUE = 0x77
# A sender may name a section instead of giving its code.
_CODES_BY_NAME = {
    b"amqp:header:list": HEADER,
    b"amqp:properties:list": PROPERTIES,
    b"amqp:application-properties:map": APPLICATION_PROPERTIES,
    b"amqp:data:binary": DATA,
    b"amqp:amqp-sequence:list": SEQUENCE,
    b"amqp:amqp-value:*": VALUE,
}


class Sections:
    """An encoded message, split into its parts. Raises ValueError or IndexError if it is malformed."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._header: list[Span] = []
        self._properties: list[Span] = []
        self.application_properties: dict[str, object] = {}
        bodies: list[Span] = []
        at = 0
        while at < len(data):
            code, span = self._locate_section(at)
            at = span[2]
            if code == HEADER:
                self._header = self._items(span, values.LISTS)
            elif code == PROPERTIES:
                self._properties = self._items(span, values.LISTS)
            elif code == APPLICATION_PROPERTIES:
                parts = [read(data, part) for part in self._items(span, values.MAPS)]
                pairs = zip(parts[::2], parts[1::2], strict=True)
                self.application_properties = {to_text(name) or "": value for name, value in pairs}
            elif code in (DATA, SEQUENCE, VALUE) and data[span[0]] != values.NULL:
                bodies.append(span)

        self.is_text = all(data[start] in values.STRINGS for start, _, _ in bodies)
        self.body = data
        """The text or the bytes. A body of another type, such as a map, is left encoded with all the sections."""
        if self.is_text or all(data[start] in values.BINARIES for start, _, _ in bodies):
            self.body = b"".join([data[content:end] for _, content, end in bodies])

    def header_field(self, index: int) -> Any:
        return read(self._data, self._header[index]) if index < len(self._header) else None

    def header_number(self, index: int) -> int | None:
        """Read an unsigned number, whatever its width."""
        if index >= len(self._header):
            return None
        start, content, end = self._header[index]
        return None if self._data[start] == values.NULL else int.from_bytes(self._data[content:end])

    def property_field(self, index: int) -> Any:
        return read(self._data, self._properties[index]) if index < len(self._properties) else None

    def _locate_section(self, at: int) -> tuple[int | None, Span]:
        data = self._data
        if data[at] != values.DESCRIBED:
            raise ValueError("not a section")
        start, content, end = locate(data, at + 1)
        descriptor = data[content:end]
        is_code = data[start] in (values.SMALL_ULONG, values.ULONG)
        return int.from_bytes(descriptor) if is_code else _CODES_BY_NAME.get(descriptor), locate(data, end)

    def _items(self, span: Span, codes: tuple[int, ...]) -> list[Span]:
        code = self._data[span[0]]
        if code == values.NULL:
            return []
        if code not in codes:
            raise ValueError("a section of the wrong type")
        return list(values.items(self._data, span))


def write_section(code: int, content: bytes) -> bytes:
    return b"%c%c%c%b" % (values.DESCRIBED, values.SMALL_ULONG, code, content)


def to_text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if value is None else str(value)
