"""Our messages as JMS messages on AMQP 1.0, and back."""

from typing import Any

from docmill.brokers.amqp import values
from docmill.brokers.amqp.dialects import Dialect
from docmill.brokers.amqp.values import NULL, TRUE, Span, locate, read, sized, write, write_list, write_map
from docmill.brokers.base import Message
from docmill.brokers.names import is_reply
from docmill.brokers.queue_style import REPLY_LIFE_MILLISECONDS
from docmill.core.errors import BrokerError

_HEADER, _ANNOTATIONS, _PROPERTIES, _APPLICATION_PROPERTIES, _DATA, _SEQUENCE, _VALUE = 0x70, *range(0x72, 0x78)
_SECTION_NAMES = {
    b"amqp:header:list": _HEADER,
    b"amqp:properties:list": _PROPERTIES,
    b"amqp:application-properties:map": _APPLICATION_PROPERTIES,
    b"amqp:data:binary": _DATA,
    b"amqp:amqp-sequence:list": _SEQUENCE,
    b"amqp:amqp-value:*": _VALUE,
}
_JMS_BYTES, _JMS_TEXT, _JMS_QUEUE = 3, 5, 0
# Artemis confirms and then drops a message with an id that it has seen, so a retry must not carry its producer's.
_DUPLICATE_ID = "_AMQ_DUPL_ID"


def _section(kind: int, content: bytes) -> bytes:
    return b"\x00\x53%c%b" % (kind, content)


def _annotations(jms_type: int, *, has_reply_to: bool) -> bytes:
    marks = {b"x-opt-jms-msg-type": jms_type, b"x-opt-jms-dest": _JMS_QUEUE}
    if has_reply_to:
        marks[b"x-opt-jms-reply-to"] = _JMS_QUEUE
    # Each must be a byte (0x51). Qpid JMS discards a message whose type is any other kind of number.
    parts = [part for name, mark in marks.items() for part in (sized(values.SYMBOL, name), b"\x51%c" % mark)]
    return _section(_ANNOTATIONS, write_map(parts))


_JMS_MARKS = {
    (text, has_reply_to): _annotations(_JMS_TEXT if text else _JMS_BYTES, has_reply_to=has_reply_to)
    for text in (False, True)
    for has_reply_to in (False, True)
}


def encode(message: Message, queue: str, message_id: str, dialect: Dialect) -> bytes:
    # A string that is not UTF-8 would break its next reader, so such a body travels as bytes.
    text = message.text and _is_utf8(message.body)
    try:
        header = [TRUE, NULL if message.priority is None else b"\x50%c" % min(max(message.priority, 0), 255)]
        if is_reply(queue) and not dialect.declares_queues:
            # Such a broker makes the queue for a late reply. Expiring, and not durable, the reply leaves no trace.
            header = [NULL, header[1], b"\x70" + REPLY_LIFE_MILLISECONDS.to_bytes(4)]
        properties = [
            write(message_id),
            NULL,
            write(dialect.address(queue)),
            NULL,
            write(message.reply_to and dialect.address(message.reply_to)),
            _write_id(message.correlation_id),
            sized(values.SYMBOL, message.content_type.encode("ascii", "replace")) if message.content_type else NULL,
        ]
        pairs = [write(part) for pair in message.properties.items() if pair[0] != _DUPLICATE_ID for part in pair]
    except (TypeError, ValueError) as error:
        raise BrokerError(f"The message cannot be sent: {error}. Use text, numbers and booleans.") from error
    return b"".join(
        (
            _section(_HEADER, write_list(header)),
            _JMS_MARKS[text, bool(message.reply_to)],
            _section(_PROPERTIES, write_list(properties)),
            _section(_APPLICATION_PROPERTIES, write_map(pairs)) if pairs else b"",
            _section(_VALUE if text else _DATA, sized(values.STRING if text else values.BINARY, message.body)),
        )
    )


def decode(data: bytes, dialect: Dialect) -> tuple[Message, bool]:
    """Return a message, and whether it was delivered before.

    If its body is neither text nor bytes, or it is malformed, the body is all of `data`, to be set aside whole.
    """
    try:
        return _decode(data, dialect)
    except (ValueError, IndexError):
        return Message(data, text=False), False


def _decode(data: bytes, dialect: Dialect) -> tuple[Message, bool]:
    header: list[Span] = []
    fields: list[Span] = []
    properties: dict[str, object] = {}
    bodies: list[Span] = []
    at = 0
    while at < len(data):
        kind, span = _next_section(data, at)
        at = span[2]
        if kind == _HEADER:
            header = _parts(data, span, values.LISTS)
        elif kind == _PROPERTIES:
            fields = _parts(data, span, values.LISTS)
        elif kind == _APPLICATION_PROPERTIES:
            parts = [read(data, part) for part in _parts(data, span, values.MAPS)]
            properties = {_text(name) or "": value for name, value in zip(parts[::2], parts[1::2], strict=True)}
        elif kind in (_DATA, _SEQUENCE, _VALUE) and data[span[0]] != NULL[0]:
            bodies.append(span)

    text = all(values.is_text(data, span) for span in bodies)
    if text or all(values.is_binary(data, span) for span in bodies):
        body = b"".join([data[content:end] for _, content, end in bodies])
    else:
        body = data
    priority, first_acquirer, failed_deliveries = (
        _number(data, header, 1),
        _field(data, header, 3),
        _number(data, header, 4),
    )
    reply_to = _text(_field(data, fields, 4))
    message = Message(
        body,
        properties,
        text=text,
        correlation_id=_field(data, fields, 5),
        reply_to=reply_to and dialect.queue(reply_to),
        content_type=_text(_field(data, fields, 6)),
        priority=priority,
    )
    return message, bool(failed_deliveries) or (dialect.marks_first_delivery and not first_acquirer)


def _next_section(data: bytes, at: int) -> tuple[int | None, Span]:
    if data[at] != 0:
        raise ValueError("not a section")
    start, content, end = locate(data, at + 1)
    descriptor = data[content:end]
    kind = int.from_bytes(descriptor) if data[start] in (0x53, 0x80) else _SECTION_NAMES.get(descriptor)
    return kind, locate(data, end)


def _parts(data: bytes, span: Span, codes: tuple[int, ...]) -> list[Span]:
    if data[span[0]] == NULL[0]:
        return []
    if data[span[0]] not in codes:
        raise ValueError("a section of the wrong type")
    return list(values.items(data, span))


def _field(data: bytes, fields: list[Span], index: int) -> Any:
    return read(data, fields[index]) if index < len(fields) else None


def _number(data: bytes, fields: list[Span], index: int) -> int | None:
    """Read an unsigned number, whatever its width."""
    if index >= len(fields) or data[fields[index][0]] == NULL[0]:
        return None
    return int.from_bytes(data[fields[index][1] : fields[index][2]])


def _text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if value is None else str(value)


def _write_id(value: object) -> bytes:
    if isinstance(value, int) and 0 <= value < 1 << 64:
        return b"\x80" + value.to_bytes(8)  # the only kind of number that an id may be
    return write(value)


def _is_utf8(body: bytes) -> bool:
    try:
        return body.isascii() or bool(body.decode())
    except UnicodeDecodeError:
        return False
